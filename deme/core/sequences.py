"""A set of encoded sequences."""

from collections.abc import Iterator, Sequence
from dataclasses import field

import numpy as np

from deme._arrays import Int64Array, UInt8Array
from deme._dataclasses import frozen_dataclass
from deme.core.alphabets import Alphabet
from deme.core.regions import Regions
from deme.exceptions import ParameterError
from deme.notes import Note


@frozen_dataclass(is_public=True)
class Sequences:
    """A set of encoded sequences. Iteration yields each one as an upper-case string.

    Attributes
    ----------
    alphabet : Alphabet
        Alphabet of the codes.
    codes : ndarray of uint8, shape (residue_count,)
        Concatenated sequences. Sequence ``i`` is ``codes[offsets[i]:offsets[i + 1]]``.
    offsets : ndarray of int64, shape (sequence_count + 1,)
        CSR offsets into `codes`.
    names : sequence of str
        Name of each sequence.
    source : str
        Name of the input in messages.
    regions : Regions or None
        Genomic interval of each sequence, if it was extracted from a genome.
    notes : tuple of Note
        What was dropped or reinterpreted during reading.
    padding_count : int
        Number of padding and gap characters, which are encoded as unknown residues.
    """

    alphabet: Alphabet
    codes: UInt8Array = field(repr=False)
    offsets: Int64Array = field(repr=False)
    names: Sequence[str] = field(repr=False)
    source: str = "sequences"
    regions: Regions | None = field(default=None, repr=False)
    notes: tuple[Note, ...] = ()
    padding_count: int = 0

    def __post_init__(self) -> None:
        # The kernels index by these arrays without checking them again.
        for name, array, dtype in ("codes", self.codes, np.uint8), ("offsets", self.offsets, np.int64):
            if not (isinstance(array, np.ndarray) and array.dtype == dtype and array.ndim == 1):
                raise ParameterError(name, f"must be a 1-dimensional {dtype.__name__} array")
        object.__setattr__(self, "codes", np.ascontiguousarray(self.codes))
        object.__setattr__(self, "offsets", np.ascontiguousarray(self.offsets))
        if len(self.offsets) != len(self.names) + 1 or self.offsets[0] or self.offsets[-1] != len(self.codes):
            raise ParameterError("offsets", "must have len(names) + 1 elements, from 0 to len(codes)")
        if self.lengths.min(initial=0) < 0:
            raise ParameterError("offsets", "must not decrease")
        if self.codes.max(initial=0) > self.alphabet.size:
            raise ParameterError("codes", f"must not exceed the alphabet size, {self.alphabet.size}")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        for start, end in zip(self.offsets[:-1], self.offsets[1:], strict=True):
            yield self.alphabet.decode(self.codes[start:end])

    @property
    def lengths(self) -> Int64Array:
        """Length of each sequence in residues, with shape (sequence_count,)."""
        return np.diff(self.offsets)
