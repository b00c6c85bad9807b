import gzip
import io

import pandas as pd
import pytest
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from deme import read_sequences
from deme.core.alphabets import DNA
from deme.exceptions import ParameterError, ParseError
from deme.genome.region_loader import RegionLoader
from deme.io.sequence_loader import InputOptions, read_sequence_sets
from deme.notes import NoteKind
from tests.genome.genomes import CHR1, count_notes, get_dna, get_intervals, load_regions

# The same two genes in each dialect. Abc1, on the plus strand, has the exons 1000-1100, 2000-2500 and
# 3000-3200, and a CDS of 2050-2400 with its stop codon. Xyz2, on the minus strand, has the exons 10000-10300
# and 11000-11400, and a CDS of 10100-11350. A bar stands for a tab.
GENCODE_GTF = """##provider: GENCODE
chr1|H|gene|501|3200|.|+|.|gene_id "ENSG01.5"; gene_type "protein_coding"; gene_name "Abc1"; level 2;
chr1|H|transcript|501|3200|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST09.1"; gene_name "Abc1";
chr1|H|exon|501|3200|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST09.1";
chr1|H|CDS|2051|2397|.|+|0|gene_id "ENSG01.5"; transcript_id "ENST09.1";
chr1|H|transcript|1001|3200|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST01.2"; tag "Ensembl_canonical";
chr1|H|exon|1001|1100|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST01.2"; exon_number 1;
chr1|H|exon|2001|2500|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST01.2";
chr1|H|CDS|2051|2397|.|+|0|gene_id "ENSG01.5"; transcript_id "ENST01.2";
chr1|H|stop_codon|2398|2400|.|+|0|gene_id "ENSG01.5"; transcript_id "ENST01.2";
chr1|H|UTR|2398|2500|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST01.2";
chr1|H|exon|3001|3200|.|+|.|gene_id "ENSG01.5"; transcript_id "ENST01.2";
chr1|H|exon|11001|11400|.|-|.|gene_id "ENSG02.1"; transcript_id "ENST02.1"; gene_name "Xyz2";
chr1|H|exon|10001|10300|.|-|.|gene_id "ENSG02.1"; transcript_id "ENST02.1"; gene_name "Xyz2";
chr1|H|CDS|11001|11350|.|-|0|gene_id "ENSG02.1"; transcript_id "ENST02.1";
chr1|H|CDS|10101|10300|.|-|0|gene_id "ENSG02.1"; transcript_id "ENST02.1";
"""
ENSEMBL_GFF = """##gff-version 3
1|G|chromosome|1|800000|.|.|.|ID=chromosome:1
1|e|gene|1001|3200|.|+|.|ID=gene:ENSG01;Name=Abc1;description=a b%3B c;gene_id=ENSG01;version=5
1|e|mRNA|1001|3200|.|+|.|ID=transcript:ENST01;Parent=gene:ENSG01;Name=Abc1-201
1|e|exon|1001|1100|.|+|.|Parent=transcript:ENST01;Name=ENSE01
1|e|five_prime_UTR|1001|1100|.|+|.|Parent=transcript:ENST01
1|e|exon|2001|2500|.|+|.|Parent=transcript:ENST01
1|e|CDS|2051|2400|.|+|0|ID=CDS:ENSP01;Parent=transcript:ENST01
1|e|exon|3001|3200|.|+|.|Parent=transcript:ENST01
###
1|e|gene|10001|11400|.|-|.|ID=gene:ENSG02;Name=Xyz2
1|e|mRNA|10001|11400|.|-|.|ID=transcript:ENST02;Parent=gene:ENSG02
1|e|exon|10001|10300|.|-|.|Parent=transcript:ENST02
1|e|exon|11001|11400|.|-|.|Parent=transcript:ENST02
1|e|CDS|10101|10300|.|-|0|ID=CDS:ENSP02;Parent=transcript:ENST02
1|e|CDS|11001|11350|.|-|0|ID=CDS:ENSP02;Parent=transcript:ENST02
"""
NCBI_GFF = (
    "NT_187361.1|R|region|1|9000|.|+|.|ID=NT_187361.1:1..9000;chromosome=1;genome=genomic\n"
    "NT_187361.1|R|gene|1|900|.|+|.|ID=gene-Abc1-2;Name=Abc1;gene=Abc1;gene_biotype=protein_coding\n"
    "NC_000001.11|R|region|1|800000|.|+|.|ID=NC_000001.11:1..800000;chromosome=1;genome=chromosome\n"
) + (
    ENSEMBL_GFF.replace("\n1|", "\nNC_000001.11|")
    .replace("gene:ENSG01;Name", "gene:ENSG01;Dbxref=GeneID:7157,HGNC:HGNC:9;gene_synonym=Old1,P53;Name")
    .replace("gene:ENSG01", "gene-Abc1")
    .replace("gene:ENSG02", "gene-Xyz2")
    .replace("transcript:ENST", "rna-NM_")
)
NCBI_GTF = """#gtf-version 2.2
1|R|gene|1001|3200|.|+|.|gene_id "Abc1"; transcript_id ""; db_xref "GeneID:7157"; note "a; b";
""" + "".join(
    line.replace("ENSG01.5", "Abc1").replace("chr1", "1") + "\n" for line in GENCODE_GTF.splitlines()[5:]
)
SGD_GFF = """##gff-version 3
chr1|S|gene|2051|2400|.|+|.|ID=YAL001W;Name=YAL001W;gene=ABC1;Alias=ABC1,some%20protein;dbxref=SGD:S000001
chr1|S|CDS|2051|2400|.|+|0|Parent=YAL001W_id001,YAL001W_id002;Name=YAL001W_CDS
chr1|S|five_prime_UTR_intron|1101|2000|.|+|.|Parent=YAL001W_id001
chr1|S|intron|2501|3000|.|+|.|Parent=YAL001W_id001
chr1|S|mRNA|1001|3200|.|+|.|ID=YAL001W_id001;Parent=YAL001W
chr1|S|mRNA|2041|2410|.|+|.|ID=YAL001W_id002;Parent=YAL001W
chr1|S|ARS|5001|5100|.|.|.|ID=ARS102
chr1|S|gene|10101|11350|.|-|.|ID=YAL002C;Name=YAL002C;gene=XYZ2
chr1|S|CDS|10101|10300|.|-|0|Parent=YAL002C_mRNA
chr1|S|intron|10301|11000|.|-|.|Parent=YAL002C_mRNA
chr1|S|CDS|11001|11350|.|-|0|Parent=YAL002C_mRNA
chr1|S|mRNA|10001|11400|.|-|.|ID=YAL002C_mRNA;Parent=YAL002C
##FASTA
>chr1
ACGT
"""
DIALECTS = {
    "GENCODE GTF": GENCODE_GTF,
    "Ensembl GFF3": ENSEMBL_GFF,
    "NCBI GFF3": NCBI_GFF,
    "NCBI GTF": NCBI_GTF,
    "SGD GFF3": SGD_GFF,
    "CRLF with BOM": "\ufeff" + ENSEMBL_GFF.replace("\n", "\r\n"),
}
FEATURES = {
    "promoter": [CHR1[500:1100], reverse_complement(CHR1[11_300:11_900])],
    "utr5": [CHR1[1000:1100] + CHR1[2000:2050], reverse_complement(CHR1[11_350:11_400])],
    "utr3": [CHR1[2400:2500] + CHR1[3000:3200], reverse_complement(CHR1[10_000:10_100])],
}


def write_annotation(directory, text):
    path = directory / "annotation.gz"
    path.write_bytes(gzip.compress(text.replace("|", "\t").encode()))
    return path


def format_gene(name, start, strand="+", biotype="protein_coding"):
    attributes = f'gene_id "ID_{name}"; gene_name "{name}"; gene_biotype "{biotype}";'
    return f"chr1|x|gene|{start + 1}|{start + 1000}|.|{strand}|.|{attributes}\n"


@pytest.fixture(scope="module")
def annotation(tmp_path_factory):
    """Genes G1 to G9 every 10 kb. Twin shares G1's promoter, and Near overlaps G2's."""
    text = "".join(format_gene(f"G{number}", 10_000 * number) for number in range(1, 10))
    text += format_gene("Twin", 8800, "-") + format_gene("Near", 18_100, "-")
    text += format_gene("Pseudo", 100_000, biotype="pseudogene")
    text += format_gene("dl", 110_000) + format_gene("Dl", 120_000) + format_gene("F", 130_000)
    return write_annotation(tmp_path_factory.mktemp("annotation"), text)


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_features_in_each_dialect(dialect, feature, genome, tmp_path):
    path = write_annotation(tmp_path, DIALECTS[dialect])
    _, sequences = load_regions(["Abc1", "xyz2"], genome, annotation=path, feature=feature)
    assert get_dna(sequences) == FEATURES[feature]
    assert list(sequences.names) == ["Abc1", "xyz2"]
    assert sequences.alphabet.name == ("dna" if feature == "promoter" else "rna")


@pytest.mark.parametrize(
    ("dialect", "name", "start"),
    [
        *(("GENCODE GTF", name, 1000) for name in ("ENSG01.5", "ENSG01", "ensg01.9", "ENST01")),
        ("GENCODE GTF", "ENST09.1", 500),
        *(("Ensembl GFF3", name, 1000) for name in ("ENSG01", "ENSG01.5", "ENST01.2")),
        *(("NCBI GFF3", name, 1000) for name in ("7157", "p53", "NM_01")),
        ("NCBI GTF", "7157", 1000),
        *(("SGD GFF3", name, 1000) for name in ("yal001w", "S000001")),
    ],
)
def test_name_matching(dialect, name, start, genome, tmp_path):
    path = write_annotation(tmp_path, DIALECTS[dialect])
    _, sequences = load_regions([name], genome, annotation=path, promoter="0:10")
    assert get_intervals(sequences) == [(start, start + 10, "+")]


def test_exact_case_takes_precedence(genome, annotation):
    _, sequences = load_regions(["Dl", "dl"], genome, annotation=annotation, promoter=(-10, 0))
    assert sequences.regions.ends.tolist() == [120_000, 110_000]
    assert count_notes(load_regions(["DL"], genome, annotation=annotation)[1]) == {NoteKind.GENES: 1}


@pytest.mark.parametrize(
    "content",
    [
        "G3\nG4\n",
        "\ufeffGene Symbol\r\n G3 \r\n\r\nG4",
        "G3, G4",
        "G3 G4",
        "My genes\nG3 G4",
        "symbol,type\nG3,coding_gene\nG4,coding_gene",
        '"x"\n"1" "G3"\n"2" "G4"',
        "G3\tID_G3\nG4\tID_G4",
        "rank,description,symbol\n1,a b,G3\n2,c d,G4",
        {"G4", "G3"},
        pd.Series(["G3", "G4"]),
    ],
)
def test_gene_list_notations(content, genome, annotation):
    sequences = read_sequences(
        io.StringIO(content) if isinstance(content, str) else content, genome=genome, annotation=annotation
    )
    assert list(sequences.names) == ["G3", "G4"]
    assert count_notes(sequences) == {}


@pytest.mark.parametrize(
    "content",
    [
        '"","baseMean","logFC"\n"Absent",1,NA\n"G3",1,2.5\n"G4",1,-1',
        "F\tlogFC\nAbsent\t1\t9\nG3\t1\t2.5\nG4\t1\t-1",
        "Results\n\ngene;logFC\nAbsent;9\nG3;2,5\nG4;-1",
        "#gene\tlogFC\nAbsent\t9\nG3\t2.5\nG4\t-1",
        pd.DataFrame({"logFC": [9, 2.5, -1]}, index=["Absent", "G3", "G4"]),
    ],
)
def test_scores_stay_aligned_with_the_genes(content, genome, annotation):
    resolved, sequences = load_regions(content, genome, annotation=annotation)
    assert resolved.table.parse_column(resolved.table.find_column("logFC"))[
        resolved.row_indices
    ].tolist() == [2.5, -1]
    assert count_notes(sequences)[NoteKind.UNMATCHED] == 1


def test_mostly_unmatched_list_is_rejected(genome, annotation):
    with pytest.raises(ParseError, match=r"2 of 3 names \(TP53, MYC\)"):
        load_regions("TP53\nG1\nMYC", genome, annotation=annotation)


def test_shared_promoter_counts_once(genome, annotation):
    genes = ["G1", "Twin", "G2", "Near", "ID_G2"]
    _, sequences = load_regions(genes, genome, annotation=annotation)
    assert list(sequences.names) == ["G1", "G2", "Near"]
    assert count_notes(sequences) == {NoteKind.DUPLICATES: 2}
    assert list(load_regions(genes, genome, annotation=annotation, whole_regions=True)[1].names) == genes[:4]


def test_default_negatives_are_the_other_coding_genes(genome, annotation):
    with RegionLoader(genome, annotation=annotation) as loader:
        (positives,) = loader.load_regions(["G1", "G2", "G3", "dl", "Dl", "F"], "genes").extract_batches(1e9)
        negatives = loader.sample_negatives(None, positives, 0).encode_sequences(DNA, False)
    assert list(negatives.names) == [f"ID_G{number}" for number in range(4, 10)]
    assert count_notes(negatives) == {NoteKind.SHARED_SEQUENCES: 2}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("feature", FEATURES)
def test_default_negatives_in_each_dialect(dialect, feature, genome, tmp_path):
    options = InputOptions(
        genome=genome, annotation=write_annotation(tmp_path, DIALECTS[dialect]), feature=feature
    )
    assert get_dna(read_sequence_sets(["Abc1"], None, options).negatives) == FEATURES[feature][1:]
    assert get_dna(read_sequence_sets(["Xyz2"], None, options).negatives) == FEATURES[feature][:1]


def test_expressed_genes_lose_the_positives(genome, annotation):
    with RegionLoader(genome, annotation=annotation) as loader:
        loader.load_regions(["G1", "G2"], "genes")
        assert loader.load_regions(["G1", "Twin", "G2", "G5", "Pseudo"], "expressed").names == [
            "G5",
            "Pseudo",
        ]


@pytest.mark.parametrize(
    ("options", "parameter"),
    [
        ({"feature": "intron"}, "feature"),
        ({"promoter": "100:-500"}, "promoter"),
        ({"promoter": "500"}, "promoter"),
        ({"promoter": "-5:5", "feature": "utr3"}, "promoter"),
        ({"size": 200}, "size"),
        ({"feature": "utr3", "annotation": None}, "annotation"),
    ],
)
def test_invalid_options(options, parameter, genome, annotation):
    with pytest.raises(ParameterError) as error:
        RegionLoader(genome, **{"annotation": annotation} | options)
    assert error.value.parameter == parameter


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (format_gene("G1", 1000) + "chr1|5|9\n", 2, "9 tab-separated columns"),
        ("#\n" + format_gene("G1", 1000).replace("1001", "1e3"), 2, "must be an integer"),
        ("# nothing\n", None, "no genes"),
        (format_gene("G1", 1000), None, "no 3' UTR"),
    ],
)
def test_invalid_annotation(text, line, message, genome, tmp_path):
    with pytest.raises(ParseError, match=message) as error:
        load_regions(["G1"], genome, annotation=write_annotation(tmp_path, text), feature="utr3")
    assert error.value.line == line


@given(
    st.sampled_from(list(DIALECTS.values())),
    st.lists(
        st.tuples(st.integers(0, 1200), st.integers(0, 30), st.text('|;=", \n9', max_size=3)), max_size=3
    ),
)
def test_corrupt_annotation_gives_features_or_a_parse_error(genome, text, edits):
    for position, deleted_count, inserted in edits:
        text = text[:position] + inserted + text[position + deleted_count :]
    path = write_annotation(genome.parent, text)
    try:
        _, sequences = load_regions(["Abc1", "Xyz2"], genome, annotation=path, feature="utr3")
    except ParseError as error:
        assert "\n" not in str(error)
    else:
        assert sequences.lengths.min() > 0


def test_yeast_gtf_and_gff3_give_the_same_promoters(data):
    genes, directory = (data / "annotation/genes_MET/genes.txt").read_text(), data / "annotation/yeast_R64"
    gtf, gff = (
        load_regions(
            genes,
            data / "genome/yeast.fa.gz",
            annotation=directory / name,
            promoter="0:3",
            whole_regions=True,
        )[1]
        for name in ("genes.gtf.gz", "genes.gff3.gz")
    )
    assert get_intervals(gtf) == get_intervals(gff)
    assert list(gtf) == ["ATG"] * 21
