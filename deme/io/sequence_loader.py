"""Loading of any sequence or region input as `Sequences`.

An input's type is decided once, in `_Loader.parse_source`. It is then parsed once and encoded once.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from io import StringIO
from typing import Any, NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array, compute_offsets
from deme.core.alphabets import DNA, PROTEIN, RNA, Alphabet, get_alphabet
from deme.core.sequences import Sequences
from deme.exceptions import DemeError, ParameterError, ParseError
from deme.io.fastx import read_fastx_batches
from deme.io.input_types import InputType, detect_file_type, detect_object_type, wrap_literal
from deme.io.names import NameRegistry, PackedNames
from deme.io.paths import FilePath, is_same_file
from deme.io.raw_sequences import MAX_RESIDUE_COUNT, RawSequences
from deme.io.streams import Input, get_source_name, open_input, read_bytes
from deme.kernels import delimited_parser
from deme.notes import Note, NoteKind
lazy from deme.genome.extraction import ResolvedRegions
lazy from deme.genome.region_loader import RegionLoader
lazy from deme.io import responses
lazy from deme.io.modifications import remove_modifications
lazy from deme.io.peptide_alignment import find_common_length
lazy from deme.io.python_objects import convert_objects
lazy from deme.io.sequence_table import (
    InputTable,
    convert_sequence_frame,
    extract_sequences,
    parse_sequence_table,
)

type SequenceSource = Input | Sequences | Iterable[Any]
type Records = RawSequences | Sequences
NEGATIVE_KINDS = ("shuffles", "flanks", "matched")
BATCH_SIZE = 16_000_000  # residues


class InputOptions(NamedTuple):
    """Options that control how inputs are read. See `read_sequences` for those not listed here.

    Attributes
    ----------
    score : str, int or array-like, optional
        Name or 1-based number of a numeric column, or one value per input sequence.
    group : str, int or array-like, optional
        The same for class labels.
    default_size : int, "given" or "whole", optional
        Replaces a `size` of None if the input is regions. "whole" keeps every region longer than one base.
    peptide_width : int, optional
        Width of the windows around the marked sites of unaligned peptides. The default is 15.
    """

    alphabet: str | Alphabet | None = None
    genome: FilePath | None = None
    size: int | str | None = None
    mask_lowercase: bool = False
    score: Any = None
    group: Any = None
    annotation: FilePath | None = None
    feature: str | None = None
    promoter: Any = None
    default_size: int | str | None = None
    peptide_width: int | None = None


class InputSets(NamedTuple):
    """The inputs of a comparison, in one alphabet.

    Attributes
    ----------
    positives : Sequences
        The positives or, with a score or group, all sequences.
    negatives : Sequences or None
        None if the caller is to shuffle the positives, and with a score or group.
    scores : ndarray of float64, shape (len(positives),), or None
        Finite score of each sequence.
    classes : ndarray of int64, shape (len(positives),), or None
        Index into `class_names` of each sequence.
    class_names : tuple of str
        Class labels, in order of first appearance.
    """

    positives: Sequences
    negatives: Sequences | None = None
    scores: Float64Array | None = None
    classes: Int64Array | None = None
    class_names: tuple[str, ...] = ()


def read_sequences(
    source: SequenceSource,
    *,
    alphabet: str | Alphabet | None = None,
    genome: FilePath | None = None,
    size: int | str | None = None,
    mask_lowercase: bool = False,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: Any = None,
) -> Sequences:
    """Read sequences or, with a genome, the sequences of regions or genes.

    Parameters
    ----------
    source : path, file or Python object
        A file, ``"-"`` for stdin, a DataFrame, or a collection of sequences, regions or gene names.
    alphabet : {"dna", "rna", "protein"}, optional
        Detected by default.
    genome : str or path-like, optional
        FASTA or 2bit file from which regions are extracted.
    size : int or "given", optional
        Bases to extract around each region's summit or center, or "given" for whole regions.
    mask_lowercase : bool
        Whether lower-case residues are read as unknown.
    annotation : str or path-like, optional
        GTF or GFF3 file. With it, `source` lists genes.
    feature : {"promoter", "utr5", "utr3"}, optional
        Part of each gene to extract. The default is "promoter".
    promoter : str or (int, int), optional
        Extent of a promoter in bases relative to the transcription start, such as ``"-500:100"``.

    Returns
    -------
    Sequences
    """
    options = InputOptions(
        alphabet, genome, size, mask_lowercase, annotation=annotation, feature=feature, promoter=promoter
    )
    return load_sequences(source, options)


def load_sequences(source: SequenceSource, options: InputOptions) -> Sequences:
    """Return what `read_sequences` does, with the options in one object."""
    (sequences,) = _Loader(options).stream_batches(source, math.inf)
    return sequences


def stream_sequences(source: SequenceSource, **options: Any) -> Iterator[Sequences]:
    """Yield batches of about `BATCH_SIZE` residues, each with its own notes.

    `options` are the fields of `InputOptions`. The first batch determines the alphabet.
    """
    return _Loader(InputOptions(**options)).stream_batches(source, BATCH_SIZE)


def read_sequence_sets(
    positives: SequenceSource,
    negatives: SequenceSource | None = None,
    options: InputOptions = InputOptions(),  # noqa: B008 (immutable)
    random_seed: int = 0,
) -> InputSets:
    """Read positives and negatives, or sequences with a score or a group, in one alphabet.

    Parameters
    ----------
    positives : path, file or Python object
        See `read_sequences`.
    negatives : path, file, Python object or {"shuffles", "flanks", "matched"}, optional
        The default is "matched" for regions, and otherwise "shuffles".
    options : InputOptions
        Applied to both inputs.
    random_seed : int
        Seed for sampling negatives from the genome.

    Returns
    -------
    InputSets
    """
    if options.score is not None or options.group is not None:
        return _read_response_set(positives, negatives, options)
    negative_kind = negatives if isinstance(negatives, str) and negatives in NEGATIVE_KINDS else None
    if not negative_kind:
        _validate_distinct_sources(positives, negatives)
    with _Loader(options) as loader:
        positive_input = loader.parse_source(positives, "positives")
        record_sets = [*positive_input.batches]
        unused_column_notes = _create_unused_column_notes(positive_input)
        if negatives is not None and not negative_kind:
            record_sets += loader.parse_source(negatives, "negatives").batches
        elif negative_kind != "shuffles" and (negative_kind or positive_input.regions):
            record_sets.append(loader.sample_negatives(negative_kind, record_sets[0], random_seed))
        for index, records in enumerate(record_sets):
            record_sets[index] = loader.normalize_records(records, NameRegistry(), record_sets)
        loader.alphabet = loader.alphabet or _detect_shared_alphabet(record_sets)
        sets = list(map(loader.encode_records, record_sets))
    if unused_column_notes:
        sets[0] = replace(sets[0], notes=(*sets[0].notes, *unused_column_notes))
    for sequences in sets:
        _validate_has_residues(sequences)
    if len(sets) == 2 and _have_equal_codes(*sets):
        raise DemeError(f"{sets[0].source} and {sets[1].source} hold the same sequences")
    return InputSets(sets[0], sets[1] if len(sets) == 2 else None)


def _read_response_set(
    source: SequenceSource, negatives: SequenceSource | None, options: InputOptions
) -> InputSets:
    """Read sequences with their scores or classes, without the records that lack one."""
    parameter = "group" if options.score is None else "score"
    if options.score is not None and options.group is not None:
        raise ParameterError("score", "cannot be combined with group")
    if negatives is not None:
        raise ParameterError(
            "negatives", f"cannot be combined with {parameter}, which compares the rows of one input"
        )
    with _Loader(options) as loader:
        parsed = loader.parse_source(source, "sequences")
        (records,) = parsed.batches
        rows = parsed.regions.row_indices if parsed.regions else np.arange(len(records.names))
        row_count = parsed.table.row_count if parsed.table else len(rows)
        records = loader.normalize_records(records, NameRegistry())
        if isinstance(records, RawSequences) and records.record_indices is not None:
            rows = rows[records.record_indices]
        sequences = loader.encode_records(records)
    name, is_usable = sequences.source, sequences.lengths > 0
    if parameter == "score":
        scores = responses.read_scores(options.score, parsed.table, row_count, name)[rows]
        del parsed  # frees the table's text before the sequences are copied
        indices, scores, notes = responses.select_scored_records(scores, is_usable, name)
        sets = InputSets(_take_sequences(sequences, indices, notes), scores=scores)
    else:
        labels = responses.read_labels(options.group, parsed.table, row_count, name)
        labels = [labels[row] for row in rows.tolist()]
        indices, classes, class_names, notes = responses.select_labeled_records(labels, is_usable, name)
        sets = InputSets(_take_sequences(sequences, indices, notes), classes=classes, class_names=class_names)
    _validate_has_residues(sets.positives)
    return sets


class _ParsedInput:
    """The batches of one input, with its table and its regions if it has them."""

    # A NamedTuple would evaluate the annotations, which imports the table and genome readers.
    def __init__(
        self,
        batches: Iterable[Records],
        table: InputTable | None = None,
        regions: ResolvedRegions | None = None,
    ) -> None:
        self.batches, self.table, self.regions = batches, table, regions


class _Loader(ExitStack):
    """Reads inputs under one set of options. The first input determines the alphabet and region size."""

    def __init__(self, options: InputOptions) -> None:
        super().__init__()
        self.options = options
        self.alphabet = None if options.alphabet is None else get_alphabet(options.alphabet)
        self.region_loader: RegionLoader | None = None
        for parameter in "annotation", "feature", "promoter":
            if options.genome is None and getattr(options, parameter) is not None:
                raise ParameterError("genome", f"is required with {parameter}")

    def stream_batches(self, source: SequenceSource, batch_size: float) -> Iterator[Sequences]:
        """Yield the encoded batches of one input."""
        with self:
            registry = NameRegistry()
            for records in self.parse_source(source, "sequences", batch_size).batches:
                yield self.encode_records(self.normalize_records(records, registry))
                del records  # frees one batch before the next is read

    def parse_source(self, source: Any, role: str, batch_size: float = math.inf) -> _ParsedInput:
        """Select the reader of `source`. `role` names a Python object in messages."""
        source = wrap_literal(source)
        if isinstance(source, Sequences):
            return _ParsedInput([source])
        context = self.options.genome is not None, self.options.annotation is not None
        if isinstance(source, str | os.PathLike) or callable(getattr(source, "read", None)):
            name = role if isinstance(source, StringIO) else get_source_name(source)
            stream = self.enter_context(open_input(source))
            match detect_file_type(stream.peek(), *context):
                case InputType.SEQUENCES:
                    return _ParsedInput(read_fastx_batches(stream, name, batch_size))
                case InputType.REGIONS:
                    return self._parse_regions(read_bytes(stream, name), name, batch_size)
                case InputType.SEQUENCE_TABLE:
                    table, column = parse_sequence_table(read_bytes(stream, name, MAX_RESIDUE_COUNT), name)
                    return _ParsedInput(extract_sequences(table, column, batch_size), table)
        source = list(source) if isinstance(source, Iterator) else source
        match detect_object_type(source, *context):
            case InputType.SEQUENCES:
                return _ParsedInput([convert_objects(source, role)])
            case InputType.REGIONS:
                return self._parse_regions(source, role, batch_size)
            case InputType.SEQUENCE_TABLE:
                frame, column = convert_sequence_frame(source, role)
                return _ParsedInput(extract_sequences(frame, column, batch_size), frame)

    def _parse_regions(self, content: Any, name: str, batch_size: float) -> _ParsedInput:
        options = self.options
        assert options.genome is not None
        if self.region_loader is None:
            default_size = options.default_size if options.annotation is None else None
            region_loader = RegionLoader(
                options.genome,
                alphabet=self.alphabet,
                size=default_size if options.size is None and default_size != "whole" else options.size,
                mask_lowercase=options.mask_lowercase,
                annotation=options.annotation,
                feature=options.feature,
                promoter=options.promoter,
                whole_regions=options.default_size == "whole",
                keep_duplicates=options.score is not None or options.group is not None,
            )
            self.region_loader = self.enter_context(region_loader)
        regions = self.region_loader.load_regions(content, name)
        self.alphabet = self.alphabet or self.region_loader.alphabet
        return _ParsedInput(regions.extract_batches(batch_size), regions.table, regions)

    def sample_negatives(self, kind: str | None, positives: Records, random_seed: int) -> RawSequences:
        """Return negatives of this `kind` from the genome, for the regions that have been read."""
        if self.region_loader is None or isinstance(positives, Sequences):
            raise ParameterError("negatives", f"'{kind}' need regions as positives, and their genome")
        return self.region_loader.sample_negatives(kind, positives, random_seed)

    def normalize_records(
        self, records: Records, registry: NameRegistry, other_sets: Iterable[Records] = ()
    ) -> Records:
        """Make the names unique, and remove modification marks. `other_sets` can set the peptide width."""
        if isinstance(records, Sequences):
            return records
        records.names, notes = registry.rename_repeats(records.names, records.source)
        records.notes = records.notes + notes
        may_have_marks = (
            records.has_invalid_characters or records.has_lowercase or records.count_characters("*")
        )
        if may_have_marks and (self.alphabet or records.alphabet) == PROTEIN:
            lengths = [
                find_common_length(np.diff(other.offsets))
                for other in other_sets
                if other is not records and (isinstance(other, Sequences) or not other.has_invalid_characters)
            ]
            width = self.options.peptide_width or next(
                (length for length in lengths if length and length % 2), None
            )
            records = remove_modifications(records, self.options.mask_lowercase, width)
        records.validate_characters()
        return records

    def encode_records(self, records: Records) -> Sequences:
        """Encode `records`. If no alphabet has been set, theirs is used from now on."""
        if not self.region_loader and self.options.size not in (None, "given"):
            raise ParameterError(
                "size", f"applies to regions with a genome, but {records.source} holds sequences"
            )
        if self.alphabet is None and isinstance(records, RawSequences):
            records.notes += records.create_detection_notes()
        self.alphabet = self.alphabet or records.alphabet
        if isinstance(records, RawSequences):
            if self.options.genome is not None and not self.region_loader:
                message = f"{records.source}: sequences, not regions: the genome is not used"
                records.notes.append(Note(NoteKind.GENOME, 1, message))
            return records.encode_sequences(self.alphabet, self.options.mask_lowercase)
        if records.alphabet.is_nucleotide != self.alphabet.is_nucleotide:
            raise ParseError(
                records.source, f"already read as {records.alphabet.name}, not {self.alphabet.name}"
            )
        return records if records.alphabet == self.alphabet else replace(records, alphabet=self.alphabet)


def _create_unused_column_notes(parsed: _ParsedInput) -> list[Note]:
    if parsed.table is None:
        return []
    if parsed.regions is None:
        return responses.create_unused_column_notes(parsed.table)
    # The score column of a plain BED file is seldom a measurement.
    has_measurements = parsed.regions.has_header or "signalValue" in parsed.table.header
    return responses.create_unused_column_notes(
        parsed.table, parsed.regions.value_columns if has_measurements else []
    )


def _take_sequences(sequences: Sequences, indices: Int64Array, notes: list[Note]) -> Sequences:
    """Return the sequences with these increasing `indices`, and with further `notes`."""
    if len(indices) == len(sequences):
        return replace(sequences, notes=(*sequences.notes, *notes)) if notes else sequences
    starts, ends = sequences.offsets[indices], sequences.offsets[indices + 1]
    names = sequences.names
    return replace(
        sequences,
        codes=np.frombuffer(delimited_parser.join_spans(sequences.codes, starts, ends, False), np.uint8),
        offsets=compute_offsets(ends - starts),
        names=names.take(indices) if isinstance(names, PackedNames) else [names[i] for i in indices.tolist()],
        regions=None if sequences.regions is None else sequences.regions.take(indices),
        notes=(*sequences.notes, *notes),
    )


def _validate_has_residues(sequences: Sequences) -> None:
    if sequences.codes.min(initial=sequences.alphabet.size) == sequences.alphabet.size:
        raise ParseError(
            sequences.source, "no residues to search: the sequences are empty, unknown or masked"
        )


def _validate_distinct_sources(positives: Any, negatives: Any) -> None:
    if isinstance(positives, str | os.PathLike) and isinstance(negatives, str | os.PathLike):
        if positives == negatives or is_same_file(positives, negatives):
            name = get_source_name(positives)[:200]
            raise DemeError(f"the positives and the negatives are the same file, {name}")
    elif positives is negatives and negatives is not None:
        raise DemeError("the positives and the negatives are the same sequences")


def _have_equal_codes(first: Sequences, second: Sequences) -> bool:
    return np.array_equal(first.offsets, second.offsets) and all(
        np.array_equal(first.codes[start : start + BATCH_SIZE], second.codes[start : start + BATCH_SIZE])
        for start in range(0, len(first.codes), BATCH_SIZE)
    )


def _detect_shared_alphabet(sets: list[Records]) -> Alphabet:
    """Return one alphabet for all sets. Beside a protein set, an ambiguous set is read as protein."""
    alphabets = [parsed.alphabet for parsed in sets]
    if PROTEIN not in alphabets:
        return RNA if RNA in alphabets else DNA
    protein_source = sets[alphabets.index(PROTEIN)].source
    for parsed in sets:
        if not parsed.alphabet.is_nucleotide:
            if isinstance(parsed, RawSequences):
                parsed.notes += parsed.create_detection_notes()
            continue
        if isinstance(parsed, Sequences) or parsed.is_clearly_nucleotide:
            raise DemeError(
                f"{parsed.source} is {parsed.alphabet.name.upper()} but {protein_source} is protein: "
                "both sets must have one alphabet (set alphabet to protein to read both as protein)"
            )
        message = f"{parsed.source}: read as protein, like {protein_source}"
        parsed.notes.append(Note(NoteKind.ALPHABET, 1, message))
    return PROTEIN
