"""Planted motifs, beside STREME and HOMER if they are on PATH.

python benchmarks/planted.py subtle [INSTANCES [CHANGES...]]    the four problems of deme.simulate
python benchmarks/planted.py rare [INSTANCES [FRACTIONS...]]    an 8-mer in a fraction of 2,000 positives
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from calibration import SITE, matches_site
from peers import PEERS, read_significant_streme_motifs, run_peer, write_fasta

import deme
from deme.simulation.null_sets import generate_dna
from deme.simulation.planting import plant_motif
from deme.simulation.problems import PROBLEMS

FIRST_SEED = 1000
PEER_INSTANCES = 10


def measure_subtle_motifs(instance_count, directory, levels):
    """Print the performance coefficient. Peer sites are the best windows of the first motif."""
    for problem in PROBLEMS:
        for changes in map(int, levels or range(6)):
            scores, seconds = {}, {}
            for index in range(instance_count):
                simulation = deme.simulate(problem, changes=changes, seed=FIRST_SEED + index)
                positives, start_time = dict(enumerate(simulation.positives)), time.perf_counter()
                sites = {
                    "deme": deme.find(positives, simulation.negatives, width=15, motifs=1, threads=1).sites
                }
                seconds.setdefault("deme", []).append(time.perf_counter() - start_time)
                paths = (
                    write_fasta(simulation.positives, directory / "p.fa"),
                    write_fasta(simulation.negatives, directory / "n.fa"),
                )
                for peer in PEERS if index < PEER_INSTANCES else ():
                    if peer != "PEnG":
                        run = run_peer(peer, *paths, directory / "motifs", motifs=1, width=15)
                        found = (
                            deme.read_motifs(directory / "motifs")[:1]
                            if (directory / "motifs").stat().st_size
                            else []
                        )
                        sites[peer] = deme.scan(found, positives, score=-1000, best=True) if found else []
                        seconds.setdefault(peer, []).append(run.seconds)
                for tool, predicted in sites.items():
                    scores.setdefault(tool, []).append(simulation.performance(predicted))
            cells = (
                f"{tool} {np.mean(scores[tool]):.2f} ({np.mean(seconds[tool]):.2f} s)" for tool in scores
            )
            print(f"{problem:8} d={changes}", *cells, sep="   ", flush=True)


def measure_rare_motifs(instance_count, directory, levels):
    """Print the fraction of runs in which the planted consensus is among the significant motifs."""
    for fraction in map(float, levels or (0.2, 0.05, 0.03, 0.02, 0.015, 0.01, 0.005)):
        detected = {}
        for index in range(instance_count):
            rng = np.random.default_rng(FIRST_SEED + index)
            sets = plant_motif(rng, generate_dna(rng, 2000), SITE, fraction), generate_dna(rng, 2000)
            found = {"deme": deme.find(*sets, threads=1)}
            if "STREME" in PEERS and index < PEER_INSTANCES:
                paths = write_fasta(sets[0], directory / "p.fa"), write_fasta(sets[1], directory / "n.fa")
                run_peer("STREME", *paths, directory / "motifs", motifs=1)
                found["STREME"] = read_significant_streme_motifs(directory / "motifs")
            for tool, motifs in found.items():
                detected.setdefault(tool, []).append(any(matches_site(motif, SITE) for motif in motifs))
        print(
            f"{fraction:5.1%}",
            *(f"{tool} {np.mean(hits):4.0%}" for tool, hits in detected.items()),
            sep="   ",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure = {"subtle": measure_subtle_motifs, "rare": measure_rare_motifs}[sys.argv[1]]
        measure(int(sys.argv[2]) if sys.argv[2:] else 50, Path(scratch), sys.argv[3:])
