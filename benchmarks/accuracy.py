"""Score deme on real test data, beside the peers' stored results. DEME_DATA must name the data directory.

Sections:
  motifs    the first three motifs on each set of sets.tsv
              match: best correlation with the known matrix; first, top3: fraction with a correlation >= 0.75
              real, shuffled: the first motif's AUROC against those test negatives, by mean (sum) or best odds
  classify  AUROC of deme.predict, on the ChIP and CLIP sets that have real training negatives
  regress   Pearson r of deme.predict, on the sets in scored/

A scored set with two files is trained on the first and tested on the second. Otherwise every fourth row is
a test row. Each mean is followed by the standard error of its paired difference from deme.
"""

import argparse
import csv
import gzip
import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from motif_scoring import compute_auroc, score_motif_files

import deme

TEST_ROW_INTERVAL = 4


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def find_in_set(directory, **options):
    negatives = directory / "neg.fa.gz"
    return deme.find(directory / "pos.fa.gz", negatives if negatives.exists() else None, **options)


def evaluate_motifs(data_directory, is_selected):
    """Yield ``(kind, set name, tool, measure, value)``."""
    rows = read_rows(data_directory / "sets.tsv")
    for row in filter(lambda row: is_selected(row["kind"], row["name"]), rows):
        kind, name = row["kind"], row["name"]
        file_names = [f"{other['name']}.meme" for other in rows if other["kind"] == kind]
        paths = {
            peer.name: peer / f"{name}.meme"
            for peer in sorted((data_directory / "peers").iterdir())
            if peer.name != "trial" and any((peer / file_name).exists() for file_name in file_names)
        }
        set_directory = data_directory / "sets" / name
        with tempfile.TemporaryDirectory() as output_directory:
            find_in_set(set_directory, motifs=3, output=output_directory)
            paths = {"deme": Path(output_directory, "motifs.meme"), **paths}
            results = score_motif_files(set_directory, row["alphabet"], list(paths.values()))
        for tool, measures in zip(paths, results, strict=True):
            yield from ((kind, name, tool, measure, value) for measure, value in measures.items())


def add_peer_predictions(data_directory, kind, name, measure, value):
    yield kind, name, "deme", measure, value
    for row in read_rows(data_directory / "peers/prediction.tsv"):
        if row["set"] == name:
            yield kind, name, row["peer"], measure, float(row["value"])


def evaluate_classifiers(data_directory, is_selected):
    for row in read_rows(data_directory / "sets.tsv"):
        kind, name = row["kind"], row["name"]
        directory = data_directory / "sets" / name
        has_real_negatives = all((directory / f"{stem}.fa.gz").exists() for stem in ("neg", "test_real"))
        if kind in ("chip", "clip") and has_real_negatives and is_selected(kind, name):
            result = find_in_set(directory)
            tables = (deme.predict(result, directory / f"test_{stem}.fa.gz") for stem in ("pos", "real"))
            auroc = compute_auroc(*(table["probability"] for table in tables))
            yield from add_peer_predictions(data_directory, kind, name, "AUROC", auroc)


def evaluate_regressors(data_directory, is_selected):
    for directory in sorted((data_directory / "scored").iterdir()):
        kind = directory.name.split("_")[0]
        if not is_selected(kind, directory.name):
            continue
        tables = [read_rows(path) for path in sorted(directory.glob("*.tsv.gz"))]
        if len(tables) == 1:
            [rows] = tables
            tables = [
                [row for index, row in enumerate(rows) if index % TEST_ROW_INTERVAL],
                rows[::TEST_ROW_INTERVAL],
            ]
        training_sequences, test_sequences = ([row["sequence"] for row in rows] for rows in tables)
        training_scores, test_scores = (np.array([float(row["score"]) for row in rows]) for rows in tables)
        predictions = deme.predict(deme.find(training_sequences, score=training_scores), test_sequences)[
            "prediction"
        ]
        correlation = float(np.corrcoef(predictions, test_scores)[0, 1]) if np.ptp(predictions) else 0.0
        yield from add_peer_predictions(data_directory, kind, directory.name, "r", correlation)


def summarize_records(records):
    """Print each tool's means beside deme's on the same sets, and return them by kind, measure and tool."""
    values = defaultdict(lambda: defaultdict(dict))
    for kind, name, tool, measure, value in records:
        values[kind, measure][tool][name] = value
    means = defaultdict(dict)
    for (kind, measure), by_tool in values.items():
        print(f"{kind}, {measure}: {len(by_tool['deme'])} sets")
        means[kind][measure] = {}
        for tool, by_set in by_tool.items():
            pairs = np.array([(value, by_tool["deme"][name]) for name, value in by_set.items()])
            mean, deme_mean = pairs.mean(0)
            error = np.diff(pairs).std() / np.sqrt(max(len(pairs) - 1, 1))
            subset = f"; deme {deme_mean:.3f} on these {len(pairs)}" * (len(pairs) < len(by_tool["deme"]))
            print(f"  {tool:16}{mean:.3f} ({error:.3f}){subset}")
            means[kind][measure][tool] = mean
    return means


SECTIONS = {"motifs": evaluate_motifs, "classify": evaluate_classifiers, "regress": evaluate_regressors}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("--only", action="append", metavar="TEXT", help="only this kind, or names with TEXT")
    parser.add_argument("--each", action="store_true", help="also print deme's values for each set")
    parser.add_argument("--output", type=Path, metavar="JSON", help="write the means, for plot.py")
    arguments = parser.parse_args()

    def is_selected(kind, name):
        return not arguments.only or any(text == kind or text in name for text in arguments.only)

    records = list(SECTIONS[arguments.section](Path(os.environ["DEME_DATA"]), is_selected))
    for _, name, tool, measure, value in records if arguments.each else ():
        if tool == "deme":
            print(f"{name:34}{measure:16}{value:.3f}")
    means = summarize_records(records)
    if arguments.output:
        arguments.output.write_text(json.dumps(means, indent=1))


if __name__ == "__main__":
    main()
