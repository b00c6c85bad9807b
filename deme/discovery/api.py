"""`find`: motif discovery, from the user's input to a `Result`."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from deme._threads import limit_threads
from deme._validation import MAX_RANDOM_SEED, validate_choice, validate_integer
from deme.core.alphabets import DNA, RNA
from deme.core.sequences import Sequences
from deme.dataset.fixed_columns import resolve_anchored
from deme.dataset.negative_design import ShuffledNegatives
from deme.discovery import diagnostics, options
from deme.discovery.config import SearchConfig
from deme.discovery.pipeline import discover_motifs
from deme.exceptions import ParameterError
from deme.io.paths import FilePath
from deme.io.sequence_loader import InputOptions, SequenceSource, read_sequence_sets
from deme.motif_io.jaspar import is_jaspar_name
from deme.notes import Note
from deme.results.result import Result
from deme.results.result_data import FoundMotif
lazy from deme.enrichment.api import find_enriched_families
lazy from deme.genome.peaks import parse_size
lazy from deme.matching.annotation import annotate_motifs
lazy from deme.motif_io.api import load_motifs
lazy from deme.results.result_writer import validate_result_output


def find(
    positives: SequenceSource,
    negatives: SequenceSource | None = None,
    *,
    score: Any = None,
    direction: str | None = None,
    genome: FilePath | None = None,
    annotation: FilePath | None = None,
    feature: str | None = None,
    promoter: str | tuple[int, int] | None = None,
    size: int | str | None = None,
    output: FilePath | None = None,
    motifs: int | None = None,
    width: int | str | tuple[int, int] | None = None,
    alphabet: str | None = None,
    strand: str | None = None,
    model: str = "noops",
    anchored: bool | None = None,
    prior: FilePath | None = None,
    start: Any = None,
    shuffle_k: int | None = None,
    mask_lowercase: bool = False,
    database: Any = "jaspar",
    known_motifs: bool = False,
    title: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Callable[[str], None] = lambda stage: None,
) -> Result:
    """Find the motifs that discriminate `positives` from `negatives`, or that predict a `score`.

    Parameters
    ----------
    positives : path, list of str, dict, Biopython records or Sequences
        Sequences or, with `genome`, regions.
    negatives : same types as `positives`, or {"shuffles", "matched", "flanks"}, optional
        The default is shuffles of the positives or, for regions, matched regions of `genome`.
    score : str or array-like, optional
        A numeric column of the table `positives`, or one number per sequence. It replaces `negatives`.
    direction : {"enriched", "depleted", "both"}, optional
        Motifs that the positives have more of, or less of. The default is "enriched", or "both" with `score`.
    genome : path, optional
        FASTA or 2bit file from which regions are extracted.
    annotation : path, optional
        GTF or GFF3 file. With it, `positives` and `negatives` are lists of genes.
    feature : {"promoter", "utr5", "utr3"}, optional
        The part of each gene to search. The default is "promoter".
    promoter : str or (int, int), optional
        Extent of a promoter around the start of its gene, such as ``"-500:100"``.
    size : int or "given", optional
        Length of each region, in bases.
    output : path, optional
        Result directory to write.
    motifs : int, optional
        Return this many of the best motifs, significant or not. The default is all significant motifs.
    width : int, str or (int, int), optional
        Motif width or range of widths, such as ``8``, ``"6-20"`` or ``(6, 20)``. The default is 3 to 30, or 3
        to 12 for RNA.
    alphabet : {"dna", "rna", "protein"}, optional
        Detected by default.
    strand : {"given", "both"}, optional
        The default is "both" for DNA that is not anchored, and otherwise "given".
    model : {"noops", "oops"}
        Whether some of the positives have a site, or all of them.
    anchored : bool, optional
        Whether the sequences are aligned, so that a motif has a fixed position. Detected for peptides.
    prior : path, optional
        Dirichlet mixture for the columns of a motif, as a .plib or UCSC file.
    start : str, path, Motif or list of these, optional
        Consensus strings or motifs to use as seeds.
    shuffle_k : int, optional
        Length of the k-mers that shuffles preserve.
    mask_lowercase : bool
        Whether lower-case residues are treated as unknown.
    database : "jaspar", "jaspar:TAXON", motifs or None
        Known motifs with which the results are annotated. They do not affect the search.
    known_motifs : bool
        Whether to also test the motifs of `database` for enrichment, for a table in the report.
    title : str, optional
        Heading of the report.
    threads : int, optional
        The default is the number of available CPUs. The result does not depend on it.
    seed : int
        Seed of the random number generator.
    progress : callable
        Called with the name of each stage.

    Returns
    -------
    Result
        A sequence of `FoundMotif` in rank order, with the sites and the classifier.

    Raises
    ------
    DemeError
        If an input or an option is invalid.
    """
    widths = options.parse_width(width)
    seed = validate_integer("seed", seed, 0, MAX_RANDOM_SEED)
    if motifs is not None:
        motifs = validate_integer("motifs", motifs, 1, options.MAX_REQUESTED_MOTIF_COUNT)
    validate_choice("model", model, ("noops", "oops"))
    direction = validate_choice(
        "direction", direction or ("enriched" if score is None else "both"), options.DIRECTIONS
    )
    database = None if isinstance(database, str) and database == "none" else database
    if output is not None:
        seed_sources = start if isinstance(start, list | tuple) else [start]
        validate_result_output(output, [positives, negatives], [database, *seed_sources])

    with limit_threads(threads) as thread_count:
        progress("reading")
        input_options = InputOptions(
            alphabet=alphabet,
            genome=genome,
            size=size,
            mask_lowercase=mask_lowercase,
            score=score,
            annotation=annotation,
            feature=feature,
            promoter=promoter,
        )
        inputs = read_sequence_sets(positives, negatives, input_options, seed)
        sets = [inputs.positives] if inputs.negatives is None else [inputs.positives, inputs.negatives]
        anchored, sets, notes = resolve_anchored(sets, anchored, None if width is None else widths)
        inputs = inputs._replace(positives=sets[0], negatives=None if inputs.negatives is None else sets[1])
        resolved_alphabet = inputs.positives.alphabet
        both_strands = resolved_alphabet.resolve_both_strands(strand or ("given" if anchored else None))
        user_seeds = options.load_user_seeds(start, resolved_alphabet)
        if width is None and resolved_alphabet == RNA:
            widths = options.DEFAULT_RNA_WIDTHS
        options.validate_search_options(inputs.positives, widths, anchored, both_strands, user_seeds)
        # JASPAR contains DNA-binding factors, whose names would be wrong for RNA or protein motifs.
        database = targets = None if is_jaspar_name(database) and resolved_alphabet != DNA else database
        if known_motifs and database is None:
            raise ParameterError("known_motifs", f"requires a database of {resolved_alphabet.name} motifs")
        if database is not None and not is_jaspar_name(database):
            targets, database_notes = load_motifs(database, resolved_alphabet)
            notes += database_notes

        config = SearchConfig(
            min_width=widths[0],
            max_width=widths[1],
            oops=model == "oops",
            directions=options.DIRECTIONS[direction],
            requested_count=motifs,
        )
        discovery = discover_motifs(
            inputs,
            config,
            anchored=anchored,
            both_strands=both_strands,
            shuffle_k=shuffle_k,
            mixture=options.load_mixture(prior, resolved_alphabet),
            user_seeds=user_seeds,
            random_seed=seed,
            threads=thread_count,
            progress=progress,
        )
        dataset, parsed_size = discovery.dataset, None if size is None else parse_size(size)
        region_size = parsed_size or (None if genome is None else "default")
        found_motifs = [
            replace(motif, region_size=region_size, mask_lowercase=bool(mask_lowercase))
            for motif in discovery.motifs
        ]
        found_motifs, taxon, naming_notes = _name_motifs(found_motifs, targets, inputs.positives)
        known_table = None
        if known_motifs:
            progress("testing known motifs")
            known_table = find_enriched_families(
                inputs,
                f"jaspar:{taxon}" if taxon or targets is None else targets,
                direction=direction,
                strand=strand,
                shuffle_k=shuffle_k,
                threads=thread_count,
                random_seed=seed,
            )
        summaries = diagnostics.summarize_sets(inputs.positives, inputs.negatives, dataset)
        sources = {
            "genome": genome,
            "size": size,
            "prior": prior,
            "start": start,
            "database": database,
            "annotation": annotation,
            "feature": feature,
            "promoter": promoter,
            "title": title,
        }
        result = Result(
            motifs=tuple(found_motifs),
            sites=discovery.sites,
            classifier=replace(discovery.classifier, size=parsed_size, mask_lowercase=bool(mask_lowercase)),
            positives=summaries[0],
            negatives=summaries[1],
            searched=diagnostics.count_searched_sequences(dataset),
            test=diagnostics.get_test_method(dataset),
            verdict=diagnostics.format_summary_message(
                discovery.log_p_values,
                dataset,
                sets,
                best_consensus=discovery.best_consensus,
                requested_count=motifs,
                max_motif_count=config.max_motif_count,
            ),
            settings={
                "alphabet": resolved_alphabet.name,
                "strand": "both" if both_strands else "given",
                "width": list(widths),
                "model": model,
                "anchored": anchored,
                "motifs": motifs,
                "shuffle_k": dataset.design.k if isinstance(dataset.design, ShuffledNegatives) else None,
                "background_order": discovery.classifier.background.order,
                "mask_lowercase": bool(mask_lowercase),
                **{name: _convert_setting(value) for name, value in sources.items()},
                "seed": seed,
                "score": score if isinstance(score, str | None) else True,
                "direction": direction,
                "taxon": taxon,
            },
            notes=(
                *[*sequences.notes for sequences in sets],
                *notes,
                *discovery.notes,
                *naming_notes,
                *diagnostics.compare_sets(*summaries),
            ),
            composition=discovery.composition,
            spacing=discovery.positional.spacing,
            gap_histograms=discovery.positional.gap_histograms,
            known_motifs=known_table,
        )
        if output is not None:
            progress("writing")
            result.save(output)
    return result


def _name_motifs(
    motifs: list[FoundMotif], known_motifs: Any, positives: Sequences
) -> tuple[list[FoundMotif], str | None, list[Note]]:
    """Return the motifs with their best matches among `known_motifs`, the taxon of those, and notes."""
    if known_motifs is None or not motifs:
        return motifs, None, []
    is_evidence = [motif.significant and not (motif.repeat or motif.low_complexity) for motif in motifs]
    matches, taxon, notes = annotate_motifs(
        motifs, known_motifs, sequences=positives, is_evidence=is_evidence
    )
    named = [
        replace(motif, matches=match.names, family=match.family, best_match=match) if match else motif
        for motif, match in zip(motifs, matches, strict=True)
    ]
    return named, taxon, notes


def _convert_setting(value: Any) -> Any:
    """Convert an option to a JSON value. An object is represented by its name or the name of its type."""
    if isinstance(value, list | tuple):
        return [_convert_setting(item) for item in value] or None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if isinstance(value, str | int | None) else getattr(value, "name", type(value).__name__)
