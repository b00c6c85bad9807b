"""Motif discovery: seeds, refinement, model selection and testing."""
