"""Write the outlines that logos are drawn with, from Liberation Sans 2 (Debian: fonts-liberation2).

Usage: python scripts/extract_glyphs.py TTF_DIRECTORY        (needs fonttools)

Each line is a character's code point, its advance, its bounding box and an SVG path, in thousandths of
an em with y pointing up. Code point 0 is the glyph for missing characters.
"""

import sys
from pathlib import Path

from fontTools.pens.basePen import BasePen
from fontTools.pens.boundsPen import BoundsPen
from fontTools.ttLib import TTFont

OUTPUT_DIRECTORY = Path(__file__).parent.parent / "deme" / "drawing" / "data"
# ASCII, Latin-1 and Latin Extended-A, Greek, dashes and quotes, primes, arrows, minus, inequalities.
CODE_POINT_RANGES = [
    (0x20, 0x7E),
    (0xA0, 0x17F),
    (0x391, 0x3C9),
    (0x2010, 0x2026),
    (0x2032, 0x2033),
    (0x2190, 0x2194),
    (0x2212, 0x2212),
    (0x2260, 0x2265),
]


class PathPen(BasePen):
    def __init__(self, glyphs, scale):
        super().__init__(glyphs)
        self.scale, self.path = scale, ""

    def add_command(self, command, *points):
        self.path += command + " ".join(str(round(value * self.scale)) for point in points for value in point)

    def _moveTo(self, point):
        self.add_command("M", point)

    def _lineTo(self, point):
        self.add_command("L", point)

    def _qCurveToOne(self, control, point):
        self.add_command("Q", control, point)

    def _closePath(self):
        self.add_command("Z")


def format_glyphs(font):
    """Yield one line for each glyph of `font` in CODE_POINT_RANGES."""
    glyphs, names, scale = font.getGlyphSet(), font.getBestCmap(), 1000 / font["head"].unitsPerEm
    code_points = [
        code for first, last in CODE_POINT_RANGES for code in range(first, last + 1) if code in names
    ]
    for code in [0, *code_points]:
        glyph = glyphs[names[code] if code else ".notdef"]
        path, box = PathPen(glyphs, scale), BoundsPen(glyphs)
        glyph.draw(path)
        glyph.draw(box)
        metrics = [round(value * scale) for value in (glyph.width, *(box.bounds or (0, 0, 0, 0)))]
        yield "\t".join(map(str, [code, *metrics, path.path])) + "\n"


if __name__ == "__main__":
    for weight in ("Bold", "Regular"):
        font = TTFont(Path(sys.argv[1]) / f"LiberationSans-{weight}.ttf")
        (OUTPUT_DIRECTORY / f"{weight.lower()}.tsv").write_text(
            "".join(format_glyphs(font)), "ascii", newline="\n"
        )
