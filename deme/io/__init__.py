"""Readers of sequences and tables, and writers of output files and directories."""
