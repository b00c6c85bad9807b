import os
import subprocess
from pathlib import Path

import pytest

from tests.processes import DEME_COMMAND, PIPES, requires_linux


@requires_linux
@pytest.mark.parametrize("arguments", ["predict result pos.fa", "scan result pos.fa", "match result"])
def test_full_stdout_is_an_error(workspace, run_deme, arguments):
    with Path("/dev/full").open("w") as device:
        streams = {"capture_output": False, "stdout": device, "stderr": subprocess.PIPE}
        process = run_deme(*arguments.split(), cwd=workspace, **streams)
    [error] = [line for line in process.stderr.splitlines() if not line.startswith("deme: note:")]
    assert process.returncode == 1
    assert "No space left" in error


def test_stdout_is_utf_8_in_any_locale(workspace, run_deme):
    options = {"env": os.environ | {"PYTHONIOENCODING": "ascii"}, "encoding": "utf-8", "check": True}
    process = run_deme("predict", workspace / "result", "-", input=">\u03b2-globin\nACGT\n", **options)
    assert "\u03b2-globin\t" in process.stdout


@requires_linux
@pytest.mark.parametrize(
    "arguments", ["scan result many.fa", "predict result many.fa", "match result", "find pos.fa"]
)
def test_broken_pipe_exits_1_without_an_error_message(workspace, arguments):
    with subprocess.Popen([*DEME_COMMAND, *arguments.split()], cwd=workspace, **PIPES) as process:
        process.stdout.close()
        errors = [line for line in process.stderr if not line.startswith("deme: note:")]
    assert (process.returncode, errors) == (1, [])


@requires_linux
@pytest.mark.parametrize(
    ("arguments", "descriptor", "status", "errors"),
    [
        ("match result", 1, 1, ["deme: error: stdout: the stream is closed"]),
        ("match result -o matches.tsv", 1, 0, []),
        ("predict result -", 0, 1, ["deme: error: stdin: no sequences"]),
        ("match result", 2, 0, []),
    ],
)
def test_closed_stream_is_an_error_only_if_needed(workspace, run_deme, arguments, descriptor, status, errors):
    process = run_deme(*arguments.split(), cwd=workspace, preexec_fn=lambda: os.close(descriptor))
    assert [line for line in process.stderr.splitlines() if not line.startswith("deme: note:")] == errors
    assert process.returncode == status
