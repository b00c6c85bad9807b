"""`example`: a discovery run on simulated data, which needs no input files."""

from pathlib import Path

import numpy as np

from deme.core.alphabets import DNA
from deme.discovery.api import find
from deme.io.output_directory import write_result_directory
from deme.io.paths import FilePath
from deme.results.result import Result
from deme.simulation.planting import draw_site, plant_site

# Consensus, and the probability that a positive has a site.
SITE_PROBABILITIES = {"ACCGGAAGT": 0.6, "AGATAAGA": 0.4}
SEQUENCE_COUNT, SEQUENCE_LENGTH = 500, 100
MUTATION_RATE = 0.06


def example(output: FilePath = "deme_example") -> Result:
    """Find two motifs planted in simulated DNA.

    Parameters
    ----------
    output : path
        Directory that receives the FASTA files in ``sequences`` and the result directory ``result``.

    Returns
    -------
    Result
    """
    rng = np.random.default_rng(0)
    codes = rng.integers(DNA.size, size=(2, SEQUENCE_COUNT, SEQUENCE_LENGTH), dtype=np.uint8)
    positives, negatives = ([*map(DNA.decode, rows)] for rows in codes)
    for consensus, site_probability in SITE_PROBABILITIES.items():
        for index in np.flatnonzero(rng.random(SEQUENCE_COUNT) < site_probability):
            site = draw_site(rng, consensus, MUTATION_RATE)
            positives[index], _ = plant_site(rng, positives[index], site, both_strands=True)

    sequence_directory = Path(output, "sequences")
    files = {
        f"simulated_{label}s.fa": [
            f">simulated_{label}_{number}\n{sequence}\n" for number, sequence in enumerate(sequences, 1)
        ]
        for label, sequences in (("positive", positives), ("negative", negatives))
    }
    write_result_directory(sequence_directory, files)
    positive_path, negative_path = (sequence_directory / name for name in files)
    return find(positive_path, negative_path, output=Path(output, "result"))
