"""Pairs of sites of two motifs: their gaps and orientations, and the gaps that independence predicts."""

from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array
from deme.core.motifs import Motif
from deme.kernels.site_positions import predict_independent_gaps
from deme.positional.sites import MotifSites

MIN_PALINDROME_CORRELATION = 0.9
FITTING_ITERATION_COUNT = 12
# Sites further than this from an anchor are left out of the positional null model.
MAX_ANCHOR_DISTANCE = 2_000


class Element(NamedTuple):
    """A motif's non-overlapping `sites`. For a palindrome, they and `width` cover its symmetric part."""

    sites: MotifSites
    best_sites: MotifSites
    width: int
    symmetry: float

    @property
    def is_palindrome(self) -> bool:
        """Whether the two strands of a site are indistinguishable."""
        return self.symmetry >= MIN_PALINDROME_CORRELATION


def create_element(motif: Motif, sites: MotifSites, both_strands: bool) -> Element:
    """Prepare the sites of `motif` for pairing."""
    sites, width = sites.remove_overlaps(motif.width), motif.width
    symmetry, shift = measure_symmetry(motif) if both_strands else (0.0, 0)
    if symmetry >= MIN_PALINDROME_CORRELATION:
        trimmed = np.where(sites.reverse, max(-shift, 0), max(shift, 0))
        sites = sites._replace(start=sites.start + trimmed, reverse=np.zeros_like(sites.reverse))
        width -= abs(shift)
    return Element(sites, sites.select_best(), width, symmetry)


def measure_symmetry(motif: Motif) -> tuple[float, int]:
    """Return the best correlation of the columns i + s with the complements of columns -1 - i, and its s."""
    centered, width = motif.probabilities - 0.25, motif.width
    diagonals = np.subtract.outer(np.arange(width), np.arange(width)) + width - 1
    products = np.bincount(diagonals.ravel(), (centered @ centered[::-1, ::-1].T).ravel())
    return float(products.max() / ((centered**2).sum() + 1e-9)), int(products.argmax()) - width + 1


class SitePairs:
    """One pair per sequence: the best site of `first`, and the best of `second` that does not overlap it.

    Attributes
    ----------
    sequence, first_start, second_start, first_reverse, second_reverse : ndarray, shape (pair count,)
    gaps : ndarray of int64, shape (pair count,)
        The number of residues between the two sites.
    orientations : ndarray of int64, shape (pair count,)
        Indices into `orientation_names`.
    orientation_names : list of str
        The distinguishable positions of `second`, as read along the strand of `first`.
    """

    def __init__(self, first: Element, second: Element, sequence_count: int, both_strands: bool) -> None:
        self.first_width, self.second_width, self.is_homotypic = first.width, second.width, first is second
        rows = np.full(sequence_count, -1)
        rows[first.best_sites.sequence] = np.arange(len(first.best_sites.sequence))
        partners = second.sites.take(np.flatnonzero(rows[second.sites.sequence] >= 0))
        distances = partners.start - first.best_sites.start[rows[partners.sequence]]
        partners = partners.take(
            np.flatnonzero((distances >= first.width) | (distances <= -second.width))
        ).select_best()
        self.sequence, self.second_start, self.second_reverse, _ = partners
        _, self.first_start, self.first_reverse, _ = first.best_sites.take(rows[self.sequence])

        distances = self.second_start - self.first_start
        self.gaps = np.maximum(distances - first.width, -distances - second.width)
        names = _name_orientations(first.is_palindrome, second.is_palindrome, self.is_homotypic, both_strands)
        self.orientation_names = list(dict.fromkeys(names))
        self._orientation_indices = np.array([self.orientation_names.index(name) for name in names])
        self.orientations = self._get_orientations(distances < 0, self.first_reverse, self.second_reverse)

    def count_gaps(self, gap_count: int) -> Int64Array:
        """Return the histogram of the gaps below `gap_count`, with one row per orientation."""
        cells = (self.orientations * gap_count + self.gaps)[self.gaps < gap_count]
        return np.bincount(cells, minlength=len(self.orientation_names) * gap_count).reshape(-1, gap_count)

    def predict_gap_counts(self, anchors: Int64Array, gap_count: int) -> Float64Array:
        """Return the expectation of `count_gaps` if the sites' offsets from `anchors` were independent."""
        expected = np.zeros((len(self.orientation_names), gap_count))
        first, second = self.first_start - anchors, self.second_start - anchors
        strands = 2 * self.first_reverse + self.second_reverse
        strands[np.maximum(abs(first), abs(second)) > MAX_ANCHOR_DISTANCE] = 4
        for code in np.flatnonzero(np.bincount(strands, minlength=4)[:4] > 1):
            rows = np.flatnonzero(strands == code)
            sides = predict_independent_gaps(
                first[rows],
                second[rows],
                self.first_width,
                self.second_width,
                gap_count,
                FITTING_ITERATION_COUNT,
            )
            np.add.at(
                expected,
                self._get_orientations(np.array([False, True]), np.array(code > 1), np.array(code % 2 > 0)),
                sides,
            )
        return expected.clip(0)

    def _get_orientations(
        self, is_left: BoolArray, first_reverse: BoolArray, second_reverse: BoolArray
    ) -> Int64Array:
        return self._orientation_indices[2 * (is_left ^ first_reverse) + (first_reverse ^ second_reverse)]


def _name_orientations(
    first_is_palindrome: bool, second_is_palindrome: bool, is_homotypic: bool, both_strands: bool
) -> list[str]:
    """Name the four cases (downstream, upstream) x (same, opposite strand). Equivalent cases share a name."""
    if first_is_palindrome and second_is_palindrome:
        return ["either"] * 4
    if second_is_palindrome or not both_strands:
        return ["downstream"] * 2 + ["downstream" if is_homotypic else "upstream"] * 2
    if first_is_palindrome:
        return ["downstream_same", "downstream_opposite", "downstream_opposite", "downstream_same"]
    return [
        "downstream_same",
        "downstream_opposite",
        "downstream_same" if is_homotypic else "upstream_same",
        "upstream_opposite",
    ]
