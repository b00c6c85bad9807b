"""Conversion of Python objects to sequences: strings, mappings, arrays, Series and Biopython records."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from deme._arrays import compute_offsets
from deme.exceptions import ParseError
from deme.io.fastx import validate_not_regions
from deme.io.foreign_objects import is_biopython_sequence
from deme.io.names import PackedNames
from deme.io.raw_sequences import SEQUENCE_CHARACTERS, RawSequences, validate_input_limits

JOIN_CHUNK_SIZE = 100_000  # residues per join, which keeps the copies in the cache


def convert_objects(items: Any, source: str) -> RawSequences:
    """Convert a collection of sequences. The keys of a mapping or Series, or record IDs, are the names."""
    if isinstance(items, set | frozenset):
        items = sorted(items, key=str)  # the iteration order of a set differs between runs
    if not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
        raise ParseError(source, f"expected a file or a collection of sequences, not {type(items).__name__}")
    names: Sequence[str]
    if hasattr(items, "items"):
        pairs = list(items.items())
        names, items = [str(name) for name, _ in pairs], [item for _, item in pairs]
    else:
        items = items.tolist() if isinstance(items, np.ndarray) else list(items)
        names = PackedNames(b"\n" * len(items), len(items))
        if items and hasattr(items[0], "id"):
            names = [str(getattr(item, "id", name)) for item, name in zip(items, names, strict=True)]
    if not items:
        raise ParseError(source, "no sequences")
    try:
        sequences = concatenate_strings(items, names, source)
    except TypeError:
        items = [_convert_to_string(item, source, number) for number, item in enumerate(items, 1)]
        sequences = concatenate_strings(items, names, source)
    if sequences.count_characters(SEQUENCE_CHARACTERS) == len(sequences.text):
        return sequences
    validate_not_regions(items[:50], source)
    items = ["".join(item.split()) for item in items]
    for number, item in enumerate(items, 1):
        if not item.isascii():
            raise ParseError(source, f"{max(item)!r} is not a sequence letter", item=number)
    return concatenate_strings(items, names, source)


def concatenate_strings(items: list[str], names: Sequence[str], source: str) -> RawSequences:
    """Return `items` as raw sequences, unchecked. A character outside ASCII becomes ``?``."""
    offsets = compute_offsets(np.fromiter(map(len, items), np.int64, len(items)))
    validate_input_limits(source, offsets[-1], len(items))
    # NumPy's own allocations request huge pages, which on a virtual machine can take longer than a scan.
    text = np.frombuffer(bytearray(int(offsets[-1])), np.uint8)
    step = max(1, JOIN_CHUNK_SIZE * len(items) // max(len(text), 1))
    for start in range(0, len(items), step):
        chunk = "".join(items[start : start + step]).encode("ascii", "replace")
        text[offsets[start] : offsets[start] + len(chunk)] = np.frombuffer(chunk, np.uint8)
    return RawSequences(text, offsets, names, source)


def _convert_to_string(item: Any, source: str, number: int) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if is_biopython_sequence(item):
        return str(getattr(item, "seq", item))
    raise ParseError(source, f"expected a sequence, not {type(item).__name__} {item!r:.40}", item=number)
