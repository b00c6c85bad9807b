"""False-positive rates, power and CPU time of the centrality and spacing tests, and recovery of dimers.

    python -m benchmarks.spacing [--runs 50] [--counts 100 1000] [null] [power] [dimers] [time]

Run it in the project's root, because it uses the simulations of the tests. `time` needs DEME_DATA.
"""

import argparse
import os
import time
import timeit
from pathlib import Path

import numpy as np

import deme
from deme.positional import analyze_positions
from deme.scanning import find_sites
from tests.positional import null_sets
from tests.positional.test_dimers import find_dimer, list_gap_ranges, select_motifs

DIMERS = [
    ("TTGACA", "TATAAT", range(15, 20), 600),
    ("CTGACGT", "GGCATC", range(3, 9), 600),
    ("AGGTCA", "AGGTCA", range(1, 6), 600),
    ("CACCTG", "GATAAG", range(8, 11), 150),
]


def print_false_positive_rates(arguments):
    print("null set", "sequences", "centrality", "spacing", sep="\t")
    for generate_set in null_sets.NULL_SETS + null_sets.SPACING_NULL_SETS:
        for count in arguments.counts:
            rates = null_sets.measure_false_positive_rates(
                generate_set, count, arguments.runs, arguments.seed
            )
            centrality = f"{rates[0]:.1%}" if generate_set in null_sets.NULL_SETS else "NA"
            print(
                generate_set.__name__.removeprefix("generate_"),
                count,
                centrality,
                f"{rates[1]:.1%}",
                sep="\t",
            )


def print_power(arguments):
    """A few of 300 sequences with uniformly placed sites get a central pair of sites with a gap of 5."""
    print("pairs", "centrality", "spacing", sep="\t")
    for pair_count in 5, 10, 20, 40, 80:
        detections = []
        for run in range(arguments.runs):
            rng = np.random.default_rng([arguments.seed, run])
            rows = null_sets.generate_rows(rng, 300, 100)
            null_sets.plant_independently(rng, rows[pair_count:])
            for row in rows[:pair_count]:
                null_sets.insert_element(
                    rng, row, null_sets.FIRST + "N" * 5 + null_sets.SECOND, rng.normal(40, 5)
                )
            analysis = null_sets.analyze_rows(rows, null_sets.MOTIFS[:3])
            detections.append([analysis.centralities[0].p_value <= 0.05, 5 in analysis.spacing["gap"]])
        print(pair_count, *(f"{rate:.0%}" for rate in np.mean(detections, 0)), sep="\t")


def print_dimer_recovery(arguments):
    """A run succeeds if each half-site is in exactly one motif, and the two have a spacing row."""
    print("left", "right", "gaps", "sequences", "recovered", sep="\t")
    for left, right, gaps, count in DIMERS:
        success_count = 0
        for seed in range(arguments.seed, arguments.seed + arguments.runs):
            result = find_dimer(seed, left, right, gaps, count)
            first, second = select_motifs(result, left), select_motifs(result, right)
            success_count += len(first) == len(second) == 1 and bool(list_gap_ranges(result, *first, *second))
        print(left, right, f"{gaps[0]}-{gaps[-1]}", count, f"{success_count} of {arguments.runs}", sep="\t")


def print_cpu_time(arguments):
    sequences = deme.read_sequences(Path(os.environ["DEME_DATA"], "large", "YY1_10k.fa.gz"))
    motifs = list(deme.find(sequences, motifs=3, database=None, threads=1))
    hits = find_sites(motifs, sequences, [motif.threshold for motif in motifs], both_strands=True)
    indices, is_excluded = np.arange(len(sequences)), [motif.low_complexity for motif in motifs]
    timer = timeit.Timer(
        lambda: analyze_positions(
            motifs, hits, sequences, indices, both_strands=True, is_excluded=is_excluded
        ),
        timer=time.process_time,
    )
    print(f"both tests, 3 motifs, 10,000 peaks: {1000 * min(timer.repeat(20, 1)):.1f} ms")


def main():
    parts = {
        "null": print_false_positive_rates,
        "power": print_power,
        "dimers": print_dimer_recovery,
        "time": print_cpu_time,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=50, help="runs per row")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000], help="null set sizes")
    parser.add_argument("parts", nargs="*", choices=parts)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
