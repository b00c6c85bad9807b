"""`analyze_positions`: the centrality of each motif, and the spacings of each pair of motifs."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from deme._arrays import Int64Array
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.io.table import Table
from deme.positional.centrality import Centrality, add_position_prior, create_axes, measure_centrality
from deme.positional.site_pairs import SitePairs, create_element
from deme.positional.sites import group_sites
from deme.positional.spacing import (
    MAX_GAP,
    MIN_PAIR_COUNT,
    MIN_STRAND_CORRELATION,
    Spacing,
    find_spacings,
    remove_strand_artifacts,
)
from deme.scanning.scanner import Sites
from deme.stats.multiple_testing import convert_log10_p


class PositionalAnalysis(NamedTuple):
    """The result of `analyze_positions`.

    Attributes
    ----------
    centralities : list of Centrality or None
        One per motif. None for a motif that is anchored or has no site.
    spacing : Table
        The significant spacings, most significant first, as in ``spacing.tsv``.
    gap_histograms : ndarray of int64, shape (len(spacing), MAX_GAP + 1)
        For the motifs and the orientation of each row of `spacing`, the number of sequences with each gap.
    """

    centralities: list[Centrality | None]
    spacing: Table
    gap_histograms: Int64Array


class SpacingRow(NamedTuple):
    """A spacing, with the names and the histogram that it refers to."""

    motif: str
    partner: str
    orientation: str
    spacing: Spacing
    histogram: Int64Array


def analyze_positions(
    motifs: Sequence[Motif],
    hits: Sites,
    sequences: Sequences,
    indices: Int64Array,
    *,
    both_strands: bool,
    is_excluded: Sequence[bool] | None = None,
) -> PositionalAnalysis:
    """Test where the sites of `motifs` lie, within their sequences and relative to each other.

    Parameters
    ----------
    motifs : sequence of Motif
    hits : Sites
        All sites of `motifs` in `sequences`, as `find_sites` returns them without ``best``.
    sequences : Sequences
    indices : ndarray of int64
        The sequences to use: one per cluster of duplicates, overlapping regions and homologs.
    both_strands : bool
        Whether `hits` covers both strands.
    is_excluded : sequence of bool, optional
        Per motif, whether to leave it out of the spacing analysis.
    """
    sites = group_sites(hits, len(motifs), len(sequences), indices)
    tested = [index for index, motif in enumerate(motifs) if len(sites[index].start) and not motif.anchored]
    axes = create_axes(sequences, indices) if tested else []
    centralities = [measure_centrality(*pair, axes, both_strands) for pair in zip(motifs, sites, strict=True)]

    elements = {
        index: create_element(
            motifs[index],
            add_position_prior(sites[index], centralities[index], motifs[index].width, axes[0].lengths),
            both_strands,
        )
        for index in tested
        if is_excluded is None or not is_excluded[index]
    }
    rows, motif_pairs = [], list(combinations_with_replacement(elements, 2))
    for first, second in motif_pairs:
        pairs = SitePairs(elements[first], elements[second], len(sequences), both_strands)
        if len(pairs.gaps) < MIN_PAIR_COUNT:
            continue
        spacings = find_spacings(pairs, sequences, len(motif_pairs))
        if max(elements[first].symmetry, elements[second].symmetry) >= MIN_STRAND_CORRELATION:
            spacings = remove_strand_artifacts(spacings)
        for spacing in spacings:
            orientation, histogram = (
                pairs.orientation_names[spacing.orientation],
                pairs.count_gaps(MAX_GAP + 1)[spacing.orientation],
            )
            rows.append(SpacingRow(motifs[first].name, motifs[second].name, orientation, spacing, histogram))
    rows.sort(key=lambda row: row.spacing.test.log_p)
    histograms = np.array([row.histogram for row in rows], np.int64).reshape(len(rows), MAX_GAP + 1)
    return PositionalAnalysis(centralities, _build_table(rows), histograms)


def _build_table(rows: list[SpacingRow]) -> Table:
    spacings = [row.spacing for row in rows]
    log10_p = np.array([spacing.test.log_p for spacing in spacings]) / math.log(10)
    return Table(
        {
            "motif": [row.motif for row in rows],
            "partner": [row.partner for row in rows],
            "orientation": [row.orientation for row in rows],
            "gap": [spacing.gap for spacing in spacings],
            "count": [spacing.pair_count for spacing in spacings],
            "p_value": convert_log10_p(log10_p),
            "log10_p": log10_p,
            "gap_min": [spacing.gap_min for spacing in spacings],
            "gap_max": [spacing.gap_max for spacing in spacings],
            "expected_count": [spacing.expected_count for spacing in spacings],
        },
        digits={"p_value": 3, "expected_count": 3},
    )
