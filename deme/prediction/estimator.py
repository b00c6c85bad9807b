"""`find` as scikit-learn estimators: a classifier and a regressor, each also a transformer."""

from dataclasses import KW_ONLY, dataclass, fields
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from deme._arrays import Float64Array
from deme._validation import validate_choice
from deme.discovery.api import find
from deme.exceptions import ParameterError
from deme.io.paths import FilePath
from deme.io.sequence_loader import read_sequences
from deme.io.table import Table
from deme.prediction.api import predict
from deme.results.result import Result


@dataclass(eq=False, repr=False)
class _MotifEstimator(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The options of `deme.find`, and the transformation of sequences to motif scores."""

    motifs: int | None = None
    _: KW_ONLY
    width: int | str | tuple[int, int] | None = None
    alphabet: str | None = None
    strand: str | None = None
    model: str = "noops"
    anchored: bool | None = None
    prior: FilePath | None = None
    start: Any = None
    mask_lowercase: bool = False
    threads: int | None = None
    seed: int = 0

    def transform(self, X: Any) -> Float64Array:
        """Return each motif's log-likelihood ratio in nats, with shape (sequence_count, feature_count).

        Motifs that were not found give columns of zeros, so there is always at least one feature.
        """
        table = self._predict_table(X)
        names = self.get_feature_names_out()
        return np.column_stack(
            [table[name] if name in table.columns else np.zeros(len(table)) for name in names]
        )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the columns of `transform`. `input_features` is ignored."""
        check_is_fitted(self)
        feature_count = max(len(self.result_), self.motifs or 1)
        return np.array([f"motif_{index + 1}" for index in range(feature_count)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags

    def _find_motifs(
        self, positives: list[Any], negatives: list[Any] | None = None, **options: Any
    ) -> Result:
        options |= {field.name: getattr(self, field.name) for field in fields(_MotifEstimator)}
        return find(positives, negatives, **options)

    def _predict_table(self, X: Any) -> Table:
        check_is_fitted(self)
        return predict(self.result_, _convert_to_list(X), threads=self.threads)


@dataclass(eq=False, repr=False, kw_only=True)
class MotifClassifier(ClassifierMixin, _MotifEstimator):  # type: ignore[misc]
    """Discover motifs in sequences with two labels, then score and classify new sequences.

    Parameters
    ----------
    positive : label, optional
        The label whose sequences contain the motifs. By default the motifs of both labels are searched, as
        with ``direction="both"``, and the p-values allow for that.
    motifs, width, alphabet, strand, model, anchored, prior, start, mask_lowercase, threads, seed
        As for `deme.find`.

    Attributes
    ----------
    classes_ : ndarray, shape (2,)
        The sorted labels.
    positive_ : label
        The label of the positives in `result_`. By default it is the one that has the first motif.
    result_ : Result
        The discovery result.
    """

    positive: Any = None

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Discover motifs in the sequences `X`, with labels `y` of shape (sequence_count,)."""
        sequences = _convert_to_list(X)
        labels = _convert_to_vector(y, len(sequences))
        classes = _find_classes(labels)
        # Validate before splitting by label, so that an error gives the index in X.
        read_sequences(sequences, alphabet=self.alphabet)

        def find_motifs(label: Any, direction: str) -> Result:
            positives, negatives = (
                list(compress(sequences, mask)) for mask in (labels == label, labels != label)
            )
            return self._find_motifs(positives, negatives, direction=direction)

        if self.positive is not None:
            positive = validate_choice("positive", self.positive, classes.tolist())
            result = find_motifs(positive, "enriched")
        else:
            negative, positive = classes.tolist()
            result = find_motifs(positive, "both")
            # Label order is uninformative: "bound" sorts before "unbound". A second search that follows only
            # a significant result cannot raise the false-positive rate.
            if result and result[0].significant and result[0].effect < 0:
                positive, result = negative, find_motifs(negative, "both")
        self.classes_, self.positive_, self.result_ = classes, positive, result
        return self

    def predict_proba(self, X: Any) -> Float64Array:
        """Return probabilities with shape (sequence_count, 2), in the order of `classes_`."""
        probabilities = self._predict_table(X)["probability"][:, None]
        return np.where(self.classes_ == self.positive_, probabilities, 1 - probabilities)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the more probable label of each sequence."""
        class_indices = self.predict_proba(X).argmax(1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class MotifRegressor(RegressorMixin, _MotifEstimator):  # type: ignore[misc]
    """Discover motifs that raise or lower a score, then predict the scores of new sequences.

    Parameters
    ----------
    motifs, width, alphabet, strand, model, anchored, prior, start, mask_lowercase, threads, seed
        As for `deme.find`.

    Attributes
    ----------
    result_ : Result
        The discovery result.
    """

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Discover motifs in the sequences `X`, with scores `y` of shape (sequence_count,)."""
        sequences = _convert_to_list(X)
        try:
            self.result_ = self._find_motifs(sequences, score=_convert_to_vector(y, len(sequences)))
        except ParameterError as error:
            raise ParameterError(
                "y" if error.parameter == "score" else error.parameter, error.message
            ) from None
        return self

    def predict(self, X: Any) -> Float64Array:
        """Return each sequence's predicted score, on the scale of the training scores."""
        return self._predict_table(X)["prediction"]


def _convert_to_vector(y: ArrayLike, count: int) -> NDArray[Any]:
    values = np.asarray(y)
    if values.shape not in [(count,), (count, 1)]:
        raise ParameterError("y", f"must have shape ({count},), not {values.shape}")
    return values.ravel()


def _convert_to_list(X: Any) -> list[Any]:
    if hasattr(X, "shape"):
        X = np.asarray(X)
        if X.ndim == 0 or X.size != len(X):
            raise ParameterError("X", f"must be one column of sequences, not of shape {X.shape}")
        return X.ravel().tolist()
    if isinstance(X, str | bytes | dict | set) or not np.iterable(X):
        raise ParameterError("X", f"must be a list, array or Series of sequences, not {type(X).__name__}")
    return list(X)


def _find_classes(labels: NDArray[Any]) -> NDArray[Any]:
    try:
        classes = np.unique(labels)
        has_missing = (classes != classes).any()
    except TypeError:
        has_missing = True
    if has_missing:
        raise ParameterError("y", "must not have missing labels, or labels of different types")
    if len(classes) != 2:
        raise ParameterError("y", f"must have exactly two distinct labels, not {len(classes)}")
    return classes
