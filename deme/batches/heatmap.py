"""The enrichment of every motif in every job's data set, whether or not it was found there."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from deme.batches.job_results import JobResult, SignificantMotif
from deme.batches.jobs import Job, compute_digest
from deme.core.motifs import Motif
from deme.enrichment.contrasts import build_design
from deme.enrichment.effects import measure_effects
from deme.io.sequence_loader import InputOptions, read_sequence_sets
from deme.io.table import Table
from deme.matching import group_similar
from deme.notes import Note, NoteKind

MAX_ROW_COUNT = 100


class HeatmapRow(NamedTuple):
    """A cluster of near-identical motifs: its most significant one, that one's job, and all their jobs."""

    representative: SignificantMotif
    source_job: Job
    discovering_jobs: frozenset[Job]


class HeatmapCell(NamedTuple):
    """The fractions of positives and negatives with a site, their ratio, and its z statistic."""

    positive_rate: float
    negative_rate: float
    enrichment: float
    z: float


# One cell per row; None where the motif and the data set have different alphabets.
type HeatmapColumn = list[HeatmapCell | None]


def select_rows(results: list[JobResult], notes: list[Note]) -> list[HeatmapRow]:
    """Cluster the jobs' motifs, and order the clusters by rank within a job, then by job."""
    comparable: dict[tuple[str, bool], list[tuple[SignificantMotif, Job]]] = defaultdict(list)
    sort_keys = {}
    for job_index, result in enumerate(results):
        for rank, entry in enumerate(result.motifs):
            comparable[entry.motif.alphabet.name, result.both_strands].append((entry, result.job))
            sort_keys[entry] = rank, job_index
    rows = {}
    for (_, both_strands), pairs in comparable.items():
        pairs.sort(key=lambda pair: pair[0].log10_p)
        clusters = group_similar([entry.motif for entry, _ in pairs], both_strands)
        for cluster in range(clusters.max() + 1):
            members = [pairs[index] for index in np.flatnonzero(clusters == cluster)]
            representative, source_job = members[0]
            row = HeatmapRow(representative, source_job, frozenset(job for _, job in members))
            rows[min(sort_keys[entry] for entry, _ in members)] = row
    if len(rows) > MAX_ROW_COUNT:
        message = f"the heat map shows {MAX_ROW_COUNT} of {len(rows):,} distinct motifs"
        notes.append(Note(NoteKind.HEATMAP, len(rows) - MAX_ROW_COUNT, message))
    return [rows[key] for key in sorted(rows)[:MAX_ROW_COUNT]]


def compute_column(job: Job, motifs: list[Motif]) -> HeatmapColumn:
    """Measure each motif at its saved threshold in the job's data set, and cache the column."""
    options = job.options
    input_options = InputOptions(**{key: options[key] for key in InputOptions._fields if key in options})
    sets = read_sequence_sets(options["positives"], options["negatives"], input_options, options["seed"])
    cells: dict[Motif, HeatmapCell | None] = dict.fromkeys(motifs)
    if compatible := [motif for motif in motifs if motif.alphabet == sets.positives.alphabet]:
        design = build_design(
            sets,
            strand=options["strand"],
            shuffle_k=options["shuffle_k"],
            threads=1,
            random_seed=options["seed"],
        )
        effects = measure_effects(compatible, design)
        values = np.transpose([getattr(effects, name) for name in HeatmapCell._fields]).tolist()
        cells.update(zip(compatible, map(HeatmapCell._make, values), strict=True))
    job.write_cache("heatmap", compute_digest([job.fingerprint, motifs]), list(cells.values()))
    return list(cells.values())


def read_cached_column(job: Job, motifs: list[Motif]) -> HeatmapColumn | None:
    """Return the column that `compute_column` cached for the same arguments, or None."""
    cells = job.read_cache("heatmap", compute_digest([job.fingerprint, motifs])) if motifs else []
    return cells and [cell and HeatmapCell(*cell) for cell in cells]


def build_heatmap_table(rows: list[HeatmapRow], columns: dict[Job, HeatmapColumn]) -> Table:
    """Return the table of ``heatmap.tsv``, with one row per cell."""
    records = [
        (source_job.name, entry.motif.name, entry.motif.consensus, job.name, job in discovering_jobs, *cell)
        for index, (entry, source_job, discovering_jobs) in enumerate(rows)
        for job, column in columns.items()
        if (cell := column[index])
    ]
    header = "source", "motif", "consensus", "name", "found", *HeatmapCell._fields
    values = {name: [record[index] for record in records] for index, name in enumerate(header)}
    return Table(values, digits=dict.fromkeys(HeatmapCell._fields, 3))
