"""Motifs for the tests of the matching package."""

import numpy as np

from deme.core.alphabets import DNA
from deme.core.motifs import Motif, parse_consensus


def create_motif(consensus, alphabet=DNA, strength=0.94):
    matrix = parse_consensus(consensus, alphabet)
    return Motif(consensus, matrix * strength + (1 - strength) / alphabet.size, alphabet)


def generate_motifs(widths, alphabet=DNA, seed=0):
    rng = np.random.default_rng(seed)
    return [Motif(f"m{i}", rng.dirichlet([0.3] * alphabet.size, w), alphabet) for i, w in enumerate(widths)]
