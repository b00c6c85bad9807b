"""The public functions `logo` and `logo_sheet`."""

import math
from collections.abc import Collection, Sequence
from typing import Any, Unpack

import numpy as np

from deme._arrays import Float64Array
from deme._validation import validate_choice, validate_integer
from deme.core.alphabets import get_alphabet
from deme.drawing.colours import assign_colours
from deme.drawing.glyphs import has_glyph
from deme.drawing.layout import (
    DEFAULT_FONT_SIZE,
    DEFAULT_WRAP,
    Panel,
    compute_axis_limits,
    count_clipped_stacks,
)
from deme.exceptions import ParameterError, ParseError
from deme.logos import counts, styles
from deme.logos.figures import Logo, LogoSheet
from deme.logos.labeled_matrix import LabeledMatrix, ReadHints, detect_alphabet, parse_labels
from deme.logos.loader import load_matrices
from deme.logos.log_ratios import SHRINKAGE_METHODS, LogRatioEstimate
from deme.logos.options import Options
from deme.logos.sizes import parse_length, parse_y_limits
from deme.notes import NoteKind, format_count
lazy from deme.motif_io.selection import select_motifs

MAX_LOGO_COUNT = 500
MAX_LABEL_LENGTH = 200


def logo(source: Any, background: Any = None, **options: Unpack[Options]) -> Logo:
    """Create the logo of aligned sequences, a motif or a table.

    Parameters
    ----------
    source : path, file, Motif, list of str, array, DataFrame or dict of lists
        The foreground: one matrix, motif or mutation signature. A result without motifs gives an empty logo.
    background : optional
        Any such source, or a vector of frequencies or counts. "uniform" makes all symbols equally likely,
        which is the default unless `source` is a motif with its own background.
    **options
        See `deme.logos.Options`.

    Returns
    -------
    Logo
    """
    matrices = _load_foregrounds([source], options)
    if len(matrices) > 1:
        raise ParameterError("motif", f"must select one of {len(matrices)} logos; logo_sheet draws all")
    return _build_logos(matrices, background, options)[0]


def logo_sheet(
    sources: Any, background: Any = None, *, columns: int = 1, **options: Unpack[Options]
) -> LogoSheet:
    """Create one figure with a logo for each matrix of each source.

    Parameters
    ----------
    sources : list
        Sources as for `logo`. Each may hold several motifs.
    background : optional
        As for `logo`. It applies to every logo.
    columns : int
        Number of logos side by side.
    **options
        See `deme.logos.Options`.

    Returns
    -------
    LogoSheet
    """
    if not isinstance(sources, list | tuple):
        sources = [sources]
    matrices = _load_foregrounds(sources, options)
    if len(matrices) > MAX_LOGO_COUNT:
        raise ParameterError("motif", f"must select at most {MAX_LOGO_COUNT} logos, not {len(matrices):,}")
    if len(matrices) > 1:
        matrices = [matrix._replace(title=matrix.title or matrix.source[-60:]) for matrix in matrices]
    logo_count = max(len(matrices), 1)
    columns = min(validate_integer("columns", columns, 1, 10**9), logo_count)
    grid_shape = math.ceil(logo_count / columns), columns
    return LogoSheet(_build_logos(matrices, background, options, grid_shape), columns)


def _get_choice(options: Options, parameter: str, choices: Collection[str]) -> str:
    """Return the validated option `parameter`, whose default is the first of `choices`."""
    return validate_choice(parameter, str(options.get(parameter) or next(iter(choices))), choices)


def _load_foregrounds(sources: Sequence[Any], options: Options) -> list[LabeledMatrix]:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"logo() got an unexpected keyword argument {name!r}")
    symbols = options.get("symbols")
    orientation = _get_choice(options, "positions", ("rows", "columns")) if options.get("positions") else None
    hints = ReadHints(
        None if symbols is None else parse_labels(symbols), orientation, options.get("alphabet")
    )
    matrices = [matrix for source in sources for matrix in load_matrices(source, "input", hints)]
    if names := options.get("motif"):
        return _select_matrices(matrices, [names] if isinstance(names, str) else names)
    if not sources:
        raise ParameterError("sources", "must not be empty")
    return matrices


def _select_matrices(matrices: list[LabeledMatrix], names: Sequence[str]) -> list[LabeledMatrix]:
    """Return the matrices with these `names`: a signature by its title, and a motif by its name or ID."""
    motifs = [matrix.motif for matrix in matrices if matrix.motif]
    indices: list[int] = []
    for name in names:
        key = str(name).strip().casefold()
        matches = [index for index, matrix in enumerate(matrices) if matrix.title.casefold() == key]
        if motifs and not any(matrices[index].motif is None for index in matches):
            selected = set(map(id, select_motifs(motifs, name)))
            matches = [index for index, matrix in enumerate(matrices) if id(matrix.motif) in selected]
        if not matches:
            titles = ", ".join(matrix.title for matrix in matrices[:5] if matrix.title) or "it has none"
            raise ParameterError("motif", f"must be a name in the input ({titles}), not {name!r}")
        indices += matches
    return [matrices[index] for index in dict.fromkeys(indices)]


def _build_logos(
    matrices: list[LabeledMatrix], background: Any, options: Options, grid_shape: tuple[int, int] = (1, 1)
) -> list[Logo]:
    """Return one logo per matrix, sized for a figure with `grid_shape` rows and columns."""
    style = _get_choice(options, "style", styles.STYLES)
    if not matrices:
        symbols = tuple(get_alphabet(options.get("alphabet") or "dna").residues)
        matrix = LabeledMatrix(np.zeros((0, len(symbols))), symbols, None, "input", title="No motifs")
        matrix = matrix.add_note(NoteKind.NO_MOTIFS, "no motifs, so the figure is empty")
        return [_assemble_logo(matrix, matrix.values, None, style, options, grid_shape)]
    for matrix in matrices:
        matrix.validate_values(allow_negative=style in styles.SCORE_STYLES)

    backgrounds: list[LabeledMatrix | None] = [None] * len(matrices)
    if style not in styles.SCORE_STYLES:
        matrices = list(map(counts.infer_occupancy, matrices))
    if style in ("probability", *styles.SCORE_STYLES):
        if background is not None:
            raise ParameterError("background", f"does not apply to style {style!r}")
    elif background is None:
        backgrounds = list(map(counts.get_motif_background, matrices))
    elif not (isinstance(background, str) and background == "uniform"):
        backgrounds = [_load_background(background, matrices)] * len(matrices)
    logos = []
    for matrix, matrix_background in zip(matrices, backgrounds, strict=True):
        matrix, heights, estimate = _compute_heights(matrix, matrix_background, style, options)
        logos.append(_assemble_logo(matrix, heights, estimate, style, options, grid_shape))
    return logos


def _load_background(source: Any, foregrounds: list[LabeledMatrix]) -> LabeledMatrix:
    widths, symbols = {len(matrix.values) for matrix in foregrounds}, foregrounds[0].symbols
    # The alphabet is the foreground's, because a few short peptides can be detected as DNA.
    hints = ReadHints(None, None, detect_alphabet(symbols), symbols, widths.pop() if len(widths) == 1 else 1)
    matrices = load_matrices(source, "background", hints)
    if len(matrices) != 1:
        raise ParameterError("background", f"must hold one matrix, not {len(matrices)}")
    matrices[0].validate_values(allow_negative=False)
    return matrices[0]


def _compute_heights(
    matrix: LabeledMatrix, background: LabeledMatrix | None, style: str, options: Options
) -> tuple[LabeledMatrix, Float64Array, LogRatioEstimate | None]:
    """Return `matrix` with the notes of both inputs, its heights, and the estimate behind them."""
    method = _get_choice(options, "shrink", SHRINKAGE_METHODS)
    if style in styles.ENRICHMENT_STYLES:
        matrix = counts.convert_to_counts(matrix, options.get("sites"), "sites")
    if background is None:
        background = counts.build_uniform_background(matrix)
    else:
        background = counts.align_background(matrix, background, options.get("background_sites"))
    x, y, occupancy = matrix.values, background.values, np.atleast_2d(matrix.occupancy)
    if options.get("reverse_complement"):
        x, y = (counts.compute_reverse_complement(values, matrix.symbols) for values in (x, y))
        occupancy = occupancy[::-1]
    heights, estimate = styles.compute_heights(style, x, y, method)
    return matrix._replace(notes=matrix.notes + background.notes), heights * occupancy, estimate


def _assemble_logo(
    matrix: LabeledMatrix,
    heights: Float64Array,
    estimate: LogRatioEstimate | None,
    style: str,
    options: Options,
    grid_shape: tuple[int, int],
) -> Logo:
    """Return the logo of `heights`, with the labels of `matrix` and the appearance in `options`."""
    axis_label, (low, high) = styles.STYLES[style]
    if style == "information":
        high = max(high, math.log2(len(matrix.symbols)))
    title, wrap, y_limits = options.get("title"), options.get("wrap"), options.get("y_limits")
    width, height, font_size = options.get("width"), options.get("height"), options.get("font_size")
    panel = Panel(
        heights=heights,
        symbols=matrix.symbols,
        colours=assign_colours(matrix.symbols, options.get("colours")),
        positions=_get_position_labels(matrix, options) if len(heights) else (),
        limits=compute_axis_limits(heights, (low, high)) if y_limits is None else parse_y_limits(y_limits),
        axis_label=axis_label,
        title=matrix.title if title is None else str(title),
        wrap=DEFAULT_WRAP if wrap is None else validate_integer("wrap", wrap, 1, 10**9),
        width=None if width is None else parse_length("width", width, "in") / grid_shape[1],
        height=None if height is None else parse_length("height", height, "in") / grid_shape[0],
        font_size=DEFAULT_FONT_SIZE if font_size is None else parse_length("font_size", font_size, "pt", 1),
        editable_text=bool(options.get("editable_text")),
        has_fixed_limits=y_limits is not None,
    )
    texts = (*panel.symbols, panel.title, *panel.positions)
    if len(text := max(texts, key=len)) > MAX_LABEL_LENGTH:
        raise ParseError(matrix.source, f"{text[:40]!r}... is longer than {MAX_LABEL_LENGTH} characters")
    outlined = set("".join(panel.symbols if panel.editable_text else texts))
    if missing := "".join(sorted(character for character in outlined if not has_glyph(character))):
        matrix = matrix.add_note(NoteKind.CHARACTERS, f"{missing[:40]!r} drawn as boxes", len(missing))
    if count := count_clipped_stacks(heights, panel.limits):
        matrix = matrix.add_note(
            NoteKind.CLIPPED, f"{format_count(count, 'stack')} clipped to y_limits", count
        )
    return Logo(panel, style, estimate, matrix.notes)


def _get_position_labels(matrix: LabeledMatrix, options: Options) -> tuple[str, ...]:
    width, start, labels = len(matrix.values), options.get("start"), options.get("labels")
    if labels is not None:
        labels = parse_labels(labels)
        if start is not None:
            raise ParameterError("start", "cannot be combined with labels")
        if len(labels) != width:
            raise ParameterError(
                "labels", f"must name {width} positions ({matrix.source}), not {len(labels)}"
            )
        return labels
    first = 1 if start is None else start
    numbers = tuple(map(str, range(first, first + width)))
    if start is not None or matrix.positions is None or matrix.positions == numbers:
        return numbers
    return matrix.positions[::-1] if options.get("reverse_complement") else matrix.positions
