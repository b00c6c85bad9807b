"""Reader of region tables: BED and its variants, peak callers' tables, GFF, region strings and DataFrames."""

import re
from itertools import pairwise
from typing import Any

import numpy as np

from deme._arrays import BoolArray, Int64Array
from deme.core.regions import Blocks, Regions
from deme.exceptions import ParseError
from deme.genome.blocks import get_outer_bounds, merge_intervals
from deme.genome.extraction import ParsedRegions
from deme.genome.region_formats import (
    BED12_NAMES,
    INTEGER,
    NO_REGIONS_MESSAGE,
    POINT_STRING,
    REGION_STRING,
    STRAND_SIGNS,
    RegionLayout,
    detect_layout,
    is_coordinate_header,
)
from deme.genome.tables import complete_header, convert_indexed_frame, encode_lines
from deme.io.delimited import WHITESPACE, DelimitedTable, parse_delimited, split_line
from deme.io.foreign_objects import is_frame
from deme.io.numeric_text import is_missing
from deme.notes import Note, NoteKind

MAX_COORDINATE = 10**12
MAX_COORDINATE_COLUMN = 6  # in a table without a header


def parse_regions(content: Any, source: str) -> ParsedRegions:
    """Parse regions in any supported format into 0-based half-open coordinates.

    Parameters
    ----------
    content : bytes, str, DataFrame or iterable
        The text of a file, a table, or a collection of region strings or of rows.
    source : str
        Name of the input in messages. Its suffix is evidence for the format.

    Returns
    -------
    ParsedRegions
        One region per data row.
    """
    table, is_interval_list = _read_table(content, source)
    if not table.row_count:
        raise ParseError(source, NO_REGIONS_MESSAGE)
    layout = detect_layout(table, is_interval_list)
    columns = layout.columns
    regions, strands = _parse_coordinates(table, layout)
    _validate_rows(table, regions.ends < regions.starts, "the end is less than the start")
    if "" in regions.chromosomes:
        raise table.create_error(regions.chromosomes.index(""), "no chromosome")
    notes = table.notes
    if layout.is_one_based:
        message = f"{source}: coordinates read as 1-based, as this format defines them"
        notes.append(Note(NoteKind.COORDINATES, len(regions), message))
    has_header = complete_header(table, layout.column_names)
    value_columns = [
        index
        for index, name in enumerate(table.header)
        if name and index not in columns.values() and name not in BED12_NAMES[6:]
    ]
    return ParsedRegions(
        regions=regions,
        names=_parse_names(table, columns),
        table=table,
        row_indices=np.arange(len(regions)),
        value_columns=value_columns,
        has_header=has_header,
        summits=_parse_summits(table, layout, regions),
        unstranded_count=int(np.count_nonzero(strands == 0)),
        is_rna=layout.is_rna,
        notes=notes,
    )


def _read_table(content: Any, source: str) -> tuple[DelimitedTable, bool]:
    """Return the table, and whether it had the SAM header of an interval_list."""
    if is_frame(content):
        if all(isinstance(name, str) for name in content.columns) and _has_numbered_region(
            list(content.columns)
        ):
            raise ParseError(source, "the column names are a region: read the table with header=None")
        return convert_indexed_frame(content, source), False
    data = encode_lines(content, source).partition(b"\n##FASTA")[0]
    is_interval_list = bool(re.match(rb"(?:\xef\xbb\xbf)?\s*@(?:HD|SQ)\s", data))
    if is_interval_list:
        data = re.sub(rb"(?m)^(?:\xef\xbb\xbf)?@[^\r\n]*", b"", data)
    if re.search(rb":\d{1,3}(?:,\d{3})+-", data[:10_000]):  # these commas are not delimiters
        data = re.sub(rb":[\d,]+-\d{1,3}(?:,\d{3})+(?!\d)", lambda match: match[0].replace(b",", b""), data)
    # The commas in BED12's lists are not delimiters either.
    delimiter = WHITESPACE if re.search(rb"(?m)^\S+ +\d+ +\d+ .* 0,[\d,]* *\r?$", data[:10_000]) else None
    table = parse_delimited(
        data, source, is_header=is_coordinate_header, is_data=_is_region_row, delimiter=delimiter
    )
    table.is_file = isinstance(content, str | bytes)
    if not table.header and table.row_count:
        _adopt_header(table)
    return table, is_interval_list


def _has_numbered_region(cells: list[str]) -> bool:
    return (
        len(cells) >= 3
        and all(INTEGER.fullmatch(cell) for cell in cells[1:3])
        and cells[:3] != ["0", "1", "2"]
    )


def _is_region_row(cells: list[str]) -> bool:
    """Return whether `cells` are a data row, possibly a corrupt one, and not a title or a header."""
    is_integer = [bool(INTEGER.fullmatch(cell)) for cell in cells[:MAX_COORDINATE_COLUMN]]
    return (
        any(first and second for first, second in pairwise(is_integer[1:]))
        or (len(cells) > 1 and cells[0].lower().startswith("chr") and any(is_integer[1:3]))
        or any(
            REGION_STRING.fullmatch(cell[:200]) and not re.fullmatch(r"\d+.\d\d.\d\d(\d\d)?", cell)
            for cell in cells
        )
        or any(POINT_STRING.fullmatch(cell[:200]) for cell in cells[:1])
    )


def _adopt_header(table: DelimitedTable) -> None:
    """Use the line above the first row as the header, if it has a name for each column."""
    lines = [item for item in table.titles + table.comments if item[0] < table.line_numbers[0]]
    if not lines:
        return
    line = max(lines)
    names = split_line(line[1].lstrip("# "), table.delimiter)
    missing_count = int(table.cell_counts[0]) - len(names)
    is_header = (line in table.titles or table.delimiter == "\t") and names.count("") <= 1
    # R omits the name of the row names. A single cell above two columns is more often a title.
    may_omit_name = len(names) > 1 or ":" in table.get_row(0)[0]
    if is_header and missing_count in (0, may_omit_name):
        table.header = [""] * missing_count + names
        table.titles = [item for item in table.titles if item != line]


def _validate_rows(table: DelimitedTable, is_invalid: BoolArray, message: str) -> None:
    if is_invalid.any():
        raise table.create_error(int(is_invalid.argmax()), message)


def _parse_integers(
    table: DelimitedTable, cells: list[str], role: str, rows: Int64Array | None = None
) -> Int64Array:
    """Convert cells to integers. `rows` gives each cell's row in `table`, if there are several per row."""
    try:
        values = np.fromiter(map(int, cells), np.float64, len(cells))
    except ValueError, OverflowError:
        values = np.array(
            [float(cell.replace(",", "")) if INTEGER.fullmatch(cell) else np.nan for cell in cells]
        )
    is_invalid = ~(np.abs(values) < MAX_COORDINATE) | (values != np.floor(values))
    if is_invalid.any():
        index = int(is_invalid.argmax())
        message = (
            f"the {role} must be an integer, not {cells[index][:40]!r}" if cells[index] else f"no {role}"
        )
        raise table.create_error(index if rows is None else int(rows[index]), message)
    return values.astype(np.int64)


def _parse_region_strings(
    table: DelimitedTable, column: int
) -> tuple[list[str], Int64Array, Int64Array, list[str]]:
    """Return chromosomes, starts, ends and strands. A single position is 1-based; a range is BED's."""
    cells = table.get_column(column)
    matches = [REGION_STRING.fullmatch(cell[:200]) or POINT_STRING.fullmatch(cell[:200]) for cell in cells]
    if None in matches:
        row = matches.index(None)
        raise table.create_error(row, f"expected a region such as chr1:100-300, not {cells[row][:40]!r}")
    fields = [match.groups("") for match in matches if match]
    starts = _parse_integers(table, [field[1] for field in fields], "start")
    ends = _parse_integers(table, [field[2] or field[1] for field in fields], "end")
    starts -= np.array([not field[2] for field in fields])
    return [field[0] for field in fields], starts, ends, [field[3] for field in fields]


def _parse_coordinates(table: DelimitedTable, layout: RegionLayout) -> tuple[Regions, Int64Array]:
    """Return the regions, and each strand as 1, -1 or 0 (unknown)."""
    columns, shift, blocks = layout.columns, layout.is_one_based, None
    strand_cells = table.get_column(columns["strand"]) if "strand" in columns else None
    if "region" in columns:
        chromosomes, starts, ends, string_strands = _parse_region_strings(table, columns["region"])
        strand_cells = strand_cells or string_strands
    elif "start" not in columns:
        chromosomes = table.get_column(columns["chromosome"])
        starts = _parse_integers(table, table.get_column(columns["position"]), "position") - shift
        ends = starts + 1
    else:
        chromosomes = table.get_column(columns["chromosome"])
        start_cells, end_cells = table.get_column(columns["start"]), table.get_column(columns["end"])
        if layout.is_one_based and any(";" in cell for cell in start_cells):
            blocks = _parse_meta_features(table, chromosomes, start_cells, end_cells)
            starts, ends = get_outer_bounds(blocks)
            chromosomes = [cell.partition(";")[0] for cell in chromosomes]
            strand_cells = [cell.partition(";")[0] for cell in strand_cells or ()]
        else:
            starts = _parse_integers(table, start_cells, "start") - shift
            ends = _parse_integers(table, end_cells, "end")
        if columns.keys() >= {"block_sizes", "block_starts"}:
            blocks = _parse_bed_blocks(table, columns, starts, ends)
    strands = _parse_strands(table, strand_cells, layout) if strand_cells else np.zeros_like(starts)
    if blocks and np.all(np.diff(blocks.offsets) == 1):
        blocks = None
    return Regions(chromosomes, starts, ends, strands < 0, blocks=blocks), strands


def _parse_strands(table: DelimitedTable, cells: list[str], layout: RegionLayout) -> Int64Array:
    signs = STRAND_SIGNS | ({"0": 1, "1": -1} if layout.is_homer else {})
    distinct = dict.fromkeys(cells)
    for cell in distinct:
        if cell.lower() not in signs:
            raise table.create_error(cells.index(cell), f"the strand must be +, - or '.', not {cell[:40]!r}")
    has_homer_order = (layout.columns.get("chromosome"), layout.columns.get("strand")) == (1, 4)
    if not layout.is_homer and distinct.keys() == (
        {"1"} if has_homer_order and len(distinct) == 1 else {"0", "1"}
    ):
        message = "the strand 1 is either minus (as in HOMER) or plus (as in Ensembl): write + and -"
        raise table.create_error(cells.index("1"), message)
    signs = {cell: signs[cell.lower()] for cell in distinct}
    return np.array([signs[cell] for cell in cells], np.int64)


def _parse_lists(
    table: DelimitedTable, cells: list[str], separator: str, role: str
) -> tuple[Int64Array, Int64Array]:
    """Return the row of each integer in cells such as ``50,50,``, and the integers."""
    cells = [cell.strip(separator) for cell in cells]
    rows = np.arange(len(cells)).repeat([cell.count(separator) + 1 for cell in cells])
    return rows, _parse_integers(table, separator.join(cells).split(separator), role, rows)


def _validate_list_lengths(table: DelimitedTable, rows: Int64Array, other_rows: Int64Array) -> None:
    _validate_rows(
        table, np.bincount(rows) != np.bincount(other_rows), "the lists of blocks differ in length"
    )


def _parse_bed_blocks(
    table: DelimitedTable, columns: dict[str, int], starts: Int64Array, ends: Int64Array
) -> Blocks:
    rows, sizes = _parse_lists(table, table.get_column(columns["block_sizes"]), ",", "block size")
    offset_rows, offsets = _parse_lists(table, table.get_column(columns["block_starts"]), ",", "block start")
    _validate_list_lengths(table, rows, offset_rows)
    blocks = merge_intervals(rows, starts[rows] + offsets, starts[rows] + offsets + sizes, len(starts))
    block_starts, block_ends = get_outer_bounds(blocks)
    is_invalid = ((block_starts != starts) | (block_ends != ends)) & (starts < ends)
    _validate_rows(table, is_invalid, "the blocks must run from the start of the region to its end")
    return blocks


def _parse_meta_features(
    table: DelimitedTable, chromosome_cells: list[str], start_cells: list[str], end_cells: list[str]
) -> Blocks:
    """Return the exons that featureCounts lists in one row, on the row's first chromosome."""
    rows, starts = _parse_lists(table, start_cells, ";", "start")
    end_rows, ends = _parse_lists(table, end_cells, ";", "end")
    _validate_list_lengths(table, rows, end_rows)
    names = [cell.strip(";").split(";") for cell in chromosome_cells]
    _validate_list_lengths(table, rows, np.arange(len(names)).repeat(list(map(len, names))))
    is_kept = np.array([name == row[0] for row in names for name in row])
    return merge_intervals(rows[is_kept], starts[is_kept] - 1, ends[is_kept], len(names))


def _parse_names(table: DelimitedTable, columns: dict[str, int]) -> list[str]:
    if "attributes" in columns:
        pattern = re.compile(r'(?:^|;) *(?:ID=|Name=|gene_id +"?)([^;"]+)')
        matches = map(pattern.search, table.get_column(columns["attributes"]))
        return [match[1] if match else "" for match in matches]
    names = table.get_column(columns["name"]) if "name" in columns else [""] * table.row_count
    # A name that every row shares, such as eCLIP's sample name, identifies nothing.
    is_constant = len(names) > 1 and names.count(names[0]) == len(names)
    return ["" if name == "." or is_constant else name for name in names]


def _parse_summits(table: DelimitedTable, layout: RegionLayout, regions: Regions) -> Int64Array | None:
    """Return the 0-based position of each summit, or -1 where a row has none."""
    columns, starts, ends = layout.columns, regions.starts, regions.ends
    is_absent = np.zeros(len(regions), bool)
    if "summit_region" in columns:
        _, summit_starts, summit_ends, _ = _parse_region_strings(table, columns["summit_region"])
        summits = (summit_starts + summit_ends) // 2
    elif "summit_start" in columns:
        cells = table.get_column(columns["summit_start"]), table.get_column(columns["summit_end"])
        summits = (
            _parse_integers(table, cells[0], "thick start") + _parse_integers(table, cells[1], "thick end")
        ) // 2
    elif "summit" in columns:
        summit_cells = table.get_column(columns["summit"])
        summit_cells = [
            "-1" if not cell.isdigit() and (cell == "." or is_missing(cell)) else cell
            for cell in summit_cells
        ]
        values = _parse_integers(table, summit_cells, "summit")
        is_absent = values < 0
        # narrowPeak has offsets from the start. A column with another name may have positions.
        name = table.header[columns["summit"]].lower()
        positions = values - layout.is_one_based
        is_position = np.mean((starts - 1 <= positions) & (positions <= ends)) > np.mean(
            values <= ends - starts
        )
        summits = positions if is_position or name.startswith(("abs", "mode")) else starts + values
    else:
        return None
    # ChIPseeker adds 1 to the start of a MACS table, so a summit can precede the start by one base.
    _validate_rows(
        table, ~is_absent & ((summits < starts - 1) | (summits > ends)), "the summit is outside its peak"
    )
    return np.where(is_absent, -1, np.maximum(summits, 0))
