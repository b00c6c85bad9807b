"""The classifier, its file, and `deme predict`."""

import json
import operator
import re
import tracemalloc
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import deme
from deme.cli.predict import command
from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.core.sequences import Sequences
from deme.model import classifier
from deme.model.background import MarkovBackground, PositionalBackground
from deme.model.classifier import Classifier, MotifTerm
from deme.model.kmer_terms import KmerTerm
from deme.model.model_json import format_model, read_model
from deme.model.position_profile import PositionProfile
from deme.notes import NoteKind
from tests import reference
from tests.simulate import CONSENSUS, generate_sequences, plant_motif, write_fasta

LENGTHS = [0, 3, 4, 0, 0, 17, 500, 16, 60, 60, 1, 230, 0]
KINDS = [(DNA, 0), (DNA, 2), (RNA, 1), (PROTEIN, 0)]
LINK = np.array([[-1, 0, 0.5, 3], [-20, 1, 2, 400]])


def create_random_model(alphabet=DNA, order=2, widths=(4, 17)):
    rng = np.random.default_rng(0)
    background = MarkovBackground(reference.generate_kmer_frequencies(rng, alphabet, order))
    first, second = (rng.dirichlet([1] * alphabet.size, width) for width in widths)
    motifs = MotifTerm("a", first, 0.3, 1.2), MotifTerm("b", second, 1.0, -0.4)
    return Classifier(alphabet, alphabet.double_stranded, background, motifs, -0.5)


def create_complete_model(alphabet=DNA, order=2, anchor=0.5):
    """Return a model with every kind of term, whose training lengths are 16 to 66."""
    rng, model = np.random.default_rng(3), create_random_model(alphabet, order)
    profile = PositionProfile(rng.uniform(0.1, 3, (2, 66)), anchor)
    shapes = [(2, 1), (3, 5)] if alphabet.is_nucleotide else [(1, 1)]
    return replace(
        model,
        motifs=(model.motifs[0]._replace(profile=profile), model.motifs[1]),
        kmer_terms=tuple(KmerTerm(k, rng.normal(size=(count, alphabet.size**k))) for k, count in shapes),
        length_range=(16, 66),
        length_coefficient=0.3,
    )


def create_aligned_model():
    rng = np.random.default_rng(1)
    return replace(
        create_random_model(PROTEIN, 0, (7, 7)),
        background=PositionalBackground(rng.dirichlet([5] * 20, 7)),
        kmer_terms=(KmerTerm(1, rng.normal(size=(7, 20))),),
        length_range=(7, 7),
    )


def generate_codes(alphabet, lengths=LENGTHS):
    uniform = np.full(alphabet.size, 1 / alphabet.size)
    return reference.generate_codes(np.random.default_rng(2), lengths, uniform, unknown=0.02)


def evaluate_formula(model, codes):
    """Return eta of one sequence, followed by z of each motif."""
    (low, high), background, scores = model.length_range, model.background, []
    is_positioned = low <= len(codes) <= high
    logit = model.intercept + model.length_coefficient * np.log(np.clip(len(codes), low, high))
    for motif in model.motifs:
        if isinstance(background, PositionalBackground):
            mu = reference.compute_aligned_odds([codes], motif.matrix, background.column_frequencies)
        else:
            profile = motif.profile if is_positioned else None
            mu = reference.compute_mean_odds(
                [codes], motif.matrix, background.kmer_frequencies, model.both_strands, profile
            )
        scores.append(reference.compute_log_ratios(mu[0], motif.site_probability))
        logit += motif.coefficient * scores[-1]
    for k, weights in model.kmer_terms:
        weights = weights if is_positioned else weights.mean(0, keepdims=True)
        logit += reference.compute_kmer_term(codes, k, weights, model.alphabet.size)
    return logit, *scores


def assert_predicts_formula(model, sequences):
    table = deme.predict(model, [*map(model.alphabet.decode, sequences)])
    logits, *scores = np.transpose([evaluate_formula(model, codes) for codes in sequences])
    assert list(table.columns) == ["sequence", "probability", "a", "b"]
    assert_allclose([table["a"], table["b"]], scores, atol=1e-9)
    assert_allclose(table["probability"], expit(logits), atol=1e-9)


@pytest.mark.parametrize(("alphabet", "order"), KINDS)
@pytest.mark.parametrize("chunk_size", [17, 20, 101, 1 << 20])
def test_motif_terms_agree_with_the_formula_for_any_chunk_size(
    instruction_set, monkeypatch, alphabet, order, chunk_size
):
    monkeypatch.setattr(classifier, "RESIDUE_CHUNK_SIZE", chunk_size)
    assert_predicts_formula(create_random_model(alphabet, order), generate_codes(alphabet))


@pytest.mark.parametrize(("alphabet", "order"), KINDS)
@pytest.mark.parametrize(("chunk_size", "anchor"), [(66, 0), (101, 1), (229, 0.5), (1 << 20, 0.5)])
def test_all_terms_agree_with_the_formula_for_any_chunk_size(
    monkeypatch, alphabet, order, chunk_size, anchor
):
    monkeypatch.setattr(classifier, "RESIDUE_CHUNK_SIZE", chunk_size)
    assert_predicts_formula(
        create_complete_model(alphabet, order, anchor), generate_codes(alphabet, [*LENGTHS, 15, 66, 67])
    )


def test_sequences_of_another_geometry_are_counted_in_a_note():
    texts = [
        text[:length]
        for text, length in zip(generate_sequences(0, 5, 300), [15, 16, 66, 67, 300], strict=True)
    ]
    notes = deme.predict(create_complete_model(), texts).notes
    assert [(note.kind, note.times) for note in notes] == [(NoteKind.GEOMETRY, 3)]
    assert not deme.predict(create_complete_model(), texts[1:3]).notes
    assert not deme.predict(create_random_model(), texts).notes


def test_a_model_of_scores_interpolates_its_link():
    model, sequences = replace(create_complete_model(), link=LINK), generate_codes(DNA)
    table = deme.predict(model, [*map(DNA.decode, sequences)])
    assert list(table.columns) == ["sequence", "prediction", "a", "b"]
    assert_allclose(
        table["prediction"], np.interp([evaluate_formula(model, codes)[0] for codes in sequences], *LINK)
    )
    assert len(set(table["prediction"])) > 3


@pytest.mark.parametrize("chunk_size", [7, 30, 1 << 20])
def test_aligned_sequences(monkeypatch, chunk_size):
    monkeypatch.setattr(classifier, "RESIDUE_CHUNK_SIZE", chunk_size)
    model = create_aligned_model()
    assert_predicts_formula(model, generate_codes(PROTEIN, [7] * 50))
    with pytest.raises(
        deme.ParseError, match="'short' has 6 residues, but the model is for aligned sequences of 7"
    ):
        deme.predict(model, {"short": "MKWLPE"})


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_sequence_and_its_reverse_complement_score_the_same(order):
    model, sequences = create_random_model(DNA, order), generate_codes(DNA)
    given, flipped = (
        deme.predict(model, [*map(DNA.decode, item)])["probability"]
        for item in (sequences, map(reference.reverse_complement, sequences))
    )
    assert_allclose(given, flipped, rtol=1e-5)


def test_a_model_without_motifs_gives_the_prior(tmp_path):
    empty = replace(create_random_model(), motifs=())
    (tmp_path / "model.json").write_text(format_model(empty))
    assert_allclose(deme.predict(tmp_path, ["ACGTACGT", "TT"])["probability"], [expit(-0.5)] * 2)


def test_memory_does_not_grow_with_a_record():
    def measure_peak_memory(length):
        codes = np.random.default_rng(0).integers(4, size=length, dtype=np.uint8)
        record = Sequences(DNA, codes, np.array([0, length]), ["chr1"])
        tracemalloc.start()
        try:
            deme.predict(create_random_model(), record)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak_memory(12_000_000) < 1.05 * measure_peak_memory(3_000_000) < 100e6


def test_the_command_joins_its_batches_under_one_header(tmp_path, monkeypatch, capsys):
    file, model = tmp_path / "many.fa", create_random_model()
    file.write_text("".join(f">same\n{DNA.decode(codes)}\n" for codes in generate_codes(DNA, [30_000] * 100)))
    (tmp_path / "model.json").write_text(format_model(model))
    monkeypatch.setattr("deme.io.sequence_loader.BATCH_SIZE", 100_000)
    assert len(list(deme.io.sequence_loader.stream_sequences(file))) > 1
    command.main([str(tmp_path), str(file), "--threads", "2"], standalone_mode=False)
    assert capsys.readouterr().out == deme.predict(model, file, threads=1).to_tsv()


def test_sequences_are_read_as_those_of_the_model_were(tmp_path):
    loci = [
        item[:90].lower() + item[90:]
        for item in plant_motif(generate_sequences(0, 300, 200), CONSENSUS, position=95)
    ]
    genome = write_fasta(tmp_path / "genome.fa", loci)
    peaks = [f"s{index}:0-200" for index in range(300)]
    options = {"size": 60, "mask_lowercase": True}
    result = deme.find(peaks, "shuffles", genome=genome, output=tmp_path / "out", **options)

    def predict_probabilities(**options):
        return deme.predict(tmp_path / "out", peaks, genome=genome, **options)["probability"].tolist()

    assert (
        predict_probabilities(size="given")
        != predict_probabilities()
        == predict_probabilities(**options)
        != predict_probabilities(mask_lowercase=False)
    )
    masked = deme.read_sequences(loci, mask_lowercase=True)
    assert_allclose(
        result.classifier.evaluate_sequences(masked).scores[:, 0], deme.predict(result, loci)["motif_1"]
    )


def test_an_invalid_model_argument_is_rejected(tmp_path):
    with pytest.raises(deme.DemeError, match=r"model\.json: no such file"):
        deme.predict(tmp_path, ["ACGT"])
    with pytest.raises(deme.DemeError, match="model must be"):
        deme.predict(None, ["ACGT"])
    with pytest.raises(deme.DemeError, match="not DNA"):
        deme.predict(create_random_model(), ["MKWLPEFQ"])


@pytest.fixture(scope="module")
def load_model(tmp_path_factory):
    file = tmp_path_factory.mktemp("models") / "model.json"

    def load_text(text):
        file.write_text(text, "utf-8")
        return read_model(file)

    return load_text


STORED = [
    format_model(model)
    for model in (
        replace(create_complete_model(), link=LINK),
        create_complete_model(PROTEIN, 0),
        create_aligned_model(),
    )
]


def test_a_loaded_model_predicts_the_same(load_model):
    for model in replace(create_complete_model(RNA, 1, 1), link=LINK), create_aligned_model():
        texts = generate_sequences(0, 20, model.length_range[0], model.alphabet.residues)
        assert (
            deme.predict(load_model(format_model(model)), texts).to_tsv()
            == deme.predict(model, texts).to_tsv()
        )


@pytest.mark.parametrize("text", STORED, ids=["dna", "protein", "aligned"])
def test_the_file_keeps_every_digit(load_model, text):
    assert format_model(load_model(text)) == text
    assert format_model(load_model("\ufeff" + json.dumps(json.loads(text), indent=2))) == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deme model", "deme result", "format is 'deme result'"),
        ('"dna"', '"rna2"', "alphabet is 'rna2'"),
        ('"dna"', '"protein"', "both_strands is True"),
        ("true", '"false"', "true or false"),
        ('"b"', '"a"', "expected a unique name"),
        ('"b"', '"probability"', "expected a unique name"),
        ('"share": 0.3', '"share": NaN', r"motifs\[0]\.share is nan"),
        ('"coefficient": 1.2', '"coefficient": 1e308', r"motifs\[0]\.coefficient is 1e\+308"),
        ('"matrix": [', '"matrix": [[1, 1, 1, 1], ', r"motifs\[0]\.matrix has probabilities that sum to 4"),
        ('"intercept"', '"offset"', "intercept is missing"),
        ("]]}\n", "", "not a deme model"),
        ("{", "[" * 100_000, "not a deme model"),
    ],
    ids=lambda value: value[:20],
)
def test_an_invalid_file_is_rejected_with_its_cause(load_model, old, new, message):
    with pytest.raises(deme.DemeError, match=rf"model\.json(, line \d+)?: .*{message}"):
        load_model(STORED[0].replace(old, new, 1))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("length_range", [5], "length_range has shape 1; expected 2"),
        ("length_range", [0, 66], "length_range contains 0"),
        ("length_range", [16, 67], "motifs[0].profile.weights has shape 2 x 66; expected 2 x 67"),
        ("length_coefficient", "1", "length_coefficient is '1'"),
        ("motifs 0 profile", [], "motifs[0].profile is []; expected an object"),
        ("motifs 0 profile anchor", 1.5, "motifs[0].profile.anchor is 1.5"),
        ("motifs 0 profile weights 1 4", 0, "motifs[0].profile.weights contains 0"),
        ("motifs 0 profile weights 1", [1], "expected a rectangular array"),
        ("motifs 1 name", "prediction", "motifs[1].name is 'prediction'"),
        ("motifs 0 matrix", [[0.25] * 4] * 2, "motifs[0].matrix has width 2; expected 3 to 100"),
        ("background", np.full([4] * 4, 1 / 256).tolist(), "background has order 3"),
        ("kmer_terms", None, "kmer_terms is None; expected a list"),
        ("kmer_terms 0 k", 8, "kmer_terms[0].k is 8"),
        ("kmer_terms 0 k", 3, "kmer_terms[0].weights has shape 1 x 16; expected n x 64"),
        ("kmer_terms 0 weights", [], "kmer_terms[0].weights has shape 0"),
        ("kmer_terms 0 weights", [[0] * 16] * 4_096, "kmer_terms[0].weights has 65,536 values"),
        ("kmer_terms 1 weights 0 0", float("inf"), "kmer_terms[1].weights contains inf"),
        ("link", [[1, 2]], "link has shape 1 x 2; expected 2 x n"),
        ("link", [[2, 1], [1, 2]], "link has decreasing values"),
        ("size", -5, "size must be"),
        ("mask_lowercase", 1, "mask_lowercase is 1; expected true or false"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_an_invalid_value_is_rejected_with_its_json_path(load_model, path, value, message):
    document = json.loads(STORED[0])
    *parents, key = (int(part) if part.isdigit() else part for part in path.split())
    reduce(operator.getitem, parents, document)[key] = value
    with pytest.raises(deme.ParseError, match=re.escape(message)):
        load_model(json.dumps(document))


def test_odds_too_large_for_a_double_are_rejected(load_model):
    sharp = np.tile([1, 1e-20, 1e-20, 1e-20], (50, 1))
    model = replace(
        create_random_model(),
        background=MarkovBackground(sharp[0, ::-1]),
        motifs=(MotifTerm("a", sharp, 1, 1),),
    )
    with pytest.raises(deme.DemeError, match="matrix has odds of up to"):
        load_model(format_model(model))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.floats(0, 1) | st.text(max_size=5)


@settings(max_examples=200)
@given(st.sampled_from(STORED), st.data())
def test_any_edit_gives_predictions_or_one_line(load_model, text, data):
    parent = stored = json.loads(text)
    key = data.draw(st.sampled_from(["motifs", "motifs", *stored]))
    while isinstance(inner := parent[key], list | dict) and inner and data.draw(st.integers(0, 3)):
        parent, key = (
            inner,
            data.draw(st.sampled_from([*inner] if isinstance(inner, dict) else range(len(inner)))),
        )
    parent[key] = data.draw(st.recursive(SCALARS, st.lists, max_leaves=4) | st.just([inner]))
    if not data.draw(st.integers(0, 4)):
        del parent[key]
    try:
        model = load_model(json.dumps(stored))
    except deme.DemeError as error:
        assert "model.json: " in str(error)
        assert "\n" not in str(error)
    else:
        table = deme.predict(model, ["ACGTACG", "NNNNNNN", "TTTTGCA"])
        values = table["probability" if model.link is None else "prediction"]
        low, high = (0, 1) if model.link is None else (model.link[1].min(), model.link[1].max())
        assert ((values >= low) & (values <= high)).all()
        assert len(table.to_tsv().split("\n")) == 5
