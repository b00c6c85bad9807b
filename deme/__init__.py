"""Discriminative motif discovery, and enrichment and depletion logos.

Every name is imported lazily, so ``import deme`` does not load NumPy.
"""

lazy from deme.alleles.api import variants
lazy from deme.batches import batch
lazy from deme.core.motifs import Motif
lazy from deme.core.sequences import Sequences
lazy from deme.discovery.api import find
lazy from deme.enrichment.api import enrich
lazy from deme.exceptions import DemeError, FailedJobsWarning, OutputError, ParameterError, ParseError
lazy from deme.io.sequence_loader import read_sequences
lazy from deme.io.table import Table
lazy from deme.logos import Logo, LogoSheet, logo, logo_sheet
lazy from deme.matching import match
lazy from deme.motif_io.api import read_motifs, to_biopython, write_motifs
lazy from deme.notes import Note, NoteKind
lazy from deme.prediction.api import predict
lazy from deme.prediction.estimator import MotifClassifier as MotifClassifier
lazy from deme.prediction.estimator import MotifRegressor as MotifRegressor
lazy from deme.results.result import Result
lazy from deme.results.result_data import FoundMotif
lazy from deme.scanning import scan, score_matrix
lazy from deme.simulation.example_data import example
lazy from deme.simulation.problems import Simulation, simulate

__version__ = "0.2.0"

# The estimators are omitted, so that `from deme import *` does not require scikit-learn.
__all__ = [
    "DemeError",
    "FailedJobsWarning",
    "FoundMotif",
    "Logo",
    "LogoSheet",
    "Motif",
    "Note",
    "NoteKind",
    "OutputError",
    "ParameterError",
    "ParseError",
    "Result",
    "Sequences",
    "Simulation",
    "Table",
    "batch",
    "enrich",
    "example",
    "find",
    "logo",
    "logo_sheet",
    "match",
    "predict",
    "read_motifs",
    "read_sequences",
    "scan",
    "score_matrix",
    "simulate",
    "to_biopython",
    "variants",
    "write_motifs",
]
