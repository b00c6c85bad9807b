"""The table that `enrich` returns, and its two file formats."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from deme._dataclasses import frozen_dataclass
from deme.core.motifs import Motif
from deme.io.atomic_write import write_atomically
from deme.io.ownership import create_table_signature
from deme.io.paths import FilePath
from deme.io.table import Table
lazy from deme.report.enrichment import ENRICHMENT_PAGE_SIGNATURE, HeatmapData, render_enrichment_report

# The header of any version of the table.
HEADER_PATTERN = (
    rb"motif\talias\tconsensus\tgroup\tbest_in_group\tp_value\tlog10_p\tsignificant\tenrichment\tsites"
    rb"\tpositive_rate\tnegative_rate\tthreshold(\teffect\tfamily(\tclass)?)?"
)


def is_html_path(path: FilePath) -> bool:
    """Return whether `path` has the suffix of an HTML file."""
    return os.fspath(path).lower().endswith((".html", ".htm"))


def get_output_signature(path: FilePath) -> bytes | Callable[[Path], bool]:
    """Return the signature that an existing file at `path` must have to be replaced."""
    return ENRICHMENT_PAGE_SIGNATURE if is_html_path(path) else create_table_signature(HEADER_PATTERN)


@frozen_dataclass(repr=False, is_public=True)
class EnrichmentTable(Table):
    """A `Table` of known motifs, which can also be written as an HTML page.

    Attributes
    ----------
    motifs : mapping of str to Motif
        The matrix for each value of the ``motif`` column.
    source, comparison : str
        The name of the input, and a description of the comparison.
    heatmap : HeatmapData or None
        With scores, the enrichment of the leading motifs in each score bin.
    """

    motifs: Mapping[str, Motif] = frozendict()
    source: str = ""
    comparison: str = ""
    heatmap: HeatmapData | None = None

    def to_html(self, title: str | None = None) -> str:
        """Return a self-contained page with logos and, for scores or classes, a heat map."""
        return render_enrichment_report(
            self,
            self.motifs,
            source=self.source,
            comparison=self.comparison,
            title=title,
            heatmap=self.heatmap,
        )

    def save(self, path: FilePath, title: str | None = None) -> None:
        """Write the page with `title` if `path` ends in ``.html``, and otherwise TSV."""
        with write_atomically(path, signature=get_output_signature(path)) as stream:
            if is_html_path(path):
                stream.write(self.to_html(title))
            else:
                self.write_tsv(stream)
