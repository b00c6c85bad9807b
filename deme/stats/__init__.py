"""Statistical tests and regression."""
