"""Generators of initial matrices."""
