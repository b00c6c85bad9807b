import numpy as np
import pytest
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from deme.exceptions import ParameterError, ParseError
from deme.genome.blocks import merge_intervals
from deme.genome.peaks import map_to_genome
from deme.genome.region_loader import RegionLoader
from deme.notes import NoteKind
from tests.genome.genomes import CHR1, count_notes, get_dna, get_intervals, load_regions

TWO_EXONS = "chr1\t1000\t3100\tt\t0\t{}\t1000\t3100\t0\t2\t50,50,\t0,2050,\n"
SPLICED = CHR1[1000:1050] + CHR1[3050:3100]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("chr1 1000 1400 p 0 . 1 1 1 -1", {"size": "51"}, (1175, 1226)),
        ("chr1 1000 1400 p 0 . 1 1 1 30", {"size": "given"}, (1000, 1400)),
        ("chr1 1000 1400 p 0 . 1 1 1 30", {"whole_regions": True}, (1000, 1400)),
        ("chr1 1000 1001", {"whole_regions": True}, (950, 1050)),
        ("chr1 1000 1400", {"size": 20}, (1190, 1210)),
    ],
)
def test_window_size(text, options, expected, genome):
    assert list(load_regions(text, genome, **options)[1]) == [CHR1[slice(*expected)]]


def test_strands_and_names(genome):
    _, sequences = load_regions(
        "chr1 100 200 a 0 -\nchr1 300 400 b 0 +\nchr1 500 600\n", genome, alphabet="rna"
    )
    assert list(sequences.names) == ["a", "b", "chr1:500-600"]
    assert get_dna(sequences) == [reverse_complement(CHR1[100:200]), CHR1[300:400], CHR1[500:600]]
    assert count_notes(sequences) == {NoteKind.STRAND: 1}


@pytest.mark.parametrize(
    ("size", "expected"),
    [(None, SPLICED), (20, SPLICED[40:60]), (110, CHR1[995:1000] + SPLICED + CHR1[3100:3105])],
)
def test_blocks_are_spliced(size, expected, genome):
    _, sequences = load_regions(
        TWO_EXONS.format("+") + TWO_EXONS.format("-"), genome, alphabet="rna", size=size
    )
    assert get_dna(sequences) == [expected, reverse_complement(expected)]
    assert count_notes(sequences)[NoteKind.SPLICED] == 2


def test_feature_counts_meta_feature_is_spliced(genome):
    text = "Geneid\tChr\tStart\tEnd\tStrand\tLength\ng\t1;1;1\t1001;1011;3051\t1040;1050;3100\t-;-;-\t100"
    assert list(load_regions(text, genome)[1]) == [reverse_complement(SPLICED)]


@pytest.mark.parametrize(
    "text", [TWO_EXONS.format("+") + TWO_EXONS.format("-"), "chr1 100 200 a 0 +\nchr1 300 400 b 0 -"]
)
def test_every_site_maps_back_to_its_bases(text, genome):
    _, sequences = load_regions(text, genome)
    indices, starts, reverse = np.indices((2, 91, 2)).reshape(3, -1)
    sites, texts = (
        map_to_genome(sequences.regions, indices, starts, starts + 10, reverse > 0),
        list(sequences),
    )
    for row, (index, start) in enumerate(zip(indices, starts, strict=True)):
        pieces = [(sites.starts[row], sites.ends[row])]
        if sites.blocks:
            blocks = sites.blocks.take(np.array([row]))
            assert (blocks.starts[0], blocks.ends[-1]) == pieces[0]
            pieces = zip(blocks.starts, blocks.ends, strict=True)
        bases = "".join(CHR1[first:last] for first, last in pieces)
        expected = texts[index][start : start + 10]
        assert bases == (expected if sites.reverse[row] == reverse[row] else reverse_complement(expected))
    assert sites.reverse.tolist() == (indices != reverse).tolist()


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 20), st.integers(0, 20), st.booleans()), max_size=12)
)
def test_merge_intervals_matches_coverage_arrays(intervals):
    regions, starts, ends, is_excluded = np.array(intervals, np.int64).reshape(-1, 4).T
    coverage = np.zeros((2, 3, 21), bool)
    for region, start, end, layer in intervals:
        coverage[int(layer), region, start:end] = True
    changed_regions, positions = np.diff(coverage[0] & ~coverage[1], prepend=False).nonzero()
    blocks = merge_intervals(regions, starts, ends, 3, is_excluded > 0)
    assert blocks.region_indices.tolist() == changed_regions[::2].tolist()
    assert np.column_stack([blocks.starts, blocks.ends]).ravel().tolist() == positions.tolist()


def test_repeated_intervals_are_counted(genome):
    text = "chr1 100 200 a 0 +\nchr1 100 200 b 0 -\n1 100 200 c 0 +\n"
    resolved, sequences = load_regions(text, genome)
    assert resolved.row_indices.tolist() == [0, 1]
    assert count_notes(sequences)[NoteKind.DUPLICATES] == 1
    _, sequences = load_regions(text, genome, keep_duplicates=True)
    assert (len(sequences), count_notes(sequences)[NoteKind.DUPLICATES]) == (3, 1)


def test_peak_with_two_summits_is_repeated_only_as_a_whole(genome):
    text = "chr1 1000 1400 a 0 . 1 1 1 100\nchr1 1000 1400 b 0 . 1 1 1 300"
    assert len(load_regions(text, genome)[1]) == 2
    assert get_intervals(load_regions(text, genome, whole_regions=True)[1]) == [(1000, 1400, "+")]


def test_isoforms_with_equal_bounds_are_distinct(genome):
    text = TWO_EXONS.format("+") * 2 + TWO_EXONS.format("+").replace("50,50", "60,50")
    assert load_regions(text, genome)[1].lengths.tolist() == [100, 110]


def test_regions_outside_the_genome_are_clipped_or_dropped(genome):
    text = "chr1 -5 10\nMT 60 70\nchrM 64 90\nchrUn 1 9\nchr1 7 7\n"
    _, sequences = load_regions(text + "".join(f"chr1 100 20{end}\n" for end in range(10)), genome)
    assert list(sequences)[:3] == [CHR1[:10], "TGCA", CHR1[100:200]]
    expected = {NoteKind.CLIPPED: 2, NoteKind.DROPPED: 2, NoteKind.RENAMED: 1, NoteKind.EMPTY: 1}
    assert count_notes(sequences) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1 1 9\n" * 10 + "chr2 900000 900100\n" * 10, "10 of 20 .* another assembly"),
        ("scaffold7 1 9", "on scaffold7, but .* has chr1, chr2, chrM"),
    ],
)
def test_regions_of_another_genome_are_rejected(text, message, genome):
    with pytest.raises(ParseError, match=message):
        load_regions(text, genome)


@pytest.mark.parametrize("options", [{"size": "0"}, {"alphabet": "protein"}])
def test_invalid_options(options, genome):
    with pytest.raises(ParameterError) as error:
        load_regions("chr1 1 9", genome, **options)
    assert [error.value.parameter] == list(options)


def test_batches_cover_all_regions(genome):
    with RegionLoader(genome) as loader:
        resolved = loader.load_regions(
            [("chr1", start, start + 100) for start in range(0, 1000, 100)], "regions"
        )
        batches = list(resolved.extract_batches(250))
    assert len(batches) == 4
    assert b"".join(batch.text.tobytes() for batch in batches).decode() == CHR1[:1000]
    assert [start for batch in batches for start in batch.regions.starts] == list(range(0, 1000, 100))
