"""Recognition of the single files that deme wrote, which are the only ones that it replaces.

A file is deme's own if its content matches the signature of the output, and it is not known to have
changed. The checksum for that test is kept in an extended attribute, where the system has them.
"""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from deme.io.manifest import compute_checksum

type Signature = bytes | Callable[[Path], bool]

CHECKSUM_ATTRIBUTE = "user.deme.checksum"
SEARCH_SIZE = 1 << 16  # bytes at each end of a file in which a regex signature is searched
MAX_LINE_LENGTH = 1 << 24


def matches_signature(file: Path, signature: Signature) -> bool:
    """Return whether `file` satisfies a predicate, or contains a regex near its start or end."""
    if callable(signature):
        return signature(file)
    with file.open("rb") as stream:
        head = stream.read(SEARCH_SIZE)
        stream.seek(max(file.stat().st_size - SEARCH_SIZE, len(head)))
        return re.search(signature, head + stream.read()) is not None


def create_table_signature(
    header: bytes | None, is_valid_row: Callable[[list[bytes]], bool] | None = None
) -> Callable[[Path], bool]:
    """Return a signature that checks the whole of a TSV file.

    Parameters
    ----------
    header : bytes or None
        Regex that must match the entire first line, or None for a table without a header.
    is_valid_row : callable, optional
        Must be true for the cells of every data row. A `ValueError` or `IndexError` counts as false.
    """

    def matches_table(file: Path) -> bool:
        with file.open("rb") as stream:
            first_line = stream.readline(MAX_LINE_LENGTH)
            tab_count = first_line.count(b"\t")
            if header is not None and not re.fullmatch(header, first_line.rstrip(b"\r\n")):
                return False
            rows = chain([first_line] if header is None else [], stream)
            if read_recorded_checksum(file):  # the caller verifies it, which is faster than checking each row
                return _are_valid_rows(islice(rows, 1), tab_count, is_valid_row)
            return _are_valid_rows(rows, tab_count, is_valid_row)

    return matches_table


def _are_valid_rows(
    lines: Iterable[bytes], tab_count: int, is_valid_row: Callable[[list[bytes]], bool] | None
) -> bool:
    try:
        return all(
            line.count(b"\t") == tab_count
            and (not is_valid_row or is_valid_row(line.rstrip(b"\r\n").split(b"\t")))
            for line in lines
        )
    except ValueError, IndexError:
        return False


def record_checksum(file: Path) -> None:
    """Store the checksum of `file` in its extended attribute, if the system supports that."""
    if hasattr(os, "setxattr"):
        with suppress(OSError):
            os.setxattr(file, CHECKSUM_ATTRIBUTE, str(compute_checksum(file)).encode())


def read_recorded_checksum(file: Path) -> str | None:
    """Return the checksum that `record_checksum` stored, or None."""
    if hasattr(os, "getxattr"):
        with suppress(OSError):
            return os.getxattr(file, CHECKSUM_ATTRIBUTE).decode(errors="replace")
    return None


def has_valid_checksum(file: Path) -> bool:
    """Return whether `file` has a recorded checksum, and still matches it."""
    checksum = read_recorded_checksum(file)
    return checksum is not None and checksum == compute_checksum(file)
