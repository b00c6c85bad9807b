"""Simulated inputs that contain no motif, for measuring false-positive rates.

`LABELED_NULL_SETS` and `SCORED_NULL_SETS` map the name of each kind of input to a generator. A generator
takes a `numpy.random.Generator` and the nominal number of sequences per set.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from deme._arrays import Float64Array
from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.simulation.planting import generate_sequences, plant_motif

# Positives, and negatives or None for shuffles.
type LabeledSets = tuple[list[str], list[str] | None]
type ScoredSet = tuple[list[str], Float64Array]

# Approximate composition of natural proteins, in the order of `PROTEIN.residues`.
AMINO_ACID_FREQUENCIES = (
    np.array([83, 14, 55, 67, 39, 71, 23, 59, 58, 97, 24, 41, 47, 39, 55, 66, 54, 69, 11, 29]) / 1001
)


def _convert_gc_to_frequencies(gc: Float64Array) -> Float64Array:
    return np.stack([1 - gc, gc, gc, 1 - gc], axis=-1) / 2


def generate_dna(
    rng: Generator,
    count: int,
    length: ArrayLike = 100,
    gc: float = 0.5,
    gc_sd: float = 0,
    residues: str = DNA.residues,
) -> list[str]:
    """Draw `count` sequences whose GC fractions are normal with mean `gc` and standard deviation `gc_sd`."""
    frequencies = _convert_gc_to_frequencies(rng.normal(gc, gc_sd, (count, 1)).clip(0.1, 0.9))
    return generate_sequences(rng, count, length, residues, frequencies)


def generate_u_rich_rna(rng: Generator, count: int, u_fraction: float, length: int = 100) -> list[str]:
    """Draw `count` RNA sequences in which U has frequency `u_fraction` and the other bases are equal."""
    return generate_sequences(rng, count, length, RNA.residues, [(1 - u_fraction) / 3] * 3 + [u_fraction])


def generate_cpg_dna(rng: Generator, count: int, cpg_ratio: ArrayLike, length: int = 100) -> list[str]:
    """Draw `count` first-order Markov sequences with uniform base frequencies.

    `cpg_ratio` is the observed/expected frequency of CpG, from 0 to 2, for all sequences or for each.
    """
    # CG and TA lose what CA and TG gain, so that the chain is doubly stochastic and strand-symmetric.
    perturbation = np.array([[0, 0, 0, 0], [1, 0, -1, 0], [0, 0, 0, 0], [-1, 0, 1, 0]])
    depletion = 1 - np.broadcast_to(cpg_ratio, count).astype(float)
    cumulative = np.cumsum(1 + depletion[:, None, None] * perturbation, axis=2)[..., :-1] / 4
    codes = rng.integers(DNA.size, size=(count, length), dtype=np.uint8)
    for position in range(1, length):
        thresholds = cumulative[np.arange(count), codes[:, position - 1]]
        codes[:, position] = (rng.random((count, 1)) >= thresholds).sum(1)
    return [*map(DNA.decode, codes)]


def generate_gc_peak_dna(rng: Generator, count: int, length: int = 100) -> list[str]:
    """Draw `count` sequences whose GC fraction rises from 0.4 at the ends to 0.65 at the center."""
    gc = 0.4 + 0.25 * np.exp(-0.5 * np.linspace(-3, 3, length) ** 2)
    return generate_sequences(rng, count, length, DNA.residues, _convert_gc_to_frequencies(gc))


def generate_overlapping_peaks(rng: Generator, locus_count: int) -> list[str]:
    """Draw one to four overlapping 100-base windows from each of `locus_count` loci."""
    return [
        locus[start : start + 100]
        for locus in generate_dna(rng, locus_count, 200)
        for start in rng.integers(0, 100, rng.integers(1, 5))
    ]


def generate_proteins(rng: Generator, count: int, length: int = 200) -> list[str]:
    """Draw `count` unrelated proteins, each with its own composition."""
    frequencies = rng.dirichlet(300 * AMINO_ACID_FREQUENCIES, (count, 1))
    return generate_sequences(rng, count, length, PROTEIN.residues, frequencies)


def generate_descendants(rng: Generator, ancestors: list[str], count: int, identity: float) -> list[str]:
    """Draw `count` descendants of each protein, in which a residue is kept with probability `identity`."""
    return [
        "".join(np.where(rng.random(len(ancestor)) < identity, list(ancestor), list(unrelated)))
        for ancestor in ancestors
        for unrelated in generate_proteins(rng, count, len(ancestor))
    ]


def generate_protein_families(rng: Generator, count: int) -> list[str]:
    """Draw about `count` proteins in unrelated families of five homologs."""
    return generate_descendants(rng, generate_proteins(rng, count // 5), 5, 0.75)


def generate_protein_family(rng: Generator, count: int) -> list[str]:
    """Draw `count` members of one protein family with clades of five, in random order."""
    clades = generate_descendants(rng, generate_proteins(rng, 1), -(-count // 5), 0.75)
    members = generate_descendants(rng, clades, 5, 0.85)
    return [members[index] for index in rng.permutation(len(members))[:count]]


def generate_serine_peptides(rng: Generator, count: int) -> list[str]:
    """Draw `count` 15-mers with a central serine."""
    return plant_motif(rng, generate_proteins(rng, count, 15), "S", 1, starts=[7])


def _split_in_half(sequences: list[str]) -> LabeledSets:
    return sequences[::2], sequences[1::2]


LABELED_NULL_SETS: Mapping[str, Callable[[Generator, int], LabeledSets]] = {
    "same distribution": lambda rng, count: _split_in_half(generate_dna(rng, 2 * count)),
    "shuffled negatives": lambda rng, count: (generate_dna(rng, count, gc_sd=0.1), None),
    "GC gap": lambda rng, count: (
        generate_dna(rng, count, gc=0.6, gc_sd=0.05),
        generate_dna(rng, count, gc=0.4, gc_sd=0.05),
    ),
    "small GC gap": lambda rng, count: (
        generate_dna(rng, count, gc=0.55, gc_sd=0.07),
        generate_dna(rng, count, gc=0.45, gc_sd=0.07),
    ),
    "GC variance gap": lambda rng, count: (
        generate_dna(rng, count, gc_sd=0.15),
        generate_dna(rng, count, gc_sd=0.02),
    ),
    "U gap": lambda rng, count: (generate_u_rich_rna(rng, count, 0.3), generate_u_rich_rna(rng, count, 0.25)),
    "CpG gap": lambda rng, count: (generate_cpg_dna(rng, count, 0.8), generate_cpg_dna(rng, count, 0.25)),
    "shorter positives": lambda rng, count: (generate_dna(rng, count, 200), generate_dna(rng, count, 500)),
    "longer positives": lambda rng, count: (generate_dna(rng, count, 200), generate_dna(rng, count, 80)),
    "length and GC gaps": lambda rng, count: (
        generate_dna(rng, count, rng.integers(50, 200, count), 0.55, 0.07),
        generate_dna(rng, count, rng.integers(100, 400, count), 0.45, 0.07),
    ),
    "positional GC": lambda rng, count: _split_in_half(generate_gc_peak_dna(rng, 2 * count)),
    "positional GC, uniform negatives": lambda rng, count: (
        generate_gc_peak_dna(rng, count),
        generate_dna(rng, count),
    ),
    "positional GC, shuffled": lambda rng, count: (generate_gc_peak_dna(rng, count), None),
    "duplicates": lambda rng, count: (generate_dna(rng, count) * 4, generate_dna(rng, count) * 4),
    "duplicates, shuffled": lambda rng, count: (generate_dna(rng, count) * 4, None),
    "overlapping peaks": lambda rng, count: (
        generate_overlapping_peaks(rng, count),
        generate_overlapping_peaks(rng, count),
    ),
    "overlapping peaks, shuffled": lambda rng, count: (generate_overlapping_peaks(rng, count), None),
    "1 positive to 100 negatives": lambda rng, count: (
        generate_dna(rng, count),
        generate_dna(rng, 100 * count),
    ),
    "RNA": lambda rng, count: (
        generate_dna(rng, count, 60, 0.45, 0.1, RNA.residues),
        generate_dna(rng, count, 60, 0.5, 0.1, RNA.residues),
    ),
    "protein": lambda rng, count: _split_in_half(generate_proteins(rng, 2 * count)),
    "homologous proteins": lambda rng, count: (
        generate_protein_families(rng, count),
        generate_protein_families(rng, count),
    ),
    "homologous proteins, shuffled": lambda rng, count: (generate_protein_families(rng, count), None),
    "one protein family": lambda rng, count: _split_in_half(generate_protein_family(rng, 2 * count)),
    "aligned peptides": lambda rng, count: (
        generate_serine_peptides(rng, count),
        generate_serine_peptides(rng, 2 * count),
    ),
    "aligned peptides, shuffled": lambda rng, count: (generate_serine_peptides(rng, count), None),
}


def generate_confounded_scores(rng: Generator, sequences: list[str], noise_df: float = 30) -> ScoredSet:
    """Score nucleotide `sequences` by their length and their GC, A and CpG frequencies.

    Each standardized feature has weight 1, and the noise is Student's t with `noise_df` degrees of freedom.
    """
    lengths = np.array([*map(len, sequences)])
    counts = np.array([[sequence.count(kmer) for sequence in sequences] for kmer in ("C", "G", "A", "CG")])
    frequencies = np.vstack([counts[:2].sum(0), counts[2:]]) / lengths
    features = np.vstack([np.log(lengths), frequencies])
    features -= features.mean(1, keepdims=True)
    signal = (features / np.maximum(features.std(1, keepdims=True), 1e-9)).sum(0)
    return sequences, signal + rng.standard_t(noise_df, len(sequences))


def _generate_variable_dna(rng: Generator, count: int, residues: str = DNA.residues) -> list[str]:
    return generate_dna(rng, count, rng.integers(40, 300, count), 0.45, 0.08, residues)


def _generate_skewed_scores(rng: Generator, count: int) -> ScoredSet:
    sequences, scores = generate_confounded_scores(rng, _generate_variable_dna(rng, count))
    return sequences, np.exp(scores)


def _generate_tied_scores(rng: Generator, count: int) -> ScoredSet:
    sequences, scores = generate_confounded_scores(rng, _generate_variable_dna(rng, count))
    return sequences, np.maximum(scores.round() - min(1, scores.round().max() - 1), 0)


def _generate_duplicated_scores(rng: Generator, count: int) -> ScoredSet:
    sequences, scores = generate_confounded_scores(rng, _generate_variable_dna(rng, count), 2)
    indices = np.arange(count).repeat(rng.geometric(0.3, count))
    return [sequences[index] for index in indices], scores[indices] + rng.normal(0, 0.1, len(indices))


SCORED_NULL_SETS: Mapping[str, Callable[[Generator, int], ScoredSet]] = {
    "independent scores": lambda rng, count: (generate_dna(rng, count), rng.normal(size=count)),
    "confounded scores": lambda rng, count: generate_confounded_scores(
        rng, _generate_variable_dna(rng, count)
    ),
    "confounded scores, RNA": lambda rng, count: generate_confounded_scores(
        rng, _generate_variable_dna(rng, count, RNA.residues)
    ),
    "CpG-dependent scores": lambda rng, count: generate_confounded_scores(
        rng, generate_cpg_dna(rng, count, rng.uniform(0.1, 1, count))
    ),
    "heavy-tailed scores": lambda rng, count: generate_confounded_scores(
        rng, _generate_variable_dna(rng, count), 1
    ),
    "skewed scores": _generate_skewed_scores,
    "tied scores": _generate_tied_scores,
    "duplicated scores": _generate_duplicated_scores,
}
