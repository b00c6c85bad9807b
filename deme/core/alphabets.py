"""The DNA, RNA and protein alphabets."""

from dataclasses import dataclass

import numpy as np

from deme._arrays import UInt8Array
from deme.exceptions import ParameterError


@dataclass(frozen=True)
class Alphabet:
    """A residue's code is its index in `residues`. Every unknown residue has the code `size`.

    Attributes
    ----------
    name : {"dna", "rna", "protein"}
        Value of the ``alphabet`` option.
    residues : str
        One-letter symbols. For nucleotides, the complement of code ``c`` is ``3 - c``.
    unknown : str
        Symbol that represents an unknown residue in output.
    double_stranded : bool
        Whether both strands are searched by default.
    """

    name: str
    residues: str
    unknown: str
    double_stranded: bool = False

    @property
    def size(self) -> int:
        """Number of known residues."""
        return len(self.residues)

    @property
    def is_nucleotide(self) -> bool:
        """Whether this is DNA or RNA."""
        return self.size == 4

    def build_code_table(self) -> UInt8Array:
        """Return the code of each byte, with shape (256,). Case is ignored, and T equals U."""
        table = np.full(256, self.size, np.uint8)
        for symbols in ("ACGT", "ACGU") if self.is_nucleotide else (self.residues,):
            table[list(symbols.encode())] = table[list(symbols.lower().encode())] = np.arange(self.size)
        return table

    def encode(self, text: str) -> UInt8Array:
        """Return the code of each character of `text`."""
        return self.build_code_table()[np.frombuffer(text.encode("ascii", "replace"), np.uint8)]

    def decode(self, codes: UInt8Array) -> str:
        """Return the upper-case symbols of `codes`."""
        return codes.tobytes().translate((self.residues + self.unknown).encode().ljust(256)).decode()

    def resolve_both_strands(self, strand: str | None) -> bool:
        """Return whether to search both strands. `strand` is "both", "given", or None for the default."""
        if strand not in (None, "both", "given"):
            raise ParameterError("strand", f"must be 'both' or 'given', not {strand!r}")
        if strand == "both" and not self.is_nucleotide:
            raise ParameterError("strand", "cannot be 'both': proteins have one strand")
        return self.double_stranded if strand is None else strand == "both"


DNA = Alphabet("dna", "ACGT", "N", double_stranded=True)
RNA = Alphabet("rna", "ACGU", "N")
PROTEIN = Alphabet("protein", "ACDEFGHIKLMNPQRSTVWY", "X")
ALPHABETS = frozendict({alphabet.name: alphabet for alphabet in (DNA, RNA, PROTEIN)})


def get_alphabet(name: str | Alphabet) -> Alphabet:
    """Return the alphabet that has this case-insensitive name. An `Alphabet` is returned unchanged."""
    if isinstance(name, Alphabet):
        return name
    if str(name).lower() not in ALPHABETS:
        raise ParameterError("alphabet", f"must be one of {', '.join(ALPHABETS)}, not {name!r}")
    return ALPHABETS[name.lower()]
