"""The page of `deme enrich`, and the table of known motifs that the report shares with it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from deme import __version__
from deme._arrays import Float64Array
from deme.core.motifs import Motif
from deme.drawing.svg import OutlineRegistry, render_definitions
from deme.io.table import Table
from deme.motif_io.api import format_motifs
from deme.report.heatmap import describe_legend, describe_shade
from deme.report.logos import render_thumbnail
from deme.report.renderer import (
    TEMPLATE_DIRECTORY,
    Context,
    describe_p_value,
    describe_rate,
    describe_signed,
    remove_directories,
    render_template,
)

ENRICHMENT_PAGE_SIGNATURE = rb'\A<!doctype html>\s*<html lang="en" data-generator="deme enrich">'
MAX_ROW_COUNT = 100
MAX_HEATMAP_ROW_COUNT = 40
FALLBACK_ROW_COUNT = 10  # shown if no motif is significant
MAX_SIMILAR_NAME_COUNT = 6

type EnrichmentRow = dict[str, Any]


class HeatmapData(NamedTuple):
    """Enrichment of motifs in bins of the score.

    Attributes
    ----------
    axis_label : str
        What the bins divide.
    labels : sequence of str
        Range of each bin, from low to high.
    sequence_counts : sequence of int
        Number of sequences in each bin.
    enrichment : mapping of str to ndarray of float64, shape (len(labels),)
        For each motif ID, its site rate in each bin relative to the expected rate.
    """

    axis_label: str
    labels: Sequence[str]
    sequence_counts: Sequence[int]
    enrichment: Mapping[str, Float64Array]


def render_enrichment_report(
    table: Table,
    motifs: Mapping[str, Motif],
    *,
    source: str,
    comparison: str = "",
    title: str | None = None,
    heatmap: HeatmapData | None = None,
) -> str:
    """Return a self-contained HTML page with the best motif of each group of similar motifs.

    Parameters
    ----------
    table : Table
        The result of `deme.enrich`. With the column ``class``, the page has a heat map of the classes.
    motifs : mapping of str to Motif
        The motif for each value of the column ``motif``.
    source : str
        Name of the input.
    comparison : str
        A phrase that follows `source`, such as ``"compared with 3-mer shuffles"``.
    title : str, optional
        Heading of the page. The default names `source`.
    heatmap : HeatmapData, optional
        Enrichment in bins of the score.
    """
    rows = list(table)
    registry: OutlineRegistry = {}
    groups = group_rows(rows, ["group"])
    significant_groups = [group for group in groups if group[0]["significant"]]
    shown = significant_groups[:MAX_ROW_COUNT] or groups[:FALLBACK_ROW_COUNT]
    sources = source, comparison
    name = remove_directories(source, sources)
    return render_template(
        TEMPLATE_DIRECTORY / "enrichment.html",
        version=__version__,
        title=title or f"Known motifs in {name}",
        source=name,
        comparison=remove_directories(comparison, sources),
        motif_count=len({row["motif"] for row in rows}),
        significant_count=len({row["motif"] for row in rows if row["significant"]}),
        group_count=len(significant_groups),
        known_motifs=[describe_group(group, motifs, registry) for group in shown],
        heatmap=_describe_heatmap(rows, significant_groups or shown, heatmap, motifs, registry),
        table_text=table.to_tsv(),
        notes=[remove_directories(note.message, sources) for note in table.notes],
        definitions=render_definitions(registry),
    )


def group_rows(rows: Sequence[EnrichmentRow], columns: Sequence[str]) -> list[list[EnrichmentRow]]:
    """Group the rows of `deme.enrich` by the first of `columns` that has a value.

    The groups, and the rows in each, are sorted by p-value.
    """
    groups: dict[object, list[EnrichmentRow]] = {}
    for row in sorted(rows, key=lambda row: 1 if math.isnan(row["log10_p"]) else row["log10_p"]):
        key = next((column, row[column]) for column in columns if row.get(column))
        groups.setdefault(key, []).append(row)
    return list(groups.values())


def describe_group(
    group: Sequence[EnrichmentRow], motifs: Mapping[str, Motif], registry: OutlineRegistry
) -> Context:
    """Return one row of known_motifs.html: the first row of `group`, and the names of its other motifs."""
    row, motif = group[0], motifs[group[0]["motif"]]
    names = list(dict.fromkeys(member["alias"] for member in group if member["significant"]))[1:]
    enrichment = row["enrichment"]
    return {
        "id": row["motif"],
        "name": row["alias"],
        "family": row["family"],
        "consensus": row["consensus"],
        "thumbnail": render_thumbnail(motif, registry),
        "matrix": format_motifs([motif]),
        "similar_names": names[:MAX_SIMILAR_NAME_COUNT],
        "omitted_name_count": max(len(names) - MAX_SIMILAR_NAME_COUNT, 0),
        "significant": bool(row["significant"]),
        "class": None if row.get("class") is None else str(row["class"]),
        "p": describe_p_value(row["log10_p"]),
        "effect": describe_signed(row["effect"]),
        "enrichment": None if math.isnan(enrichment) else {"value": enrichment, **describe_shade(enrichment)},
        "rates": [describe_rate(row[column]) for column in ("positive_rate", "negative_rate")],
    }


def _describe_heatmap(
    rows: Sequence[EnrichmentRow],
    groups: list[list[EnrichmentRow]],
    bins: HeatmapData | None,
    motifs: Mapping[str, Motif],
    registry: OutlineRegistry,
) -> Context | None:
    """Return a row of cells for each of the first `groups`, with a column per class or score bin."""
    if bins:
        labels, counts = bins.labels, [*map(int, bins.sequence_counts)]
        groups = [group for group in groups if group[0]["motif"] in bins.enrichment][:MAX_HEATMAP_ROW_COUNT]
        cells = [[_describe_cell(value) for value in bins.enrichment[group[0]["motif"]]] for group in groups]
    elif rows and "class" in rows[0]:
        lookup = {(row["motif"], str(row["class"])): row for row in rows}
        labels = sorted(
            {label for _, label in lookup}, key=lambda label: (len(label) * label.isdigit(), label)
        )
        counts = [0] * len(labels)
        # Each class gets equally many rows, so that one class cannot fill the map.
        rankings = [[group for group in groups if str(group[0]["class"]) == label] for label in labels]
        groups = [*ranking[: max(MAX_HEATMAP_ROW_COUNT // len(labels), 1)] for ranking in rankings]
        cell_rows = [[lookup.get((group[0]["motif"], label)) for label in labels] for group in groups]
        cells = [
            [_describe_cell(row["enrichment"], row["significant"]) if row else None for row in line]
            for line in cell_rows
        ]
    else:
        return None
    return {
        "axis_label": bins.axis_label if bins else None,
        "columns": [{"name": label, "count": count} for label, count in zip(labels, counts, strict=True)],
        "rows": [
            {"motif": describe_group(group, motifs, registry), "cells": line}
            for group, line in zip(groups, cells, strict=True)
        ],
        "legend": describe_legend(),
    }


def _describe_cell(enrichment: float, is_significant: bool = False) -> Context | None:
    return (
        None
        if math.isnan(enrichment)
        else {**describe_shade(enrichment), "significant": bool(is_significant)}
    )
