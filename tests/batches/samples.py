"""Simulated data sets for batches, and readers of their outputs."""

import csv

from tests.simulate import generate_sequences, plant_motif

SITES = {"a": "TGACGTCATC", "b": "GGGACTTTCC", "c": "CTATTTATAG"}


def generate_sample(name, count=300):
    """Return sequences of 50 bases, each with the site of `name`."""
    return plant_motif(generate_sequences(ord(name), count, 50), SITES[name], fraction=1, seed=ord(name) + 10)


def read_rows(path):
    with path.open() as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def get_statuses(summary):
    return summary["status"].tolist()
