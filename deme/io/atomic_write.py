"""Atomic replacement of one output file, and the checks that protect other files from it."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from deme.exceptions import OutputError
from deme.io.manifest import compute_checksum, read_manifest
from deme.io.paths import FilePath, expand_path, is_file, is_same_file
lazy from deme.io.ownership import Signature, matches_signature, read_recorded_checksum, record_checksum

TEXT_OPTIONS: frozendict[str, Any] = frozendict(encoding="utf-8", errors="replace", newline="")


@contextmanager
def translate_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` to an `OutputError` that names `path` instead of a temporary file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(str(path), f"cannot write: {(error.strerror or str(error)).lower()}") from None


def validate_not_input(path: FilePath, inputs: Iterable[object]) -> None:
    """Raise `OutputError` if `path` is the same file as one of `inputs`."""
    if is_file(path) and any(is_same_file(path, source) for source in inputs):
        raise OutputError(str(path), "is an input, and would be replaced: choose another output")


def validate_replaceable_file(path: FilePath, signature: Signature) -> None:
    """Raise `OutputError` unless `path` is absent, empty, or an unchanged output that matches `signature`."""
    path = expand_path(path)
    with translate_write_errors(path):
        if not path.is_file() or not path.stat().st_size:
            return
        file = path.resolve()
        if not matches_signature(file, signature):
            cause = "is not an earlier output of this kind"
        elif file.name in read_manifest(file.parent):
            cause = "belongs to a result directory"
        elif (checksum := read_recorded_checksum(file)) and checksum != compute_checksum(file):
            cause = "has changed since deme wrote it"
        else:
            return
        raise OutputError(str(path), f"{cause}: move it away, or choose another name")


@contextmanager
def write_atomically(
    path: FilePath, mode: str = "w", signature: Signature | None = None
) -> Iterator[IO[Any]]:
    """Open a temporary file that replaces `path` on success, and is deleted on any exception.

    Parameters
    ----------
    path : str or path-like
        The output. A device or a pipe is written directly.
    mode : {"w", "wb"}
        UTF-8 text or bytes.
    signature : bytes or callable, optional
        Passed to `validate_replaceable_file`, before writing and again before replacing. Only deme's
        internal files are written without one.
    """
    options = {} if "b" in mode else TEXT_OPTIONS
    path = expand_path(path)
    with translate_write_errors(path):
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            with path.open(mode, **options) as file:
                yield file
            return
        if signature is not None:
            validate_replaceable_file(path, signature)
        target = Path(os.path.realpath(path))
        temporary_path = target.with_name(f".deme-{os.urandom(6).hex()}.part")
        try:
            with temporary_path.open(mode, **options) as file:
                yield file
            if signature is not None:
                record_checksum(temporary_path)
                validate_replaceable_file(path, signature)
            if target.exists():
                if not os.access(target, os.W_OK):
                    raise OutputError(str(path), "cannot write: it is read-only")
                temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary_path.replace(target)
        finally:
            if temporary_path.exists():
                temporary_path.unlink()
