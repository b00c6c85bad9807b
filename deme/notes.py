"""Non-fatal diagnostics: records of input that was dropped, clipped or reinterpreted."""

from enum import StrEnum
from typing import NamedTuple


class NoteKind(StrEnum):
    """Category of a `Note`. The value is stored in ``run.json``."""

    ALPHABET = "alphabet"
    ANCHORED = "anchored"
    BACKGROUND = "background"
    CHARACTERS = "characters"
    CLIPPED = "clipped"
    COLUMNS = "columns"
    COMMENTS = "comments"
    COMPOSITION = "composition"
    COORDINATES = "coordinates"
    DATABASE = "database"
    DROPPED = "dropped"
    DUPLICATES = "duplicates"
    EMPTY = "empty"
    FAILED = "failed"
    FIXED_POSITIONS = "fixed-positions"
    FLANKS = "flanks"
    GC_GAP = "gc-gap"
    GENES = "genes"
    GENOME = "genome"
    GEOMETRY = "geometry"
    HEATMAP = "heatmap"
    HOMOLOGS = "homologs"
    LENGTH_GAP = "length-gap"
    LOW_COMPLEXITY = "low-complexity"
    MASKED = "masked"
    MISSING_VALUES = "missing-values"
    MODIFICATIONS = "modifications"
    NO_MOTIFS = "no-motifs"
    PADDING = "padding"
    PIECES = "pieces"
    REFERENCE_MISMATCH = "reference-mismatch"
    RENAMED = "renamed"
    RESIZED = "resized"
    SAMPLED = "sampled"
    SHARED_SEQUENCES = "shared-sequences"
    SITES = "sites"
    SKIPPED = "skipped"
    SPLICED = "spliced"
    STRAND = "strand"
    SUMMITS = "summits"
    SYMBOLS = "symbols"
    TAXON = "taxon"
    THRESHOLD = "threshold"
    TITLE = "title"
    TOO_WIDE = "too-wide"
    TOTALS = "totals"
    UNGROUPED = "ungrouped"
    UNKNOWN_RESIDUES = "unknown-residues"
    UNMATCHED = "unmatched"
    UNTESTED = "untested"
    UNUSED_COLUMN = "unused-column"


class Note(NamedTuple):
    """A diagnostic that does not stop the job.

    Attributes
    ----------
    kind : NoteKind
        Category.
    times : int
        Number of affected items.
    message : str
        One-line description.
    """

    kind: NoteKind
    times: int
    message: str


def format_count(count: int, noun: str) -> str:
    """Return `count` with thousands separators, followed by `noun` in the singular or plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
