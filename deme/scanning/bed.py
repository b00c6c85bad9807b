"""Site tables as BED, sorted as by ``sort -k1,1 -k2,2n`` and with each genomic site once."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import IO, Any
lazy import tempfile

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Int64Array
from deme.core.motifs import Motif
from deme.io.table import CategoricalColumn, Column, Table
from deme.notes import Note, NoteKind, format_count
from deme.scanning.site_table import DIGITS, STRANDS

# The external sort keeps about RUN_LENGTH rows in memory, and samples each SAMPLE_STEP-th row for pivots.
RUN_LENGTH = 1 << 19
SAMPLE_STEP = 1 << 10
START_BITS = 36  # a row's sort key is chromosome << START_BITS | start
START_MASK = (1 << START_BITS) - 1


def convert_to_bed(table: Table, motifs: Iterable[Motif] = ()) -> Table:
    """Convert a table of sites to sorted BED.

    Parameters
    ----------
    table : Table
        Sites, with the columns of `deme.scan`.
    motifs : iterable of Motif
        The motifs of those sites, for `format_bed_name`. Any other motif keeps its name.

    Returns
    -------
    Table
        BED6, or BED12 for spliced regions, followed by the score in bits and any p-values and q-values.
    """
    encoder = _BedEncoder(table, {motif.name: format_bed_name(motif) for motif in motifs})
    return encoder.decode_rows(encoder.rank_keys(encoder.encode_rows(table)))


def sort_into_bed(tables: Iterator[Table], bed_names: Mapping[str, str]) -> Iterator[Table]:
    """Yield the BED rows of one or more site `tables` in parts, with a merge sort in a temporary file."""
    first_table = next(tables)
    encoder, notes = _BedEncoder(first_table, bed_names), list[Note]()
    with tempfile.SpooledTemporaryFile(RUN_LENGTH * encoder.dtype.itemsize) as file:
        row_count, samples = 0, []
        for table in chain([first_table], tables):
            rows = encoder.encode_rows(table)
            file.write(rows.tobytes())
            samples.append(rows[-row_count % SAMPLE_STEP :: SAMPLE_STEP].copy())
            row_count += len(rows)
            notes += table.notes
        step = max(RUN_LENGTH // SAMPLE_STEP // 4, 1)
        pivots = np.unique(np.sort(encoder.rank_keys(np.concatenate(samples))["key"])[step::step])

        # Each run is sorted in place. Its row of `boundaries` then splits it at the pivots.
        boundaries = []
        for start in range(0, max(row_count, 1), RUN_LENGTH):
            rows = encoder.rank_keys(_read_rows(file, encoder.dtype, start, start + RUN_LENGTH).copy())
            rows = rows.take(np.argsort(rows["key"], kind="stable"))
            file.seek(start * rows.itemsize)
            file.write(rows.tobytes())
            boundaries.append(start + np.array([0, *rows["key"].searchsorted(pivots), len(rows)]))
        output_count = 0
        for starts, ends in pairwise(np.transpose(boundaries)):
            segments = zip(starts[starts < ends].tolist(), ends[starts < ends].tolist(), strict=True)
            parts = [_read_rows(file, encoder.dtype, start, end) for start, end in segments]
            table = encoder.decode_rows(np.concatenate([rows[:0], *parts]))
            output_count += len(table)
            yield table
    if (duplicate_count := row_count - output_count) > 0:
        message = (
            f"{format_count(duplicate_count, 'repeated site')} of overlapping regions left out of the BED"
        )
        notes.append(Note(NoteKind.DUPLICATES, duplicate_count, message))
    yield Table(encoder.decode_rows(rows[:0]).columns, tuple(notes), DIGITS)


def format_bed_name(motif: Motif, factor: str = "") -> str:
    """Return ``name_label``, where the label is `factor`, the motif's best database match or its alias."""
    if getattr(motif, "significant", True):
        factor = factor or next(iter(getattr(motif, "matches", ())), "")
    label = factor or motif.alias
    return re.sub(r"\s+", "_", motif.name if label in ("", motif.name) else f"{motif.name}_{label}")


def is_scan_bed_row(cells: list[bytes]) -> bool:
    """Return whether `cells` are a row of deme's BED: its fifth column follows from the score in bits."""
    score, *probabilities = map(float, cells[12:] if len(cells) > 12 else cells[6:])
    return (
        cells[5] in (b"+", b"-")
        and int(cells[4]) == round(min(max(10 * score, 0), 1000))
        and len(probabilities) in (1, 2)
        and all(0 < probability <= 1 for probability in probabilities)
    )


def _read_rows(file: IO[bytes], dtype: np.dtype[np.void], start: int, end: int) -> NDArray[np.void]:
    file.seek(start * dtype.itemsize)
    return np.frombuffer(file.read((end - start) * dtype.itemsize), dtype)


class _BedEncoder:
    """Converts site tables with the columns of `table` to fixed-size rows, and those rows to BED."""

    def __init__(self, table: Table, bed_names: Mapping[str, str]) -> None:
        self.bed_names = bed_names
        self.prefix = "genome_" if "chromosome" in table.columns else ""
        self.float_columns = [name for name in DIGITS if name in table.columns]
        self.block_columns = [name for name in ("block_sizes", "block_starts") if name in table.columns]
        integer_columns = ["length", "motif", "strand", *self.block_columns]
        self.dtype = np.dtype(
            [("key", np.int64)]
            + [(name, np.float64) for name in self.float_columns]
            + [(name, np.int32) for name in integer_columns]
        )
        # The integer code of each value of each text column, in order of first appearance.
        self.codes: dict[str, dict[Any, int]] = {name: {} for name in ("chromosome", *self.block_columns)}
        self.codes["motif"] = {name: code for code, name in enumerate(bed_names)}
        self.codes["strand"] = {name: code for code, name in enumerate(STRANDS)}
        self.chromosomes: list[str] = []
        self.ranks = np.empty(0, np.int64)

    def encode_rows(self, table: Table) -> NDArray[np.void]:
        rows, starts = np.empty(len(table), self.dtype), table[f"{self.prefix}start"]
        chromosomes = table.columns["chromosome" if self.prefix else "sequence"]
        rows["key"] = self._encode_text("chromosome", chromosomes) << START_BITS | starts
        rows["length"] = table[f"{self.prefix}end"] - starts
        rows["strand"] = self._encode_text("strand", table.columns[f"{self.prefix}strand"])
        for name in "motif", *self.block_columns:
            rows[name] = self._encode_text(name, table.columns[name])
        for name in self.float_columns:
            rows[name] = table[name]
        return rows

    def _encode_text(self, name: str, column: Column) -> Int64Array:
        if not isinstance(column, CategoricalColumn):
            column = CategoricalColumn(column, np.arange(len(column)))
        column, codes = column.drop_unused_values(), self.codes[name]
        return np.array([codes.setdefault(value, len(codes)) for value in column.values], np.int64)[
            column.indices
        ]

    def rank_keys(self, rows: NDArray[np.void]) -> NDArray[np.void]:
        """Replace each key's chromosome code by the rank of its name. All rows must have been encoded."""
        codes = self.codes["chromosome"]
        if not self.chromosomes:
            self.chromosomes = sorted(codes)
            self.ranks = np.argsort([codes[name] for name in self.chromosomes])
        rows["key"] = self.ranks[rows["key"] >> START_BITS] << START_BITS | rows["key"] & START_MASK
        return rows

    def decode_rows(self, rows: NDArray[np.void]) -> Table:
        """Return the distinct rows, whose keys are ranked, as a sorted BED table."""
        tie_keys = rows["length"].astype(np.int64) << 32 | rows["motif"] << 1 | rows["strand"]
        block_keys = [rows[name] for name in self.block_columns]
        keys = np.stack([*block_keys, tie_keys, rows["key"]])
        order = np.lexsort(keys)
        rows = rows.take(order[np.diff(keys[:, order], prepend=-1).any(0)])
        starts = rows["key"] & START_MASK
        ends = starts + rows["length"]
        columns: dict[str, Column] = {
            "chromosome": CategoricalColumn(self.chromosomes, rows["key"] >> START_BITS),
            "start": starts,
            "end": ends,
            "motif": CategoricalColumn(
                [self.bed_names.get(name, name) for name in self.codes["motif"]], rows["motif"]
            ),
            "bed_score": np.clip(np.rint(10 * rows["score"]), 0, 1000).astype(np.int64),
            "strand": CategoricalColumn(STRANDS, rows["strand"]),
        }
        if self.block_columns:
            block_counts = np.array([text.count(",") + 1 for text in self.codes["block_sizes"]], np.int64)
            columns |= {"thick_start": starts, "thick_end": ends, "item_rgb": 0 * starts}
            columns["block_count"] = block_counts[rows["block_sizes"]]
            for name in self.block_columns:
                columns[name] = CategoricalColumn(list(self.codes[name]), rows[name])
        return Table(columns | {name: rows[name] for name in self.float_columns}, digits=DIGITS)
