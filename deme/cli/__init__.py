"""The ``deme`` command. All slow imports are lazy, so that they occur where Ctrl-C is handled."""

import atexit
import gc
import os
import sys
lazy from contextlib import suppress

lazy from deme._signals import Terminated, raise_on_termination
lazy from deme._threads import disable_blas_threads
lazy from deme.cli.dispatch import run_command_line
lazy from deme.cli.startup import preload_modules


def main() -> None:
    """Run the command line, and exit with its status: after a signal, 128 plus the signal's number."""
    # Imports create many objects and no garbage, so frequent collection only slows the start.
    gc.set_threshold(200_000)
    status: int | None = None

    @atexit.register  # Registered first, so it runs after the libraries' handlers.
    def skip_interpreter_teardown() -> None:
        """Exit without deallocating every module, which would add several milliseconds."""
        if status is not None:
            os._exit(status)

    try:
        with raise_on_termination():
            preload_modules("click", "pathlib")
            disable_blas_threads()
            status = run_command_line()
    except KeyboardInterrupt as error:
        status, message = 130, "interrupted"
        if isinstance(error, Terminated):
            status, message = 128 + error.signal, f"terminated by {error.signal.name}"
        with suppress(OSError):  # After SIGHUP, the terminal can be closed.
            print(f"deme: error: {message}", file=sys.stderr)
    sys.exit(status)
