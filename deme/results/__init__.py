"""The result of `deme.find`, and its files."""
