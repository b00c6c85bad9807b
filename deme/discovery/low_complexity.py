"""Detection of long tandem repeats in the positives."""

import numpy as np

from deme.dataset.labeled_sequences import LabeledSequences
from deme.notes import Note, NoteKind

SAMPLE_SIZE = 100_000
# The least common multiple of the periods 1 to 4.
SHIFT = 12
MIN_REPEAT_FRACTION = 0.1


def check_tandem_repeats(data: LabeledSequences) -> list[Note]:
    """Return a note if many positives have at least 24 residues with a period that divides `SHIFT`.

    Shuffles preserve most of such a repeat, so it may not be found as a motif.
    """
    if not data.alphabet.is_nucleotide:
        return []
    sample = data.get_head(SAMPLE_SIZE)
    is_periodic = (sample.kmers[SHIFT:] == sample.kmers[:-SHIFT]) & (
        sample.codes[SHIFT:] < data.alphabet.size
    )
    positions = np.flatnonzero(is_periodic[:-8] & is_periodic[4:-4] & is_periodic[8:])
    indices = sample.find_sequence_indices(positions)
    positions, count = (
        positions[sample.labels[indices]],
        np.count_nonzero(np.bincount(indices[sample.labels[indices]])),
    )
    if count < max(3, MIN_REPEAT_FRACTION * sample.positive_count):
        return []
    position = positions[(sample.kmers[positions] == np.bincount(sample.kmers[positions]).argmax()).argmax()]
    example, fraction = (
        data.alphabet.decode(sample.codes[position : position + SHIFT]),
        count / sample.positive_count,
    )
    message = f"about {fraction:.0%} of the positives contain a tandem repeat, such as {example}..."
    return [
        Note(NoteKind.LOW_COMPLEXITY, round(fraction * data.positive_count), f"low complexity: {message}")
    ]
