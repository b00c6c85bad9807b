"""Reading and writing ``model.json``."""

import json
import reprlib
from dataclasses import replace
from typing import Any

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import ALPHABETS, Alphabet
from deme.exceptions import ParameterError, ParseError
from deme.io.output_directory import COMPLETION_FILE, STAGING_DIRECTORY
from deme.io.paths import FilePath, expand_path, is_directory
from deme.io.streams import read_text
from deme.model.background import MAX_MARKOV_ORDER, Background, MarkovBackground, PositionalBackground
from deme.model.classifier import Classifier, MotifTerm
from deme.model.kmer_terms import KmerTerm
from deme.model.position_profile import PositionProfile
lazy from deme.genome.peaks import parse_size

FORMAT_NAME = "deme model"
FORMAT_VERSION = 2
MAX_FILE_SIZE = 1 << 24
MAX_WIDTH = 100
MAX_COEFFICIENT = 1e6
MIN_PROBABILITY = 1e-30
MAX_SCORE = 1e308
MAX_PROFILE_LENGTH = 100_000
# The index of a k-mer and part has 16 bits.
MAX_KMER_LENGTH, MAX_TERM_SIZE = 7, 65_535
# The odds of a window must fit in double precision.
MAX_LOG10_ODDS = 280
# The columns of a prediction that precede those of the motifs.
RESERVED_NAMES = "sequence", "probability", "prediction"


def format_model(classifier: Classifier) -> str:
    """Return the text of ``model.json``, with every number at full precision."""
    background = classifier.background
    is_markov = isinstance(background, MarkovBackground)
    frequencies = (
        background.kmer_frequencies
        if isinstance(background, MarkovBackground)
        else background.column_frequencies
    )
    input_options = {"size": classifier.size, "mask_lowercase": classifier.mask_lowercase}
    document = {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "alphabet": classifier.alphabet.name,
        "both_strands": classifier.both_strands,
        "anchored": not is_markov,
        **{option: value for option, value in input_options.items() if value},
        "background": frequencies.tolist(),
        "intercept": classifier.intercept,
        "motifs": [_format_motif(motif) for motif in classifier.motifs],
        "kmer_terms": [{"k": term.k, "weights": term.weights.tolist()} for term in classifier.kmer_terms],
        "length_range": classifier.length_range,
        "length_coefficient": classifier.length_coefficient,
        "link": None if classifier.link is None else classifier.link.tolist(),
    }
    return json.dumps(document) + "\n"


def _format_motif(motif: MotifTerm) -> dict[str, Any]:
    profile = motif.profile and {"anchor": motif.profile.anchor, "weights": motif.profile.weights.tolist()}
    return {
        "name": motif.name,
        "share": motif.site_probability,
        "coefficient": motif.coefficient,
        "matrix": motif.matrix.tolist(),
        "profile": profile,
    }


def read_model(path: FilePath) -> Classifier:
    """Read and validate a saved model.

    Parameters
    ----------
    path : str or path-like
        A ``model.json`` file, or the result directory that contains it.

    Raises
    ------
    ParseError
        If the file is invalid. The message names the JSON path of the invalid value.
    """
    file = expand_path(path)
    if is_directory(path):
        if not (file / COMPLETION_FILE).exists() and (file / STAGING_DIRECTORY).exists():
            raise ParseError(str(file), "this result was never finished: run deme find again")
        file /= "model.json"
    text = read_text(file, MAX_FILE_SIZE)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ParseError(str(file), f"not a deme model: invalid JSON ({error.msg})", error.lineno) from None
    except RecursionError, ValueError:
        raise ParseError(str(file), "not a deme model: the JSON nesting or a number is too large") from None
    return _parse_model(JsonNode(str(file), "", document))


class JsonNode:
    """A `value` in the file `source`, with its JSON `path` for error messages."""

    def __init__(self, source: str, path: str, value: Any) -> None:
        self.source, self.path, self.value = source, path, value

    def create_error(self, predicate: str) -> ParseError:
        """Return the error whose message is the path followed by `predicate`."""
        return ParseError(self.source, f"{self.path or 'the document'} {predicate}")

    def create_value_error(self, expected: str) -> ParseError:
        """Return the error that compares the value with the description `expected`."""
        return self.create_error(f"is {reprlib.repr(self.value)}; expected {expected}")

    def __getitem__(self, key: str) -> JsonNode:
        members = self.get_value(dict, "an object")
        member = JsonNode(self.source, f"{self.path}.{key}".lstrip("."), members.get(key))
        if key not in members:
            raise member.create_error("is missing")
        return member

    def get_value[T](self, value_type: type[T], expected: str) -> T:
        """Return the value, which must have exactly the type `value_type`."""
        if type(self.value) is not value_type:
            raise self.create_value_error(expected)
        return self.value

    def get_items(self) -> list[JsonNode]:
        """Return the elements of a list."""
        items = self.get_value(list, "a list")
        return [JsonNode(self.source, f"{self.path}[{index}]", item) for index, item in enumerate(items)]

    def get_number(self, minimum: float = -MAX_COEFFICIENT, maximum: float = MAX_COEFFICIENT) -> float:
        """Return a number in ``[minimum, maximum]``."""
        if type(self.value) not in (int, float) or not minimum <= self.value <= maximum:
            raise self.create_value_error(f"a number from {minimum:g} to {maximum:g}")
        return float(self.value)

    def get_array(self) -> Float64Array:
        """Return nested lists of numbers as an array."""
        try:
            return np.array(self.get_value(list, "a list"), float)
        except ValueError, TypeError, OverflowError:
            raise self.create_value_error("a rectangular array of numbers") from None

    def get_finite_array(self, shape: tuple[int | None, ...], minimum: float, maximum: float) -> Float64Array:
        """Return an array of `shape` with values in ``[minimum, maximum]``. None is any length."""
        array = self.get_array()
        if (
            not array.size
            or array.ndim != len(shape)
            or any(size not in (None, actual) for size, actual in zip(shape, array.shape, strict=True))
        ):
            expected = " x ".join(str(size or "n") for size in shape)
            raise self.create_error(f"has shape {' x '.join(map(str, array.shape))}; expected {expected}")
        if len(invalid := array[~((array >= minimum) & (array <= maximum))]):
            raise self.create_error(
                f"contains {invalid[0]:g}; expected values from {minimum:g} to {maximum:g}"
            )
        return array

    def get_probabilities(self, shape: tuple[int | None, ...], axis: int | None) -> Float64Array:
        """Return an array of `shape` that sums to 1 along `axis`."""
        array = self.get_finite_array(shape, MIN_PROBABILITY, 1)
        sums = np.atleast_1d(array.sum(axis))
        if len(invalid := sums[~np.isclose(sums, 1, atol=0.01)]):
            raise self.create_error(f"has probabilities that sum to {invalid[0]:g}; expected 1")
        return array


def _parse_model(root: JsonNode) -> Classifier:
    if root["format"].value != FORMAT_NAME:
        raise root["format"].create_value_error(repr(FORMAT_NAME))
    if (version := root["format_version"].get_number(0)) > FORMAT_VERSION:
        message = f"format version {version:g} is newer than this deme reads ({FORMAT_VERSION}): upgrade deme"
        raise ParseError(root.source, message)
    if root["alphabet"].value not in tuple(ALPHABETS):
        raise root["alphabet"].create_value_error(f"one of {', '.join(ALPHABETS)}")
    alphabet = ALPHABETS[root["alphabet"].value]
    anchored, both_strands = (
        root[key].get_value(bool, "true or false") for key in ("anchored", "both_strands")
    )
    if both_strands and (anchored or not alphabet.is_nucleotide):
        raise root["both_strands"].create_value_error("false for an anchored model or a protein model")
    background = _parse_background(root["background"], alphabet, anchored)
    motifs = root["motifs"].get_items()
    try:
        size = parse_size(root.value.get("size"))
    except ParameterError as error:
        raise root["size"].create_error(error.message) from None
    classifier = Classifier(
        alphabet=alphabet,
        both_strands=both_strands,
        background=background,
        motifs=tuple(
            MotifTerm(
                name,
                _parse_matrix(motif["matrix"], alphabet, background),
                motif["share"].get_number(0, 1),
                motif["coefficient"].get_number(),
            )
            for name, motif in zip(_parse_names(motifs), motifs, strict=True)
        ),
        intercept=root["intercept"].get_number(),
        size=size,
        mask_lowercase="mask_lowercase" in root.value
        and root["mask_lowercase"].get_value(bool, "true or false"),
    )
    return classifier if version < 2 else _add_version_2_terms(classifier, root)


def _add_version_2_terms(classifier: Classifier, root: JsonNode) -> Classifier:
    limits = root["length_range"].get_finite_array((2,), 1, MAX_PROFILE_LENGTH).astype(int).tolist()
    motifs = []
    for motif, node in zip(classifier.motifs, root["motifs"].get_items(), strict=True):
        if node["profile"].value is not None:
            weights = node["profile"]["weights"].get_finite_array(
                (2, limits[1]), MIN_PROBABILITY, MAX_COEFFICIENT
            )
            motif = motif._replace(
                profile=PositionProfile(weights, node["profile"]["anchor"].get_number(0, 1))
            )
        motifs.append(motif)
    terms = []
    for node in root["kmer_terms"].get_items():
        k = int(node["k"].get_number(1, MAX_KMER_LENGTH if classifier.alphabet.is_nucleotide else 1))
        weights = node["weights"].get_finite_array(
            (None, classifier.alphabet.size**k), -MAX_COEFFICIENT, MAX_COEFFICIENT
        )
        if weights.size > MAX_TERM_SIZE:
            raise node["weights"].create_error(
                f"has {weights.size:,} values; expected at most {MAX_TERM_SIZE:,}"
            )
        terms.append(KmerTerm(k, weights))
    link = (
        None
        if root["link"].value is None
        else root["link"].get_finite_array((2, None), -MAX_SCORE, MAX_SCORE)
    )
    if link is not None and (np.diff(link[0]) < 0).any():
        raise root["link"].create_error("has decreasing values in its first row; expected them to increase")
    return replace(
        classifier,
        motifs=tuple(motifs),
        kmer_terms=tuple(terms),
        length_range=(limits[0], limits[1]),
        length_coefficient=root["length_coefficient"].get_number(),
        link=link,
    )


def _parse_background(node: JsonNode, alphabet: Alphabet, anchored: bool) -> Background:
    if anchored:
        return PositionalBackground(node.get_probabilities((None, alphabet.size), -1))
    order, max_order = node.get_array().ndim - 1, MAX_MARKOV_ORDER * alphabet.is_nucleotide
    if order > max_order:
        raise node.create_error(f"has order {order}; expected at most {max_order} for {alphabet.name}")
    return MarkovBackground(node.get_probabilities((alphabet.size,) * (order + 1), None))


def _parse_names(motifs: list[JsonNode]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for motif in motifs:
        name = motif["name"].get_value(str, "a string")
        if name in names or name in RESERVED_NAMES:
            raise motif["name"].create_value_error(f"a unique name other than {', '.join(RESERVED_NAMES)}")
        names[name] = None
    return tuple(names)


def _parse_matrix(node: JsonNode, alphabet: Alphabet, background: Background) -> Float64Array:
    matrix = node.get_probabilities((None, alphabet.size), -1)
    width = len(matrix)
    if isinstance(background, PositionalBackground):
        if width != (length := len(background.column_frequencies)):
            raise node.create_error(f"has width {width}; expected {length}, the width of the background")
    elif not background.order < width <= MAX_WIDTH:
        expected = f"{background.order + 1} to {MAX_WIDTH} for background order {background.order}"
        raise node.create_error(f"has width {width}; expected {expected}")
    if (log10_odds := np.log10((matrix / background.column_frequencies).max(1)).sum()) > MAX_LOG10_ODDS:
        raise node.create_error(f"has odds of up to 1e{log10_odds:.0f}; expected at most 1e{MAX_LOG10_ODDS}")
    return matrix
