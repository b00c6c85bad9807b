"""Each reported motif is distinct, enriched, of a suitable width, and found on every seed."""

import re

import numpy as np
import pandas
import pytest

import deme
from deme.simulation.null_sets import generate_dna
from deme.simulation.planting import generate_sequences, plant_motif, reverse_complement
from tests.simulate import find_motifs, matches_pattern, read_benchmark_set

GAL_GENES = ["GAL1", "GAL2", "GAL3", "GAL7", "GAL10", "GAL80", "GCY1", "FUR4", "PCL10", "MTH1"]


def is_marked(motif):
    return motif.repeat or motif.variant_of is not None


def compute_overlap_fraction(sites, name, earlier_name):
    """Return the fraction of a motif's sites of which half, or half of the other site, is overlapped."""
    pairs = sites[sites.motif == name].merge(sites[sites.motif == earlier_name], on="sequence")
    overlaps = np.minimum(pairs.end_x, pairs.end_y) - np.maximum(pairs.start_x, pairs.start_y)
    widths = np.minimum(pairs.end_x - pairs.start_x, pairs.end_y - pairs.start_y)
    return (2 * overlaps > widths).sum() / (sites.motif == name).sum()


def assert_rows_are_ordered_and_enriched(result):
    marks = [*map(is_marked, result)]
    assert marks == sorted(marks)
    for motif in result:
        assert motif.variant_of in [None, *(other.name for other in result if other is not motif)]
        if not is_marked(motif):
            assert motif.effect > 0
            assert motif.positive_rate > motif.negative_rate


@pytest.mark.parametrize("name", ["chip_NFE2_K562", "chip_USF1_HepG2", "chip_JUND_K562"])
def test_motif_on_earlier_sites_is_merged_or_marked(data, name):
    result = find_motifs(*read_benchmark_set(data, name))
    sites = result.sites.to_frame()
    overlaps = [
        compute_overlap_fraction(sites, motif.name, earlier.name)
        for index, motif in enumerate(result)
        for earlier in result[:index]
        if not is_marked(motif)
    ]
    assert not is_marked(result[0])
    assert max(overlaps, default=0) < 0.7
    assert_rows_are_ordered_and_enriched(result)


def test_aligned_motif_on_earlier_peptides_is_merged_or_marked(data):
    result = find_motifs(*read_benchmark_set(data, "kinase_PKA"))
    sites = result.sites.to_frame()
    overlaps = [compute_overlap_fraction(sites, m.name, "motif_1") for m in result[1:] if not is_marked(m)]
    assert "RRx" in result[0].consensus
    assert max(overlaps, default=0) < 0.85


def test_alu_is_at_most_one_marked_row(data):
    positives, _ = read_benchmark_set(data, "chip_CEBPA_liver")
    result = find_motifs(positives)
    alu_kmers = [
        "TGTAATCCCAGC",
        "GGAGGCTGAGGC",
        "ACCAGCCTGGCC",
        "TGCACTCCAGCC",
        "CTCTACTAAAAA",
        "GCAGTGAGCCGA",
    ]
    alu_pattern = re.compile("|".join([*alu_kmers, *map(reverse_complement, alu_kmers)]))
    alu_names = {f"seq{number}" for number, row in enumerate(positives, 1) if alu_pattern.search(row)}
    alu_fractions = (
        result.sites.to_frame().groupby("motif").sequence.agg(lambda names: names.isin(alu_names).mean())
    )
    assert matches_pattern(result[0], "TT[GA]C[GA][CT]AA")
    assert [motif.repeat for motif in result if alu_fractions[motif.name] > 0.5] in ([], [True])
    assert_rows_are_ordered_and_enriched(result)


def test_interspersed_repeat_is_one_marked_row():
    rng = np.random.default_rng(91)
    (element,) = generate_dna(rng, 1, 280)
    positives = plant_motif(rng, generate_dna(rng, 1500, 150), "GATCCGTTAC", 0.4)
    for index, start in enumerate(rng.integers(200, size=300), 1200):
        fragment = element[start : start + 80]
        (positives[index],) = plant_motif(
            rng, [positives[index]], fragment, 1, mutation_rate=0.15, both_strands=True
        )
    result = find_motifs(positives, generate_dna(rng, 1500, 150))
    assert matches_pattern(result[0], "ATCCGTTA")
    assert [motif.repeat for motif in result] in ([False], [False, True])


def test_selex_motifs_are_all_enriched(data):
    result = find_motifs(data / "large" / "USF1_selex_80k.fa.gz", data / "large" / "USF1_selex_library.fa.gz")
    assert matches_pattern(result[0], "CACGTG")
    assert_rows_are_ordered_and_enriched(result)


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("QKI", "[CU]UAA[CU]"), ("QKI_vs_other_RBPs", "[CU]UAA[CU]"), ("HNRNPC", "UUUU"), ("SRSF1", "GA")],
)
def test_first_rna_motif_is_its_core(data, name, pattern):
    result = find_motifs(*read_benchmark_set(data, f"clip_{name}"), alphabet="rna")
    assert matches_pattern(result[0], pattern)
    assert result[0].width <= 12


def test_gal4_dimer_is_found_whole_in_ten_promoters(data):
    genome = deme.read_sequences(data / "genome" / "yeast.fa.gz")
    chromosomes = dict(zip(genome.names, genome, strict=True))
    features = pandas.read_table(data / "annotation" / "yeast_R64" / "genes.gtf.gz", header=None, comment="#")
    genes = features[
        (features[2] == "gene") & features[8].str.contains(f'gene_name "(?:{"|".join(GAL_GENES)})"')
    ]
    promoters = [
        chromosomes[chromosome][start - 501 : start - 1]
        if strand == "+"
        else chromosomes[chromosome][end : end + 500]
        for chromosome, start, end, strand in genes[[0, 3, 4, 6]].to_numpy()
    ]
    assert len(promoters) == 10
    assert matches_pattern(find_motifs(promoters, motifs=1)[0], "CGG.{11}CCG")


@pytest.mark.parametrize(("count", "spacer_length"), [(40, 11), (400, 11), (400, 6)])
def test_spaced_dimer_is_found_whole(count, spacer_length):
    rng = np.random.default_rng([92, count])
    half_site = np.eye(4)[[1, 2, 2, 0]]
    dimer = deme.Motif("dimer", [*half_site, *np.ones((spacer_length - 2, 4)) / 4, *half_site[::-1, ::-1]])
    positives = plant_motif(rng, generate_dna(rng, count, 150), dimer, 0.8)
    assert matches_pattern(find_motifs(positives)[0], f"CGG.{{{spacer_length}}}CCG")


def assert_strong_motifs_recur(results):
    """Check that a motif with p < 1e-6 in one result has a similar motif in every other."""
    for result in results:
        strong_motifs = [motif for motif in result if motif.p_value < 1e-6 and not is_marked(motif)]
        for other in results:
            matches = deme.match(strong_motifs, list(other), p_value=1)
            found = set(matches["motif"][matches["similarity"] > 0.7])
            assert [motif.consensus for motif in strong_motifs if motif.name not in found] == []


def test_strong_motifs_of_two_cell_types_are_found_on_every_seed_and_order(data):
    table = pandas.read_table(data / "classes" / "p300_cell_types" / "data.tsv.gz")
    results = []
    for seed in range(4):
        rows = table.sample(frac=1, random_state=seed).groupby("class").sequence
        results.append(find_motifs(rows.get_group("HepG2"), rows.get_group("K562"), seed=seed))
    assert_strong_motifs_recur(results)


def test_all_planted_motifs_are_found_on_every_seed_and_order():
    rng = np.random.default_rng(93)
    sites = generate_sequences(rng, 5, 9)
    positives, negatives = generate_dna(rng, 1500, gc_sd=0.08), generate_dna(rng, 1500, gc_sd=0.08)
    for site, fraction in zip(sites, [0.4, 0.25, 0.2, 0.15, 0.15], strict=True):
        positives = plant_motif(rng, rng.permutation(positives).tolist(), site, fraction, mutation_rate=0.05)
    for seed in range(3):
        result = find_motifs(rng.permutation(positives), rng.permutation(negatives), seed=seed)
        assert [site for site in sites if not any(matches_pattern(m, site[1:-1]) for m in result)] == []
        assert_rows_are_ordered_and_enriched(result)
