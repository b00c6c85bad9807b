"""No file that deme did not write is replaced, and a failed run leaves the previous output."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import deme
from deme.cli.dispatch import cli
from deme.exceptions import OutputError, ParseError
from deme.io.atomic_write import write_atomically
from deme.io.ownership import create_table_signature, read_recorded_checksum
from tests.simulate import NEGATIVES, POSITIVES, read_directory, write_fasta

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1"
SIGNATURE = create_table_signature(rb"a\tb")
USER_BED = "chr1\t1000\t5000\tgeneA\t0\t+\t1200\t4900\t0\n"


def run_command(*arguments):
    cli.main(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("overwrite")
    deme.find(
        write_fasta(directory / "pos.fa", POSITIVES), NEGATIVES, output=directory / "result", database=None
    )
    return directory


@pytest.fixture
def workspace(template, tmp_path, monkeypatch):
    """The working directory, which holds pos.fa and a result."""
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_file_is_replaced_only_on_success(tmp_path):
    with write_atomically(tmp_path / "out") as file:
        file.write("é\n")
    with pytest.raises(SystemExit), write_atomically(tmp_path / "out", "wb") as file:
        file.write(b"half")
        raise SystemExit
    assert read_directory(tmp_path) == {"out": "é\n".encode()}
    with pytest.raises(OutputError) as error, write_atomically(tmp_path / "no" / "x.svg"):
        pass
    assert error.value.path == str(tmp_path / "no" / "x.svg")


@pytest.mark.parametrize("content", ["mine\n", "a\tb\tnote\n1\t2\tmine\n", "a\tb\n1\t2\nmy conclusion\n"])
def test_a_table_of_another_form_is_not_replaced(tmp_path, content):
    (path := tmp_path / "out").write_text(content)
    with pytest.raises(OutputError), write_atomically(path, "w", SIGNATURE):
        pytest.fail("the check must precede the work")
    assert path.read_text() == content


def test_a_file_that_appears_during_the_run_is_not_replaced(tmp_path):
    with pytest.raises(OutputError), write_atomically(tmp_path / "out", "w", SIGNATURE):
        (tmp_path / "out").write_text("mine")
    assert read_directory(tmp_path) == {"out": b"mine"}


def test_an_edited_output_is_not_replaced(tmp_path):
    deme.Table({"a": [1], "b": [2]}).save(path := tmp_path / "out")
    if not read_recorded_checksum(path):
        pytest.skip("the file system has no extended attributes")
    deme.Table({"c": [1]}).save(path)
    path.write_text("c\n7\n")
    with pytest.raises(OutputError, match="has changed"):
        deme.Table({"c": [1]}).save(path)


def test_a_file_of_a_result_directory_is_not_replaced(workspace):
    columns = Path("result/motifs.tsv").read_text().splitlines()[0].split("\t")
    with pytest.raises(OutputError, match="belongs to a result"):
        deme.Table(dict.fromkeys(columns, ())).save("result/motifs.tsv")


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("scan result pos.fa", "out"),
        ("scan result pos.fa --bed", "out"),
        ("match result --database result", "out"),
        ("predict result pos.fa", "out"),
        ("enrich pos.fa --database result", "out"),
        *(("logo result/motifs.meme", f"out.{suffix}") for suffix in ("svg", "tsv", "png", "pdf")),
    ],
)
def test_a_command_replaces_only_its_own_output(workspace, command, output):
    if output.endswith(("png", "pdf")):
        pytest.importorskip("matplotlib")
    run_command(*command.split(), "-o", output)
    content = Path(output).read_bytes()
    Path(output).unlink()
    Path(output).write_bytes(content)  # a copy has no recorded checksum
    run_command(*command.split(), "-o", output)
    Path(output).unlink()
    Path(output).write_text(USER_BED)
    with pytest.raises(OutputError, match="move it away"):
        run_command(*command.split(), "-o", output)
    assert Path(output).read_text() == USER_BED


@pytest.mark.parametrize(("command", "name"), [("scan", "scanned.tsv"), ("predict", "predicted.tsv")])
def test_the_tables_of_version_1_are_recognised(workspace, command, name):
    shutil.copyfile(VERSION_1 / name, "out")
    run_command(command, "result", "pos.fa", "-o", "out")
    assert Path("out").read_text() != (VERSION_1 / name).read_text()


@pytest.mark.parametrize("name", ["table.tsv", "logo.svg", "logo.tsv", "motifs.meme"])
def test_the_library_does_not_replace_a_users_file(workspace, name):
    (motif, *_) = deme.read_motifs("result")
    savers = {"table": deme.Table({"a": [1]}).save, "logo": deme.logo(motif).save}
    save = savers.get(Path(name).stem, lambda path: deme.write_motifs([motif], path))
    Path(name).write_text(USER_BED)
    with pytest.raises(OutputError):
        save(name)
    Path(name).unlink()
    save(name)
    save(name)


@pytest.mark.parametrize("cells", ["12\t3", "0.800000\t0.200000", "-1.5\t+0.5"])
def test_a_logo_does_not_replace_a_users_table_with_the_same_header(workspace, cells):
    Path("mine.tsv").write_text(content := f"position\tA\tC\n1\t{cells}\n")
    with pytest.raises(OutputError, match="move it away"):
        run_command("logo", "pos.fa", "-o", "mine.tsv")
    assert Path("mine.tsv").read_text() == content


@pytest.mark.parametrize(
    "command",
    [
        "logo ./own.tsv --style signed -o own.tsv",
        "logo ~/own.tsv --style signed -o own.tsv",
        "scan result own.bed -g pos.fa --bed -o own.bed",
        "find pos.fa --start result -o result",
        "find pos.fa --database result/fitted.meme -o result",
    ],
)
def test_an_input_is_not_replaced_even_if_deme_wrote_it(workspace, monkeypatch, command):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(workspace))
    deme.logo(deme.read_motifs("result")[0]).save("own.tsv")
    run_command("scan", "result", "pos.fa", "--bed", "-o", "own.bed")
    with pytest.raises(OutputError, match="is an input"):
        run_command(*command.split())


def test_stdin_is_not_replaced(workspace, run_deme):
    deme.logo(deme.read_motifs("result")[0]).save("own.tsv")
    with Path("own.tsv").open() as stdin:
        run = run_deme("logo", "-", "--style", "signed", "-o", "own.tsv", stdin=stdin)
    assert run.returncode == 1
    assert "is an input" in run.stderr


def test_a_name_that_starts_with_a_tilde(workspace):
    Path("result").rename("~$out")
    deme.predict("~$out", POSITIVES).save("~$predicted.tsv")
    assert Path("~$predicted.tsv").read_text().count("\n") == len(POSITIVES) + 1


KILLED_RUN = """
import itertools, os, sys, deme
renames = itertools.count(1)
sys.addaudithook(lambda event, _: event == "os.rename" and next(renames) == 12 and os._exit(9))
deme.find("pos.fa", output="result", database=None)
"""


def test_a_killed_run_is_rolled_back_by_the_next(workspace):
    previous = read_directory(workspace / "result")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN], check=False).returncode == 9
    assert not Path("result/run.json").exists()
    with pytest.raises(ParseError, match="no such file"):
        deme.find("missing.fa", output="result")
    assert read_directory(workspace / "result") == previous


@pytest.mark.parametrize("is_report_step", [False, True])
def test_a_full_disk_leaves_one_complete_result(workspace, run_deme, is_report_step):
    resource = pytest.importorskip("resource")
    previous = read_directory(workspace / "result")
    limit = len(previous["report.html"]) // 2 if is_report_step else 1000
    write_fasta(workspace / "few.fa", POSITIVES[:60])
    run = run_deme(
        "find",
        "few.fa",
        "-o",
        "result",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert run.returncode == 1
    assert ("complete except for report.html" in run.stderr) == is_report_step
    files = read_directory(workspace / "result")
    if is_report_step:
        assert set(files) == set(previous) - {"report.html"}
        assert b"few.fa" in files["run.json"]
    else:
        assert files == previous


def test_a_read_only_directory_is_refused_before_the_search(workspace, monkeypatch):
    # Permissions do not restrict root, who often runs the tests.
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)
    with pytest.raises(OutputError, match="is read-only"):
        deme.find(POSITIVES, output="result", progress=pytest.fail)
