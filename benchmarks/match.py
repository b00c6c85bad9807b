"""Benchmarks of motif matching, on one thread. DEME_DATA names the directory of real data sets.

speed        deme.match against memelite's Tomtom (pip install memelite), both warm and from memory
calibration  how many of 1,000 random k-mers reach an E-value of 0.05
names        family and taxon of the names of ChIP-seq motifs, from deme.find or from a peer's stored motifs
groups       time of group_similar
"""

import argparse
import csv
import os
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import deme
from deme.matching import annotate_motifs, group_similar

MAX_E_VALUE = 0.01


def measure_cpu_seconds(*jobs, repeat_count: int = 3) -> np.ndarray:
    """Return each job's minimum CPU time. Repeats are interleaved, so that load affects all jobs equally."""
    measure = partial(timeit.timeit, timer=time.process_time, number=1)
    return np.min([[measure(job) for job in jobs] for _ in range(repeat_count)], axis=0)


def measure_speed() -> None:
    from memelite import tomtom

    found = deme.read_motifs(sorted(Path(os.environ["DEME_DATA"]).glob("peers/*/chip_*.meme")))
    queries = [deme.Motif(str(index), motif.probabilities) for index, motif in enumerate(found)]
    known = deme.read_motifs("jaspar")
    matrices, targets = ([motif.probabilities.T.copy() for motif in motifs] for motifs in (queries, known))

    p_values = tomtom(matrices, targets, n_jobs=1)[0]
    significant = np.flatnonzero(p_values.min(1) * len(known) <= MAX_E_VALUE)
    top_hits = {int(row["motif"]): row["target"] for row in deme.match(queries, top=1)}
    known_by_id = {motif.name: motif for motif in known}
    pairs = [(known_by_id.get(top_hits.get(query)), known[p_values[query].argmin()]) for query in significant]
    same_count = sum(first is second for first, second in pairs)
    family_count = sum(first is not None and first.family == second.family for first, second in pairs)
    print(
        f"of {len(pairs)} top hits with E <= {MAX_E_VALUE}: {same_count} equal, {family_count} of one family"
    )

    tenfold = [deme.Motif(f"t{index}", motif.probabilities) for index, motif in enumerate(known * 10)]
    print("queries\ttargets\tdeme_ms\tmemelite_ms\tratio")
    for count, copies in ((1, 1), (3, 1), (30, 1), (300, 1), (30, 10)):
        seconds = measure_cpu_seconds(
            partial(deme.match, queries[:count], known if copies == 1 else tenfold),
            partial(tomtom, matrices[:count], targets * copies, n_jobs=1),
        )
        milliseconds = "\t".join(f"{1e3 * value:.1f}" for value in seconds)
        print(f"{count}\t{len(known) * copies}\t{milliseconds}\t{seconds[1] / seconds[0]:.1f}")


def measure_calibration() -> None:
    rng = np.random.default_rng(0)
    print("width\tqueries_with_e_below_0.05")
    for width in (8, 12, 20, 30):
        queries = [deme.Motif(f"m{index}", np.eye(4)[rng.integers(0, 4, width)]) for index in range(1000)]
        print(f"{width}\t{np.count_nonzero(deme.match(queries, top=1)['e_value'] <= 0.05)}")


def measure_names(peer: str | None) -> None:
    data = Path(os.environ["DEME_DATA"])
    families = {motif.name[:6]: set((motif.family or "").split("::")) for motif in deme.read_motifs("jaspar")}
    with (data / "sets.tsv").open() as file:
        sets = [row for row in csv.DictReader(file, delimiter="\t") if row["name"].startswith("chip_")]
    outcomes = []
    for row in sets:
        if peer:
            matches = annotate_motifs(deme.read_motifs(data / "peers" / peer / f"{row['name']}.meme")).matches
        else:
            directory = data / "sets" / row["name"]
            negatives = next(directory.glob("neg.fa.gz"), None)
            matches = [motif.best_match for motif in deme.find(directory / "pos.fa.gz", negatives, motifs=3)]
        expected = {*families[key[:6]] for key in row["known_answer"].split(",")}
        is_correct = [
            bool(best and best.family and expected & {*best.family.split("::")}) for best in matches
        ]
        is_vertebrate = all(best.taxon == "vertebrates" for best in matches if best)
        outcomes.append((any(is_correct[:1]), any(is_correct), is_vertebrate))
    first_count, any_count, taxon_count = np.sum(outcomes, axis=0)
    print(f"of {len(sets)} sets, the right family: first motif {first_count}, any motif {any_count}")
    print(f"only vertebrate names: {taxon_count}")


def measure_grouping() -> None:
    rng = np.random.default_rng(0)
    random = [deme.Motif("m", rng.dirichlet([0.3] * 4, rng.integers(6, 20))) for _ in range(20_000)]
    print("input\tmotifs\tms")
    for name, motifs in (
        ("jaspar", deme.read_motifs("jaspar")),
        ("random", random[:2000]),
        ("random", random),
    ):
        print(f"{name}\t{len(motifs)}\t{1e3 * measure_cpu_seconds(partial(group_similar, motifs))[0]:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "job", choices=["speed", "calibration", "names", "groups"], nargs="?", default="speed"
    )
    parser.add_argument("--peer", help="for names: use this peer's stored motifs")
    arguments = parser.parse_args()
    jobs = {
        "speed": measure_speed,
        "calibration": measure_calibration,
        "names": partial(measure_names, arguments.peer),
        "groups": measure_grouping,
    }
    jobs[arguments.job]()


if __name__ == "__main__":
    main()
