"""Timing of deme, and of the other motif finders on PATH, as whole processes on one thread."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

import deme
from deme.dataset.sampling import build_dataset

PROGRAMS = {"STREME": "streme", "HOMER": "homer2", "PEnG": "peng_motif", "universalmotif": "umotif"}
PEERS = [name for name, program in PROGRAMS.items() if shutil.which(program)]
DEME = [sys.executable, "-m", "deme"]
# On Linux a child's peak memory starts at its parent's, so a small launcher process starts the command.
LAUNCHER = """
import os, sys, time
output_path, *command = sys.argv[1:]
flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
actions = [(os.POSIX_SPAWN_OPEN, fd, path, flags, 0o644) for fd, path in ((1, output_path), (2, os.devnull))]
start_time = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=actions), 0)
print(status, time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


class Run(NamedTuple):
    """Wall time and CPU time in seconds, and peak resident memory in MiB."""

    seconds: float
    cpu: float
    megabytes: float


def time_command(command, output=os.devnull, directory=None):
    """Run `command` in `directory` with its stdout in the file `output`, and return its `Run`."""
    launcher = [sys.executable, "-I", "-S", "-c", LAUNCHER, output, *map(str, command)]
    status, *measurements = subprocess.check_output(launcher, text=True, cwd=directory).split()
    if int(status):
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(int(status)), command)
    return Run(*map(float, measurements))


def write_fasta(sequences, path):
    path.write_text("".join(f">{number}\n{sequence}\n" for number, sequence in enumerate(sequences)))
    return path


def write_shuffles(path):
    """Write 3-mer shuffles of the sequences in `path`, for a peer that requires negatives."""
    options = {"both_strands": True, "shuffle_k": 3, "rng": Random(0), "threads": 1}
    data = build_dataset(deme.read_sequences(path), None, **options)[0].data
    return write_fasta(data.take(np.flatnonzero(~data.labels)).as_sequences(), path.with_suffix(".shuffled"))


def run_peer(name, positives, negatives, output, *, alphabet="dna", motifs=3, width=None):
    """Run a peer on FASTA files. Return its `Run`, or None if it does not support `alphabet`."""

    def format_options(value, *flags):
        return [item for flag in flags for item in (flag, value)] if value else []

    command = [PROGRAMS[name]]
    if name == "STREME":
        command += ["--p", positives, f"--{alphabet}", "--text", *format_options(negatives, "--n")]
        command += [*format_options(motifs, "--nmotifs"), *format_options(width, "--minw", "--maxw")]
    elif name == "universalmotif":
        command += ["find", "-s", positives, *format_options(negatives, "-b")]
        command += [
            *format_options(motifs, "--nmotifs"),
            *format_options(width, "--min-width", "--max-width"),
        ]
    elif alphabet != "dna":
        return None
    elif name == "HOMER":
        command += ["denovo", "-i", positives, "-b", negatives or write_shuffles(positives)]
        command += [*format_options(motifs, "-S"), "-len", width or 10]
    else:
        command += [positives, "-w", 8, "--threads", 1, "-o", output]
        return time_command(command + format_options(negatives, "--background-sequences"))
    # HOMER writes temporary files to its working directory.
    return time_command(command, Path(output).absolute(), Path(output).parent)


def read_significant_streme_motifs(path: Path):
    """Return the motifs in STREME's text output that have a p-value under 0.05."""
    p_values = re.findall(r"letter-probability matrix.* [PES]= *(\S+)", path.read_text())
    return [motif for motif, p in zip(deme.read_motifs(path), p_values, strict=True) if float(p) < 0.05]
