"""Sequence names: decoding on demand, and renaming of repeats."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Int64Array
from deme.kernels import delimited_parser
from deme.notes import Note, NoteKind, format_count

MAX_REGISTERED_NAMES = 25_000_000  # later names are compared with these, and within their batch


class PackedNames(Sequence[str]):
    """Names in one UTF-8 buffer, each followed by a line feed. An empty name becomes ``seq<number>``.

    `first_number` is the 1-based record number of the first name. `indices` selects among the `count` names.
    """

    def __init__(
        self, data: bytes, count: int, first_number: int = 1, indices: Int64Array | None = None
    ) -> None:
        self.data, self._count, self._first_number, self._indices = data, count, first_number, indices

    @cached_property
    def _names(self) -> list[str]:
        names = self.data.decode(errors="replace").split("\n")[:-1]
        indices = range(self._count) if self._indices is None else self._indices.tolist()
        return [names[index] or f"seq{index + self._first_number}" for index in indices]

    @cached_property
    def _line_offsets(self) -> Int64Array:
        """The offset of each line of `data`, followed by the length of `data`."""
        return np.append(0, np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1)

    def get_spans(self, indices: NDArray[Any]) -> tuple[Int64Array, Int64Array]:
        """Return the start and the exclusive end in `data` of the names with these 0-based `indices`."""
        lines = indices if self._indices is None else self._indices[indices]
        return self._line_offsets[lines], self._line_offsets[1:][lines] - 1

    def take(self, indices: Int64Array) -> PackedNames:
        """Return the names with these 0-based `indices`, without decoding them."""
        indices = indices if self._indices is None else self._indices[indices]
        return PackedNames(self.data, self._count, self._first_number, indices)

    def __len__(self) -> int:
        return self._count if self._indices is None else len(self._indices)

    def __getitem__(self, index: Any) -> Any:
        return self._names[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._names == list(other)

    def __repr__(self) -> str:
        return repr(self._names)


class NameRegistry:
    """Makes the names of one input unique, across its batches.

    A repeated name gets ``~`` and its 1-based record number. Names are compared by 64-bit hash, which
    takes 8 bytes per name and no Python object.
    """

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []  # sorted, and each over twice as long as the next
        self._record_count = 0

    def rename_repeats(self, names: Sequence[str], source: str) -> tuple[Sequence[str], list[Note]]:
        """Return the next batch's names, and a note that counts the renamed ones if there are any."""
        first_number = self._record_count + 1
        self._record_count += len(names)
        if isinstance(names, PackedNames) and len(names.data) == len(names):
            return names, []  # all are numbered
        repeats, hashes = self._find_repeats(names)
        notes = []
        if repeats:
            example = f"{names[repeats[0]][:40]}~{first_number + repeats[0]}"
            message = f"{source}: {format_count(len(repeats), 'repeated name')} made unique, as in {example}"
            notes.append(Note(NoteKind.RENAMED, len(repeats), message))
        while repeats:  # a new name may itself be in use
            names = list(names)
            for index in repeats:
                names[index] += f"~{first_number + index}"
            repeats, hashes = self._find_repeats(names)
        if first_number <= MAX_REGISTERED_NAMES:
            while self._runs and len(self._runs[-1]) <= 2 * len(hashes):
                hashes = np.sort(np.concatenate([self._runs.pop(), hashes]), kind="stable")
            self._runs += [hashes] if len(hashes) else []
        return names, notes

    def _find_repeats(self, names: Sequence[str]) -> tuple[list[int], NDArray[np.uint64]]:
        """Return the indices of the names that occurred before, and the sorted hashes of all."""
        hashes = (
            delimited_parser.hash_lines(names.data, len(names)) if isinstance(names, PackedNames) else None
        )
        if hashes is None or not hashes.all():
            data = "".join([name.replace("\n", "\r") + "\n" for name in names]).encode(errors="replace")
            hashes = delimited_parser.hash_lines(data, len(names))
        sorted_hashes = np.sort(hashes)
        is_repeat = np.zeros(len(names), bool)
        is_repeat[1:] = sorted_hashes[1:] == sorted_hashes[:-1]
        for run in self._runs:
            is_repeat |= run[np.searchsorted(run, sorted_hashes) % len(run)] == sorted_hashes
        repeats = np.sort(np.argsort(hashes, kind="stable")[is_repeat]).tolist() if is_repeat.any() else []
        return repeats, sorted_hashes
