"""`predict`: application of a saved classifier to sequences."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deme._threads import limit_threads
from deme.core.sequences import Sequences
from deme.exceptions import ParameterError
from deme.io.paths import FilePath
from deme.io.peptide_alignment import align_peptides, find_common_length
from deme.io.sequence_loader import InputOptions, SequenceSource, load_sequences, stream_sequences
from deme.io.table import Column, Table
from deme.model.background import PositionalBackground
from deme.model.classifier import Classifier
from deme.model.model_json import read_model
from deme.notes import Note, NoteKind, format_count
lazy from deme.results.result import Result
lazy from deme.scanning.saved_results import read_gene_options


def predict(
    model: FilePath | Result | Classifier,
    sequences: SequenceSource,
    *,
    genome: FilePath | None = None,
    size: int | str | None = None,
    mask_lowercase: bool | None = None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: str | tuple[int, int] | None = None,
    threads: int | None = None,
) -> Table:
    """Compute the probability that each sequence is a positive or, for a model of scores, its score.

    Parameters
    ----------
    model : Result or path
        A result of `find`, its directory, or its ``model.json``.
    sequences : path, list of str, dict, Biopython records or Sequences
        Sequences or, with `genome`, regions or genes.
    genome : path, optional
        FASTA or 2bit file from which regions are extracted.
    size : int or "given", optional
        Length of each region, in bases. The default is the value that `find` was given.
    mask_lowercase : bool, optional
        Whether lower-case residues are treated as unknown. The default is the value that `find` was given.
    annotation, feature, promoter
        As for `read_sequences`. `feature` and `promoter` default to the values that `find` used.
    threads : int, optional
        The default is the number of available CPUs.

    Returns
    -------
    Table
        One row per sequence: ``sequence``, ``probability`` or ``prediction``, and each motif's
        log-likelihood ratio in nats.
    """
    classifier = _resolve_classifier(model)
    options = _resolve_input_options(
        model, classifier, genome, size, mask_lowercase, annotation, feature, promoter
    )
    encoded = load_sequences(sequences, InputOptions(**options))
    return _build_table(classifier, encoded, threads, is_first_batch=True)


def stream_predictions(
    model: FilePath, sequences: SequenceSource, threads: int | None, **options: Any
) -> Iterator[Table]:
    """Yield the rows of `predict` in batches, so that memory does not grow with the input."""
    classifier = _resolve_classifier(model)
    for index, batch in enumerate(
        stream_sequences(sequences, **_resolve_input_options(model, classifier, **options))
    ):
        yield _build_table(classifier, batch, threads, is_first_batch=not index)


def _resolve_input_options(
    model: object,
    classifier: Classifier,
    genome: FilePath | None,
    size: int | str | None,
    mask_lowercase: bool | None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: str | tuple[int, int] | None = None,
) -> dict[str, Any]:
    gene_options = {"feature": feature, "promoter": promoter}
    if annotation is not None and feature is None and promoter is None:
        if model is classifier or (isinstance(model, str | os.PathLike) and not Path(model).is_dir()):
            raise ParameterError("feature", "is required for genes, unless the model is a result directory")
        gene_options = read_gene_options(model)
    return gene_options | {
        "annotation": annotation,
        "alphabet": classifier.alphabet,
        "peptide_width": len(classifier.background.column_frequencies)
        if isinstance(classifier.background, PositionalBackground)
        else None,
        "genome": genome,
        "size": classifier.size if size is None and genome is not None and annotation is None else size,
        "mask_lowercase": classifier.mask_lowercase if mask_lowercase is None else mask_lowercase,
    }


def _resolve_classifier(model: Any) -> Classifier:
    model = getattr(model, "classifier", model)
    if isinstance(model, str | os.PathLike):
        return read_model(model)
    if not isinstance(model, Classifier):
        message = f"must be a result of find, its directory or a model.json, not {type(model).__name__}"
        raise ParameterError("model", message)
    return model


def _build_table(
    classifier: Classifier, sequences: Sequences, threads: int | None, is_first_batch: bool
) -> Table:
    if isinstance(classifier.background, PositionalBackground) and not sequences.alphabet.is_nucleotide:
        width = len(classifier.background.column_frequencies)
        if find_common_length(sequences.lengths) == width:
            sequences = align_peptides(sequences, width)[0]
    with limit_threads(threads) as thread_count:
        scores, predictions, unpositioned_count = classifier.evaluate_sequences(sequences, thread_count)
    column_name = "probability" if classifier.link is None else "prediction"
    columns: dict[str, Column] = {"sequence": sequences.names, column_name: predictions}
    columns |= zip((motif.name for motif in classifier.motifs), scores.T, strict=True)
    notes = list(sequences.notes)
    if is_first_batch and not classifier.motifs:
        consequence = (
            "so it predicts from composition"
            if classifier.kmer_terms
            else f"so all sequences have the same {column_name}"
        )
        notes.append(Note(NoteKind.NO_MOTIFS, 1, f"the model has no motif, {consequence}"))
    if unpositioned_count:
        low, high = classifier.length_range
        subject = f"{sequences.source}: {format_count(unpositioned_count, 'sequence')} outside the "
        subject += f"training lengths ({low:,} to {high:,})"
        notes.append(
            Note(NoteKind.GEOMETRY, unpositioned_count, f"{subject}: scored without the position profiles")
        )
    return Table(columns, tuple(notes), {column_name: 9})
