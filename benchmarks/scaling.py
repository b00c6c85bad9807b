"""Measure how time and memory grow with the input. Each run is a whole process on simulated DNA.

Sections:
  sequences  find on 10,000 to 1,000,000 sequences: with shuffles, with negatives and with scores
  record     find, scan and predict on one long record
  motifs     enrich on ten times the motifs; scan at ten times the width; the memory of scan on many motifs
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from peers import DEME, time_command

import deme

SEQUENCE_LENGTH = 100
SITE_PROBABILITIES = {b"CTGACGTTAGCA": 0.3, b"TAATTAGC": 0.2, b"GGCCATCTTG": 0.1}
ROW_CHUNK_SIZE = 50_000


def write_dna(
    path, row_count, site_probabilities, row_format=b">sequence_%(number)d\n%(sequence)b\n", header=b""
):
    """Write random rows with planted sites. A row's score is its site count plus standard normal noise."""
    rng = np.random.default_rng(len(site_probabilities))
    with path.open("wb") as file:
        file.write(header)
        for first_row in range(0, row_count, ROW_CHUNK_SIZE):
            count = min(ROW_CHUNK_SIZE, row_count - first_row)
            residues = rng.choice(np.frombuffer(b"ACGT", np.uint8), (count, SEQUENCE_LENGTH))
            scores = rng.normal(size=count)
            for site, probability in site_probabilities.items():
                rows = np.flatnonzero(rng.random(count) < probability)[:, None]
                starts = rng.integers(SEQUENCE_LENGTH - len(site), size=rows.shape)
                residues[rows, starts + np.arange(len(site))] = list(site)
                scores[rows] += 1
            for number, (row, score) in enumerate(zip(residues, scores, strict=True), first_row):
                file.write(row_format % {b"number": number, b"sequence": row.tobytes(), b"score": score})
    return path


def write_random_motifs(path, count, width):
    matrices = np.random.default_rng(0).dirichlet([0.3] * 4, (count, width))
    deme.write_motifs([deme.Motif(f"m{index}", matrix) for index, matrix in enumerate(matrices)], path)
    return path


def measure_command(title, arguments, thread_count, base_count=None):
    """Print and return the `Run` of a deme command."""
    run = time_command([*DEME, *arguments, "--threads", thread_count])
    line = f"{title:44}{run.seconds:7.2f} s wall{run.cpu:7.2f} s CPU{run.megabytes:7.0f} MiB"
    if base_count:
        line += (
            f"{run.cpu / base_count * 1e9:7.0f} ns/base{run.megabytes * 2**20 / base_count:7.1f} bytes/base"
        )
    print(line, flush=True)
    return run


def measure_sequences(arguments, directory):
    """Bases are those of both sets. Shuffles count as one negative per positive."""
    for count in arguments.counts:
        positives = write_dna(directory / "positives.fa", count, SITE_PROBABILITIES)
        negatives = write_dna(directory / "negatives.fa", count, {})
        table = write_dna(
            directory / "scores.tsv",
            count,
            SITE_PROBABILITIES,
            b"%(sequence)b\t%(score).3f\n",
            b"sequence\tscore\n",
        )
        for title, inputs, set_count in (
            ("shuffles", [positives], 2),
            ("negatives", [positives, "-n", negatives], 2),
            ("scores", [table, "--score", "score"], 1),
        ):
            command = ["find", *inputs, "-o", directory / "result"]
            base_count = set_count * count * SEQUENCE_LENGTH
            measure_command(f"find, {count:,} with {title}", command, arguments.threads, base_count)


def measure_record(arguments, directory):
    base_count, result = arguments.megabases * 1_000_000, directory / "result"
    row_count = base_count // SEQUENCE_LENGTH
    record = write_dna(
        directory / "record.fa", row_count, SITE_PROBABILITIES, b"%(sequence)b\n", b">record\n"
    )
    for command in ["find", record, "-o", result], ["scan", result, record], ["predict", result, record]:
        title = f"{command[0]}, one record of {arguments.megabases} Mb"
        measure_command(title, command, arguments.threads, base_count)


def measure_motifs(arguments, directory):
    sequences, threads = write_dna(directory / "sequences.fa", 2000, SITE_PROBABILITIES), arguments.threads
    motifs = directory / "motifs.meme"
    runs = []
    for count in 2000, 20_000:
        command = ["enrich", sequences, "--database", write_random_motifs(motifs, count, 10)]
        runs.append(measure_command(f"enrich, {count:,} motifs", command, threads))
    print(f"ten times the motifs: {runs[1].cpu / runs[0].cpu:.1f}x")
    short_record = write_dna(directory / "short.fa", 4, {}, b"%(sequence)b\n", b">record\n")
    measure_command("scan, 20,000 motifs on 400 bases", ["scan", motifs, short_record], threads)
    measure_command("scan, JASPAR at -p 1 on 400 bases", ["scan", "jaspar", short_record, "-p", 1], threads)
    runs, record = [], write_dna(directory / "record.fa", 10_000, {}, b"%(sequence)b\n", b">record\n")
    for width in 30, 300:
        command = ["scan", write_random_motifs(motifs, 100, width), record]
        runs.append(measure_command(f"scan, 100 motifs of width {width} on 1 Mb", command, threads))
    print(f"ten times the width: {runs[1].cpu / runs[0].cpu:.1f}x")


SECTIONS = {"sequences": measure_sequences, "record": measure_record, "motifs": measure_motifs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--megabases", type=int, default=250, help="length of the long record")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for section in arguments.sections:
            SECTIONS[section](arguments, Path(directory))
