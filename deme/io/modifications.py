"""Peptides with modification marks, as search engines and phosphosite databases write them."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from deme._arrays import compute_median
from deme.io.python_objects import concatenate_strings
from deme.io.raw_sequences import BRACKETS, PROTEIN_ONLY_RESIDUES, RawSequences
from deme.notes import Note, NoteKind, format_count

DEFAULT_WINDOW_WIDTH = 15
MAX_PEPTIDE_LENGTH = 100  # median length above which sequences are proteins, and are not realigned
MIN_STARRED_PEPTIDE_COUNT = 3  # with fewer, * may be a stop codon that happens to follow S, T or Y
MIN_AGREEMENT = 0.9  # fraction of the marks or peptides that must follow a convention
EXPLICIT_MARK = rf"{BRACKETS}|[#@^]|[+-]\d+(?:\.\d+)?"
# Names, mass shifts, and the masses of phosphorylated S, T and Y.
PHOSPHATE = r"(?i)(?:.*\W)?(?:ph?|pho|phos\w*|unimod:21|80|79\.9\d*|167|166\.99\d*|181|243)(?:\W.*)?"


class Peptide(NamedTuple):
    """`residues` without marks, and the (0-based residue index, label) of each mark. -1 is the N terminus."""

    residues: str
    marks: list[tuple[int, str]]


def remove_modifications(
    sequences: RawSequences, mask_lowercase: bool, window_width: int | None = None
) -> RawSequences:
    """Remove modification marks from peptides, and align the peptides on the marked sites.

    Parameters
    ----------
    sequences : RawSequences
        Returned unchanged if they are nucleotides or have no marks.
    mask_lowercase : bool
        If true, a lower-case residue is not a mark.
    window_width : int, optional
        Width in residues of the window around each site, for peptides that are not aligned yet.

    Returns
    -------
    RawSequences
        A peptide with several sites may give several records, and one without a site none. Their
        `record_indices` refer to `sequences`.
    """
    has_explicit_marks = sequences.has_invalid_characters
    are_peptides = compute_median(np.diff(sequences.offsets)) <= MAX_PEPTIDE_LENGTH
    if not has_explicit_marks and not are_peptides:
        return sequences
    texts = sequences.decode_strings()
    peptides = _parse_peptides(texts, has_explicit_marks, are_peptides and not mask_lowercase)
    mark_count = sum(len(peptide.marks) for peptide in peptides)
    result = concatenate_strings(
        [peptide.residues for peptide in peptides], sequences.names, sequences.source
    )
    if not mark_count or (
        result.alphabet.is_nucleotide and not result.count_characters(PROTEIN_ONLY_RESIDUES)
    ):
        return sequences
    result.line_numbers = sequences.line_numbers
    result.validate_characters()
    message = f"{sequences.source}: {format_count(mark_count, 'modification mark')} removed"
    result.notes = [*sequences.notes, Note(NoteKind.MODIFICATIONS, mark_count, message)]
    sites = _select_sites(peptides)
    if not are_peptides or 2 * sum(map(bool, sites)) <= len(peptides):
        return result
    return _align_sites(result, [peptide.residues for peptide in peptides], sites, window_width)


def _parse_peptides(texts: list[str], has_explicit_marks: bool, is_case_a_mark: bool) -> list[Peptide]:
    """Parse all peptides with the conventions for ``*`` and lower case that the set as a whole follows."""
    texts = [text if text.isalpha() else _normalize_peptide(text) for text in texts]
    bare_text = re.sub(BRACKETS, "", "\n".join(dict.fromkeys(texts)))
    starred = re.findall(r"([A-Za-z])\*(?=[A-Za-z])", bare_text)
    is_star_a_mark = has_explicit_marks or (
        len(starred) >= MIN_STARRED_PEPTIDE_COUNT
        and max(
            sum(residue.upper() in group for residue in starred) for group in ("STYM", "K", "R", "C", "N")
        )
        >= MIN_AGREEMENT * len(starred)
    )
    lowercase = re.findall("[a-z]", bare_text)
    is_case_a_mark = is_case_a_mark and 2 * len(lowercase) < len(re.findall("[A-Z]", bare_text))
    # PhosphoSitePlus writes every modified residue in lower case. Masked or inserted residues can be any.
    is_case_a_mark &= sum(letter in "pstykrmcn" for letter in lowercase) >= MIN_AGREEMENT * len(lowercase)
    prefix_count = len(re.findall("p[STY]", bare_text))
    is_prefix_a_mark = is_case_a_mark and 0 < MIN_AGREEMENT * lowercase.count("p") <= prefix_count
    alternatives = [
        EXPLICIT_MARK,
        *[r"\*"] * is_star_a_mark,
        *["p[STY]"] * is_prefix_a_mark,
        *["[a-z]"] * (is_case_a_mark and not is_prefix_a_mark),
    ]
    pattern = re.compile(f"({'|'.join(alternatives)})")
    return [_parse_peptide(pattern.split(text)) for text in texts]


def _normalize_peptide(text: str) -> str:
    """Remove quotes and the charge, keep the flanks of ``K.PEPTIDE.R``, and rewrite ``(pS)`` as ``S(ph)``."""
    text = re.sub(r"[./]\d$|^n(?=\[)|(?<=\])-(?=[A-Z])", "", text.strip(' \t,;"'))
    if match := re.fullmatch(r"\[?([A-Z_-])\]?\.(.+)\.\[?([A-Z_-])\]?", text):
        text = "".join(match.groups())
    return re.sub(r"[(\[]p([STY])[)\]]", r"\1(ph)", text)


def _parse_peptide(parts: list[str]) -> Peptide:
    """Join the alternating unmarked and marked `parts` that `re.split` returns."""
    residues, marks = parts[0], []
    for mark, following in zip(parts[1::2], parts[2::2], strict=True):
        if mark.isalpha():
            residues += mark[-1].upper()
        marks.append((len(residues) - 1, "" if mark.isalpha() or len(mark) == 1 else mark.strip("()[]{}+")))
        residues += following
    return Peptide(residues, marks)


def _select_sites(peptides: list[Peptide]) -> list[list[int]]:
    """Return the phosphosites of each peptide or, in a set with few, the most often marked residue."""

    def find_phosphosites(peptide: Peptide, shift: int) -> list[int]:
        indices = [index + shift for index, label in peptide.marks if _is_phosphate(label)]
        return [
            index
            for index in indices
            if index >= 0 and peptide.residues[index : index + 1] in ("S", "T", "Y")
        ]

    # Older MaxQuant versions write (ph) before its residue.
    sites = max(
        ([find_phosphosites(peptide, shift) for peptide in peptides] for shift in (0, 1)),
        key=lambda candidate: sum(map(len, candidate)),
    )
    # Oxidation of M and alkylation of C come from sample preparation.
    counts = Counter(
        peptide.residues[index] for peptide in peptides for index, _ in peptide.marks if index >= 0
    )
    residue = next((residue for residue, _ in counts.most_common() if residue not in "MCSTY_"), None)
    other_sites = [
        [index for index, _ in peptide.marks if index >= 0 and peptide.residues[index] == residue]
        for peptide in peptides
    ]
    return max(sites, other_sites, key=lambda candidate: sum(map(bool, candidate)))


@lru_cache
def _is_phosphate(label: str) -> bool:
    """Return whether `label` is a bare symbol, a phosphate, or a localization probability above 0.5."""
    if re.fullmatch(r"[01](?:\.\d+)?", label):
        return 0.5 < float(label) <= 1
    return not label or re.fullmatch(PHOSPHATE, label) is not None


def _align_sites(
    sequences: RawSequences, texts: list[str], sites: list[list[int]], window_width: int | None
) -> RawSequences:
    """Return windows around `sites`. Peptides that are aligned already keep their width."""
    geometries = Counter(
        (len(text), site) for text, row in zip(texts, sites, strict=True) for site in set(row)
    )
    (width, center), count = geometries.most_common(1)[0]
    is_aligned = 2 * count > len(texts) and (count > 1 or 2 * center + 1 == width)
    if not is_aligned and width % 2 and all(len(text) == width for text in texts):
        center = width // 2  # sequence windows in which only the other sites are marked
        is_aligned = sum(text[center] in "STY" for text in texts) >= max(MIN_AGREEMENT * len(texts), 5)
    if not is_aligned:
        width = window_width or DEFAULT_WINDOW_WIDTH
        center = width // 2
    windows, names, record_indices = [], [], []
    for index, text in enumerate(texts):
        row = sites[index]
        if is_aligned:
            is_in_frame = len(text) == width and (center in row or not row or text[center] in "STY")
            row = (
                [center]
                if is_in_frame
                else sorted(row or [len(text) // 2], key=lambda site: abs(site - center))[:1]
            )
        row = sorted(set(row))
        for site in row:
            windows.append(("_" * center + text + "_" * width)[site : site + width])
            names.append(sequences.names[index] + f"_{text[site]}{site + 1}" * (len(row) > 1))
            record_indices.append(index)
    if windows == texts:
        return sequences
    result = concatenate_strings(windows, names, sequences.source)
    result.record_indices = np.array(record_indices, np.int64)
    moved_count = sum(window != texts[index] for window, index in zip(windows, record_indices, strict=True))
    dropped_count = len(texts) - len(set(record_indices))
    result.notes = sequences.notes + [
        Note(kind, count, f"{sequences.source}: {format_count(count, noun)} {action}")
        for kind, count, noun, action in (
            (NoteKind.RESIZED, moved_count, "marked site", f"aligned at position {center + 1} of {width}"),
            (NoteKind.DROPPED, dropped_count, "peptide", "without a marked site dropped"),
        )
        if count
    ]
    return result
