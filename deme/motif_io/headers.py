"""Parsing of the text above a matrix: the motif's name, threshold and site count."""

import math
import re
from typing import NamedTuple

from deme.core.motifs import IUPAC
from deme.io.delimited import WHITESPACE, detect_delimiter
from deme.io.numeric_text import is_number
from deme.motif_io.tokenizer import Line, Row

# Keys of TRANSFAC and CIS-BP fields, in order of preference.
_NAME_KEYS = ("AC", "Motif", "ID", "NA", "TF Name", "TF")
_ALIAS_KEYS = ("NA", "TF Name", "ID")
_FIELD = re.compile(r'"?(AC|ID|NA|BA|TF Name|Family|(?:Motif|TF)(?=[\t,;"]|  ))[\s,;"]++(.*[^"])')
_ID_IN_CSV = re.compile(r"^>(\w+\.\d+)[,;]")
_HOMER_SITE_COUNT = re.compile(r"T:(\d{1,15}(\.\d+)?)\(")


class MotifHeader(NamedTuple):
    """Metadata of one matrix. Only HOMER headers have a `threshold`, which is in bits."""

    name: str
    alias: str = ""
    threshold: float | None = None
    site_count: float | None = None
    family: str | None = None


def parse_header(lines: list[Line], first_row: Row, has_labels: bool) -> MotifHeader | None:
    """Return the metadata in `lines`, or None if they hold no name.

    `first_row` is the matrix's first row, and `has_labels` is whether residues label its rows or columns.
    """
    for line in lines:
        if line.text.lstrip('"').startswith(">"):
            delimiter = detect_delimiter([first_row[0].text]).replace(WHITESPACE, "\t")
            can_be_homer = not has_labels and len(first_row[1]) == 4
            return _parse_title(_ID_IN_CSV.sub(r">\1 ", line.text), delimiter, can_be_homer)
    fields = {match[1]: match[2].strip() for line in lines if (match := _FIELD.match(line.text))}
    if names := [fields[key] for key in _NAME_KEYS if key in fields]:
        aliases = [fields[key] for key in _ALIAS_KEYS if fields.get(key, names[0]) != names[0]]
        basis = re.match(r"[1-9]\d{0,14}\b", fields.get("BA", ""))  # as in "BA  18 selected sites"
        site_count = float(basis[0]) if basis else None
        return MotifHeader(names[0], aliases[0] if aliases else "", None, site_count, fields.get("Family"))
    titles = [line.text for line in lines if line.text != "XX" and not line.text.startswith("sep=")]
    return MotifHeader(" ".join(titles[-1].split())) if titles else None


def _parse_title(text: str, delimiter: str, can_be_homer: bool) -> MotifHeader | None:
    """Parse ``>ID NAME``, or HOMER's ``>ID NAME THRESHOLD ...`` with the threshold in nats."""
    cells = [
        cell.strip('" ') for cell in text.replace(">", "", 1).split(delimiter if delimiter in text else "\t")
    ]
    words = " ".join(cells).split()
    for fields in (cells, words) if can_be_homer else ():
        if len(fields) < 3 or not is_number(fields[2]):
            continue
        # Among words, an integer may be part of a name, as in ">MA0143 Sox 2", unless a consensus leads.
        if fields is cells or not fields[2].isdecimal() or not fields[0].strip(IUPAC + "U"):
            match = _HOMER_SITE_COUNT.search(text)
            threshold = float(fields[2].replace(",", ".").replace("\N{MINUS SIGN}", "-")) / math.log(2)
            return MotifHeader(
                fields[1] or fields[0], "", threshold, float(match[1]) or None if match else None
            )
    return MotifHeader(words[0], " ".join(words[1:])) if words else None
