"""The baseline for labels and aspects is a linear SVM over TF-IDF of unigrams and bigrams."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from scipy.special import logsumexp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.errors import InputError
from encoderlab.models.base import DESCRIPTION, WEIGHTS, SimpleConfig
from encoderlab.models.label_set import LabelSet
from encoderlab.text.examples import Example, Input, Prediction
from encoderlab.text.units import unit_splitter

SHARPNESSES = np.geomspace(0.25, 8, 21)  # inverse temperatures
MOST_WEIGHTS = 100_000_000  # with very many labels, only the commonest terms are kept
SHARED_TEXT = 20  # a text in this many different pairs is taken for a fixed example or topic
NO_TERM = ""  # the vocabulary of texts that share no word

Floats = NDArray[np.floating[Any]]


class TfidfConfig(SimpleConfig):
    input: str = "tfidf"
    choices: LabelSet
    terms: list[str]
    least_texts: int = 1  # that each term occurs in, of those in training
    sharpness: float = 1  # turns margins into logits

    @property
    def takes_pairs(self) -> bool:
        return self.choices.pairs

    def summary(self) -> str:
        return f"A linear SVM over TF-IDF. Its answers: {', '.join(self.choices.names)}."

    def disclosures(self) -> Iterator[str]:
        shared = " or from one that many pairs share" if self.choices.pairs else ""
        origin = f"each from at least {self.least_texts} training texts{shared}."
        if self.least_texts == 1:
            origin = (
                "those that occur in a single training text too, such as a name or a phone "
                "number. Build its table again for a model without those."
            )
        yield f"It lists {len(self.terms):,} words or characters and pairs of them, {origin}"


def _terms(language: str, example: Input) -> list[str]:
    terms = []
    for prefix, text in [("", example.text), ("\t", example.text_pair or "")]:
        units = [unit.text.casefold() for unit in unit_splitter(language)(text)]
        terms += [prefix + term for term in [*units, *map(" ".join, pairwise(units))]]
    return terms


def _vectorizer(language: str, terms: list[str]) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=partial(_terms, language), sublinear_tf=True, vocabulary=terms)


def _common_terms(examples: Sequence[Example], language: str, least: int, most: int) -> list[str]:
    """Return terms in at least `least` texts. Repeats count once, unless many pairs share them."""
    pairs = dict.fromkeys((example.text, example.text_pair) for example in examples)
    sides = Counter(side for first, second in pairs for side in [(first, None), ("", second)])
    counts, seen = Counter[str](), set()
    for (first, second), uses in sides.items():
        own = frozenset(_terms(language, Input(text=first, text_pair=second)))
        if uses >= SHARED_TEXT:
            counts.update(dict.fromkeys(own, uses))
        elif hash(own) not in seen:
            counts.update(own)
        seen.add(hash(own))
    common = [term for term, count in counts.items() if count >= least]
    common.sort(key=lambda term: (-counts[term], term))
    return sorted(common[:most]) or [NO_TERM]


def _weights(features: Any, examples: Sequence[Example], choices: LabelSet, seed: int) -> Floats:
    """Return a row for each option of each choice, with the bias last.

    Each is fitted against the rest on its own, since scikit-learn would hold them all in fp64.
    """
    targets = np.array([choices.encode(example) for example in examples])
    weights = np.zeros((sum(choices.sizes), features.shape[1] + 1), np.float32)
    blocks = np.split(weights, np.cumsum(choices.sizes)[:-1])
    for column, rows in zip(targets.T, blocks, strict=True):
        present = np.unique(column)
        rows[np.setdiff1d(np.arange(len(rows)), present), -1] = -np.inf
        # With two options there is one score, that of the second against zero.
        for option in present if len(present) > 2 else present[1:]:
            svm = LinearSVC(random_state=seed).fit(features, column == option)
            rows[option] = np.append(svm.coef_[0], svm.intercept_)
    return weights


class TfidfClassifier:
    def __init__(self, description: TfidfConfig, idf: Floats, weights: Floats) -> None:
        self.description, self._weights = description, weights
        self._vectorizer = _vectorizer(description.language, description.terms)
        self._vectorizer.idf_ = idf

    @classmethod
    def fit(
        cls,
        train: Sequence[Example],
        dev: Sequence[Example],
        reading: InputSettings,
        seed: int,
        least_texts: int = 2,
    ) -> Self:
        """Fit on the terms of at least `least_texts` texts. Dev only calibrates confidences."""
        if not any(example.label_names for example in train):
            raise InputError("The training split has no labels or aspects. Check its columns.")
        choices, language = LabelSet.of(train), reading.language
        terms = _common_terms(train, language, least_texts, MOST_WEIGHTS // sum(choices.sizes))
        vectorizer = _vectorizer(language, terms)
        weights = _weights(vectorizer.fit_transform(train), train, choices, seed)
        config = TfidfConfig(
            language=language,
            segmented=reading.segmented,
            choices=choices,
            terms=terms,
            least_texts=least_texts,
        )
        model = cls(config, vectorizer.idf_, weights)
        model.description = config.model_copy(update={"sharpness": model._best_sharpness(dev)})
        return model

    @classmethod
    def load(cls, stored: dict[str, Any], folder: Path) -> Self:
        return cls(TfidfConfig(**stored), **safetensors.numpy.load_file(folder / WEIGHTS))

    def save(self, folder: Path) -> None:
        arrays = {"idf": self._vectorizer.idf_, "weights": self._weights}
        with files.replacing_with_usual_mode(folder / WEIGHTS) as scratch:
            safetensors.numpy.save_file(arrays, scratch)
        self.description.write(folder / DESCRIPTION)

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        logits = [self.description.sharpness * group for group in self._margins(inputs)]
        return [self.description.choices.decode(row) for row in zip(*logits, strict=True)]

    def _best_sharpness(self, examples: Sequence[Example]) -> float:
        """Return the inverse temperature with the lowest Brier score."""
        choices, losses = self.description.choices, np.zeros(len(SHARPNESSES))
        if known := [example for example in examples if choices.can_give(example)]:
            targets = np.array([choices.encode(example) for example in known])
            for margins, gold in zip(self._margins(known), targets.T, strict=True):
                behind = margins - margins.max(1, keepdims=True)
                sure = np.exp([-logsumexp(factor * behind, axis=1) for factor in SHARPNESSES])
                losses += ((sure - (margins.argmax(1) == gold)) ** 2).sum(1)
        return round(float(SHARPNESSES[losses.argmin()]), 3)

    def _margins(self, inputs: Sequence[Input]) -> list[Floats]:
        """Return the SVM's margins for each choice, of shape (inputs, options)."""
        features = self._vectorizer.transform(inputs)
        blocks = np.array_split(self._weights, -(-len(self._weights) // 64))  # each is copied
        scores = np.hstack([features @ rows[:, :-1].T + rows[:, -1] for rows in blocks])
        return np.split(scores, np.cumsum(self.description.choices.sizes)[:-1], axis=1)
