"""Databases of known motifs, loaded and packed for searching."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from deme._arrays import Float32Array
from deme.core.alphabets import RNA, Alphabet
from deme.core.motifs import Motif, replace_metadata
from deme.exceptions import DemeError
from deme.matching.packed_motifs import PackedMotifs, center_columns, remove_wide_motifs
from deme.motif_io.api import MotifSource, load_motifs
from deme.motif_io.jaspar import is_jaspar_name, load_jaspar
from deme.notes import Note, NoteKind

# With fewer columns, a database cannot estimate the null distribution of column distances.
MIN_NULL_COLUMN_COUNT = 1000


class MotifDatabase(NamedTuple):
    """Targets of a search. Each list has one element per target, and ``""`` for an unknown value.

    `null_columns` are the centered columns from which Tomtom's null draws. `is_stranded` is whether every
    target declares that its sites lie on the given strand. `site_counts` has shape (target_count,), and is
    known only for JASPAR.
    """

    ids: list[str]
    names: list[str]
    taxa: list[str]
    families: list[str]
    species: list[str]
    targets: PackedMotifs
    null_columns: Float32Array
    is_stranded: bool = False
    notes: tuple[Note, ...] = ()
    site_counts: Float32Array | None = None


def load_database(source: MotifSource, alphabet: Alphabet) -> tuple[list[Motif], list[Note]]:
    """Return `load_motifs` of a database. Raise `DemeError` if it has no motifs of `alphabet`."""
    if is_jaspar_name(source) and not alphabet.is_nucleotide:
        raise DemeError("JASPAR holds no protein motifs: give a database of your own")
    motifs, notes = load_motifs(source, alphabet)
    if not motifs:
        raise DemeError("the database holds no motifs")
    return _add_jaspar_families(motifs), notes + _get_database_notes(source, alphabet)


def _add_jaspar_families(motifs: list[Motif]) -> list[Motif]:
    """Set the families of a collection that has none from its JASPAR IDs, as in a file from JASPAR."""
    if any(motif.family for motif in motifs):
        return motifs
    matches = [re.fullmatch(r"(MA\d{4})\.\d+", str(motif.name)) for motif in motifs]
    if not any(matches):
        return motifs
    jaspar = load_jaspar()
    families = {
        key.partition(".")[0]: family for key, family in zip(jaspar.ids, jaspar.families, strict=True)
    }
    return [
        replace_metadata(motif, family=families[match[1]]) if match and families.get(match[1]) else motif
        for motif, match in zip(motifs, matches, strict=True)
    ]


def _get_database_notes(source: MotifSource, alphabet: Alphabet) -> list[Note]:
    """Return a note if RNA motifs are compared with JASPAR."""
    message = "JASPAR holds DNA-binding factors: RNA needs a database of its own"
    return [Note(NoteKind.DATABASE, 1, message)] if is_jaspar_name(source) and alphabet == RNA else []


def open_database(source: MotifSource, alphabet: Alphabet) -> MotifDatabase:
    """Load and pack the motifs of `source` for queries of `alphabet`."""
    if is_jaspar_name(source) and alphabet.is_nucleotide:
        return _open_jaspar(str(source))._replace(notes=tuple(_get_database_notes(source, alphabet)))
    motifs, notes = load_database(source, alphabet)
    motifs, width_notes = remove_wide_motifs(motifs)
    targets = PackedMotifs.from_motifs(motifs)
    null_columns = targets.columns
    if len(null_columns) < MIN_NULL_COLUMN_COUNT:
        if alphabet.is_nucleotide:
            null_columns = _open_jaspar("jaspar").null_columns
        else:
            null_columns = np.concatenate([np.roll(null_columns, step, 1) for step in range(alphabet.size)])
    unknown = [""] * len(motifs)
    return MotifDatabase(
        ids=[motif.name for motif in motifs],
        names=[motif.alias or motif.name for motif in motifs],
        taxa=unknown,
        families=[motif.family or "" for motif in motifs],
        species=unknown,
        targets=targets,
        null_columns=null_columns,
        is_stranded=all(motif.strand == "given" for motif in motifs),
        notes=(*notes, *width_notes),
    )


@lru_cache
def _open_jaspar(source: str) -> MotifDatabase:
    jaspar = load_jaspar(source)
    totals = np.einsum("pr->p", jaspar.counts)
    columns = center_columns(jaspar.counts / totals[:, None])
    null_columns = columns if len(columns) >= MIN_NULL_COLUMN_COUNT else _open_jaspar("jaspar").null_columns
    targets = PackedMotifs(columns, jaspar.widths)
    return MotifDatabase(
        jaspar.ids,
        jaspar.names,
        jaspar.taxa,
        jaspar.families,
        jaspar.species,
        targets,
        null_columns,
        site_counts=totals[targets.starts],
    )
