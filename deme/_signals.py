"""Conversion of termination signals to an exception, so that `finally` blocks remove partial output."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP was received. `signal` says which."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)


@contextmanager
def raise_on_termination() -> Iterator[None]:
    """Make the first SIGTERM or SIGHUP raise `Terminated`, unless it is ignored, as under ``nohup``."""
    is_terminated = False

    def handle_signal(number: int, frame: object) -> None:
        nonlocal is_terminated
        if not is_terminated:  # A second signal must not interrupt the clean-up.
            is_terminated = True
            raise Terminated(number)

    numbers = [number for number in TERMINATION_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, handle_signal)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
