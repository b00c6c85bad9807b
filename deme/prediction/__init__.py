"""Application of a fitted model to new sequences."""
