"""Detection of an input's type, from the start of a file or from a Python object."""

import io
import os
import re
from enum import Enum, auto
from typing import Any

import numpy as np

from deme.io.raw_sequences import BRACKETS
lazy from deme.io.foreign_objects import get_frame_names, is_biopython_sequence, is_frame
lazy from deme.io.sequence_table import has_sequence_header

SAMPLE_LINE_COUNT = 50
# Sequences that are too long, or too limited in their letters, to be a file name; and region strings.
LITERAL = (
    r"[ACGTUN]+|[ACGTUNacgtun]{6,}|[ACGTUNRYSWKMBDHV]{10,}|[A-IK-NP-Z*]{12,}|[A-Za-z*]{40,}"
    r"|[\w.]{1,99}:[\d,]+-[\d,]+"
)
TWO_CELLS = r'[^\s,;"|][\t \xa0,;"|]+[^\s,;"|]'


class InputType(Enum):
    """The reader that an input needs."""

    SEQUENCES = auto()  # FASTA, FASTQ, one per line, or a collection
    SEQUENCE_TABLE = auto()
    REGIONS = auto()  # including genes


def wrap_literal(source: Any) -> Any:
    """Wrap a single sequence or region in a list, and a file's text in a stream. A path is unchanged."""
    if not isinstance(source, str):
        return [source] if is_biopython_sequence(source) else source
    if source != "-" and not os.path.lexists(source):
        text = source.strip()
        if text.startswith(">") or "\n" in text:
            return io.StringIO(source)
        if re.fullmatch(LITERAL, text):
            return [text]
    return source


def detect_file_type(head: bytes, has_genome: bool, has_annotation: bool) -> InputType:
    """Return the type of the file that starts with `head`."""
    if head.startswith(b">"):
        return InputType.SEQUENCES
    all_lines = head.decode("utf-8-sig", "replace").splitlines()
    lines = [line[:2000].strip() for line in all_lines if line.strip('\t ,;"') and line[0] not in "#;"]
    lines = lines[:SAMPLE_LINE_COUNT]
    text = "\n".join(lines)
    # The ##FASTA section of a GFF file, and the @ lines of an interval list, come with rows of coordinates.
    has_coordinates = has_genome and re.search(r"\t\d+\t\d+", re.split(r"(?m)^>", text)[0])
    if re.search(r"(?m)^>|^@.*\n[A-Za-z.]*$", text):
        return InputType.REGIONS if has_coordinates else InputType.SEQUENCES
    if has_annotation:
        return InputType.REGIONS
    rows = [re.sub(BRACKETS, "", line) for line in lines if re.search(TWO_CELLS, line)]
    is_table = 2 * sum(bool(re.search(TWO_CELLS, row)) for row in rows) > len(lines)
    if not has_genome:
        return InputType.SEQUENCE_TABLE if is_table else InputType.SEQUENCES
    if is_table and has_sequence_header(lines):
        return InputType.SEQUENCE_TABLE
    return InputType.SEQUENCES if lines and _is_nucleotide(lines[-1]) else InputType.REGIONS


def detect_object_type(items: Any, has_genome: bool, has_annotation: bool) -> InputType:
    """Return the type of a DataFrame or collection."""
    if is_frame(items):
        header = "\t".join(map(str, get_frame_names(items)))
        is_regions = has_annotation or (has_genome and not has_sequence_header([header]))
        return InputType.REGIONS if is_regions else InputType.SEQUENCE_TABLE
    if not has_genome or isinstance(items, dict) or not np.iterable(items):
        return InputType.SEQUENCES
    first = next(iter(items), "")
    if isinstance(first, str):
        return InputType.REGIONS if has_annotation or not _is_nucleotide(first) else InputType.SEQUENCES
    return (
        InputType.SEQUENCES if isinstance(first, bytes) or is_biopython_sequence(first) else InputType.REGIONS
    )


def _is_nucleotide(text: str) -> bool:
    return not text[:2000].upper().strip("ACGTUNRYSWKMBDHV-. \t\r\n")
