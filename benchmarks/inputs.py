"""Time reading sequences, and extracting peaks from a simulated genome, against the installed peers.

    DEME_DATA=directory python benchmarks/inputs.py [genome size in Mb, default 3000]

Each figure is the best CPU time of three fresh processes. Python readers are timed after their imports,
and bedtools as a whole. The simulated files are written to the temporary directory and then deleted.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

PEAK_COUNT = 50_000
CHROMOSOME_COUNT = 24
LINE_WIDTH = 60
# Each reader is a module to import, and a statement that leaves all the sequences of `path` in memory.
READERS = {
    "deme": ("deme.io.sequence_loader", "deme.io.sequence_loader.read_sequences(path)"),
    "dnaio": ("dnaio", "[record.sequence for record in dnaio.open(path)]"),
    "needletail": ("needletail", "[record.seq for record in needletail.parse_fastx_file(path)]"),
    "pyfastx": ("pyfastx", "[record[1] for record in pyfastx.Fastx(path)]"),
}
TABLE_READERS = {
    "deme": (
        "deme.io.sequence_loader",
        "loader = deme.io.sequence_loader\n"
        "loader.read_sequence_sets(path, None, loader.InputOptions(score='score'))",
    ),
    "pandas": ("pandas", "pandas.read_table(path)"),
}
EXTRACTORS = {
    "deme": ("deme.io.sequence_loader", "deme.io.sequence_loader.read_sequences(path, genome=genome)"),
    "deme, with matched negatives": (
        "deme.io.sequence_loader",
        "loader = deme.io.sequence_loader\n"
        "loader.read_sequence_sets(path, None, loader.InputOptions(genome=genome))",
    ),
    "pyfaidx": (
        "pyfaidx",
        "fasta = pyfaidx.Fasta(genome, as_raw=True)\n"
        "[fasta[name][int(start) : int(end)] for name, start, end in map(str.split, open(path))]",
    ),
}
TIMER = """
import resource, sys, time, {module}
path, genome = sys.argv[1:]
start = time.process_time()
{statement}
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def time_python(module: str, statement: str, path: Path, genome: Path | None) -> tuple[float, float]:
    command = [sys.executable, "-c", TIMER.format(module=module, statement=statement), str(path), str(genome)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    seconds, memory = subprocess.check_output(command, env=environment).split()
    return float(seconds), int(memory)


def time_bedtools(peaks: Path, genome: Path) -> tuple[float, float]:
    command = ["bedtools", "getfasta", "-fi", str(genome), "-bed", str(peaks)]
    usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def compare_tools(tools: dict[str, tuple[str, str]], path: Path, genome: Path | None = None) -> None:
    results = {
        name: min(time_python(module, statement, path, genome) for _ in range(3))
        for name, (module, statement) in tools.items()
        if find_spec(module)
    }
    if genome and shutil.which("bedtools"):
        results["bedtools getfasta"] = min(time_bedtools(path, genome) for _ in range(3))
    print(path.name)
    for name, (seconds, memory) in results.items():
        megabytes = memory / (1e6 if sys.platform == "darwin" else 1e3)
        print(
            f"  {name:30}{seconds:8.3f} s{seconds / results['deme'][0]:7.1f}x{megabytes:7.0f} MB", flush=True
        )


def generate_lines(rng: np.random.Generator, count: int, width: int) -> list[bytes]:
    residues = rng.bytes(count * width).translate(b"ACGT" * 64)
    return [residues[start : start + width] for start in range(0, len(residues), width)]


def simulate_reads(path: Path, count: int, rng: np.random.Generator) -> None:
    template = b"@read%d\n%s\n+\n" + b"I" * 100 + b"\n" if path.suffix == ".fq" else b">read%d\n%s\n"
    with path.open("wb") as file:
        for first in range(0, count, 10_000):
            file.writelines(template % pair for pair in enumerate(generate_lines(rng, 10_000, 100), first))


def simulate_scored_table(path: Path, count: int, rng: np.random.Generator) -> None:
    with path.open("wb") as file:
        file.write(b"name\tsequence\tscore\n")
        for first in range(0, count, 10_000):
            rows = zip(
                range(first, first + 10_000),
                generate_lines(rng, 10_000, 100),
                rng.normal(size=10_000),
                strict=True,
            )
            file.writelines(b"read%d\t%s\t%.5f\n" % row for row in rows)


def simulate_genome(path: Path, chromosomes: int, bases: int, rng: np.random.Generator) -> int:
    """Write an indexed genome that repeats one random block, and return the length of its chromosomes."""
    block = b"\n".join(generate_lines(rng, 20_000, LINE_WIDTH)) + b"\n"
    block_count = max(round(bases / chromosomes / (20_000 * LINE_WIDTH)), 1)
    length, index = block_count * 20_000 * LINE_WIDTH, ""
    with path.open("wb") as file:
        for number in range(1, chromosomes + 1):
            file.write(b">chr%d\n" % number)
            index += f"chr{number}\t{length}\t{file.tell()}\t{LINE_WIDTH}\t{LINE_WIDTH + 1}\n"
            file.writelines([block] * block_count)
    Path(f"{path}.fai").write_text(index)
    return length


def main() -> None:
    rng = np.random.default_rng(0)
    if data := os.environ.get("DEME_DATA"):
        for path in sorted(Path(data, "large").glob("*.fa.gz")):
            compare_tools(READERS, path)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        for count, suffix in (10_000, "fa"), (100_000, "fa"), (1_000_000, "fa"), (1_000_000, "fq"):
            simulate_reads(path := directory / f"{count}_reads.{suffix}", count, rng)
            compare_tools(READERS, path)
        simulate_scored_table(path := directory / "1000000_scored.tsv", 1_000_000, rng)
        compare_tools(TABLE_READERS, path)
        simulate_genome(path := directory / "250_Mb_record.fa", 1, 250_000_000, rng)
        compare_tools(READERS, path)
        genome, peaks = directory / "genome.fa", directory / f"{PEAK_COUNT}_peaks.bed"
        length = simulate_genome(genome, CHROMOSOME_COUNT, int((sys.argv[1:] or ["3000"])[0]) * 10**6, rng)
        positions = zip(
            rng.integers(1, CHROMOSOME_COUNT + 1, PEAK_COUNT),
            rng.integers(0, length - 200, PEAK_COUNT),
            strict=True,
        )
        peaks.write_text("".join(f"chr{number}\t{start}\t{start + 200}\n" for number, start in positions))
        compare_tools(EXTRACTORS, peaks, genome)


if __name__ == "__main__":
    main()
