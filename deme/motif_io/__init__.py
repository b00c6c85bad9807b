"""Readers and writers for motif files and Dirichlet mixtures."""
