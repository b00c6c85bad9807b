"""Reader of MEME's text format: minimal, or as MEME, STREME and DREME write it."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import ALPHABETS, DNA, PROTEIN, Alphabet
from deme.core.motifs import Motif
from deme.io.numeric_text import NUMBER, is_number
from deme.motif_io.tokenizer import (
    IncompleteMotifError,
    InvalidMotifError,
    Line,
    Row,
    parse_rows,
    try_building,
)
from deme.motif_io.writers import UNKNOWN_BACKGROUND

# The format's value for a missing nsites=.
DEFAULT_SITE_COUNT = 20
SIGNATURE = re.compile(r'^[ \t",;]*(MEME[ \t,;"]+version|letter-probability[ \t,;"]+matrix)', re.I | re.M)
_KEYWORD = re.compile(
    r'"?(?:(?P<motif>MOTIF(?=[\s,;"]|$))|(?P<alphabet>ALPHABET)|(?i:(?P<version>MEME\W+version)'
    r"|(?P<strands>strands\W*:)|(?P<background>background\W+letter\W+frequencies)"
    r'|(?P<matrix>letter-probability\W+matrix)))"?'
)
_SETTING = re.compile(r'\b(\w+)\s*=[\s,;"]*(?!\w+\s*=)([^\s;"]+)')
_FREQUENCIES = re.compile(r'"?[A-Za-z][\s,;"]+[\d.]')


@dataclass
class _Record:
    """The lines of one motif, and the file's declarations that precede them."""

    alphabet: Alphabet | None = None
    background: dict[str, float] = field(default_factory=dict)
    is_single_stranded: bool = False
    title: Line | None = None
    heading: Line | None = None
    rows: list[Row] = field(default_factory=list)


def parse_meme(lines: Iterable[Line]) -> list[Motif | InvalidMotifError]:
    """Return each motif of a MEME file, or the error that makes it unusable."""
    return [try_building(_build_motif, record) for record in _split_records(lines)]


def _split_records(lines: Iterable[Line]) -> Iterator[_Record]:
    declarations, record, section = _Record(), None, None
    for line in lines:
        if keyword := _KEYWORD.match(line.text):
            section, text = keyword.lastgroup, line.text[keyword.end() :]
            if record and (section == "motif" or (section == "matrix" and record.heading)):
                yield record
                record = None
            if section == "version":
                declarations = _Record()
            elif section == "alphabet":
                declarations.alphabet, declarations.background = _parse_alphabet(line, text), {}
            elif section == "strands":
                declarations.is_single_stranded = "+" in text and "-" not in text
            elif section == "background":
                section, declarations.background = None if UNKNOWN_BACKGROUND in text else section, {}
            elif section == "motif":
                record = replace(declarations, title=line._replace(text=text), rows=[])
            else:
                record = record or replace(declarations, rows=[])
                record.heading = line
        elif section == "matrix" and record and _is_matrix_row(cells := line.split_cells()):
            record.rows.append((line, cells))
        elif section == "background" and _FREQUENCIES.match(line.text):
            declarations.background.update(_parse_frequencies(line))
        else:
            section = None
    if record:
        yield record


def _is_matrix_row(cells: list[str]) -> bool:
    """Return whether `cells` are a row. A damaged row counts, so that the matrix does not end silently."""
    return bool(cells) and (cells[0][0].isdecimal() or any(map(is_number, cells[:2])))


def _parse_frequencies(line: Line) -> dict[str, float]:
    cells = line.split_cells()
    if len(cells) % 2:
        raise line.create_error("the background needs a frequency after each letter")
    residues = [cell.upper().replace("U", "T") for cell in cells[::2]]
    return dict(zip(residues, parse_rows([(line, cells[1::2])], len(residues))[0].tolist(), strict=True))


def _parse_alphabet(line: Line, text: str) -> Alphabet:
    """Parse ``ALPHABET= ACGT``, or the first line of a definition such as ``ALPHABET "DNA" DNA-LIKE``."""
    words = re.findall(r"[\w-]+", text.upper())
    for alphabet in ALPHABETS.values():
        name = alphabet.name.upper()
        if words[:1] in ([alphabet.residues], [name]) or f"{name}-LIKE" in words:
            return alphabet
    raise line.create_error("only the standard DNA, RNA and protein alphabets can be read")


def _build_motif(record: _Record) -> Motif:
    title, heading = record.title, record.heading
    if title is None:
        assert heading is not None
        raise heading.create_error("a matrix without a MOTIF line of its own")
    name, alias = _parse_names(title)
    if heading is None or not record.rows:
        raise title.create_error(f"motif {name} has no letter-probability matrix", IncompleteMotifError)
    settings = {key.lower(): value.strip(",") for key, value in _SETTING.findall(heading.text)}
    alphabet = record.alphabet or (PROTEIN if len(record.rows[0][1]) == PROTEIN.size else DNA)
    matrix = parse_rows(record.rows, alphabet.size)
    width = _parse_number(heading, settings, "w")
    if width not in (None, len(matrix)):
        error_type = IncompleteMotifError if width > len(matrix) else InvalidMotifError
        raise heading.create_error(f"motif {name} has w= {width:g} but {len(matrix)} rows", error_type)
    # Only DNA has a second strand by default, so only there does "strands: +" change anything.
    file_strand = "given" if record.is_single_stranded and alphabet.double_stranded else None
    size = settings.get("region_size")
    attributes = {
        "sites": _get_site_count(heading, settings, matrix),
        "background": _get_background(record, heading, settings, alphabet),
        "threshold": _parse_number(heading, settings, "threshold"),
        "strand": settings.get("strand") or file_strand,
        "anchored": settings.get("anchored", "").lower() == "true",
        "region_size": int(size) if size and size.isdecimal() and len(size) < 19 else size,
        "mask_lowercase": settings.get("mask_lowercase", "").lower() == "true",
    }
    return title.build_motif(name, matrix, alphabet=alphabet, alias=alias, **attributes)


def _parse_names(title: Line) -> tuple[str, str]:
    """Return the name and the alias. MEME's own output has statistics after them, from ``width =`` on."""
    text = re.split(r"\bwidth\s*=", title.text)[0].replace('"', "")
    words = (text.replace(text[0], " ") if text[:1] in (",", ";") else text).split()
    if not words:
        raise title.create_error("MOTIF needs a name after it")
    return words[0], " ".join(words[1:])


def _get_site_count(heading: Line, settings: dict[str, str], matrix: Float64Array) -> float | None:
    """Return deme's ``sites=``, else ``nsites=``, else the total of a count matrix, else the default."""
    key = "sites" if "sites" in settings else "nsites"
    if key not in settings:
        total = float(matrix.sum() / len(matrix))
        return total if total > 1.5 else DEFAULT_SITE_COUNT
    if not NUMBER.match(settings[key]):
        return None
    site_count = _parse_number(heading, settings, key)
    # Converters write nsites= 1 for a matrix of frequencies, but one site gives only 0 and 1.
    is_placeholder = key == "nsites" and site_count == 1 and (np.count_nonzero(matrix, 1) > 1).any()
    return None if is_placeholder else site_count or None


def _get_background(
    record: _Record, heading: Line, settings: dict[str, str], alphabet: Alphabet
) -> Float64Array | list[float] | None:
    """Return the motif's own ``background=``, else the file's. Symbols outside `alphabet` are ignored."""
    if text := settings.get("background"):
        return None if text == "none" else parse_rows([(heading, text.split("/"))], alphabet.size)[0]
    residues = alphabet.residues.replace("U", "T")
    if record.background and not record.background.keys() >= set(residues):
        raise heading.create_error(f"the background above needs a frequency for each of {alphabet.residues}")
    return [record.background[residue] for residue in residues] if record.background else None


def _parse_number(line: Line, settings: dict[str, str], key: str) -> float | None:
    if key not in settings:
        return None
    if key == "threshold" and settings[key] in ("inf", "-inf"):
        return float(settings[key])
    number = NUMBER.match(settings[key])
    value = float(number[0].replace(",", ".")) if number else math.nan
    if not math.isfinite(value) or (value < 0 and key != "threshold"):
        raise line.create_error(f"{key}= needs a number, not {settings[key][:30]!r}")
    return value
