"""A simulated genome, and helpers shared by the tests of regions and genes."""

from collections import Counter

import numpy as np

from deme.core.alphabets import get_alphabet
from deme.genome.region_loader import RegionLoader


def generate_chromosome(rng, block_count):
    """Return blocks of 500 bases, each with its own GC fraction."""
    gc_fractions = rng.uniform(0.25, 0.7, block_count).repeat(500)
    codes = 2 * (rng.random(len(gc_fractions)) < gc_fractions) + rng.integers(0, 2, len(gc_fractions))
    return np.frombuffer(b"ATCG", np.uint8)[codes].tobytes().decode()


_rng = np.random.default_rng(0)
CHR1 = generate_chromosome(_rng, 1600)
CHR2 = generate_chromosome(_rng, 2) + "N" * 20_000 + generate_chromosome(_rng, 2).lower()
CHROMOSOMES = {"chr1": CHR1, "chr2": CHR2, "chrM": "ACGTTGCA" * 8}


def write_fasta(path, chromosomes=CHROMOSOMES, line_length=60, newline="\n", index=False):
    text, index_text = "", ""
    for name, bases in chromosomes.items():
        text += f">{name} simulated{newline}"
        index_text += f"{name}\t{len(bases)}\t{len(text)}\t{line_length}\t{line_length + len(newline)}\n"
        text += "".join(
            bases[start : start + line_length] + newline for start in range(0, len(bases), line_length)
        )
    path.write_bytes(text.encode())
    if index:
        path.with_name(path.name + ".fai").write_text(index_text)
    return path


def load_regions(content, genome, source="regions", alphabet=None, **options):
    """Return the resolved regions and their sequences."""
    with RegionLoader(genome, alphabet=alphabet and get_alphabet(alphabet), **options) as loader:
        resolved = loader.load_regions(content, source)
        (batch,) = resolved.extract_batches(np.inf)
        return resolved, batch.encode_sequences(loader.alphabet or get_alphabet("dna"), False)


def get_intervals(sequences):
    regions = sequences.regions
    strands = ["-" if reverse else "+" for reverse in regions.reverse]
    return list(zip(regions.starts.tolist(), regions.ends.tolist(), strands, strict=True))


def get_dna(sequences):
    return [text.replace("U", "T") for text in sequences]


def count_notes(sequences):
    counts = Counter()
    for note in sequences.notes:
        counts[note.kind] += note.times
    return counts
