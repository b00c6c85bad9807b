"""Glyph outlines, so that a logo needs no installed font. Units are 1/1000 em, and y points up."""

from functools import cache, lru_cache
from pathlib import Path

UNITS_PER_EM = 1000
CAP_HEIGHT = 0.69  # em


class ShapedText:
    """The glyphs of one line of text, without kerning.

    Attributes
    ----------
    outlines : list of (str, int)
        For each visible glyph, an SVG path of M, L, Q and Z commands, and its x offset.
    advance : int
        Total advance width.
    box : (int, int, int, int)
        Left, bottom, right and top of the outlines.
    """

    def __init__(self, text: str, weight: str) -> None:
        self.outlines: list[tuple[str, int]] = []
        self.advance, boxes = 0, []
        for character in text:
            _, *metrics, outline = (_find_glyph(character, weight) or _get_record(weight, 0)).split("\t")
            advance, left, bottom, right, top = map(int, metrics)
            if outline:
                self.outlines.append((outline, self.advance))
                boxes.append((self.advance + left, bottom, self.advance + right, top))
            self.advance += advance
        lefts, bottoms, rights, tops = zip(*boxes or [(0, 0, 1, 1)], strict=True)
        self.box = min(lefts), min(bottoms), max(rights), max(tops)


@cache
def _read_font(weight: str) -> bytes:
    """Return the table that scripts/extract_glyphs.py writes. Line 1 is for missing characters."""
    return (Path(__file__).parent / "data" / f"{weight}.tsv").read_bytes()


def _get_record(weight: str, offset: int) -> str:
    font = _read_font(weight)
    return font[offset : font.index(b"\n", offset)].decode().rstrip("\r")


@lru_cache(1024)
def _find_glyph(character: str, weight: str) -> str | None:
    """Return the line of `character`, or None. A search is faster than parsing the table for a few glyphs."""
    offset = _read_font(weight).find(b"\n%d\t" % ord(" " if character.isspace() else character))
    return None if offset < 0 else _get_record(weight, offset + 1)


def has_glyph(character: str) -> bool:
    """Return whether `character` is white space or has an outline."""
    return _find_glyph(character, "bold") is not None


@lru_cache(1024)
def shape_text(text: str, weight: str = "regular") -> ShapedText:
    """Return the cached outlines and metrics of `text`. `weight` is "regular" or "bold"."""
    return ShapedText(text, weight)


def measure_text(text: str, size: float, weight: str = "regular") -> float:
    """Return the advance width of `text` at font size `size`, in the units of `size`."""
    return shape_text(text, weight).advance * size / UNITS_PER_EM
