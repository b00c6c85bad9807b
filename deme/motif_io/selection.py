"""Selection of motifs by name, and unique names for the rows of a table."""

import re
from collections.abc import Iterable, Sequence
lazy import difflib

from deme.core.motifs import Motif, replace_metadata
from deme.exceptions import ParameterError
from deme.notes import Note, NoteKind, format_count


def select_motifs(motifs: Sequence[Motif], names: str | Iterable[str]) -> list[Motif]:
    """Select motifs by identifier or by the name of their factor.

    Parameters
    ----------
    motifs : sequence of Motif
        The motifs to select from.
    names : str or iterable of str
        Each is compared with `Motif.name` exactly and, failing that, in any letter case with the name, the
        alias, and their leading parts: ``MA0139`` selects MA0139.2, and ``CTCF`` selects HOCOMOCO's
        ``CTCF_HUMAN.H11MO.0.A`` and HOMER's ``CTCF(Zf)/...``. Failing that too, it selects the dimers that
        contain it, such as ``FOS::JUN``. A string that selects nothing may be a comma-separated list.

    Returns
    -------
    list of Motif
        Every selected motif once, in the order of `names`.

    Raises
    ------
    ParameterError
        If a name selects nothing.
    """
    labels = [[label.casefold() for label in (motif.name, motif.alias) if label] for motif in motifs]
    indices: list[int] = []
    for name in map(str, [names] if isinstance(names, str) else names):
        if found := _find_motifs(motifs, labels, name.strip()):
            indices += found
            continue
        for part in [part.strip() for part in name.split(",") if part.strip()] or [name]:
            if not (found := _find_motifs(motifs, labels, part)):
                raise ParameterError("motif", _describe_mismatch(motifs, part))
            indices += found
    return [motifs[index] for index in dict.fromkeys(indices)]


def _find_motifs(motifs: Sequence[Motif], labels: list[list[str]], name: str) -> list[int]:
    """Return the indices that the strictest comparison with any result selects."""
    if indices := [index for index, motif in enumerate(motifs) if motif.name == name]:
        return indices
    key = re.escape(name.casefold())
    for pattern in (
        key,
        rf"\(?{key}(\.\d+|\.h\d\d.*|_(human|mouse).*|\s*[(/)].*|~\d+)",
        rf"(.*::)?{key}(::.*)?",
    ):
        matches = re.compile(pattern).fullmatch
        if name and (indices := [index for index, texts in enumerate(labels) if any(map(matches, texts))]):
            return indices
    return []


def _describe_mismatch(motifs: Sequence[Motif], name: str) -> str:
    known = {label.casefold(): label for motif in motifs for label in (motif.name, motif.alias) if label}
    if keys := difflib.get_close_matches(name.casefold()[:100], known):
        hint = f"similar names are {', '.join(known[key] for key in keys)}"
    else:
        hint = (
            f"the first are {', '.join(motif.name for motif in motifs[:3])}" if motifs else "there are none"
        )
    return f"must be the name or ID of one of the motifs, not {name!r}: {hint}"


def rename_duplicates(motifs: list[Motif]) -> tuple[list[Motif], list[Note]]:
    """Append ``~N`` to each name that an earlier motif has, where N is the 1-based index of the motif."""
    used_names = {motif.name for motif in motifs}
    if len(used_names) == len(motifs):
        return motifs, []
    seen_names, unique_motifs, new_names = set(), [], []
    for number, motif in enumerate(motifs, 1):
        name = motif.name
        if name in seen_names:
            while name in used_names:
                name += f"~{number}"
            used_names.add(name)
            new_names.append(name)
        seen_names.add(name)
        unique_motifs.append(motif if name == motif.name else replace_metadata(motif, name=name))
    message = (
        f"{format_count(len(new_names), 'motif')} repeated an earlier ID, and had ~ and the motif's number "
        f"appended, as in {new_names[0]}"
    )
    return unique_motifs, [Note(NoteKind.RENAMED, len(new_names), message)]
