"""Random sequences, and motif sites planted in them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from deme._arrays import compute_offsets
from deme.core.alphabets import DNA
from deme.core.motifs import Motif


def generate_sequences(
    rng: np.random.Generator,
    count: int,
    length: ArrayLike,
    residues: str = DNA.residues,
    frequencies: ArrayLike | None = None,
) -> list[str]:
    """Draw sequences of independent residues.

    Parameters
    ----------
    rng : numpy.random.Generator
        Source of randomness.
    count : int
        Number of sequences.
    length : int or array of int, shape (count,)
        Length of each sequence.
    residues : str
        ASCII symbols to draw from.
    frequencies : array, optional
        Residue probabilities. The shape must broadcast to ``(count, max(length), len(residues))``, so they
        can vary by sequence and by position. The default is uniform.

    Returns
    -------
    list of str
    """
    lengths = np.broadcast_to(length, count).astype(np.int64)
    is_used = np.arange(lengths.max(initial=0)) < lengths[:, None]
    if frequencies is None:
        codes = rng.integers(len(residues), size=is_used.shape)
    else:
        codes = (rng.random((*is_used.shape, 1)) >= np.cumsum(frequencies, axis=-1)[..., :-1]).sum(-1)
    text = np.frombuffer(residues.encode(), np.uint8)[codes[is_used]].tobytes().decode()
    return [text[start:end] for start, end in pairwise(compute_offsets(lengths).tolist())]


def reverse_complement(sequence: str) -> str:
    """Return the reverse complement of upper-case DNA."""
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def draw_site(rng: np.random.Generator, motif: str | Motif, mutation_rate: float = 0) -> str:
    """Draw one site of a motif.

    Parameters
    ----------
    rng : numpy.random.Generator
        Source of randomness.
    motif : str or Motif
        A consensus, which is copied, or a matrix, which is sampled.
    mutation_rate : float
        For a DNA consensus, the probability that a position is replaced by a uniformly drawn base.

    Returns
    -------
    str
    """
    if isinstance(motif, Motif):
        return generate_sequences(rng, 1, motif.width, motif.alphabet.residues, motif.probabilities)[0]
    if not mutation_rate:
        return motif
    is_mutated = rng.random(len(motif)) < mutation_rate
    codes = np.where(is_mutated, rng.integers(DNA.size, size=len(motif)), DNA.encode(motif))
    return DNA.decode(codes.astype(np.uint8))


def plant_site(
    rng: np.random.Generator,
    sequence: str,
    site: str,
    starts: Sequence[int] | None = None,
    both_strands: bool = False,
) -> tuple[str, int]:
    """Overwrite one window of `sequence` with `site`.

    Parameters
    ----------
    rng : numpy.random.Generator
        Source of randomness.
    sequence, site : str
        The sequence, and the residues to write into it.
    starts : sequence of int, optional
        0-based positions from which the start is drawn. The default is every position where `site` fits.
    both_strands : bool
        Whether to write the reverse complement with probability 1/2.

    Returns
    -------
    sequence : str
        The modified sequence.
    start : int
        0-based position of the site.
    """
    if starts is None:
        starts = range(len(sequence) - len(site) + 1)
    start = starts[int(rng.integers(len(starts)))]
    if both_strands and not rng.integers(2):
        site = reverse_complement(site)
    return sequence[:start] + site + sequence[start + len(site) :], start


def plant_motif(
    rng: np.random.Generator,
    sequences: Sequence[str],
    motif: str | Motif,
    fraction: float,
    *,
    starts: Sequence[int] | None = None,
    mutation_rate: float = 0,
    both_strands: bool = False,
) -> list[str]:
    """Return a copy of `sequences` in which the first ``round(fraction * len(sequences))`` have a site.

    See `draw_site` for `motif` and `mutation_rate`, and `plant_site` for `starts` and `both_strands`.
    """
    site_count = round(fraction * len(sequences))
    planted = [
        plant_site(rng, sequence, draw_site(rng, motif, mutation_rate), starts, both_strands)[0]
        for sequence in sequences[:site_count]
    ]
    return [*planted, *sequences[site_count:]]
