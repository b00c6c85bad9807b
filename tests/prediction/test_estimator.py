import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import deme
from deme import MotifClassifier, MotifRegressor, ParameterError, ParseError
from tests.simulate import generate_sequences, matches_pattern, plant_motif


def generate_labeled_set(seed, count):
    sequences = plant_motif(generate_sequences(seed, 2 * count, 50), "TGACGTCATC", 0.5)
    return sequences, np.arange(2 * count) < count


X, Y = generate_labeled_set(0, 500)
TEST_X, TEST_Y = generate_labeled_set(1, 100)


@pytest.fixture(scope="module", autouse=True)
def limit_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="module")
def classifier():
    return MotifClassifier().fit(X, Y)


def test_classifier_matches_find_and_predict():
    classifier = MotifClassifier(positive=True).fit(X, Y)
    expected = deme.predict(deme.find(X[:500], X[500:]), TEST_X)
    assert classifier.predict_proba(TEST_X)[:, 1] == pytest.approx(expected["probability"])
    assert classifier.predict_proba(TEST_X).sum(1) == pytest.approx(1)
    assert classifier.transform(TEST_X)[:, 0] == pytest.approx(expected["motif_1"])
    assert classifier.score(TEST_X, TEST_Y) > 0.95


@pytest.mark.parametrize(("positive", "negative"), [("bound", "unbound"), (0, 1), (1, -1)])
def test_classifier_accepts_any_two_labels(positive, negative):
    model = MotifClassifier().fit(X, pd.Series(np.where(Y, positive, negative), index=range(1000, 0, -1)))
    assert model.positive_ == positive
    assert model.classes_.tolist() == sorted([positive, negative])
    assert model.score(TEST_X, np.where(TEST_Y, positive, negative)) > 0.95


def test_default_p_value_allows_for_both_labels(classifier):
    two_sided = deme.find(X[:500], X[500:], direction="both")[0]
    assert classifier.result_[0].log10_p == two_sided.log10_p
    assert classifier.result_.settings["direction"] == "both"


def test_positive_label_can_be_fixed():
    model = MotifClassifier(positive=False).fit(X, Y)
    assert model.positive_ is False
    assert repr(model.result_) == repr(deme.find(X[500:], X[:500]))


@pytest.mark.parametrize(
    "convert", [tuple, np.array, pd.DataFrame, lambda values: pd.Series(values, index=range(9, 209))]
)
def test_classifier_accepts_any_column_of_strings(classifier, convert):
    assert np.array_equal(classifier.predict_proba(convert(TEST_X)), classifier.predict_proba(TEST_X))


def test_clone_and_pickle(classifier):
    assert is_classifier(classifier)
    assert repr(clone(MotifClassifier(2, width=8))) == "MotifClassifier(motifs=2, width=8)"
    restored = pickle.loads(pickle.dumps(classifier))
    assert np.array_equal(restored.transform(TEST_X), classifier.transform(TEST_X))
    for method in "predict", "predict_proba", "transform":
        with pytest.raises(NotFittedError):
            getattr(clone(classifier), method)(TEST_X)


def test_cross_validation_and_grid_search():
    labels = np.where(Y, "bound", "unbound")
    assert cross_val_score(MotifClassifier(1), X, labels, cv=2, scoring="roc_auc").min() > 0.95
    probabilities = cross_val_predict(MotifClassifier(1), X, labels, cv=2, method="predict_proba")
    assert ((probabilities[:, 0] > 0.5) == Y).mean() > 0.95
    search = GridSearchCV(MotifClassifier(1, positive=True), {"width": [4, 10]}, cv=2, error_score="raise")
    assert search.fit(X, Y).best_params_ == {"width": 10}


def test_data_frame_column_in_pipeline():
    features = make_column_transformer((MotifClassifier(2), "text"), (StandardScaler(), ["depth"]))
    pipeline = make_pipeline(features, LogisticRegression()).set_output(transform="pandas")
    pipeline.fit(pd.DataFrame({"text": X, "depth": 1.0}), Y)
    assert pipeline.score(pd.DataFrame({"text": TEST_X, "depth": 1.0}), TEST_Y) > 0.95
    names = [name.split("__")[1] for name in features.get_feature_names_out()]
    assert names == ["motif_1", "motif_2", "depth"]


def test_fit_without_motifs_predicts_class_frequency():
    pipeline = make_pipeline(MotifClassifier(), StandardScaler(), LogisticRegression())
    pipeline.fit(X[-8:], [1, 1, 1, 0, 0, 0, 0, 0])
    assert len(pipeline[0].result_) == 0
    for model in pipeline, pipeline[0]:
        assert model.predict_proba(TEST_X)[:, 1].mean() == pytest.approx(3 / 8, abs=0.05)


@pytest.mark.parametrize(
    ("sequences", "labels", "parameter"),
    [
        (X, Y[1:], "y"),
        (X, np.arange(1000) % 3, "y"),
        (X, np.where(Y, 1, np.nan), "y"),
        (X, ["a", None] * 500, "y"),
        ("file.fa", Y, "X"),
        (np.zeros((1000, 2)), Y, "X"),
    ],
)
def test_invalid_input_names_parameter(sequences, labels, parameter):
    with pytest.raises(ParameterError) as caught:
        MotifClassifier().fit(sequences, labels)
    assert caught.value.parameter == parameter


def test_invalid_sequence_is_located_in_x():
    with pytest.raises(ParseError) as caught:
        MotifClassifier().fit([*X[:-1], None], Y)
    assert caught.value.item == 1000


def test_regressor_predicts_on_training_scale():
    scores = 100 - 20 * Y + np.random.default_rng(0).normal(0, 3, len(Y))
    regressor = clone(MotifRegressor(1, width=10)).fit(pd.DataFrame({"text": X}), scores[:, None])
    assert is_regressor(regressor)
    assert matches_pattern(regressor.result_[0], "GACGTCAT")
    assert regressor.result_[0].effect < 0
    assert regressor.score(TEST_X, 100 - 20 * TEST_Y) > 0.85
    restored = pickle.loads(pickle.dumps(regressor))
    assert restored.predict(TEST_X) == pytest.approx(deme.predict(regressor.result_, TEST_X)["prediction"])
    assert restored.transform(TEST_X).shape == (200, 1)


def test_regressor_in_cross_validation():
    scores = Y + np.random.default_rng(0).normal(0, 0.2, len(Y))
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(MotifRegressor(), X, scores, cv=folds).min() > 0.7


@pytest.mark.parametrize("scores", [np.zeros(1000), np.arange(999), ["high", "low"] * 500])
def test_invalid_scores_name_y(scores):
    with pytest.raises(ParameterError) as caught:
        MotifRegressor().fit(X, scores)
    assert caught.value.parameter == "y"
