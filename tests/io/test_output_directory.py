import errno
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from deme.exceptions import OutputError
from deme.io.manifest import MANIFEST_NAME
from deme.io.output_directory import validate_output_directory, write_result_directory

FIRST = {"run.json": "1", "motifs.tsv": "first", "sites.bed": "first"}
SECOND = {"run.json": "2", "motifs.tsv": "second", "extra.tsv": "second"}


def read_visible_files(directory):
    return {path.name: path.read_text() for path in directory.iterdir() if not path.name.startswith(".")}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("mine")
    write_result_directory(".", FIRST, {"report.html": lambda: iter(["<p>", "first"])})
    assert read_visible_files(tmp_path) == FIRST | {"notes.txt": "mine", "report.html": "<p>first"}
    write_result_directory(".", SECOND)
    assert read_visible_files(tmp_path) == SECOND | {"notes.txt": "mine"}
    assert [path.name for path in tmp_path.glob(".*")] == [MANIFEST_NAME]


@pytest.mark.parametrize(
    ("name", "cause"), [("extra.tsv", "not written by"), ("motifs.tsv", "changed"), ("sites.bed", "changed")]
)
def test_unmanaged_and_modified_files_are_not_replaced(tmp_path, name, cause):
    write_result_directory(tmp_path, FIRST)
    (tmp_path / name).write_text("mine!")
    for function in validate_output_directory, write_result_directory:
        with pytest.raises(OutputError, match=f"{name}: .*{cause}"):
            function(tmp_path, SECOND)
    assert read_visible_files(tmp_path) == FIRST | {name: "mine!"}


def test_validation_creates_nothing_and_detects_unwritable_paths(tmp_path, monkeypatch):
    validate_output_directory(tmp_path / "a" / "b", FIRST)
    assert not any(tmp_path.iterdir())
    (tmp_path / "a").write_text("")
    with pytest.raises(OutputError, match="not a directory"):
        validate_output_directory(tmp_path / "a" / "b", FIRST)
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(OutputError, match="read-only"):
        validate_output_directory(tmp_path / "c", FIRST)


def test_manifest_entries_outside_the_directory_are_ignored(tmp_path):
    write_result_directory(tmp_path, FIRST)
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / MANIFEST_NAME).write_text(
        (tmp_path / MANIFEST_NAME).read_text().replace("motifs", "../motifs")
    )
    write_result_directory(tmp_path / "inner", SECOND)
    assert (tmp_path / "motifs.tsv").read_text() == "first"


def test_a_full_disk_leaves_one_complete_result(tmp_path):
    def generate_rows():
        yield "half"
        raise OSError(errno.ENOSPC, "No space left on device")

    write_result_directory(tmp_path, FIRST)
    with pytest.raises(OutputError, match="no space left"):
        write_result_directory(tmp_path, SECOND | {"sites.tsv": generate_rows()})
    assert read_visible_files(tmp_path) == FIRST
    with pytest.raises(OutputError, match=r"complete except for report\.html: no space left"):
        write_result_directory(tmp_path, SECOND, {"report.html": generate_rows})
    assert read_visible_files(tmp_path) == SECOND


def inject_rename_fault(patch, step, fault):
    rename, calls = Path.rename, itertools.count()
    patch.setattr(Path, "rename", lambda *paths: fault() if next(calls) == step else rename(*paths))


@pytest.mark.parametrize("step", range(8))
def test_an_interrupted_commit_is_rolled_back(tmp_path, monkeypatch, step):
    def raise_interrupt():
        raise KeyboardInterrupt

    write_result_directory(tmp_path, FIRST)
    inject_rename_fault(monkeypatch, step, raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_result_directory(tmp_path, SECOND)
    assert read_visible_files(tmp_path) == FIRST


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("step", range(8))
def test_a_killed_commit_never_looks_complete_and_is_rolled_back_by_the_next_run(tmp_path, monkeypatch, step):
    write_result_directory(tmp_path, FIRST)
    if not (child := os.fork()):
        try:
            inject_rename_fault(monkeypatch, step, lambda: os._exit(9))
            write_result_directory(tmp_path, SECOND)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert read_visible_files(tmp_path) == FIRST or "run.json" not in read_visible_files(tmp_path)
    validate_output_directory(tmp_path, SECOND)
    assert read_visible_files(tmp_path) == FIRST


def test_concurrent_runs_do_not_mix(tmp_path):
    def write_run(run):
        write_result_directory(tmp_path, {"run.json": str(run)}, {"report.html": lambda: str(run)})

    for _ in range(10):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write_run, range(4)))
        files = read_visible_files(tmp_path)
        assert files["run.json"] == files["report.html"]
