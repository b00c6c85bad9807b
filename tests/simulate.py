"""Seeded test sets with strong motifs, built on `deme.simulation.planting`."""

import re

import numpy as np

import deme
from deme.core import alphabets
from deme.simulation import planting
from deme.simulation.planting import reverse_complement

DNA, RNA, PROTEIN = "ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY"
CONSENSUS, OTHER_CONSENSUS, PEPTIDE = "CTGACGTTAG", "GGCCATCTTG", "WHCMYFK"


def generate_sequences(seed, count=300, length=60, residues=DNA, frequencies=None):
    return planting.generate_sequences(np.random.default_rng(seed), count, length, residues, frequencies)


def create_protein_motif(consensus, mutation_rate):
    """Return a motif whose sites have a random residue at a fraction `mutation_rate` of their positions."""
    matrix = (1 - mutation_rate) * np.eye(20)[alphabets.PROTEIN.encode(consensus)] + mutation_rate / 20
    return deme.Motif("site", matrix, alphabets.PROTEIN)


def plant_motif(sequences, consensus=CONSENSUS, fraction=0.7, position=None, seed=0):
    """Write `consensus` into the first `fraction` of `sequences`, at `position` or at random."""
    rng = np.random.default_rng([seed, *consensus.encode()])
    starts = None if position is None else [position]
    return planting.plant_motif(rng, sequences, consensus, fraction, starts=starts)


def generate_phosphosites(seed, count, motif=False):
    """Return 15-mers centered on a serine. Every fourth is padded, as at the N-terminus of a protein."""
    windows = plant_motif(generate_sequences(seed, count, 15, PROTEIN), "S", 1, position=7)
    windows = plant_motif(windows, "RR", 0.8 * motif, position=4)
    return [window if index % 4 else "___" + window[3:] for index, window in enumerate(windows)]


def contains_consensus(motif, consensus=CONSENSUS):
    """Return whether `motif.consensus` contains ``consensus[1:-1]`` on either strand."""
    strands = [consensus, reverse_complement(consensus)] if motif.alphabet.double_stranded else [consensus]
    return any(strand[1:-1] in motif.consensus for strand in strands)


def format_argmax_consensus(motif):
    """Return the most probable residue of each column."""
    return "".join(motif.alphabet.residues[code] for code in motif.probabilities.argmax(1))


def matches_pattern(motif, pattern):
    """Return whether the most probable residues contain the regular expression, on either strand."""
    strands = [motif, motif.reverse_complement()] if motif.alphabet.double_stranded else [motif]
    return any(re.search(pattern, format_argmax_consensus(strand)) for strand in strands)


def find_motifs(positives, negatives=None, **options):
    """Call `deme.find` on one thread, without database matching."""
    return deme.find(positives, negatives, database=None, threads=1, **options)


def compute_min_p_value(motifs):
    """Return the smallest p-value, or 1. A test of a single null run compares it with 0.001, not 0.05."""
    return min((motif.p_value for motif in motifs), default=1)


def read_benchmark_set(data, name):
    """Return the positives and the negatives, or None, of a set in the `data` directory."""
    paths = [data / "sets" / name / f"{label}.fa.gz" for label in ("pos", "neg")]
    return [list(deme.read_sequences(path)) if path.exists() else None for path in paths]


def format_fasta(sequences):
    return "".join(f">s{index}\n{sequence}\n" for index, sequence in enumerate(sequences))


def write_fasta(path, sequences):
    path.write_text(format_fasta(sequences))
    return path


def name_sequences(sequences):
    return {f"s{index}": sequence for index, sequence in enumerate(sequences)}


def read_directory(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


POSITIVES, NEGATIVES = plant_motif(generate_sequences(1)), generate_sequences(2)
