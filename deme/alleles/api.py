"""`variants`: the best motif score in each allele of the variants in a VCF file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
lazy from numpy.typing import ArrayLike

from deme._arrays import Int64Array
from deme.alleles.haplotypes import HaplotypeBuilder, Haplotypes
from deme.alleles.vcf import AlleleChunk, VcfReader
from deme.core.alphabets import DNA
from deme.core.motifs import Motif
from deme.exceptions import ParameterError
from deme.genome.reference import open_genome
from deme.io.paths import FilePath
from deme.io.streams import Input
from deme.io.table import CategoricalColumn, Column, Table, concatenate_tables
from deme.kernels import load_vector_kernel
from deme.motif_io.api import MotifSource
from deme.notes import format_count
from deme.scanning import options
from deme.scanning.p_values import NullDistributions
from deme.scanning.pssm import INFINITE_COST, SCORE_SCALE
from deme.scanning.scanner import Scanner
from deme.scanning.site_table import STRANDS, decode_sites

DIGITS = frozendict(ref_score=7, alt_score=7, delta=7, ref_p_value=3, alt_p_value=3)
ROWS_PER_PART = 1 << 16


def variants(
    motifs: MotifSource,
    calls: Input,
    genome: FilePath,
    *,
    motif: str | Iterable[str] | None = None,
    p_value: float | None = None,
    score: float | None = None,
    saved_threshold: bool = False,
    background: ArrayLike | None = None,
    strand: str | None = None,
    threads: int | None = None,
) -> Table:
    """Score both alleles of each variant, and list those where either allele has a site.

    An allele's score is that of the motif's best window that overlaps the changed bases.

    Parameters
    ----------
    motifs : path, str, Motif, Result or iterable
        Nucleotide motifs, from any source that `read_motifs` accepts.
    calls : path or file
        A VCF file, which may be compressed, or ``"-"`` for stdin.
    genome : path
        FASTA or 2bit file of the assembly that `calls` refers to.
    motif, p_value, score, saved_threshold, threads
        As for `scan`.
    background : {"motif", "uniform"} or array_like of shape (4,), optional
        Base frequencies for scores and p-values. The default is each motif's own.
    strand : {"both", "given"}, optional
        ``"given"`` scans only the genome's + strand. The default is both, for RNA motifs too.

    Returns
    -------
    Table
        One row per alternative allele and motif, in the order of the file. `position` is the 1-based POS.
        Scores are in bits, and NaN for an allele that has no window of known bases.
    """
    parts = iterate_variant_tables(
        motifs, calls, genome, motif=motif, p_value=p_value, score=score, saved_threshold=saved_threshold,
        background=background, strand=strand, threads=threads,
    )  # fmt: skip
    return concatenate_tables(list(parts))


def iterate_variant_tables(
    motifs: MotifSource,
    calls: Input,
    genome: FilePath,
    *,
    motif: str | Iterable[str] | None,
    background: ArrayLike | None,
    strand: str | None,
    threads: int | None,
    progress: Callable[[str], None] | None = None,
    **threshold_options: Any,
) -> Iterator[Table]:
    """Yield the rows of `variants` while `calls` is being read. The last table has only the notes."""
    motif_list, notes = options.load_selected_motifs(motifs, motif, None)
    thresholds = options.ThresholdOptions(**threshold_options)
    thresholds.validate_for_motifs(motif_list)
    if options.is_input_background(background):
        raise ParameterError("background", "must be motif, uniform or the frequencies of ACGT, not 'input'")
    background = options.resolve_background(background, DNA)
    pssms = options.build_pssms(motif_list, DNA, strand, background, is_genomic=True)
    distributions, threshold_notes = options.apply_thresholds(
        motif_list, pssms, thresholds, background is None, full_range=True
    )
    scanner = Scanner(pssms, distributions.cost_limits.copy(), False, threads)
    reader, allele_count = VcfReader(calls), 0
    with open_genome(genome) as reference:
        builder = HaplotypeBuilder(reference, reader, pssms.max_width)
        for chunk in reader.iterate_chunks():
            haplotypes = builder.build_haplotypes(chunk)
            for pairs in _find_candidate_pairs(haplotypes, scanner):
                variant_indices, motif_indices = np.divmod(pairs, len(pssms))
                table = _score_pairs(
                    chunk, haplotypes, variant_indices, motif_indices, motif_list, distributions
                )
                if len(table):
                    yield table
            allele_count += len(chunk.rows)
            if progress:
                progress(f"scored {format_count(allele_count, 'allele')}")
        builder.validate_totals()
        no_indices = np.empty(0, np.int64)
        empty_chunk = AlleleChunk()
        table = _score_pairs(
            empty_chunk,
            builder.build_haplotypes(empty_chunk),
            no_indices,
            no_indices,
            motif_list,
            distributions,
        )
    yield replace(table, notes=(*notes, *threshold_notes, *reader.get_notes()))


def _find_candidate_pairs(haplotypes: Haplotypes, scanner: Scanner) -> Iterator[Int64Array]:
    """Yield ``variant * motif_count + motif`` in increasing order, where a site overlaps the change."""
    pssms, offsets = scanner.pssms, haplotypes.sequences.offsets
    change_starts, change_ends = haplotypes.change_starts.ravel(), haplotypes.change_ends.ravel()
    parts = [np.empty(0, np.int64)]
    for sites in scanner.iterate_sites(haplotypes.sequences):
        starts = offsets[sites.sequence] + sites.start
        overlaps = (starts < change_ends[sites.sequence]) & (
            starts + pssms.widths[sites.motif] > change_starts[sites.sequence]
        )
        parts.append(
            np.unique((sites.sequence % len(haplotypes.chunk_indices) * len(pssms) + sites.motif)[overlaps])
        )
    pairs = np.unique(np.concatenate(parts))
    for start in range(0, len(pairs), ROWS_PER_PART):
        yield pairs[start : start + ROWS_PER_PART]


def _score_pairs(
    chunk: AlleleChunk, haplotypes: Haplotypes, variant_indices: Int64Array, motif_indices: Int64Array,
    motifs: Sequence[Motif], distributions: NullDistributions,
) -> Table:  # fmt: skip
    """Return the rows of the (variant, motif) pairs in which either allele has a site."""
    pssms, sequences = distributions.pssms, haplotypes.sequences
    first_starts, last_starts = haplotypes.find_window_ranges(variant_indices, pssms.widths[motif_indices])
    best_windows = load_vector_kernel("scan").find_best_in_ranges(
        sequences.codes, first_starts.ravel(), last_starts.ravel(), np.tile(motif_indices, 2), pssms.costs,
        pssms.lane_offsets, pssms.strand_count,
    )  # fmt: skip
    distributions.build_tables(motif_indices)
    has_site = best_windows[0].reshape(2, -1).min(0) <= distributions.cost_limits[motif_indices]
    costs, locations = (values.reshape(2, -1).compress(has_site, axis=1) for values in best_windows)
    rows, motif_indices = haplotypes.chunk_indices[variant_indices[has_site]], motif_indices[has_site]

    has_window = costs < INFINITE_COST
    scores = np.where(has_window, pssms.max_scores[motif_indices] - costs, np.nan)
    p_values = np.where(
        has_window, [distributions.compute_p_values(motif_indices, row) for row in costs], np.nan
    )
    columns: dict[str, Column] = {
        "id": chunk.decode_column("id", rows),
        "chromosome": chunk.decode_column("chromosome", rows),
        "position": chunk.rows["position"][rows],
        "motif": CategoricalColumn([motif.name for motif in motifs], motif_indices),
        "ref_score": scores[0] / SCORE_SCALE,
        "alt_score": scores[1] / SCORE_SCALE,
        "delta": (scores[1] - scores[0]) / SCORE_SCALE,
        "ref_p_value": p_values[0],
        "alt_p_value": p_values[1],
        "ref": chunk.decode_column("ref", rows),
        "alt": chunk.decode_column("alt", rows),
        "alias": CategoricalColumn([motif.alias for motif in motifs], motif_indices),
    }
    for allele, location, is_scored in zip(("ref", "alt"), locations, has_window, strict=True):
        widths = pssms.widths[motif_indices] * is_scored
        columns[f"{allele}_strand"] = CategoricalColumn(
            (*STRANDS, None), np.where(is_scored, location & 1, 2)
        )
        columns[f"{allele}_site"] = decode_sites(sequences, location >> 1, widths, location & 1 == 1)
    return Table(columns, digits=DIGITS)
