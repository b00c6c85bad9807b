"""`scan` and `score_matrix`: from the user's motifs and sequences to a table or an array."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
lazy from numpy.typing import ArrayLike

from deme._arrays import Float32Array
from deme.core.alphabets import Alphabet
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.io.paths import FilePath, is_file
from deme.io.sequence_loader import InputOptions, SequenceSource, load_sequences, stream_sequences
from deme.io.table import Table, concatenate_tables
from deme.motif_io.api import MotifSource
from deme.notes import Note, NoteKind, format_count
from deme.scanning import options
from deme.scanning.p_values import NullDistributions, compute_site_q_values, count_windows
from deme.scanning.scanner import (
    Scanner,
    Sites,
    compute_best_scores,
    concatenate_sites,
    score_padded_sequences,
)
from deme.scanning.site_table import SiteTableBuilder
lazy from deme.scanning.bed import START_BITS, format_bed_name, sort_into_bed
lazy from deme.scanning.saved_results import read_factor_names

MIN_ROWS_PER_PART = 1 << 16


def scan(
    motifs: MotifSource,
    sequences: SequenceSource,
    *,
    motif: str | Iterable[str] | None = None,
    p_value: float | None = None,
    score: float | None = None,
    saved_threshold: bool = False,
    best: bool = False,
    q_values: bool = False,
    bed: bool = False,
    background: ArrayLike | None = None,
    strand: str | None = None,
    alphabet: str | Alphabet | None = None,
    genome: FilePath | None = None,
    size: int | str | None = None,
    mask_lowercase: bool | None = None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: str | tuple[int, int] | None = None,
    threads: int | None = None,
) -> Table:
    """List the sites of motifs in sequences.

    By default a site must reach its motif's saved threshold, or match a consensus exactly. For other motifs
    it needs a p-value of at most 1e-4, or the highest score of a motif that is too short for that.

    Parameters
    ----------
    motifs : path, str, Motif, Result or iterable
        Any source that `read_motifs` accepts: a motif file, a result, ``"jaspar:TAXON"`` or a consensus.
    sequences : path, file or Python object
        Any source that `read_sequences` accepts.
    motif : str or iterable of str, optional
        Names or IDs of the motifs to use. The default is all.
    p_value : float, optional
        Highest p-value of a site, for every motif.
    score : float, optional
        Lowest score of a site in bits, for every motif.
    saved_threshold : bool
        Require a saved threshold of every motif, and use it with any `background`.
    best : bool
        Keep only each sequence's best site of each motif.
    q_values : bool
        Add Benjamini-Hochberg q-values, with each motif's windows as one family of tests.
    bed : bool
        Return the columns of a BED file, sorted by chromosome and start.
    background : {"motif", "uniform", "input"} or array_like of shape (alphabet.size,), optional
        Residue frequencies for scores and p-values. The default is each motif's own.
    strand : {"both", "given"}, optional
        The default is what each motif declares, else both strands for DNA.
    alphabet, genome, size, mask_lowercase, annotation, feature, promoter
        As for `read_sequences`. For the motifs of a result, `size`, `mask_lowercase`, `feature` and
        `promoter` default to the values that `find` used. Otherwise regions are scanned whole.
    threads : int, optional
        Number of threads. The default is the number of available cores.

    Returns
    -------
    Table
        One row per site, ordered by sequence, start, motif and strand. Coordinates are 0-based and half-open.
    """
    parts = scan_in_parts(
        motifs, sequences, motif=motif, p_value=p_value, score=score, saved_threshold=saved_threshold,
        best=best, q_values=q_values, bed=bed, background=background, strand=strand, alphabet=alphabet,
        genome=genome, size=size, mask_lowercase=mask_lowercase, annotation=annotation, feature=feature,
        promoter=promoter, threads=threads,
    )  # fmt: skip
    return concatenate_tables(list(parts))


def scan_in_parts(
    motifs: MotifSource,
    sequences: SequenceSource,
    *,
    motif: str | Iterable[str] | None = None,
    p_value: float | None = None,
    score: float | None = None,
    saved_threshold: bool = False,
    best: bool = False,
    q_values: bool = False,
    bed: bool = False,
    background: ArrayLike | None = None,
    strand: str | None = None,
    threads: int | None = None,
    progress: Callable[[str], None] | None = None,
    **input_options: Any,
) -> Iterator[Table]:
    """Yield the rows and notes of `scan` as one or more tables, while the input is still being read.

    The parameters are those of `scan`. `progress`, if given, is called with a status text after each task.
    """
    motif_list, notes = options.load_selected_motifs(motifs, motif, input_options.get("alphabet"))
    thresholds = options.ThresholdOptions(p_value, score, saved_threshold)
    thresholds.validate_for_motifs(motif_list)
    read_batches = partial(
        stream_sequences, sequences, **options.resolve_input_options(motifs, motif_list, input_options)
    )
    batches = read_batches()
    first_batch = next(batches)
    alphabet, first_length = first_batch.alphabet, len(first_batch.codes)
    if not input_options.get("alphabet"):
        options.validate_protein_input(first_batch)
    batches = _prepend_batch(first_batch, batches)
    del first_batch

    if is_input_background := options.is_input_background(background):
        if not is_file(sequences):  # a pipe or an iterator can be read only once
            read_batches = partial(iter, list(batches))
            batches = read_batches()
        background, batches = options.count_input_residues(batches, alphabet), read_batches()
    background = options.resolve_background(background, alphabet)
    pssms = options.build_pssms(motif_list, alphabet, strand, background)
    distributions, threshold_notes = options.apply_thresholds(
        motif_list, pssms, thresholds, background is None
    )
    notes += options.describe_input_background(pssms, alphabet) * is_input_background + threshold_notes
    distributions.build_likely_tables(first_length)

    scanner = Scanner(pssms, distributions.cost_limits.copy(), best, threads)
    batches = batches if bed else _report_overlaps(batches, notes)
    tables = _iterate_tables(motif_list, batches, scanner, distributions, notes, q_values, progress)
    if bed:
        factors = read_factor_names(motifs)
        tables = sort_into_bed(
            tables, {item.name: format_bed_name(item, factors.get(item.name, "")) for item in motif_list}
        )
    yield from tables


def score_matrix(
    motifs: MotifSource,
    sequences: SequenceSource,
    *,
    motif: str | Iterable[str] | None = None,
    background: ArrayLike | None = None,
    strand: str | None = None,
    alphabet: str | Alphabet | None = None,
    genome: FilePath | None = None,
    size: int | str | None = None,
    mask_lowercase: bool | None = None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: str | tuple[int, int] | None = None,
    threads: int | None = None,
) -> Float32Array:
    """Compute the score of each motif's best window in each sequence.

    Parameters
    ----------
    motifs, sequences, motif, background, strand, threads
        As for `scan`.
    alphabet, genome, size, mask_lowercase, annotation, feature, promoter
        As for `scan`.

    Returns
    -------
    float32 array of shape (sequence_count, motif_count)
        Scores in bits, or -inf where a sequence has no window for a motif.
    """
    motif_list, _ = options.load_selected_motifs(motifs, motif, alphabet)
    input_options = {
        "alphabet": alphabet, "genome": genome, "size": size, "mask_lowercase": mask_lowercase,
        "annotation": annotation, "feature": feature, "promoter": promoter,
    }  # fmt: skip
    encoded = load_sequences(
        sequences, InputOptions(**options.resolve_input_options(motifs, motif_list, input_options))
    )
    encoded = options.pad_short_peptides(encoded, motif_list)
    if not alphabet:
        options.validate_protein_input(encoded)
    if options.is_input_background(background):
        background = options.count_input_residues([encoded], encoded.alphabet)
    background = options.resolve_background(background, encoded.alphabet)
    pssms = options.build_pssms(motif_list, encoded.alphabet, strand, background)
    return compute_best_scores(pssms, encoded, -np.inf, threads)


def _iterate_tables(
    motifs: Sequence[Motif], batches: Iterable[Sequences], scanner: Scanner, distributions: NullDistributions,
    notes: list[Note], q_values: bool, progress: Callable[[str], None] | None,
) -> Iterator[Table]:  # fmt: skip
    """Yield the site tables of `batches`. With `q_values`, yield them as one, after the last batch."""
    pssms, builder = scanner.pssms, SiteTableBuilder(motifs)
    window_counts, residue_count = np.zeros(len(motifs), np.int64), 0
    held_tables, held_motif_indices = [], []

    def report_position(position: int) -> None:
        if progress:
            progress(f"scanned {format_count(residue_count + position, 'residue')}")

    for batch in batches:
        batch = options.pad_short_peptides(batch, motifs)
        notes += batch.notes
        for candidates in _coalesce_sites(scanner.iterate_sites(batch, report_position)):
            costs = pssms.max_scores[candidates.motif] - candidates.integer_scores
            p_values = distributions.compute_p_values(candidates.motif, costs)
            is_site = costs <= distributions.cost_limits[candidates.motif]
            sites, p_values = (
                (candidates, p_values) if is_site.all() else (candidates.take(is_site), p_values[is_site])
            )
            statistics = dict.fromkeys(["p_value", "q_value"][: 1 + q_values], p_values)
            table = replace(builder.build_table(batch, sites, statistics), notes=tuple(notes))
            notes.clear()
            if q_values:
                held_tables.append(table)
                held_motif_indices.append(sites.motif)
            else:
                yield table
        if q_values:
            window_counts += count_windows(batch, pssms.widths) * pssms.strand_counts
            for motif_index, _, integer_scores in score_padded_sequences(pssms, batch):
                window_counts[motif_index] += integer_scores.size
        residue_count += len(batch.codes)
        del batch  # a batch can be a whole chromosome
    if q_values:
        table = concatenate_tables(held_tables)
        held_tables.clear()
        adjusted = compute_site_q_values(table["p_value"], np.concatenate(held_motif_indices), window_counts)
        yield replace(table, columns={**table.columns, "q_value": adjusted})
    if notes:
        yield replace(table.take(slice(0)), notes=tuple(notes))


def _report_overlaps(batches: Iterable[Sequences], notes: list[Note]) -> Iterator[Sequences]:
    """Yield `batches`, and then append to `notes` how many of their regions overlap an earlier one."""
    codes: dict[str, int] = {}
    parts = [np.empty((2, 0), np.int64)]
    for batch in batches:
        if regions := batch.regions:
            chromosomes = np.array([codes.setdefault(name, len(codes)) for name in regions.chromosomes])
            parts.append(np.array([regions.starts, regions.ends]) + (chromosomes << START_BITS))
        yield batch
        del batch
    starts, ends = np.hstack(parts)
    order = np.argsort(starts)
    if count := int(np.count_nonzero(starts[order[1:]] < np.maximum.accumulate(ends[order[:-1]]))):
        message = f"{count:,} of {len(starts):,} regions overlap another: a shared site has a row for each"
        notes.append(Note(NoteKind.DUPLICATES, count, message))


def _prepend_batch(first_batch: Sequences, batches: Iterator[Sequences]) -> Iterator[Sequences]:
    """Chain the batches. Unlike `itertools.chain`, this releases `first_batch` once it is consumed."""
    yield first_batch
    del first_batch
    yield from batches


def _coalesce_sites(parts: Iterable[Sites]) -> Iterator[Sites]:
    """Concatenate `parts` into one or more with at least `MIN_ROWS_PER_PART` sites, except for the last."""
    buffered_parts, row_count = [], 0
    for sites in parts:
        buffered_parts.append(sites)
        row_count += len(sites.motif)
        if row_count >= MIN_ROWS_PER_PART:
            yield concatenate_sites(buffered_parts)
            buffered_parts, row_count = [], 0
    yield concatenate_sites(buffered_parts)
