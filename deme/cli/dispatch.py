"""The command group, and the conversion of errors to one line and an exit status."""

import errno
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import cache
from importlib import import_module
from typing import Any

import click

from deme import __version__
from deme._signals import Terminated
from deme.cli.progress import show_progress
from deme.cli.startup import preload_modules
from deme.exceptions import DemeError, ParameterError
lazy from deme.kernels import cpu

# Each is a module of this package that defines `command`.
COMMAND_NAMES = "find", "predict", "scan", "variants", "match", "enrich", "logo", "batch", "example"
SEARCH_COMMAND_NAMES = "find", "enrich", "batch", "example"


class _LazyCommands(Mapping[str, click.Command]):
    """The commands by name. Each is imported on first access."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in COMMAND_NAMES:
            raise KeyError(name)
        return _load_command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMAND_NAMES)

    def __len__(self) -> int:
        return len(COMMAND_NAMES)


class CommandGroup(click.Group):
    """A group that lists its commands in the given order, and names options in parameter errors."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Terminated as error:  # click would write a line feed, which fails on a closed terminal.
            raise click.Abort from error
        except ParameterError as error:
            for option in self.commands[str(ctx.invoked_subcommand)].params:
                if isinstance(option, click.Option) and option.name == error.parameter:
                    raise ParameterError(max(option.opts, key=len), error.message) from None
            raise


@cache
def _load_command(name: str) -> click.Command:
    """Import a command. It will preload NumPy and, without --quiet or --verbose, show a status line."""
    command: click.Command = import_module(f"deme.cli.{name}").command
    callback: Any = command.callback

    def run_with_progress(**arguments: Any) -> Any:
        preload_modules("numpy")
        if name in SEARCH_COMMAND_NAMES:
            preload_modules("random", "logging")
            cpu.retain_freed_memory()
        is_hidden = arguments.get("quiet") or click.get_current_context().meta.get("deme.verbose")
        with show_progress() if sys.stderr.isatty() and not is_hidden else nullcontext():
            return callback(**arguments)

    command.callback = run_with_progress
    return command


@click.group(
    cls=CommandGroup,
    commands=_LazyCommands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="deme")
def cli() -> None:
    """Find the motifs that distinguish one set of DNA, RNA or protein sequences from another."""


@cli.result_callback()
def _flush_stdout(_: object) -> None:
    """Flush here, so that a full disk or a closed pipe is handled before the interpreter exits."""
    sys.stdout.flush()


class _ClosedStdout(io.RawIOBase):
    """A replacement for a stdout that was closed at start-up. It fails only if it is written to."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        raise OSError(errno.EBADF, "the stream is closed", "stdout")


def _configure_standard_streams() -> None:
    """Replace the streams that are closed, which Python sets to None, and make stdout UTF-8."""
    if sys.stdin is None:
        sys.stdin = io.TextIOWrapper(io.BytesIO())
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_ClosedStdout()))
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")


def run_command_line() -> int:
    """Run the command in ``sys.argv``, and return the exit status."""
    _configure_standard_streams()
    try:
        return cli.main(prog_name="deme", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        return _report_error(error.format_message(), error.exit_code)
    except click.Abort as error:
        raise error.__cause__ or KeyboardInterrupt from None
    except DemeError as error:
        return _report_error(str(error))
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        )
    except MemoryError:
        return _report_error("out of memory")
    finally:
        with suppress(OSError):  # Otherwise a failed write is retried at exit.
            sys.stdout.close()


def _report_error(message: str, status: int = 1) -> int:
    click.echo(f"deme: error: {' '.join(message.splitlines())}", err=True)
    return status
