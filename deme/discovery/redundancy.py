"""Classification of a motif by its sites: a variant of an earlier motif, or part of a repeat."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array, UInt8Array
from deme.dataset.labeled_sequences import LabeledSequences
from deme.model.motif_batch import BatchFit
from deme.model.position_profile import Sites
from deme.stats.response import Objective

# The copies of an interspersed repeat agree beyond any motif: at these distances from its ends, by this much
# more than unrelated sequences.
REPEAT_DISTANCES, MIN_EXCESS_IDENTITY = (22, 50), 0.035
# With few sites, the mean excess must also be this many standard errors.
MIN_EXCESS_Z = 6
REPEAT_SITE_COUNTS = 8, 200
MAX_REPEAT_LENGTH = 300
MIN_SHARED_KMER_COPIES, MIN_SHARED_KMER_COUNT = 4, 10
MAX_PERIOD, MIN_PERIODIC_CORRELATION = 7, 0.7
# Runs of similar codons are less periodic, and take more columns to tell from a motif.
MIN_WIDE_PERIODIC_CORRELATION, MIN_WIDE_WIDTH = 0.58, 14
# So is a run of weak columns, if their mean has this fraction of their squared distance from the background.
MIN_MEAN_COLUMN_FRACTION, MAX_WEAK_SQUARED_DISTANCE = 0.4, 0.22


class MotifSites(NamedTuple):
    """The sorted `starts` of the sites of the motif with `motif_index`, or of the residues of a repeat."""

    motif_index: int
    starts: Int64Array
    width: int
    is_repeat: bool


def find_parent(centers: Int64Array, previous: Sequence[MotifSites], min_fraction: float) -> int | None:
    """Return the index of the motif of which the motif with sites at `centers` is a variant, if any."""
    motifs = [sites for sites in previous if not sites.is_repeat]
    fractions = [compute_covered_fraction(centers, sites.starts, sites.width) for sites in motifs]
    if max(fractions, default=0) > min_fraction or sum(fractions) > (1 + min_fraction) / 2:
        return motifs[int(np.argmax(fractions))].motif_index
    return None


def lies_in_repeat(
    centers: Int64Array,
    weights: Float64Array,
    repeats: Sequence[MotifSites],
    data: LabeledSequences,
    objective: Objective,
) -> bool:
    """Return whether a repeat covers many more of the weighted `centers` than of the target residues."""
    residues = np.arange(0, len(data.codes), 1 + len(data.codes) // 5_000)
    residues = residues[objective.site_weights[data.find_sequence_indices(residues)] > 0]
    return any(
        compute_covered_fraction(centers, starts, width, weights)
        > 0.15 + 1.2 * compute_covered_fraction(residues, starts, width)
        for _, starts, width, _ in repeats
    )


def compute_covered_fraction(
    positions: Int64Array, starts: Int64Array, width: int, weights: Float64Array | None = None
) -> float:
    """Return the weighted fraction of `positions` within `width` residues from one of the sorted `starts`."""
    is_covered = starts.searchsorted(positions, "right") > starts.searchsorted(positions - width, "right")
    totals = np.bincount(is_covered, weights, 2)
    return float(totals[1] / max(totals.sum(), 1e-9))


def gather_site_codes(sites: Sites, width: int, data: LabeledSequences, flank_width: int = 0) -> UInt8Array:
    """Return a row of codes for each of `sites`, in the orientation of their motif of `width` columns.

    Flanking positions outside a site's sequence have the unknown code.
    """
    size, positions = data.alphabet.size, sites.starts[:, None] + np.arange(-flank_width, width + flank_width)
    starts, ends = (data.offsets[sites.sequence_indices[:, None] + shift] for shift in (0, 1))
    codes = np.where(
        (positions >= starts) & (positions < ends), data.codes.take(positions, mode="clip"), size
    )
    return np.where(sites.strands[:, None], np.where(codes < size, 3 - codes, size)[:, ::-1], codes)


def is_interspersed_repeat(fit: BatchFit, data: LabeledSequences) -> bool:
    """Return whether the sites of a fit's only motif resemble each other far beyond its ends.

    A site counts by its z, because a few copies of a repeat can outweigh a motif's many weak sites.
    """
    if not data.alphabet.is_nucleotide:
        return False
    (near, far), sites = REPEAT_DISTANCES, fit.get_sites().select_probable(REPEAT_SITE_COUNTS[1])
    codes = gather_site_codes(sites, int(fit.batch.widths[0]), data, far)
    weights = fit.scores[0, sites.sequence_indices].clip(0)
    # A motif at the end of a repeat has only one conserved flank.
    return _is_conserved(codes[:, : far - near], weights) or _is_conserved(codes[:, near - far :], weights)


def _is_conserved(codes: UInt8Array, weights: Float32Array) -> bool:
    """Return whether rows of `codes` with most of the `weights` resemble the others beyond composition."""
    is_known = codes < 4
    weights = weights * (is_known.sum(1) >= 10)
    effective_count = weights.sum() ** 2 / (weights @ weights + 1e-9)
    if effective_count <= REPEAT_SITE_COUNTS[0]:
        return False
    cells, cell_weights = codes + 5 * np.arange(codes.shape[1]), is_known * weights[:, None]
    counts = np.bincount(cells.ravel(), cell_weights.ravel(), 5 * codes.shape[1])
    # Each residue is compared with those of the other sites in its column, and with those in all columns.
    identities = (counts[cells] - cell_weights) / (cell_weights.sum(0) - cell_weights).clip(1e-3)
    excesses = np.vecdot(identities - counts.reshape(-1, 5).sum(0)[codes] / counts.sum(), is_known)
    excesses /= is_known.sum(1).clip(1)
    # Sites from two parts of a repeat, neither of them a majority, still give a high mean.
    majority, mean = np.average([excesses > MIN_EXCESS_IDENTITY, excesses], 1, weights)
    standard_error = np.sqrt(3 / 8 / np.average(is_known.sum(1), weights=weights)) / effective_count
    return bool((majority > 0.5 or mean > 3 * MIN_EXCESS_IDENTITY) and mean > MIN_EXCESS_Z * standard_error)


def find_repeat_residues(starts: Int64Array, data: LabeledSequences) -> Int64Array:
    """Return the offsets of the residues that can belong to a copy of the repeat with sites at `starts`.

    Those are the surroundings of the sites, and of the 12-mers that several of these copies share, in each
    sequence that has many such 12-mers.
    """

    def hash_kmers(positions: Int64Array | slice) -> NDArray[np.uint32]:
        first, second, third = (kmers[shift : len(kmers) - 8 + shift][positions] for shift in (0, 4, 8))
        return ((first * np.uint32(625) + second) * 625 + third) * np.uint32(0x9E3779B1) >> np.uint32(11)

    kmers, covered = data.kmers, _list_surroundings(starts, MAX_REPEAT_LENGTH, data)
    inner = covered[covered < len(kmers) - 8]
    is_aperiodic = (kmers[inner] != kmers[inner + 4]) & (kmers[inner] != kmers[inner + 6])
    is_aperiodic &= kmers[inner + 4] != kmers[inner + 8]
    is_shared = np.bincount(hash_kmers(inner[is_aperiodic]), minlength=1 << 21) >= MIN_SHARED_KMER_COPIES
    hits = np.flatnonzero(is_shared.take(hash_kmers(slice(None))))
    indices = data.find_sequence_indices(hits)
    is_covered = np.zeros(len(kmers), bool)
    is_covered[covered] = True
    hits = hits[np.bincount(indices)[indices] >= MIN_SHARED_KMER_COUNT]
    is_covered[_list_surroundings(hits, REPEAT_DISTANCES[1], data)] = True
    return np.flatnonzero(is_covered)


def _list_surroundings(positions: Int64Array, distance: int, data: LabeledSequences) -> Int64Array:
    """Return the offsets within `distance` of one of the sorted `positions`, in the same sequence."""
    indices = data.find_sequence_indices(positions)
    ends = np.minimum(positions + distance, data.offsets[indices + 1])
    lengths = ends - np.max([positions - distance, data.offsets[indices], np.append(0, ends)[:-1]], 0)
    return np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)


def is_low_complexity(matrix: Float64Array, background: Float64Array) -> bool:
    """Return whether `matrix` is a run of one composition, or mostly three or more copies of a short unit."""
    centered, width = matrix - background, len(matrix)
    products = centered @ centered.T
    mean_square = products.trace() / width
    if width >= MIN_WIDE_WIDTH and mean_square < min(
        MAX_WEAK_SQUARED_DISTANCE, products.mean() / MIN_MEAN_COLUMN_FRACTION
    ):
        return True
    for period in range(1, min(MAX_PERIOD, width // 3) + 1):
        minimum = (
            MIN_WIDE_PERIODIC_CORRELATION
            if period > 2 and width >= MIN_WIDE_WIDTH
            else MIN_PERIODIC_CORRELATION
        )
        if products.trace(period) >= minimum * products.trace() * (1 - period / width) ** 0.5:
            return True
    return False
