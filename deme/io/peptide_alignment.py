"""Alignment of the few peptides whose length differs from that of an aligned set."""

from dataclasses import replace

import numpy as np

from deme._arrays import Float64Array, Int64Array, compute_median
from deme.core.sequences import Sequences
from deme.notes import Note, NoteKind, format_count

MAX_IRREGULAR_FRACTION = 0.1
MIN_SCORE_GAIN = 1.0  # nats by which a shift must beat centering


def find_common_length(lengths: Int64Array) -> int | None:
    """Return the length that all sequences have, except one or at most a tenth of them; else None."""
    length = compute_median(lengths)
    irregular_count = np.count_nonzero(lengths != length)
    is_common = irregular_count <= max(MAX_IRREGULAR_FRACTION * len(lengths), len(lengths) > 2)
    return length if length and is_common else None


def align_peptides(
    sequences: Sequences, width: int, log_odds: Float64Array | None = None
) -> tuple[Sequences, Int64Array]:
    """Pad or crop each peptide to `width`, at the offset where it best fits the others.

    Parameters
    ----------
    sequences : Sequences
        Peptides. Those of length `width` are unchanged.
    width : int
        Length of the aligned peptides, in residues.
    log_odds : ndarray of float64, shape (width, alphabet_size), optional
        Scores in nats. By default they are estimated from the peptides of length `width`. Where the
        scores favor no offset, a peptide is centered.

    Returns
    -------
    aligned : Sequences
        Has a note that counts the changed peptides. It is `sequences` itself if there are none.
    shifts : ndarray of int64, shape (len(sequences),)
        Position ``j`` of aligned peptide ``i`` is position ``j + shifts[i]`` of the input.
    """
    lengths, unknown_code = sequences.lengths, sequences.alphabet.size
    is_regular, shifts = lengths == width, np.zeros(len(sequences), np.int64)
    if is_regular.all():
        return sequences, shifts
    rows = np.full((len(sequences), width), unknown_code, np.uint8)
    rows[is_regular] = sequences.codes[np.repeat(is_regular, lengths)].reshape(-1, width)
    if log_odds is None:
        counts = np.array([np.bincount(column, minlength=unknown_code + 1)[:-1] for column in rows.T])
        background = (counts.sum(0) + 1) / (counts.sum() + unknown_code)
        log_odds = np.log(
            (counts / background + unknown_code) / (counts.sum(1, keepdims=True) + unknown_code)
        )
    scores = np.pad(log_odds, ((0, 0), (0, 1)))  # an unknown residue scores 0
    for index in np.flatnonzero(~is_regular).tolist():
        codes = sequences.codes[sequences.offsets[index] : sequences.offsets[index + 1]]
        padding = max(width - len(codes), 0)
        padded = np.pad(codes, padding, constant_values=unknown_code)
        windows = np.lib.stride_tricks.sliding_window_view(padded, width)
        window_scores = scores[np.arange(width), windows].sum(1)
        window_scores[len(windows) // 2] += MIN_SCORE_GAIN
        best = int(window_scores.argmax())
        rows[index], shifts[index] = windows[best], best - padding
    count = int(np.count_nonzero(~is_regular))
    message = (
        f"{sequences.source}: {format_count(count, 'peptide')} of another length padded or cropped to {width}"
    )
    aligned = replace(
        sequences,
        codes=rows.ravel(),
        offsets=np.arange(len(sequences) + 1, dtype=np.int64) * width,
        notes=(*sequences.notes, Note(NoteKind.RESIZED, count, message)),
    )
    return aligned, shifts
