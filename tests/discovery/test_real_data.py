"""Motifs that are known to occur in real sequences."""

import re
from collections import Counter

import pandas
import pytest

import deme
from tests.simulate import format_argmax_consensus, reverse_complement


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("crp0", "GTGA.{6}TCAC"), ("lipocalin", "G.W[YFH]"), ("GALT", "HPH.Q")],
)
def test_classic_motif_is_among_first_three(data, name, pattern):
    result = deme.find(data / "classic" / f"{name}.fa.gz", motifs=3)
    assert re.search(pattern, "\n".join(map(format_argmax_consensus, result)))


@pytest.mark.parametrize("peaks", ["ABF1.narrowPeak", "REB1.narrowPeak"])
def test_yeast_peaks_give_their_factor_by_name(data, tmp_path, peaks):
    genome = data / "genome" / "yeast.fa.gz"
    result = deme.find(data / "genome" / peaks, genome=genome, motifs=1, output=tmp_path)
    assert result[0].significant
    assert result[0].matches[0] == peaks.split(".")[0]

    sequences = deme.read_sequences(genome)
    chromosomes = dict(zip(sequences.names, sequences, strict=True))
    bed = pandas.read_table(tmp_path / "sites.bed", header=None, dtype={0: str})
    sites = [
        chromosomes[chromosome][start:end]
        if strand == "+"
        else reverse_complement(chromosomes[chromosome][start:end])
        for chromosome, start, end, strand in bed[[0, 1, 2, 5]].to_numpy()
    ]
    # Overlapping peaks share sites, which the BED file lists once.
    assert set(sites) == set(result.sites["site"])
    assert Counter(sites) <= Counter(result.sites["site"])


def test_random_halves_of_real_set_give_no_motif(data):
    sequences = list(deme.read_sequences(data / "large" / "YY1_10k.fa.gz"))
    results = [
        deme.find(sequences[start::40], sequences[start + 20 :: 40], database=None) for start in range(20)
    ]
    # Passes with probability 0.98 at a true rate of 5%, and 0.11 at 30%.
    assert sum(map(bool, results)) <= 3


def test_uninformative_flanks_give_no_redundant_motif(data):
    directory = data / "sets" / "clip_QKI"
    result = deme.find(directory / "pos.fa.gz", directory / "neg.fa.gz")
    assert [motif.name for motif in result if "UAA" in motif.consensus] == ["motif_1"]


@pytest.mark.parametrize("seed", [0, 3])
def test_gcn4_is_first_among_codon_repeats(data, seed):
    result = deme.find(data / "genome" / "GCN4.bed", genome=data / "genome" / "yeast.fa.gz", seed=seed)
    assert result[0].matches[0] == "GCN4"


def test_anchor_residues_are_found_among_peptides_that_are_rich_in_them(data):
    (path,) = (data / "scored" / "mhc_A0201").glob("*.tsv.gz")
    table = pandas.read_table(path)
    result = deme.find(table.sequence.tolist(), score=50_000 ** (1 - table.score.to_numpy()))
    assert result[0].consensus[1] == "L"
    assert result[0].effect < 0
