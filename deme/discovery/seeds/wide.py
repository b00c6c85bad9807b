"""Seeds for a wide, degenerate motif, whose k-mers are too weak to compete with those of noise."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from deme.discovery.seeds.substrings import generate_substring_seeds
from deme.discovery.state import SearchContext
from deme.model.motif_batch import MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

WIDTH, SEED_COUNT, ITERATION_COUNT = 16, 8, 4
BACKGROUND_WEIGHT = 0.2


def generate_wide_seeds(
    context: SearchContext, kmer_seeds: MotifBatch, windows: WindowSet, objective: Objective
) -> Iterator[MotifBatch]:
    """Pad `kmer_seeds` with background columns, fit them to the positives by EM, and yield the best."""
    if not windows.data.alphabet.is_nucleotide:
        if substrings := generate_substring_seeds(context, windows, objective):
            yield substrings
        return
    config, background = context.config, context.residue_frequencies
    width = max(min(WIDTH, config.max_width), config.min_width, int(kmer_seeds.widths.max()))
    if not objective.is_binary or len(kmer_seeds) <= SEED_COUNT or windows.median_count < 4 * width:
        return
    columns = np.arange(width) - (width - kmer_seeds.widths[:, None]) // 2
    weights = (1 - BACKGROUND_WEIGHT) * ((columns >= 0) & (columns < kmer_seeds.widths[:, None]))
    kmers = kmer_seeds.matrices[np.arange(len(columns))[:, None], columns % kmer_seeds.matrices.shape[1]]
    matrices = background + weights[..., None] * (kmers - background)
    batch = MotifBatch.create(matrices, np.full(len(matrices), width), 2 * background, 0.5, objective)
    indices = np.flatnonzero(objective.site_weights)
    fit = replace(batch, profiles=kmer_seeds.profiles).fit(
        windows.take(indices),
        objective.take(indices),
        min_odds=context.compute_min_odds(windows),
        iteration_count=ITERATION_COUNT,
        generative_weights=np.ones(len(batch)),
    )
    yield fit.batch.take(np.argsort(-fit.generative, kind="stable")[:SEED_COUNT].tolist())
