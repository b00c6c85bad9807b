"""The motif class, and conversion between matrices and consensus strings."""

import re
from dataclasses import field, fields, replace
from typing import Any

import numpy as np

from deme._arrays import Float64Array
from deme._dataclasses import frozen_dataclass
from deme.core.alphabets import DNA, Alphabet, get_alphabet
from deme.exceptions import DemeError
lazy from deme.drawing.information import render_information_logo

# IUPAC code of each set of nucleotides, indexed by its bit mask (A = 1, C = 2, G = 4, T = 8).
IUPAC = "NACMGRSVTWYHKDBN"
# Site count for a matrix of probabilities whose count is unknown. Rounded counts then keep three decimals.
ASSUMED_SITE_COUNT = 1000


@frozen_dataclass(is_public=True)
class Motif:
    """A position probability matrix with its metadata.

    Parameters
    ----------
    name : str
        Identifier.
    probabilities : array_like, shape (width, alphabet.size)
        Counts or probabilities. Each row is normalized to sum to 1.
    alphabet : {"dna", "rna", "protein"}
        Columns are in the order ACGT, ACGU or ACDEFGHIKLMNPQRSTVWY.
    alias : str
        Alternative name, such as that of the transcription factor.
    sites : float, optional
        Number of sites from which the matrix was estimated.
    background : array_like, shape (alphabet.size,), optional
        Residue frequencies that scores are relative to.
    threshold : float, optional
        Minimum score of a site, in bits.
    strand : {"both", "given"}, optional
        Strands on which sites lie. By default both for DNA, and the given strand otherwise.
    anchored : bool
        Whether the motif comes from aligned sequences. Their padding then scores 0.
    region_size : int, "given" or "default", optional
        The `size` with which `find` extracted its regions; "default" if it had a genome and no `size`.
    mask_lowercase : bool
        Whether `find` treated lower-case residues as unknown.
    family : str, optional
        Structural family of the transcription factor.
    """

    name: str
    probabilities: Float64Array = field(repr=False)
    alphabet: Alphabet = DNA
    alias: str = ""
    sites: float | None = None
    background: Float64Array | None = field(default=None, repr=False)
    threshold: float | None = None
    strand: str | None = None
    anchored: bool = False
    region_size: int | str | None = field(default=None, repr=False)
    mask_lowercase: bool = field(default=False, repr=False)
    family: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alphabet", get_alphabet(self.alphabet))
        object.__setattr__(self, "probabilities", self._normalize_rows(self.probabilities, 2))
        self.alphabet.resolve_both_strands(self.strand)
        if self.background is not None:
            object.__setattr__(self, "background", self._normalize_rows(self.background, 1))

    @staticmethod
    def from_normalized(name: str, probabilities: Float64Array, **attributes: Any) -> Motif:
        """Create a motif without copying or validating anything, which is ten times faster.

        The rows of `probabilities` must sum to 1, and `attributes` must be valid values of other fields.
        """
        motif = object.__new__(Motif)
        # The fields that are left out resolve to their defaults, which are class attributes.
        vars(motif).update(attributes, name=name, probabilities=probabilities)
        return motif

    def _normalize_rows(self, values: Float64Array, dimensions: int) -> Float64Array:
        try:
            array = np.array(values, float, order="C")
        except TypeError, ValueError:
            raise DemeError(f"motif {self.name}: expected an array of numbers") from None
        if array.ndim != dimensions or array.shape[-1] != self.alphabet.size or not array.size:
            raise DemeError(
                f"motif {self.name}: each row needs one number for each of {self.alphabet.residues}"
            )
        totals = array.sum(-1, keepdims=True)
        if not (np.isfinite(totals).all() and (array >= 0).all() and totals.all()):
            raise DemeError(
                f"motif {self.name}: numbers must be finite, not negative, and not all 0 in a row"
            )
        return array / totals

    @property
    def width(self) -> int:
        """Number of positions."""
        return len(self.probabilities)

    @property
    def consensus(self) -> str:
        """IUPAC codes for nucleotides. For proteins, the most probable residue, or x if it is below 0.25."""
        if not self.alphabet.is_nucleotide:
            return "".join(
                self.alphabet.residues[row.argmax()] if row.max() >= 0.25 else "x"
                for row in self.probabilities
            )
        is_included = self.probabilities >= 0.45 * self.probabilities.max(1, keepdims=True)
        masks = (is_included @ [1, 2, 4, 8]).tolist()
        return "".join([IUPAC[mask] for mask in masks]).replace("T", self.alphabet.residues[3])

    def reverse_complement(self) -> Motif:
        """Return the motif of the opposite strand. Raise `DemeError` for a protein."""
        if not self.alphabet.is_nucleotide:
            raise DemeError(f"motif {self.name}: a protein has no reverse complement")
        return replace(self, probabilities=self.probabilities[::-1, ::-1])

    def __getitem__(self, positions: slice) -> Motif:
        """Return consecutive positions as a plain `Motif`, as in ``motif[2:8]``.

        A proper part has no `threshold`, since its scores differ, and it is no longer `anchored`.
        """
        if not isinstance(positions, slice):
            raise TypeError(
                "a motif takes a slice such as [2:8]; for one position, use .probabilities[index]"
            )
        start, stop, step = positions.indices(self.width)
        if step != 1 or start >= stop:
            raise DemeError(
                f"motif {self.name}: a slice must select one or more consecutive positions of {self.width}"
            )
        attributes = {item.name: getattr(self, item.name) for item in fields(Motif)}
        attributes["probabilities"] = self.probabilities[start:stop]
        if stop - start < self.width:
            attributes |= {"threshold": None, "anchored": False}
        return Motif(**attributes)

    # Without this, Python would iterate by calling __getitem__ with integers.
    __iter__ = None

    def trim(self, min_bits: float = 0.25) -> Motif:
        """Remove the uninformative positions at both ends.

        Parameters
        ----------
        min_bits : float
            Minimum information content of the first and the last position that are kept:
            ``sum(p * log2(p / b))``, where ``b`` is `background`, or uniform if there is none.

        Returns
        -------
        Motif
            A slice of this motif. `DemeError` is raised if no position reaches `min_bits`.
        """
        informative = np.flatnonzero(compute_information(self.probabilities, self.background) >= min_bits)
        if not len(informative):
            raise DemeError(f"motif {self.name}: no position has min_bits={min_bits:g} bits of information")
        return self[informative[0] : informative[-1] + 1]

    def _repr_svg_(self) -> str:
        title = f"{self.name} {self.alias}".strip()
        return render_information_logo(self.probabilities, self.alphabet.residues, title, self.background)


def replace_metadata[T: Motif](motif: T, **changes: Any) -> T:
    """Return a copy with `changes`, which must be valid. Unlike `replace`, this does not copy the matrix."""
    result = object.__new__(type(motif))
    vars(result).update(vars(motif), **changes)
    return result


def compute_information(probabilities: Float64Array, background: Float64Array | None = None) -> Float64Array:
    """Return each row's relative entropy to `background` (uniform by default), in bits."""
    expected = 1 / probabilities.shape[1] if background is None else np.maximum(background, 1e-12)
    return (probabilities * np.log2(np.maximum(probabilities, 1e-12) / expected)).sum(1)


def parse_consensus(consensus: str, alphabet: Alphabet) -> Float64Array | None:
    """Convert a consensus string to a matrix in which the allowed residues of a position are equally likely.

    Parameters
    ----------
    consensus : str
        IUPAC codes for nucleotides, or residues for proteins, in either case. ``[ST]`` is a set of
        residues. ``.`` and the alphabet's unknown symbol allow every residue.
    alphabet : Alphabet
        Alphabet of the matrix.

    Returns
    -------
    ndarray, shape (width, alphabet.size), or None
        Probabilities, or None if `consensus` is not valid for `alphabet`.
    """
    rows = []
    for token in re.findall(r"\[[^]]+]|.", consensus.upper()):
        row = np.zeros(alphabet.size)
        for symbol in token.strip("[]"):
            if symbol in (".", alphabet.unknown):
                row[:] = 1
            elif alphabet.is_nucleotide and symbol.replace("U", "T") in IUPAC:
                row += IUPAC.index(symbol.replace("U", "T")) >> np.arange(4) & 1
            elif symbol in alphabet.residues:
                row[alphabet.residues.index(symbol)] = 1
        if not row.any():
            return None
        rows.append(row / row.sum())
    return np.array(rows) if rows else None
