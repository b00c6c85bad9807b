"""One run of `find` in a batch: its directory, its fingerprint, and its cache entries."""

import hashlib
import inspect
import io
import json
import os
import pickle
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from deme import __version__
from deme.discovery.api import find
from deme.exceptions import ParseError
from deme.io.atomic_write import write_atomically
from deme.io.paths import expand_path
from deme.io.sequence_loader import NEGATIVE_KINDS
from deme.motif_io.jaspar import is_jaspar_name
from deme.results import result_writer

type FindOptions = dict[str, Any]

DEFAULT_OPTIONS: FindOptions = {
    name: parameter.default
    for name, parameter in inspect.signature(find).parameters.items()
    if name not in ("positives", "output", "threads", "progress")
}
FILE_OPTIONS = ("positives", "negatives", "genome", "annotation", "prior", "start", "database")
LIST_OPTIONS = ("start", "database")
BATCH_FILES = ("index.html", "summary.tsv", "heatmap.tsv")
CACHE_DIRECTORY = ".deme-batch"
MAX_DIRECTORY_NAME_LENGTH = 50
WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)")
# A larger file, such as a genome, is identified by its size and modification time.
MAX_HASHED_BYTES = 200_000_000


@dataclass(frozen=True, eq=False)
class Job:
    """A call of `find`.

    Attributes
    ----------
    name : str
        Name of the experiment or group.
    directory : Path
        Absolute path of the result directory.
    options : dict
        Arguments of `find`, except `output` and `threads`.
    fingerprint : str
        Digest of the options, the contents of the inputs and the version of deme.
    """

    name: str
    directory: Path
    options: FindOptions
    fingerprint: str

    def run_find(self, thread_count: int) -> None:
        """Run `find`, and record the checksums of its files."""
        find(**self.options, output=self.directory, threads=thread_count)
        self.write_cache("find", self.fingerprint, self._compute_checksums())

    def is_complete(self) -> bool:
        """Return whether the directory holds the unmodified result for this fingerprint."""
        return self.read_cache("find", self.fingerprint) == self._compute_checksums()

    def write_cache(self, step: str, key: str, value: Any) -> None:
        """Store a JSON `value` under `key`, replacing the previous entry of `step`."""
        self._get_cache_path(step).parent.mkdir(exist_ok=True)
        with write_atomically(self._get_cache_path(step)) as file:
            json.dump({key: value}, file)

    def read_cache(self, step: str, key: str) -> Any:
        """Return the value that `write_cache` stored, or None if it is absent or has another key."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(self._get_cache_path(step).read_bytes())[key]
        return None

    def _get_cache_path(self, step: str) -> Path:
        # Outside the result directory, which is thus identical to that of a single run.
        return self.directory.parent / CACHE_DIRECTORY / f"{self.directory.name}.{step}.json"

    def _compute_checksums(self) -> dict[str, str]:
        return {name: _compute_file_digest(self.directory / name) for name in result_writer.RESULT_FILES}


def create_jobs(options_by_name: dict[str, FindOptions], output_directory: Path) -> list[Job]:
    """Return a job for each name, with its result in a subdirectory of `output_directory`."""
    compute_file_digest = cache(_compute_file_digest)
    directory_names = assign_directory_names(options_by_name)
    return [
        Job(name, output_directory / directory, options, _compute_fingerprint(options, compute_file_digest))
        for (name, options), directory in zip(options_by_name.items(), directory_names, strict=True)
    ]


def resolve_paths(options: FindOptions, directory: Path) -> FindOptions:
    """Make the paths in `options` absolute, since workers can have other working directories."""

    def resolve_value(key: str, value: Any) -> Any:
        if key in LIST_OPTIONS and isinstance(value, list | tuple):
            return [resolve_value(key, item) for item in value] or None
        if key not in FILE_OPTIONS or not isinstance(value, str | os.PathLike):
            return value
        keyword = value.lower() if isinstance(value, str) else None
        if key == "database" and keyword == "none":
            return None
        if (key == "negatives" and keyword in NEGATIVE_KINDS) or (
            key == "database" and is_jaspar_name(keyword)
        ):
            return keyword
        path = (directory / expand_path(value)).absolute()
        return value if key == "start" and not os.path.lexists(path) else str(path)

    return {key: resolve_value(key, value) for key, value in options.items()}


def assign_directory_names(names: Iterable[str]) -> list[str]:
    """Return names that are valid on any file system. Those that collide, ignoring case, get a suffix."""
    sanitized = {}
    for name in names:
        text = re.sub(r"[^\w+.-]+", "_", unicodedata.normalize("NFKC", name))
        text = text[:MAX_DIRECTORY_NAME_LENGTH].strip("._-")
        sanitized[name] = f"_{text}" if WINDOWS_DEVICE.match(text) else text
    counts = Counter(text.upper().casefold() for text in ("", *BATCH_FILES, *sanitized.values()))
    # No sanitized name contains a tilde, so a suffixed name cannot collide with one.
    return [
        text if counts[text.upper().casefold()] == 1 else f"{text or '_'}~{compute_digest(name)[:12]}"
        for name, text in sanitized.items()
    ]


def compute_digest(value: Any) -> str:
    """Return the SHA-256 of the pickle of `value`, in hexadecimal."""
    stream = io.BytesIO()
    pickler = pickle.Pickler(stream, protocol=5)
    pickler.fast = True  # Disables the memo, with which the pickle would depend on object identity.
    pickler.dump(value)
    return hashlib.sha256(stream.getbuffer()).hexdigest()


def list_input_paths(options: FindOptions) -> list[Path]:
    """Return the files that `options` names, after `resolve_paths`."""
    values: list[Any] = []
    for key in FILE_OPTIONS:
        values += options[key] if key in LIST_OPTIONS and isinstance(options[key], list) else [options[key]]
    return [Path(value) for value in values if isinstance(value, str) and Path(value).is_absolute()]


def _compute_fingerprint(options: FindOptions, compute_file_digest: Callable[[Path], str]) -> str:
    paths = list_input_paths(options)
    return compute_digest([__version__, sorted(options.items()), list(map(compute_file_digest, paths))])


def _compute_file_digest(path: Path) -> str:
    """Return a digest of a file, or "" if it is unreadable. The job then reports that error."""
    with suppress(OSError):
        if path.is_dir():
            path /= "motifs.meme"
        if not path.exists():
            return ""
        if not path.is_file():
            raise ParseError(
                str(path), "a batch reads its inputs more than once, so it needs files, not pipes"
            )
        if (status := path.stat()).st_size > MAX_HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
