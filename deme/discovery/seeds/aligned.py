"""Seeds for aligned sequences, where a motif spans all positions."""

import numpy as np

from deme.discovery.state import SearchContext
from deme.model.motif_batch import MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.regression import compute_logistic
from deme.stats.response import Objective

SEED_COUNT = 10


def generate_aligned_seeds(
    context: SearchContext, windows: WindowSet, objective: Objective
) -> MotifBatch | None:
    """Return a seed for each of the (position, residue) pairs that correlate most with the residuals."""
    size, background = windows.data.alphabet.size, context.background.column_frequencies
    width = len(background)
    cells = (windows.data.codes.reshape(-1, width) + np.arange(width) * (size + 1)).ravel()
    residuals = objective.targets - compute_logistic(objective.offsets)
    sums, squares, site_weights = (
        np.bincount(cells, values.repeat(width), width * (size + 1)).reshape(width, -1)[:, :size].ravel()
        for values in (residuals, residuals**2, objective.site_weights)
    )
    order = np.argsort(-sums / np.sqrt(squares + squares.mean() / 20 + 1e-9), kind="stable")
    order = order[sums[order] > 0][:SEED_COUNT]
    if not len(order):
        return None
    matrices, rows = np.tile(background, (len(order), 1, 1)), np.arange(len(order))
    matrices[rows, order // size] *= 0.02
    matrices[rows, order // size, order % size] += 0.98
    site_probabilities = (site_weights[order] / objective.site_weight_total).clip(0.01, 0.9)
    return MotifBatch.create(
        matrices, np.full(len(order), width), size / 2 * matrices, site_probabilities, objective
    )
