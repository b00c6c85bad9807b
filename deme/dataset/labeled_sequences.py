"""Labeled sequences in the layout that the kernels read."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import BoolArray, Int64Array, UInt8Array, compute_offsets
from deme._dataclasses import frozen_dataclass
from deme.core.alphabets import Alphabet
from deme.core.sequences import Sequences
from deme.kernels import sequence_ops


def get_kmer_length(alphabet: Alphabet) -> int:
    """Return the number of residues that one k-mer code, and thus one table lookup, covers."""
    return 4 if alphabet.is_nucleotide else 2


@frozen_dataclass()
class LabeledSequences:
    """Encoded sequences with binary labels.

    Attributes
    ----------
    alphabet : Alphabet
    both_strands : bool
        Whether a site can lie on the reverse strand.
    codes : ndarray of uint8, shape (residue count,)
        Sequence i is ``codes[offsets[i]:offsets[i + 1]]``. ``alphabet.size`` is the unknown residue.
    offsets : ndarray of int64, shape (n + 1,)
    labels : ndarray of bool, shape (n,)
        True for positives.
    threads : int
        Number of threads for the kernels.
    """

    alphabet: Alphabet
    both_strands: bool
    codes: UInt8Array
    offsets: Int64Array
    labels: BoolArray
    threads: int = 1

    @classmethod
    def from_subset(
        cls,
        source: Sequences | LabeledSequences,
        both_strands: bool,
        indices: Int64Array,
        labels: BoolArray,
        threads: int,
    ) -> Self:
        """Copy the sequences of `source` at `indices`. `labels` has one element per index."""
        offsets = compute_offsets(source.lengths[indices])
        codes = sequence_ops.gather_codes(source.codes, source.offsets[indices], offsets)
        return cls(source.alphabet, both_strands, codes, offsets, labels, threads)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def lengths(self) -> Int64Array:
        """The length of each sequence."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def kmers(self) -> NDArray[np.uint16]:
        """The code of the k-mer that starts at each position, in base ``alphabet.size + 1``."""
        kmers = np.empty(len(self.codes), np.uint16)
        sequence_ops.encode_kmers(self.codes, self.alphabet.size + 1, get_kmer_length(self.alphabet), kmers)
        return kmers

    @property
    def positive_count(self) -> int:
        """The number of positives."""
        return int(np.count_nonzero(self.labels))

    @property
    def negative_count(self) -> int:
        """The number of negatives."""
        return len(self) - self.positive_count

    def as_sequences(self) -> Sequences:
        """Return a view as `Sequences` with empty names."""
        return Sequences(self.alphabet, self.codes, self.offsets, ("",) * len(self))

    def count_residues(self) -> Int64Array:
        """Return the counts of the known residues, with shape (n, alphabet size)."""
        return sequence_ops.count_residues(self.codes, self.offsets, self.alphabet.size)

    def find_sequence_indices(self, positions: Int64Array) -> Int64Array:
        """Return the index of the sequence that contains each of the `positions` in `codes`."""
        return self.offsets.searchsorted(positions, "right") - 1

    def get_slice(self, start: int, stop: int) -> Self:
        """Return a view of the sequences with indices in ``range(start, stop)``."""
        positions = slice(self.offsets[start], self.offsets[stop])
        return replace(
            self,
            codes=self.codes[positions],
            offsets=self.offsets[start : stop + 1] - positions.start,
            labels=self.labels[start:stop],
        )

    def get_head(self, residue_count: float) -> Self:
        """Return a view of the fewest leading sequences with `residue_count` residues in total, or all."""
        if residue_count >= len(self.codes):
            return self
        return self.get_slice(0, int(self.offsets.searchsorted(math.ceil(residue_count))))

    def get_interval(self, start: int, stop: int) -> Self:
        """Return a view of the residues from `start` to `stop` of the only sequence."""
        codes = self.codes[start:stop]
        return replace(self, codes=codes, offsets=np.array([0, len(codes)]))

    def take(self, indices: Int64Array) -> Self:
        """Return a copy of the sequences at `indices`."""
        return self.from_subset(self, self.both_strands, indices, self.labels[indices], self.threads)

    def take_centers(self, fraction: float) -> Self:
        """Return a copy of the central `fraction` of each sequence."""
        margins = (self.lengths * (1 - fraction) / 2).astype(np.int64)
        offsets = compute_offsets(self.lengths - 2 * margins)
        return replace(
            self,
            codes=sequence_ops.gather_codes(self.codes, self.offsets[:-1] + margins, offsets),
            offsets=offsets,
        )

    def mask_windows(self, starts: Int64Array, width: int) -> Self:
        """Return a copy with the unknown residue in the `width` positions from each offset in `starts`."""
        codes = self.codes.copy()
        for column in range(width):
            codes[column:][starts] = self.alphabet.size
        return replace(self, codes=codes)
