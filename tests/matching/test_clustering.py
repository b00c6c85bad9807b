import numpy as np
import pytest

from deme.core.alphabets import DNA, PROTEIN
from deme.core.motifs import Motif
from deme.matching import group_similar
from deme.motif_io.api import read_motifs
from tests.matching.samples import create_motif, generate_motifs


def compute_similarity(first, second, both_strands):
    a, b = (motif.probabilities - 1 / motif.alphabet.size for motif in (first, second))
    size = a.shape[1]
    strands = [b.ravel(), b.ravel()[::-1]][: 1 + both_strands]
    products = [np.correlate(a.ravel(), strand, "full")[size - 1 :: size].max() for strand in strands]
    return max(products) / np.linalg.norm(a) / np.linalg.norm(b)


def group_exhaustively(motifs, both_strands):
    leaders, groups = [], []
    for motif in motifs:
        is_similar = [compute_similarity(motif, leader, both_strands) > 0.85 for leader in leaders]
        groups.append([*is_similar, True].index(True))
        leaders += [motif] * (groups[-1] == len(leaders))
    return groups


def test_groups():
    consensuses = ("TGATAAGC", "GGGGCGGGG", "GCTTATCA", "NNTGATAAGCN", "NNNN", "GGGGCGGG", "TGAT")
    motifs = [create_motif(consensus) for consensus in consensuses]
    assert group_similar(motifs).tolist() == [0, 1, 0, 0, 2, 1, 3]
    assert group_similar(motifs, both_strands=False).tolist() == [0, 1, 2, 0, 3, 1, 4]
    assert group_similar(motifs[:1]).tolist() == [0]
    assert group_similar([]).tolist() == []


@pytest.mark.parametrize("both_strands", [True, False])
def test_groups_of_known_motifs_agree_with_exhaustive_search(instruction_set, both_strands):
    motifs = read_motifs("jaspar:nematodes")
    assert group_similar(motifs, both_strands).tolist() == group_exhaustively(motifs, both_strands)


@pytest.mark.parametrize(("alphabet", "count"), [(DNA, 3000), (PROTEIN, 200)])
def test_shifted_noisy_copies_join_their_originals(alphabet, count):
    originals = generate_motifs([14, 20, 40] * (count // 3), alphabet)
    sources = originals[::20]
    noise = generate_motifs([motif.width - 1 for motif in sources], alphabet, seed=1)
    copies = [
        Motif("copy", 0.85 * source.probabilities[1:] + 0.15 * other.probabilities, alphabet)
        for source, other in zip(sources, noise, strict=True)
    ]
    groups = group_similar(originals + copies)
    assert groups[: len(originals)].tolist() == list(range(len(originals)))
    assert groups[len(originals) :].tolist() == list(range(0, len(originals), 20))
