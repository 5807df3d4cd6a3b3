"""The baseline for labels and aspects is a linear SVM over TF-IDF of unigrams and bigrams."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.svm import LinearSVC

from encoderlab.baselines.tfidf_features import LinearModel, TermsConfig
from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders.windowing import Floats
from encoderlab.errors import InputError
from encoderlab.models.base import PAIR, TEXT
from encoderlab.models.calibration import best_sharpness
from encoderlab.models.label_set import LabelSet
from encoderlab.text.examples import Example, Prediction

SHARPNESSES: list[float] = np.geomspace(0.25, 8, 21).tolist()  # inverse temperatures


class TfidfConfig(TermsConfig):
    CHOSEN_ON_DEV = ("sharpness",)

    input: str = "tfidf"
    choices: LabelSet
    sharpness: float = 1  # turns margins into logits

    @property
    def roles(self) -> tuple[str, ...]:
        return PAIR if self.choices.pairs else TEXT

    def summary(self) -> str:
        return f"A linear SVM over TF-IDF. Its answers: {', '.join(self.choices.names)}."


class TfidfClassifier(LinearModel):
    CONFIG = TfidfConfig
    description: TfidfConfig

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
        choices = LabelSet.of(train)
        fields = {"choices": choices, "least_texts": least_texts}
        model, features = cls._unfitted(train, reading, sum(choices.sizes), **fields)
        targets = np.array([choices.encode(example) for example in train])
        blocks = np.split(model._weights, np.cumsum(choices.sizes)[:-1])
        # Each option is fitted against the rest on its own, or scikit-learn would hold all in fp64.
        for column, rows in zip(targets.T, blocks, strict=True):
            present = np.unique(column)
            rows[np.setdiff1d(np.arange(len(rows)), present), -1] = -np.inf
            # With two options there is one score, that of the second against zero.
            for option in present if len(present) > 2 else present[1:]:
                svm = LinearSVC(random_state=seed).fit(features, column == option)
                rows[option] = np.append(svm.coef_[0], svm.intercept_)
        sharpness = model._best_sharpness(dev)
        model.description = model.description.model_copy(update={"sharpness": sharpness})
        return model

    def decode(self, outputs: Floats) -> list[Prediction]:
        logits = [self.description.sharpness * group for group in self._margins(outputs)]
        return self.description.choices.decode_all(list(logits))

    def _best_sharpness(self, examples: Sequence[Example]) -> float:
        """Calibrate the confidence in each choice, on the examples whose answers it can give."""
        choices = self.description.choices
        if not (known := [example for example in examples if choices.can_give(example)]):
            return SHARPNESSES[0]
        margins = self._margins(self.outputs(known))
        gold = np.array(list(map(choices.encode, known))).T
        behind = [own - own.max(1, keepdims=True) for own in margins]
        is_right = gold == [own.argmax(1) for own in margins]

        def confidences(factor: float) -> Floats:
            return np.array([1 / np.exp(factor * own).sum(1) for own in behind])

        return round(best_sharpness(confidences, is_right, SHARPNESSES), 3)

    def _margins(self, outputs: Floats) -> list[Floats]:
        """Return the SVM's margins for each choice, of shape (inputs, options)."""
        borders = np.cumsum(self.description.choices.sizes)[:-1]
        return np.split(outputs, borders, axis=1)
