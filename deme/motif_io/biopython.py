"""Conversion to and from Bio.motifs.Motif."""

from typing import Any

import numpy as np
lazy from Bio import motifs as bio_motifs

from deme.core.alphabets import ALPHABETS
from deme.core.motifs import ASSUMED_SITE_COUNT, Motif
from deme.exceptions import DemeError


def from_biopython(motif: Any) -> Motif:
    """Convert a ``Bio.motifs.Motif``."""
    accession = motif.get("AC") or motif.get("ID") if isinstance(motif, dict) else None
    name = getattr(motif, "matrix_id", None) or accession or motif.name or "motif"
    alias = motif.get("ID") if accession else getattr(motif, "alt_id", None) or motif.name
    alphabet = next((a for a in ALPHABETS.values() if set(a.residues) == set(motif.alphabet)), None)
    if alphabet is None or motif.counts is None:
        raise DemeError(f"motif {name}: a Biopython motif needs counts of DNA, RNA or the 20 amino acids")
    counts = np.array([motif.counts[residue] for residue in alphabet.residues], float).T
    background = np.array([motif.background[residue] for residue in alphabet.residues])
    site_count = float(counts.sum() / max(len(counts), 1))
    return Motif(
        name,
        counts,
        alphabet,
        alias=alias if alias and alias != name else "",
        sites=site_count if site_count > 1.5 else None,
        # Biopython substitutes a uniform background for a missing one.
        background=background if np.ptp(background) else None,
    )


def to_biopython(motif: Motif) -> Any:
    """Convert a motif to Biopython's class.

    Parameters
    ----------
    motif : Motif
        Without a site count, its counts sum to 1,000 at each position.

    Returns
    -------
    Bio.motifs.Motif
        The alias is its `alt_id`.
    """
    try:
        motif_class = bio_motifs.Motif
    except ImportError:
        raise DemeError("to_biopython() needs Biopython: pip install biopython") from None
    residues = motif.alphabet.residues
    counts = motif.probabilities.T * (motif.sites or ASSUMED_SITE_COUNT)
    converted = motif_class(residues, counts=dict(zip(residues, counts.tolist(), strict=True)))
    converted.name, converted.alt_id = motif.name, motif.alias
    if motif.background is not None:
        converted.background = dict(zip(residues, motif.background.tolist(), strict=True))
    return converted
