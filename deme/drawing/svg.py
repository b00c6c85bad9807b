"""The SVG backend. By default its output has no ids or style sheets, so a page can inline any number."""

from deme.drawing.colours import BLACK
from deme.drawing.glyphs import CAP_HEIGHT
from deme.drawing.layout import PIXELS_PER_INCH, POINTS_PER_INCH, Drawing, Label

# Every file starts with this, which marks it as deme's own output.
SVG_PREFIX = '<svg xmlns="http://www.w3.org/2000/svg" data-generator="deme"'
# Fonts with the metrics of the bundled outlines.
FONT_FAMILIES = "Arial", "Helvetica", "Liberation Sans"
# html.escape would import html.entities, which takes longer than rendering a logo.
XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})
SHAPE_ATTRIBUTES = 'transform="matrix(%.4g %.4g %.4g %.4g %.2f %.2f)" fill="%s"'
PATH_ELEMENT = f'<path {SHAPE_ATTRIBUTES} d="%s"/>'
USE_ELEMENT = f'<use {SHAPE_ATTRIBUTES} href="#g%d"/>'
TEXT_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}

# The index of each outline that the logos of one HTML page share.
type OutlineRegistry = dict[str, int]


def render_svg(drawing: Drawing, description: str, registry: OutlineRegistry | None = None) -> str:
    """Return `drawing` as one ``<svg>`` element.

    Parameters
    ----------
    drawing : Drawing
        The figure.
    description : str
        Accessible name.
    registry : dict of str to int, optional
        If given, outlines are added to it and referenced by id, and the page must also contain
        ``render_definitions(registry)``.
    """
    size = f'width="{drawing.width:.6g}" height="{drawing.height:.6g}"'
    # Editors disagree on the physical size of a pixel, but not of a point.
    scale = POINTS_PER_INCH / PIXELS_PER_INCH
    size_in_points = f'width="{drawing.width * scale:.6g}pt" height="{drawing.height * scale:.6g}pt"'
    parts = [
        f"{SVG_PREFIX} {size_in_points if drawing.has_fixed_size else size} "
        f'viewBox="0 0 {drawing.width:.6g} {drawing.height:.6g}" '
        f'role="img" aria-label="{_escape_text(description)}">',
        f'<rect {size} fill="#fff"/>',
    ]
    for group in drawing.groups:
        shapes, labels, clip = group.shapes, group.labels, group.clip
        font = f' font-family="{", ".join(FONT_FAMILIES)}, sans-serif" fill="{BLACK}"' if labels else ""
        parts.append(f'<g transform="translate({group.x:.6g} {group.y:.6g})"{font}>')
        if clip:  # a nested viewport clips without an id
            box = [f"{value:.2f}" for value in clip]
            parts.append(
                '<svg x="{}" y="{}" width="{}" height="{}" viewBox="{}">'.format(*box, " ".join(box))
            )
        if registry is None:
            parts += [PATH_ELEMENT % (*affine, colour, outline) for outline, affine, colour in shapes]
        else:
            parts += [
                USE_ELEMENT % (*affine, colour, registry.setdefault(outline, len(registry)))
                for outline, affine, colour in shapes
            ]
        parts += map(_render_label, labels)
        parts.append("</svg></g>" if clip else "</g>")
    return "\n".join([*parts, "</svg>\n"])


def render_definitions(registry: OutlineRegistry) -> str:
    """Return an invisible ``<svg>`` element that defines the outlines in `registry`."""
    paths = "".join(f'<path id="g{index}" d="{outline}"/>' for outline, index in registry.items())
    return (
        f'<svg width="0" height="0" style="position:absolute" aria-hidden="true"><defs>{paths}</defs></svg>'
    )


def _render_label(label: Label) -> str:
    x, y = (-label.y, label.x) if label.rotated else (label.x, label.y)
    attributes = ' transform="rotate(-90)"' * label.rotated + ' font-weight="bold"' * (label.weight == "bold")
    return (
        f'<text x="{x:.2f}" y="{y + label.size * CAP_HEIGHT / 2:.2f}" font-size="{label.size:.4g}" '
        f'text-anchor="{TEXT_ANCHORS[label.anchor]}"{attributes}>{_escape_text(label.text)}</text>'
    )


def _escape_text(text: str) -> str:
    """Escape XML's special characters, and replace the control characters that XML cannot represent."""
    if not text.isprintable():
        text = "".join(character if character.isprintable() else " " for character in text)
    return text.translate(XML_ESCAPES)
