"""Conversion of `Sites` to a table with names, text and genomic coordinates."""

from collections.abc import Mapping, Sequence

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import BoolArray, Float64Array, Int64Array
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.io.table import CategoricalColumn, Column, Table
from deme.kernels import load_vector_kernel
from deme.scanning.pssm import SCORE_SCALE
from deme.scanning.scanner import Sites
lazy from deme.core.regions import Blocks
lazy from deme.genome.peaks import map_to_genome

DIGITS = frozendict(score=7, p_value=3, q_value=3)
STRANDS = ("+", "-")


class SiteTableBuilder:
    """Builds tables of the sites of `motifs`, which share their name columns."""

    def __init__(self, motifs: Sequence[Motif]) -> None:
        self.names, self.aliases = [motif.name for motif in motifs], [motif.alias for motif in motifs]
        self.widths = np.array([motif.width for motif in motifs], np.int64)
        self.distinct_width_count = len(set(self.widths.tolist()))

    def build_table(
        self, sequences: Sequences, sites: Sites, statistics: Mapping[str, Float64Array] = frozendict()
    ) -> Table:
        """Return one row per site, with genomic coordinates if `sequences` have regions.

        Parameters
        ----------
        sequences : Sequences
            The scanned sequences.
        sites : Sites
        statistics : mapping of str to float64 array of shape (site_count,)
            Further columns, such as ``"p_value"``.
        """
        motif, widths = sites.motif.astype(np.min_scalar_type(len(self.names))), self.widths[sites.motif]
        sequence = sites.sequence.astype(np.min_scalar_type(len(sequences)))
        ends = sites.start + widths
        columns: dict[str, Column] = {
            "motif": CategoricalColumn(self.names, motif),
            "alias": CategoricalColumn(self.aliases, motif),
            "sequence": CategoricalColumn(sequences.names, sequence),
            "start": sites.start,
            "end": ends,
            "strand": CategoricalColumn(STRANDS, sites.reverse.view(np.uint8)),
            "score": sites.integer_scores / SCORE_SCALE,
            "site": self._build_text_column(
                sequences, sequences.offsets[sites.sequence] + sites.start, widths, sites.reverse
            ),
        }
        if sequences.regions is None:
            return Table({**columns, **statistics}, digits=DIGITS)
        genomic = map_to_genome(sequences.regions, sites.sequence, sites.start, ends, sites.reverse)
        columns["chromosome"] = CategoricalColumn(sequences.regions.chromosomes, sites.sequence)
        columns["genome_start"], columns["genome_end"] = genomic.starts, genomic.ends
        columns["genome_strand"] = CategoricalColumn(STRANDS, genomic.reverse.view(np.uint8))
        block_columns = _format_blocks(genomic.blocks) if genomic.blocks else {}
        return Table({**columns, **statistics, **block_columns}, digits=DIGITS)

    def _build_text_column(
        self, sequences: Sequences, starts: Int64Array, widths: Int64Array, reverse: BoolArray
    ) -> Column:
        """Return `decode_sites`. If the sites outnumber the windows, each window's text is stored once."""
        if not len(starts) or len(starts) <= 2 * self.distinct_width_count * (np.ptp(starts) + 1):
            return decode_sites(sequences, starts, widths, reverse)
        keys = 2 * (starts * (self.widths.max() + 1) + widths) + reverse
        _, rows, indices = np.unique(keys, return_index=True, return_inverse=True)
        texts = decode_sites(sequences, starts[rows], widths[rows], reverse[rows])
        return CategoricalColumn(texts, indices.astype(np.min_scalar_type(len(rows))))


def decode_sites(
    sequences: Sequences, starts: Int64Array, widths: Int64Array, reverse: BoolArray
) -> NDArray[np.bytes_]:
    """Return the text of the windows at `starts` in ``sequences.codes``, each read on its own strand."""
    rows = np.zeros((len(widths), widths.max(initial=1)), np.uint8)
    # The kernel complements by XOR with 3, which maps the unknown nucleotide's code 4 to 7.
    symbols = (sequences.alphabet.residues + 4 * sequences.alphabet.unknown).encode()
    load_vector_kernel("scan").decode_sites(
        sequences.codes, starts, widths, reverse.view(np.uint8), symbols, rows
    )
    return rows.view(f"S{rows.shape[1]}")[:, 0]


def _format_blocks(blocks: Blocks) -> dict[str, Column]:
    """Return BED12's comma-separated block sizes and relative block starts, for each site."""
    first_blocks, counts = blocks.offsets[:-1], np.diff(blocks.offsets)
    spliced_sites = np.flatnonzero(counts > 1)
    columns: dict[str, Column] = {}
    for name, values in (
        ("block_sizes", blocks.ends - blocks.starts),
        ("block_starts", blocks.starts - blocks.starts[first_blocks].repeat(counts)),
    ):
        distinct_values, indices = np.unique(values[first_blocks], return_inverse=True)
        indices[spliced_sites] = len(distinct_values) + np.arange(len(spliced_sites))
        texts = list(map(str, distinct_values.tolist()))
        texts += [",".join(map(str, values[first_blocks[site] :][: counts[site]])) for site in spliced_sites]
        columns[name] = CategoricalColumn(texts, indices)
    return columns
