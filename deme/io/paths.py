"""Queries on paths. An invalid path gives False here, and an error when it is opened."""

import os
import stat
from contextlib import suppress
from pathlib import Path

type FilePath = str | os.PathLike[str]


def expand_path(path: FilePath) -> Path:
    """Return `path` with a leading ``~`` expanded."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on a name such as ~$peaks.csv)


def is_file(source: object) -> bool:
    """Return whether `source` is the path of a regular file, which unlike a pipe can be read twice."""
    return (status := _get_status(source)) is not None and source != "-" and stat.S_ISREG(status.st_mode)


def is_directory(source: object) -> bool:
    """Return whether `source` is the path of a directory."""
    return (status := _get_status(source)) is not None and stat.S_ISDIR(status.st_mode)


def is_same_file(first: object, second: object) -> bool:
    """Return whether both are paths of one existing file. ``"-"`` denotes stdin."""
    first_status, second_status = _get_status(first), _get_status(second)
    return bool(first_status and second_status and os.path.samestat(first_status, second_status))


def _get_status(source: object) -> os.stat_result | None:
    if isinstance(source, str | os.PathLike) and source != "":
        with suppress(OSError, ValueError):
            return os.fstat(0) if source == "-" else expand_path(source).stat()
    return None
