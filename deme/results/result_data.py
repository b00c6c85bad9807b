"""The data that `find` returns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, fields
from typing import Any, Literal, NamedTuple

lazy import pandas

from deme._arrays import Float64Array, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.core.motifs import Motif
from deme.io.table import Table
from deme.model.classifier import Classifier
from deme.notes import Note
from deme.stats.multiple_testing import MIN_LOG10_P, convert_log10_p
lazy from deme.matching import BestMatch
lazy from deme.positional.centrality import Centrality

type TestMethod = Literal["hold-out", "permutation", "none"]
# A dataclass evaluates its annotations but not an alias, so these keep the imports lazy.
type OptionalCentrality = Centrality | None
type OptionalMatch = BestMatch | None


@frozen_dataclass(kw_only=True, is_public=True)
class FoundMotif(Motif):
    """A discovered motif. Its `probabilities` are the residue frequencies at the sites in the positives.

    Attributes
    ----------
    sites : int
        Number of positives whose best window reaches `threshold`.
    log10_p : float
        Base-10 logarithm of the p-value, corrected for the motifs tested.
    significant : bool
        Whether the p-value is at most 0.05.
    low_complexity : bool
        Whether the motif is a tandem repeat.
    auroc : float
        Area under the ROC curve of this motif's score. NaN if the motif is untested.
    auroc_interval : (float, float)
        95% confidence interval of `auroc`.
    hits : int
        Number of windows in the positives that reach `threshold`.
    positive_rate, negative_rate : float
        Fraction of each set with a site. With scores, the sets are the upper and the lower half.
    effect : float
        ``log2(positive_rate / negative_rate)``, with half a site added to each set. With scores, the
        mean score with a site minus that without. Negative for a motif that is depleted or lowers the score.
    correlation : float
        Held-out correlation of the motif's strength with the transformed score. NaN without scores.
    variant_of : str or None
        Name of the earlier motif on whose sites most of this motif's sites lie.
    repeat : bool
        Whether the motif is part of an interspersed repeat.
    centrality : Centrality or None
        The test for a preferred position of the sites, and that position. None if it was not tested.
    family : str or None
        Family of the best match.
    best_match : BestMatch or None
        The known motif that gives the first of `matches`.
    share : float
        Fitted probability that a positive has a site (lambda).
    matches : tuple of str
        Names of the most similar known motifs.
    fitted : ndarray, shape (width, alphabet size)
        The matrix that was optimized for classification.
    counts, negative_counts : ndarray, shape (width, alphabet size)
        Residue counts at the sites in each set. For a depleted motif, `counts` and `positions` describe the
        sites in the negatives.
    position_profile : ndarray of shape (point count, 2), or None
        Position as a fraction of the length, and the model's relative weight. None if it is flat.
    score_curve : ndarray of shape (bin count, 4), or None
        With scores: the mean strength of the motif in bits, and the quartiles of the score.
    positions : ndarray, shape (sites,)
        Center of each site, as a fraction of the length of its sequence.
    roc : ndarray, shape (point count, 2)
        False and true positive rates.
    roc_counts : (int, int)
        Numbers of positives and negatives from which `roc` was computed.
    """

    log10_p: float
    significant: bool
    low_complexity: bool
    auroc: float
    auroc_interval: tuple[float, float]
    hits: int
    positive_rate: float
    negative_rate: float
    effect: float
    correlation: float = math.nan
    variant_of: str | None = None
    repeat: bool = False
    centrality: OptionalCentrality = field(default=None, repr=False)
    best_match: OptionalMatch = field(default=None, repr=False)
    position_profile: Float64Array | None = field(default=None, repr=False)
    score_curve: Float64Array | None = field(default=None, repr=False)
    share: float = field(repr=False)
    matches: tuple[str, ...] = ()
    fitted: Float64Array = field(repr=False)
    counts: Float64Array = field(repr=False)
    negative_counts: Float64Array = field(repr=False)
    positions: Float64Array = field(repr=False)
    roc: Float64Array = field(repr=False)
    roc_counts: tuple[int, int] = field(repr=False)

    @property
    def centrality_p(self) -> float:
        """The corrected p-value of `centrality`, or NaN."""
        return math.nan if self.centrality is None else self.centrality.p_value

    @property
    def p_value(self) -> float:
        """The corrected p-value, at least 1e-300. `log10_p` has no lower limit."""
        return convert_log10_p(self.log10_p)

    def reverse_complement(self) -> Motif:
        """Return the reverse complement as a `Motif`, without the strand-specific attributes."""
        motif = Motif(**{attribute.name: getattr(self, attribute.name) for attribute in fields(Motif)})
        return motif.reverse_complement()


@frozen_dataclass()
class SetSummary:
    """Summary of the positives or the negatives. The names are the keys in ``run.json``.

    Attributes
    ----------
    source : str
        Name of the input.
    sequences, letters : int
        Numbers of sequences and of residues.
    composition : ndarray, shape (alphabet size,)
        Residue frequencies.
    lengths, gc : ndarray, shape (sample size,)
        Lengths and GC fractions of a sample of the sequences. `gc` is None for proteins.
    """

    source: str
    sequences: int
    letters: int
    composition: Float64Array
    lengths: Int64Array = field(repr=False)
    gc: Float64Array | None = field(repr=False)


class CompositionFinding(NamedTuple):
    """A significant difference in composition, outside the sites of the motifs.

    Attributes
    ----------
    log10_p : float
        Base-10 logarithm of its p-value.
    message : str
        One line that names the largest differences.
    kmers : tuple of str
        The dinucleotides, or the amino acids.
    positive_counts, negative_counts : ndarray, shape (len(kmers),)
        Counts in a sample of each set. With scores, the sets are the upper and the lower half.
    """

    log10_p: float
    message: str
    kmers: tuple[str, ...]
    positive_counts: Float64Array
    negative_counts: Float64Array


@frozen_dataclass(repr=False, is_public=True)
class ResultData(Sequence[FoundMotif]):
    """A sequence of `FoundMotif` in rank order, with the data of the search.

    Attributes
    ----------
    motifs : tuple of FoundMotif
    sites : Table
        The best site of each motif in each positive that has a site, as in ``sites.tsv``.
    classifier : Classifier
        The model that `predict` applies.
    positives, negatives : SetSummary
    searched : (int, int)
        Numbers of independent positives and negatives that the search used.
    test : {"hold-out", "permutation", "none"}
        The method that produced the p-values.
    verdict : str
        A sentence that states what was found, or why nothing was.
    settings : mapping
        The resolved options.
    notes : tuple of Note
        Input that was dropped or reinterpreted.
    composition : CompositionFinding or None
        None if the sets do not differ significantly in composition.
    spacing : Table
        Pairs of motifs with a preferred gap, as in ``spacing.tsv``.
    gap_histograms : ndarray, shape (len(spacing), gap count)
        For each row of `spacing`, the number of sequences with each gap.
    known_motifs : Table or None
        If requested, the best enriched known motif of each family, with the columns of `enrich`.
    """

    motifs: tuple[FoundMotif, ...]
    sites: Table
    classifier: Classifier
    positives: SetSummary
    negatives: SetSummary
    searched: tuple[int, int]
    test: TestMethod
    verdict: str
    settings: Mapping[str, Any]
    notes: tuple[Note, ...]
    composition: CompositionFinding | None
    spacing: Table
    gap_histograms: Int64Array
    known_motifs: Table | None

    def __len__(self) -> int:
        return len(self.motifs)

    def __iter__(self) -> Iterator[FoundMotif]:
        return iter(self.motifs)

    def __getitem__(self, index: Any) -> Any:
        """Return the motif with this index or name, or the motifs of a slice."""
        if isinstance(index, str):
            return {motif.name: motif for motif in self.motifs}[index]
        return self.motifs[index]

    def __repr__(self) -> str:
        has_scores = not self.negatives.sequences
        measure = "correlation" if has_scores else "AUROC"
        rows = [("motif", "consensus", "sites", "p-value", "significant", "effect", measure, "matches")]
        for motif in self.motifs:
            remarks = ["(low complexity)"] * motif.low_complexity + ["(repeat)"] * motif.repeat
            remarks += [f"(variant of {motif.variant_of})"] * bool(motif.variant_of) + [
                ", ".join(motif.matches)
            ]
            value = motif.correlation if has_scores else motif.auroc
            rows.append(
                (
                    motif.name,
                    motif.consensus,
                    f"{motif.sites:,.0f}" + f" ({motif.positive_rate:.0%})" * (motif.score_curve is None),
                    format_p_value(motif.log10_p),
                    "yes" if motif.significant else "no",
                    f"{motif.effect:+.3g}",
                    "-" if math.isnan(value) else f"{value:.3f}",
                    " ".join(remarks),
                )
            )
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        return "\n".join([*(lines if self.motifs else []), self.verdict])

    def table(self) -> Table:
        """Return a row per motif, as in ``motifs.tsv``."""

        def get_column(name: str) -> list[Any]:
            return [getattr(motif, name) for motif in self.motifs]

        return Table(
            {
                "motif": get_column("name"),
                "consensus": get_column("consensus"),
                "width": get_column("width"),
                "sites": [round(motif.sites or 0) for motif in self.motifs],
                **{name: get_column(name) for name in ("p_value", "log10_p", "significant", "auroc")},
                "auroc_low": [motif.auroc_interval[0] for motif in self.motifs],
                "auroc_high": [motif.auroc_interval[1] for motif in self.motifs],
                **{
                    name: get_column(name)
                    for name in ("positive_rate", "negative_rate", "threshold", "hits", "low_complexity")
                },
                "matches": [", ".join(motif.matches) for motif in self.motifs],
                **{
                    name: get_column(name)
                    for name in ("effect", "variant_of", "repeat", "centrality_p", "family", "correlation")
                },
            },
            digits={"p_value": 3, "centrality_p": 3},
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return `table` as a pandas DataFrame."""
        return self.table().to_frame()


def format_p_value(log10_p: float) -> str:
    """Format ``10 ** log10_p`` with two significant digits or, below 1e-300, as a power of 10."""
    if log10_p > MIN_LOG10_P:
        return f"{10**log10_p:.2g}"
    return f"1e{round(log10_p)}"
