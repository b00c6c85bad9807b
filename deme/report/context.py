"""The report and the notebook summary of a `deme.find` result: the values that their templates show."""

import math
from collections.abc import Sequence
from typing import Any

from deme import __version__
from deme.drawing.layout import Panel
from deme.drawing.svg import OutlineRegistry, render_definitions
from deme.motif_io.api import format_motifs
from deme.motif_io.jaspar import is_jaspar_name
from deme.report import charts, logos
from deme.report.positions import describe_positions, describe_spacings
from deme.report.renderer import (
    TEMPLATE_DIRECTORY,
    Context,
    describe_p_value,
    describe_rate,
    describe_signed,
    remove_directories,
    render_template,
)
from deme.results.result_data import FoundMotif, ResultData, SetSummary
lazy from deme.matching import BestMatch
lazy from deme.report.enrichment import describe_group, group_rows

MAX_KNOWN_MOTIF_COUNT = 10


def render_report(result: ResultData) -> str:
    """Return the report: one HTML page that loads no other file and names no absolute path."""
    registry: OutlineRegistry = {}
    summaries = [result.positives] if _has_scores(result) else [result.positives, result.negatives]
    values = {name: value for name, value in result.settings.items() if value is not None}
    sources = [summary.source for summary in summaries] + [*_list_strings(value) for value in values.values()]
    sets = [
        _describe_set(summary, searched_count, sources)
        for summary, searched_count in zip(summaries, result.searched, strict=False)
    ]
    panels = [logos.build_motif_panel(motif) for motif in result]
    edlogos = logos.build_edlogo_panels(result, panels)
    residues, file_name = result.classifier.alphabet.residues, sets[0]["source"].rpartition("/")[2]
    gc_samples = [100 * summary.gc for summary in summaries if summary.gc is not None]
    context = {
        **_describe_result(result, sources),
        "version": __version__,
        "title": str(values.pop("title", "") or f"Motifs in {file_name}"),
        "motifs": [
            _describe_motif(motif, rank, result, registry)
            | _describe_details(motif, panel, edlogo, result, registry)
            for rank, (motif, panel, edlogo) in enumerate(zip(result, panels, edlogos, strict=True), 1)
        ],
        "spacings": describe_spacings(result),
        "composition": _describe_composition(result, registry),
        "known_motifs": _describe_known_motifs(result, registry),
        "nucleotides": result.classifier.both_strands and logos.describe_nucleotides(residues, registry),
        "sets": sets,
        "composition_chart": charts.render_composition_chart(residues, [s.composition for s in summaries]),
        "length_chart": charts.render_box_plots(
            [summary.lengths for summary in summaries], "Length (residues)"
        ),
        "gc_chart": charts.render_box_plots(gc_samples, "GC content (%)"),
        "settings": dict(result.settings),
        "setting_texts": [(name, _format_setting(value, sources)) for name, value in values.items()],
        "uses_jaspar": is_jaspar_name(result.settings.get("database")),
    }
    return render_template(
        TEMPLATE_DIRECTORY / "report.html", definitions=render_definitions(registry), **context
    )


def render_summary(result: ResultData) -> str:
    """Return the verdict and the table of motifs as an HTML fragment without scripts or ids."""
    motifs = [_describe_motif(motif, rank, result, None) for rank, motif in enumerate(result, 1)]
    sources = [result.positives.source, result.negatives.source]
    return render_template(
        TEMPLATE_DIRECTORY / "summary.html", motifs=motifs, **_describe_result(result, sources)
    )


def _has_scores(result: ResultData) -> bool:
    return not result.negatives.sequences


def _describe_result(result: ResultData, sources: Sequence[str]) -> Context:
    return {
        "test": result.test,
        "verdict": result.verdict,
        "notes": [remove_directories(note.message, sources) for note in result.notes],
        "has_names": any(motif.matches for motif in result),
        "has_scores": _has_scores(result),
    }


def _describe_motif(
    motif: FoundMotif, rank: int, result: ResultData, registry: OutlineRegistry | None
) -> Context:
    """Return one row of overview.html."""
    return {
        "rank": rank,
        "name": motif.name,
        "consensus": motif.consensus,
        "thumbnail": logos.render_thumbnail(motif, registry),
        "significant": bool(motif.significant),
        "low_complexity": bool(motif.low_complexity),
        "variant_of": motif.variant_of,
        "repeat": bool(motif.repeat),
        "folded": bool(motif.variant_of or motif.repeat),
        "negative": bool(motif.effect < 0),
        "matches": list(motif.matches),
        "family": motif.family,
        "sites": round(motif.sites or 0),
        "p": describe_p_value(motif.log10_p),
        "auroc": None if math.isnan(motif.auroc) else f"{motif.auroc:.3f}",
        "interval": [f"{limit:.3f}" for limit in motif.auroc_interval],
        "effect": describe_signed(motif.effect),
        "correlation": describe_signed(motif.correlation),
        "site_rate": describe_rate((motif.sites or 0) / result.positives.sequences),
        "rates": [describe_rate(rate) for rate in (motif.positive_rate, motif.negative_rate)],
    }


def _describe_details(
    motif: FoundMotif, panel: Panel, edlogo: Panel, result: ResultData, registry: OutlineRegistry
) -> Context:
    """Return what motif.html needs in addition to `_describe_motif`."""
    both_strands = result.classifier.both_strands
    match = motif.best_match
    aligned_panels = [(panel, 0)]
    if match:
        aligned_panels.append((logos.build_motif_panel(match.motif), -match.offset))
    is_depleted = bool(motif.effect < 0) and not _has_scores(result)
    return {
        "width": motif.width,
        "hits": int(motif.hits),
        "threshold": f"{motif.threshold:.1f}",
        "centred": panel.positions[0] != "1",
        "aligned": logos.render_aligned_panels(aligned_panels, registry),
        "edlogo": logos.render_panel(edlogo, registry),
        "match": match and _describe_match(match) | {"matrix": _format_known_motif(match)},
        "matrix": format_motifs([motif], both_strands=both_strands, e_values=[motif.p_value]),
        "counts": _format_counts(motif, panel),
        "depleted": is_depleted,
        "positions": describe_positions(motif, result, is_depleted),
        "roc_chart": motif.score_curve is None
        and all(motif.roc_counts)
        and charts.render_roc_chart(motif.roc),
        "roc_counts": [int(count) for count in motif.roc_counts],
        "score_chart": motif.score_curve is not None and charts.render_score_chart(motif.score_curve),
    }


def _describe_match(match: BestMatch) -> Context:
    return {
        "id": match.target,
        "name": match.names[0],
        "family": match.family,
        "species": match.species,
        "taxon": match.taxon,
        "similarity": f"{match.similarity:.2f}",
        "is_reversed": match.strand == "-",
        "other_taxa": [_describe_match(other) for other in match.other_taxa],
    }


def _format_known_motif(match: BestMatch) -> str:
    """Return the matched motif in MEME format, on the strand that its database has."""
    return format_motifs([match.motif.reverse_complement() if match.strand == "-" else match.motif])


def _format_counts(motif: FoundMotif, panel: Panel) -> str:
    """Return the residue counts at the sites of `motif` as a table that `deme logo` reads."""
    rows = [("position", *panel.symbols)]
    rows += [
        (label, *map(str, counts))
        for label, counts in zip(panel.positions, motif.counts.round().astype(int).tolist(), strict=True)
    ]
    return "".join("\t".join(row) + "\n" for row in rows)


def _describe_composition(result: ResultData, registry: OutlineRegistry) -> Context | None:
    if (finding := result.composition) is None:
        return None
    residues = result.classifier.alphabet.residues
    panel = logos.build_composition_panel(residues, finding.positive_counts, finding.negative_counts)
    return {
        "message": finding.message,
        "p": describe_p_value(finding.log10_p),
        "edlogo": logos.render_panel(panel, registry),
    }


def _describe_known_motifs(result: ResultData, registry: OutlineRegistry) -> list[Context] | None:
    """Return the most significant known motif of each family, or None if they were not tested."""
    table: Any = result.known_motifs  # an EnrichmentTable, whose package imports this one
    if table is None:
        return None
    groups = group_rows([row for row in table if row["significant"]], ["family", "group"])
    return [describe_group(group, table.motifs, registry) for group in groups[:MAX_KNOWN_MOTIF_COUNT]]


def _describe_set(summary: SetSummary, searched_count: int, sources: Sequence[str]) -> Context:
    min_length, median_length, max_length = map(round, charts.compute_quantiles(summary.lengths, (0, 0.5, 1)))
    return {
        "source": remove_directories(summary.source, sources),
        "sequence_count": int(summary.sequences),
        "searched_count": int(searched_count),
        "residue_count": int(summary.letters),
        "min_length": min_length,
        "median_length": median_length,
        "max_length": max_length,
        "is_sampled": len(summary.lengths) < summary.sequences,
        "gc": None if summary.gc is None else describe_rate(summary.composition[1:3].sum())["text"],
    }


def _list_strings(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list | tuple) else [value]) if isinstance(item, str)]


def _format_setting(value: Any, sources: Sequence[str]) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(_format_setting(item, sources) for item in value)
    return ("yes" if value else "no") if isinstance(value, bool) else remove_directories(str(value), sources)
