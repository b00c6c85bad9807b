"""``index.html``: the heat map and the links to the jobs' reports."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from deme import __version__
from deme.batches.heatmap import HeatmapCell, HeatmapColumn, HeatmapRow
from deme.batches.job_results import JobResult, SignificantMotif
from deme.batches.jobs import Job, list_input_paths
from deme.notes import Note, format_count
from deme.report.heatmap import describe_legend, describe_shade
from deme.report.logos import render_thumbnail
from deme.report.renderer import remove_directories, render_template

MIN_COLOURED_Z = 3


def render_index(
    results: list[JobResult],
    rows: list[HeatmapRow],
    columns: dict[Job, HeatmapColumn],
    notes: list[Note],
    table_name: str,
) -> str:
    """Return the HTML of the index page. Paths in messages, such as `table_name`, lose their directories."""
    row_contexts = [
        _describe_motif(row.representative, row.source_job)
        | {
            "cells": [
                _describe_cell(cells[index], job, job in row.discovering_jobs)
                for job, cells in columns.items()
            ]
        }
        for index, row in enumerate(rows)
    ]
    return render_template(
        Path(__file__).parent / "templates" / "index.html",
        title=f"Motifs in {format_count(len(results), 'data set')}",
        heatmap=True,
        version=__version__,
        jobs=list(map(_describe_job, results)),
        notes=[remove_directories(note.message, [table_name]) for note in notes],
        columns=[{"name": job.name, "report": _get_report_url(job)} for job in columns],
        rows=row_contexts,
        has_scores=any(job.options["score"] is not None for job in columns),
        legend=describe_legend(),
    )


def _get_report_url(job: Job) -> str:
    return f"{quote(job.directory.name)}/report.html"


def _describe_job(result: JobResult) -> dict[str, Any]:
    paths = [str(result.job.directory), *map(str, list_input_paths(result.job.options))]
    return {
        "name": result.job.name,
        "failed": result.status == "failed",
        "report": _get_report_url(result.job),
        "message": remove_directories(result.message, paths),
        "positives": result.positive_count,
        "count": len(result.motifs),
        "notes": result.note_count,
        "first": _describe_motif(result.motifs[0], result.job) if result.motifs else None,
    }


def _describe_motif(entry: SignificantMotif, job: Job) -> dict[str, Any]:
    return {
        "thumbnail": render_thumbnail(entry.motif),
        "consensus": entry.motif.consensus,
        "matches": entry.matches,
        "negative": entry.effect < 0,
        "scored": job.options["score"] is not None,
        "low_complexity": entry.is_low_complexity,
        "link": f"{_get_report_url(job)}#{quote(entry.motif.name.replace('_', '-'))}",
    }


def _describe_cell(cell: HeatmapCell | None, job: Job, is_found: bool) -> dict[str, Any] | None:
    if cell is None:
        return None
    has_scores = job.options["score"] is not None
    positives, negatives = ("the upper half", "the lower half") if has_scores else ("positives", "negatives")
    return describe_shade(cell.enrichment) | {
        "found": is_found,
        "coloured": is_found or abs(cell.z) >= MIN_COLOURED_Z,
        "rates": f"sites in {cell.positive_rate:.1%} of {positives}, {cell.negative_rate:.1%} of {negatives}",
    }
