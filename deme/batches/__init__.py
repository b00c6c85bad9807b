"""Run `find` on many data sets, and compare the motifs between them."""

lazy from deme.batches.api import batch

__all__ = ["batch"]
