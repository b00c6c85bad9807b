"""Naming of motifs after the known motifs that they match."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.matching.database import MotifDatabase, open_database
from deme.matching.packed_motifs import MAX_WIDTH, center_columns, stack_strands
from deme.matching.taxa import select_taxon
from deme.matching.tomtom import TomtomSearch, is_uninformative
from deme.motif_io.api import MotifSource, read_motifs
from deme.motif_io.jaspar import get_jaspar_taxon, is_jaspar_name, validate_taxon
from deme.notes import Note

# A match is significant if it has MIN_SIMILARITY and MAX_P_VALUE, and either MAX_E_VALUE or, since a short
# motif cannot reach a small E-value however well it fits, HIGH_SIMILARITY.
MIN_SIMILARITY, HIGH_SIMILARITY = 0.75, 0.93
MAX_P_VALUE, MAX_E_VALUE = 1e-3, 0.05
# JASPAR has nearly every factor of budding yeast, so there the best match is likely to be right even if
# the stored matrix covers only part of the site. A motif without a significant match then takes the name of
# a known motif that passes these limits. The correlation leaves out the query's overhanging columns.
COMPLETE_TAXA = ("fungi",)
MIN_PARTIAL_SIMILARITY, MIN_PARTIAL_CORRELATION, MAX_PARTIAL_P_VALUE = 0.68, 0.8, 5e-3
# Matches within TIE_TOLERANCE of the highest similarity are tied. Each match supports its family with the
# weight exp((similarity - highest) / SUPPORT_SCALE), and the tied match with the most support is the best.
TIE_TOLERANCE, SUPPORT_SCALE = 0.03, 0.05
# Members of a family bind nearly the same sites, so similarity alone seldom identifies the factor. A matrix
# from many sites is more precise, and its factor more often assayed. Within the best family, the first name
# minimizes (1 - similarity) / site_count ** SITE_COUNT_EXPONENT.
SITE_COUNT_EXPONENT = 0.4
# Further names are listed within these distances of the best similarity: of any family, and of the same one.
NAME_TOLERANCE, FAMILY_NAME_TOLERANCE = 0.08, 0.15
MAX_NAME_COUNT = 4
# Only this many of the most similar hits of each taxon get the permutation test, and can be its best match.
MAX_CANDIDATE_COUNT = 5


class BestMatch(NamedTuple):
    """The known motif that names a query.

    Attributes
    ----------
    target : str
        Identifier of the known motif, such as JASPAR's matrix ID.
    names : tuple of str
        Its name, followed by up to three names of the same taxon that fit about as well.
    offset : int
        0-based position in `motif` of the query's first column; negative if the query overhangs.
    strand : {"+", "-"}
        "-" if the known motif was reverse complemented.
    similarity : float
        Pearson's correlation of the aligned matrices, both padded with uniform columns.
    p_value, e_value : float
        From the permutation test of `deme.match`. The E-value counts the known motifs of `taxon`.
    motif : Motif
        The known motif as aligned, so already reverse complemented if `strand` is "-".
    taxon, family, species : str or None
        From JASPAR. `family` is the class where JASPAR has no family, and joins a dimer's by ``::``.
    other_taxa : tuple of BestMatch
        The best match in each other taxon that has a significant one, by descending similarity.
    """

    target: str
    names: tuple[str, ...]
    offset: int
    strand: str
    similarity: float
    p_value: float
    e_value: float
    motif: Motif
    taxon: str | None = None
    family: str | None = None
    species: str | None = None
    other_taxa: tuple[BestMatch, ...] = ()


class Annotation(NamedTuple):
    """`matches` has one element per motif, all from `taxon`, which is None for a user's database."""

    matches: list[BestMatch | None]
    taxon: str | None
    notes: list[Note]


def annotate_motifs(
    motifs: Sequence[Motif],
    database: MotifSource = "jaspar",
    *,
    sequences: Sequences | None = None,
    is_evidence: Sequence[bool] | None = None,
    both_strands: bool | None = None,
    taxon: str | None = None,
) -> Annotation:
    """Name all motifs of a run after known motifs of one taxon.

    Parameters
    ----------
    motifs : sequence of Motif
        Motifs of one alphabet, best first.
    database : path, str or iterable of Motif
        Any source that `read_motifs` accepts. ``"jaspar:TAXON"`` fixes the taxon.
    sequences : Sequences, optional
        The searched sequences. If they were extracted from a genome, that is evidence of the taxon.
    is_evidence : sequence of bool, optional
        Which motifs are evidence of the taxon; by default all. Exclude repeats and insignificant motifs.
    both_strands : bool, optional
        Whether known motifs may be reverse complemented. By default true for DNA only.
    taxon : str, optional
        A JASPAR taxon. By default it is inferred.

    Returns
    -------
    Annotation
    """
    if not motifs:
        return Annotation([], None, [])
    alphabet, is_jaspar = motifs[0].alphabet, is_jaspar_name(database)
    known = open_database("jaspar" if is_jaspar else database, alphabet)
    taxon = get_jaspar_taxon(str(database)) or taxon if is_jaspar else ""
    if taxon:
        validate_taxon(taxon, known.taxa)
    both_strands = alphabet.double_stranded if both_strands is None else both_strands
    search = TomtomSearch(known, both_strands and alphabet.is_nucleotide)
    target_counts = Counter(known.taxa)
    comparisons = [
        _Comparison(query, known, search, target_counts) for query in read_motifs(motifs, alphabet)
    ]
    matches_by_taxon = [comparison.find_significant_matches() for comparison in comparisons]
    if taxon is None:
        similarities = [
            {key: comparison.similarities[indices[0]] for key, indices in comparison.hits_by_taxon.items()}
            for index, comparison in enumerate(comparisons)
            if matches_by_taxon[index] and (is_evidence is None or is_evidence[index])
        ]
        taxon = select_taxon(similarities, sequences)
    matches: list[BestMatch | None] = []
    for comparison, by_taxon in zip(comparisons, matches_by_taxon, strict=True):
        best = by_taxon.pop(taxon, None)
        if best is None and taxon in COMPLETE_TAXA:
            best = comparison.find_partial_match(taxon)
        other_taxa = tuple(sorted(by_taxon.values(), key=lambda match: -match.similarity))
        matches.append(best and best._replace(other_taxa=other_taxa))
    return Annotation(matches, taxon or None, list(known.notes))


def best_matches(
    motifs: Sequence[Motif],
    database: MotifSource = "jaspar",
    both_strands: bool = True,
    taxon: str | None = None,
) -> list[BestMatch | None]:
    """Return each motif's best significant match, or None. The parameters are those of `annotate_motifs`."""
    return annotate_motifs(motifs, database, both_strands=both_strands, taxon=taxon).matches


class _Comparison:
    """The best alignment of `query` with each target in `known`, by correlation.

    `hits_by_taxon` lists each taxon's targets from `MIN_PARTIAL_SIMILARITY` up, by descending similarity.
    """

    def __init__(
        self, query: Motif, known: MotifDatabase, search: TomtomSearch, target_counts: Counter[str]
    ) -> None:
        self.query, self.known, self.target_counts = query, known, target_counts
        self.hits_by_taxon: dict[str, list[int]] = {}
        if query.width > MAX_WIDTH or is_uninformative(query):
            return
        self.columns = columns = center_columns(query.probabilities)
        products, self.alignments = known.targets.align_query(stack_strands(columns, search.both_strands))
        similarities = np.minimum(
            products / np.maximum(known.targets.norms * np.linalg.norm(columns), 1e-12), 1
        )
        hits = np.flatnonzero(similarities >= MIN_PARTIAL_SIMILARITY)
        hits = hits[np.argsort(-similarities[hits], kind="stable")]
        self.similarities = dict(zip(hits.tolist(), similarities[hits].tolist(), strict=True))
        for index in self.similarities:
            self.hits_by_taxon.setdefault(known.taxa[index], []).append(index)
        tested = np.array(
            [*indices[:MAX_CANDIDATE_COUNT] for indices in self.hits_by_taxon.values()], np.int64
        )
        null = search.build_null(columns)
        p_values = search.run_permutation_test(
            columns, null, tested, self.alignments[tested], MAX_PARTIAL_P_VALUE
        )
        self.p_values = dict(zip(tested.tolist(), p_values.tolist(), strict=True))

    def find_significant_matches(self) -> dict[str, BestMatch]:
        """Return the best match of each taxon that has a significant hit."""
        matches = {}
        for taxon, indices in self.hits_by_taxon.items():
            hits = [index for index in indices if self.similarities[index] >= MIN_SIMILARITY]
            if candidates := list(filter(self._is_significant, hits[:MAX_CANDIDATE_COUNT])):
                matches[taxon] = self._select_match(candidates, hits)
        return matches

    def find_partial_match(self, taxon: str) -> BestMatch | None:
        """Return the best match in `taxon` with a known motif that may cover only part of the query."""
        for index in self.hits_by_taxon.get(taxon, [])[:MAX_CANDIDATE_COUNT]:
            offset = self.alignments[index] // 2
            overlap = self.columns[max(0, -offset) : self.known.targets.widths[index] - offset]
            correlation = self.similarities[index] * np.linalg.norm(self.columns) / np.linalg.norm(overlap)
            if correlation >= MIN_PARTIAL_CORRELATION and self.p_values[index] <= MAX_PARTIAL_P_VALUE:
                return self._select_match([index], [index])
        return None

    def _compute_e_value(self, index: int) -> float:
        return self.p_values[index] * self.target_counts[self.known.taxa[index]]

    def _is_significant(self, index: int) -> bool:
        return self.p_values[index] <= MAX_P_VALUE and (
            self.similarities[index] >= HIGH_SIMILARITY or self._compute_e_value(index) <= MAX_E_VALUE
        )

    def _select_family_member(self, best: int, hits: list[int]) -> int:
        """Return the target that names the query, among the tested `hits` in the family of target `best`."""
        families, site_counts = self.known.families, self.known.site_counts
        if site_counts is None or not families[best]:
            return best
        members = [
            index
            for index in hits[:MAX_CANDIDATE_COUNT]
            if families[index] == families[best] and self.p_values[index] <= MAX_PARTIAL_P_VALUE
        ]
        return min(
            members,
            key=lambda index: (1 - self.similarities[index]) / site_counts[index] ** SITE_COUNT_EXPONENT,
        )

    def _select_match(self, candidates: list[int], hits: list[int]) -> BestMatch:
        """Return the best of `candidates`. All `hits`, of one taxon, support families and add names."""
        known, similarities = self.known, self.similarities
        highest = similarities[candidates[0]]
        hits = [index for index in hits if similarities[index] >= highest - FAMILY_NAME_TOLERANCE]
        families = {index: set(known.families[index].split("::")) - {""} for index in hits}
        support: defaultdict[str, float] = defaultdict(float)
        for index in hits:
            for family in families[index]:
                support[family] += math.exp((similarities[index] - highest) / SUPPORT_SCALE)
        tied = [index for index in candidates if similarities[index] >= highest - TIE_TOLERANCE]
        best = max(tied, key=lambda index: math.fsum(support[family] for family in families[index]))
        best = self._select_family_member(best, hits)
        names: dict[str, str] = {}
        for index in (best, *hits):
            if similarities[index] >= highest - NAME_TOLERANCE or families[index] & families[best]:
                names.setdefault(known.names[index].upper(), known.names[index])
        offset, is_reverse = divmod(int(self.alignments[best]), 2)
        motif = Motif.from_normalized(
            known.ids[best],
            known.targets.get_probabilities(best, bool(is_reverse)),
            alphabet=self.query.alphabet,
            alias=known.names[best],
            family=known.families[best] or None,
        )
        return BestMatch(
            target=motif.name,
            names=tuple(names.values())[:MAX_NAME_COUNT],
            offset=offset,
            strand="+-"[is_reverse],
            similarity=similarities[best],
            p_value=self.p_values[best],
            e_value=self._compute_e_value(best),
            motif=motif,
            taxon=known.taxa[best] or None,
            family=motif.family,
            species=known.species[best] or None,
        )
