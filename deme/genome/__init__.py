"""Regions, gene annotations and reference genomes."""
