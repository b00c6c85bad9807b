"""Resolution of parsed regions against a genome, and extraction of their sequences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import SupportsInt

import numpy as np

from deme._arrays import BoolArray, Int64Array, UInt8Array, compute_offsets
from deme.core.regions import Blocks, Regions
from deme.exceptions import ParseError
from deme.genome.blocks import build_blocks, get_outer_bounds, resize_blocks
from deme.genome.peaks import Size
from deme.genome.reference import Genome
from deme.io.delimited import DelimitedTable
from deme.io.raw_sequences import RawSequences, validate_input_limits
from deme.notes import Note, NoteKind, format_count

# More regions outside the genome than this fraction indicate another genome or assembly.
MAX_OUTSIDE_FRACTION = 0.1

type NoteCount = tuple[NoteKind, SupportsInt, str, str]  # kind, count, noun, predicate


@dataclass(frozen=True, eq=False)
class ParsedRegions:
    """Regions as an input gives them, before they are sized and checked against a genome.

    Attributes
    ----------
    regions : Regions
    names : list of str
        Name of each region. An empty one is replaced by the coordinates.
    table : DelimitedTable
        The input. Its header is that of the file or, if the file has none, of the format.
    row_indices : ndarray of int64, shape (region_count,)
        Row of `table` that each region comes from.
    value_columns : list of int
        Columns of `table` that do not describe a region's location or name.
    has_header : bool
        Whether the input names its columns.
    summits : ndarray of int64, shape (region_count,), optional
        0-based genomic position of each summit, or -1 for a region without one.
    unstranded_count : int
        Number of regions without a strand.
    is_rna : bool
        Whether the input is known to describe transcripts.
    notes : list of Note
    """

    regions: Regions
    names: list[str]
    table: DelimitedTable
    row_indices: Int64Array
    value_columns: list[int]
    has_header: bool
    summits: Int64Array | None = None
    unstranded_count: int = 0
    is_rna: bool = False
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class GenomeIntervals:
    """Like `Regions`, but within the bounds of `genome`, and with chromosome indices for names."""

    genome: Genome
    chromosomes: Int64Array
    starts: Int64Array
    ends: Int64Array
    reverse: BoolArray
    blocks: Blocks | None = None

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Int64Array:
        """Length of each interval's sequence, after splicing."""
        return self.blocks.spliced_lengths if self.blocks else self.ends - self.starts

    def take(self, indices: Int64Array) -> GenomeIntervals:
        """Return the intervals with these `indices`."""
        return GenomeIntervals(
            self.genome,
            self.chromosomes[indices],
            self.starts[indices],
            self.ends[indices],
            self.reverse[indices],
            self.blocks and self.blocks.take(indices),
        )

    def compute_global_bounds(self) -> tuple[Int64Array, Int64Array]:
        """Return the starts and ends in the concatenation of all chromosomes."""
        offsets = self.genome.offsets[self.chromosomes]
        return offsets + self.starts, offsets + self.ends

    def find_overlaps(self, others: GenomeIntervals) -> BoolArray:
        """Return whether each interval shares a base with any of `others`, on either strand."""
        (starts, ends), (other_starts, other_ends) = (
            self.compute_global_bounds(),
            others.compute_global_bounds(),
        )
        order = np.argsort(other_starts, kind="stable")
        max_ends = np.append(0, np.maximum.accumulate(other_ends[order]))
        return max_ends[np.searchsorted(other_starts[order], ends)] > starts

    def fetch_text(self) -> UInt8Array:
        """Return the concatenated ASCII sequences, spliced and in the orientation of their strands."""
        if not self.blocks:
            return self.genome.fetch_bases(self.chromosomes, self.starts, self.ends, self.reverse)
        regions, offsets = self.blocks.region_indices, self.blocks.offsets
        order, reverse = np.arange(len(regions)), self.reverse[regions]
        order = np.where(reverse, offsets[regions] + offsets[regions + 1] - 1 - order, order)
        return self.genome.fetch_bases(
            self.chromosomes[regions], self.blocks.starts[order], self.blocks.ends[order], reverse
        )

    def extract_sequences(self, source: str, notes: list[Note], names: Sequence[str] = ()) -> RawSequences:
        """Return the sequences. One without a name in `names` is named by its coordinates."""
        offsets = compute_offsets(self.lengths)
        validate_input_limits(source, offsets[-1], len(self))
        chromosomes = [self.genome.names[index] for index in self.chromosomes.tolist()]
        rows = zip(
            names or [""] * len(self), chromosomes, self.starts.tolist(), self.ends.tolist(), strict=True
        )
        names = [name or f"{chromosome}:{start}-{end}" for name, chromosome, start, end in rows]
        regions = Regions(chromosomes, self.starts, self.ends, self.reverse, self.genome.lengths, self.blocks)
        return RawSequences(self.fetch_text(), offsets, names, source, self.genome.source, notes, regions)


@dataclass(frozen=True, eq=False)
class ResolvedRegions:
    """Regions that are ready for extraction.

    Attributes
    ----------
    windows : GenomeIntervals
        The intervals to search.
    extents : GenomeIntervals
        Each window together with its whole region.
    names : list of str
    size : int or "given"
        The window size that was applied.
    notes : list of Note
    table, row_indices, value_columns, has_header
        As in `ParsedRegions`, with one row index per window.
    """

    windows: GenomeIntervals
    extents: GenomeIntervals
    names: list[str]
    size: Size
    notes: list[Note]
    table: DelimitedTable
    row_indices: Int64Array
    value_columns: list[int]
    has_header: bool

    def take(self, indices: Int64Array) -> ResolvedRegions:
        """Return the regions with these `indices`."""
        return replace(
            self,
            windows=self.windows.take(indices),
            extents=self.extents.take(indices),
            names=[self.names[index] for index in indices.tolist()],
            row_indices=self.row_indices[indices],
        )

    def drop_regions(self, is_dropped: BoolArray, kind: NoteKind, noun: str, reason: str) -> ResolvedRegions:
        """Return the regions for which `is_dropped` is false, with a note that counts the others."""
        notes = create_notes(self.table.source, [(kind, is_dropped.sum(), noun, reason)])
        return replace(self.take(np.flatnonzero(~is_dropped)), notes=self.notes + notes) if notes else self

    def extract_batches(self, batch_size: float) -> Iterator[RawSequences]:
        """Yield the sequences, about `batch_size` bases at a time. The first batch has the notes."""
        batch_indices = compute_offsets(self.windows.lengths)[:-1] // batch_size
        firsts = np.flatnonzero(np.diff(batch_indices, prepend=-1)).tolist()
        for first, last in pairwise([*firsts, len(self.windows)]):
            notes = [] if first else list(self.notes)
            windows = self.windows.take(np.arange(first, last))
            yield windows.extract_sequences(self.table.source, notes, self.names[first:last])


def create_notes(source: str, counts: Iterable[NoteCount]) -> list[Note]:
    """Return a note for each of `counts` that is nonzero."""
    return [
        Note(kind, int(count), f"{source}: {format_count(int(count), noun)} {predicate}")
        for kind, count, noun, predicate in counts
        if count
    ]


def format_examples(names: Iterable[str]) -> str:
    """Return the first few distinct `names`, for a message."""
    distinct = list(dict.fromkeys(names))
    return ", ".join(name[:40] or "''" for name in distinct[:4]) + (", ..." if len(distinct) > 4 else "")


def resolve_regions(
    parsed: ParsedRegions, genome: Genome, size: Size, may_overhang: bool = False
) -> ResolvedRegions:
    """Size the regions, clip them to their chromosomes, and drop those that are empty or outside `genome`.

    Raises `ParseError` if more than `MAX_OUTSIDE_FRACTION` of them are outside. `may_overhang` says that
    an end past the chromosome, such as a promoter's, is no sign of another assembly.
    """
    regions, source = parsed.regions, parsed.table.source
    chromosomes, notes = _find_chromosomes(regions.chromosomes, genome, source)
    is_known, limits = chromosomes >= 0, genome.lengths[chromosomes]
    requested = _compute_windows(parsed, genome, chromosomes, size)
    windows = _clip_intervals(requested)
    is_empty = is_known & (requested.lengths == 0)
    is_outside = (
        is_known & ~is_empty & ((regions.starts >= limits) | (regions.ends < 0) | (windows.lengths == 0))
    )
    is_kept = is_known & ~is_outside & ~is_empty
    beyond_count = np.count_nonzero(is_outside | (is_known & (regions.ends > limits) & (not may_overhang)))
    question = f": are the regions from another assembly than {genome.source}?"
    if is_outside.all() or is_outside.sum() > max(5, MAX_OUTSIDE_FRACTION * len(regions)):
        message = f"{beyond_count:,} of {len(regions):,} regions lie past their chromosome's end{question}"
        raise ParseError(source, message)
    if not is_kept.any():
        raise ParseError(source, f"no region contains a base of {genome.source}")
    hint = question if beyond_count > 1 else ""
    clipped_count = np.sum(is_kept & (windows.lengths < requested.lengths))
    spliced_count = np.sum(is_kept & (np.diff(windows.blocks.offsets) > 1)) if windows.blocks else 0
    counts: list[NoteCount] = [
        (NoteKind.DROPPED, is_outside.sum(), "region", f"past a chromosome's end dropped{hint}"),
        (
            NoteKind.CLIPPED,
            clipped_count,
            "region",
            f"clipped at a chromosome's end{'' if is_outside.any() else hint}",
        ),
        (NoteKind.EMPTY, is_empty.sum(), "region", "of length 0 dropped"),
        (NoteKind.SPLICED, spliced_count, "region", "spliced from several blocks"),
    ]
    if size != "given":
        summit_count = 0 if parsed.summits is None else np.sum(is_kept & (parsed.summits >= 0))
        center = "summit" if summit_count else "middle"
        counts.append(
            (NoteKind.RESIZED, is_kept.sum(), "region", f"resized to {size} bases around the {center}")
        )
        missing_count = is_kept.sum() - summit_count if summit_count else 0
        counts.append((NoteKind.SUMMITS, missing_count, "region", "without a summit centered on the middle"))
    extents = replace(
        windows,
        starts=np.clip(regions.starts, 0, windows.starts),
        ends=np.clip(regions.ends, windows.ends, limits),
        blocks=None,
    )
    resolved = ResolvedRegions(
        windows=windows,
        extents=extents,
        names=parsed.names,
        size=size,
        notes=parsed.notes + notes + create_notes(source, counts),
        table=parsed.table,
        row_indices=parsed.row_indices,
        value_columns=parsed.value_columns,
        has_header=parsed.has_header,
    )
    return resolved if is_kept.all() else resolved.take(np.flatnonzero(is_kept))


def find_repeated_intervals(intervals: GenomeIntervals) -> BoolArray:
    """Return whether each interval has the coordinates, strand and blocks of an earlier one."""
    keys = np.array([*intervals.compute_global_bounds(), intervals.reverse])
    if blocks := intervals.blocks:
        identifiers: dict[bytes, int] = {}
        bounds = np.column_stack([blocks.starts, blocks.ends])
        structures = (bounds[first:last].tobytes() for first, last in pairwise(blocks.offsets.tolist()))
        keys = np.vstack([keys, [identifiers.setdefault(item, len(identifiers)) for item in structures]])
    order = np.lexsort(keys[::-1])
    is_repeated = np.zeros(len(intervals), bool)
    is_repeated[order[1:]] = ~np.diff(keys[:, order]).any(0)
    return is_repeated


def _compute_windows(
    parsed: ParsedRegions, genome: Genome, chromosomes: Int64Array, size: Size
) -> GenomeIntervals:
    """Return the intervals of this `size`, which may still extend past their chromosomes."""
    regions = parsed.regions
    starts, ends, blocks = regions.starts, regions.ends, regions.blocks
    if size != "given" and blocks:
        blocks = resize_blocks(blocks, size)
        starts, ends = get_outer_bounds(blocks)
    elif size != "given":
        centers = (starts + ends) // 2
        if parsed.summits is not None:
            centers = np.where(parsed.summits < 0, centers, parsed.summits)
        starts, ends = centers - size // 2, centers - size // 2 + size
    return GenomeIntervals(genome, chromosomes, starts, ends, regions.reverse, blocks)


def _clip_intervals(intervals: GenomeIntervals) -> GenomeIntervals:
    limits, blocks = intervals.genome.lengths[intervals.chromosomes], intervals.blocks
    starts, ends = np.clip([intervals.starts, intervals.ends], 0, limits)
    if blocks:
        regions = blocks.region_indices
        block_starts, block_ends = np.clip([blocks.starts, blocks.ends], 0, limits[regions])
        blocks = build_blocks(regions, block_starts, block_ends, len(intervals))
        starts, ends = get_outer_bounds(blocks)
    return replace(intervals, starts=starts, ends=ends, blocks=blocks)


def _find_chromosomes(names: Sequence[str], genome: Genome, source: str) -> tuple[Int64Array, list[Note]]:
    """Return the index in `genome` of each name, or -1, and notes on renamed and absent chromosomes."""
    indices = {name: genome.find_chromosome(name) for name in dict.fromkeys(names)}
    chromosomes = np.array([indices[name] for name in names], np.int64)
    absent_count = int(np.count_nonzero(chromosomes < 0))
    absent = format_examples(name for name, index in indices.items() if index < 0)
    if absent_count > MAX_OUTSIDE_FRACTION * len(names):
        raise ParseError(
            source,
            f"{absent_count:,} of {len(names):,} regions are on {absent}, but {genome.source} has "
            f"{format_examples(genome.names)}: is it the right genome and assembly?",
        )
    renamed = [
        f"{name} as {genome.names[index]}"
        for name, index in indices.items()
        if index >= 0 and genome.names[index] != name
    ]
    counts = [
        (
            NoteKind.RENAMED,
            len(renamed),
            "chromosome name",
            f"matched to the genome's: {format_examples(renamed)}",
        ),
        (NoteKind.DROPPED, absent_count, "region", f"dropped, because the genome has no {absent}"),
    ]
    return chromosomes, create_notes(source, counts)
