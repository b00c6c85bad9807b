from itertools import product

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from hypothesis import example, given
from hypothesis import strategies as st

from deme.exceptions import ParameterError
from deme.io.sequence_loader import InputOptions, read_sequence_sets
from deme.kernels import intervals
from deme.notes import NoteKind
from tests.genome.genomes import CHR1, CHROMOSOMES, count_notes, get_dna, get_intervals, write_fasta

DINUCLEOTIDES = ["".join(pair) for pair in product("ACGT", repeat=2)]


def read_sets(positives, genome, negatives=None, random_seed=0, **options):
    return read_sequence_sets(positives, negatives, InputOptions(genome=genome, **options), random_seed)[:2]


def count_dinucleotides(text):
    pairs = [text[start : start + 2] for start in range(len(text) - 1)]
    return [pairs.count(dinucleotide) for dinucleotide in DINUCLEOTIDES]


def compute_standardized_differences(positives, negatives):
    """Return each dinucleotide's difference in mean frequency, in standard deviations of the positives."""
    first, second = (
        np.array([count_dinucleotides(text) for text in get_dna(sequences)]) / sequences.lengths[:, None]
        for sequences in (positives, negatives)
    )
    return np.abs(first.mean(0) - second.mean(0)) / first.std(0)


@example("A" * 600 + "CGTN" * 200)
@given(st.text("ACGTUacgtN", min_size=1, max_size=80))
def test_counting_kernels_match_string_counts(text):
    arguments = np.frombuffer(f"CC{text}GG".encode(), np.uint8), np.array([2]), np.array([len(text)])
    summary, dinucleotides = np.zeros((1, 3), np.int32), np.zeros((1, 16), np.int32)
    intervals.count_gc_and_cpg(*arguments, summary)
    intervals.count_dinucleotides(*arguments, dinucleotides)
    text = text.upper().replace("U", "T")
    assert summary[0].tolist() == [
        len(text) - text.count("N"),
        text.count("C") + text.count("G"),
        text.count("CG"),
    ]
    assert dinucleotides[0].tolist() == count_dinucleotides(text)


def test_select_nearest_matches_numpy():
    rng = np.random.default_rng(0)
    differences, distances, multipliers = (
        rng.integers(-3, 4, shape).astype(np.float32) for shape in [(200, 4, 16), (200, 4), 16]
    )
    selected, totals = np.empty(200, np.int64), np.empty(16, np.float32)
    intervals.select_nearest(differences, distances, multipliers, selected, totals)
    assert selected.tolist() == (distances + 2 * differences @ multipliers).argmin(1).tolist()
    assert totals.tolist() == differences[np.arange(200), selected].sum(0).tolist()


def test_draw_from_bins_tries_each_shift_within_the_grid():
    # Two grids of 2 by 2 bins, with the positions 0 and 1 in bin 1, 2 in bin 2, and 3 in bin 4.
    cursors, ends = np.array([[0, 0, 2, 3, 3, 4, 4, 4], [0, 2, 3, 3, 4, 4, 4, 4]])
    shifts = np.array([[0, 0], [0, 1], [1, 0]])
    positions = intervals.draw_from_bins(np.array([0, 1, 0, 0, 3, 2]), shifts, 2, 2, cursors, ends)
    assert positions.tolist() == [1, 0, -1, -1, -1, 2]
    assert cursors.tolist() == [0, 2, 3, 3, 3, 4, 4, 4]


def test_negative_regions_are_sized_like_the_positives(genome):
    summits = ["chr1 1000 1001"]
    assert list(read_sets(summits, genome, ["chr1:2000-2400"])[1]) == [CHR1[2150:2250]]
    assert list(read_sets(summits, genome, ">a\nACGT")[1]) == ["ACGT"]
    assert read_sets(summits, genome, "shuffles")[1] is None


def test_matched_negatives_are_disjoint_and_have_the_lengths_and_strand_of_the_peaks(genome):
    rng = np.random.default_rng(1)
    starts = [start for start in range(0, len(CHR1), 500) if CHR1.count("G", start, start + 500) > 150][:40]
    peaks = [("chr1", start, start + rng.integers(80, 300), "", 0, "-") for start in starts]
    positives, negatives = read_sets(peaks, genome)
    copy_count = len(negatives) // len(positives)
    assert copy_count >= 4
    assert sorted(negatives.lengths) == sorted(positives.lengths.repeat(copy_count))
    assert compute_standardized_differences(positives, negatives).max() < 0.15
    coverage = {name: np.zeros(len(bases), int) for name, bases in CHROMOSOMES.items()}
    for sequences in positives, negatives:
        rows = zip(sequences.regions.chromosomes, get_intervals(sequences), sequences, strict=True)
        for name, (start, end, _), text in rows:
            coverage[name][start:end] += 1
            assert text == reverse_complement(CHROMOSOMES[name][start:end].upper())
    assert max(depth.max() for depth in coverage.values()) == 1
    assert list(read_sets(peaks, genome, "matched")[1]) == list(negatives)
    assert list(read_sets(peaks, genome, random_seed=1)[1]) != list(negatives)


def test_matched_negatives_have_the_cpg_content_of_islands(tmp_path):
    """One 1 kb block in ten has all its CpG. In the others, most are swapped to GpC, which preserves GC."""
    rng = np.random.default_rng(2)
    bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(0, 4, 2_000_000)]
    cpgs = np.flatnonzero((bases[:-1] == ord("C")) & (bases[1:] == ord("G")))
    swapped = cpgs[(cpgs // 1000 % 10 > 0) & (rng.random(len(cpgs)) < 0.9)]
    bases[swapped], bases[swapped + 1] = ord("G"), ord("C")
    genome = write_fasta(tmp_path / "genome.fa", {"chr1": bases.tobytes().decode()})
    positives, negatives = read_sets(
        [("chr1", start, start + 200) for start in range(0, len(bases), 10_000)], genome
    )
    differences = compute_standardized_differences(positives, negatives)
    assert differences[DINUCLEOTIDES.index("CG")] < 0.1
    assert differences.max() < 0.3


def test_matched_negatives_have_the_masked_fraction_of_the_peaks(tmp_path):
    """Half of the genome is masked, but only a tenth of the peaks."""
    blocks = [CHR1[start : start + 500] for start in range(0, len(CHR1), 500)]
    bases = "".join(block.lower() if index % 2 else block for index, block in enumerate(blocks))
    peaks = [("chr1", start, start + 100) for start in (4000 * n + 500 * (n % 10 == 0) for n in range(200))]
    _, negatives = read_sets(peaks, write_fasta(tmp_path / "genome.fa", {"chr1": bases}), mask_lowercase=True)
    assert np.mean(negatives.codes == 4) == pytest.approx(0.1, abs=0.02)


def test_rna_negatives_come_from_the_transcripts_of_the_peaks(genome):
    strands = {start: "+-"[start // 8000 % 2] for start in range(4000, len(CHR1), 8000)}
    peaks = [("chr1", start, start + 50, "", 0, strand) for start, strand in strands.items()]
    positives, negatives = read_sets(peaks, genome, alphabet="rna")
    assert len(negatives) >= len(positives)
    for (start, end, strand), text in zip(get_intervals(negatives), get_dna(negatives), strict=True):
        peak_start = start // 8000 * 8000 + 4000
        assert 50 <= abs(start - peak_start) <= 500
        assert strand == strands[peak_start]
        assert text == (CHR1[start:end] if strand == "+" else reverse_complement(CHR1[start:end]))
    assert compute_standardized_differences(positives, negatives).max() < 0.2


@pytest.mark.parametrize("kind", ["matched", "flanks"])
@pytest.mark.parametrize("alphabet", ["dna", "rna"])
def test_genome_without_room_for_negatives(kind, alphabet, genome):
    with pytest.raises(ParameterError) as error:
        read_sets([("chr1", 0, len(CHR1))], genome, kind, alphabet=alphabet)
    assert error.value.parameter == "negatives"


def test_flanks_avoid_whole_peaks(genome):
    peaks = ["chr1 50 400 a 0 . 1 1 1 200", "chr1 1000 1300 b 0 . 1 1 1 10", "chr1 1350 1600 c 0 . 1 1 1 99"]
    negatives = read_sets(peaks, genome, "flanks")[1]
    assert list(negatives) == [CHR1[400:500], CHR1[860:960], CHR1[1600:1700]]
    assert count_notes(negatives) == {NoteKind.FLANKS: 3}


@pytest.mark.parametrize(
    ("peaks", "fasta"),
    [
        ("ABF1.narrowPeak", "yeast.fa.gz"),
        ("human_chr20_5Mb/MAX.narrowPeak.gz", "human_chr20_5Mb/genome.fa.gz"),
    ],
)
def test_real_peaks_are_matched(data, peaks, fasta):
    positives, negatives = read_sets(data / "genome" / peaks, data / "genome" / fasta)
    assert compute_standardized_differences(positives, negatives).max() < 0.15
