"""The status line that a long command shows on a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import IO, Any
lazy import shutil

DELAY_SECONDS = 2.0
REFRESH_SECONDS = 0.5

_stage = "working"


def report_progress(stage: str) -> None:
    """Set the text of the status line, such as ``"scanned 2,000,000 sequences"``."""
    global _stage
    _stage = stage


class StatusLine:
    """A line with the current stage and the elapsed time, which is erased before any other output."""

    def __init__(self, terminal: IO[str]) -> None:
        self.terminal = terminal
        self.lock = threading.RLock()
        self.stopped = threading.Event()
        self.drawn_length = 0
        self.is_line_incomplete = False

    def draw_until_stopped(self) -> None:
        start_time, timeout = time.monotonic(), DELAY_SECONDS
        while not self.stopped.wait(timeout):
            timeout = REFRESH_SECONDS
            text = f"deme: {time.monotonic() - start_time:.0f} s: {_stage} ..."
            with self.lock:
                if not self.is_line_incomplete:
                    self.draw_text(text[: shutil.get_terminal_size().columns - 1])

    def draw_text(self, text: str) -> None:
        if text or self.drawn_length:
            with suppress(OSError):  # The terminal can be closed while the command runs.
                self.terminal.write(f"\r{text:{self.drawn_length}}\r")
                self.terminal.flush()
            self.drawn_length = len(text)


class _ErasingStream:
    """A proxy for a stream that erases the status line before each write to a terminal.

    A blocked write, such as to a pager, holds the lock and so suspends the status line.
    """

    def __init__(self, stream: IO[Any], status_line: StatusLine) -> None:
        self._stream, self._status_line, self._is_terminal = stream, status_line, stream.isatty()

    def write(self, text: str | bytes) -> int:
        with self._status_line.lock:
            if not self._is_terminal:
                return self._stream.write(text)
            self._status_line.draw_text("")
            count = self._stream.write(text)
            self._stream.flush()
            if text:
                self._status_line.is_line_incomplete = text[-1:] not in ("\n", b"\n")
            return count

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._stream, name)
        return _ErasingStream(value, self._status_line) if name == "buffer" else value


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a status line on stderr, which must be a terminal, after `DELAY_SECONDS`."""
    status_line = StatusLine(sys.stderr)
    stderr: Any = _ErasingStream(sys.stderr, status_line)
    stdout: Any = _ErasingStream(sys.stdout, status_line)
    thread = threading.Thread(target=status_line.draw_until_stopped, daemon=True)
    thread.start()
    try:
        with redirect_stderr(stderr), redirect_stdout(stdout):
            yield
    finally:
        status_line.stopped.set()
        thread.join()
        status_line.draw_text("")
