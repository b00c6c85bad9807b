import csv
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deme.core.regions import Regions
from deme.exceptions import DemeError
from deme.io.sequence_loader import read_sequences
from deme.matching import annotate_motifs, best_matches
from deme.matching.api import match
from deme.matching.taxa import estimate_cpg_ratio
from deme.motif_io.api import read_motifs, select_motifs
from tests.matching.samples import create_motif, generate_motifs

AP1, CTCF, RPN4 = map(create_motif, ("ATGACTCAT", "CCACCAGGGGGCGC", "GGTGGCAAA"))
(ABF1,) = select_motifs(read_motifs("jaspar:fungi"), "ABF1")


def create_peaks(chromosome, genome_lengths, cpg_retention=1.0):
    """Return random peaks in which each CpG is kept with probability `cpg_retention`."""
    rng = np.random.default_rng(0)
    residues = rng.choice(list("ACGT"), 20_000, p=[0.3, 0.2, 0.2, 0.3])
    is_mutated = (residues[:-1] == "C") & (residues[1:] == "G") & (rng.random(19_999) > cpg_retention)
    residues[:-1][is_mutated] = "T"
    sequences = read_sequences(["".join(row) for row in residues.reshape(100, 200)])
    starts = np.arange(100) * 1000
    regions = Regions([chromosome] * 100, starts, starts + 200, np.zeros(100, bool), np.array(genome_lengths))
    return replace(sequences, regions=regions)


def test_best_match_describes_the_known_motif():
    (known,) = select_motifs(read_motifs("jaspar"), "MA0139.2")
    (best,) = best_matches([known.reverse_complement()[1:]])
    assert (best.target, best.names[0], best.offset, best.strand) == ("MA0139.2", "CTCF", 1, "-")
    assert (best.taxon, best.species) == ("vertebrates", "Homo sapiens")
    assert best.family == known.family == "More than 3 adjacent zinc fingers"
    assert_allclose(best.motif.probabilities, known.reverse_complement().probabilities, atol=1e-6)


def test_tie_goes_to_vertebrates_and_other_taxa_are_kept():
    (best,), taxon, _ = annotate_motifs([AP1])
    assert taxon == "vertebrates"
    assert set(best.names) <= {motif.alias for motif in read_motifs("jaspar:vertebrates")}
    assert {other.taxon: other.names[0] for other in best.other_taxa}["fungi"] == "GCN4"


def test_all_motifs_of_a_run_decide_the_taxon():
    assert annotate_motifs([ABF1, AP1]).matches[1].names[0] == "GCN4"
    assert annotate_motifs([ABF1, AP1], is_evidence=[False, True]).taxon == "vertebrates"
    assert annotate_motifs([CTCF, ABF1]).matches[1] is None


def test_given_taxon_overrides_the_evidence():
    ctcf, ap1 = best_matches([CTCF, AP1], "jaspar:fungi")
    assert (ctcf, ap1.names[0]) == (None, "GCN4")
    assert best_matches([AP1], taxon="insects")[0].species == "Drosophila melanogaster"
    with pytest.raises(DemeError, match="no taxon 'mice'"):
        best_matches([AP1], "jaspar:mice")


@pytest.mark.parametrize(
    ("chromosome", "genome_lengths", "cpg_retention", "expected"),
    [
        ("chrIV", [750_000] * 16, 1, "fungi"),
        ("NC_001136.10", [750_000] * 16, 1, "fungi"),
        ("chr20", [4_000_000] * 3, 0.2, "vertebrates"),
        ("chr1", [100_000] * 3, 1, "vertebrates"),
        ("chr1", [130_000_000] * 23, 0.2, "vertebrates"),
        ("chr2L", [24_000_000] * 6, 1, "insects"),
        ("III", [17_000_000] * 6, 1, "nematodes"),
        ("1", [24_000_000] * 5, 0.65, "plants"),
    ],
)
def test_genome_breaks_a_tie(chromosome, genome_lengths, cpg_retention, expected):
    peaks = create_peaks(chromosome, genome_lengths, cpg_retention)
    assert annotate_motifs([create_motif("CCACGTGG")], sequences=peaks).taxon == expected


def test_cpg_ratio():
    assert estimate_cpg_ratio(create_peaks("1", [1])) == pytest.approx(1, abs=0.1)
    assert estimate_cpg_ratio(read_sequences(["ACGT" * 10])) is None


def test_short_yeast_matrix_names_a_longer_site():
    (best,) = annotate_motifs([RPN4], sequences=create_peaks("chrIV", [750_000] * 16)).matches
    assert best.names == ("RPN4",)


def test_family_with_most_support_wins_a_tie():
    (best,) = best_matches([create_motif("WAACCACAR")])
    assert best.family == "Runt-related factors"


def test_family_member_with_many_sites_is_first_unless_another_is_identical():
    (known,) = select_motifs(read_motifs("jaspar:vertebrates"), "ZFP42")
    assert best_matches([known])[0].names[0] == "ZFP42"
    (best,) = best_matches([create_motif("CAAAATGGCGGC")])
    assert best.names[0] == best.motif.alias == "Yy1"
    assert "ZFP42" in best.names


def test_match_lists_the_name_of_a_small_database():
    assert match([RPN4], "jaspar:fungi")["alias"][0] == "RPN4"
    assert len(match([RPN4], "jaspar:fungi", p_value=1e-3)) == 0


def test_random_motifs_are_rarely_named():
    matches = best_matches(generate_motifs([8, 12, 20, 30] * 25))
    assert sum(best is not None for best in matches) <= 5


def test_user_database_has_no_taxon():
    database = [replace(CTCF, name="MA0139.1", alias="mine"), AP1]
    (best,), taxon, _ = annotate_motifs([CTCF], database)
    assert (best.names, best.taxon, best.species, taxon) == (("mine",), None, None, None)
    assert best.family == "More than 3 adjacent zinc fingers"


def test_chip_motifs_get_vertebrate_names_of_the_right_family(data):
    families = {motif.name[:6]: set((motif.family or "").split("::")) for motif in read_motifs("jaspar")}
    with (data / "sets.tsv").open() as file:
        sets = [row for row in csv.DictReader(file, delimiter="\t") if row["name"].startswith("chip_")]
    correct_count = 0
    for row in sets:
        annotation = annotate_motifs(read_motifs(data / "peers" / "streme" / f"{row['name']}.meme"))
        assert annotation.taxon == "vertebrates"
        named = {*best.family.split("::") for best in annotation.matches if best}
        correct_count += any(named & families[key[:6]] for key in row["known_answer"].split(","))
    assert correct_count >= 0.9 * len(sets) > 0


@pytest.mark.parametrize("factor", ["ABF1", "REB1"])
@pytest.mark.parametrize("finder", ["streme", "homer"])
def test_distinctive_yeast_motifs_need_no_genome(data, finder, factor):
    assert best_matches(read_motifs(data / "peers" / finder / f"exo_{factor}.meme"))[0].names[0] == factor
