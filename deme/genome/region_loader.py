"""The entry point for inputs that need a genome: regions, or genes with their annotation."""

import os
import re
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from deme._arrays import BoolArray, Int64Array
from deme.core.alphabets import PROTEIN, RNA, Alphabet
from deme.core.regions import Regions
from deme.exceptions import ParameterError, ParseError
from deme.genome.extraction import (
    GenomeIntervals,
    NoteCount,
    ParsedRegions,
    ResolvedRegions,
    create_notes,
    find_repeated_intervals,
    resolve_regions,
)
from deme.genome.peaks import Size, parse_size
from deme.genome.reference import Genome, open_genome
from deme.io.delimited import convert_rows
from deme.io.paths import FilePath
from deme.io.raw_sequences import RawSequences
from deme.notes import NoteKind
lazy from deme.genome.annotation import Annotation
lazy from deme.genome.gene_list import GeneList, parse_gene_list
lazy from deme.genome.negative_sampling import sample_flanking_regions, sample_matched_regions
lazy from deme.genome.region_table import parse_regions

SUMMIT_WINDOW_SIZE = 100
DEFAULT_PROMOTER = (-500, 100)
FEATURE_NAMES = {"promoter": "promoter", "utr5": "5' UTR", "utr3": "3' UTR"}
MIN_SHARED_FRACTION = 0.5  # promoters that overlap by this fraction of their length count once
# If this fraction of the listed genes is protein-coding, so are all default negatives.
MIN_CODING_FRACTION = 0.9


class RegionLoader(ExitStack):
    """Resolves regions or genes under one set of options. As a context manager, it closes the genome.

    The first input is the positives. It determines the window size and the alphabet for later inputs.

    Parameters
    ----------
    genome : str or path-like
        FASTA or 2bit file.
    alphabet : Alphabet, optional
        DNA or RNA. By default, the `alphabet` attribute becomes RNA for UTRs and for the files of CLIP
        peak callers, and otherwise stays None.
    size : int or "given", optional
        Bases around each summit or middle. By default `SUMMIT_WINDOW_SIZE` for summits and single bases,
        and otherwise whole regions.
    mask_lowercase : bool
        Whether the case of the genome's bases must be preserved.
    annotation : str or path-like, optional
        GTF or GFF3 file. With it, inputs are gene lists.
    feature : {"promoter", "utr5", "utr3"}, optional
        The part of each gene; by default the promoter.
    promoter : str or (int, int), optional
        Start and end relative to the transcription start site, as in the default ``"-500:100"``.
    whole_regions : bool
        Whether peaks with summits are whole by default, and promoters are kept even if they overlap.
    keep_duplicates : bool
        Whether rows that repeat an interval are kept.
    """

    def __init__(
        self,
        genome: FilePath,
        *,
        alphabet: Alphabet | None = None,
        size: int | str | None = None,
        mask_lowercase: bool = False,
        annotation: FilePath | None = None,
        feature: str | None = None,
        promoter: str | tuple[int, int] | None = None,
        whole_regions: bool = False,
        keep_duplicates: bool = False,
    ) -> None:
        super().__init__()
        if alphabet == PROTEIN:
            raise ParameterError("alphabet", "cannot be protein: a genome gives DNA or RNA")
        self.alphabet, self._size = alphabet, parse_size(size)
        self._genome_path, self._annotation_path, self._mask_lowercase = genome, annotation, mask_lowercase
        self._whole_regions, self._keep_duplicates = whole_regions, keep_duplicates
        self._feature, self._promoter = _parse_gene_options(annotation, feature, promoter, self._size)
        self._positives: ResolvedRegions | None = None
        self._positive_genes = np.zeros(0, np.int64)

    @cached_property
    def _genome(self) -> Genome:
        return self.enter_context(open_genome(self._genome_path, self._mask_lowercase))

    @cached_property
    def _annotation(self) -> Annotation:
        assert self._annotation_path is not None
        return Annotation(self._annotation_path, self._genome)

    def load_regions(self, content: Any, source: str) -> ResolvedRegions:
        """Return the regions or genes in `content`: a file's text, a DataFrame or a collection.

        `source` names the input in messages. Genes that overlap those of the first input are dropped.
        """
        if self._annotation_path is None:
            resolved = self._resolve_peaks(parse_regions(content, source))
        else:
            genes = parse_gene_list(content, source, self._annotation)
            resolved = self._resolve_genes(genes)
            if self._positives is None:
                self._positive_genes = self._annotation.parent_genes[genes.indices]
        self._positives = self._positives or resolved
        return resolved

    def sample_negatives(self, kind: str | None, positives: RawSequences, random_seed: int) -> RawSequences:
        """Return negatives from the genome for the first input, whose sequences are `positives`.

        `kind` is "matched", "flanks" or None, which means "matched" for regions and the annotation's other
        genes for a gene list.
        """
        assert self._positives is not None
        if kind == "flanks":
            return sample_flanking_regions(self._positives)
        if kind is None and self._annotation_path is not None:
            return self._extract_other_genes()
        return sample_matched_regions(
            self._positives,
            positives,
            is_rna=self.alphabet == RNA,
            mask_lowercase=self._mask_lowercase,
            random_seed=random_seed,
        )

    def _resolve_peaks(self, parsed: ParsedRegions) -> ResolvedRegions:
        if parsed.is_rna and self.alphabet is None:
            self.alphabet = RNA
            note: NoteCount = (
                NoteKind.ALPHABET,
                len(parsed.regions),
                "region",
                "of a CLIP peak caller read as RNA",
            )
            parsed.notes.extend(create_notes(parsed.table.source, [note]))
        if self.alphabet == RNA:
            note = (
                NoteKind.STRAND,
                parsed.unstranded_count,
                "region",
                "without a strand read from the plus strand",
            )
            parsed.notes.extend(create_notes(parsed.table.source, [note]))
        are_points = np.all(parsed.regions.ends - parsed.regions.starts <= 1)
        is_centered = are_points or (parsed.summits is not None and not self._whole_regions)
        self._size = size = self._size or (SUMMIT_WINDOW_SIZE if is_centered else "given")
        resolved = resolve_regions(parsed, self._genome, size)
        is_repeated = find_repeated_intervals(resolved.windows)
        if not self._keep_duplicates:
            return resolved.drop_regions(is_repeated, NoteKind.DUPLICATES, "repeated interval", "dropped")
        note = (NoteKind.DUPLICATES, is_repeated.sum(), "repeated interval", "kept")
        return replace(resolved, notes=resolved.notes + create_notes(parsed.table.source, [note]))

    def _get_features(self, indices: Int64Array) -> Regions:
        if self._feature == "promoter":
            return self._annotation.get_promoters(indices, *self._promoter)
        self.alphabet = self.alphabet or RNA
        return self._annotation.get_utrs(indices, self._feature == "utr5")

    def _resolve_genes(self, genes: GeneList) -> ResolvedRegions:
        table, noun = genes.table, FEATURE_NAMES[self._feature]
        regions = self._get_features(genes.indices)
        kept = np.flatnonzero(regions.starts < regions.ends)
        if not len(kept):
            raise ParseError(self._annotation.source, f"no {noun} is annotated for any of {table.source}")
        note = (NoteKind.DROPPED, len(regions) - len(kept), "gene", f"without a {noun} dropped")
        names = table.get_column(genes.column)
        parsed = ParsedRegions(
            regions=regions.take(kept),
            names=[names[row] for row in genes.row_indices[kept].tolist()],
            table=table,
            row_indices=genes.row_indices[kept],
            value_columns=[
                index for index, name in enumerate(table.header) if name and index != genes.column
            ],
            has_header=genes.has_header,
            notes=genes.notes + create_notes(table.source, [note]),
        )
        resolved = resolve_regions(parsed, self._genome, "given", may_overhang=True)
        if self._positives is not None:
            is_positive = resolved.windows.find_overlaps(self._positives.windows)
            if is_positive.all():
                raise ParseError(table.source, f"every {noun} overlaps one of the positives")
            resolved = resolved.drop_regions(
                is_positive, NoteKind.SHARED_SEQUENCES, noun, "overlapping the positives dropped"
            )
        merges_overlaps = self._feature == "promoter" and not self._whole_regions
        is_shared = (_find_shared_promoters if merges_overlaps else find_repeated_intervals)(resolved.windows)
        return resolved.drop_regions(
            is_shared, NoteKind.DUPLICATES, f"repeated or shared {noun}", "counted once"
        )

    def _extract_other_genes(self) -> RawSequences:
        annotation = self._annotation
        is_selected = (
            annotation.parent_genes == np.arange(len(annotation.parent_genes))
        ) & annotation.is_in_genome
        is_selected[0] = is_selected[self._positive_genes] = False
        # Promoters of pseudogenes and non-coding genes lack the motifs that protein-coding genes share.
        is_coding = annotation.is_coding[self._positive_genes].mean() >= MIN_CODING_FRACTION
        if is_coding:
            is_selected &= annotation.is_coding
        source = "the other protein-coding genes" if is_coding else "the other genes"
        if not len(indices := np.flatnonzero(is_selected)):
            raise ParameterError("negatives", f"must be given: {annotation.source} has no other genes")
        table = convert_rows(
            [[annotation.identifiers[index]] for index in indices.tolist()], source, ["gene"]
        )
        resolved = self._resolve_genes(GeneList(table, 0, False, np.arange(len(indices)), indices, []))
        return resolved.windows.extract_sequences(source, resolved.notes, resolved.names)


def _parse_gene_options(
    annotation: FilePath | None,
    feature: str | None,
    promoter: str | tuple[int, int] | None,
    size: Size | None,
) -> tuple[str, tuple[int, int]]:
    """Return the validated feature, and the promoter's start and end."""
    if annotation is None and (feature is not None or promoter is not None):
        raise ParameterError("annotation", f"is required with {'promoter' if feature is None else 'feature'}")
    if not isinstance(annotation, str | os.PathLike | None):
        raise ParameterError(
            "annotation", f"must be the path of a GTF or GFF3 file, not {type(annotation).__name__}"
        )
    if annotation is not None and size not in (None, "given"):
        raise ParameterError("size", "applies to regions, not to genes: set the promoter's window instead")
    name = "promoter" if feature is None else str(feature).lower()
    if name not in FEATURE_NAMES:
        raise ParameterError("feature", f"must be one of {', '.join(FEATURE_NAMES)}, not {feature!r}")
    if promoter is None:
        return name, DEFAULT_PROMOTER
    if name != "promoter":
        raise ParameterError("promoter", f"does not apply to the feature {name}")
    is_pair = isinstance(promoter, tuple | list) and all(isinstance(bound, Integral) for bound in promoter)
    text = ":".join(map(str, promoter)) if is_pair else str(promoter)
    match = re.fullmatch(r" *([-+]?\d{1,7}) *[:,] *([-+]?\d{1,7}) *", text.replace("\N{MINUS SIGN}", "-"))
    if not match or int(match[1]) >= int(match[2]):
        raise ParameterError(
            "promoter", f"must be START:END with START < END, such as -500:100, not {promoter!r}"
        )
    return name, (int(match[1]), int(match[2]))


def _find_shared_promoters(promoters: GenomeIntervals) -> BoolArray:
    """Return whether each promoter mostly overlaps a retained one, as those of divergent genes do."""
    starts, ends = promoters.compute_global_bounds()
    order = np.lexsort((promoters.reverse, starts))
    is_shared, retained_end = np.zeros(len(promoters), bool), 0
    for index, start, end in zip(order.tolist(), starts[order].tolist(), ends[order].tolist(), strict=True):
        if retained_end - start >= MIN_SHARED_FRACTION * (end - start):
            is_shared[index] = True
        else:
            retained_end = end
    return is_shared
