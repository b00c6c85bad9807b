"""`enrich`: test known motifs for association with a set, a score or a class."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deme._threads import limit_threads
from deme._validation import MAX_RANDOM_SEED, validate_choice, validate_integer
from deme.core.motifs import Motif
from deme.enrichment.contrasts import Design, build_design
from deme.enrichment.effects import DIRECTION_SIGNS, measure_bin_enrichment, run_motif_tests
from deme.enrichment.table import EnrichmentTable
from deme.exceptions import ParameterError
from deme.io.paths import FilePath
from deme.io.sequence_loader import InputOptions, InputSets, SequenceSource, read_sequence_sets
from deme.io.table import Column
from deme.matching import group_similar
from deme.matching.database import load_database
from deme.motif_io.api import MotifSource
from deme.motif_io.jaspar import get_jaspar_taxon, is_jaspar_name
from deme.notes import Note, NoteKind
from deme.stats.multiple_testing import convert_log10_p
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL
lazy from deme.report.enrichment import HeatmapData

MAX_CLASS_COUNT = 500
MAX_FAMILY_COUNT = 10
SCORE_BIN_COUNT, MAX_HEATMAP_MOTIF_COUNT = 7, 100
SIGNIFICANT_DIGITS = frozendict(p_value=3, enrichment=3, positive_rate=3, negative_rate=3, effect=4)


def enrich(
    positives: SequenceSource,
    negatives: SequenceSource | None = None,
    *,
    score: Any = None,
    group: Any = None,
    direction: str | None = None,
    database: MotifSource = "jaspar",
    genome: FilePath | None = None,
    size: int | str | None = None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: Any = None,
    alphabet: str | None = None,
    strand: str | None = None,
    shuffle_k: int | None = None,
    mask_lowercase: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> EnrichmentTable:
    """Test each motif of a database, allowing for sequence length and composition.

    Parameters
    ----------
    positives, negatives : path, file or Python object
        As for `deme.find`. With `score` or `group`, `positives` holds all sequences.
    score : str, int or array-like, optional
        A numeric column of `positives`, or one value per sequence. Motifs are ranked by their signed effect.
    group : str, int or array-like, optional
        A column of class labels, or one label per sequence. Each class is compared with all others.
    direction : {"enriched", "depleted", "both"}, optional
        The alternative hypothesis. The default is "both" with `score`, and otherwise "enriched".
    database : path, str or motifs
        Anything that `deme.read_motifs` accepts.
    genome, size, annotation, feature, promoter, alphabet, strand, shuffle_k, mask_lowercase, threads, seed
        As for `deme.find`.

    Returns
    -------
    EnrichmentTable
        One row per motif or, with `group`, per class and motif. `p_value` is corrected for all rows,
        thresholds and directions.
    """
    random_seed = validate_integer("seed", seed, 0, MAX_RANDOM_SEED)
    if direction is None:
        direction = "enriched" if score is None else "both"
    validate_choice("direction", direction, DIRECTION_SIGNS)
    options = InputOptions(
        alphabet, genome, size, mask_lowercase, score, group, annotation, feature, promoter
    )
    with limit_threads(threads) as thread_count:
        sets = read_sequence_sets(positives, negatives, options, random_seed)
        if len(sets.class_names) > MAX_CLASS_COUNT:
            message = f"must have at most {MAX_CLASS_COUNT} distinct labels, not {len(sets.class_names):,}"
            raise ParameterError("group", message)
        motifs, database_notes = load_database(database, sets.positives.alphabet)
        design = build_design(
            sets, strand=strand, shuffle_k=shuffle_k, threads=thread_count, random_seed=random_seed
        )
        table = _build_table(motifs, design, direction)
        heatmap = None if sets.scores is None else _compute_score_heatmap(table, design)
    notes = (
        *sets.positives.notes,
        *(sets.negatives.notes if sets.negatives else ()),
        *table.notes,
        *database_notes,
    )
    if is_jaspar_name(database) and not get_jaspar_taxon(str(database)) and not database_notes:
        message = "JASPAR's motifs of all taxa were tested: a database such as jaspar:vertebrates has one"
        notes += (Note(NoteKind.DATABASE, 1, message),)
    comparison = _describe_comparison(sets, score)
    return replace(table, notes=notes, source=sets.positives.source, comparison=comparison, heatmap=heatmap)


def find_enriched_families(
    sets: InputSets,
    database: MotifSource,
    *,
    direction: str,
    strand: str | None,
    shuffle_k: int | None,
    threads: int,
    random_seed: int,
) -> EnrichmentTable:
    """Return the most significant known motif of each family, for at most `MAX_FAMILY_COUNT` families.

    Parameters
    ----------
    sets : InputSets
        Two sets, or sequences with scores.
    database, direction, strand, shuffle_k
        As for `enrich`.
    threads, random_seed : int

    Returns
    -------
    EnrichmentTable
        Significant rows that are `best_in_group`, by increasing p-value. A motif without a family is its own.
    """
    design = build_design(sets, strand=strand, shuffle_k=shuffle_k, threads=threads, random_seed=random_seed)
    table = _build_table(load_database(database, sets.positives.alphabet)[0], design, direction)
    candidates = np.flatnonzero(table["significant"] & table["best_in_group"])
    families, first_rows = table["family"], dict[str | int, int]()
    for row in candidates[table["log10_p"][candidates].argsort(kind="stable")].tolist():
        first_rows.setdefault(families[row] or row, row)
    rows = np.array([*first_rows.values()][:MAX_FAMILY_COUNT], np.int64)
    motifs = {name: table.motifs[name] for name in table["motif"][rows]}
    return replace(table, columns=table.take(rows).columns, motifs=motifs, notes=())


def _describe_comparison(sets: InputSets, score: object) -> str:
    if sets.scores is not None:
        return f"ranked by {score if isinstance(score, str) else 'score'}"
    if sets.classes is not None:
        return "each class compared with all others"
    return f"compared with {sets.negatives.source if sets.negatives else 'shuffles'}"


def _build_table(motifs: Sequence[Motif], design: Design, direction: str) -> EnrichmentTable:
    motifs = sorted(motifs, key=lambda motif: motif.width)
    tests, contrasts = run_motif_tests(motifs, design, direction), design.contrasts
    # The arrays below have one row per contrast and one column per motif.
    log_p, thresholds = (
        np.array([test.log_p for test in tests]),
        np.array([test.thresholds for test in tests]),
    )
    sites, positive_rates, negative_rates, enrichments, z = np.swapaxes(
        [test.effects for test in tests], 0, 1
    )
    effects = z / np.sqrt([[len(contrast.sequences)] for contrast in contrasts])
    is_too_wide = np.array([motif.width for motif in motifs]) > [
        [c.sequences.lengths.max()] for c in contrasts
    ]
    is_untested = is_too_wide | [[not contrast.is_testable] for contrast in contrasts]
    log10_p = np.where(is_untested, np.nan, log_p / math.log(10))
    notes = list(design.notes)
    if count := int(is_too_wide.any(0).sum()):
        notes.append(Note(NoteKind.TOO_WIDE, count, f"motifs wider than every sequence: {count:,}"))

    directed_effects = DIRECTION_SIGNS[direction] * effects if DIRECTION_SIGNS[direction] else np.abs(effects)
    order = np.lexsort([-directed_effects, log10_p])
    overall_order = np.lexsort([-directed_effects.max(0), np.fmin.reduce(log10_p)])
    groups = np.empty(len(motifs), np.int64)
    groups[overall_order] = group_similar([motifs[index] for index in overall_order], design.both_strands) + 1
    is_best = np.zeros(log_p.shape, bool)
    for row, indices in zip(is_best, order, strict=True):
        row[indices[np.unique(groups[indices], return_index=True)[1]]] = True
    if contrasts[0].scores is not None:
        order = np.argsort(-effects, kind="stable")

    def order_rows(values: Any) -> Any:
        return np.take_along_axis(np.broadcast_to(values, order.shape), order, 1).ravel()

    def order_text(values: Sequence[str | None]) -> Any:
        return order_rows(np.array(values, object))

    columns: dict[str, Column] = {
        "motif": order_text([motif.name for motif in motifs]),
        "alias": order_text([motif.alias or motif.name for motif in motifs]),
        "consensus": order_text([motif.consensus for motif in motifs]),
        "group": order_rows(groups),
        "best_in_group": order_rows(is_best),
        "p_value": order_rows(convert_log10_p(log10_p)),
        "log10_p": order_rows(log10_p),
        "significant": order_rows(log10_p <= math.log10(SIGNIFICANCE_LEVEL)),
        "enrichment": order_rows(np.where(is_too_wide, np.nan, enrichments)),
        "sites": order_rows(sites.astype(np.int64)),
        "positive_rate": order_rows(positive_rates),
        "negative_rate": order_rows(negative_rates),
        "threshold": order_rows(thresholds),
        "effect": order_rows(effects),
        "family": order_text([motif.family for motif in motifs]),
    }
    if contrasts[0].name:
        columns["class"] = np.array([contrast.name for contrast in contrasts], object).repeat(len(motifs))
    digits = {**SIGNIFICANT_DIGITS, "threshold": 8}
    return EnrichmentTable(columns, tuple(notes), digits, motifs={motif.name: motif for motif in motifs})


def _compute_score_heatmap(table: EnrichmentTable, design: Design) -> HeatmapData:
    """Compute observed over expected site counts in score bins, for the most significant motif groups."""
    (contrast,) = design.contrasts
    assert contrast.scores is not None
    edges = np.quantile(contrast.scores, np.arange(1, SCORE_BIN_COUNT) / SCORE_BIN_COUNT, method="lower")
    _, bins, bin_sizes = np.unique(
        edges.searchsorted(contrast.scores), return_inverse=True, return_counts=True
    )
    bin_scores = np.split(np.sort(contrast.scores), bin_sizes.cumsum()[:-1])
    labels = [f"{values[0]:.3g} to {values[-1]:.3g}" for values in bin_scores]

    rows = np.flatnonzero(table["best_in_group"])
    rows = rows[
        np.lexsort([-np.abs(table["effect"][rows]), table["log10_p"][rows]])[:MAX_HEATMAP_MOTIF_COUNT]
    ]
    names = table["motif"][rows].tolist()
    motifs = [table.motifs[name] for name in names]
    ratios = measure_bin_enrichment(motifs, table["threshold"][rows], bins, design)
    return HeatmapData("score", labels, bin_sizes.tolist(), dict(zip(names, ratios, strict=True)))
