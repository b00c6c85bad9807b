"""The simulated files that the manual's examples read."""

import numpy as np

import deme
from deme.core.alphabets import DNA, PROTEIN

SEQUENCE_COUNT = 260
ETS, GATA = "ACCGGAAGT", "AGATAAGAG"


def generate_centered(rng, length, consensus="", residues=DNA.residues, count=SEQUENCE_COUNT):
    """Return random sequences, 80% of them with `consensus` at the center. An x in it stays random."""
    rows = rng.choice(list(residues), (count, length))
    has_site = rng.random(count) < 0.8
    for position, residue in enumerate(consensus, (length - len(consensus)) // 2):
        if residue != "x":
            rows[has_site, position] = residue
    return ["".join(row) for row in rows]


def format_records(sequences, prefix="s"):
    return [f">{prefix}{number}\n{sequence}" for number, sequence in enumerate(sequences, 1)]


def generate_sequence_files(rng):
    def generate_phosphosites(consensus=""):
        return [f"{row[:7]}S{row[8:]}" for row in generate_centered(rng, 15, consensus, PROTEIN.residues)]

    def generate_proteins(consensus=""):
        return [row[rng.integers(20) :] for row in generate_centered(rng, 70, consensus, PROTEIN.residues)]

    return {
        "positives.fa": format_records(generate_centered(rng, 60, ETS)),
        "negatives.fa": format_records(generate_centered(rng, 60)),
        "promoters.fa": format_records(generate_centered(rng, 200, ETS, count=20)),
        "sites.fa": format_records(generate_centered(rng, 11, ETS)),
        "other_sites.fa": format_records(generate_centered(rng, 11)),
        "bound_rna.fa": format_records(generate_centered(rng, 60, "TACTAACA")),
        "unbound_rna.fa": format_records(generate_centered(rng, 60)),
        "regulated.txt": generate_phosphosites("RRxxxxx"),
        "unchanged.txt": generate_phosphosites(),
        "candidates.txt": generate_phosphosites()[:5],
        "partners.fa": format_records(generate_proteins("QxxLxxFF")),
        "other_proteins.fa": format_records(generate_proteins()),
    }


def generate_region_files(rng):
    """The genome has a peak every 400 bases: ETS sites on chr1, GATA sites on chr2, and none on chr3."""
    genome = ["".join(generate_centered(rng, 400, consensus)) for consensus in (ETS, GATA, "")]

    def format_regions(chromosome, other_columns):
        starts = range(140, 400 * SEQUENCE_COUNT, 400)
        return [f"{chromosome}\t{start}\t{start + 120}\t{other_columns}" for start in starts]

    def format_snv(position):
        ref = genome[0][position - 1]
        return f"chr1\t{position}\trs{position}\t{ref}\t{'A' if ref == 'T' else 'T'}"

    narrow_peak, stranded = ".\t0\t.\t1\t1\t1\t60", ".\t0\t+"
    return {
        "genome.fa": format_records([*genome, *generate_centered(rng, 200_000, count=1)], "chr"),
        "peaks.narrowPeak": format_regions("chr1", narrow_peak),
        "liver.narrowPeak": format_regions("chr1", narrow_peak),
        "kidney.narrowPeak": format_regions("chr2", narrow_peak),
        "peaks_by_cluster.bed": format_regions("chr1", "B cells") + format_regions("chr2", "T cells"),
        "clip_peaks.bed": format_regions("chr2", stranded),
        "calls.vcf": [
            "##fileformat=VCFv4.3",
            "#CHROM\tPOS\tID\tREF\tALT",
            *map(format_snv, range(200, 8000, 400)),
        ],
    }


def generate_gene_files(rng):
    """The listed genes are on chr1, where each promoter and each 3' UTR covers a peak of the genome."""
    genes = {
        f"Gene{number}_{index}": (f"chr{number}", 400 * index + 300)
        for number in (1, 3)
        for index in range(1, SEQUENCE_COUNT - 1, 2)
    }
    annotation = [
        f"{chromosome}\tsimulated\t{feature}\t{start + 1}\t{start + length}\t.\t+\t.\t"
        f'gene_id "{name}"; transcript_id "{name}.t1";'
        for name, (chromosome, start) in genes.items()
        for feature, length in (("exon", 400), ("CDS", 210))
    ]
    listed = [name for name, (chromosome, _) in genes.items() if chromosome == "chr1"]
    results = [f'"{name}",100,{rng.normal(2 * (name in listed)):.3f}' for name in genes]
    return {
        "genes.gtf": annotation,
        "genes.txt": listed,
        "expressed_genes.txt": list(genes),
        "deseq2_genes.csv": ['"","baseMean","log2FoldChange"', *results],
    }


def generate_score_files(rng):
    """Peaks with an ETS site gain accessibility, and peaks with a GATA site lose it."""
    peaks = [
        (f"{chromosome},{start + 1},{start + 120},120,*", rng.normal(fold_change, 0.7), cluster)
        for chromosome, fold_change, cluster in (
            ("chr1", 2, "up"),
            ("chr2", -2, "down"),
            ("chr3", 0, "stable"),
        )
        for start in range(140, 400 * SEQUENCE_COUNT, 400)
    ]
    sequences = generate_centered(rng, 60, ETS) + generate_centered(rng, 60)
    return {
        "differential_peaks.csv": [
            "seqnames,start,end,width,strand,log2FoldChange,cluster",
            *(f"{region},{fold_change:.3f},{cluster}" for region, fold_change, cluster in peaks),
        ],
        "reporter.tsv": [
            "sequence\tactivity",
            *(f"{row}\t{rng.lognormal(2 * (ETS in row), 0.5):.3f}" for row in sequences),
        ],
    }


def generate_dimer_files(rng):
    dimers = [
        generate_centered(rng, 80, "TTGACAG" + "x" * gap + "GGCCATC", count=100) for gap in (6, 7, 8, 9)
    ]
    return {"dimers.fa": format_records([*group for group in dimers])}


def write_documentation_inputs(directory):
    rng = np.random.default_rng(0)
    for name, lines in (
        generate_sequence_files(rng)
        | generate_region_files(rng)
        | generate_gene_files(rng)
        | generate_score_files(rng)
        | generate_dimer_files(rng)
    ).items():
        (directory / name).write_text("\n".join(lines) + "\n")
    deme.find(directory / "peaks.narrowPeak", genome=directory / "genome.fa", output=directory / "deme_out")
    deme.write_motifs(directory / "deme_out", directory / "motifs.meme")
    deme.write_motifs(deme.read_motifs("jaspar:fungi", "rna"), directory / "rna_binding_proteins.meme")
