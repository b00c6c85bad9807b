"""The bundled JASPAR CORE collection, stored as one array of counts and one table for fast loading."""

from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deme._arrays import Float32Array, Int64Array
from deme.core.motifs import Motif
from deme.exceptions import DemeError

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
_COLUMN_COUNT = 6  # of jaspar.tsv: id, name, taxon, width, family, species


class JasparCollection(NamedTuple):
    """One list element per matrix. `counts` has shape (widths.sum(), 4): the concatenated matrices.

    A family or species that JASPAR does not give is ``""``. A dimer's families are joined by ``::``.
    """

    ids: list[str]
    names: list[str]
    taxa: list[str]
    families: list[str]
    species: list[str]
    widths: Int64Array
    counts: Float32Array

    def to_motifs(self) -> list[Motif]:
        """Return the matrices as DNA motifs, with the factor's name as the alias."""
        counts, ends = self.counts.astype(float), np.cumsum(self.widths)
        starts, totals = ends - self.widths, counts.sum(1, keepdims=True)
        site_counts = np.add.reduceat(totals[:, 0], starts) / self.widths
        probabilities = counts / totals
        columns = self.ids, self.names, self.families, starts.tolist(), ends.tolist(), site_counts.tolist()
        return [
            Motif.from_normalized(
                matrix_id, probabilities[start:end], alias=name, sites=site_count, family=family or None
            )
            for matrix_id, name, family, start, end, site_count in zip(*columns, strict=True)
        ]


def is_jaspar_name(source: object) -> bool:
    """Return whether `source` is "jaspar" or "jaspar:TAXON". A file of that name is given as ./jaspar."""
    return isinstance(source, str) and source.partition(":")[0].lower() == "jaspar"


def get_jaspar_taxon(source: str) -> str:
    """Return the lower-case TAXON of "jaspar:TAXON", or ``""`` for "jaspar"."""
    return source.partition(":")[2].strip().lower()


def load_jaspar(source: str = "jaspar") -> JasparCollection:
    """Load the matrices that "jaspar" or "jaspar:TAXON" names. Raise `DemeError` for an unknown taxon."""
    cells = (DATA_DIRECTORY / "jaspar.tsv").read_text("utf-8").replace("\n", "\t").split("\t")
    ids, names, taxa, width_cells, families, species = (
        cells[_COLUMN_COUNT + column : -1 : _COLUMN_COUNT] for column in range(_COLUMN_COUNT)
    )
    widths = np.fromiter(map(int, width_cells), np.int64)
    counts = np.load(DATA_DIRECTORY / "jaspar.npy")
    if taxon := get_jaspar_taxon(source):
        validate_taxon(taxon, taxa)
        is_selected = [value == taxon for value in taxa]
        ids, names, taxa, families, species = (
            list(compress(column, is_selected)) for column in (ids, names, taxa, families, species)
        )
        widths, counts = widths[is_selected], counts[np.repeat(is_selected, widths)]
    return JasparCollection(ids, names, taxa, families, species, widths, counts)


def validate_taxon(taxon: str, taxa: list[str]) -> None:
    """Raise `DemeError` unless `taxon` is in `taxa`."""
    if taxon not in taxa:
        raise DemeError(f"JASPAR has no taxon {taxon!r}: choose from {', '.join(sorted(set(taxa)))}")
