"""A small motif database for the enrichment tests."""

import numpy as np

import deme
from deme.core.alphabets import get_alphabet

SITE, OTHER_SITE = "TGACGTCATCGA", "GGCTTAACCTAG"


def create_motif(consensus, alphabet_name="dna"):
    alphabet = get_alphabet(alphabet_name)
    return deme.Motif(consensus, np.eye(alphabet.size)[alphabet.encode(consensus)] + 0.02, alphabet)


DATABASE = [*deme.read_motifs("jaspar")[::50], create_motif(OTHER_SITE), create_motif(SITE)]


def run_enrich(*sets, **options):
    return deme.enrich(*sets, **{"database": DATABASE, "threads": 1} | options)


def get_row(table, name):
    (row,) = table.take(table["motif"] == name)
    return row
