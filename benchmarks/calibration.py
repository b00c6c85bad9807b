"""False-positive rate and power of `deme.find`, and coverage of its AUROC intervals.

    python benchmarks/calibration.py [--runs 200] [--counts 20 60 300 600] [--list] [NAME ...]

Kinds that use real sequences need DEME_DATA.
"""

import argparse
import os
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import deme
from deme.simulation.null_sets import LABELED_NULL_SETS, SCORED_NULL_SETS, generate_cpg_dna, generate_dna
from deme.simulation.planting import plant_motif

SITE, LONG_SITE = "TAATTAGC", "CTGACGTTAGCA"


@cache
def read_real_sequences(name):
    return list(deme.read_sequences(Path(os.environ["DEME_DATA"], name)))


def split_real_set(name, rng, count):
    sequences = read_real_sequences(name)
    sample = [sequences[index] for index in rng.permutation(len(sequences))[: 2 * count]]
    return sample[::2], sample[1::2]


REAL_NULL_SETS = {
    "halves of a ChIP-seq set": partial(split_real_set, "large/YY1_10k.fa.gz"),
    "halves of a promoter set": partial(split_real_set, "sets/harbison_rebuilt_GAL4/neg.fa.gz"),
}
# Consensus, fraction of positives with a site, mutation rate, and a generator of the background sets.
PLANTED_SETS = {
    "one motif": (SITE, 0.5, 0, lambda rng: (generate_dna(rng, 300), generate_dna(rng, 300))),
    "one motif, 60 sequences": (SITE, 0.5, 0, lambda rng: (generate_dna(rng, 60), generate_dna(rng, 60))),
    "one motif, shuffled": (SITE, 0.5, 0, lambda rng: (generate_dna(rng, 300), None)),
    "one degenerate motif": (LONG_SITE, 0.6, 0.15, lambda rng: [generate_dna(rng, 1000) for _ in range(2)]),
    "one degenerate motif, shuffled": (LONG_SITE, 0.6, 0.15, lambda rng: (generate_dna(rng, 1000), None)),
    "one motif, unequal GC": (
        SITE,
        0.25,
        0,
        lambda rng: [generate_dna(rng, 300, 100, gc, 0.07) for gc in (0.55, 0.45)],
    ),
    "one motif, unequal CpG": (
        SITE,
        0.15,
        0,
        lambda rng: [generate_cpg_dna(rng, 1000, ratio) for ratio in (0.8, 0.25)],
    ),
    "one motif, unequal lengths": (
        LONG_SITE,
        0.5,
        0,
        lambda rng: [generate_dna(rng, 300, length) for length in (200, 500)],
    ),
}


def matches_site(motif, site):
    """Return whether the most probable bases of `motif` contain a 6-mer of `site`, on either strand."""
    strands = [
        "".join("ACGT"[code] for code in strand.probabilities.argmax(1))
        for strand in (motif, motif.reverse_complement())
    ]
    return any(site[start : start + 6] in strand for strand in strands for start in range(len(site) - 5))


def generate_null_inputs(kind, seed, counts):
    """Return keyword arguments of `deme.find` or `deme.enrich` for one run of a null kind."""
    rng = np.random.default_rng(seed)
    count = counts[seed % len(counts)]
    if kind in SCORED_NULL_SETS:
        sequences, scores = SCORED_NULL_SETS[kind](rng, count)
        return {"positives": sequences, "score": scores, "seed": seed, "threads": 1}
    positives, negatives = {**LABELED_NULL_SETS, **REAL_NULL_SETS}[kind](rng, count)
    return {"positives": positives, "negatives": negatives, "seed": seed, "threads": 1}


def list_null_kinds():
    return [*LABELED_NULL_SETS, *SCORED_NULL_SETS, *(REAL_NULL_SETS if "DEME_DATA" in os.environ else ())]


def measure_false_positives(kind, seeds, arguments):
    options = {"database": None} | ({"direction": arguments.direction} if arguments.direction else {})
    results = (deme.find(**generate_null_inputs(kind, seed, arguments.counts), **options) for seed in seeds)
    false_seeds = [seed for seed, result in zip(seeds, results, strict=True) if result]
    return f"a motif in {len(false_seeds) / len(seeds):5.1%}   first seeds {false_seeds[:5]}"


def measure_power(kind, seeds, arguments):
    consensus, fraction, mutation_rate, generate_sets = PLANTED_SETS[kind]
    outcomes = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        background, negatives = generate_sets(rng)
        positives = plant_motif(rng, background, consensus, fraction, mutation_rate=mutation_rate)
        result = deme.find(positives, negatives, seed=seed, threads=1, database=None)
        outcomes.append((bool(result) and matches_site(result[0], consensus), len(result) > 1))
    first_rate, second_rate = np.mean(outcomes, axis=0)
    return f"first in {first_rate:6.1%}, a second motif in {second_rate:5.1%}"


def measure_coverage(count, seeds, arguments):
    """Measure how often the first motif's interval contains its AUROC on new sequences."""
    covered_count = 0
    for seed in seeds:
        rng = np.random.default_rng(seed)
        training_sets, test_sets = (
            (
                plant_motif(rng, generate_dna(rng, size), "CTGACGTTAG", 0.7, mutation_rate=0.12),
                generate_dna(rng, size),
            )
            for size in (count, 5000)
        )
        result = deme.find(*training_sets, motifs=1, seed=seed, threads=1, database=None)
        scores = deme.predict(result, test_sets[0] + test_sets[1])["motif_1"]
        low, high = result[0].auroc_interval
        covered_count += low <= roc_auc_score(np.arange(10_000) < 5000, scores) <= high
    return f"covered in {covered_count / len(seeds):5.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200, help="runs per kind")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--counts", type=int, nargs="+", default=[20, 60, 300, 600], help="null set sizes")
    parser.add_argument("--direction", choices=["enriched", "depleted", "both"], help="for the null kinds")
    parser.add_argument("--list", action="store_true", help="print the kinds and exit")
    parser.add_argument("names", nargs="*", help="run only the kinds whose name contains one of these")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    measurements = {
        **{kind: partial(measure_false_positives, kind) for kind in list_null_kinds()},
        **{kind: partial(measure_power, kind) for kind in PLANTED_SETS},
        **{f"AUROC of {count} + {count}": partial(measure_coverage, count) for count in (20, 60, 150, 600)},
    }
    for kind, measure in measurements.items():
        if arguments.list:
            print(kind)
        elif any(name in kind for name in arguments.names or [""]):
            start_time = time.process_time()
            summary = measure(seeds, arguments)
            print(
                f"{kind:34} {(time.process_time() - start_time) / len(seeds):5.2f} s per run   {summary}",
                flush=True,
            )


if __name__ == "__main__":
    main()
