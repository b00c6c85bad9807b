"""Effects of genetic variants on motif sites."""
