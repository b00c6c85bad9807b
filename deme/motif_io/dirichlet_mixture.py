"""Reader of Dirichlet mixtures: MEME's .plib files, UCSC's regularizer files and plain tables."""

import re
from pathlib import Path

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import Alphabet
from deme.exceptions import ParseError
from deme.io.numeric_text import NumberError, is_missing, parse_numbers
from deme.io.paths import FilePath
from deme.io.streams import get_source_name, read_text
lazy from deme.io.delimited import parse_delimited

PROTEIN_MIXTURE = Path(__file__).parents[1] / "data" / "recode3.20comp"
MAX_FILE_SIZE = 1 << 20
MAX_COMPONENT_COUNT = 500
MIN_PARAMETER, MAX_PARAMETER = 1e-12, 1e9

# For each component, its line number and [weight, *pseudocounts].
type _Components = list[tuple[int, list[float]]]


def read_mixture(path: FilePath, alphabet: Alphabet) -> tuple[Float64Array, Float64Array]:
    """Read a Dirichlet mixture.

    Parameters
    ----------
    path : path
        The file, whose format is detected from its content.
    alphabet : Alphabet
        The residues that the mixture must cover.

    Returns
    -------
    weights : ndarray, shape (component_count,)
        Mixture weights, which sum to 1.
    pseudocounts : ndarray, shape (component_count, alphabet.size)
        Dirichlet parameters, in the order of ``alphabet.residues``.
    """
    source, text = get_source_name(path), read_text(path, MAX_FILE_SIZE)
    if re.search(r"(?im)^[ \t]*mixture\s*=", text):
        residues, components = _parse_key_values(text, source, alphabet)
    else:
        residues, components = _parse_table(text, source)
    codes = alphabet.encode(residues)
    if sorted(codes) != list(range(alphabet.size)):
        raise ParseError(
            source, f"the prior's letters are {residues[:30]!r}, but the sequences' are {alphabet.residues}"
        )
    if not 0 < len(components) <= MAX_COMPONENT_COUNT:
        raise ParseError(
            source, f"a prior needs 1 to {MAX_COMPONENT_COUNT} components, not {len(components)}"
        )
    for line_number, row in components:
        if len(row) != alphabet.size + 1 or not all(MIN_PARAMETER <= value <= MAX_PARAMETER for value in row):
            raise ParseError(
                source, f"expected a weight and {alphabet.size} pseudocounts, all above 0", line_number
            )
    table = np.array([row for _, row in components])
    return table[:, 0] / table[:, 0].sum(), table[:, 1:][:, np.argsort(codes)]


def _parse_cells(cells: list[str], source: str, line_number: int) -> list[float]:
    if missing := next((cell for cell in cells if is_missing(cell) and cell.lower() != "nan"), None):
        raise ParseError(source, f"expected a number, not {missing!r}", line_number)
    try:
        # Parameters are never grouped by thousands, so a comma is a decimal mark.
        return parse_numbers([cell.replace(",", ".") for cell in cells]).tolist()
    except NumberError as error:
        raise ParseError(source, error.message, line_number) from None


def _find_residue_columns(header: list[str]) -> list[int]:
    return [index for index, name in enumerate(header) if len(name) == 1 and name.isalpha()]


def _parse_table(text: str, source: str) -> tuple[str, _Components]:
    """Parse a header of ``weight`` and the residues, and a row per component. Other columns are ignored."""
    table = parse_delimited(
        text,
        source,
        is_header=lambda cells: "weight" in map(str.lower, cells) and len(_find_residue_columns(cells)) > 1,
    )
    weight_column = table.find_column("weight")
    if weight_column is None:
        raise ParseError(
            source, "not a prior: expected 'Mixture=' lines, or a header of 'weight' and the letters"
        )
    table.validate_row_lengths()
    columns = [weight_column, *_find_residue_columns(table.header)]
    components = []
    for line_number, cells in zip(table.line_numbers.tolist(), table.get_rows(), strict=True):
        if len(cells) <= max(columns):
            raise ParseError(
                source, f"{len(cells)} cells, but the header has {table.column_count}", line_number
            )
        components.append((line_number, _parse_cells([cells[i] for i in columns], source, line_number)))
    return "".join(table.header[column] for column in columns[1:]).upper(), components


def _parse_key_values(text: str, source: str, alphabet: Alphabet) -> tuple[str, _Components]:
    """Parse ``Key= values``. In .plib, Alpha is frequencies and B their sum; UCSC's Alpha starts with it."""
    residues, declared_count = alphabet.residues, None
    records: list[tuple[int, dict[str, list[float]]]] = []
    for line_number, line in enumerate(text.split("\n"), 1):
        key, _, value = line.partition("=")
        key, cells = key.strip().lower(), value.split()
        # UCSC's Alphabet is a name, such as ExtAA, but a .plib file's lists the residues.
        if key == "order" or (key == "alphabet" and len("".join(cells)) == alphabet.size):
            residues = "".join(cells)
        elif key == "numdistr":
            declared_count = sum(_parse_cells(cells, source, line_number))
        elif key == "mixture":
            records.append((line_number, {key: _parse_cells(cells, source, line_number)}))
        elif key in ("b", "alpha"):
            if not records or key in records[-1][1]:
                raise ParseError(source, "a 'Mixture=' line is missing before this line", line_number)
            records[-1][1][key] = _parse_cells(cells, source, line_number)
    if declared_count not in (None, len(records)):
        raise ParseError(
            source, f"NumDistr is {declared_count:g}, but the file has {len(records)} components"
        )
    components = []
    for line_number, record in records:
        alphas = record.get("alpha", [])
        if len(alphas) == alphabet.size + 1:
            alphas = alphas[1:]
        elif "b" in record:
            alphas = [sum(record["b"]) * alpha for alpha in alphas]
        elif len(alphas) == alphabet.size:
            raise ParseError(source, "this component's total is missing, from Alpha or as B", line_number)
        components.append((line_number, [*record["mixture"], *alphas]))
    return residues, components
