"""Comparison of motifs with each other and with databases of known motifs."""

lazy from deme.matching.annotation import Annotation, BestMatch, annotate_motifs, best_matches
lazy from deme.matching.api import match
lazy from deme.matching.clustering import group_similar

__all__ = ["Annotation", "BestMatch", "annotate_motifs", "best_matches", "group_similar", "match"]
