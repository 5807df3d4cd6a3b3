"""The baseline for labels and aspects: TF-IDF of units and their pairs, and a linear SVM."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy.special import logsumexp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from encoderlab import files
from encoderlab.models.choices import Choices
from encoderlab.models.cutting import Floats
from encoderlab.models.description import Tfidf
from encoderlab.plan.model_jobs import DESCRIPTION, WEIGHTS, Reading
from encoderlab.text.examples import Example, Guess, Question
from encoderlab.text.units import smallest_units_of

SHARPNESSES = np.geomspace(0.25, 8, 21)


def _terms(language: str, question: Question) -> list[str]:
    terms = []
    for mark, text in [("", question.text), ("\t", question.text_pair or "")]:
        units = [unit.text.casefold() for unit in smallest_units_of(language)(text)]
        terms += [mark + term for term in [*units, *map(" ".join, pairwise(units))]]
    return terms


def _vectorizer(language: str, terms: list[str] | None = None) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=partial(_terms, language), sublinear_tf=True, vocabulary=terms)


def fit(
    examples: Sequence[Example], dev: Sequence[Example], reading: Reading, seed: int, folder: Path
) -> None:
    """Dev tells only how sure to be."""
    choices, vectorizer = Choices.of(examples), _vectorizer(reading.language)
    features = vectorizer.fit_transform(examples)
    targets = np.array([choices.encode(example) for example in examples])
    rows = []
    for column, size in zip(targets.T, choices.sizes, strict=True):
        weights = np.zeros((size, features.shape[1] + 1), np.float32)  # the bias comes last
        present = np.unique(column)
        weights[np.setdiff1d(np.arange(size), present), -1] = -np.inf
        if len(present) > 1:
            svm = LinearSVC(random_state=seed).fit(features, column)
            # With two options there is one score, that of the second against zero.
            weights[present[-len(svm.coef_) :]] = np.column_stack([svm.coef_, svm.intercept_])
        rows.append(weights)
    stored = {"idf": vectorizer.idf_, "weights": np.concatenate(rows)}
    with files.replacing(folder / WEIGHTS) as scratch:
        scratch.write_bytes(safetensors.numpy.save(stored))
    terms = vectorizer.get_feature_names_out().tolist()
    plain = Tfidf(
        language=reading.language, segmented=reading.segmented, choices=choices, terms=terms
    )
    sharpness = TfidfClassifier(plain, folder).likeliest_sharpness(dev)
    plain.model_copy(update={"sharpness": sharpness}).write(folder / DESCRIPTION)


class TfidfClassifier:
    def __init__(self, description: Tfidf, folder: Path) -> None:
        stored = safetensors.numpy.load_file(folder / WEIGHTS)
        self.description, self._weights = description, stored["weights"]
        self._vectorizer = _vectorizer(description.language, description.terms)
        self._vectorizer.idf_ = stored["idf"]

    def answers(self, questions: Sequence[Question]) -> list[Guess]:
        logits = [self.description.sharpness * group for group in self._margins(questions)]
        return [self.description.choices.decode(row) for row in zip(*logits, strict=True)]

    def likeliest_sharpness(self, examples: Sequence[Example]) -> float:
        """That whose confidences come closest to whether each choice was right."""
        choices, costs = self.description.choices, np.zeros(len(SHARPNESSES))
        if known := [example for example in examples if choices.can_give(example)]:
            targets = np.array([choices.encode(example) for example in known])
            for margins, gold in zip(self._margins(known), targets.T, strict=True):
                behind = margins - margins.max(1, keepdims=True)
                sure = np.exp(-logsumexp(SHARPNESSES[:, None, None] * behind, axis=2))
                costs += ((sure - (margins.argmax(1) == gold)) ** 2).sum(1)
        return round(float(SHARPNESSES[costs.argmin()]), 3)

    def _margins(self, questions: Sequence[Question]) -> list[Floats]:
        """(questions, options) for each choice."""
        features = self._vectorizer.transform(questions)
        scores = features @ self._weights[:, :-1].T + self._weights[:, -1]
        return np.split(scores, np.cumsum(self.description.choices.sizes)[:-1], axis=1)
