"""Calibration, power, accuracy and speed of `deme enrich`, beside SEA if it is on PATH.

    DEME_DATA=DIRECTORY python benchmarks/enrich.py null|power|chip|speed [--runs 200] [NAME ...]

NAME selects the null kinds, ChIP-seq sets or timed jobs whose name contains it.
"""

import argparse
import csv
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from calibration import generate_null_inputs, list_null_kinds, read_real_sequences
from peers import DEME, time_command, write_fasta

import deme
from deme.matching import group_similar
from deme.simulation.null_sets import generate_confounded_scores, generate_dna
from deme.simulation.planting import plant_motif

SEA = shutil.which("sea")
JASPAR = deme.read_motifs("jaspar")
MOTIFS_BY_ID = {motif.name: motif for motif in JASPAR}
CTCF_ID = "MA0139.2"


def select_names(names, arguments):
    return [name for name in names if any(term in name for term in arguments.names or [""])]


def run_sea(positives, negatives, directory):
    """Return the CPU seconds and the ranked motif IDs, for FASTA paths."""
    deme.write_motifs(JASPAR, database := directory / "jaspar.meme")
    command = [SEA, "--text", "--verbosity", "1", "--m", database, "--p", positives]
    run = time_command([*command, *(["--n", negatives] if negatives else [])], directory / "sea.tsv")
    with (directory / "sea.tsv").open() as stream:
        return run.cpu, [row["ID"] for row in csv.DictReader(stream, delimiter="\t")]


def measure_false_positives(arguments, directory):
    nucleotide_kinds = [kind for kind in list_null_kinds() if "protein" not in kind and "peptide" not in kind]
    options = {"database": JASPAR, "direction": arguments.direction}
    for kind in select_names(nucleotide_kinds, arguments):
        inputs = (generate_null_inputs(kind, seed, arguments.counts) for seed in range(arguments.runs))
        false_count = sum(deme.enrich(**keywords, **options)["significant"].any() for keywords in inputs)
        print(f"{kind:34} a significant motif in {false_count} of {arguments.runs}", flush=True)


def measure_power(arguments, directory):
    for count, site_count, gc_gap in (
        (20, 10, 0),
        (300, 30, 0),
        (300, 45, 0.1),
        (2000, 40, 0),
        (2000, 100, 0.1),
    ):
        found_count = 0
        for seed in range(arguments.runs):
            rng = np.random.default_rng(seed)
            background = generate_dna(rng, count, gc_sd=0.07)
            positives = plant_motif(rng, background, MOTIFS_BY_ID[CTCF_ID], site_count / count)
            negatives = generate_dna(rng, count, gc=0.5 - gc_gap, gc_sd=0.07) if gc_gap else None
            table = deme.enrich(positives, negatives, database=JASPAR, seed=seed)
            found_count += table["significant"][table["motif"] == CTCF_ID].item()
        control = f"negatives of {gc_gap:.0%} less GC" if gc_gap else "shuffles"
        summary = f"found in {found_count} of {arguments.runs}"
        print(f"{site_count} sites in {count} positives, against {control}: {summary}", flush=True)


def measure_chip_ranks(arguments, directory):
    """Print the rank of each set's factor, or of a motif that is near-identical to it."""
    ranks, set_directory = {}, Path(os.environ["DEME_DATA"], "sets")
    for name in select_names(sorted(path.name for path in set_directory.glob("chip_*")), arguments):
        known = deme.read_motifs(set_directory / name / "known.meme")
        known_groups, groups = np.split(group_similar([*known, *JASPAR]), [len(known)])
        correct_ids = {JASPAR[index].name for index in np.flatnonzero(np.isin(groups, known_groups))}
        paths = [set_directory / name / f"{label}.fa.gz" for label in ("pos", "neg")]
        positives, negatives = (
            write_fasta(deme.read_sequences(path), directory / path.stem) if path.exists() else None
            for path in paths
        )
        orders = {"deme": deme.enrich(positives, negatives, database=JASPAR)["motif"].tolist()}
        if SEA:
            orders["SEA"] = run_sea(positives, negatives, directory)[1]
        cells = []
        for tool, order in orders.items():
            rank = next((rank for rank, motif_id in enumerate(order, 1) if motif_id in correct_ids), np.inf)
            ranks.setdefault(tool, []).append(rank)
            cells.append(f"{tool} {rank} ({MOTIFS_BY_ID[order[0]].alias})")
        print(f"{name:28}", *cells, sep="  ", flush=True)
    for tool, values in ranks.items():
        first_count, top_count = (np.sum(np.array(values) <= limit) for limit in (1, 5))
        print(f"{tool}: first in {first_count} of {len(values)} sets, among the first five in {top_count}")


def measure_speed(arguments, directory):
    """Print the CPU seconds and memory of the whole command with JASPAR, on one thread."""
    peaks, rng = read_real_sequences("large/FOXA1_43k.fa.gz"), np.random.default_rng(0)
    modes = {
        "default": [],
        "direction": ["--direction", "both"],
        "score": ["--score", "score"],
        "group": ["--group", "class"],
    }
    for count in 200, 2000, 20_000:
        sequences, scores = generate_confounded_scores(rng, peaks[:count])
        fasta_path, table_path = write_fasta(sequences, directory / "peaks.fa"), directory / "peaks.tsv"
        columns = {"sequence": sequences, "score": scores, "class": rng.choice([*"abcde"], count)}
        deme.Table(columns).save(table_path)
        for mode, flags in modes.items():
            if select_names([name := f"{count} sequences, {mode}"], arguments):
                path = table_path if mode in ("score", "group") else fasta_path
                run = time_command([*DEME, "enrich", path, *flags, "--threads", 1])
                peer = f", SEA {run_sea(path, None, directory)[0]:.2f} s" if SEA and not flags else ""
                print(f"{name:28} {run.cpu:.2f} s, {run.megabytes:.0f} MB{peer}", flush=True)


def main():
    parts = {
        "null": measure_false_positives,
        "power": measure_power,
        "chip": measure_chip_ranks,
        "speed": measure_speed,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=200, help="simulations per kind")
    parser.add_argument("--counts", type=int, nargs="+", default=[20, 60, 300, 600], help="null set sizes")
    parser.add_argument("--direction", choices=["enriched", "depleted", "both"], help="for the null kinds")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as directory:
        parts[arguments.part](arguments, Path(directory))


if __name__ == "__main__":
    main()
