"""The baseline for scores is ridge regression over TF-IDF, and over what a pair's texts share."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from encoderlab.baselines.tfidf_features import LinearModel, TermsConfig
from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders.windowing import Floats
from encoderlab.models.base import PAIR, TEXT
from encoderlab.text.examples import Example, Input, Prediction
from encoderlab.text.units import unit_splitter

PENALTIES = (1, 0.3, 3, 0.1, 10, 30)
COSINE_GAIN = 10  # so that the penalty hardly shrinks this one strong feature


class RidgeConfig(TermsConfig):
    CHOSEN_ON_DEV = ("penalty",)

    input: str = "tfidf-ridge"
    pairs: bool
    penalty: float = 1

    @property
    def roles(self) -> tuple[str, ...]:
        return PAIR if self.pairs else TEXT

    def summary(self) -> str:
        return "Ridge regression over TF-IDF. Its answer is a score."


class TfidfRidge(LinearModel):
    CONFIG = RidgeConfig
    FITS_WITH = ("penalty",)  # of what dev chooses

    def __init__(
        self, description: TermsConfig, idf: Floats, weights: Floats, centres: Floats | None = None
    ) -> None:
        super().__init__(description, idf, weights, centres)
        self._idf, self._rarest = dict(zip(description.terms, idf.tolist(), strict=True)), idf.max()

    @classmethod
    def fit(
        cls,
        train: Sequence[Example],
        dev: Sequence[Example],
        reading: InputSettings,
        seed: int,
        penalty: float | None = None,
    ) -> Self:
        """Fit on train, with the given penalty or that with the lowest squared error on dev."""
        pairs = all(example.text_pair for example in train)
        model, _ = cls._unfitted(train, reading, 1, pairs=pairs, least_texts=2)
        known, held_out = model.features(train), model.features(dev)
        scores, wanted = ([example.score for example in split] for split in (train, dev))
        penalties = [penalty] if penalty else PENALTIES
        ridge = min(
            (Ridge(one, solver="lsqr", tol=1e-8).fit(known, scores) for one in penalties),
            key=lambda fitted: ((fitted.predict(held_out) - wanted) ** 2).sum(),
        )
        model.description = model.description.model_copy(update={"penalty": float(ridge.alpha)})
        model._weights = np.append(ridge.coef_, ridge.intercept_)[None]
        return model

    def decode(self, outputs: Floats) -> list[Prediction]:
        return [Prediction(score=float(f"{score:.10g}")) for score in outputs[:, 0]]

    def features(self, inputs: Sequence[Input]) -> Any:
        cosines = np.array([[COSINE_GAIN * self._cosine(one)] for one in inputs])
        return sparse.hstack([super().features(inputs), cosines], "csr")

    def _cosine(self, one: Input) -> float:
        """Return the cosine of a pair's sets of words, weighted by IDF. Unknown words are rare."""
        split = unit_splitter(self.description.language)
        texts = (one.text, one.text_pair) if one.text_pair else ("", "")
        first, second = ({unit.text.casefold() for unit in split(text)} for text in texts)
        shared, ours, theirs = (
            math.fsum(self._idf.get(word, self._rarest) ** 2 for word in words)
            for words in (first & second, first, second)
        )
        return shared / math.sqrt(ours * theirs) if shared else 0.0
