"""Formatting of motifs as MEME, JASPAR, HOMER and TRANSFAC files."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import Alphabet
from deme.core.motifs import ASSUMED_SITE_COUNT, Motif

# The MEME Suite's converters write this label when they have no background.
UNKNOWN_BACKGROUND = "(from uniform background)"
# HOMER takes the logarithm of each probability, and uses this minimum in its own files.
HOMER_MIN_PROBABILITY = 0.001
# The exact layouts that the functions below write, by which deme recognizes a file as its own.
LAYOUT_PATTERN = (
    r"MEME version 4\n\nALPHABET= [A-Z]+\n\nstrands: \+( -)?\n\nBackground .*\n([A-Z] \d\.\d{6} ?)+\n\n"
    r"(MOTIF .*\nletter-probability matrix: alength= .*\n(( \d\.\d{6})+\n)++\n)*+"
    r"|(>\S+(\t.+)?\n([ACGT]  \[ .* \]\n){4})++"
    r"|(>[A-Z]+\t[^\t\n]+\t-?\d+\.\d{6}\n((\d\.\d{6}[\t\n]){4})++)++"
    r"|(AC  .*\nXX\nID  .*\nXX\nP0 {12}A {10}C {10}G {10}T\n(\d+ .*\n)++XX\n//\n)++"
)


def format_meme(
    motifs: Sequence[Motif], alphabet: Alphabet, both_strands: bool, e_values: Sequence[float]
) -> Iterator[str]:
    """Yield the lines of a MEME file. deme's own keys follow ``E=``, where other readers ignore them."""
    file_background = motifs[0].background if motifs else None
    frequencies = np.full(alphabet.size, 1 / alphabet.size) if file_background is None else file_background
    yield from ("MEME version 4", "", f"ALPHABET= {alphabet.residues}", "")
    yield from ("strands: + -" if both_strands else "strands: +", "")
    yield "Background letter frequencies" + (f" {UNKNOWN_BACKGROUND}:" if file_background is None else "")
    yield " ".join(f"{a} {value:.6f}" for a, value in zip(alphabet.residues, frequencies, strict=True))
    yield ""
    for motif, e_value in zip(motifs, e_values, strict=True):
        alias = _sanitize_text(motif.alias).replace("=", "_")
        yield f"MOTIF {_sanitize_identifier(motif.name)} {alias}".rstrip()
        settings = [f"alength= {alphabet.size}", f"w= {motif.width}"]
        # Biopython requires an integer site count.
        rounded_site_count = max(1, round(motif.sites)) if motif.sites else None
        if rounded_site_count:
            settings.append(f"nsites= {rounded_site_count}")
        settings.append(f"E= {e_value:.3g}")
        if not motif.sites:
            settings.append("sites= none")
        elif motif.sites != rounded_site_count or rounded_site_count == 1:
            settings.append(f"sites= {motif.sites:.10g}")
        if motif.threshold is not None:
            settings.append(f"threshold= {float(motif.threshold)!r}")
        if motif.strand:
            settings.append(f"strand= {motif.strand}")
        if motif.anchored:
            settings.append("anchored= true")
        if motif.region_size is not None:
            settings.append(f"region_size= {_sanitize_identifier(str(motif.region_size))}")
        if motif.mask_lowercase:
            settings.append("mask_lowercase= true")
        if (background := _format_background(motif.background)) != _format_background(file_background):
            settings.append(f"background= {background}")
        yield f"letter-probability matrix: {' '.join(settings)}"
        yield from (" " + _format_decimals(row, " ") for row in motif.probabilities.tolist())
        yield ""


def format_jaspar(motif: Motif) -> Iterator[str]:
    """Yield the lines of a JASPAR record."""
    yield f">{_sanitize_identifier(motif.name)}\t{_sanitize_text(motif.alias)}".rstrip()
    for residue, counts in zip("ACGT", _compute_counts(motif).T.tolist(), strict=True):
        yield f"{residue}  [ {' '.join(f'{count:6.10g}' for count in counts)} ]"


def format_homer(motif: Motif) -> Iterator[str]:
    """Yield the lines of a HOMER record."""
    name = "/".join(filter(None, [_sanitize_identifier(motif.name), _sanitize_text(motif.alias)]))
    probabilities = np.maximum(motif.probabilities, HOMER_MIN_PROBABILITY)
    probabilities /= probabilities.sum(1, keepdims=True)
    yield f">{motif.consensus}\t{name}\t{_compute_homer_threshold(motif, probabilities):.6f}"
    yield from (_format_decimals(row, "\t") for row in probabilities.tolist())


def format_transfac(motif: Motif) -> Iterator[str]:
    """Yield the lines of a TRANSFAC record."""
    name = _sanitize_identifier(motif.name)
    yield from (f"AC  {name}", "XX", f"ID  {_sanitize_text(motif.alias) or name}", "XX")
    yield "P0  " + "".join(f" {residue:>10}" for residue in "ACGT")
    rows = zip(_compute_counts(motif).tolist(), motif.consensus.replace("U", "T"), strict=True)
    for position, (counts, residue) in enumerate(rows, 1):
        yield f"{position:02}  {''.join(f' {count:10.10g}' for count in counts)}      {residue}"
    yield from ("XX", "//")


def _compute_homer_threshold(motif: Motif, probabilities: Float64Array) -> float:
    """Return the threshold in nats against a uniform background; by default the sites' 10th percentile."""
    scores = np.log(4 * probabilities)
    if motif.threshold is None or not math.isfinite(motif.threshold):
        means = (probabilities * scores).sum(1)
        variance = (probabilities * (scores - means[:, None]) ** 2).sum()
        return float(means.sum() - 1.28 * np.sqrt(variance))
    background = (
        np.full(4, 0.25) if motif.background is None else np.maximum(motif.background, HOMER_MIN_PROBABILITY)
    )
    return motif.threshold * math.log(2) + float((probabilities * np.log(4 * background)).sum())


def _compute_counts(motif: Motif) -> Float64Array:
    return np.round(motif.probabilities * (motif.sites or ASSUMED_SITE_COUNT), 4)


def _format_background(background: Float64Array | None) -> str:
    return "none" if background is None else _format_decimals(background, "/")


def _format_decimals(values: Iterable[float], separator: str) -> str:
    return separator.join(f"{value:.6f}" for value in values)


def _sanitize_text(text: str) -> str:
    """Replace control characters and quotes, which would break a line or a cell, by spaces."""
    printable = "".join(c if c.isprintable() and c != '"' else " " for c in str(text))
    return " ".join(printable.split()).strip(",; ")


def _sanitize_identifier(text: str) -> str:
    return _sanitize_text(text).replace(" ", "_").replace("=", "_") or "motif"
