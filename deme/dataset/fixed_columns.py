"""Sequences of equal length: detection of an alignment, and of columns that the experiment holds fixed."""

from dataclasses import replace

import numpy as np

from deme._arrays import BoolArray, Float64Array, UInt8Array
from deme.core.sequences import Sequences
from deme.exceptions import ParameterError
from deme.notes import Note, NoteKind
lazy from deme.io.peptide_alignment import align_peptides, find_common_length

MAX_ANCHORED_LENGTH = 61
# Kullback-Leibler divergence of one column from the mean column, in nats, that indicates an alignment.
MIN_COLUMN_DIVERGENCE = 0.3
# A primer is a run of MIN_PRIMER_LENGTH columns in which this fraction of each class has the same residue.
MIN_PRIMER_LENGTH, MIN_PRIMER_IDENTITY = 8, 0.95
MIN_READ_COUNT, SAMPLED_READ_COUNT, MAX_READ_LENGTH = 10, 2_000, 2_000
# Phosphosites are selected for S, T or Y at the center.
MAX_CENTER_RESIDUE_COUNT = 3


def get_code_matrix(sequences: Sequences) -> UInt8Array:
    """Return the codes of sequences of equal length as a view of shape (sequence count, length)."""
    return sequences.codes.reshape(len(sequences), -1)


def count_column_residues(rows: UInt8Array, alphabet_size: int) -> Float64Array:
    """Count the known residues in each column of `rows`, with shape (length, alphabet_size)."""
    return np.array(
        [np.bincount(column, minlength=alphabet_size + 1)[:alphabet_size] for column in rows.T], float
    )


def resolve_anchored(
    sets: list[Sequences], anchored: bool | None, widths: tuple[int, int] | None
) -> tuple[bool, list[Sequences], list[Note]]:
    """Decide whether the sequences are an alignment, in which a motif has a fixed position.

    Parameters
    ----------
    sets : list of Sequences
        The positives and, if there are any, the negatives.
    anchored : bool or None
        The user's choice. With None, only peptides are tested for an alignment.
    widths : (int, int) or None
        The minimum and maximum motif width, if the user gave them.

    Returns
    -------
    anchored : bool
    sets : list of Sequences
        The input, in which a few aligned peptides of another length are padded or cropped.
    notes : list of Note

    Raises
    ------
    ParameterError
        If `anchored` is true, but the lengths differ, are too long or are outside `widths`.
    """
    input_sets, length = sets, _get_common_length(sets)
    if not length and anchored is not False and not sets[0].alphabet.is_nucleotide:
        length = find_common_length(np.concatenate([sequences.lengths for sequences in sets])) or 0
        length = length if find_common_length(sets[0].lengths) == length else 0
        if 0 < length <= MAX_ANCHORED_LENGTH:
            sets = [align_peptides(sequences, length)[0] for sequences in sets]
    has_valid_length = 0 < length <= MAX_ANCHORED_LENGTH
    fits_widths = not widths or widths[0] <= length <= widths[1]
    if anchored and not has_valid_length:
        lengths = np.concatenate([sequences.lengths for sequences in sets])
        raise ParameterError(
            "anchored",
            f"requires sequences of one length of at most {MAX_ANCHORED_LENGTH}, but the lengths are "
            f"{lengths.min()} to {lengths.max()}: pad the sequences with _",
        )
    if anchored and not fits_widths:
        raise ParameterError("width", f"must be omitted or include {length}, the width of an anchored motif")
    if anchored is not None or sets[0].alphabet.is_nucleotide:
        return bool(anchored), sets, []
    if not (
        has_valid_length
        and fits_widths
        and _is_alignment(replace(sets[0], padding_count=input_sets[0].padding_count))
    ):
        return False, input_sets, []
    message = f"read as aligned peptides of {length} residues (turn off anchored to search at every position)"
    return True, sets, [Note(NoteKind.ANCHORED, length, message)]


def mask_fixed_columns(sets: list[Sequences], anchored: bool) -> tuple[list[Sequences], list[Note]]:
    """Mask the columns that the experiment holds fixed: the anchor residues of an alignment, or primers.

    Parameters
    ----------
    sets : list of Sequences
        The positives and, if there are any, the negatives. They are not modified.
    anchored : bool
        Whether the sequences are an alignment.

    Returns
    -------
    sets : list of Sequences
        With the unknown residue in the fixed columns.
    notes : list of Note
    """
    is_fixed = _find_anchor_columns(sets) if anchored else _find_primer_columns(sets)
    if not is_fixed.any():
        return sets, []
    unknown_code, count = np.uint8(sets[0].alphabet.size), int(is_fixed.sum())
    masked_sets = [
        replace(sequences, codes=np.where(is_fixed, unknown_code, get_code_matrix(sequences)).ravel())
        for sequences in sets
    ]
    subject = f"position {is_fixed.argmax() + 1} is" if count == 1 else f"{count} positions are"
    message = f"{subject} fixed by how the sequences were selected, and excluded from the search"
    return masked_sets, [Note(NoteKind.FIXED_POSITIONS, count, message)]


def _get_common_length(sets: list[Sequences]) -> int:
    """Return the length of all sequences, or 0 if the lengths differ."""
    lengths = {int(extreme(sequences.lengths)) for sequences in sets for extreme in (np.min, np.max)}
    return lengths.pop() if len(lengths) == 1 else 0


def _is_alignment(peptides: Sequences) -> bool:
    """Return whether the peptides are padded, or the composition of a column differs from the mean."""
    if peptides.padding_count:
        return True
    counts = count_column_residues(get_code_matrix(peptides), peptides.alphabet.size)
    expected = np.outer(counts.sum(1), counts.sum(0)) / max(counts.sum(), 1)
    divergence = (counts * np.log(np.maximum(counts, 1) / np.maximum(expected, 1e-9))).sum(1)
    return bool(divergence.max() > MIN_COLUMN_DIVERGENCE * len(peptides) + peptides.alphabet.size)


def _find_anchor_columns(sets: list[Sequences]) -> BoolArray:
    """Find the constant columns and, without negatives, a center column with few distinct residues."""
    alphabet = sets[0].alphabet
    counts = count_column_residues(
        np.vstack([get_code_matrix(sequences) for sequences in sets]), alphabet.size
    )
    distinct_counts = np.count_nonzero(counts, 1)
    is_fixed = distinct_counts <= 1
    if len(sets) == 1 and not alphabet.is_nucleotide:
        # A modification symbol, as in RRAS*LP, occupies a column, so the center is also located without it.
        for columns in np.arange(len(counts)), np.flatnonzero(~is_fixed):
            if len(columns) % 2:
                center = columns[len(columns) // 2]
                is_fixed[center] = distinct_counts[center] <= MAX_CENTER_RESIDUE_COUNT
    return is_fixed


def _find_primer_columns(sets: list[Sequences]) -> BoolArray:
    """Find runs of columns that are constant in both classes. Without negatives, a run may be the motif."""
    length = _get_common_length(sets)
    if (
        len(sets) == 1
        or min(map(len, sets)) < MIN_READ_COUNT
        or not MIN_PRIMER_LENGTH < length <= MAX_READ_LENGTH
    ):
        return np.zeros(1, bool)
    samples = [get_code_matrix(sequences)[:: -(-len(sequences) // SAMPLED_READ_COUNT)] for sequences in sets]
    # The median code of up to 11 reads is the majority code of a nearly constant column.
    sorted_codes = np.sort(samples[0][:: -(-len(samples[0]) // 11)], 0)
    consensus = sorted_codes[len(sorted_codes) // 2]
    is_constant = np.all([(rows == consensus).mean(0) >= MIN_PRIMER_IDENTITY for rows in samples], 0)
    window = np.ones(MIN_PRIMER_LENGTH)
    return np.convolve(np.convolve(is_constant, window, "valid") == MIN_PRIMER_LENGTH, window) > 0
