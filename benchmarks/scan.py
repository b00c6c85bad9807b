"""Time scanning on one thread: DEME_DATA=DIRECTORY python benchmarks/scan.py [peers] [width] [memory]

peers: `deme.scan` and `deme.score_matrix` on tiny, usual and tenfold inputs, beside MOODS and universalmotif
    if they are installed. Each tool starts from strings in memory, derives its thresholds for p = 1e-4 and
    lists the sites on both strands. MOODS gets short sequences joined by N, which is fastest for it.
width: the time at width 300 over that at width 30.
memory: the peak memory of the command with many motifs, and with every window as a site.
"""

import os
import sys
import tempfile
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from peers import DEME, time_command, write_fasta
lazy import MOODS.scan
lazy import MOODS.tools
lazy import universalmotif

import deme
from deme.core.alphabets import DNA, PROTEIN
from deme.notes import format_count
from deme.scanning import log_odds
from deme.simulation.planting import generate_sequences

P_VALUE = 1e-4
UNIFORM = [0.25] * 4


def measure_cpu_time(function):
    """Return the lowest CPU time in seconds of up to five calls, and the last result."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        start_time = time.process_time()
        result = function()
        times.append(time.process_time() - start_time)
    return min(times), result


def count_moods_sites(matrices, sequences):
    thresholds = [MOODS.tools.threshold_from_p(matrix, UNIFORM, P_VALUE) for matrix in matrices]
    scanner = MOODS.scan.Scanner(7)
    scanner.set_motifs(
        matrices + list(map(MOODS.tools.reverse_complement, matrices)), UNIFORM, thresholds * 2
    )
    return sum(len(hits) for sequence in sequences for hits in scanner.scan(sequence))


def count_universalmotif_sites(motifs, sequences):
    with warnings.catch_warnings(action="ignore"):
        return len(universalmotif.scan_sequences(motifs, sequences, pvalue=P_VALUE, nthreads=1))


def compare_job(title, motifs, sequences, directory):
    print(f"{title}, {format_count(len(motifs), 'motif')}")
    seconds, table = measure_cpu_time(partial(deme.scan, motifs, sequences, p_value=P_VALUE, threads=1))
    print(f"  deme.scan         {seconds:8.4f} s {len(table):>10,} sites")
    peers = {}
    if find_spec("MOODS"):
        joined = sequences if len(sequences) < 100 else ["N".join(sequences)]
        peers["MOODS"] = partial(count_moods_sites, [log_odds(motif).T.tolist() for motif in motifs], joined)
    if find_spec("universalmotif"):
        path = directory / "motifs.meme"
        deme.write_motifs([deme.Motif(m.name, 0.999 * m.probabilities + 0.00025) for m in motifs], path)
        peers["universalmotif"] = partial(
            count_universalmotif_sites, universalmotif.read_meme(path), sequences
        )
    for name, function in peers.items():
        peer_seconds, site_count = measure_cpu_time(function)
        print(f"  {name:<17} {peer_seconds:8.4f} s {site_count:>10,} sites {peer_seconds / seconds:6.1f}x")
    seconds, _ = measure_cpu_time(partial(deme.score_matrix, motifs, sequences, threads=1))
    print(f"  deme.score_matrix {seconds:8.4f} s", flush=True)


def compare_with_peers(rng, directory):
    genome = list(deme.read_sequences(Path(os.environ["DEME_DATA"], "genome", "yeast.fa.gz")))
    text = "".join(genome)
    peaks = [text[start : start + 100] for start in rng.integers(len(text) - 100, size=100_000)]
    # Narrower motifs cannot reach the p-value, so deme would skip them.
    known_motifs = [motif for motif in deme.read_motifs("jaspar") if motif.width >= 7]
    motifs = [known_motifs[index] for index in rng.permutation(len(known_motifs))]
    for title, sequences, motif_counts in (
        ("400 bases", [text[5000:5400]], (1, 1000)),
        ("10,000 x 100 bases", peaks[:10_000], (1, 100)),
        ("100,000 x 100 bases", peaks, (1, 100)),
        ("yeast genome", genome, (1, 100)),
    ):
        for motif_count in motif_counts:
            compare_job(title, motifs[:motif_count], sequences, directory)


def generate_motifs(rng, count, width, alphabet=DNA):
    matrices = rng.dirichlet(np.full(alphabet.size, 0.4), (count, width))
    return [deme.Motif(f"m{index}", matrix, alphabet) for index, matrix in enumerate(matrices)]


def measure_width_scaling(rng, directory):
    for alphabet, length in (DNA, 400), (DNA, 100_000), (DNA, 10_000_000), (PROTEIN, 1_000_000):
        sequences = deme.read_sequences(generate_sequences(rng, 1, length, alphabet.residues))
        narrow, wide = (
            measure_cpu_time(
                partial(deme.scan, generate_motifs(rng, 10, width, alphabet), sequences, threads=1)
            )[0]
            for width in (30, 300)
        )
        print(f"10 {alphabet.name} motifs x {length:,}: {narrow:.3f} s, {wide:.3f} s, {wide / narrow:.0f}x")


def measure_memory(rng, directory):
    sequences = write_fasta(generate_sequences(rng, 1, 400), directory / "400.fa")
    deme.write_motifs(generate_motifs(rng, 20_000, 12), directory / "20000.meme")
    for title, arguments in (
        ("20,000 motifs", [directory / "20000.meme", sequences]),
        ("JASPAR at -p 1", ["jaspar", sequences, "-p", 1]),
    ):
        run = time_command([*DEME, "scan", *arguments, "--threads", 1])
        print(f"{title}, 400 bases: {run.megabytes:.0f} MB, {run.cpu:.1f} s")


if __name__ == "__main__":
    sections = {"peers": compare_with_peers, "width": measure_width_scaling, "memory": measure_memory}
    with tempfile.TemporaryDirectory() as temporary_directory:
        for section in sys.argv[1:] or sections:
            sections[section](np.random.default_rng(0), Path(temporary_directory))
