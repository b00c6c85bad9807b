import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deme import read_sequences
from deme.exceptions import ParseError
from deme.genome.region_table import parse_regions
from deme.notes import NoteKind
from tests.genome.genomes import CHR1, count_notes, get_intervals, load_regions

NARROW_PEAK = "chr1|1000|1400|p|0|.|5.1|7.2|3.3|30"
BROAD_PEAK = "chr1|1000|1400|p|0|.|5.1|7.2|3.3"
BED12 = "chr1|1000|1400|p|0|.|1000|1400|0|1|400,|0,"
GAPPED_PEAK = "chr1|1000|1400|p|0|.|1100|1300|0|3|1,200,1|0,100,399|5.1|-1|-1"
WHOLE, WHOLE_MINUS = (1000, 1400, "+"), (1000, 1400, "-")
SUMMIT, SUMMIT_MINUS = (980, 1080, "+"), (980, 1080, "-")

# Every case describes chr1:1000-1400 in BED coordinates, with any summit at 1030. A bar stands for a tab.
FORMATS = {
    "x.narrowPeak": (NARROW_PEAK, SUMMIT),
    "narrowPeak content": (NARROW_PEAK, SUMMIT),
    "narrowPeak with 12 columns": (NARROW_PEAK + "|2|0", SUMMIT),
    "narrowPeak with 15 columns": (NARROW_PEAK + "|chr1|900|1500|gene|7", SUMMIT),
    "narrowPeak track": ("track type=narrowPeak name=x\n" + BROAD_PEAK + "|3", (953, 1053, "+")),
    "x.narrowPeak.bed": (BROAD_PEAK + "|3", (953, 1053, "+")),
    "spp.regionPeak": ("chr1|1e+03|1400|.|0|.|51.2|-1|4.1|30", SUMMIT),
    "IDR": ("chr1|1000|1400|.|540|.|5|-1|-1|30|2.1|2.5|990|1400|7|42|1000|1390|6|28", SUMMIT),
    "IDR of broad peaks": ("chr1|1000|1400|.|540|.|5|-1|-1|2.1|2.5|990|1400|7|1000|1390|6", WHOLE),
    "broadPeak": (BROAD_PEAK, WHOLE),
    "broadPeak with an overlap count": (BROAD_PEAK + "|2", WHOLE),
    "broadPeak with a read count": (BROAD_PEAK + "|9000", WHOLE),
    "x.broadPeak.counts.txt": (BROAD_PEAK + "|200", WHOLE),
    "BED12 with a 13th column": (BED12 + "|3", WHOLE),
    "BED9 with a count": ("chr1|1000|1400|p|0|+|1200|1300|0|200", WHOLE),
    "BED9 with the summit as thick base": ("chr1|1000|1400|p|0|.|1030|1031|255,0,0", SUMMIT),
    "gappedPeak content": (GAPPED_PEAK, WHOLE),
    "hmmratac.gappedPeak": (GAPPED_PEAK.replace("5.1", "8_3_2_1_4"), WHOLE),
    "BED with the strand fourth": ("chr1|1000|1400|-", WHOLE_MINUS),
    "BED with the strand fifth": ("chr1|1000|1400|p|-", WHOLE_MINUS),
    "BED with numeric names": ("chr1|1000|1400|5000|0|-", WHOLE_MINUS),
    "MACS summits": ("chr1|1030|1031|p|9.5", SUMMIT),
    "MACS xls": (
        "# MACS\n\nchr|start|end|length|abs_summit|pileup|name\nchr1|1001|1400|400|1031|9|p",
        SUMMIT,
    ),
    "MACS xls without header": ("chr1|1001|1400|400|1031|9|7.2|5.1|3.3|p", SUMMIT),
    "MACS 1.4 xls": ("chr|start|end|length|summit|tags\nchr1|1001|1400|400|30|9", SUMMIT),
    "MACS broad xls": ("chr|start|end|length|pileup|fold_enrichment|name\nchr1|1001|1400|400|9|5|p", WHOLE),
    "HOMER findPeaks": ("# HOMER Peaks\n#\n#PeakID|chr|start|end|strand\np1|chr1|1001|1400|1", WHOLE_MINUS),
    "HOMER without header": ("p1|chr1|1001|1400|1", WHOLE_MINUS),
    "HOMER with Ensembl names": ("1-7|1|1001|1400|0|25.1", WHOLE),
    "HOMER annotatePeaks": (
        "PeakID (cmd=annotatePeaks.pl a.bed hg38)|Chr|Start|End|Strand|Peak Score|Annotation\n"
        "p1|chr1|1001|1400|-|9|intron (NM_1, intron 1 of 5)",
        WHOLE_MINUS,
    ),
    "HOMER mergePeaks": (
        "#name (cmd = mergePeaks a b)|chr|start|end|strand|Stat|Parent files\n"
        "Merged-chr1-1200-2|chr1|1001|1400|+|9|a",
        WHOLE,
    ),
    "SAF": ("GeneID|Chr|Start|End|Strand\np1|chr1|1001|1400|-", WHOLE_MINUS),
    "SAF without header": ("p1|chr1|1001|1400|.", WHOLE),
    "featureCounts": (
        "# Program\nGeneid|Chr|Start|End|Strand|Length|a.bam\np|chr1|1001|1400|-|400|7",
        WHOLE_MINUS,
    ),
    "SEACR": ("chr1|1000|1400|4286.3|22.8|chr1:1020-1040", SUMMIT),
    "GEM": ("Position|     IP|Control|   Fold\n1:1031|  52.3|1.0|52.3", SUMMIT),
    "SPP": ("chr|pos|score|Evalue|FDR\nchr1|1031|52.3|0.1|0.01", SUMMIT),
    "epic2": (
        "#Chromosome|Start|End|PValue|Score|Strand|ChIPCount|InputCount|FDR|log2FoldChange\n"
        "chr1|1000|1400|8e-11|1000.0|.|20|0|6e-10|11.3",
        WHOLE,
    ),
    "epic2 without header": ("chr1|1000|1400|8e-11|1000.0|.|20|0|6e-10|11.3", WHOLE),
    "SICER": ("chr1|1000|1400|25|3|1e-9|8.2|1e-8", WHOLE),
    "DiffBind": (
        '"","seqnames","start","end","width","strand","Fold"\n"7","chr1",1001,1400,400,"*",2',
        WHOLE,
    ),
    "DiffBind data frame": ("Chr|Start|End|Conc|Fold|FDR\nchr1|1001|1400|7.1|2|0.01", WHOLE),
    "ChIPseeker": (
        "seqnames|start|end|width|strand|V4|V5|V6|V7|V8|V9|V10|annotation|geneStart|geneEnd|geneStrand\n"
        "chr1|1001|1400|400|*|p|0|-|5.1|7.2|3.3|30|Distal Intergenic|5000|9000|1",
        SUMMIT_MINUS,
    ),
    "R's row names": ('"chr" "start" "end" "note"\n"1" "chr1" 1000 1400 "a b"', WHOLE),
    "R's row names and V1": ('"V1"|"V2"|"V3"\n"1"|"chr1"|1000|1400', WHOLE),
    "ID beside coordinates": ("id|chr|start|end|note\nchr1:1001-1400|chr1|1000|1400|a b", WHOLE),
    "ID beside coordinates, without header": ("chr1:1001-1400|chr1|1000|1400", WHOLE),
    "HOMER with coordinates as IDs": ("chr1:1000-1400|chr1|1001|1400|1", WHOLE_MINUS),
    "HOMER through R": (",PeakID..cmd.annotatePeaks.pl.,Chr,Start,End,Strand\n1,p,chr1,1001,1400,+", WHOLE),
    "BioMart": ("chromosome_name|start_position|end_position|strand\n1|1001|1400|1", WHOLE),
    "HOMER pos2bed": ("#PeakID|chr|start|end|strand|Tag Count\nchr1|1000|1400|chr1-1|1|-", WHOLE_MINUS),
    "Signac": ("seqnames|start|end|relative_summit_position\nchr1|1001|1400|30", SUMMIT),
    "numbers in a column called peak": ("chr|start|end|peak\nchr1|1000|1400|30", WHOLE),
    "partial header": ("#chrom|start|end\n" + NARROW_PEAK, SUMMIT),
    "BED12 with spaces": (BED12.replace("|", " "), WHOLE),
    "BED6 with an intersecting region": ("1|1000|1400|p|0|.|1|500|3000|200|0|-", WHOLE),
    "broadPeak with an intersecting region": (BROAD_PEAK[3:] + "|1|500|3000", WHOLE),
    "GFF without attributes": ("chr1|x|peak|1001|1400|.|.|.", WHOLE),
    "deme's sites": (
        "start|end|strand|chromosome|genome_start|genome_end|genome_strand\n5|405|+|chr1|1000|1400|-",
        WHOLE_MINUS,
    ),
    "UCSC table": (
        "#bin|chrom|chromStart|chromEnd|name|score|strand|signalValue|pValue|qValue|peak\n585|" + NARROW_PEAK,
        SUMMIT,
    ),
    "names in a column called peak": ("peak|chr|start|end\np1|chr1|1000|1400", WHOLE),
    "Ensembl strand": ("chromosome_name|start|end|strand\n1|1000|1400|-1", WHOLE_MINUS),
    "interval_list": ("@HD|VN:1.6\n" + "@SQ|SN:chr1|LN:9\n" * 2000 + "chr1|1001|1400|-|p", WHOLE_MINUS),
    "GFF3": ("##gff-version 3\nchr1|x|peak|1001|1400|5|-|.|ID=p;Note=a b\n##FASTA\n>a\nAC", WHOLE_MINUS),
    "GTF": ('chr1|x|exon|1001|1400|.|-|.|gene_id "p"; transcript_id "q";', WHOLE_MINUS),
    "bedtools name": ("p::chr1:1000-1400(-)", WHOLE_MINUS),
    "count matrix": ("a|b\nchr1:1000-1400|5|70", WHOLE),
}
CLIP_FORMATS = {
    "eCLIP": ("chr1|1000|1400|QKI_K562_rep01|200|-|3.1|5.2|-1|-1", (1150, 1250, "-")),
    "CLIPper": ("chr1|1000|1400|ENSG00000141510.5_0_14|1.2e-05|-|1028|1032", SUMMIT_MINUS),
    "PureCLIP": ("chr1|1030|1031|3|7.5|-", SUMMIT_MINUS),
    "PureCLIP regions": ("chr1|1000|1400|7.5;2.25;|9.75|-", WHOLE_MINUS),
    "Piranha": ("chr1|1000|1400|X|25|-|0.001", WHOLE_MINUS),
    "CTK": ("chr1|1000|1400|Peak_1[gene=7][PH=9][PH0=1.20][P=1e-05]|9|-", WHOLE_MINUS),
    "iCount": (
        "chrom|position|strand|name|group_id|score|score_extended|FDR\nchr1|1030|-|a|b|3|5|0.01",
        SUMMIT_MINUS,
    ),
    "PARalyzer": (
        "Chromosome,Strand,ClusterStart,ClusterEnd,ClusterID,ReadCount,ModeLocation,ConversionEventCount\n"
        "chr1,-,1001,1400,G7.1,63,1031,16",
        SUMMIT_MINUS,
    ),
}


@pytest.mark.parametrize("source", FORMATS | CLIP_FORMATS)
def test_format_gives_expected_window_and_alphabet(source, genome, tmp_path):
    text, expected = (FORMATS | CLIP_FORMATS)[source]
    (path := tmp_path / source).write_text(text.replace("|", "\t"))
    sequences = read_sequences(path, genome=genome)
    assert get_intervals(sequences) == [expected]
    assert sequences.alphabet.name == ("rna" if source in CLIP_FORMATS else "dna")


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t100\t300\nchr1\t100000\t100050\n",
        "\ufefftrack name=x\r\nbrowser hide all\r\n# c\r\nchr1  100 300 . 0 .\r\n\r\nchr1 100000 100050",
        "My peaks\nchrom\tstart\tend\nchr1\t100\t300\nchr1\t1e+05\t100050\n",
        "Peaks of 2024\n2024-01-15\nchr1\t100\t300\nchr1\t1e+05\t100050\n",
        "a\tb\tc\n1\t100\t300\n1\t100,000\t100,050\n",
        '"","End","Chromosome","Start"\n"1",300,"chr1",100\n"2",100050,"chr1",100000\n',
        "seqnames;start;end\nchr1;101;300\nchr1;100001;100050\n",
        "chr1:100-300\nchr1:100,000-100,050\n",
        "region,score\nchr1:100-300,500\nchr1:100000-100050,250\n",
        ["chr1-100-300", "chr1_100000_100050"],
        [("chr1", 100, 300), ("chr1", 100_000, 100_050)],
        pd.Series(["chr1:100-300", "chr1:100000-100050"]),
        pd.DataFrame({"chrom": ["chr1"] * 2, "start": [100.0, 1e5], "end": [300, 100_050]}),
        pd.DataFrame([[1, 100, 300, 0.5], [1, 100_000, 100_050, 0.5]]),
        pd.DataFrame([[1, 100, 300], [1, 100_000, 100_050]], index=[7, 3]),
        pd.DataFrame({"a": [1, 2], "b": [5, 6]}, index=["chr1:100-300", "chr1:100000-100050"]),
    ],
)
def test_notations_give_the_same_regions(content, genome):
    sequences = read_sequences(content, genome=genome)
    assert list(sequences) == [CHR1[100:300], CHR1[100_000:100_050]]
    assert list(sequences.regions.chromosomes) == ["chr1", "chr1"]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("p1 chr1 101 200", ("HOMER", "BED")),
        ("1 1 101 200 0", ("HOMER", "BED")),
        ("chr start end strand\nchr1 1 9 0\nchr1 1 9 1", ("minus", "plus")),
        ("id chr start end strand\np chr1 1 9 1", ("minus", "plus")),
        ("chr1 0 3000 p 0 . 1 1 1 40\n" * 10, ("narrowPeak", "broadPeak")),
    ],
)
def test_ambiguous_table_names_both_readings(text, readings):
    with pytest.raises(ParseError) as error:
        parse_regions(text, "peaks")
    assert [reading in error.value.message for reading in readings] == [True, True]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("chr1 1 9\nchr1 9 1", 2, "end is less"),
        ("chr1 1 9\nchr1 1.23E+08 1.23E+08", 2, "start must be an integer"),
        ("chr1 x 9\nchr1 1 9\nchr1 1 9", 1, "start must be an integer"),
        ("chr1 1 9\nchr1 5", 2, "no end"),
        ("chr1:1-9\nchr1:5-", 2, "expected a region"),
        ("chr1 1 9 a 0 +\nchr1 1 9 a 0 #NAME?", 2, "strand must be"),
        ("chrom start end summit\nchr1 10 20 50", 2, "summit is outside"),
        ("chr1\t0\t90\tp\t0\t+\t0\t90\t0\t2\t10,10\t0,50", 1, "blocks must run"),
        ("some text", 1, "no regions"),
    ],
)
def test_invalid_row_is_located(text, line, message):
    with pytest.raises(ParseError, match=message) as error:
        parse_regions(text, "peaks")
    assert error.value.line == line


def test_invalid_item_is_located():
    with pytest.raises(ParseError) as error:
        parse_regions([("chr1", 1, 9), ("chr1", 9, 1)], "positives")
    assert (error.value.line, error.value.item) == (None, 2)


def test_frame_that_lost_its_first_region_is_rejected():
    with pytest.raises(ParseError, match="header=None"):
        parse_regions(pd.read_csv(io.StringIO("chr1,1,9\nchr1,2,9")), "positives")


def test_peaks_without_summit_are_counted(genome):
    text = "".join(f"chr1 {row}000 {row}400 . 0 . 1 1 1 {-1 if row < 4 else 30}\n" for row in range(1, 11))
    _, sequences = load_regions(text, genome)
    assert get_intervals(sequences)[2:4] == [(3150, 3250, "+"), (3980, 4080, "+")]
    assert count_notes(sequences) == {NoteKind.RESIZED: 10, NoteKind.SUMMITS: 3}


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (
            "chr1 7 7 a 0 . 9 1 1 0\nchr1 100 300 b 0 . 2.5 1 1 -1",
            "signalValue",
        ),
        ('"","baseMean","log2FoldChange"\n"chr1:7-7",1,9\n"chr1:100-300",1,2.5', "log2FoldChange"),
        ("logFC\tPValue\nchr1:7-7\t9\t1\nchr1:100-300\t2.5\t1", "logFC"),
    ],
)
def test_other_columns_stay_aligned_with_the_regions(text, column, genome):
    resolved, _ = load_regions(text, genome, size="given")
    index = resolved.table.find_column(column)
    assert index in resolved.value_columns
    assert resolved.table.parse_column(index)[resolved.row_indices].tolist() == [2.5]


WORDS = [
    "chr1",
    "chr1:1-9",
    "start",
    "end",
    "chrom",
    "summit",
    "#",
    "-",
    "+",
    ".",
    "0",
    "1",
    "50",
    "-1",
    "9" * 30,
    "²",
]
LINES = st.lists(st.sampled_from([*WORDS, *'\t\t\t ,;:"\0']), max_size=24).map("".join)
ROWS = st.lists(st.sampled_from(WORDS), max_size=13).map("\t".join)


@given(st.lists(LINES | ROWS | ROWS.map("chr1\t0\t50\t".__add__) | st.text(), max_size=4).map("\n".join))
def test_any_text_gives_regions_or_a_parse_error(text):
    try:
        regions = parse_regions(text, "peaks").regions
    except ParseError as error:
        assert "\n" not in str(error)
    else:
        assert (regions.ends - regions.starts).min() >= 0
