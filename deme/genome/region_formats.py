"""Recognition of a region table's format from its suffix, track line, header and content."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from deme.exceptions import ParseError
from deme.io.delimited import DelimitedTable
from deme.io.numeric_text import is_missing, is_number

SAMPLE_ROW_COUNT = 1000
NO_REGIONS_MESSAGE = "no regions: expected BED (chromosome, start, end) or chr1:100-300"
# chr1:100-300, chr1-100-300 or chr1_100_300, with an optional strand and bedtools' "name::" prefix.
REGION_STRING = re.compile(
    r"(?:\S*::)?(\S+?)[:_.-](\d[\d,]*)(?:[:_.\N{EN DASH}-]|\.\.)(\d[\d,]*)(?:[:(_]([+.*-])\)?)?", re.ASCII
)
POINT_STRING = re.compile(r"([^\s:]+):(\d[\d,]*)()(?::([+.*-]))?", re.ASCII)  # GEM's 1:12345
# R writes 100000 as 1e+05. A spreadsheet's 1.23E+08 has lost digits, and does not match.
INTEGER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d{1,18}(?:\.0+|(?:\.\d+)?e\+?\d\d?)?)", re.ASCII)
STRAND_SIGNS = (
    dict.fromkeys(("+", "1", "+1", "1.0", "plus", "forward", "fwd", "f"), 1)
    | dict.fromkeys(("-", "-1", "-1.0", "minus", "reverse", "rev", "r", "\N{MINUS SIGN}", "\N{EN DASH}"), -1)
    | dict.fromkeys((".", "*", "?", "0", "0.0", "", "na", "nan", "none", "+-", "+/-", "both"), 0)
)
# The column names of each role, without case and punctuation.
HEADER_PATTERNS = {
    "chromosome": "chr|chrom|chromosome(?:name)?|seqnames?|seqid|contig|scaffold",
    "start": "(?:chrom|chr|peak|region|cluster|group)?start(?:pos|position)?",
    "end": "(?:chrom|chr|peak|region|cluster|group)?(?:end|stop)(?:pos|position)?",
    "position": "pos|position",
    "name": "name|id|(?:peak|region|cluster|group|interval)(?:id|name)|(?:name|.*peakid)cmd.*",
    "strand": "strand",
    "summit": "(?:abs|absolute|rel|relative|peak)?summit(?:offset|pos|position|location)?"
    "|pointsource|modelocation",
    "length": "length|width|size",
    "block_sizes": "blocksizes",
    "block_starts": "blockstarts|chromstarts",
}
# Column names that only tools with 1-based coordinates write: GenomicRanges, MACS, PARalyzer, DiffBind,
# BioMart, and readers of GFF.
ONE_BASED_NAMES = {
    "seqnames",
    "abssummit",
    "modelocation",
    "conversioneventcount",
    "conc",
    "startposition",
    "phase",
    "attributes",
}
CLIP_NAMES = {"conversioneventcount", "scoreextended"}  # PARalyzer, iCount
# Region names that CLIP callers write: CTK, ENCODE's eCLIP pipeline, and PureCLIP's binding regions.
CLIP_REGION_NAME = re.compile(r".*\[PH=.*|\S+_\S+_(?:rep0\d|IDR)|(?:[\d.e+-]+;)+")
BED_NAMES = ("chrom", "chromStart", "chromEnd", "name", "score", "strand")
BED12_NAMES = (*BED_NAMES, "thickStart", "thickEnd", "itemRgb", "blockCount", "blockSizes", "blockStarts")
SIGNAL_NAMES = ("signalValue", "pValue", "qValue")
GFF_NAMES = ("seqid", "source", "type", "start", "end", "score", "strand", "phase", "attributes")
# An appended column of overlap counts has a median up to this. Summit offsets are larger.
MAX_MEDIAN_OVERLAP_COUNT = 5
MIN_SUMMIT_FRACTION = 0.1  # of the peak length, for the median summit offset
MIN_VALID_SUMMIT_FRACTION = 0.99
MIN_AMBIGUOUS_ROW_COUNT = 10


@dataclass
class RegionLayout:
    """How to read a region table.

    Attributes
    ----------
    columns : dict of str to int
        0-based column of each role: the keys of `HEADER_PATTERNS`, ``region`` (a region string),
        ``summit_region``, ``summit_start`` and ``summit_end`` (an interval around the summit),
        and ``attributes`` (GFF).
    column_names : tuple of str
        The format's own names, for a table without a header.
    is_one_based : bool
        Whether coordinates are 1-based and inclusive.
    is_homer : bool
        Whether the strand 0 is plus and 1 is minus.
    is_rna : bool
        Whether a CLIP peak caller wrote the table.
    """

    columns: dict[str, int] = field(default_factory=dict)
    column_names: tuple[str, ...] = ()
    is_one_based: bool = False
    is_homer: bool = False
    is_rna: bool = False


class _Sample:
    """The first rows of some columns of a table, addressed by their index in `columns`."""

    def __init__(self, table: DelimitedTable, columns: list[int]) -> None:
        self.source, self.columns = table.source, columns
        self._cells = [table.get_column(column, SAMPLE_ROW_COUNT) for column in columns]
        self._integers: dict[int, list[int | None]] = {}

    def __getitem__(self, index: int) -> list[str]:
        return self._cells[index] if index < len(self._cells) else []

    def has_majority(self, index: int, predicate: Callable[[str], object]) -> bool:
        """Return whether at least half of the non-empty cells satisfy `predicate`.

        A corrupt row must not change the format: it is reported when the column is parsed.
        """
        cells = [cell for cell in self[index] if cell]
        return bool(cells) and 2 * sum(bool(predicate(cell)) for cell in cells) >= len(cells)

    def get_integers(self, *indices: int) -> list[tuple[int, ...]]:
        """Return the rows in which these columns all hold integers."""
        rows: Iterable[Any] = zip(*map(self._parse_integers, indices), strict=False)
        return [row for row in rows if None not in row]

    def _parse_integers(self, index: int) -> list[int | None]:
        if index not in self._integers:
            self._integers[index] = [
                int(float(cell.replace(",", ""))) if INTEGER.fullmatch(cell) else None for cell in self[index]
            ]
        return self._integers[index]

    def has_interval(self, start: int) -> bool:
        """Return whether the columns `start` and ``start + 1`` hold integers."""
        return self.has_majority(start, INTEGER.fullmatch) and self.has_majority(start + 1, INTEGER.fullmatch)

    def has_strand(self, index: int) -> bool:
        """Return whether a column holds strand symbols."""
        return self.has_majority(index, {"+", "-", ".", "*", "\N{MINUS SIGN}", "\N{EN DASH}"}.__contains__)


def find_named_columns(header: list[str]) -> dict[str, int]:
    """Return the column of each role that `header` names."""
    names = _normalize_names(header)
    columns = {
        role: index
        for role, pattern in HEADER_PATTERNS.items()
        for index in reversed(range(len(names)))
        if re.fullmatch(pattern, names[index])
    }
    if "peak" in names:  # narrowPeak's summit follows its three signal columns
        index = names.index("peak")
        is_summit = index - columns.get("end", index) == 7 or names[index - 1] == "qvalue"
        columns.setdefault("summit" if is_summit else "name", index)
    # In deme's own site tables, start, end and strand refer to the sequence.
    return columns | {role: names.index(f"genome{role}") for role in columns if f"genome{role}" in names}


def is_coordinate_header(header: list[str]) -> bool:
    """Return whether `header` names a chromosome, and either a start and an end or a position."""
    if not re.search("(?i)start|pos", "\t".join(header)):  # rejects a data row quickly
        return False
    if not any(re.search("(?i)chr(?!\\d)|seq|contig|scaffold", name) for name in header[:100]):
        return False
    roles = find_named_columns(header).keys()
    return roles >= {"chromosome", "start", "end"} or roles >= {"chromosome", "position"}


def detect_layout(table: DelimitedTable, is_interval_list: bool) -> RegionLayout:
    """Return the layout of a non-empty `table`, or raise `ParseError` if it has none or two.

    `is_interval_list` says that the file began with a SAM header, as Picard's format does. A header that
    does not describe the rows is removed from `table`.
    """
    declared_format = "interval_list" if is_interval_list else _get_declared_format(table)
    named_columns = find_named_columns(table.header)
    if is_coordinate_header(table.header):
        numeric_columns = [
            named_columns.get(role, named_columns.get("position", 0)) for role in ("start", "end")
        ]
        named_sample = _Sample(table, numeric_columns)
        if named_sample.has_interval(0) or not _Sample(table, [1, 2]).has_interval(0):
            return _detect_named_layout(table, named_columns, declared_format)
        # HOMER's pos2bed.pl copies the original header into the BED file as a comment.
        table.header, named_columns = [], {}
    has_row_names = table.header[:1] == [""]
    sample = _Sample(table, list(range(has_row_names, min(table.column_count, 20))))
    string_column = _find_region_string_column(table)
    layout = None
    # Counts beside region strings look like BED coordinates, but a chromosome name has no colon.
    first_cell, second_cell, *_ = *table.get_row(0), ""
    has_chromosome_column = first_cell.startswith(f"{second_cell}:")
    if string_column != 0 or has_chromosome_column or not (has_row_names or ":" in first_cell):
        layout = _detect_positional_layout(sample, declared_format)
    if layout:
        layout.columns = {role: index + has_row_names for role, index in layout.columns.items()}
        layout.column_names = ("",) * has_row_names + layout.column_names
        layout.columns |= {role: named_columns[role] for role in ("name", "strand") if role in named_columns}
        return layout
    if string_column is None:
        raise table.create_error(0, f"{NO_REGIONS_MESSAGE}. A list of genes needs an annotation")
    columns = {role: named_columns[role] for role in ("name", "strand", "summit") if role in named_columns}
    return RegionLayout(columns | {"region": string_column}, ("region",) * (string_column == 0))


def _normalize_names(header: list[str]) -> list[str]:
    return [re.sub("[^a-z0-9]", "", name[:200].lower()) for name in header]


def _get_declared_format(table: DelimitedTable) -> str:
    """Return the format that the track line or the suffixes name, in lower case, or an empty string."""
    for _, line in table.comments:
        if match := re.match(r'track\b.*\btype="?(\w+peak)', line.lower()):
            return match[1]
    suffixes = PurePath(table.source).name.lower().split(".")[1:]
    formats = [
        suffix
        for suffix in suffixes
        if re.fullmatch("(narrow|broad|gapped|region)peak|saf|interval_list", suffix)
    ]
    return formats[-1].replace("region", "narrow") if formats else ("bed" if "bed" in suffixes else "")


def _find_region_string_column(table: DelimitedTable) -> int | None:
    """Return the first column of region strings. Those with a colon take precedence over dates and IDs."""
    cells = [cell[:200] for cell in table.get_row(0)]
    candidates = [
        (":" not in cell, index) for index, cell in enumerate(cells) if REGION_STRING.fullmatch(cell)
    ]
    if not candidates and POINT_STRING.fullmatch(cells[0]):
        return 0
    return min(candidates)[1] if candidates else None


def _detect_named_layout(
    table: DelimitedTable, columns: dict[str, int], declared_format: str
) -> RegionLayout:
    """Return the layout of a table whose header names the coordinates."""
    names = _normalize_names(table.header)
    layout = RegionLayout(columns, is_rna=bool(CLIP_NAMES.intersection(names)))
    if not columns.keys() >= {"start", "end"}:
        # SPP's positions are 1-based, like a VCF file's. iCount's are BED starts.
        layout.is_one_based = "scoreextended" not in names
        columns.pop("start", None)
        return layout
    coordinates = [columns[role] for role in ("chromosome", "start", "end")]
    name_column = coordinates[0] - 1
    first_name = table.header[name_column].lower() if name_column >= 0 else ""
    is_homer_order = [*coordinates[1:], columns.get("strand")] == [name_column + step for step in (2, 3, 4)]
    if first_name and (is_homer_order or "cmd" in first_name):
        strands = table.get_column(name_column + 4, SAMPLE_ROW_COUNT)
        layout.is_homer = "cmd" in first_name or first_name == "peakid" or _has_homer_strands(strands)
        if layout.is_homer or first_name == "geneid" or declared_format == "saf":
            layout.is_one_based = True
            columns["name"] = name_column
            return layout
    if ONE_BASED_NAMES.intersection(names) or {"pileup", "foldenrichment"} <= set(names):
        layout.is_one_based = True
    if "length" in columns:
        rows = _Sample(table, [*coordinates[1:], columns["length"]]).get_integers(0, 1, 2)
        differences = {length - (end - start) for start, end, length in rows}
        if differences in ({0}, {1}):
            layout.is_one_based = differences == {1}
    # R and ChIPseeker keep the other columns of a BED file as V4, V5 and so on.
    bed_columns = [names.index(name) for name in map("v{}".format, range(4, 16)) if name in names]
    if coordinates == [0, 1, 2] and (declared_format.endswith("peak") or len(names) < table.cell_counts[0]):
        bed_columns = list(range(3, 15))
    if bed_columns:
        sample = _Sample(table, coordinates + bed_columns)
        bed_layout = _detect_bed_layout(sample, declared_format)
        layout.column_names = bed_layout.column_names
        for role, index in bed_layout.columns.items():
            is_blank_strand = (
                role == "strand" and role in columns and set(table.get_column(columns[role])) == {"*"}
            )
            if index < len(sample.columns) and (role not in columns or is_blank_strand):
                columns[role] = sample.columns[index]
    elif "strand" not in columns and coordinates == [0, 1, 2] and _Sample(table, [5]).has_strand(0):
        columns["strand"] = 5
    if "name" not in columns and coordinates[0] == 1 and not _Sample(table, [0]).has_majority(0, is_number):
        columns["name"] = 0
    return layout


def _has_homer_strands(cells: list[str]) -> bool:
    return {"0"} <= set(cells) <= {"0", "1", "+", "-"}


def _detect_positional_layout(sample: _Sample, declared_format: str) -> RegionLayout | None:
    """Return the layout of a table without coordinate names, or None if no columns hold coordinates."""
    is_bed, has_leading_name = sample.has_interval(1), sample.has_interval(2)
    has_homer_strand = sample.has_strand(4) or sample.has_majority(4, {"0", "1"}.__contains__)
    if is_bed and has_leading_name:  # a BED name or a HOMER chromosome is an integer
        is_bed = not (has_homer_strand and _has_numeric_chromosomes_after_names(sample, declared_format))
    if is_bed:
        return _detect_bed_layout(sample, declared_format)
    if has_leading_name:
        columns = {"name": 0, "chromosome": 1, "start": 2, "end": 3}
        if has_homer_strand or declared_format == "saf":
            names = ("name", "chr", "start", "end", "strand", "score")
            return RegionLayout(columns | {"strand": 4}, names, is_one_based=True, is_homer=True)
        if sample.has_majority(0, REGION_STRING.fullmatch):  # the coordinates that the names were made from
            return RegionLayout(columns, ("name", *BED_NAMES[:3]))
        raise ParseError(
            sample.source,
            "a name before chromosome, start and end is either HOMER or SAF without its strand (1-based) or "
            "BED with row names (0-based): add the strand column, or the header 'name chr start end' for BED",
        )
    if sample.has_interval(3) and sample.has_strand(6):
        columns = {"chromosome": 0, "start": 3, "end": 4, "strand": 6, "attributes": 8}
        return RegionLayout(columns, GFF_NAMES, is_one_based=True)
    return None


def _has_numeric_chromosomes_after_names(sample: _Sample, declared_format: str) -> bool:
    """Decide between HOMER's ``p1 1 101 200 0`` and BED's ``chr1 100 200 300 0``."""
    rows = sample.get_integers(1, 2, 3)
    if declared_format or not all(first < 100 and start <= end for first, start, end in rows):
        return declared_format == "saf"
    if any(re.fullmatch(r"(?i)(?:chr)?(?:[XYIV]+|MT?)|chr\d+", cell) for cell in sample[0]):
        return False
    if not sample.has_majority(0, str.isdigit):
        return True
    raise ParseError(
        sample.source,
        "the columns are either BED (chromosome, start, end) or HOMER (name, chromosome, start, end): "
        "add a header, or the suffix .bed or .saf",
    )


def _detect_bed_layout(sample: _Sample, declared_format: str) -> RegionLayout:
    """Return the layout of a table that starts with chromosome, start and end."""
    columns = {"chromosome": 0, "start": 1, "end": 2}
    if declared_format == "interval_list":
        return RegionLayout(
            columns | {"strand": 3, "name": 4}, (*BED_NAMES[:3], "strand", "name"), is_one_based=True
        )
    if (
        sample.has_majority(5, REGION_STRING.fullmatch)
        and sample.has_majority(3, is_number)
        and ":" in sample[5][0]
    ):
        names = (*BED_NAMES[:3], "totalSignal", "maxSignal", "maxSignalRegion")  # SEACR
        return RegionLayout(columns | {"summit_region": 5}, names)
    layout = RegionLayout(columns, BED_NAMES)
    rows = sample.get_integers(1, 2, 3)
    if len(rows) == len(sample[0]) and all(length == end - start + 1 for start, end, length in rows):
        layout.is_one_based = True  # MACS or GenomicRanges without the header
        layout.column_names = (*BED_NAMES[:3], "length")
        columns["length"] = 3
        rows = sample.get_integers(1, 2, 4)
        if len(rows) == len(sample[0]) and all(start <= summit <= end for start, end, summit in rows):
            columns["summit"] = 4
    strand_columns = [index for index in (5, 4, 3) if sample.has_strand(index)]
    stranded_columns = [index for index in strand_columns if {"+", "-"}.intersection(sample[index])]
    if stranded_columns or 5 in strand_columns or (sample[5] and set(sample[5]) <= {"1", "-1"}):
        columns["strand"] = [*stranded_columns, 5][0]
    if sample[3] and 3 not in columns.values():
        columns["name"] = 3
    if columns.get("strand") == 5 or declared_format.endswith("peak"):
        _add_extended_columns(layout, sample, declared_format)
    if "strand" in columns and set(sample[columns["strand"]]) <= {"+", "-"}:
        is_point = all(end - start == 1 for start, end in sample.get_integers(1, 2))
        layout.is_rna |= sample.has_majority(3, CLIP_REGION_NAME.fullmatch)
        layout.is_rna |= is_point and set(sample[3]) == {"3"}  # PureCLIP's crosslink state
        layout.is_rna |= set(sample[3]) == {"X"} and sample.has_majority(6, is_number)  # Piranha
    return layout


def _add_extended_columns(layout: RegionLayout, sample: _Sample, declared_format: str) -> None:
    """Add the blocks or the summit that the columns after BED's first six hold, if any."""
    if _has_appended_region(sample, 6):
        return
    row_count = len(sample[0])
    rows = sample.get_integers(1, 2, 6, 7)
    thick_lengths = [
        end - start
        for first, last, start, end in rows
        if first <= start < end <= last or (start == end and start in (first, last))
    ]
    if declared_format == "gappedpeak" or (declared_format != "narrowpeak" and _has_blocks(sample)):
        # The blocks of a gappedPeak are enriched parts of one region, not exons.
        has_signals = all(sample.has_majority(index, is_number) for index in (12, 13, 14))
        is_gapped_peak = declared_format == "gappedpeak" or (has_signals and set(sample[5]) == {"."})
        layout.column_names = BED12_NAMES + SIGNAL_NAMES * is_gapped_peak
        if not is_gapped_peak:
            layout.columns |= {"block_sizes": 10, "block_starts": 11}
    elif len(thick_lengths) == row_count and not declared_format.endswith("peak"):
        layout.column_names = BED12_NAMES[:9]
        # CLIPper has a p-value as the score, and the apex of the peak as the thick interval.
        layout.is_rna = set(sample[5]) <= {"+", "-"} and sample.has_majority(
            3, re.compile(r"\S+_\d+_\d+").fullmatch
        )
        layout.is_rna &= sample.has_majority(4, re.compile(r"0(?:\.\d+)?|[\d.]+[eE]-\d+").fullmatch)
        if layout.is_rna or set(thick_lengths) == {1}:
            layout.columns |= {"summit_start": 6, "summit_end": 7}
    elif declared_format.endswith("peak") or all(
        sample.has_majority(index, _is_signal) for index in (6, 7, 8)
    ):
        layout.column_names = BED_NAMES + SIGNAL_NAMES
        if any(sample[9]) and declared_format != "broadpeak" and _has_summit_offsets(sample, declared_format):
            layout.column_names += ("peak",)
            layout.columns["summit"] = 9


def _has_blocks(sample: _Sample) -> bool:
    """Return whether most rows have BED12's block count, as many sizes, and starts that begin with 0."""
    rows = zip(sample[9], sample[10], sample[11], strict=False)
    count = sum(
        starts.partition(",")[0] == "0" and count == str(sizes.strip(",").count(",") + 1)
        for count, sizes, starts in rows
    )
    return 2 * count > len(sample[0])


def _has_appended_region(sample: _Sample, index: int) -> bool:
    """Return whether a second region starts at column `index`, as ``bedtools intersect -wb`` appends."""
    rows = sample.get_integers(index + 1, index + 2)
    return sample[index] == sample[0] and sum(start < end for start, end in rows) == len(sample[0])


def _is_signal(cell: str) -> bool:
    return is_number(cell) or is_missing(cell) or cell.lower() in (".", "inf")


def _has_summit_offsets(sample: _Sample, declared_format: str) -> bool:
    """Decide between narrowPeak's summit and a tenth column that was appended to broadPeak."""
    if declared_format == "narrowpeak":
        return True
    rows = [(offset, end - start) for start, end, offset in sample.get_integers(1, 2, 9)]
    valid_rows = [(offset, length) for offset, length in rows if -1 <= offset <= length]
    if len(valid_rows) < MIN_VALID_SUMMIT_FRACTION * len(sample[9]) or _has_appended_region(sample, 9):
        return False
    offsets, lengths = np.array(valid_rows).T
    if offsets.min() == -1 or np.mean(offsets >= MIN_SUMMIT_FRACTION * lengths) >= 0.5:
        return True
    if np.mean(offsets <= MAX_MEDIAN_OVERLAP_COUNT) >= 0.5:
        return False
    if len(valid_rows) < MIN_AMBIGUOUS_ROW_COUNT:
        return True
    raise ParseError(
        sample.source,
        "column 10 is either the summit of narrowPeak or a count appended to broadPeak: "
        "give the file the suffix .narrowPeak or .broadPeak",
    )
