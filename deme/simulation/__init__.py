"""Simulated sequences with known motifs."""
