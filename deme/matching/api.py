"""`match`: the most similar known motifs for each query, as a table."""

from functools import cache, partial
from numbers import Real

from deme._validation import validate_integer
from deme.core.alphabets import Alphabet
from deme.exceptions import DemeError, ParameterError
from deme.io.table import Table
from deme.matching.database import open_database
from deme.matching.packed_motifs import remove_wide_motifs
from deme.matching.tomtom import TomtomSearch, is_uninformative
from deme.motif_io.api import MotifSource, load_motifs
from deme.notes import Note, NoteKind
from deme.stats.multiple_testing import compute_q_values

MAX_TOP = 10**9
# Within these limits, the default p-value is that of an E-value of 1.
MIN_DEFAULT_P_VALUE, MAX_DEFAULT_P_VALUE = 1e-3, 5e-3
COLUMNS = (
    *("motif", "consensus", "target", "alias", "offset", "strand", "overlap"),
    *("similarity", "p_value", "e_value", "q_value"),
)


def match(
    motifs: MotifSource,
    database: MotifSource = "jaspar",
    *,
    alphabet: str | Alphabet | None = None,
    strand: str | None = None,
    p_value: float | None = None,
    top: int = 5,
) -> Table:
    """Compare motifs with a database of known motifs.

    Parameters
    ----------
    motifs, database : path, Motif or iterable
        Queries and targets, as any source that `read_motifs` accepts. Widths are at most 300.
    alphabet : {"dna", "rna", "protein"}, optional
        Alphabet of the queries. By default, the one that their source declares.
    strand : {"both", "given"}, optional
        Strands of the targets to compare. By default both for DNA, unless the query and all
        targets declare one strand, and one for RNA and protein.
    p_value : float, optional
        Maximum p-value of a match. The default is 1 over the number of targets, clipped to [0.001, 0.005].
    top : int
        Maximum number of matches per query.

    Returns
    -------
    Table
        One row per match, by query and then by ascending p-value. `offset` is the 0-based position of the
        query's first column in the target, after reverse complementing the target if `strand` is "-".
    """
    if p_value is not None and not (isinstance(p_value, Real) and 0 < p_value <= 1):
        raise ParameterError("p_value", f"must be above 0 and at most 1, not {p_value!r}")
    top = validate_integer("top", top, 1, MAX_TOP)
    queries, notes = load_motifs(motifs, alphabet)
    if not queries:
        note = Note(NoteKind.NO_MOTIFS, 1, "there are no motifs to match")
        return Table({name: [] for name in COLUMNS}, (note,))
    alphabet = queries[0].alphabet
    if other := next((query for query in queries if query.alphabet != alphabet), None):
        raise DemeError(
            f"motif {other.name} is {other.alphabet.name}, but motif {queries[0].name} is {alphabet.name}"
        )
    queries, width_notes = remove_wide_motifs(queries)
    known = open_database(database, alphabet)
    if p_value is None:
        p_value = min(max(1 / len(known.ids), MIN_DEFAULT_P_VALUE), MAX_DEFAULT_P_VALUE)
    alphabet.resolve_both_strands(strand)
    get_search = cache(partial(TomtomSearch, known))

    rows, uninformative, unmatched = [], [], []
    for query in queries:
        if is_uninformative(query):
            uninformative.append(query.name)
            continue
        # A double-stranded target has an arbitrary orientation, whatever strand the query declares.
        query_strand = query.strand if query.strand == "both" or known.is_stranded else None
        hits = get_search(alphabet.resolve_both_strands(strand or query_strand)).find_hits(query, p_value)
        if not len(hits.indices):
            unmatched.append(query.name)
        q_values = compute_q_values(hits.p_values, len(known.ids))
        consensus = query.consensus
        for index, alignment, similarity, hit_p_value, q_value in zip(
            *(column[:top].tolist() for column in (*hits, q_values)), strict=True
        ):
            offset, is_reverse = divmod(alignment, 2)
            overlap = min(offset + query.width, int(known.targets.widths[index])) - max(offset, 0)
            names = query.name, consensus, known.ids[index], known.names[index]
            statistics = similarity, hit_p_value, hit_p_value * len(known.ids), q_value
            rows.append((*names, offset, "+-"[is_reverse], overlap, *statistics))

    notes += width_notes
    notes += _build_notes(NoteKind.SKIPPED, "too little information to be matched", uninformative)
    notes += _build_notes(NoteKind.UNMATCHED, f"no match with p <= {p_value:.2g}", unmatched)
    notes += known.notes
    columns = {name: [row[index] for row in rows] for index, name in enumerate(COLUMNS)}
    return Table(columns, tuple(notes), dict.fromkeys(COLUMNS[-4:], 3))


def _build_notes(kind: NoteKind, message: str, names: list[str]) -> list[Note]:
    """Return one note that lists the first three `names`, or none if there are none."""
    remainder = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return [Note(kind, len(names), f"{message}: {', '.join(names[:3])}{remainder}")] if names else []
