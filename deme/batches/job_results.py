"""The result of each job. It is read from the job's files, so a resumed batch equals an uninterrupted one."""

import json
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from deme.batches.jobs import Job
from deme.core.motifs import Motif
from deme.io.delimited import parse_delimited
from deme.io.streams import read_text
from deme.io.table import Table
from deme.motif_io.api import read_motifs
from deme.stats.multiple_testing import convert_log10_p


class SignificantMotif(NamedTuple):
    """A significant motif of a job, with its cells of ``motifs.tsv``."""

    motif: Motif
    log10_p: float
    effect: float
    matches: str
    is_low_complexity: bool


@dataclass(frozen=True, eq=False)
class JobResult:
    """The outcome of a job. `message` is the summary sentence of its run, or its error."""

    job: Job
    status: Literal["done", "kept", "failed"]
    message: str
    motifs: tuple[SignificantMotif, ...] = ()
    positive_count: int | None = None
    both_strands: bool = False
    note_count: int = 0


def read_job_result(job: Job, status: Literal["done", "kept"]) -> JobResult:
    """Read the result of a complete job from its directory."""
    run = json.loads(read_text(job.directory / "run.json"))
    table_path = job.directory / "motifs.tsv"
    header, *cells = parse_delimited(read_text(table_path), str(table_path), delimiter="\t").get_rows()
    rows = (dict(zip(header, row, strict=True)) for row in cells)
    motifs = tuple(
        SignificantMotif(
            motif,
            float(row["log10_p"]),
            float(row["effect"]),
            row["matches"],
            row["low_complexity"] == "true",
        )
        for motif, row in zip(read_motifs(job.directory), rows, strict=True)
        if row["significant"] == "true"
    )
    return JobResult(
        job,
        status,
        message=run["verdict"],
        motifs=motifs,
        positive_count=run["positives"]["sequences"],
        both_strands=run["settings"]["strand"] == "both",
        note_count=len(run["notes"]),
    )


def build_summary(results: list[JobResult]) -> Table:
    """Return the table of ``summary.tsv``, with one row per job."""
    first_motifs = [result.motifs[0] if result.motifs else None for result in results]
    columns: dict[str, list[Any]] = {
        "name": [result.job.name for result in results],
        "status": [result.status for result in results],
        "folder": [result.job.directory.name for result in results],
        "positives": [result.positive_count for result in results],
        "motifs": [None if result.status == "failed" else len(result.motifs) for result in results],
        "consensus": [first and first.motif.consensus for first in first_motifs],
        "p_value": [first and convert_log10_p(first.log10_p) for first in first_motifs],
        "matches": [first and first.matches for first in first_motifs],
        "message": [result.message for result in results],
        "effect": [first and first.effect for first in first_motifs],
    }
    return Table(columns, digits={"p_value": 3, "effect": 3})
