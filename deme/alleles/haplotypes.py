"""The reference and alternative sequence around each variant, and the windows that it changes."""

from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Int64Array, UInt8Array, compute_offsets
from deme.alleles.vcf import AlleleChunk, VcfReader
from deme.core.alphabets import DNA
from deme.core.sequences import Sequences
from deme.exceptions import ParseError
from deme.genome.reference import Genome
from deme.kernels import intervals
from deme.notes import NoteKind

# Another assembly disagrees with about 75% of the records. The allowance keeps small files from failing.
MAX_MISMATCH_FRACTION = 0.1
MISMATCH_ALLOWANCE = 4
MAX_NAMES_IN_MESSAGE = 3

MISMATCH = NoteKind.REFERENCE_MISMATCH, "records skipped whose REF differs from the genome or lies outside it"
UNKNOWN_CHROMOSOME = NoteKind.DROPPED, "records skipped whose chromosome is not in the genome"
UNKNOWN_BASE = NoteKind.UNKNOWN_RESIDUES, "records skipped that lie on an unknown base of the genome"


class Haplotypes(NamedTuple):
    """Both alleles of n variants with their flanks. In each array, row 0 is REF and row 1 is ALT.

    Attributes
    ----------
    sequences : Sequences
        The n reference sequences, followed by the n alternative ones.
    chunk_indices : int64 array of shape (n,)
        Index of each variant in its `AlleleChunk`.
    change_starts, change_ends : int64 arrays of shape (2, n)
        Half-open interval of ``sequences.codes`` that is left after trimming the bases that both alleles
        share. It is empty for the shorter allele of a pure insertion or deletion.
    """

    sequences: Sequences
    chunk_indices: Int64Array
    change_starts: Int64Array
    change_ends: Int64Array

    def find_window_ranges(self, variants: Int64Array, widths: Int64Array) -> tuple[Int64Array, Int64Array]:
        """Return the first and last start of the windows to compare, each with shape (2, len(variants)).

        These windows overlap the change, or span it if it is empty. An indel in a tandem repeat can leave a
        window of the longer allele intact in the shorter one, whose range is then extended to include it.
        """
        codes, offsets = self.sequences.codes, self.sequences.offsets
        starts, ends = offsets[:-1].reshape(2, -1)[:, variants], offsets[1:].reshape(2, -1)[:, variants]
        change_starts, change_ends = self.change_starts[:, variants], self.change_ends[:, variants]
        first, last = (
            np.maximum(change_starts - widths + 1, starts),
            np.minimum(change_ends - 1, ends - widths),
        )
        prefix_ends = change_starts + count_matches(codes, change_starts, 1, (ends - change_starts).min(0))
        suffix_starts = change_ends - count_matches(codes, change_ends - 1, -1, (change_ends - starts).min(0))
        other_first, other_last = (first - ends)[::-1] + ends, (last - starts)[::-1] + starts
        return (
            np.minimum(first, np.maximum(other_first, suffix_starts)),
            np.maximum(last, np.minimum(other_last, prefix_ends - widths)),
        )


class HaplotypeBuilder:
    """Checks variants against `genome`, and extracts haplotypes for motifs of up to `max_width` positions.

    Skipped records are counted in ``reader.skip_counts``.
    """

    def __init__(self, genome: Genome, reader: VcfReader, max_width: int) -> None:
        self.genome, self.reader, self.max_width = genome, reader, max_width
        self.code_table = DNA.build_code_table().tobytes()
        self.checked_count = 0
        self.first_mismatch_line: int | None = None
        self.chromosome_indices: dict[str, int] = {}

    def build_haplotypes(self, chunk: AlleleChunk) -> Haplotypes:
        """Return the haplotypes of the alleles whose REF agrees with the genome."""
        names = chunk.decode_column("chromosome")
        for name in names.values:
            if name not in self.chromosome_indices:
                self.chromosome_indices[name] = self.genome.find_chromosome(name)
        chromosomes = np.array([self.chromosome_indices[name] for name in names.values], np.int64)[
            names.indices
        ]
        ref_codes, ref_offsets = self._encode_alleles(chunk, "ref")
        alt_codes, alt_offsets = self._encode_alleles(chunk, "alt")
        lengths = np.diff([ref_offsets, alt_offsets])
        starts, chromosome_lengths = chunk.rows["position"] - 1, self.genome.lengths[chromosomes]
        ends = starts + lengths[0]
        is_inside = (chromosomes >= 0) & (starts >= 0) & (ends <= chromosome_lengths)

        # An indel gets longer flanks, for the windows that `find_window_ranges` adds.
        flanks = self.max_width - 1 + np.minimum(abs(lengths[0] - lengths[1]), self.max_width)
        left, right = (
            np.minimum(flanks, starts) * is_inside,
            np.minimum(flanks, chromosome_lengths - ends) * is_inside,
        )
        text = self.genome.fetch_bases(
            chromosomes[is_inside], (starts - left)[is_inside], (ends + right)[is_inside]
        )
        contexts = self._encode_text(text)
        context_offsets = compute_offsets((left + lengths[0] + right) * is_inside)[:-1]

        genome_codes = np.full(len(ref_codes), DNA.size, np.uint8)
        _copy_intervals(
            contexts, context_offsets + left, lengths[0] * is_inside, genome_codes, ref_offsets[:-1]
        )
        is_known = np.maximum(genome_codes, ref_codes) < DNA.size
        is_mismatch = np.logical_or.reduceat((genome_codes != ref_codes) & is_known, ref_offsets[:-1])
        is_mismatch |= (chromosomes >= 0) & ~is_inside
        is_unknown = np.logical_and.reduceat(genome_codes == DNA.size, ref_offsets[:-1]) & is_inside
        self._count_records(chunk.rows["line_index"] + 1, chromosomes < 0, is_mismatch, is_unknown)

        indices = np.flatnonzero(is_inside & ~is_mismatch & ~is_unknown)
        lengths, left, right, sources = (
            lengths[:, indices],
            left[indices],
            right[indices],
            context_offsets[indices],
        )
        offsets = compute_offsets((left + lengths + right).ravel())
        codes, allele_starts = np.empty(offsets[-1], np.uint8), offsets[:-1].reshape(2, -1) + left
        allele_ends = allele_starts + lengths
        _copy_intervals(contexts, sources, left + lengths[0] + right, codes, allele_starts[0] - left)
        _copy_intervals(contexts, sources, left, codes, allele_starts[1] - left)
        _copy_intervals(alt_codes, alt_offsets[indices], lengths[1], codes, allele_starts[1])
        _copy_intervals(contexts, sources + left + lengths[0], right, codes, allele_ends[1])
        change_starts = allele_starts + count_matches(codes, allele_starts, 1, lengths.min(0))
        change_ends = allele_ends - count_matches(
            codes, allele_ends - 1, -1, (allele_ends - change_starts).min(0)
        )
        return Haplotypes(
            Sequences(DNA, codes, offsets, [""] * lengths.size), indices, change_starts, change_ends
        )

    def validate_totals(self) -> None:
        """Raise `ParseError` if the file has records, but none of them fits the genome."""
        if self.chromosome_indices and max(self.chromosome_indices.values()) < 0:
            names, genome_names = (
                ", ".join(list(values)[:MAX_NAMES_IN_MESSAGE])
                for values in (self.chromosome_indices, self.genome.names)
            )
            message = f"none of its chromosomes ({names}) is in {self.genome.source} ({genome_names})"
            raise ParseError(self.reader.name, message)
        self._validate_mismatch_count(max(self.checked_count - 1, 0))

    def _encode_alleles(self, chunk: AlleleChunk, name: str) -> tuple[UInt8Array, Int64Array]:
        starts, ends = chunk.rows[name].T
        offsets = compute_offsets(ends - starts)
        text = np.empty(offsets[-1], np.uint8)
        _copy_intervals(np.frombuffer(chunk.data, np.uint8), starts, ends - starts, text, offsets[:-1])
        return self._encode_text(text), offsets

    def _encode_text(self, text: UInt8Array) -> UInt8Array:
        return np.frombuffer(text.tobytes().translate(self.code_table), np.uint8)

    def _count_records(
        self,
        line_numbers: Int64Array,
        lacks_chromosome: BoolArray,
        is_mismatch: BoolArray,
        is_unknown: BoolArray,
    ) -> None:
        is_first_allele = np.diff(line_numbers, prepend=0) > 0
        for key, is_skipped in (
            (UNKNOWN_CHROMOSOME, lacks_chromosome),
            (MISMATCH, is_mismatch),
            (UNKNOWN_BASE, is_unknown),
        ):
            self.reader.skip_counts[key] += int(np.count_nonzero(is_first_allele & is_skipped))
        self.checked_count += int(np.count_nonzero(is_first_allele & ~lacks_chromosome & ~is_unknown))
        if self.first_mismatch_line is None and is_mismatch.any():
            self.first_mismatch_line = int(line_numbers[is_mismatch.argmax()])
        self._validate_mismatch_count(MISMATCH_ALLOWANCE + MAX_MISMATCH_FRACTION * self.checked_count)

    def _validate_mismatch_count(self, max_count: float) -> None:
        if (count := self.reader.skip_counts[MISMATCH]) > max_count:
            message = (
                f"REF differs from {self.genome.source} in {count:,} of {self.checked_count:,} records: "
                "the genome is probably another assembly, or REF and ALT are swapped"
            )
            raise ParseError(self.reader.name, message, self.first_mismatch_line)


def count_matches(codes: UInt8Array, starts: Int64Array, step: int, max_counts: Int64Array) -> Int64Array:
    """Count the equal codes from ``starts[0, i]`` and ``starts[1, i]`` on, in the direction `step`."""
    counts, active = np.zeros(len(max_counts), np.int64), np.flatnonzero(max_counts > 0)
    while len(active):
        first, second = codes[starts[:, active] + step * counts[active]]
        active = active[first == second]
        counts[active] += 1
        active = active[counts[active] < max_counts[active]]
    return counts


def _copy_intervals(
    source: UInt8Array,
    source_starts: Int64Array,
    lengths: Int64Array,
    target: UInt8Array,
    target_starts: Int64Array,
) -> None:
    source_starts, lengths, target_starts = map(np.ascontiguousarray, (source_starts, lengths, target_starts))
    intervals.copy_intervals(
        source, source_starts, lengths, np.zeros(len(lengths), np.uint8), target, target_starts
    )
