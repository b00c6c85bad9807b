"""Search of encoded sequences for the windows above a threshold, and for each sequence's best window."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from deme._arrays import BoolArray, Float32Array, Int64Array
from deme._threads import resolve_thread_count
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.kernels import load_vector_kernel
from deme.scanning.pssm import INFINITE_COST, SCORE_SCALE, PssmSet, convert_to_bits

# Task sizes, in positions times matrix columns. They bound the delay of SIGINT even if every window passes.
FILTER_TASK_SIZE = 1 << 29
BEST_TASK_SIZE = 1 << 32
MAX_SPAN_LENGTH = 1 << 20
MAX_SITES_PER_SPAN = 1 << 17


class Sites(NamedTuple):
    """Motif occurrences, as parallel arrays ordered by sequence, start, motif and strand.

    Attributes
    ----------
    motif, sequence : int64 arrays of shape (site_count,)
        Indices of the motif and of the sequence.
    start : int64 array of shape (site_count,)
        0-based offset of the left end in the sequence as given, for either strand.
    reverse : bool array of shape (site_count,)
        Whether the site is on the reverse strand.
    score : float32 array of shape (site_count,)
        Log-odds score in bits.
    """

    motif: Int64Array
    sequence: Int64Array
    start: Int64Array
    reverse: BoolArray
    score: Float32Array

    @property
    def integer_scores(self) -> Int64Array:
        """The scores in units of ``1 / SCORE_SCALE`` bit."""
        return np.rint(self.score.astype(float) * SCORE_SCALE).astype(np.int64)

    def take(self, rows: BoolArray | Int64Array) -> Sites:
        """Return the sites that `rows` selects, by mask or by index."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Sites._make(column[indices] for column in self)


def find_sites(
    motifs: Sequence[Motif],
    sequences: Sequences,
    thresholds: ArrayLike,
    *,
    both_strands: bool,
    best: bool = False,
    background: ArrayLike | None = None,
    threads: int | None = None,
) -> Sites:
    """Find the windows that score at least a threshold.

    Parameters
    ----------
    motifs : sequence of Motif
    sequences : Sequences
    thresholds : float, or array_like of shape (motif_count,)
        Minimum scores in bits.
    both_strands : bool
        Whether to scan the reverse strand too.
    best : bool
        Keep only each sequence's best site of each motif. Ties go to the leftmost, then to the + strand.
    background : array_like of shape (alphabet.size,), optional
        Residue frequencies. The default is each motif's own.
    threads : int, optional
        Number of threads. The default is the number of available cores.

    Returns
    -------
    Sites
    """
    pssms = PssmSet(motifs, sequences.alphabet, both_strands, background)
    scanner = Scanner(pssms, pssms.compute_cost_limits(thresholds), best, threads)
    return concatenate_sites(scanner.iterate_sites(sequences))


def best_scores(
    motifs: Sequence[Motif],
    sequences: Sequences,
    *,
    both_strands: bool,
    background: ArrayLike | None = None,
    min_score: float = -np.inf,
    threads: int | None = None,
) -> Float32Array:
    """Compute the score of each motif's best window in each sequence.

    Parameters
    ----------
    motifs, sequences, both_strands, background, threads
        As for `find_sites`.
    min_score : float
        Windows that score fewer bits are ignored. A limit near 0 makes wide motifs up to twice as fast.

    Returns
    -------
    float32 array of shape (sequence_count, motif_count)
        Scores in bits, or -inf where a motif has no window. Each motif's column is contiguous.
    """
    pssms = PssmSet(motifs, sequences.alphabet, both_strands, background)
    return compute_best_scores(pssms, sequences, min_score, threads)


def compute_best_scores(
    pssms: PssmSet, sequences: Sequences, min_score: float, threads: int | None
) -> Float32Array:
    """Return `best_scores` for prepared PSSMs."""
    cost_limits, thread_count = (
        pssms.compute_cost_limits(min_score, "min_score"),
        resolve_thread_count(threads),
    )
    result = np.empty((len(pssms), len(sequences)), np.float32)
    result[:, sequences.lengths == 0] = -np.inf
    for rows, span, scores, _ in _find_best_windows(pssms, cost_limits, sequences, False, thread_count):
        if sequences.offsets[rows.start] < span.start:  # the first sequence continues from the previous span
            np.maximum(scores[:, 0], result[:, rows.start], out=scores[:, 0])
        result[:, rows] = scores
    for motif_index, padded_rows, integer_scores in score_padded_sequences(pssms, sequences):
        scores = convert_to_bits(integer_scores.max(0))
        result[motif_index, padded_rows] = np.where(scores >= min_score, scores, -np.inf)
    return result.T


def concatenate_sites(parts: Iterable[Sites]) -> Sites:
    """Concatenate zero or more `Sites`."""
    indices = np.empty(0, np.int64)
    empty = Sites(indices, indices, indices, indices.astype(bool), indices.astype(np.float32))
    return Sites(*map(np.concatenate, zip(empty, *parts, strict=True)))


def score_padded_sequences(
    pssms: PssmSet, sequences: Sequences
) -> Iterator[tuple[int, Int64Array, Int64Array]]:
    """Score each anchored motif on the sequences of its width that have unknown residues, which score 0.

    Yields
    ------
    motif_index : int
    rows : int64 array of shape (n,)
        Indices of those sequences.
    integer_scores : int64 array of shape (strand_count, n)
    """
    for motif_index, matrix in pssms.anchored_scores.items():
        rows = np.flatnonzero(sequences.lengths == len(matrix))
        starts, is_padded = sequences.offsets[rows], np.zeros(len(rows), bool)
        for position in range(len(matrix)):
            is_padded |= sequences.codes[starts + position] == sequences.alphabet.size
        starts = starts[is_padded]
        strand_count = pssms.strand_counts[motif_index]
        matrices = np.pad([matrix, matrix[::-1, ::-1]][:strand_count], [(0, 0), (0, 0), (0, 1)])
        totals = np.zeros((strand_count, len(starts)), np.int64)
        for position in range(len(matrix)):
            totals += matrices[:, position, sequences.codes[starts + position]]
        yield motif_index, rows[is_padded], totals


class Scanner:
    """A site search that is prepared once and run on any number of batches of sequences.

    Parameters
    ----------
    pssms : PssmSet
    cost_limits : int64 array of shape (motif_count,)
        Highest cost of a site, or -1 to skip the motif.
    best, threads
        As for `find_sites`.
    """

    def __init__(self, pssms: PssmSet, cost_limits: Int64Array, best: bool, threads: int | None) -> None:
        self.pssms, self.best, self.thread_count = pssms, best, resolve_thread_count(threads)
        self.cost_limits, self.lane_limits = cost_limits, np.repeat(cost_limits, pssms.strand_count)
        self.lane_limits[pssms.costs[pssms.lane_offsets[:-1], 0] == INFINITE_COST] = -1
        self.thresholds = convert_to_bits(pssms.max_scores - cost_limits)
        self.filters = (
            ()
            if best
            else load_vector_kernel("scan").build_filters(pssms.costs, pssms.lane_offsets, self.lane_limits)
        )

    def iterate_sites(
        self, sequences: Sequences, progress: Callable[[int], None] = lambda position: None
    ) -> Iterator[Sites]:
        """Yield the sites in order, in parts of bounded size. `progress` receives the position reached."""
        parts = (self._find_best_sites if self.best else self._find_all_sites)(sequences, progress)
        if not self.pssms.anchored_scores:
            return parts
        return _merge_sites(parts, concatenate_sites(self._find_padded_sites(sequences)))

    def _find_padded_sites(self, sequences: Sequences) -> Iterator[Sites]:
        for motif_index, rows, integer_scores in score_padded_sequences(self.pssms, sequences):
            scores = convert_to_bits(integer_scores)
            is_site = scores >= self.thresholds[motif_index]
            if self.best:
                is_site &= np.arange(len(scores))[:, None] == integer_scores.argmax(0)
            strand, row = np.nonzero(is_site)
            yield Sites(np.full(len(row), motif_index), rows[row], 0 * row, strand > 0, scores[is_site])

    def _find_all_sites(self, sequences: Sequences, progress: Callable[[int], None]) -> Iterator[Sites]:
        spans = _split_into_spans(self.pssms, sequences, FILTER_TASK_SIZE)
        results = _map_spans(lambda span: self._scan_span(sequences, span), spans, self.thread_count, 4)
        for span, sites in zip(spans, results, strict=True):
            yield from self._bisect_on_overflow(sequences, span, sites)
            progress(span.stop)

    def _bisect_on_overflow(self, sequences: Sequences, span: range, sites: Sites | None) -> Iterator[Sites]:
        if sites is not None:
            yield sites
            return
        for half in span[: len(span) // 2], span[len(span) // 2 :]:
            yield from self._bisect_on_overflow(sequences, half, self._scan_span(sequences, half))

    def _scan_span(self, sequences: Sequences, span: range) -> Sites | None:
        """Return the sites that start in `span`, or None if they overflow the buffer."""
        pssms, rows = self.pssms, _get_overlapping_rows(sequences, span)
        offsets = sequences.offsets[rows.start : rows.stop + 1]
        records = np.empty(max(MAX_SITES_PER_SPAN, len(self.lane_limits)), np.uint64)
        site_count = load_vector_kernel("scan").find_passing_windows(
            sequences.codes, offsets, span.start, span.stop, pssms.costs, pssms.lane_offsets,
            self.lane_limits, *self.filters, records,
        )  # fmt: skip
        if site_count < 0:
            return None
        records = np.sort(records[:site_count])
        position = (records >> np.uint64(44)).view(np.int64) + span.start
        lane, cost = records.view(np.int64) >> 24 & 0xFFFFF, records.view(np.int64) & 0xFFFFFF
        motif, reverse = lane >> (pssms.strand_count - 1), (lane & (pssms.strand_count - 1)).astype(bool)
        row = np.repeat(np.arange(len(offsets) - 1), np.diff(np.searchsorted(position, offsets)))
        scores = convert_to_bits(pssms.max_scores[motif] - cost)
        return Sites(motif, row + rows.start, position - offsets[row], reverse, scores)

    def _find_best_sites(self, sequences: Sequences, progress: Callable[[int], None]) -> Iterator[Sites]:
        carry = None  # scores and locations for a sequence that continues in the next span
        for rows, span, scores, locations in _find_best_windows(
            self.pssms, self.cost_limits, sequences, True, self.thread_count
        ):
            assert locations is not None
            locations = locations.astype(np.int64) + 2 * span.start
            if carry is not None:
                use_carry = carry[0] >= scores[:, 0]
                scores[use_carry, 0], locations[use_carry, 0] = carry[0][use_carry], carry[1][use_carry]
            carry = (scores[:, -1], locations[:, -1]) if sequences.offsets[rows.stop] > span.stop else None
            final_scores = scores if carry is None else scores[:, :-1]
            motif, row = np.nonzero(final_scores >= self.thresholds[:, None])
            order = np.argsort(locations[motif, row] >> 1, kind="stable")
            motif, row = motif[order], row[order]
            location, sequence = locations[motif, row], row + rows.start
            start = (location >> 1) - sequences.offsets[sequence]
            yield Sites(motif, sequence, start, (location & 1).astype(bool), scores[motif, row])
            progress(span.stop)


def _merge_sites(parts: Iterator[Sites], padded_sites: Sites) -> Iterator[Sites]:
    """Merge `padded_sites`, which all start at 0, into the ordered `parts`."""

    def sort_sites(*unsorted: Sites) -> Sites:
        sites = concatenate_sites(unsorted)
        return sites.take(np.lexsort((sites.reverse, sites.motif, sites.start, sites.sequence)))

    for sites in parts:
        is_in_part = padded_sites.sequence <= sites.sequence.max(initial=-1)
        yield sort_sites(sites, padded_sites.take(is_in_part))
        padded_sites = padded_sites.take(~is_in_part)
    yield sort_sites(padded_sites)


def _find_best_windows(
    pssms: PssmSet, cost_limits: Int64Array, sequences: Sequences, locate: bool, thread_count: int
) -> Iterator[tuple[slice, range, Float32Array, NDArray[np.integer] | None]]:
    """Yield each span's rows, the span, and its scores and locations with shape (motif_count, row_count)."""
    order = np.argsort(pssms.widths, kind="stable")

    def scan_span(span: range) -> tuple[slice, range, Float32Array, NDArray[np.integer] | None]:
        rows = _get_overlapping_rows(sequences, span)
        scores = np.empty((len(pssms), rows.stop - rows.start), np.float32)
        locations = np.empty(scores.shape, np.int32) if locate else None
        load_vector_kernel("scan").find_best_windows(
            sequences.codes, sequences.offsets[rows.start : rows.stop + 1], span.start, span.stop,
            pssms.costs, pssms.lane_offsets, pssms.max_scores, cost_limits, SCORE_SCALE, order,
            pssms.strand_count, pssms.max_width, scores, locations,
        )  # fmt: skip
        return rows, span, scores, locations

    return _map_spans(scan_span, _split_into_spans(pssms, sequences, BEST_TASK_SIZE), thread_count, 2)


def _split_into_spans(pssms: PssmSet, sequences: Sequences, task_size: int) -> list[range]:
    """Split the positions of the concatenated sequences into one range per task."""
    positions = range(len(sequences.codes) if len(pssms) else 0)
    length = min(max(task_size // max(len(pssms.costs), 1), 1), MAX_SPAN_LENGTH)
    return [positions[start : start + length] for start in positions[::length]]


def _get_overlapping_rows(sequences: Sequences, span: range) -> slice:
    first, last = np.searchsorted(sequences.offsets, [span[0], span[-1]], side="right").tolist()
    return slice(first - 1, last)


def _map_spans[T](
    function: Callable[[range], T], spans: list[range], thread_count: int, results_per_thread: int
) -> Iterator[T]:
    """Apply `function` to `spans` in order, with at most `results_per_thread` buffered per thread."""
    if thread_count == 1 or len(spans) < 3:
        yield from map(function, spans)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, spans, buffersize=results_per_thread * thread_count)
