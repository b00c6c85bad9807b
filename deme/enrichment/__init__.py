"""Enrichment tests for known motifs."""
