"""What a scan takes from a result besides its motifs: their factors, and the part of each gene."""

import os
from pathlib import Path
from typing import Any
lazy import csv
lazy import json

from deme.exceptions import ParseError
from deme.io.paths import is_directory, is_file
from deme.io.streams import read_text


def read_factor_names(source: object) -> dict[str, str]:
    """Return the best database match of each significant motif, if `source` is a result directory."""
    rows = csv.DictReader(_read_result_file(source, "motifs.tsv").splitlines(), delimiter="\t", restval="")
    return {
        row.get("motif", ""): row["matches"].partition(", ")[0]
        for row in rows
        if row.get("significant") == "true" and row.get("matches", "NA") != "NA"
    }


def read_gene_options(source: object) -> dict[str, Any]:
    """Return `feature` and `promoter` as `find` used them, if `source` is a result or its directory."""
    text = _read_result_file(source, "run.json")
    try:
        settings = json.loads(text)["settings"] if text else getattr(source, "settings", {})
        return {name: settings.get(name) for name in ("feature", "promoter")}
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        raise ParseError(str(source), "damaged: expected the settings of a deme result in run.json") from None


def _read_result_file(source: object, name: str) -> str:
    if isinstance(source, str | os.PathLike) and is_directory(source) and is_file(Path(source, name)):
        return read_text(Path(source, name))
    return ""
