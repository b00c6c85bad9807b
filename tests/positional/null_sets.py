"""Simulated sets without a positional preference or a preferred gap, for the tests and the benchmark."""

import numpy as np

from deme._arrays import compute_offsets
from deme.core.alphabets import DNA
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.dataset.clustering import cluster_sequences
from deme.positional import analyze_positions
from deme.scanning import find_sites

FIRST, SECOND, PALINDROME = "CTGACGTT", "GGCCATCT", "TCACGTGA"


def create_motif(consensus, mismatch_count=0, alphabet=DNA):
    """Return a motif whose sites have at most `mismatch_count` mismatches. N matches anything."""
    size = alphabet.size
    columns = np.vstack([0.96 * np.eye(size) + 0.04 / size, np.full(size, 1 / size)])
    matrix = columns[alphabet.encode(consensus)]
    threshold = np.log2(size * matrix.max(1)).sum() - 6.7 * mismatch_count - 2
    return Motif(consensus, matrix, alphabet, background=np.ones(size), threshold=threshold)


def analyze_rows(rows, motifs, both_strands=True):
    """Run the analysis as `find` does, on one sequence per cluster."""
    offsets = compute_offsets([len(row) for row in rows])
    sequences = Sequences(motifs[0].alphabet, np.concatenate(rows), offsets, ("",) * len(rows))
    indices = np.unique(cluster_sequences(sequences, np.ones(len(rows), bool), both_strands)[0])
    hits = find_sites(
        motifs, sequences, [motif.threshold for motif in motifs], both_strands=both_strands, threads=1
    )
    return analyze_positions(motifs, hits, sequences, indices, both_strands=both_strands)


def generate_rows(rng, count, length, size=4):
    lengths = np.broadcast_to(length, count)
    return np.split(rng.integers(size, size=lengths.sum(), dtype=np.uint8), lengths.cumsum()[:-1])


def insert_element(rng, row, element, start=None, flip=True):
    """Overwrite `row` from `start`, clipped to the row, on a random strand. N keeps the row's residue."""
    codes = DNA.encode(element) if isinstance(element, str) else element
    if flip and rng.random() < 0.5:
        codes = np.where(codes < 4, 3 - codes, 4)[::-1]
    start = rng.integers(len(row) - len(codes) + 1) if start is None else round(start)
    positions = start + np.arange(len(codes))
    is_written = (positions >= 0) & (positions < len(row)) & (codes < 4)
    row[positions[is_written]] = codes[is_written]


def plant_independently(rng, rows, deviation=None):
    """Plant each motif in 60% of the rows: uniformly, or around the center with this standard deviation."""
    for consensus in FIRST, SECOND, PALINDROME:
        for row in rows:
            if rng.random() < 0.6:
                insert_element(rng, row, consensus, deviation and rng.normal(len(row) / 2 - 4, deviation))
    return rows


def mutate_codes(rng, codes, rate):
    return np.where(rng.random(len(codes)) < rate, rng.integers(4, size=len(codes), dtype=np.uint8), codes)


def generate_uniform(rng, count):
    return plant_independently(rng, generate_rows(rng, count, 100))


def generate_variable_lengths(rng, count):
    return plant_independently(rng, generate_rows(rng, count, 20 + rng.geometric(0.01, count)))


def generate_duplicates(rng, count):
    return [
        mutate_codes(rng, row, 0.005)
        for row in generate_uniform(rng, count // 4)
        for _ in range(rng.integers(1, 8))
    ]


def generate_overlapping_peaks(rng, count):
    loci = plant_independently(rng, generate_rows(rng, count // 4, 500))
    loci = plant_independently(rng, plant_independently(rng, loci))
    return [locus[start:][:150] for locus in loci for start in rng.integers(150, 200, rng.integers(1, 8))]


def generate_interspersed_repeats(rng, count):
    """A fifth of the rows overlap a diverged copy of a 300-base element with a site of each motif."""
    (element,) = generate_rows(rng, 1, 300)
    for index, consensus in enumerate([FIRST, SECOND, PALINDROME, FIRST]):
        insert_element(rng, element, consensus, 100 + 25 * index + rng.integers(15))
    rows = plant_independently(rng, generate_rows(rng, count, 150))
    for row in rows[::5]:
        insert_element(rng, row, mutate_codes(rng, element, rng.uniform(0.08, 0.2)), rng.integers(-300, 150))
    return rows


def generate_tandem_repeats(rng, count):
    """A fifth of the rows overlap an array of a motif's prefix, of a shared unit, or of their own unit."""
    rows = plant_independently(rng, generate_rows(rng, count, 150))
    units = [DNA.encode(text) for text in ("CA", FIRST + "TAG", SECOND + "CAGT" + PALINDROME + "TTG")]
    for index, row in enumerate(rows[::5]):
        private_unit = np.concatenate([DNA.encode(FIRST), *generate_rows(rng, 1, 14)])
        array = np.resize([*units, private_unit][index % 4], rng.integers(50, 120))
        insert_element(rng, row, mutate_codes(rng, array, 0.03), rng.integers(-120, 150))
    return rows


def generate_truncated_runs(rng, count):
    """Each row is a window of a sequence with a run of CA, which the ends of the window often truncate."""
    rows = generate_rows(rng, count, 100)
    for row in rows:
        insert_element(rng, row, "CA" * 20, rng.integers(-40, 100))
    return rows


def generate_masked_flanks(rng, count):
    rows = generate_uniform(rng, count)
    for row in rows:
        row[:20] = row[-15:] = 4
    return rows


def generate_gc_gradient(rng, count):
    """GC content rises from 35% at the ends to 65% at the center. No site is planted."""
    gc_fractions = 0.35 + 0.3 * np.exp(-(np.linspace(-3, 3, 200) ** 2))
    is_gc, bits = rng.random((count, 200)) < gc_fractions, rng.integers(2, size=(count, 200))
    return list(np.where(is_gc, 1 + bits, 3 * bits).astype(np.uint8))


def generate_cpg_gradient(rng, count):
    """CpG is depleted except near the center, at constant GC content. No site is planted."""
    rows = np.array(generate_rows(rng, count, 200))
    for position, rate in enumerate(0.8 * (1 - np.exp(-(np.linspace(-3, 3, 199) ** 2)))):
        is_swapped = (rows[:, position] == 1) & (rows[:, position + 1] == 2) & (rng.random(count) < rate)
        rows[is_swapped, position : position + 2] = 2, 1
    return list(rows)


def generate_central_motifs(rng, count):
    return plant_independently(rng, generate_rows(rng, count, 100), rng.choice([6, 12, 25]))


def generate_central_motifs_of_variable_lengths(rng, count):
    return plant_independently(rng, generate_rows(rng, count, rng.integers(80, 300, count)), 10)


# In these sets the motifs are central, so they are null sets for spacing only.
SPACING_NULL_SETS = [generate_central_motifs, generate_central_motifs_of_variable_lengths]
NULL_SETS = [
    generate_uniform,
    generate_variable_lengths,
    generate_duplicates,
    generate_overlapping_peaks,
    generate_interspersed_repeats,
    generate_tandem_repeats,
    generate_truncated_runs,
    generate_masked_flanks,
    generate_gc_gradient,
    generate_cpg_gradient,
]
MOTIFS = [
    create_motif(FIRST, 1),
    create_motif(SECOND, 1),
    create_motif(PALINDROME),
    create_motif("CACACACA", 1),
    create_motif("CGCGG"),
]


def measure_false_positive_rates(generate_set, count, run_count, seed=0):
    """Return the fraction of motifs with a centrality p-value of at most 0.05, and of runs with a spacing."""
    analyses = [
        analyze_rows(generate_set(np.random.default_rng([seed, run]), count), MOTIFS)
        for run in range(run_count)
    ]
    p_values = [result.p_value for analysis in analyses for result in analysis.centralities if result]
    return np.mean(np.array(p_values) <= 0.05), np.mean([len(analysis.spacing) > 0 for analysis in analyses])
