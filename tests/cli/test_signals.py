import shutil
import signal
import subprocess
import sys

import pytest

from tests.processes import DEME_COMMAND, PIPES, requires_linux
from tests.simulate import POSITIVES, format_fasta, read_directory


@requires_linux
@pytest.mark.parametrize(
    ("arguments", "signal_name", "message"),
    [
        ("find - -o .", "SIGINT", "interrupted"),
        ("enrich - -o new.tsv", "SIGINT", "interrupted"),
        ("find - -o .", "SIGHUP", "terminated by SIGHUP"),
        ("scan . - -o new.tsv", "SIGTERM", "terminated by SIGTERM"),
        ("predict . - -o new.tsv", "SIGHUP", "terminated by SIGHUP"),
    ],
)
def test_signal_prints_one_line_and_leaves_no_partial_file(
    workspace, tmp_path, arguments, signal_name, message
):
    signal_number = signal.Signals[signal_name]
    shutil.copytree(workspace / "result", tmp_path, dirs_exist_ok=True)
    expected_files = read_directory(tmp_path)
    command = [*DEME_COMMAND, *arguments.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tmp_path, **PIPES) as process:
        # The text exceeds the capacity of a pipe, so the command is reading when the write returns.
        process.stdin.write(format_fasta(POSITIVES) * 20)
        process.stdin.flush()
        process.send_signal(signal_number)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, stdout, stderr.strip()) == (
        128 + signal_number,
        "",
        f"deme: error: {message}",
    )
    assert read_directory(tmp_path) == expected_files


@requires_linux
def test_sighup_stays_ignored_under_nohup(workspace):
    command = ["nohup", *DEME_COMMAND, "predict", workspace / "result", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(format_fasta(POSITIVES) * 20)
        process.stdin.flush()
        process.send_signal(signal.SIGHUP)
        stdout, _ = process.communicate(timeout=60)
    assert (process.returncode, stdout.count("\n")) == (0, 20 * len(POSITIVES) + 1)


INTERRUPT_DURING_IMPORT = """
import signal, sys
def send_interrupt(event, arguments):
    if event == "import" and arguments[0] in ("typing", "click"):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(send_interrupt)
from deme.cli import main
main()
"""


def test_sigint_during_first_imports_prints_one_line():
    process = subprocess.run([sys.executable, "-c", INTERRUPT_DURING_IMPORT], **PIPES, check=False)
    assert (process.returncode, process.stderr) == (130, "deme: error: interrupted\n")
