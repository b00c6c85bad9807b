"""Motifs and table accessors for the tests of scanning and variants."""

import numpy as np

from deme.core.alphabets import DNA
from deme.core.motifs import Motif


def make_sharp_motif(consensus, alphabet=DNA, **fields):
    return Motif(consensus, np.eye(alphabet.size)[alphabet.encode(consensus)] + 0.01, alphabet, **fields)


def make_random_motif(width, seed=0, alphabet=DNA, **fields):
    rows = np.random.default_rng(seed).dirichlet(np.full(alphabet.size, 0.4), width)
    return Motif(f"random_{width}_{seed}", rows, alphabet, **fields)


def get_rows(table, *names):
    return [tuple(row[name] for name in names) for row in table]


def get_note_counts(table, kind):
    return [note.times for note in table.notes if note.kind == kind]


GATA = make_sharp_motif("AGATAAGC")
