"""Construction of a `Dataset`: subsampling, one sequence per cluster, the split, and the shuffles."""

import logging
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import BoolArray, Float64Array, Int64Array, UInt8Array, compute_median, compute_offsets
from deme._validation import validate_integer
from deme.core.sequences import Sequences
from deme.dataset.clustering import cluster_sequences
from deme.dataset.labeled_sequences import LabeledSequences
from deme.dataset.negative_design import ObservedNegatives, ShuffledNegatives
from deme.dataset.split import Dataset
from deme.exceptions import DemeError
from deme.kernels.clustering import hash_sequences
from deme.kernels.sequence_ops import gather_codes
from deme.notes import Note, NoteKind, format_count

logger = logging.getLogger(__name__)

# Limits on the sample from each class. Sites are still listed for every positive.
MAX_RESIDUE_COUNT = 12_000_000
MAX_SEQUENCE_COUNT = 120_000
# A longer sequence is split into segments: of the median length, or of the default if most are longer.
MAX_SEQUENCE_LENGTH = 20_000
MIN_SEGMENT_LENGTH, DEFAULT_SEGMENT_LENGTH = 50, 1_000

# Numbers of independent sequences in the smaller class: for any test, and for a hold-out test.
MIN_TEST_SEQUENCE_COUNT = 6
MIN_HOLD_OUT_SEQUENCE_COUNT = 200
TEST_FRACTION = 0.3
# The larger class is subsampled to this multiple of the smaller, but not below MIN_MAJORITY_COUNT.
MAX_CLASS_RATIO, MIN_MAJORITY_COUNT = 20, 300

# A small set gets several shuffles per positive, up to this total size, to reduce the negatives' variance.
TARGET_SHUFFLED_RESIDUE_COUNT = 120_000
MAX_SHUFFLES_PER_POSITIVE = 10


def build_dataset(
    positives: Sequences,
    negatives: Sequences | None,
    *,
    both_strands: bool,
    shuffle_k: int | None,
    rng: Random,
    threads: int,
    hold_out: bool = True,
    scores: Float64Array | None = None,
    max_count: int = MAX_SEQUENCE_COUNT,
) -> tuple[Dataset, list[Note]]:
    """Select independent sequences in random order, and split them into a training set and a test set.

    Parameters
    ----------
    positives : Sequences
    negatives : Sequences or None
        With None, the negatives are shuffles of the positives.
    both_strands : bool
        Whether a site can lie on the reverse strand.
    shuffle_k : int or None
        Length of the k-mers that shuffles preserve. The default depends on the alphabet and length.
    rng : random.Random
    threads : int
    hold_out : bool
        Whether to reserve a test set if there are enough independent sequences.
    scores : ndarray, shape (len(positives),), optional
        A continuous response. `negatives` must then be None.
    max_count : int
        The limit on the sample from each class.

    Returns
    -------
    dataset : Dataset
        It owns a copy of the sequences.
    notes : list of Note
        Counts of the sequences that were split or left out.
    """
    if shuffle_k is not None:
        shuffle_k = validate_integer("shuffle_k", shuffle_k, 1, 4 if positives.alphabet.is_nucleotide else 2)
    sample = select_independent_sequences(
        positives, negatives, both_strands=both_strands, rng=rng, threads=threads, max_count=max_count
    )
    data, clusters = sample.data, sample.clusters
    minority_count = _count_minority(data.labels, negatives is not None)
    if scores is not None:
        # Where most scores tie, the others act as a small class.
        mode_count = int(np.unique_counts(scores[sample.source_indices]).counts.max())
        minority_count = min(minority_count // 2, len(data) - mode_count)
    hold_out = hold_out and sample.testable and minority_count >= MIN_HOLD_OUT_SEQUENCE_COUNT
    training_count = round(len(data) * (1 - TEST_FRACTION)) if hold_out else len(data)
    # The two representatives of a cluster that spans both classes are adjacent, and must not be separated.
    if training_count < len(data) and clusters[training_count - 1] == clusters[training_count]:
        training_count += 1
    logger.debug("selected %d sequences, %d for training", len(data), training_count)
    if scores is not None:
        scores = scores[sample.source_indices]
        median = np.sort(scores)[len(scores) // 2]
        data = replace(data, labels=scores > median if median < scores.max() else scores >= median)
    dataset = Dataset(
        data,
        training_count,
        ObservedNegatives(),
        sample.source_indices[sample.data.labels],
        sample.testable,
        scores,
    )
    if negatives is None and scores is None:
        dataset = pair_with_shuffles(dataset, shuffle_k, rng)
    return dataset, sample.notes


def pair_with_shuffles(dataset: Dataset, shuffle_k: int | None, rng: Random) -> Dataset:
    """Return the positives of `dataset`, each followed by its shuffles, with the same split."""
    data, indices = dataset.data, np.flatnonzero(dataset.data.labels)
    lengths = data.lengths[indices]
    median_length, shuffle_count = (
        compute_median(lengths),
        TARGET_SHUFFLED_RESIDUE_COUNT // max(int(lengths.sum()), 1),
    )
    default_k = 1 + (median_length >= 30) + (median_length >= 50) if data.alphabet.is_nucleotide else 1
    design = ShuffledNegatives(
        min(max(shuffle_count, 1), MAX_SHUFFLES_PER_POSITIVE), int(shuffle_k or default_k)
    )
    logger.debug("negatives: %s", design)
    labels = design.create_labels(len(indices))
    paired = LabeledSequences.from_subset(
        data, data.both_strands, indices.repeat(design.stratum_size), labels, data.threads
    )
    design.write_shuffles(paired, np.flatnonzero(labels), rng)
    training_count = int(indices.searchsorted(dataset.training_count)) * design.stratum_size
    return Dataset(paired, training_count, design, dataset.positive_indices, dataset.testable)


class IndependentSample(NamedTuple):
    """One sequence per cluster and class, in random order.

    Attributes
    ----------
    data : LabeledSequences
    source_indices : ndarray of int64, shape (len(data),)
        The index of each sequence's origin in its input set.
    clusters : ndarray of int64, shape (len(data),)
    testable : bool
        False if there are too few clusters for a test, in which case all their members are kept.
    notes : list of Note
        Counts of the sequences that were split or left out.
    """

    data: LabeledSequences
    source_indices: Int64Array
    clusters: Int64Array
    testable: bool
    notes: list[Note]


def select_independent_sequences(
    positives: Sequences,
    negatives: Sequences | None,
    *,
    both_strands: bool,
    rng: Random,
    threads: int,
    max_count: int = MAX_SEQUENCE_COUNT,
) -> IndependentSample:
    """Sample the sets, and keep one member of each cluster. The parameters are those of `build_dataset`.

    The order is that of a seeded hash of each sequence, so it does not depend on the order of the input.
    """
    notes: list[Note] = []
    # The order has its own key. With that of the sample, a sampled class would precede the other.
    order_key, sample_key = (np.uint64(rng.getrandbits(63)) for _ in range(2))
    sampler = _Sampler(compute_median(positives.lengths), max_count, both_strands, sample_key, notes)
    samples = [
        sampler.draw_sample(sequences) for sequences in (positives, negatives) if sequences is not None
    ]
    codes, lengths, source_indices = map(np.concatenate, zip(*samples, strict=True))
    pool = Sequences(positives.alphabet, codes, compute_offsets(lengths), ("",) * len(lengths))
    labels = np.arange(len(lengths)) < len(samples[0][1])
    clusters, hashes = cluster_sequences(pool, labels, both_strands, threads)
    order = np.argsort(_rehash_with_key(hashes, order_key))
    if negatives is not None:
        order = _remove_shared_negatives(order, hashes, labels, notes)
        if labels[order].all():
            raise DemeError(
                f"every sequence of {negatives.source} is also in {positives.source}: "
                "nothing tells them apart"
            )

    # A cluster takes the rank of its first member, and its first member of each class represents it.
    ranks = np.empty(2 * len(pool), np.int64)
    ranks.fill(len(pool))
    ranks[(2 * clusters + labels)[order[::-1]]] = np.arange(len(order))[::-1]
    groups = np.flatnonzero(ranks < len(pool))
    indices = order[ranks[groups[np.argsort(2 * np.minimum(ranks[groups], ranks[groups ^ 1]) + groups % 2)]]]
    testable = _count_minority(labels[indices], negatives is not None) >= MIN_TEST_SEQUENCE_COUNT
    if not testable:
        indices = order
    elif count := len(order) - len(indices):
        message = f"{format_count(count, 'sequence')} duplicating, overlapping or resembling others"
        message += ": each cluster counts once"
        notes.append(Note(NoteKind.HOMOLOGS, count, message))
    minority_count = _count_minority(labels[indices], negatives is not None)
    indices = _subsample_majority(
        indices, labels, max(MAX_CLASS_RATIO * minority_count, MIN_MAJORITY_COUNT), notes
    )
    data = LabeledSequences.from_subset(pool, both_strands, indices, labels[indices], threads)
    return IndependentSample(data, source_indices[indices], clusters[indices], testable, notes)


def _remove_shared_negatives(
    order: Int64Array, hashes: NDArray[np.uint64], labels: BoolArray, notes: list[Note]
) -> Int64Array:
    """Return `order`, in which equal sequences are adjacent, without the negatives that equal a positive."""
    runs = np.concatenate([[0], np.cumsum(hashes[order[1:]] != hashes[order[:-1]])])
    is_shared = (np.bincount(runs, labels[order]) > 0)[runs] & ~labels[order]
    if count := int(is_shared.sum()):
        notes.append(
            Note(
                NoteKind.SHARED_SEQUENCES,
                count,
                f"negatives that are also positives were left out: {count:,}",
            )
        )
    return order[~is_shared]


def _rehash_with_key(hashes: NDArray[np.uint64], key: np.uint64) -> NDArray[np.uint64]:
    products = (hashes ^ key) * np.uint64(0x9E3779B97F4A7C15)
    return products ^ products >> np.uint64(32)


class _Sampler(NamedTuple):
    """Splits very long sequences, and samples a large set. `median_length` is that of the positives."""

    median_length: int
    max_count: int
    both_strands: bool
    key: np.uint64
    notes: list[Note]

    def draw_sample(self, sequences: Sequences) -> tuple[UInt8Array, Int64Array, Int64Array]:
        """Return the codes, the lengths and the source indices of the sample."""
        starts, lengths = sequences.offsets[:-1], sequences.lengths
        source_indices, is_long = np.arange(len(lengths)), lengths > MAX_SEQUENCE_LENGTH
        if long_count := int(is_long.sum()):
            length = max(self.median_length, MIN_SEGMENT_LENGTH)
            length = DEFAULT_SEGMENT_LENGTH if length > MAX_SEQUENCE_LENGTH else length
            counts = np.where(is_long, -(-lengths // length), 1)
            shifts = (np.arange(counts.sum()) - compute_offsets(counts)[:-1].repeat(counts)) * length
            starts, source_indices = starts.repeat(counts) + shifts, source_indices.repeat(counts)
            lengths = np.diff(starts, append=len(sequences.codes))
            message = f"{long_count:,} very long sequences were searched in segments of {length:,}"
            self.notes.append(Note(NoteKind.PIECES, long_count, f"{sequences.source}: {message}"))
        max_count = min(self.max_count, int(MAX_RESIDUE_COUNT / max(lengths.mean(), 1)))
        if len(lengths) > max_count:
            # A sample by hash is independent of the input order, and agrees between overlapping sets.
            hashes = hash_sequences(
                sequences.codes, np.append(starts, len(sequences.codes)), self.both_strands
            )
            keys = _rehash_with_key(hashes, self.key)
            ordered = np.sort(keys)
            distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])][:max_count]
            indices = np.flatnonzero(keys <= distinct[-1])
            indices = np.sort(indices[np.unique(keys[indices], return_index=True)[1]])
            message = f"the search used a random {len(indices):,} of {len(lengths):,} sequences"
            self.notes.append(
                Note(NoteKind.SAMPLED, len(lengths) - len(indices), f"{sequences.source}: {message}")
            )
            starts, lengths, source_indices = starts[indices], lengths[indices], source_indices[indices]
        return gather_codes(sequences.codes, starts, compute_offsets(lengths)), lengths, source_indices


def _count_minority(labels: BoolArray, has_negatives: bool) -> int:
    """Return the size of the smaller class or, without negatives, the number of positives."""
    return int(min(labels.sum(), (~labels).sum()) if has_negatives else labels.sum())


def _subsample_majority(
    indices: Int64Array, labels: BoolArray, max_count: int, notes: list[Note]
) -> Int64Array:
    """Return `indices` with at most `max_count` of the larger class, whose excess adds time but no power."""
    is_positive = labels[indices]
    majority_label = 2 * is_positive.sum() > len(indices)
    members = np.flatnonzero(is_positive == majority_label)
    if len(members) <= max_count:
        return indices
    class_name = "positives" if majority_label else "negatives"
    message = f"the search used a random {max_count:,} of the {class_name}, because the other set is small"
    notes.append(Note(NoteKind.SAMPLED, len(members) - max_count, message))
    # Evenly spaced members keep the class ratio constant along the order.
    is_kept = is_positive != majority_label
    is_kept[members[np.linspace(0, len(members) - 1, max_count).astype(int)]] = True
    return indices[is_kept]
