"""Measures of motif accuracy, in NumPy: similarity to a known motif, and AUROC on test sequences."""

import gzip
from pathlib import Path

import numpy as np

RESIDUES = {"dna": "ACGT", "rna": "ACGU", "protein": "ACDEFGHIKLMNPQRSTVWY"}
MIN_RECOVERY_SIMILARITY = 0.75
PSEUDOCOUNT = 1e-3


def read_meme(path: Path) -> list[np.ndarray]:
    """Return the matrices of a MEME file. Parsing and scoring here are independent of the package."""
    motifs = []
    for block in path.read_text().split("letter-probability matrix")[1:]:
        rows = []
        for line in block.splitlines()[1:]:
            try:
                row = [float(field) for field in line.split()]
            except ValueError:
                break
            if row:
                rows.append(row)
            elif rows:
                break
        matrix = np.array(rows) + PSEUDOCOUNT
        motifs.append(matrix / matrix.sum(1, keepdims=True))
    return motifs


def read_padded(path: Path, alphabet: str) -> np.ndarray:
    """Return one row of residue codes per sequence. The alphabet size is the code of padding and unknowns."""
    residues = RESIDUES[alphabet]
    codes = np.full(256, len(residues), np.uint8)
    codes[list(residues.encode())] = range(len(residues))
    if len(residues) == 4:
        codes[list(b"TU")] = 3
    records = gzip.decompress(path.read_bytes()).upper().split(b"\n>")
    sequences = [record.partition(b"\n")[2].replace(b"\n", b"") for record in records]
    padded = np.full((len(sequences), max(map(len, sequences))), len(residues), np.uint8)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = codes[np.frombuffer(sequence, np.uint8)]
    return padded


def get_strands(motif: np.ndarray, alphabet: str) -> list[np.ndarray]:
    return [motif, motif[::-1, ::-1]] if alphabet == "dna" else [motif]


def estimate_background(directory: Path, alphabet: str) -> np.ndarray:
    """Return uniform frequencies or, for protein, those of the training negatives (else positives)."""
    if alphabet != "protein":
        return np.full(4, 0.25)
    codes = read_padded(min(directory.glob("???.fa.gz")), alphabet)
    counts = np.bincount(codes.ravel(), minlength=21)[:20] + 1
    return counts / counts.sum()


def score_sequences(ratios: np.ndarray, padded: np.ndarray, alphabet: str) -> dict[str, np.ndarray]:
    """Return the mean ("sum") and the maximum ("best") of the odds of each sequence's windows."""
    width, size = ratios.shape
    padded = np.pad(padded, ((0, 0), (0, max(0, width - padded.shape[1]))), constant_values=size)
    window_count = padded.shape[1] - width + 1
    odds = []
    for strand in get_strands(ratios, alphabet):
        table = np.c_[strand, np.zeros(width)]
        product = np.ones((len(padded), window_count))
        for column in range(width):
            product *= table[column][padded[:, column : column + window_count]]
        odds.append(product)
    windows = np.hstack(odds)
    return {"sum": windows.sum(1) / np.maximum((windows > 0).sum(1), 1), "best": windows.max(1)}


def compute_auroc(positives: np.ndarray, negatives: np.ndarray) -> float:
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return float(below.mean() / 2 / len(ordered))


def compute_similarity(found: np.ndarray, known: np.ndarray, alphabet: str) -> float:
    """Return the correlation at the best ungapped alignment. Overhangs are aligned to uniform columns."""
    target = known - 1 / known.shape[1]
    best = 0.0
    for strand in get_strands(found - 1 / found.shape[1], alphabet):
        columns = strand @ target.T
        overlap = max(np.trace(columns, shift) for shift in range(1 - len(strand), len(target)))
        best = max(best, overlap / np.linalg.norm(strand) / np.linalg.norm(target))
    return best


def score_motif_files(directory: Path, alphabet: str, paths: list[Path]) -> list[dict[str, float]]:
    """Return the measures of each MEME file on the data set in `directory`. No motif scores as chance."""
    test_sets = {
        path.name.removeprefix("test_").removesuffix(".fa.gz"): read_padded(path, alphabet)
        for path in directory.glob("test_*.fa.gz")
    }
    known = read_meme(directory / "known.meme") if (directory / "known.meme").exists() else []
    background = estimate_background(directory, alphabet)
    results = []
    for path in paths:
        motifs = read_meme(path)[:3] if path.exists() else []
        measures = {}
        if known:
            similarities = [
                max(compute_similarity(motif, target, alphabet) for target in known) for motif in motifs
            ]
            measures["match"] = max(similarities, default=0.0)
            measures["first"] = float(max(similarities[:1], default=0.0) >= MIN_RECOVERY_SIMILARITY)
            measures["top3"] = float(measures["match"] >= MIN_RECOVERY_SIMILARITY)
        scores = {
            name: score_sequences(motifs[0] / background, padded, alphabet)
            for name, padded in test_sets.items()
            if motifs
        }
        for name in sorted(test_sets.keys() - {"pos"}):
            for mode in ("sum", "best"):
                auroc = compute_auroc(scores["pos"][mode], scores[name][mode]) if motifs else 0.5
                measures[f"{name}/{mode}"] = auroc
        results.append(measures)
    return results
