"""Time `deme find --motifs 3` against the peers on PATH. DEME_DATA must name the directory of data sets.

Sections:
  peng      the whole command, with its report, against PEnG on large sets
  homer     the call deme.find against HOMER at one motif length, on the DNA jobs and the yeast sets
  startup   the whole command on small sets, over `python -c "import numpy"`
  threads   the call on two threads against one
  enrich    deme.enrich with JASPAR on 20,000 peaks, over deme.find on them
  jobs      every job against every peer (STREME takes minutes)
  commands  the other commands

Runs use one thread unless stated. Each time is the minimum of the repeats; a slow peer runs once.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from peers import DEME, PEERS, Run, run_peer, time_command, write_fasta

import deme

MAX_REPEATED_PEER_SECONDS = 2


def get_set_paths(name):
    return f"sets/{name}/pos.fa.gz", f"sets/{name}/neg.fa.gz"


JOBS = {
    "ChIP-seq, 43,000 x 101": ("large/FOXA1_43k.fa.gz", None),
    "ChIP-seq, 10,000 x 101": ("large/YY1_10k.fa.gz", None),
    "SELEX, 80,000 + 100,000 x 20": ("large/USF1_selex_80k.fa.gz", "large/USF1_selex_library.fa.gz"),
    "ChIP-seq, 2,000 x 101": ("sets/chip_GATA1_K562/pos.fa.gz", None),
    "ChIP-seq, 750 + 2,000 x 500": get_set_paths("chip_STAT6_mouse"),
    "CLIP, 2,000 + 2,000 x 101": get_set_paths("clip_QKI"),
    "promoters, 110 + 300 x 700": get_set_paths("harbison_rebuilt_RAP1"),
    "promoters, 36 + 300 x 650": get_set_paths("harbison_rebuilt_INO2"),
    "crp0, 18 x 105": ("classic/crp0.fa.gz", None),
    "phosphosites, 951 + 2,000 x 15": get_set_paths("kinase_PKA"),
    "proteins, 45 x 640": ("classic/PCNA_partners.fa.gz", None),
}


class Benchmark:
    """The sections. Each prints one line per job, and adds its seconds to `results[job][tool]`."""

    def __init__(self, arguments, directory):
        self.arguments, self.directory = arguments, directory
        self.data_directory = Path(os.environ["DEME_DATA"])
        self.results = {}
        cache_path = arguments.peer_times
        self.peer_runs = json.loads(cache_path.read_text()) if cache_path and cache_path.exists() else {}

    def get_seconds(self, run):
        return run.cpu if self.arguments.cpu else run.seconds

    def prepare_jobs(self, names, jobs=JOBS):
        """Yield the name, alphabet and uncompressed FASTA paths of each selected job."""
        for name in names:
            if self.arguments.only and not any(text in name for text in self.arguments.only):
                continue
            sets = [path and deme.read_sequences(self.data_directory / path) for path in jobs[name]]
            paths = [
                sequences and write_fasta(sequences, self.directory / f"{role}.fa")
                for role, sequences in zip(("positives", "negatives"), sets, strict=True)
            ]
            yield name, sets[0].alphabet.name, paths

    def time_process(self, command):
        return min((time_command(command) for _ in range(self.arguments.repeats)), key=self.get_seconds)

    def time_find_command(self, positives, negatives):
        options = ["--motifs", 3, "--threads", 1, "-o", self.directory / "result"]
        return self.time_process(
            [*DEME, "find", positives, *options, *(["-n", negatives] if negatives else [])]
        )

    def time_call(self, function, *arguments, threads=1, **options):
        clock = time.process_time if self.arguments.cpu else time.perf_counter
        seconds = []
        for _ in range(max(self.arguments.repeats, 2)):  # The first call includes imports.
            start_time = clock()
            function(*arguments, threads=threads, **options)
            seconds.append(clock() - start_time)
        return min(seconds)

    def compare_with_peers(self, name, alphabet, paths, seconds, peers):
        """Print deme's `seconds` and each peer's time, and return the ratios of peer to deme."""
        line, ratios = f"{name:34} deme {seconds:6.3f} s", []
        for peer in peers:
            if peer not in PEERS:
                sys.exit(f"{peer} is not on PATH")
            if (key := f"{peer}: {name}") not in self.peer_runs:
                runs = [run_peer(peer, *paths, self.directory / "peer.txt", alphabet=alphabet)]
                if runs[0] is None:
                    continue
                if runs[0].seconds < MAX_REPEATED_PEER_SECONDS:
                    repeats = range(self.arguments.repeats - 1)
                    runs += [
                        run_peer(peer, *paths, self.directory / "peer.txt", alphabet=alphabet)
                        for _ in repeats
                    ]
                self.peer_runs[key] = min(runs, key=self.get_seconds)
                if self.arguments.peer_times:
                    self.arguments.peer_times.write_text(json.dumps(self.peer_runs, indent=1))
            run = Run(*self.peer_runs[key])
            self.results.setdefault(name, {"deme": seconds})[peer] = self.get_seconds(run)
            ratios.append(self.get_seconds(run) / seconds)
            line += f" | {peer} {self.get_seconds(run):6.3f} s, {run.megabytes:4.0f} MB, {ratios[-1]:5.2f}x"
        print(line, flush=True)
        return ratios

    def run_peng(self):
        for name, alphabet, paths in self.prepare_jobs(list(JOBS)[:3]):
            self.compare_with_peers(
                name, alphabet, paths, self.get_seconds(self.time_find_command(*paths)), ["PEnG"]
            )

    def run_homer(self):
        jobs, ratios = dict(list(JOBS.items())[1:]), []
        for line in (self.data_directory / "sets.tsv").read_text().splitlines():
            name, kind = line.split("\t")[:2]
            if kind == "yeast":
                paths = get_set_paths(name)
                jobs[f"yeast: {name}"] = [
                    path if (self.data_directory / path).exists() else None for path in paths
                ]
        for name, alphabet, paths in self.prepare_jobs(jobs, jobs):
            if alphabet == "dna":
                seconds = self.time_call(deme.find, *paths, motifs=3)
                ratios += self.compare_with_peers(name, alphabet, paths, seconds, ["HOMER"])
        ratios.sort()
        print(f"{len(ratios)} jobs: minimum {ratios[0]:.2f}x, median {ratios[len(ratios) // 2]:.2f}x")

    def run_startup(self):
        command = [sys.executable, "-c", "import numpy"]
        baseline = self.get_seconds(self.time_process(command))
        serial_baseline = self.get_seconds(self.time_process(["env", "OPENBLAS_NUM_THREADS=1", *command]))
        print(f"{'import numpy':34} {baseline:.3f} s ({serial_baseline:.3f} s with one BLAS thread)")
        for name, _, paths in self.prepare_jobs(list(JOBS)[6:]):
            seconds = self.get_seconds(self.time_find_command(*paths))
            print(f"{name:34} {seconds:.3f} s, {seconds / baseline:.2f}x", flush=True)

    def run_threads(self):
        for name, _, paths in self.prepare_jobs(JOBS):
            serial, parallel = (
                self.time_call(deme.find, *paths, motifs=3, threads=count) for count in (1, 2)
            )
            print(f"{name:34} {serial:.3f} s, {serial / parallel:.2f}x on 2 threads", flush=True)

    def run_enrich(self):
        peaks = list(deme.read_sequences(self.data_directory / "large/FOXA1_43k.fa.gz"))[:20_000]
        path = write_fasta(peaks, self.directory / "peaks.fa")
        find_seconds, enrich_seconds = (
            self.time_call(deme.find, path, motifs=3),
            self.time_call(deme.enrich, path),
        )
        print(
            f"enrich {enrich_seconds:.2f} s, find {find_seconds:.2f} s, {enrich_seconds / find_seconds:.1f}x"
        )

    def run_jobs(self):
        for name, alphabet, paths in self.prepare_jobs(list(JOBS)[1:]):
            run = self.time_find_command(*paths)
            self.compare_with_peers(name, alphabet, paths, self.get_seconds(run), PEERS)
            print(f"{'':34} {run.megabytes:.0f} MB; call {self.time_call(deme.find, *paths, motifs=3):.3f} s")

    def run_commands(self):
        peaks, genome, reads = (
            self.data_directory / path
            for path in ("genome/ABF1.narrowPeak", "genome/yeast.fa.gz", "large/FOXA1_43k.fa.gz")
        )
        result = self.directory / "result"
        commands = {
            "find, peaks and a gzipped yeast genome": [
                "find",
                peaks,
                "-g",
                genome,
                "--threads",
                1,
                "-o",
                result,
            ],
            "predict, 43,000 x 101": ["predict", result, reads, "--threads", 1],
            "scan, the yeast genome": ["scan", result, genome, "--threads", 1],
            "match, against JASPAR": ["match", result],
            "logo, to SVG": ["logo", result, "-o", self.directory / "logo.svg"],
            "--help": ["--help"],
        }
        for name, arguments in commands.items():
            print(
                f"deme {name:40} {self.get_seconds(self.time_process([*DEME, *arguments])):.3f} s", flush=True
            )


def main():
    sections = [name.removeprefix("run_") for name in vars(Benchmark) if name.startswith("run_")]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="+", choices=sections)
    parser.add_argument("--only", action="append", metavar="TEXT", help="only jobs whose name contains TEXT")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, for a machine under load")
    parser.add_argument(
        "--peer-times", type=Path, metavar="JSON", help="store the peers' times, and reuse them"
    )
    parser.add_argument("--output", type=Path, metavar="JSON", help="write the seconds, for plot.py")
    arguments = parser.parse_args()
    if arguments.cpu and "threads" in arguments.sections:
        parser.error("the section 'threads' needs wall time")
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(arguments, Path(directory))
        for section in arguments.sections:
            print(f"== {section}")
            getattr(benchmark, f"run_{section}")()
    if arguments.output:
        arguments.output.write_text(json.dumps(benchmark.results, indent=1))


if __name__ == "__main__":
    main()
