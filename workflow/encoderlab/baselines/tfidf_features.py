"""The linear baselines read a text as TF-IDF of its unigrams and bigrams."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import safetensors.numpy
from sklearn.feature_extraction.text import TfidfVectorizer

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders.windowing import Floats
from encoderlab.models import familiarity
from encoderlab.models.base import PAIR, WEIGHTS, Baseline, SimpleConfig
from encoderlab.models.familiarity import Familiarity
from encoderlab.text.examples import IF_PRESENT, Example, Input, Prediction
from encoderlab.text.units import unit_splitter

MOST_WEIGHTS = 100_000_000  # with very many labels, only the commonest terms are kept
SHARED_TEXT = 20  # a text in this many different pairs is taken for a fixed example or topic
NO_TERM = ""  # the vocabulary of texts that share no word


class TermsConfig(SimpleConfig):
    terms: list[str]
    least_texts: int = 1  # that each term occurs in, of those in training
    familiarity: Annotated[Familiarity | None, IF_PRESENT] = None

    def disclosures(self) -> Iterator[str]:
        shared = " or from one that many pairs share" if self.roles == PAIR else ""
        origin = f"each from at least {self.least_texts} training texts{shared}."
        if self.least_texts == 1:
            origin = (
                "those that occur in a single training text too, such as a name or a phone "
                "number. Build its table again for a model without those."
            )
        yield f"It lists {len(self.terms):,} words or characters and pairs of them, {origin}"


class LinearModel(Baseline):
    """A linear model has a row of weights for each output, with the bias last."""

    def __init__(
        self, description: TermsConfig, idf: Floats, weights: Floats, centres: Floats | None = None
    ) -> None:
        super().__init__(description)
        self._weights, self._centres = weights, centres
        self._vectorizer = vectorizer(description.language, description.terms)
        self._vectorizer.idf_ = idf

    @classmethod
    def _unfitted(
        cls, train: Sequence[Example], reading: InputSettings, outputs: int, **fields: Any
    ) -> tuple[Self, Any]:
        """Return a model with the texts' terms and weights of zero, and the texts' TF-IDF."""
        language, segmented = reading.language, reading.segmented
        terms = common_terms(train, language, fields["least_texts"], MOST_WEIGHTS // outputs)
        tfidf = (fitted := vectorizer(language, terms)).fit_transform(train)
        rows = familiarity.sample(train)
        groups = [familiarity.group_of(train[at]) for at in rows]
        fields["familiarity"], centres = familiarity.learn(tfidf[rows], groups) or (None, None)
        config = cls.CONFIG(language=language, segmented=segmented, terms=terms, **fields)
        weights = np.zeros((outputs, len(terms) + 1), np.float32)
        return cls(config, fitted.idf_, weights, centres), tfidf

    @classmethod
    def load(cls, stored: dict[str, Any], folder: Path) -> Self:
        return cls(cls.CONFIG(**stored), **safetensors.numpy.load_file(folder / WEIGHTS))

    def save(self, folder: Path) -> None:
        arrays = {"idf": self._vectorizer.idf_, "weights": self._weights}
        arrays |= {} if self._centres is None else {familiarity.CENTRES: self._centres}
        with files.replacing_with_usual_mode(folder / WEIGHTS) as scratch:
            safetensors.numpy.save_file(arrays, scratch)
        super().save(folder)

    def features(self, inputs: Sequence[Input]) -> Any:
        return self._vectorizer.transform(inputs)

    @abstractmethod
    def decode(self, outputs: Floats) -> list[Prediction]:
        """Return the answers that the linear scores stand for."""

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        found = self.decode(self._outputs(features := self.features(inputs)))
        if self._centres is not None:
            terms = features[:, : self._centres.shape[1]]
            self.description.familiarity.mark(found, terms, self._centres)
        return found

    def outputs(self, inputs: Sequence[Input]) -> Floats:
        """Return the linear scores, of shape (inputs, outputs)."""
        return self._outputs(self.features(inputs))

    def _outputs(self, features: Any) -> Floats:
        blocks = np.array_split(self._weights, -(-len(self._weights) // 64))  # each is copied
        return np.hstack([features @ rows[:, :-1].T + rows[:, -1] for rows in blocks])


def terms_of(language: str, example: Input) -> list[str]:
    terms = []
    for prefix, text in [("", example.text), ("\t", example.text_pair or "")]:
        units = [unit.text.casefold() for unit in unit_splitter(language)(text)]
        terms += [prefix + term for term in [*units, *map(" ".join, pairwise(units))]]
    return terms


def vectorizer(language: str, terms: list[str]) -> TfidfVectorizer:
    return TfidfVectorizer(
        analyzer=partial(terms_of, language), sublinear_tf=True, vocabulary=terms
    )


def common_terms(examples: Sequence[Example], language: str, least: int, most: int) -> list[str]:
    """Return terms in at least `least` texts. Repeats count once, unless many pairs share them."""
    pairs = dict.fromkeys((example.text, example.text_pair) for example in examples)
    sides = Counter(side for first, second in pairs for side in [(first, None), ("", second)])
    counts, seen = Counter[str](), set()
    for (first, second), uses in sides.items():
        own = frozenset(terms_of(language, Input(text=first, text_pair=second)))
        if uses >= SHARED_TEXT:
            counts.update(dict.fromkeys(own, uses))
        elif hash(own) not in seen:
            counts.update(own)
        seen.add(hash(own))
    common = [term for term, count in counts.items() if count >= least]
    common.sort(key=lambda term: (-counts[term], term))
    return sorted(common[:most]) or [NO_TERM]
