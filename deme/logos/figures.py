"""The public figure types: one logo, and a sheet of several."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

lazy from matplotlib.axes import Axes

from deme._arrays import Float64Array
from deme._validation import validate_choice, validate_integer
from deme.drawing.information import describe_panel
from deme.drawing.layout import Drawing, Panel, lay_out_panels
from deme.drawing.svg import SVG_PREFIX, render_svg
from deme.exceptions import DemeError, OutputError, ParameterError
from deme.logos.log_ratios import LogRatioEstimate
from deme.notes import Note
lazy from deme.drawing.matplotlib_backend import plot_panel, write_figure
lazy from deme.io.atomic_write import write_atomically
lazy from deme.io.ownership import create_table_signature, has_valid_checksum, matches_signature
lazy from deme.io.table import Table

FILE_FORMATS = ("svg", "png", "pdf", "tsv")
TABLE_VALUES = ("heights", "log_ratios", "sd", "lfsr")
# Matches the images that `save` writes.
IMAGE_SIGNATURE = b"|".join(
    [
        rb"\A" + SVG_PREFIX.encode(),
        rb'\A<svg [^>]*aria-label="[^"]*logo of \d+ positions',  # SVG of deme 0.1
        rb"Software\0deme",
        rb"/Creator \(deme\)",
    ]
)
SIGNED_NUMBER_PATTERN = rb"NA|[+-](?:0\.0*)?(?:\d\.?){6}(?:e[+-]\d+)?"


def has_figure_signature(path: Path) -> bool:
    """Return whether the existing file `path` has the signature of an image or a table from `save`."""
    if matches_signature(path, IMAGE_SIGNATURE):
        return True
    # The header is that of a user's counts, but every number has a sign and six significant digits.
    is_signed_table = create_table_signature(
        rb"position\t.*", lambda cells: all(re.fullmatch(SIGNED_NUMBER_PATTERN, cell) for cell in cells[1:])
    )
    return is_signed_table(path) and (has_valid_checksum(path) or matches_signature(path, rb"\t\+\d"))


class _Figure(ABC):
    """Output methods that a logo and a sheet share."""

    @abstractmethod
    def _build_drawing(self) -> Drawing: ...

    @abstractmethod
    def _get_description(self) -> str: ...

    @abstractmethod
    def to_table(self, values: str = "heights") -> Table: ...

    def to_svg(self) -> str:
        """Return one ``<svg>`` element, which is valid as a file and inline in HTML."""
        return render_svg(self._build_drawing(), self._get_description())

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def save(self, path: str | PathLike[str], values: str = "heights") -> None:
        """Write the figure, or a table of its values, atomically.

        An existing file is replaced only if deme wrote it.

        Parameters
        ----------
        path : str or path-like
            Its suffix selects the format: .svg, .png, .pdf or .tsv. PNG and PDF require matplotlib.
        values : {"heights", "log_ratios", "sd", "lfsr"}
            The array in a TSV file.
        """
        file_format = Path(path).suffix[1:].lower()
        if file_format not in FILE_FORMATS:
            raise OutputError(str(path), f"the name must end in one of .{', .'.join(FILE_FORMATS)}")
        if values != "heights" and file_format != "tsv":
            raise ParameterError("values", f"must be heights for an image; save {values} as .tsv")
        with write_atomically(path, "wb", signature=has_figure_signature) as file:
            if file_format in ("svg", "tsv"):
                file.write((self.to_svg() if file_format == "svg" else self._format_tsv(values)).encode())
            else:
                write_figure(self._build_drawing(), file, file_format)

    def _format_tsv(self, values: str) -> str:
        table = self.to_table(values)
        signed_numbers = {
            symbol: [None if math.isnan(value) else f"{value:+#.6g}" for value in table[symbol].tolist()]
            for symbol in list(table.columns)[1:]
        }
        return replace(table, columns={**table.columns, **signed_numbers}).to_tsv()


class Logo(_Figure):
    """The result of `logo`. Its arrays have shape (len(positions), len(symbols)).

    Attributes
    ----------
    style : str
        The option `style`.
    notes : tuple of Note
        What was assumed or omitted.
    """

    def __init__(
        self, panel: Panel, style: str, estimate: LogRatioEstimate | None, notes: tuple[Note, ...]
    ) -> None:
        self._panel, self._estimate, self.style, self.notes = panel, estimate, style, notes

    def __repr__(self) -> str:
        return f"<{self._get_description()}>"

    @property
    def heights(self) -> Float64Array:
        """Signed height of each symbol. NaN where a cell is missing, or unobserved in both sets."""
        return self._panel.heights

    @property
    def symbols(self) -> tuple[str, ...]:
        """Label of each column."""
        return self._panel.symbols

    @property
    def positions(self) -> tuple[str, ...]:
        """Label of each row."""
        return self._panel.positions

    @property
    def log_ratios(self) -> Float64Array:
        """The stabilised ``log2(p / q)``, before the median is subtracted."""
        return self._get_estimate().log_ratios

    @property
    def sd(self) -> Float64Array:
        """Posterior standard deviation of each log-ratio, in bits."""
        return self._get_estimate().sd

    @property
    def lfsr(self) -> Float64Array:
        """Local false sign rate: the posterior probability that a log-ratio's sign is wrong."""
        return self._get_estimate().lfsr

    def to_table(self, values: str = "heights") -> Table:
        """Return a table with the column ``position`` and one column per symbol.

        Parameters
        ----------
        values : {"heights", "log_ratios", "sd", "lfsr"}
            The array to tabulate.
        """
        validate_choice("values", values, TABLE_VALUES)
        if "position" in self.symbols:
            raise DemeError("a symbol named 'position' conflicts with the table's first column: rename it")
        columns = dict(zip(self.symbols, getattr(self, values).T + 0.0, strict=True))  # -0.0 + 0.0 is 0.0
        return Table({"position": self.positions, **columns}, self.notes)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the logo with matplotlib in one row, with the stacks at x = 0, 1, 2...

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default a new figure is created.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return plot_panel(self._panel, ax)

    def _get_estimate(self) -> LogRatioEstimate:
        if self._estimate is None:
            raise ParameterError("style", f"must be edlogo or scaled for log-ratios, not {self.style!r}")
        return self._estimate

    def _build_drawing(self) -> Drawing:
        return lay_out_panels([self._panel])

    def _get_description(self) -> str:
        return describe_panel(self._panel)


class LogoSheet(_Figure):
    """Several logos in one figure, filled row by row.

    Parameters
    ----------
    logos : iterable of Logo
        One or more results of `logo`.
    columns : int
        Number of logos side by side.
    same_scale : bool
        Whether logos of the same style share their y range. One with `y_limits` keeps those.
    """

    def __init__(self, logos: Iterable[Logo], columns: int = 1, same_scale: bool = True) -> None:
        self.logos, self.same_scale = tuple(logos), same_scale
        self.columns = validate_integer("columns", columns, 1, 10**9)
        if not self.logos or not all(isinstance(logo, Logo) for logo in self.logos):
            raise ParameterError("logos", "must be one or more results of logo()")

    @property
    def notes(self) -> tuple[Note, ...]:
        """The notes of all logos."""
        return tuple(note for logo in self.logos for note in logo.notes)

    def to_table(self, values: str = "heights") -> Table:
        """Return `Logo.to_table` of the sheet's only logo."""
        if len(self.logos) > 1:
            raise ParameterError("motif", f"must select one logo for a table, not {len(self.logos)}")
        return self.logos[0].to_table(values)

    def _build_drawing(self) -> Drawing:
        panels = [logo._panel for logo in self.logos]
        if self.same_scale:
            limits: dict[str, tuple[float, float]] = {}
            for panel in panels:
                low, high = limits.get(panel.axis_label, panel.limits)
                limits[panel.axis_label] = min(low, panel.limits[0]), max(high, panel.limits[1])
            panels = [
                panel if panel.has_fixed_limits else panel._replace(limits=limits[panel.axis_label])
                for panel in panels
            ]
        return lay_out_panels(panels, self.columns)

    def _get_description(self) -> str:
        return "; ".join(logo._get_description() for logo in self.logos)
