"""Parsing and validation of the search options."""

import os
import re
from collections.abc import Sequence
from typing import Any

from deme._arrays import Float64Array
from deme.core.alphabets import Alphabet
from deme.core.motifs import parse_consensus
from deme.core.sequences import Sequences
from deme.exceptions import ParameterError, ParseError
from deme.io.paths import FilePath
from deme.model.dirichlet import DirichletMixture
lazy from deme.motif_io.api import read_motifs
lazy from deme.motif_io.dirichlet_mixture import PROTEIN_MIXTURE, read_mixture

MIN_WIDTH, MAX_WIDTH = 3, 50
DEFAULT_WIDTHS = 3, 30
# An RNA-binding domain contacts few bases. Wider matrices describe the composition around a site.
DEFAULT_RNA_WIDTHS = 3, 12
DIRECTIONS = frozendict(enriched=(1,), depleted=(-1,), both=(1, -1))
MAX_REQUESTED_MOTIF_COUNT = 100
# Weight of the uniform distribution in a user's seed. It keeps every probability above 0.
SEED_SMOOTHING = 0.15


def parse_width(width: int | str | Sequence[int] | None) -> tuple[int, int]:
    """Return the minimum and maximum motif width from ``8``, ``"8"``, ``"6-20"``, ``(6, 20)`` or None."""
    if width is None:
        return DEFAULT_WIDTHS
    text = "-".join(map(str, width)) if isinstance(width, tuple | list) else str(width)
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", text)
    minimum, maximum = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not MIN_WIDTH <= minimum <= maximum <= MAX_WIDTH:
        message = f"must be a number or a range like 6-20, within {MIN_WIDTH} to {MAX_WIDTH}, not {width!r}"
        raise ParameterError("width", message)
    return minimum, maximum


def load_mixture(path: FilePath | None, alphabet: Alphabet) -> DirichletMixture | None:
    """Read the prior at `path`. The default is the bundled mixture for proteins, and otherwise None."""
    if path is None and alphabet.is_nucleotide:
        return None
    weights, alphas = read_mixture(path or PROTEIN_MIXTURE, alphabet)
    return DirichletMixture(weights, alphas.copy(order="C"))


def load_user_seeds(start: Any, alphabet: Alphabet) -> tuple[Float64Array, ...]:
    """Convert the option `start` to seed matrices.

    Parameters
    ----------
    start : object
        A consensus string, a source that `read_motifs` accepts, a list of these, or None. An existing path
        takes precedence over a consensus.
    alphabet : Alphabet

    Returns
    -------
    tuple of ndarray, each of shape (width, alphabet size)
        Probabilities, smoothed by `SEED_SMOOTHING`.
    """
    if start is None:
        return ()
    if isinstance(start, list | tuple):
        return tuple(matrix for item in start for matrix in load_user_seeds(item, alphabet))
    is_text = isinstance(start, str) and not os.path.lexists(start)
    if is_text and (consensus_matrix := parse_consensus(start, alphabet)) is not None:
        matrices = [consensus_matrix]
    else:
        matrices = [motif.probabilities for motif in read_motifs(start, alphabet)]
    for matrix in matrices:
        if not MIN_WIDTH <= len(matrix) <= MAX_WIDTH:
            raise ParameterError(
                "start", f"must have {MIN_WIDTH} to {MAX_WIDTH} positions, not {len(matrix)}"
            )
    return tuple((1 - SEED_SMOOTHING) * matrix + SEED_SMOOTHING / alphabet.size for matrix in matrices)


def validate_search_options(
    positives: Sequences,
    widths: tuple[int, int],
    anchored: bool,
    both_strands: bool,
    user_seeds: Sequence[Float64Array],
) -> None:
    """Raise a `DemeError` if the resolved options conflict with each other or with `positives`."""
    max_length = int(positives.lengths.max())
    if max_length < widths[0]:
        message = f"the longest sequence has {max_length} residues, too few for width {widths[0]}"
        raise ParseError(positives.source, message)
    if anchored:
        if both_strands:
            raise ParameterError("strand", "must be 'given' for anchored sequences, not 'both'")
        if any(len(seed) != max_length for seed in user_seeds):
            raise ParameterError(
                "start", f"must have all {max_length} positions of the aligned sequences: pad it with x"
            )
