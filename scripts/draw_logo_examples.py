"""Draw the figures of docs/logos.md from simulated data. Usage: python scripts/draw_logo_examples.py"""

from itertools import product
from pathlib import Path

import numpy as np

from deme.logos import LogoSheet, logo

IMAGES = Path(__file__).parent.parent / "docs" / "images"
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
rng = np.random.default_rng(5)


def sample_counts(site_count, symbols, folds):
    """Return multinomial counts. At each position, uniform weights are multiplied by the fold changes."""
    weights = np.array([[fold.get(symbol, 1) for symbol in symbols] for fold in folds], float)
    return rng.multinomial(site_count, weights / weights.sum(1, keepdims=True))


site = [{}, {"T": 9}, {"G": 30}, {"A": 30}, {"G": 0.06}, {"C": 0.06}, {"T": 30}, {"C": 30}, {"A": 9}, {}, {}]
counts = sample_counts(150, "ACGT", site)
LogoSheet(
    [
        logo(counts, style="information", title="Information"),
        logo(counts, shrink="none", title="EDLogo, not stabilised"),
        logo(counts, title="EDLogo"),
    ],
    columns=3,
).save(IMAGES / "logo_styles.svg")

kinase = [{}, {"R": 14, "K": 4}, {"R": 12, "K": 7}, {}, {"S": 900, "T": 200}, {"L": 5, "P": 0.03}, {}, {}]
marks = ["H3K4me1", "H3K4me3", "H3K27ac", "H3K27me3", "H3K36me3"]
regions = [
    {"H3K4me3": 5, "H3K27ac": 2.5, "H3K36me3": 0.3},
    {"H3K4me1": 4, "H3K27ac": 2.5, "H3K27me3": 0.4},
    {"H3K36me3": 4, "H3K4me3": 0.35},
]
LogoSheet(
    [
        logo(sample_counts(800, RESIDUES, kinase), start=-4, title="Phosphorylation sites"),
        logo(
            sample_counts(2000, marks, regions),
            symbols=marks,
            labels=["Promoter", "Enhancer", "Gene body"],
            title="Histone marks",
        ),
    ],
    columns=2,
    same_scale=False,
).save(IMAGES / "logo_symbols.svg")

substitutions = ["C>A", "C>G", "C>T", "T>A", "T>C", "T>G"]
channels = [f"{left}[{change}]{right}" for left, change, right in product("ACGT", substitutions, "ACGT")]
signatures = {
    "APOBEC-like": {"T[C>T]A": 150, "T[C>T]T": 110, "T[C>T]C": 40, "T[C>G]A": 90, "T[C>G]T": 110},
    "CpG-like": {"A[C>T]G": 120, "C[C>T]G": 70, "G[C>T]G": 90, "T[C>T]G": 50},
}
LogoSheet(
    [
        logo(dict(zip(channels, sample_counts(5000, channels, [folds])[0], strict=True)), title=title)
        for title, folds in signatures.items()
    ],
    columns=2,
).save(IMAGES / "logo_signatures.svg")
