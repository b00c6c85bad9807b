"""Opening of inputs: paths, stdin and open files, compressed or not."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any
lazy import bz2
lazy import lzma
lazy from compression import zstd

lazy from isal import igzip

from deme.exceptions import DemeError, ParseError
from deme.io.paths import FilePath, expand_path

type Input = FilePath | IO[Any]

LOOKAHEAD_SIZE = 1 << 16
MAX_TEXT_SIZE = 200_000_000
# Sequences compress about fourfold. A chromosome's leading run of N compresses far better, but is shorter
# than EXPANSION_ALLOWANCE.
MAX_EXPANSION_RATIO = 100
EXPANSION_ALLOWANCE = 256 << 20
UNSUPPORTED_FORMATS = frozendict(
    {
        (
            b"pk\x03\x04",
            b"\xd0\xcf\x11\xe0",
            b"{\\rtf",
        ): "a zip archive or an office document: save it as plain text",
        (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text: save it as UTF-8",
        (b"\x63\x27\x61\x1a", b"\x1a\x61\x27\x63"): "a 2bit file, which is read only as a genome",
        (b"<!doctype html", b"<html"): "a web page: download the file itself",
    }
)


def get_source_name(source: Input) -> str:
    """Return the name of an input in messages: its path, ``"stdin"`` or ``"input"``."""
    if isinstance(source, str | os.PathLike):
        return "stdin" if source == "-" else os.fspath(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) and name else "input"


class _ByteReader(io.RawIOBase):
    """Reads bytes from a text or binary file, counts them, and converts failures to `ParseError`.

    `head` holds the first `LOOKAHEAD_SIZE` bytes, also of a pipe. `compressed` is the reader that `file`
    decompresses, if any.
    """

    def __init__(self, file: Any, source: str, compressed: _ByteReader | None = None) -> None:
        self._file, self._source, self._compressed = file, source, compressed
        self.byte_count, self.head = 0, b""
        while len(self.head) < LOOKAHEAD_SIZE and (data := self._read_bytes(LOOKAHEAD_SIZE)):
            self.head += data
        self._pending = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._pending or self._read_bytes(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size], self._pending = data[:size], data[size:]
        return size

    def _read_bytes(self, size: int) -> bytes:
        compressed_count = self._compressed.byte_count if self._compressed else self.byte_count
        if self.byte_count > EXPANSION_ALLOWANCE + MAX_EXPANSION_RATIO * compressed_count:
            message = f"expands more than {MAX_EXPANSION_RATIO}-fold, like a decompression bomb"
            raise ParseError(self._source, f"{message}: decompress it first if it is valid")
        try:
            data = self._file.read(size)
        except DemeError, MemoryError:
            raise
        except EOFError:
            message = "the compressed file is truncated: copy or download it again"
            raise ParseError(self._source, message) from None
        except UnicodeError:
            raise ParseError(self._source, "not text: pass its path, or open it in binary mode") from None
        except Exception as error:  # each decompressor has its own exception class
            raise ParseError(self._source, f"damaged or unreadable: {error}") from None
        self.byte_count += len(data)
        return data.encode(errors="replace") if isinstance(data, str) else data


def _select_decompressor(head: bytes) -> Callable[[IO[bytes]], Any] | None:
    """Return the function that opens a compressed stream which starts with `head`, or None."""
    # xopen does this too, but imports every decompressor, which adds 20 ms to a command.
    if head.startswith(b"\x1f\x8b"):
        return igzip.open
    if head.startswith(b"BZh") and head[3:4].isdigit():
        return bz2.open
    if head.startswith(b"\xfd7zXZ"):
        return lzma.open
    return zstd.open if head.startswith(b"\x28\xb5\x2f\xfd") else None


@contextmanager
def open_input(source: Input) -> Iterator[io.BufferedReader]:
    """Open an input as a binary stream, and decompress gzip, bzip2, xz and zstd.

    Parameters
    ----------
    source : str, path-like or file
        A path, ``"-"`` for stdin, or an open file in text or binary mode, which is left open.

    Yields
    ------
    io.BufferedReader
        Its first ``peek()`` returns at least `LOOKAHEAD_SIZE` bytes, or the whole input.
    """
    name = get_source_name(source)
    with ExitStack() as stack:
        if not isinstance(source, str | os.PathLike):
            file = source
        elif source == "-":
            file = getattr(sys.stdin, "buffer", sys.stdin)
        else:
            try:
                file = stack.enter_context(expand_path(source).open("rb"))
            except FileNotFoundError:
                raise ParseError(name, "no such file") from None
            except (OSError, ValueError) as error:
                raise ParseError(name[:200], str(getattr(error, "strerror", error)).lower()) from None
        if not hasattr(file, "read"):
            raise ParseError(name, f"expected a path or an open file, not {type(file).__name__}")
        reader = _ByteReader(file, name)
        if open_compressed := _select_decompressor(reader.head):
            decompressor = stack.enter_context(open_compressed(io.BufferedReader(reader)))
            reader = _ByteReader(decompressor, name, reader)
        for signatures, description in UNSUPPORTED_FORMATS.items():
            if reader.head[:512].lstrip().lower().startswith(signatures):
                raise ParseError(name, f"this is {description}")
        if b"\0" in reader.head[:512]:
            raise ParseError(name, "not plain text (a binary file, or UTF-16)")
        yield io.BufferedReader(reader, 2 * LOOKAHEAD_SIZE)


def read_bytes(stream: io.BufferedReader, source: str, max_size: int = MAX_TEXT_SIZE) -> bytes:
    """Return the rest of `stream`. Raise `ParseError` for `source` if it exceeds `max_size` bytes."""
    data = bytearray()
    while chunk := stream.read(1 << 20):
        data += chunk
        if len(data) > max_size:
            raise ParseError(source, f"larger than the limit of {max_size:,} bytes")
    return data.take_bytes()


def decode_text(data: bytes) -> str:
    """Decode UTF-8 without its byte order mark, and convert all line ends to line feeds."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def read_text(source: Input, max_size: int = MAX_TEXT_SIZE) -> str:
    """Return the text of an input of at most `max_size` bytes. See `open_input` and `decode_text`."""
    with open_input(source) as stream:
        return decode_text(read_bytes(stream, get_source_name(source), max_size))
