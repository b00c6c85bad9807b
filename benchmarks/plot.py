"""Draw accuracy against time for the ChIP-seq sets, from the outputs of two benchmarks:

python benchmarks/find.py jobs --only "2,000 x 101" --output times.json
python benchmarks/accuracy.py motifs --only chip --output accuracy.json
python benchmarks/plot.py times.json accuracy.json
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt

JOB = "ChIP-seq, 2,000 x 101"
MEASURE_LABELS = {"real/sum": "AUROC on test peaks", "match": "Correlation with the known motif"}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("times", type=Path)
parser.add_argument("accuracy", type=Path)
parser.add_argument("--output", default=Path(__file__).parents[1] / "docs/images/accuracy_and_time.png")
arguments = parser.parse_args()
seconds_by_tool = json.loads(arguments.times.read_text())[JOB]
means = json.loads(arguments.accuracy.read_text())["chip"]

figure, panels = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
for axes, (measure, label) in zip(panels, MEASURE_LABELS.items(), strict=True):
    for index, (tool, seconds) in enumerate(sorted(seconds_by_tool.items(), key=lambda item: item[1])):
        accuracy = means[measure][tool.lower()]
        axes.plot(seconds, accuracy, "o", color="#0072b2" if tool == "deme" else "#666666")
        offset = (0, 6 if index % 2 else -14)  # Labels alternate sides, so that neighbors do not overlap.
        axes.annotate(tool, (seconds, accuracy), xytext=offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Seconds for 2,000 peaks", ylabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.2)
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(arguments.output, dpi=130)
