"""Test AUROC of the whole model and of its first motif: DEME_DATA=DIRECTORY python benchmarks/classifier.py

The test negatives are of the same kind as the training negatives: real sequences or shuffles.
"""

import os
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import deme


def compute_test_aurocs(directory):
    negatives = directory / "neg.fa.gz" if (directory / "neg.fa.gz").exists() else None
    test_paths = [directory / f"test_{name}.fa.gz" for name in ("pos", "real" if negatives else "shuffled")]
    if not all(path.exists() for path in test_paths):
        return None
    result = deme.find(directory / "pos.fa.gz", negatives)
    if not result:
        return None
    tables = [deme.predict(result, path) for path in test_paths]
    labels = np.arange(sum(map(len, tables))) < len(tables[0])
    return [
        roc_auc_score(labels, np.concatenate([table[column] for table in tables]))
        for column in ("motif_1", "probability")
    ]


if __name__ == "__main__":
    for kind in "chip", "clip":
        directories = sorted(Path(os.environ["DEME_DATA"], "sets").glob(f"{kind}_*"))
        first, model = np.array([*filter(None, map(compute_test_aurocs, directories))]).T
        error = (model - first).std(ddof=1) / np.sqrt(len(first))
        print(f"{kind}, {len(first)} sets: first {first.mean():.3f}, all {model.mean():.3f} ± {error:.3f}")
