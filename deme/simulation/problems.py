"""`simulate`: planted-motif problems with known sites."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deme._arrays import UInt8Array
from deme._validation import MAX_RANDOM_SEED, validate_choice, validate_integer
from deme.core.alphabets import DNA
from deme.exceptions import ParameterError
from deme.simulation.planting import plant_site

PROBLEMS = ("random", "decoy", "variant", "purged")
# Fraction of positions at which the negatives' variant differs from the motif.
VARIANT_DIVERGENCE = 4 / 15
MAX_RESIDUE_COUNT = 100_000_000
MAX_PURGE_ITERATIONS = 1000


@dataclass(frozen=True)
class Simulation:
    """A planted-motif problem and its answer.

    Attributes
    ----------
    consensus : str
        The planted motif.
    positives, negatives : list of str
        The two sequence sets.
    starts : list of int
        0-based start of the site in each positive.
    """

    consensus: str
    positives: list[str] = field(repr=False)
    negatives: list[str] = field(repr=False)
    starts: list[int] = field(repr=False)

    def performance(self, sites: Iterable[Mapping[str, Any]]) -> float:
        """Return the performance coefficient of predicted sites.

        Parameters
        ----------
        sites : iterable of mapping
            Rows with ``sequence``, ``start`` and ``end``, such as `Result.sites`. The first positive is
            named ``seq1``, as in any list of sequences, or by its index, 0.

        Returns
        -------
        float
            ``|T & P| / |T | P|``, where T and P are the sets of bases in true and in predicted sites.
        """
        width = len(self.consensus)
        true_bases = {
            (index, start + offset) for index, start in enumerate(self.starts) for offset in range(width)
        }
        predicted_bases = {
            (_parse_sequence_index(str(site["sequence"])), position)
            for site in sites
            for position in range(site["start"], site["end"])
        }
        return len(true_bases & predicted_bases) / len(true_bases | predicted_bases)


def _parse_sequence_index(name: str) -> int:
    if not name.removeprefix("seq").isdecimal():
        raise ParameterError("sites", f"must name sequences as seq1, seq2... or by index, not {name[:80]!r}")
    return int(name.removeprefix("seq")) - name.startswith("seq")


def simulate(
    problem: str = "random",
    *,
    changes: int = 4,
    sequences: int = 20,
    length: int = 600,
    width: int = 15,
    seed: int = 0,
) -> Simulation:
    """Generate uniform random DNA in which each positive has one mutated copy of a random consensus.

    Parameters
    ----------
    problem : {"random", "decoy", "variant", "purged"}
        ``"random"``: the negatives have no site. ``"decoy"``: every sequence of both sets also has an exact
        copy of a second consensus. ``"variant"``: each negative has a site of a consensus that differs
        from the motif at 4 of every 15 positions. ``"purged"``: no window of a negative, on either strand,
        is within Hamming distance ``changes + 1`` of the motif.
    changes : int
        Exact number of substitutions in each site, at most ``width // 3``.
    sequences : int
        Number of sequences in each set.
    length : int
        Sequence length in bases, at least ``3 * width``.
    width : int
        Motif width, from 4 to 50.
    seed : int
        Random seed.

    Returns
    -------
    Simulation
    """
    validate_choice("problem", problem, PROBLEMS)
    width = validate_integer("width", width, 4, 50)
    changes = validate_integer("changes", changes, 0, width // 3)
    length = validate_integer("length", length, 3 * width, MAX_RESIDUE_COUNT)
    sequences = validate_integer("sequences", sequences, 1, MAX_RESIDUE_COUNT // length)
    rng = np.random.default_rng(validate_integer("seed", seed, 0, MAX_RANDOM_SEED))
    motif, decoy = rng.integers(DNA.size, size=(2, width), dtype=np.uint8)
    codes = rng.integers(DNA.size, size=(2, sequences, length), dtype=np.uint8)
    positives, negatives = ([*map(DNA.decode, rows)] for rows in codes)
    variant = _mutate_site(rng, motif, max(1, round(VARIANT_DIVERGENCE * width)))

    starts = []
    for index, (positive, negative) in enumerate(zip(positives, negatives, strict=True)):
        positive, start = plant_site(rng, positive, DNA.decode(_mutate_site(rng, motif, changes)))
        if problem == "decoy":
            disjoint_starts = [*range(start - width + 1), *range(start + width, length - width + 1)]
            positive, _ = plant_site(rng, positive, DNA.decode(decoy), disjoint_starts)
            negative, _ = plant_site(rng, negative, DNA.decode(decoy))
        elif problem == "variant":
            negative, _ = plant_site(rng, negative, DNA.decode(_mutate_site(rng, variant, changes)))
        elif problem == "purged":
            negative = _purge_matches(rng, negative, motif, changes + 1)
        positives[index], negatives[index] = positive, negative
        starts.append(start)
    return Simulation(DNA.decode(motif), positives, negatives, starts)


def _mutate_site(rng: np.random.Generator, site: UInt8Array, substitution_count: int) -> UInt8Array:
    mutated = site.copy()
    positions = rng.choice(len(site), substitution_count, replace=False)
    mutated[positions] = (site[positions] + rng.integers(1, DNA.size, substitution_count)) % DNA.size
    return mutated


def _purge_matches(rng: np.random.Generator, sequence: str, motif: UInt8Array, max_distance: int) -> str:
    """Redraw windows until none is within Hamming distance `max_distance` of `motif` on either strand."""
    codes = DNA.encode(sequence)
    windows = sliding_window_view(codes, len(motif))
    for _ in range(MAX_PURGE_ITERATIONS):
        distances = np.minimum((windows != motif).sum(1), (windows != 3 - motif[::-1]).sum(1))
        match_starts = np.flatnonzero(distances <= max_distance)
        if not len(match_starts):
            return DNA.decode(codes)
        for start in match_starts:
            codes[start : start + len(motif)] = rng.integers(DNA.size, size=len(motif))
    raise ParameterError("width", f"{len(motif)} is too small to purge matches: raise it or lower changes")
