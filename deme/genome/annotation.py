"""Gene models from GTF and GFF3 files, and their promoters and untranslated regions.

The parser is a kernel because gffutils and gtfparse take over ten times as long on a GENCODE-style file.
"""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from deme._arrays import BoolArray, Int64Array
from deme.core.regions import Blocks, Regions
from deme.exceptions import ParseError
from deme.genome.blocks import get_outer_bounds, merge_intervals
from deme.genome.gene_names import GeneNameIndex, parse_attributes
from deme.genome.reference import Genome
from deme.io.paths import FilePath
from deme.io.streams import get_source_name, open_input
from deme.kernels import gff_parser

CHUNK_SIZE = 1 << 18
MAX_LINE_LENGTH = 1 << 24
# Sequence Ontology types, and GTF's. A stop codon is outside GTF's CDS, but is not part of the 3' UTR.
ROLE_PATTERNS = (
    (rb"cds|stop_codon", gff_parser.CDS),
    (rb".*intron", gff_parser.INTRON),
    (rb".*(?:exon|utr)", gff_parser.EXON),
    (rb".*gene", gff_parser.GENE),
    (rb".*(?:rna|transcript|gene_segment)", gff_parser.TRANSCRIPT),
    (rb"region", gff_parser.REGION),
)


class Annotation:
    """The gene models of a GTF or GFF3 file.

    Genes and transcripts are identified by one set of integer indices, and a gene also counts as a
    transcript of itself. Index 0 stands for none.

    Parameters
    ----------
    path : str or path-like
        The file, which may be compressed.
    genome : Genome
        The genome that it annotates.

    Attributes
    ----------
    source : str
        Name of the file in messages.
    identifiers : list of str
        Identifier of each index.
    parent_genes : ndarray of int64, shape (index_count,)
        Gene of each transcript.
    is_in_genome : ndarray of bool, shape (index_count,)
        Whether the genome has a transcript's chromosome.
    is_coding : ndarray of bool, shape (index_count,)
        Whether a gene is protein-coding.
    """

    def __init__(self, path: FilePath, genome: Genome) -> None:
        self.source = get_source_name(path)
        parser = gff_parser.FeatureParser(_get_role)
        buffer = bytearray()
        for rows in _parse_chunks(path, parser):
            buffer += rows
        if not parser.gene_attributes:
            raise ParseError(self.source, "no genes: expected GTF with gene_id, or GFF3 with ID attributes")
        columns = np.frombuffer(buffer, np.uint32).reshape(-1, gff_parser.COLUMN_COUNT).T
        self.identifiers = [text.decode(errors="replace") for text in parser.strings]
        self._gene_attributes, index_count = parser.gene_attributes, len(self.identifiers)
        transcripts = columns[gff_parser.TRANSCRIPT_ID]
        first_rows = np.full(index_count, len(transcripts) - 1)
        for indices in transcripts, columns[gff_parser.GENE_ID]:
            np.minimum.at(first_rows, indices, np.arange(len(transcripts)))
        self._chromosomes = columns[gff_parser.CHROMOSOME][first_rows]
        self._reverse = columns[gff_parser.IS_REVERSE][first_rows].astype(bool)
        # UCSC repeats a transcript's identifier at each locus that it aligns to. The first locus is used.
        is_first_locus = columns[gff_parser.CHROMOSOME] == self._chromosomes[transcripts]
        is_first_locus &= columns[gff_parser.IS_REVERSE] == self._reverse[transcripts]
        self._columns = columns = columns if is_first_locus.all() else columns[:, is_first_locus]
        transcripts, roles = columns[gff_parser.TRANSCRIPT_ID], columns[gff_parser.ROLE]
        self._starts, self._ends = self._compute_bounds(slice(None))
        genes = np.zeros(index_count, np.uint32)
        np.maximum.at(genes, transcripts, columns[gff_parser.GENE_ID])
        is_gene = self._build_mask(np.array(list(self._gene_attributes)))
        # A GTF file need not have a row for the gene itself.
        self.parent_genes = np.where(is_gene, np.arange(index_count), genes * is_gene[genes])
        self._is_canonical = self._build_mask(transcripts[roles == gff_parser.CANONICAL_TRANSCRIPT])
        self.is_coding = self._build_mask(self.parent_genes[transcripts[roles == gff_parser.CDS]])
        self.is_coding[
            [gene for gene, text in self._gene_attributes.items() if b"protein_coding" in text]
        ] = True
        chromosomes = np.flatnonzero(self._build_mask(self._chromosomes)).tolist()
        self._chromosome_names = {
            index: _resolve_chromosome(
                self.identifiers[index], parser.region_attributes.get(index, b""), genome
            )
            for index in chromosomes
        }
        present = [
            index for index, name in self._chromosome_names.items() if genome.find_chromosome(name) >= 0
        ]
        self.is_in_genome = self._build_mask(np.array(present, np.int64))[self._chromosomes]

    @cached_property
    def name_index(self) -> GeneNameIndex:
        """Lookup of genes and transcripts by name."""
        ranks = 2 * ~self.is_in_genome + ~self.is_coding
        transcripts = np.flatnonzero((self.parent_genes > 0) & (self.parent_genes != np.arange(len(ranks))))
        return GeneNameIndex(self.identifiers, self._gene_attributes, transcripts, ranks)

    def get_promoters(self, indices: Int64Array, start: int, end: int) -> Regions:
        """Return the intervals from `start` to `end` bases after the transcription start sites.

        A gene is represented by its canonical transcript or, without one, by its 5'-most transcript.
        """
        is_transcript = self.parent_genes != np.arange(len(self.parent_genes))
        upstream_positions = np.where(self._reverse, self._ends, -self._starts)
        indices = self._select_transcripts(indices, upstream_positions, is_transcript, self._is_canonical)
        reverse = self._reverse[indices]
        starts = np.where(reverse, self._ends[indices] - end, self._starts[indices] + start)
        return Regions(self._get_chromosome_names(indices), starts, starts + end - start, reverse)

    def get_utrs(self, indices: Int64Array, is_five_prime: bool) -> Regions:
        """Return the spliced untranslated regions. A gene without one has no blocks.

        A gene is represented by its canonical transcript or, without one, by its longest UTR.
        """
        blocks = self._compute_utr_blocks(is_five_prime)
        lengths = blocks.spliced_lengths
        indices = self._select_transcripts(indices, lengths, self._is_canonical, lengths > 0)
        blocks = blocks.take(indices)
        starts, ends = get_outer_bounds(blocks)
        return Regions(
            self._get_chromosome_names(indices), starts, ends, self._reverse[indices], blocks=blocks
        )

    def _build_mask(self, indices: NDArray[np.integer]) -> BoolArray:
        is_marked = np.zeros(len(self.identifiers), bool)
        is_marked[indices] = True
        return is_marked

    def _get_chromosome_names(self, indices: Int64Array) -> list[str]:
        return [self._chromosome_names[index] for index in self._chromosomes[indices].tolist()]

    def _compute_bounds(self, rows: slice | BoolArray) -> tuple[Int64Array, Int64Array]:
        """Return the span of each transcript's `rows`. The end is 0 for a transcript without any."""
        transcripts = self._columns[gff_parser.TRANSCRIPT_ID, rows]
        starts, ends = np.full((2, len(self.identifiers)), [[np.iinfo(np.uint32).max], [0]], np.uint32)
        np.minimum.at(starts, transcripts, self._columns[gff_parser.START, rows])
        np.maximum.at(ends, transcripts, self._columns[gff_parser.END, rows])
        return starts.astype(np.int64), ends.astype(np.int64)

    def _select_transcripts(self, indices: Int64Array, *keys: Int64Array | BoolArray) -> Int64Array:
        """Replace each gene in `indices` by its transcript with the greatest `keys`, the last key first."""
        order = np.lexsort((*keys, self.is_in_genome, self.parent_genes))
        last = order[np.diff(self.parent_genes[order], append=-1) != 0]
        representatives = np.arange(len(order))
        representatives[self.parent_genes[last]] = last
        return representatives[indices]

    def _compute_utr_blocks(self, is_five_prime: bool) -> Blocks:
        """Return for every index the exonic bases on one side of the coding sequence."""
        transcripts, roles = self._columns[gff_parser.TRANSCRIPT_ID], self._columns[gff_parser.ROLE]
        cds_starts, cds_ends = self._compute_bounds(roles == gff_parser.CDS)
        is_left = self._reverse != is_five_prime
        lower = np.where(is_left, 0, cds_ends)
        upper = np.where(is_left, cds_starts, self._ends) * (cds_ends > 0)
        # SGD has no exon rows: the exons are the transcript without its introns.
        is_exon = roles == gff_parser.EXON
        is_used = is_exon | ((roles != gff_parser.CDS) & ~self._build_mask(transcripts[is_exon])[transcripts])
        rows = np.flatnonzero(is_used)
        starts = np.maximum(self._columns[gff_parser.START, rows], lower[transcripts[rows]])
        ends = np.minimum(self._columns[gff_parser.END, rows], upper[transcripts[rows]])
        rows, starts, ends = (array[starts < ends] for array in (rows, starts, ends))
        is_intron = roles[rows] == gff_parser.INTRON
        return merge_intervals(transcripts[rows].astype(np.int64), starts, ends, len(lower), is_intron)


def _get_role(feature_type: bytes) -> int:
    matches = (role for pattern, role in ROLE_PATTERNS if re.fullmatch(pattern, feature_type[:100].lower()))
    return next(matches, gff_parser.IGNORED)


def _parse_chunks(path: FilePath, parser: gff_parser.FeatureParser) -> Iterator[bytearray]:
    with open_input(path) as stream:
        while not parser.is_finished and (
            chunk := stream.read(CHUNK_SIZE) + stream.readline(MAX_LINE_LENGTH)
        ):
            try:
                yield parser.parse(chunk.removeprefix(b"\xef\xbb\xbf"))
            except ValueError as error:
                raise ParseError(get_source_name(path), str(error), parser.line_number) from None


def _resolve_chromosome(name: str, region_attributes: bytes, genome: Genome) -> str:
    """Return `name` or, for an NCBI accession that `genome` lacks, the name in its region row."""
    if not region_attributes or genome.find_chromosome(name) >= 0:
        return name
    attributes = dict(parse_attributes(region_attributes, ("genome", "chromosome")))
    if attributes.get("genome") == "mitochondrion":
        return "MT"
    return attributes.get("chromosome", name) if attributes.get("genome") == "chromosome" else name
