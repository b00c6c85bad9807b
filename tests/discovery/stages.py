"""The inputs of one stage of a search, built from text sequences and a known matrix."""

from typing import NamedTuple

import numpy as np

import deme
from deme.dataset.labeled_sequences import LabeledSequences
from deme.discovery.config import SearchConfig
from deme.discovery.options import load_mixture
from deme.discovery.state import SearchContext
from deme.model.background import MarkovBackground, PositionalBackground
from deme.model.motif_batch import MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import LabelResponse, Objective


class StageInputs(NamedTuple):
    context: SearchContext
    windows: WindowSet
    objective: Objective

    def fit_motif(self, *consensuses, iteration_count=3, flank_width=0):
        """Fit the motif whose seed is the mean of `consensuses`, in which an unknown residue is a spacer."""
        alphabet = self.windows.data.alphabet
        indicators = np.mean([np.eye(alphabet.size + 1)[alphabet.encode(text)] for text in consensuses], 0)
        matrix = 0.85 * indicators[:, :-1] + (0.15 + 0.85 * indicators[:, -1:]) / alphabet.size
        batch = MotifBatch.create(matrix[None], np.array([len(matrix)]), matrix, 0.5, self.objective)
        return self.context.fit_batch(batch, self.windows, self.objective, iteration_count, flank_width, True)

    def format_consensus(self, batch):
        """Return the most probable residues of the first motif, with the unknown residue below 0.6."""
        matrix, alphabet = batch.get_matrix(), self.windows.data.alphabet
        return alphabet.decode(
            np.where(matrix.max(1) > 0.6, matrix.argmax(1), alphabet.size).astype(np.uint8)
        )


def create_stage_inputs(positives, negatives, anchored=False, min_width=3, max_width=30):
    sequences = deme.read_sequences([*positives, *negatives])
    alphabet, labels = sequences.alphabet, np.arange(len(sequences)) < len(positives)
    data = LabeledSequences(alphabet, alphabet.double_stranded, sequences.codes, sequences.offsets, labels)
    background = (PositionalBackground if anchored else MarkovBackground).fit(data, ~labels)
    config = SearchConfig(min_width=min_width, max_width=max_width)
    context = SearchContext(config, background, load_mixture(None, alphabet), int(data.lengths.max()), False)
    logits = np.full(len(data), np.log(len(positives) / len(negatives)))
    return StageInputs(
        context, WindowSet(data, background), LabelResponse(labels).create_objective(logits, 1)
    )
