"""Template rendering, and the formatting that the pages share."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from minijinja import Environment

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
# The start of an absolute path, of one below the home directory, or of one above the working directory.
PATH_START_PATTERN = r"""(?<![^\s'"(=])(?:[A-Za-z]:|~|\.\.)?[/\\]"""

type Context = dict[str, Any]


def render_template(template: Path, **context: Any) -> str:
    """Render `template` with HTML escaping. It may include files from its directory and the report's."""

    def read_template(name: str) -> str:
        path = template.parent / name
        return (path if path.exists() else TEMPLATE_DIRECTORY / name).read_text("utf-8")

    environment = Environment(
        loader=read_template,
        filters={"thousands": lambda number: f"{number:,}"},
        auto_escape_callback=lambda name: "html",
        undefined_behavior="strict",
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.render_template(template.name, **context)


def remove_directories(text: str, sources: Iterable[str] = ()) -> str:
    """Return `text` with only the file name of each path outside the working directory.

    `sources` are names of inputs. Each holds at most one path, which may therefore contain spaces.
    """
    if "/" not in text and "\\" not in text:
        return text
    for source in sorted(sources, key=len, reverse=True):
        if directory := re.search(PATH_START_PATTERN + r"(?:.*[/\\])?(?=.)", source):
            text = text.replace(source, source.replace(directory[0], "", 1))
    return re.sub(PATH_START_PATTERN + r"\S*[/\\](?=[^\s/\\])", "", text)


def describe_p_value(log10_p: float) -> Context | None:
    """Return what the macro ``p_value`` prints, with two significant digits, or None for NaN."""
    if math.isnan(log10_p):
        return None
    if log10_p >= -4:
        return {"log10": float(log10_p), "mantissa": f"{10**log10_p:.2g}", "exponent": 0}
    log10_p = max(float(log10_p), -1e9)
    exponent = -math.floor(log10_p + 0.0022)  # a mantissa of 9.95 or more rounds to 10
    mantissa = f"{round(10 ** (log10_p + exponent), 1):g}" if exponent < 300 else "1"
    return {"log10": log10_p, "mantissa": mantissa, "exponent": exponent}


def describe_rate(rate: float) -> Context:
    """Return a fraction's sort key and its text as a percentage."""
    text = "\N{EN DASH}" if math.isnan(rate) else "<0.1%" if 0 < rate < 0.0005 else f"{rate:.1%}"
    return {"value": "" if math.isnan(rate) else float(rate), "text": text}


def describe_signed(value: float) -> Context | None:
    """Return a number's sort key and its signed text, with two or more significant digits. NaN is None."""
    if math.isnan(value):
        return None
    text = f"{value:+,.0f}" if abs(value) >= 9.95 else f"{value:+#.2g}"
    return {"value": float(value), "text": text.replace("-", "\N{MINUS SIGN}")}
