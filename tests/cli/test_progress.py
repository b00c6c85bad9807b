import io
import os
import subprocess
import sys

import pytest

from deme.cli import progress
from tests.processes import requires_linux, wait_until
from tests.simulate import POSITIVES, format_fasta


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def get_visible_lines(self):
        """Return the lines as a terminal shows them, with carriage returns applied."""
        lines = []
        for text in self.getvalue().split("\n"):
            line = ""
            for segment in text.split("\r"):
                line = segment + line[len(segment) :]
            lines.append(line.rstrip())
        return lines


def attach_terminal(monkeypatch, delay_seconds):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stdout", terminal)
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay_seconds)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.01)
    return terminal


def test_status_line_is_erased_before_output_and_at_exit(monkeypatch):
    terminal = attach_terminal(monkeypatch, delay_seconds=0)
    with progress.show_progress():
        for stage, stream in ("a long first stage", sys.stdout), ("second", sys.stderr):
            progress.report_progress(stage)
            wait_until(lambda stage=stage: terminal.get_visible_lines()[-1].endswith(f" s: {stage} ..."))
            print("row", file=stream)
        wait_until(lambda: terminal.get_visible_lines()[-1])
    assert terminal.get_visible_lines() == ["row", "row", ""]


def test_run_shorter_than_the_delay_shows_nothing(monkeypatch):
    terminal = attach_terminal(monkeypatch, delay_seconds=600)
    with progress.show_progress():
        print("row")
    assert terminal.getvalue() == "row\n"


RUN_WITHOUT_DELAY = "from deme.cli import main, progress; progress.DELAY_SECONDS = 0; main()"


@requires_linux
@pytest.mark.parametrize(
    ("arguments", "is_shown"), [("predict result -", True), ("find - -q -o quiet", False)]
)
def test_command_shows_progress_on_a_terminal(workspace, arguments, is_shown):
    controller, terminal = os.openpty()
    command = [sys.executable, "-c", RUN_WITHOUT_DELAY, *arguments.split()]
    streams = {"input": format_fasta(POSITIVES), "stdout": subprocess.PIPE, "stderr": terminal}
    process = subprocess.run(command, cwd=workspace, text=True, check=True, **streams)
    os.write(terminal, b"end")
    text = b""
    while not text.endswith(b"end"):
        text += os.read(controller, 1 << 16)
    os.close(terminal)
    os.close(controller)
    assert (b"\rdeme: 0 s: " in text) == is_shown
    assert "deme: " not in process.stdout
