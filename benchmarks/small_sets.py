"""Write small data sets in which known motifs are planted in yeast sequence, for accuracy.py to score.

    DEME_DATA=DIRECTORY python benchmarks/small_sets.py OUTPUT_DIRECTORY [--seed 1] [--count 120] [--streme]
    DEME_DATA=OUTPUT_DIRECTORY python benchmarks/accuracy.py motifs

Kinds:
  promoter  positives of 500 bases with uniformly placed sites, and 300 negatives
  summit    positives of 100 bases with sites near the center, and no negatives
"""

import argparse
import gzip
import os
import tempfile
from pathlib import Path

import numpy as np
from motif_scoring import read_meme
from peers import run_peer, write_fasta

import deme

BASES = np.array(list("ACGT"))
POSITIVE_COUNTS = (20, 40, 80)
SITE_FRACTIONS = (0.3, 0.5, 0.8)
NEGATIVE_COUNT = 300
SEQUENCE_LENGTHS = {"promoter": 500, "summit": 100}
SUMMIT_OFFSET_SD = 12


def read_genome(path):
    lines = gzip.decompress(path.read_bytes()).decode().upper().splitlines()
    return "".join(line for line in lines if not line.startswith(">"))


def plant_site(sequence: str, matrix: np.ndarray, kind: str, rng: np.random.Generator) -> str:
    matrix = matrix[::-1, ::-1] if rng.random() < 0.5 else matrix
    site = "".join(rng.choice(BASES, p=column) for column in matrix)
    last_start = len(sequence) - len(site)
    if kind == "summit":
        start = int(np.clip(rng.normal(last_start / 2, SUMMIT_OFFSET_SD), 0, last_start))
    else:
        start = int(rng.integers(last_start + 1))
    return sequence[:start] + site + sequence[start + len(site) :]


def write_compressed_fasta(path: Path, sequences: list[str]) -> None:
    text = "".join(f">s{index}\n{sequence}\n" for index, sequence in enumerate(sequences))
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def write_set(directory: Path, kind: str, genome: str, matrix: np.ndarray, rng: np.random.Generator) -> None:
    length, positive_count = SEQUENCE_LENGTHS[kind], int(rng.choice(POSITIVE_COUNTS))
    starts = length * rng.choice(len(genome) // length, positive_count + NEGATIVE_COUNT, replace=False)
    sequences = [genome[start : start + length] for start in starts]
    for index in range(round(positive_count * rng.choice(SITE_FRACTIONS))):
        sequences[index] = plant_site(sequences[index], matrix, kind, rng)
    directory.mkdir(parents=True)
    write_compressed_fasta(directory / "pos.fa.gz", list(rng.permutation(sequences[:positive_count])))
    if kind == "promoter":
        write_compressed_fasta(directory / "neg.fa.gz", sequences[positive_count:])
    rows = "".join(" ".join(f"{value:.4f}" for value in column) + "\n" for column in matrix)
    header = (
        f"MEME version 4\n\nALPHABET= ACGT\n\nMOTIF planted\nletter-probability matrix: w= {len(matrix)}\n"
    )
    (directory / "known.meme").write_text(header + rows)


def run_streme(set_directory, output_path):
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        positives, negatives = (
            write_fasta(deme.read_sequences(path), Path(directory, path.stem)) if path.exists() else None
            for path in (set_directory / "pos.fa.gz", set_directory / "neg.fa.gz")
        )
        run_peer("STREME", positives, negatives, output_path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=120, help="number of sets")
    parser.add_argument("--streme", action="store_true", help="also store the motifs that STREME finds")
    arguments = parser.parse_args()
    data_directory, output_directory = Path(os.environ["DEME_DATA"]), arguments.output_directory

    rng, genome = np.random.default_rng(arguments.seed), read_genome(data_directory / "genome/yeast.fa.gz")
    matrices = [read_meme(path)[0] for path in sorted(data_directory.glob("sets/*/known.meme"))]
    rows = ["name\tkind\talphabet"]
    for index in range(arguments.count):
        kind = list(SEQUENCE_LENGTHS)[index % len(SEQUENCE_LENGTHS)]
        name = f"{kind}_{index}"
        write_set(output_directory / "sets" / name, kind, genome, matrices[rng.integers(len(matrices))], rng)
        rows.append(f"{name}\t{kind}\tdna")
        if arguments.streme:
            run_streme(output_directory / "sets" / name, output_directory / "peers/streme" / f"{name}.meme")
    (output_directory / "peers").mkdir(exist_ok=True)
    (output_directory / "sets.tsv").write_text("\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
