"""Scanning of sequences with position-specific scoring matrices (PSSMs)."""

lazy from deme.scanning.api import scan, scan_in_parts, score_matrix
lazy from deme.scanning.bed import convert_to_bed
lazy from deme.scanning.pssm import log_odds
lazy from deme.scanning.scanner import Sites, best_scores, find_sites
lazy from deme.scanning.site_table import SiteTableBuilder

__all__ = [
    "SiteTableBuilder",
    "Sites",
    "best_scores",
    "convert_to_bed",
    "find_sites",
    "log_odds",
    "scan",
    "scan_in_parts",
    "score_matrix",
]
