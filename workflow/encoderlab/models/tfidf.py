"""The baseline for labels and aspects: TF-IDF of units and their pairs, and a linear SVM."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from encoderlab import files
from encoderlab.models.choices import Choices
from encoderlab.models.description import Tfidf
from encoderlab.plan.model_jobs import DESCRIPTION, WEIGHTS
from encoderlab.text.examples import Answer, Example, Question
from encoderlab.text.units import smallest_units_of


def _terms(language: str, question: Question) -> list[str]:
    terms = []
    for mark, text in [("", question.text), ("\t", question.text_pair or "")]:
        units = [unit.text.casefold() for unit in smallest_units_of(language)(text)]
        terms += [mark + term for term in [*units, *map(" ".join, pairwise(units))]]
    return terms


def _vectorizer(language: str, terms: list[str] | None = None) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=partial(_terms, language), sublinear_tf=True, vocabulary=terms)


def fit(examples: Sequence[Example], language: str, seed: int, folder: Path) -> None:
    choices, vectorizer = Choices.of(examples), _vectorizer(language)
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
    Tfidf(language=language, choices=choices, terms=terms).write(folder / DESCRIPTION)


class TfidfClassifier:
    def __init__(self, description: Tfidf, folder: Path) -> None:
        stored = safetensors.numpy.load_file(folder / WEIGHTS)
        self._choices, self._weights = description.choices, stored["weights"]
        self._vectorizer = _vectorizer(description.language, description.terms)
        self._vectorizer.idf_ = stored["idf"]

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        features = self._vectorizer.transform(questions)
        scores = features @ self._weights[:, :-1].T + self._weights[:, -1]
        groups = np.split(scores, np.cumsum(self._choices.sizes)[:-1], axis=1)
        options = np.column_stack([group.argmax(axis=1) for group in groups])
        return [self._choices.decode(row) for row in options.tolist()]
