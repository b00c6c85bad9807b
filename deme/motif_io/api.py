"""Read motifs from files and objects, and write them."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
lazy import gzip
lazy import json

from deme._validation import validate_choice
from deme.core.alphabets import DNA, PROTEIN, RNA, Alphabet, get_alphabet
from deme.core.motifs import Motif, parse_consensus, replace_metadata
from deme.exceptions import DemeError, ParameterError, ParseError
from deme.io.paths import FilePath, is_directory, is_file
from deme.io.streams import Input, get_source_name, read_text
from deme.motif_io import writers
from deme.motif_io.jaspar import is_jaspar_name, load_jaspar
from deme.notes import Note, NoteKind, format_count
lazy from deme.io.atomic_write import write_atomically
lazy from deme.motif_io.biopython import from_biopython, to_biopython
lazy from deme.motif_io.detection import is_biopython_motif
lazy from deme.motif_io.matrix_formats import parse_matrices
lazy from deme.motif_io.meme import SIGNATURE, parse_meme
lazy from deme.motif_io.selection import rename_duplicates, select_motifs
lazy from deme.motif_io.tokenizer import IncompleteMotifError, iterate_lines

__all__ = [
    "MotifSource",
    "format_motifs",
    "load_motifs",
    "read_motifs",
    "select_motifs",
    "to_biopython",
    "write_motifs",
]

type MotifSource = Input | Motif | Iterable[Any]

MAX_FILE_SIZE = 64 << 20
MAX_NESTING_DEPTH = 4
_RECORD_WRITERS = {
    "jaspar": writers.format_jaspar,
    "homer": writers.format_homer,
    "transfac": writers.format_transfac,
}
_FORMAT_BY_SUFFIX = {".pfm": "jaspar", ".motif": "homer", ".motifs": "homer"} | {
    f".{name}": name for name in _RECORD_WRITERS
}


def read_motifs(source: MotifSource, alphabet: str | Alphabet | None = None) -> list[Motif]:
    """Read motifs from files or objects.

    Parameters
    ----------
    source : path, open file, Motif, Biopython motif, or an iterable of these
        A motif file, whose format is detected from its content; a result directory; or ``"jaspar"`` or
        ``"jaspar:TAXON"`` for the bundled database. A string that names no file may be a consensus, such as
        ``"TGASTCA"`` or ``"RRx[ST]"``.
    alphabet : {"dna", "rna", "protein"}, optional
        Converts between DNA and RNA. Any other mismatch raises `DemeError`.

    Returns
    -------
    list of Motif

    Warns
    -----
    UserWarning
        If unusable motifs of a file were skipped.
    """
    motifs, notes = _collect_motifs(source, alphabet)
    for note in notes:
        if note.kind == NoteKind.SKIPPED:
            warnings.warn(note.message, stacklevel=2)
    return motifs


def load_motifs(
    source: MotifSource, alphabet: str | Alphabet | None = None
) -> tuple[list[Motif], list[Note]]:
    """Return the motifs of `read_motifs` with unique names, and notes in place of its warnings."""
    motifs, notes = _collect_motifs(source, alphabet)
    motifs, renaming_notes = rename_duplicates(motifs)
    return motifs, notes + renaming_notes


def format_motifs(
    motifs: MotifSource,
    format: str = "meme",
    *,
    alphabet: str | Alphabet | None = None,
    both_strands: bool | None = None,
    e_values: Sequence[float] | None = None,
) -> str:
    """Return the text of a motif file. The parameters are those of `write_motifs`."""
    motif_list = read_motifs(motifs, alphabet)
    alphabet = motif_list[0].alphabet if motif_list else get_alphabet(alphabet or DNA)
    motif_list = read_motifs(motif_list, alphabet)
    format = validate_choice("format", str(format).lower(), ("meme", *_RECORD_WRITERS))
    if format == "meme":
        e_values = [0] * len(motif_list) if e_values is None else e_values
        if len(e_values) != len(motif_list):
            raise ParameterError("e_values", f"has {len(e_values)} values for {len(motif_list)} motifs")
        if both_strands is None:
            strands = {motif.strand for motif in motif_list} or {None}
            both_strands = any(map(alphabet.resolve_both_strands, strands))
        lines = writers.format_meme(motif_list, alphabet, both_strands, e_values)
    elif alphabet.is_nucleotide:
        lines = (*_RECORD_WRITERS[format](motif) for motif in motif_list)
    else:
        raise ParameterError("format", f"must be meme for protein motifs, not {format!r}")
    return "".join(f"{line}\n" for line in lines)


def write_motifs(
    motifs: MotifSource,
    path: FilePath,
    format: str | None = None,
    *,
    alphabet: str | Alphabet | None = None,
    both_strands: bool | None = None,
    e_values: Sequence[float] | None = None,
) -> None:
    """Write motifs to a file.

    Parameters
    ----------
    motifs : path, Motif or iterable
        Any source that `read_motifs` accepts.
    path : path
        Output file, compressed if it ends in ``.gz``. It may replace only a motif file that deme wrote.
    format : {"meme", "jaspar", "homer", "transfac"}, optional
        By default the suffix of `path` decides, and an unknown suffix means MEME. Proteins need MEME.
    alphabet : {"dna", "rna", "protein"}, optional
        Converts between DNA and RNA, or sets the alphabet of a file without motifs.
    both_strands : bool, optional
        MEME's ``strands:`` line. By default true if any motif has two strands.
    e_values : sequence of float, optional
        MEME's ``E=`` for each motif, 0 by default.
    """
    if not isinstance(path, str | os.PathLike):
        raise ParameterError("path", f"must be a path and follow the motifs, not a {type(path).__name__}")
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    format = format or _FORMAT_BY_SUFFIX.get(suffix, "meme")
    text = format_motifs(motifs, format, alphabet=alphabet, both_strands=both_strands, e_values=e_values)
    data = text.encode()
    if Path(path).suffix.lower() == ".gz":
        data = gzip.compress(data, mtime=0)
    with write_atomically(path, "wb", _has_deme_layout) as file:
        file.write(data)


def _has_deme_layout(file: Path) -> bool:
    try:
        return re.fullmatch(writers.LAYOUT_PATTERN, read_text(file, MAX_FILE_SIZE)) is not None
    except DemeError:
        return False


def _collect_motifs(source: MotifSource, alphabet: str | Alphabet | None) -> tuple[list[Motif], list[Note]]:
    expected = None if alphabet is None else get_alphabet(alphabet)
    notes: list[Note] = []
    motifs = list(_iterate_motifs(source, expected, notes))
    if expected is None or all(motif.alphabet is expected for motif in motifs):
        return motifs, notes
    return _remove_invalid([_convert_alphabet(motif, expected) for motif in motifs], notes), notes


def _iterate_motifs(
    source: Any, expected: Alphabet | None, notes: list[Note], depth: int = 0
) -> Iterator[Motif]:
    """Yield the motifs of `source`, and append to `notes`."""
    if isinstance(source, Motif):
        yield source
    elif is_jaspar_name(source):
        yield from load_jaspar(source).to_motifs()
    elif isinstance(source, str) and (motif := _convert_consensus(source, expected)):
        notes.append(Note(NoteKind.SYMBOLS, 1, f"{source} is not a file, and was read as a consensus"))
        yield motif
    elif isinstance(source, str | os.PathLike) and is_directory(source):
        yield from _read_result_directory(source, notes)
    elif isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        yield from _read_file(source, expected, notes)
    elif isinstance(source, list | tuple) and all(isinstance(item, Motif) for item in source):
        yield from source
    elif is_biopython_motif(source):
        yield from_biopython(source)
    elif isinstance(source, Iterable) and getattr(source, "ndim", None) != 0 and depth < MAX_NESTING_DEPTH:
        for item in source.values() if isinstance(source, Mapping) else source:
            yield from _iterate_motifs(item, expected, notes, depth + 1)
    else:
        raise DemeError(
            f"expected motifs or a path, not {type(source).__name__}: wrap a matrix as Motif(name, matrix)"
        )


def _convert_consensus(text: str, expected: Alphabet | None) -> Motif | None:
    """Return the motif of a consensus, or None if `text` is a path or may be a mistyped one."""
    if not re.fullmatch(r"[A-Za-z.\[\]]{3,}", text) or os.path.lexists(text):
        return None
    # Lower-case words such as "data" and "batch" are valid IUPAC strings too.
    is_upper_case = re.sub("[xn]", "", text).isupper()
    is_plain = (
        len(text) > 4 and 4 * sum(map(text.lower().count, "acgtun")) >= 3 * len(text) and "." not in text
    )
    nucleotides = RNA if "U" in text.upper() else DNA
    is_nucleotide = expected != PROTEIN and (is_upper_case or is_plain)
    if is_nucleotide and (matrix := parse_consensus(text, nucleotides)) is not None:
        return Motif(text, matrix, nucleotides)
    is_protein = expected == PROTEIN or "x" in text or "[" in text
    if is_protein and is_upper_case and (matrix := parse_consensus(text, PROTEIN)) is not None:
        return Motif(text, matrix, PROTEIN)
    return None


def _read_result_directory(directory: FilePath, notes: list[Note]) -> list[Motif]:
    """Read motifs.meme, and add the input options from run.json, which format version 1 has only there."""
    motifs = _read_file(Path(directory, "motifs.meme"), None, notes)
    run_path = Path(directory, "run.json")
    if not is_file(run_path):
        return motifs
    try:
        settings = json.loads(read_text(run_path, MAX_FILE_SIZE))["settings"]
        size = settings.get("size") or ("default" if settings.get("genome") else None)
        size = int(str(size)) if str(size).isdecimal() else size
        options = {"region_size": size, "mask_lowercase": bool(settings.get("mask_lowercase"))}
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        raise ParseError(str(run_path), "damaged: expected the settings of a deme result") from None
    return [replace_metadata(motif, **options) for motif in motifs]


def _read_file(source: Input, expected: Alphabet | None, notes: list[Note]) -> list[Motif]:
    name, text = get_source_name(source), read_text(source, MAX_FILE_SIZE)
    if text.lstrip().startswith("<?xml"):
        raise ParseError(name, "this is XML: give the text file that the same program wrote")
    if SIGNATURE.search(text):
        results = parse_meme(iterate_lines(text, name))
    else:
        stem = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name)).stem
        if not (results := parse_matrices(iterate_lines(text, name), stem, expected)):
            raise ParseError(name, "no motif in MEME, JASPAR, HOMER, TRANSFAC or plain matrix format")
    if results and isinstance(last := results[-1], IncompleteMotifError):
        first = results[0]
        if isinstance(first, DemeError):
            raise first
        raise ParseError(name, f"the file may be truncated: {last.message}", last.line)
    return _remove_invalid(results, notes)


def _remove_invalid(results: Sequence[Motif | DemeError], notes: list[Note]) -> list[Motif]:
    """Return the motifs, and append a note on the errors. If errors are the majority, raise the first."""
    errors = [result for result in results if isinstance(result, DemeError)]
    if 2 * len(errors) > len(results):
        raise errors[0]
    if errors:
        message = f"{len(errors):,} of {format_count(len(results), 'motif')} skipped; the first: {errors[0]}"
        notes.append(Note(NoteKind.SKIPPED, len(errors), message))
    return [result for result in results if isinstance(result, Motif)]


def _convert_alphabet(motif: Motif, expected: Alphabet) -> Motif | DemeError:
    if motif.alphabet.size != expected.size:
        return DemeError(f"motif {motif.name} is {motif.alphabet.name}, but {expected.name} is needed here")
    return motif if motif.alphabet == expected else replace_metadata(motif, alphabet=expected)
