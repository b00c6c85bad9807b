"""Value types: alphabets, encoded sequences and motifs."""
