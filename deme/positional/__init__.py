"""Positions of sites: within their sequences (centrality), and relative to each other (spacing)."""

lazy from deme.positional.api import PositionalAnalysis, analyze_positions
lazy from deme.positional.centrality import Centrality

__all__ = ["Centrality", "PositionalAnalysis", "analyze_positions"]
