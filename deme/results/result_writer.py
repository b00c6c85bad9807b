"""The files of a result directory."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from deme import __version__
from deme._arrays import compute_median
from deme.core.motifs import Motif
from deme.io.atomic_write import validate_not_input
from deme.io.output_directory import COMPLETION_FILE, validate_output_directory, write_result_directory
from deme.io.paths import FilePath, is_directory
from deme.model.model_json import FORMAT_VERSION, format_model
from deme.motif_io.api import format_motifs
from deme.motif_io.jaspar import is_jaspar_name
from deme.results.result_data import ResultData, SetSummary
lazy from deme.report import render_report
lazy from deme.scanning import convert_to_bed

RESULT_FILES = (
    "motifs.meme",
    "fitted.meme",
    "motifs.tsv",
    "sites.tsv",
    "sites.bed",
    "spacing.tsv",
    "model.json",
    COMPLETION_FILE,
    "report.html",
)


def validate_result_output(
    output_directory: FilePath, sequence_sources: Sequence[Any], motif_sources: Sequence[Any]
) -> None:
    """Raise `OutputError` if a result could not be saved, or would replace one of the run's inputs.

    Parameters
    ----------
    output_directory : str or path-like
        Where the result is to be saved.
    sequence_sources, motif_sources : sequence
        The run's inputs, as the user passed them. A motif source may be a result directory.
    """
    validate_output_directory(output_directory, RESULT_FILES)
    directories = [source for source in motif_sources if is_directory(source) and not is_jaspar_name(source)]
    inputs = [*sequence_sources, *motif_sources, *(Path(source, "motifs.meme") for source in directories)]
    for name in RESULT_FILES:
        validate_not_input(Path(output_directory, name), inputs)


def write_result(result: ResultData, output_directory: FilePath) -> None:
    """Save `result` in one transaction. If only the report fails, the other files are still saved."""
    fitted_motifs = [
        Motif(
            motif.name,
            motif.fitted,
            motif.alphabet,
            alias=motif.alias,
            sites=motif.sites,
            background=motif.background,
        )
        for motif in result
    ]
    files = {
        "motifs.meme": _format_meme(result, list(result)),
        "fitted.meme": _format_meme(result, fitted_motifs),
        "motifs.tsv": result.table().to_tsv(),
        "sites.tsv": result.sites.to_tsv(),
        "spacing.tsv": result.spacing.to_tsv(),
        "model.json": format_model(result.classifier),
        COMPLETION_FILE: json.dumps(_describe_run(result), indent=1) + "\n",
    }
    if "chromosome" in result.sites.columns:
        files["sites.bed"] = convert_to_bed(result.sites, result).to_tsv().partition("\n")[2]
    write_result_directory(output_directory, files, {"report.html": lambda: render_report(result)})


def _format_meme(result: ResultData, motifs: list[Motif]) -> str:
    classifier, p_values = result.classifier, [motif.p_value for motif in result]
    return format_motifs(
        motifs, alphabet=classifier.alphabet, both_strands=classifier.both_strands, e_values=p_values
    )


def _describe_set(summary: SetSummary, searched_count: int, residues: str) -> dict[str, Any]:
    return {
        "source": summary.source,
        "sequences": summary.sequences,
        "searched": searched_count,
        "letters": summary.letters,
        "median_length": compute_median(summary.lengths),
        "composition": dict(zip(residues, summary.composition.round(4).tolist(), strict=True)),
    }


def _describe_run(result: ResultData) -> dict[str, Any]:
    residues = result.classifier.alphabet.residues
    return {
        "format": "deme result",
        "format_version": FORMAT_VERSION,
        "deme_version": __version__,
        "verdict": result.verdict,
        "test": result.test,
        "settings": dict(result.settings),
        "positives": _describe_set(result.positives, result.searched[0], residues),
        "negatives": _describe_set(result.negatives, result.searched[1], residues),
        "composition": result.composition
        and {"log10_p": result.composition.log10_p, "message": result.composition.message},
        "notes": [
            {"kind": note.kind, "count": int(note.times), "message": note.message} for note in result.notes
        ],
    }
