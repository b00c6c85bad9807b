"""Preparation of input sequences for a search or a test."""
