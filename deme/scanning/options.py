"""Resolution of a scan's options: each defaults to what the motifs declare."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import ArrayLike

from deme._arrays import BoolArray, compute_offsets
from deme.core.alphabets import DNA, PROTEIN, RNA, Alphabet
from deme.core.motifs import Motif, parse_consensus
from deme.core.sequences import Sequences
from deme.exceptions import ParameterError, ParseError
from deme.motif_io.api import MotifSource, load_motifs, select_motifs
from deme.notes import Note, NoteKind
from deme.scanning.p_values import LIMIT_TOLERANCE, NullDistributions, compute_min_p_values, count_residues
from deme.scanning.pssm import SCORE_SCALE, PssmSet, build_backgrounds
lazy from deme.io.peptide_alignment import align_peptides, find_common_length
lazy from deme.scanning.saved_results import read_gene_options

DEFAULT_P_VALUE = 1e-4
# Above the rounding errors in an exact match to a consensus, and below the 9.97 bits of one mismatch.
MAX_EXACT_MATCH_COST = SCORE_SCALE
MAX_ACGT_PEPTIDE_LENGTH = 50
MAX_NAMES_IN_NOTE = 5


class ThresholdOptions(NamedTuple):
    """The options of `deme.scan` that define a site. At most one may be set."""

    p_value: float | None
    score: float | None
    saved_threshold: bool

    def validate_for_motifs(self, motifs: Sequence[Motif]) -> None:
        """Raise `ParameterError` for a conflict, an invalid p-value or a missing saved threshold."""
        if (self.p_value is not None) + (self.score is not None) + bool(self.saved_threshold) > 1:
            parameter = "saved_threshold" if self.saved_threshold else "score"
            raise ParameterError(parameter, "cannot be combined with another threshold: give only one")
        if self.p_value is not None and not (isinstance(self.p_value, Real) and 0 < self.p_value <= 1):
            raise ParameterError("p_value", f"must be above 0 and at most 1, not {self.p_value!r}")
        for motif in motifs if self.saved_threshold else ():
            if motif.threshold is None:
                raise ParameterError(
                    "saved_threshold", f"is set, but motif {motif.name} has no saved threshold"
                )


def load_selected_motifs(
    source: MotifSource, names: str | Iterable[str] | None, alphabet: str | Alphabet | None
) -> tuple[list[Motif], list[Note]]:
    """Return the motifs of `source` that `names` selects (all if there are none), and the reader's notes."""
    motifs, notes = load_motifs(source, alphabet)
    names = [names] if isinstance(names, str) else list(() if names is None else names)
    return (select_motifs(motifs, names) if names else motifs), list(notes)


def resolve_input_options(
    source: MotifSource, motifs: Sequence[Motif], options: dict[str, Any]
) -> dict[str, Any]:
    """Complete `options`, the fields of `InputOptions`, with what `motifs` and their `source` declare."""
    if options.get("annotation") is not None and options.get("feature") is options.get("promoter") is None:
        options = options | read_gene_options(source)
    # With DNA motifs, the sequences decide between DNA and RNA.
    alphabets = {motif.alphabet for motif in motifs}
    alphabet = options.get("alphabet") or (alphabets.pop() if alphabets in ({RNA}, {PROTEIN}) else None)
    mask_lowercase = options.get("mask_lowercase")
    if mask_lowercase is None:
        mask_lowercase = {motif.mask_lowercase for motif in motifs} == {True}
    sizes = {motif.region_size for motif in motifs}
    size = sizes.pop() if len(sizes) == 1 else None
    default_size = None if size == "default" else size or "whole"  # find's default depends on the file format
    return options | {
        "alphabet": alphabet,
        "mask_lowercase": mask_lowercase,
        "default_size": default_size,
        "peptide_width": _get_anchored_width(motifs),
    }


def pad_short_peptides(sequences: Sequences, motifs: Sequence[Motif]) -> Sequences:
    """Pad the few peptides of an aligned set that are shorter than the anchored motifs, as `find` does."""
    if sequences.alphabet != PROTEIN or not (width := _get_anchored_width(motifs)):
        return sequences
    lengths = sequences.lengths
    if lengths.min(initial=width) >= width or find_common_length(lengths) != width:
        return sequences
    # Longer peptides stay whole, since every window of theirs is scanned.
    fits = lengths <= width
    is_fitting_residue, padded_lengths = fits.repeat(lengths), np.maximum(lengths, width)
    subset = replace(
        sequences,
        codes=sequences.codes[is_fitting_residue],
        offsets=compute_offsets(lengths * fits)[np.append(True, fits)],
        names=[""] * int(fits.sum()),
    )
    aligned, _ = align_peptides(subset, width)
    codes, is_aligned_residue = np.empty(padded_lengths.sum(), np.uint8), fits.repeat(padded_lengths)
    codes[is_aligned_residue], codes[~is_aligned_residue] = (
        aligned.codes,
        sequences.codes[~is_fitting_residue],
    )
    return replace(sequences, codes=codes, offsets=compute_offsets(padded_lengths), notes=aligned.notes)


def _get_anchored_width(motifs: Sequence[Motif]) -> int | None:
    """Return the width of `motifs` if all are anchored and equally wide."""
    widths = {motif.width if motif.anchored else None for motif in motifs}
    return widths.pop() if len(widths) == 1 else None


def validate_protein_input(sequences: Sequences) -> None:
    """Raise `ParseError` if `sequences` were read as protein, but consist of nucleotide codes."""
    if sequences.alphabet != PROTEIN:
        return
    counts = count_residues(sequences)
    if counts.sum() == counts[PROTEIN.encode(DNA.residues + DNA.unknown)].sum() > MAX_ACGT_PEPTIDE_LENGTH:
        message = (
            "these look like nucleotides, but the motifs are protein: set alphabet to protein to scan them"
        )
        raise ParseError(sequences.source, message)


def is_input_background(background: object) -> bool:
    """Return whether `background` asks for the residue frequencies of the scanned sequences."""
    return isinstance(background, str) and background.strip().lower() == "input"


def resolve_background(background: ArrayLike | None, alphabet: Alphabet) -> ArrayLike | None:
    """Return residue frequencies, or None for each motif's own. ``"input"`` is the caller's to resolve."""
    if not isinstance(background, str):
        return background
    presets = {"motif": None, "uniform": np.ones(alphabet.size)}
    if background.strip().lower() in presets:
        return presets[background.strip().lower()]
    try:
        return [float(number) for number in background.replace(",", " ").split()]
    except ValueError:
        message = (
            f"must be motif, uniform, input or the frequencies of {alphabet.residues}, not {background!r}"
        )
        raise ParameterError("background", message) from None


def count_input_residues(batches: Iterable[Sequences], alphabet: Alphabet) -> ArrayLike:
    """Return the residue counts of `batches`, each with a pseudocount of 1."""
    return sum(map(count_residues, batches), np.ones(alphabet.size))


def describe_input_background(pssms: PssmSet, alphabet: Alphabet) -> list[Note]:
    """Return a note with the frequencies in use, which are averaged over the strands if both are scanned."""
    if not len(pssms):
        return []
    frequencies = ", ".join(map("{} {:.4f}".format, alphabet.residues, pssms.backgrounds[0], strict=True))
    return [Note(NoteKind.BACKGROUND, 1, f"background frequencies of the input: {frequencies}")]


def build_pssms(
    motifs: Sequence[Motif], alphabet: Alphabet, strand: str | None, background: ArrayLike | None,
    is_genomic: bool = False,
) -> PssmSet:  # fmt: skip
    """Return the PSSMs of `motifs` on `strand`, or else on the strands that each motif declares.

    If `is_genomic`, the sequences have no orientation of their own. A single-stranded motif is then scanned
    on both strands by default, with the scores that it has on one. The other parameters are `PssmSet`'s.
    """
    alphabet.resolve_both_strands(strand)
    force_reverse = is_genomic and strand != "given"
    strand = None if force_reverse else strand
    both_strands = np.array(
        [
            (motif.alphabet if is_genomic else alphabet).resolve_both_strands(strand or motif.strand)
            for motif in motifs
        ],
        bool,
    )
    motifs = list(motifs)
    for index in np.flatnonzero(_detect_consensus_motifs(motifs)).tolist():
        # Weighting by the background gives every residue that a position allows the same score.
        motif = motifs[index]
        if motif.alphabet.size == alphabet.size:
            frequencies = build_backgrounds([motif], alphabet, both_strands[[index]], background)
            motifs[index] = replace(motif, probabilities=motif.probabilities * frequencies)
    return PssmSet(motifs, alphabet, both_strands, background, force_reverse)


def apply_thresholds(
    motifs: Sequence[Motif], pssms: PssmSet, options: ThresholdOptions, uses_motif_background: bool,
    full_range: bool = False,
) -> tuple[NullDistributions, list[Note]]:  # fmt: skip
    """Determine the costs that count as sites, and report the motifs that cannot reach their threshold.

    Without an option, a motif uses its saved threshold, a consensus must match exactly, and any other motif
    needs `DEFAULT_P_VALUE` or its highest score. A saved threshold is relative to the motif's own background,
    so it is no default unless `uses_motif_background`. `full_range` is that of `NullDistributions`.
    """
    notes = [] if motifs else [Note(NoteKind.NO_MOTIFS, 1, "there are no motifs to scan with")]
    is_default = options.p_value is None and options.score is None and not options.saved_threshold
    p_value = DEFAULT_P_VALUE if is_default else options.p_value or 1
    max_p_values = np.full(len(motifs), float(p_value))
    if options.score is not None:
        cost_limits = pssms.compute_cost_limits(options.score, "score")
    elif options.saved_threshold or (is_default and uses_motif_background):
        # HOMER writes a threshold of 0, and no site count, for a matrix that it imported without a threshold.
        is_placeholder = np.array([is_default and m.threshold == 0 and m.sites is None for m in motifs], bool)
        notes += _describe_motifs(motifs, is_placeholder, "have a threshold of 0, which was read as none")
        thresholds = np.array(
            [-np.inf if motif.threshold is None else motif.threshold for motif in motifs], float
        )
        thresholds[is_placeholder] = -np.inf
        cost_limits = pssms.compute_cost_limits(thresholds)
        max_p_values[thresholds > -np.inf] = 1
    else:
        cost_limits = pssms.max_costs.copy()
    if is_default:
        is_consensus = _detect_consensus_motifs(motifs)
        cost_limits[is_consensus] = np.minimum(cost_limits[is_consensus], MAX_EXACT_MATCH_COST)
        max_p_values[is_consensus] = 1

    is_too_weak = compute_min_p_values(pssms) > max_p_values * (1 + LIMIT_TOLERANCE)
    cost_limits[is_too_weak], max_p_values[is_too_weak] = (0 if is_default else -1), 1
    if is_default:
        predicate = f"cannot reach p = {p_value:g}, so their sites are the perfect matches"
        notes += _describe_motifs(motifs, is_too_weak, predicate)
    goal = f"p = {p_value:g}" if options.p_value else "the saved threshold"
    goal = goal if options.score is None else f"a score of {options.score} bits"
    notes += _describe_motifs(motifs, cost_limits < 0, f"have no sites, as no window can reach {goal}")
    return NullDistributions(pssms, cost_limits, max_p_values, full_range), notes


def _detect_consensus_motifs(motifs: Sequence[Motif]) -> BoolArray:
    """Return whether each motif is just the consensus string that is its name."""

    def is_consensus(motif: Motif) -> bool:
        if motif.sites is not None or motif.threshold is not None or len(motif.name) < motif.width:
            return False
        matrix = parse_consensus(motif.name, motif.alphabet)
        return matrix is not None and len(matrix) == motif.width and np.allclose(matrix, motif.probabilities)

    return np.array(list(map(is_consensus, motifs)), bool)


def _describe_motifs(motifs: Sequence[Motif], is_affected: BoolArray, predicate: str) -> list[Note]:
    names = [motifs[index].name for index in np.flatnonzero(is_affected).tolist()]
    examples = ", ".join(names[:MAX_NAMES_IN_NOTE]) + ", ..." * (len(names) > MAX_NAMES_IN_NOTE)
    message = f"{len(names):,} of {len(motifs):,} motifs {predicate}: {examples}"
    return [Note(NoteKind.THRESHOLD, len(names), message)] if names else []
