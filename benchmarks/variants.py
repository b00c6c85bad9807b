"""Benchmark `deme variants`: DEME_DATA=DIRECTORY python benchmarks/variants.py [agreement] [speed]

agreement: `delta` against the measured effects of dsQTLs in lymphoblastoid cells, and the scores against a
    plain NumPy reference.
speed: a million random variants of the yeast genome with 100 motifs, against `deme scan` on the windows of
    both alleles, on one thread.
"""

import csv
import gzip
import io
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import DEME, time_command, write_fasta
from scipy.stats import spearmanr

import deme
from deme.core.alphabets import DNA
from deme.scanning import log_odds

# Factors that are known to open chromatin in lymphoblastoid cells.
FACTORS = ["CTCF", "RELA", "SPI1", "IRF4", "EBF1", "RUNX3", "BATF"]
VARIANT_COUNT, MOTIF_COUNT, INDEL_FRACTION = 1_000_000, 100, 0.1


def score_snv_allele(matrix, sequence, position):
    """Return the best score, on either strand, of the windows that cover the 1-based `position`."""
    codes = DNA.encode(sequence[max(position - len(matrix), 0) : position + len(matrix) - 1])
    windows, columns = np.lib.stride_tricks.sliding_window_view(codes, len(matrix)), np.arange(len(matrix))
    return max(oriented[columns, windows].sum(1).max() for oriented in (matrix, matrix[::-1, ::-1]))


def measure_agreement(data, directory):
    with gzip.open(data / "variants/dsQTL_LCL/data.tsv.gz", "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    genome = write_fasta([row["ref_sequence"] for row in rows], directory / "windows.fa")
    calls = "".join(
        f"{index}\t{row['position']}\t.\t{row['ref']}\t{row['alt']}\n" for index, row in enumerate(rows)
    )
    matrices = {motif.name: log_odds(motif) for motif in deme.read_motifs("jaspar:vertebrates")}
    print(f"{len(rows):,} dsQTLs")
    for title, factors in [
        *((factor, factor) for factor in FACTORS),
        ("all of these", FACTORS),
        ("JASPAR", None),
    ]:
        table = deme.variants("jaspar:vertebrates", io.StringIO(calls), genome, motif=factors)
        indices = table["chromosome"].astype(int)
        max_error = max(
            abs(
                score
                - score_snv_allele(
                    matrices[name], rows[index][f"{allele}_sequence"], int(rows[index]["position"])
                )
            )
            for allele in ("ref", "alt")
            for index, name, score in zip(indices, table["motif"], table[f"{allele}_score"], strict=True)
        )
        # Each variant counts once, with its largest change.
        order = np.argsort(-abs(table["delta"]), kind="stable")
        indices, first_rows = np.unique(indices[order], return_index=True)
        deltas, effects = (
            table["delta"][order[first_rows]],
            np.array([float(rows[i]["effect"]) for i in indices]),
        )
        print(
            f"  {title:<13} {len(indices):>5,} variants, same sign {np.mean(deltas * effects > 0):.1%}, "
            f"Spearman {spearmanr(deltas, effects).statistic:.2f}, largest score error {max_error:.0e} bits"
        )


def measure_speed(data, directory):
    rng, sequences = np.random.default_rng(0), deme.read_sequences(data / "genome/yeast.fa.gz")
    known_motifs = deme.read_motifs("jaspar:vertebrates")
    motifs = [known_motifs[index] for index in rng.permutation(len(known_motifs))[:MOTIF_COUNT]]
    motif_path, flank = directory / "motifs.meme", max(motif.width for motif in motifs) - 1
    deme.write_motifs(motifs, motif_path)
    genome, calls, windows = write_fasta(sequences, directory / "genome.fa"), [], []
    for index, chromosome in enumerate(sequences):
        count = round(VARIANT_COUNT * len(chromosome) / len(sequences.codes))
        starts = np.sort(rng.choice(len(chromosome) - 200, count, replace=False)) + 100
        for start, kind in zip(starts.tolist(), rng.random(count).tolist(), strict=True):
            ref, alt = chromosome[start], "CGTA"["ACGT".find(chromosome[start])]
            if kind < INDEL_FRACTION:
                ref, alt = (
                    (chromosome[start : start + 4], ref) if kind < INDEL_FRACTION / 2 else (ref, ref + "GAT")
                )
            calls.append(f"{index}\t{start + 1}\trs{len(calls)}\t{ref}\t{alt}\t.\tPASS\t.\n")
            left, right = (
                chromosome[start - flank : start],
                chromosome[start + len(ref) : start + len(ref) + flank],
            )
            windows += [left + ref + right, left + alt + right]
    scan = time_command(
        [*DEME, "scan", motif_path, write_fasta(windows, directory / "windows.fa"), "--threads", 1]
    )
    print(f"deme scan, {len(windows):,} windows: {scan.cpu:.1f} s, {scan.megabytes:.0f} MB")
    for count in len(calls), len(calls) // 10:
        (path := directory / "calls.vcf").write_text("".join(calls[:count]))
        run = time_command([*DEME, "variants", motif_path, path, "-g", genome, "--threads", 1])
        ratio = f", {run.cpu / scan.cpu:.2f} times deme scan" * (count == len(calls))
        print(f"deme variants, {count:,} variants: {run.cpu:.1f} s, {run.megabytes:.0f} MB{ratio}")


if __name__ == "__main__":
    sections = {"agreement": measure_agreement, "speed": measure_speed}
    with tempfile.TemporaryDirectory() as temporary_directory:
        for section in sys.argv[1:] or sections:
            sections[section](Path(os.environ["DEME_DATA"]), Path(temporary_directory))
