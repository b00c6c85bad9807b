"""Choice of the JASPAR taxon that names the motifs of a run, from the genome and the motifs themselves."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from deme.core.sequences import Sequences

DEFAULT_TAXON = "vertebrates"
# Support is in units of similarity. A motif supports a taxon by its best similarity there, minus this.
BASELINE_SIMILARITY = 0.8
# Homologous factors in two taxa differ in similarity by up to about this much, so a smaller lead is a tie.
TIE_MARGIN = 0.1
# Support from a genome's size and CpG content, and again from its chromosome names. It outweighs a tie.
GENOME_SUPPORT = 0.25
# Genome size in bases and CpG observed/expected, as (minimum, maximum), that are usual for whole genomes.
GENOME_RANGES = {
    "fungi": ((8e6, 7e7), (0.5, math.inf)),
    "nematodes": ((5e7, 3.5e8), (0.8, math.inf)),
    "insects": ((9e7, 1.5e9), (0.8, math.inf)),
    "plants": ((1e8, math.inf), (0.45, 0.92)),
    "urochordates": ((6e7, 2.5e8), (0.8, math.inf)),
    "vertebrates": ((0, math.inf), (0, 0.6)),  # depletion is distinctive even in part of a genome
}
CHROMOSOME_NAME_PATTERNS = {
    "fungi": r"(chr_?)?(II|III|IV|VII|XII|XV)",
    "nematodes": r"(chr_?|chromosome_)?(II|III|IV)",
    "insects": r"(chr_?)?[23][LR]",
}
MAX_SAMPLED_RESIDUES, MIN_EXPECTED_CPG_COUNT = 50_000, 30


def select_taxon(motif_similarities: Sequence[Mapping[str, float]], sequences: Sequences | None) -> str:
    """Return the taxon with the most support, where `DEFAULT_TAXON` wins ties.

    Parameters
    ----------
    motif_similarities : sequence of mapping
        For each motif, best first, its highest similarity to a known motif of each taxon.
        The motif at 0-based index ``i`` has the weight ``1 / sqrt(i + 1)``.
    sequences : Sequences, optional
        The searched sequences. They count only if they were extracted from a genome.
    """
    support = {DEFAULT_TAXON: TIE_MARGIN}
    for taxon in list_genome_taxa(sequences) if sequences is not None else ():
        support[taxon] = support.get(taxon, 0) + GENOME_SUPPORT
    for rank, similarities in enumerate(motif_similarities, 1):
        for taxon, similarity in similarities.items():
            support[taxon] = support.get(taxon, 0) + max(0, similarity - BASELINE_SIMILARITY) / math.sqrt(
                rank
            )
    return max(support, key=support.__getitem__)


def list_genome_taxa(sequences: Sequences) -> list[str]:
    """Return the taxa that the genome of `sequences` fits: twice if its chromosome names fit too."""
    regions = sequences.regions
    if regions is None or regions.genome_lengths is None or not sequences.alphabet.is_nucleotide:
        return []
    size, cpg_ratio = int(regions.genome_lengths.sum()), estimate_cpg_ratio(sequences)
    taxa = [
        taxon
        for taxon, (sizes, ratios) in GENOME_RANGES.items()
        if sizes[0] <= size <= sizes[1] and (cpg_ratio is None or ratios[0] <= cpg_ratio <= ratios[1])
    ]
    names = set(regions.chromosomes[:1000])
    for taxon, pattern in CHROMOSOME_NAME_PATTERNS.items():
        # A genome that is too small for its taxon may be a part of one, so only the maximum size applies.
        is_possible = size <= GENOME_RANGES[taxon][0][1] and (cpg_ratio is None or cpg_ratio > 0.5)
        if is_possible and any(re.fullmatch(pattern, name, re.IGNORECASE) for name in names):
            taxa.append(taxon)
    # Without a CpG ratio, every size fits vertebrates, so that fit is no evidence.
    return taxa if cpg_ratio is not None else [taxon for taxon in taxa if taxon != DEFAULT_TAXON]


def estimate_cpg_ratio(sequences: Sequences) -> float | None:
    """Return CpG observed/expected outside CpG islands, or None if there is too little such sequence.

    The estimate uses the blocks of 100 residues with a GC content below 0.5, from an even sample.
    """
    blocks = sequences.codes[: len(sequences.codes) // 100 * 100].reshape(-1, 100)
    blocks = blocks[:: 1 + blocks.size // MAX_SAMPLED_RESIDUES]
    is_c, is_g, known_counts = blocks == 1, blocks == 2, np.maximum((blocks < 4).sum(1), 1)
    c_counts, g_counts = is_c.sum(1), is_g.sum(1)
    is_used = 2 * (c_counts + g_counts) < known_counts
    expected = float((c_counts * g_counts / known_counts)[is_used].sum())
    observed = np.count_nonzero((is_c[:, :-1] & is_g[:, 1:])[is_used])
    return observed / expected if expected >= MIN_EXPECTED_CPG_COUNT else None
