"""Transactional writing of an output directory.

Under a lock, new files are written to a staging directory and then committed by renaming, while the
previous files move to a backup. An incomplete commit is rolled back, if necessary by the next run.
Only files whose checksum is in the manifest are replaced.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
lazy import fcntl

lazy from filelock import FileLock

from deme.exceptions import OutputError
from deme.io.atomic_write import TEXT_OPTIONS, translate_write_errors
from deme.io.manifest import MANIFEST_NAME, compute_checksum, read_manifest
from deme.io.paths import FilePath, expand_path

COMPLETION_FILE = "run.json"
STAGING_DIRECTORY = ".deme-unfinished"
# These two names are also those of the release, whose interrupted commits are rolled back too.
NEW_FILES, BACKUP_FILES = f"{STAGING_DIRECTORY}/new", f"{STAGING_DIRECTORY}/earlier"
type Content = str | bytes | Iterable[str]


def validate_output_directory(path: FilePath, names: Iterable[str]) -> None:
    """Raise `OutputError` if files with these `names` could not be written to the directory `path`."""
    directory = expand_path(path)
    with translate_write_errors(directory):
        ancestor = next(item for item in (directory, *directory.absolute().parents) if os.path.lexists(item))
        if not ancestor.is_dir():
            raise OutputError(str(directory), f"cannot write: {ancestor} is not a directory")
        if not os.access(ancestor, os.W_OK | os.X_OK):
            raise OutputError(str(directory), f"cannot write: {ancestor} is read-only")
    if ancestor == directory:
        with _open_transaction(directory):
            _find_replaceable_files(directory, names)


def write_result_directory(
    path: FilePath,
    files: Mapping[str, Content],
    optional_files: Mapping[str, Callable[[], Content]] = frozendict(),
) -> None:
    """Replace the previous result in a directory, in one transaction.

    Parameters
    ----------
    path : str or path-like
        The directory. It is created if necessary.
    files : mapping of str to str, bytes or iterable of str
        Content by file name. `COMPLETION_FILE` is committed last.
    optional_files : mapping of str to callable
        Functions that return the content of further files, such as the report. If one cannot be
        rendered or written, the other files are committed and the error is then raised.

    Raises
    ------
    OutputError
        If writing fails, or a file would be replaced that is not as deme wrote it.
    """
    directory = expand_path(path)
    new, backup = directory / NEW_FILES, directory / BACKUP_FILES
    failures: dict[str, Exception] = {}
    with _open_transaction(directory):
        manifest = {name: _write_file(new / name, content) for name, content in files.items()}
        for name, render in optional_files.items():
            try:
                manifest[name] = _write_file(new / name, render())
            except Exception as error:
                (new / name).unlink(missing_ok=True)
                failures[name] = error
        _write_file(new / MANIFEST_NAME, json.dumps(manifest))
        previous_names = _find_replaceable_files(directory, manifest)
        backup.mkdir()
        _move_files(reversed(_sort_for_commit([*previous_names, MANIFEST_NAME])), directory, backup)
        _move_files(_sort_for_commit([*manifest, MANIFEST_NAME]), new, directory)
        if any(new.iterdir()):
            raise OutputError(str(directory), "cannot write: another program is writing the same files")
    for name, failure in failures.items():
        message = f"the new result is complete except for {name}"
        if isinstance(failure, OSError):
            raise OutputError(str(directory), f"{message}: {(failure.strerror or str(failure)).lower()}")
        failure.add_note(f"{directory}: {message}")
        raise failure


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    # Importing filelock takes 16 ms, a quarter of the start-up budget of `deme find`, and it leaves a lock
    # file. It is used only on Windows, which cannot lock a directory.
    with ExitStack() as stack:
        if sys.platform == "win32":
            stack.enter_context(FileLock(directory / ".deme-lock"))
        else:
            descriptor = os.open(directory, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            with suppress(OSError):  # some network file systems have no locks
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may share it
        yield


@contextmanager
def _open_transaction(directory: Path) -> Iterator[None]:
    """Lock `directory` and create its staging directory. Roll back an incomplete commit before and after."""
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        with _lock_directory(directory):
            try:
                _close_transaction(directory)
                (directory / NEW_FILES).mkdir(parents=True)
                yield
            finally:
                try:
                    _close_transaction(directory)
                except KeyboardInterrupt:  # a signal that arrives during the clean-up must not shorten it
                    _close_transaction(directory)
                    raise


def _close_transaction(directory: Path) -> None:
    """Roll back an incomplete commit, and delete the staging directory. This is idempotent."""
    new, backup = directory / NEW_FILES, directory / BACKUP_FILES
    if backup.is_dir() and new.is_dir() and any(new.iterdir()):
        if not (new / MANIFEST_NAME).exists():
            manifest = read_manifest(directory)
            committed = [name for name in manifest if compute_checksum(directory / name) == manifest[name]]
            _move_files([*committed, MANIFEST_NAME], directory, new)
        _move_files(_sort_for_commit(file.name for file in backup.iterdir()), backup, directory)
        _delete_tree(backup)
    if os.path.lexists(directory / STAGING_DIRECTORY):
        _delete_tree(directory / STAGING_DIRECTORY)


def _delete_tree(root: Path) -> None:
    # Importing shutil for rmtree would add 6 ms to every run.
    if root.is_symlink() or not root.is_dir():
        root.unlink()
        return
    for path in root.iterdir():
        _delete_tree(path)
    root.rmdir()


def _sort_for_commit(names: Iterable[str]) -> list[str]:
    """Order the manifest first and `COMPLETION_FILE` last."""
    return sorted(names, key=lambda name: (name != MANIFEST_NAME, name == COMPLETION_FILE))


def _move_files(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists() and not os.path.lexists(target / name):
            (source / name).rename(target / name)


def _find_replaceable_files(directory: Path, names: Iterable[str]) -> list[str]:
    """Return the previous result's file names. Raise if one of those or of `names` is not deme's own."""
    manifest = read_manifest(directory)
    for name in dict.fromkeys([*manifest, *names]):
        file = directory / name
        if os.path.lexists(file) and (name not in manifest or compute_checksum(file) != manifest[name]):
            cause = "has changed since deme wrote it" if name in manifest else "was not written by deme"
            raise OutputError(str(file), f"{cause}: move it away, or choose another output directory")
    return list(manifest)


def _write_file(file: Path, content: Content) -> str | None:
    """Write `content`, and return the file's checksum."""
    if isinstance(content, bytes):
        file.write_bytes(content)
    else:
        with file.open("w", **TEXT_OPTIONS) as stream:
            stream.writelines([content] if isinstance(content, str) else content)
    return compute_checksum(file)
