"""Reader of UCSC's 2bit format (https://genome.ucsc.edu/FAQ/FAQformat.html#format7).

py2bit is not used because it has no wheel for Python 3.15.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator
from typing import IO, Literal

import numpy as np

from deme.exceptions import ParseError

# The signature, as the first four bytes of a file of each byte order.
BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"\x43\x27\x41\x1a": "little",
    b"\x1a\x41\x27\x43": "big",
}
# The four ASCII bases that each byte value encodes, most significant bits first.
BASES_BY_BYTE = (
    np.frombuffer(b"TCAG", np.uint8)[np.arange(256)[:, None] >> [6, 4, 2, 0] & 3].ravel().view("S4")
)

type _Runs = tuple[memoryview, memoryview]  # sorted starts and ends of the runs of N, or of lower case


class TwoBitReader:
    """Random access to an open 2bit file.

    Parameters
    ----------
    handle : binary file
        Seekable, and starting with a key of `BYTE_ORDERS`.
    source : str
        Name of the file in messages.
    keep_case : bool
        Whether soft-masked bases are returned in lower case.

    Attributes
    ----------
    names : list of str
        Chromosome names.
    lengths : list of int
        Chromosome lengths in bases.
    """

    def __init__(self, handle: IO[bytes], source: str, keep_case: bool) -> None:
        self._handle, self._source, self._keep_case = handle, source, keep_case
        self._file_size = handle.seek(0, os.SEEK_END)
        handle.seek(0)
        self._byte_order = BYTE_ORDERS[self._read_bytes(4)]
        version, chromosome_count, _ = self._read_integer(), self._read_integer(), self._read_integer()
        self._validate_structure(version <= 1 and chromosome_count > 0)
        self.names, self._record_offsets = [], []
        for _ in range(chromosome_count):
            self.names.append(self._read_bytes(self._read_integer(1)).decode(errors="replace"))
            self._record_offsets.append(self._read_integer(8 if version else 4))
        self.lengths = []
        for offset in self._record_offsets:
            self._validate_structure(offset < self._file_size)
            handle.seek(offset)
            self.lengths.append(self._read_integer())
            self._validate_structure(offset + self.lengths[-1] // 4 < self._file_size)
        self._records: dict[int, tuple[_Runs, _Runs, int]] = {}

    def read_interval(self, chromosome: int, start: int, end: int) -> bytes:
        """Return the ASCII bases from the 0-based `start` to `end` of the chromosome with that index."""
        if chromosome not in self._records:
            self._handle.seek(self._record_offsets[chromosome] + 4)
            unknown_runs, masked_runs = self._read_runs(), self._read_runs(skip=not self._keep_case)
            self._records[chromosome] = unknown_runs, masked_runs, self._handle.tell() + 4
        unknown_runs, masked_runs, packed_offset = self._records[chromosome]
        self._handle.seek(packed_offset + start // 4)
        packed = np.frombuffer(self._read_bytes((end + 3) // 4 - start // 4), np.uint8)
        bases = BASES_BY_BYTE.take(packed).view(np.uint8)[start % 4 : start % 4 + end - start]
        for run in _find_runs(unknown_runs, start, end):
            bases[run] = ord("N")
        for run in _find_runs(masked_runs, start, end):
            bases[run] |= ord("a") - ord("A")
        return bases.tobytes()

    def _read_runs(self, skip: bool = False) -> _Runs:
        size = 8 * self._read_integer()
        self._handle.seek(size if skip else 0, os.SEEK_CUR)
        values = np.frombuffer(
            self._read_bytes(0 if skip else size), np.dtype("u4").newbyteorder(self._byte_order)
        )
        starts, lengths = values.astype(np.uint32).reshape(2, -1)
        return starts.data, (starts + lengths).data

    def _read_integer(self, size: int = 4) -> int:
        return int.from_bytes(self._read_bytes(size), self._byte_order)

    def _read_bytes(self, size: int) -> bytes:
        self._validate_structure(size <= self._file_size)
        data = self._handle.read(size)
        self._validate_structure(len(data) == size)
        return data

    def _validate_structure(self, condition: bool) -> None:
        if not condition:
            raise ParseError(self._source, "the 2bit file is truncated or corrupt")


def _find_runs(runs: _Runs, start: int, end: int) -> Iterator[slice]:
    """Yield the runs that overlap an interval, relative to its `start`."""
    starts, ends = runs
    for index in range(bisect_right(ends, start), bisect_right(starts, end - 1)):
        yield slice(max(starts[index] - start, 0), max(ends[index] - start, 0))
