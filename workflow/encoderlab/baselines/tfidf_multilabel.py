"""The baseline for several labels has a linear SVM over TF-IDF for each label."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.svm import LinearSVC

from encoderlab.baselines.tfidf import SHARPNESSES, TfidfConfig
from encoderlab.baselines.tfidf_features import LinearModel
from encoderlab.config.input_settings import InputSettings
from encoderlab.encoders.windowing import Floats
from encoderlab.errors import InputError
from encoderlab.models import thresholds
from encoderlab.models.base import DevChoices
from encoderlab.models.calibration import best_sharpness
from encoderlab.models.label_set import LabelSet
from encoderlab.text.examples import Example, Prediction

LEAST_SHARPNESS = 1.0  # below it, the thresholds that are tried would lie too far apart


class MultilabelConfig(TfidfConfig):
    input: str = "tfidf-multilabel"
    thresholds: list[float] = []  # on each label's logit

    def dev_choices(self) -> DevChoices:
        return super().dev_choices() | thresholds.as_choices(self.choices.labels, self.thresholds)

    def with_choices(self, choices: DevChoices) -> Self:
        levels = thresholds.from_choices(self.choices.labels, choices)
        return super().with_choices(choices).model_copy(update={"thresholds": levels})


class TfidfMultilabel(LinearModel):
    CONFIG = MultilabelConfig
    description: MultilabelConfig

    @classmethod
    def fit(
        cls,
        train: Sequence[Example],
        dev: Sequence[Example],
        reading: InputSettings,
        seed: int,
        is_micro: bool = False,
    ) -> Self:
        """Fit on train. Dev calibrates the confidences, and chooses the thresholds."""
        choices = LabelSet.of(train)
        if not (labels := choices.labels):
            raise InputError("The training split has no labels. Check its columns.")
        model, features = cls._unfitted(train, reading, len(labels), choices=choices, least_texts=2)
        model._weights[:, -1] = 1  # the margin of a label that every text has
        for row, column in zip(model._weights, thresholds.indicators(train, labels).T, strict=True):
            if not column.all():
                svm = LinearSVC(random_state=seed).fit(features, column)
                row[:] = np.append(svm.coef_[0], svm.intercept_)
        margins, gold = model.outputs(dev), thresholds.indicators(dev, labels)
        tried = [round(x, 3) for x in SHARPNESSES if round(x, 3) >= LEAST_SHARPNESS]
        sharpness = best_sharpness(lambda x: thresholds.probabilities(x * margins), gold, tried)
        levels = thresholds.choose(sharpness * margins, gold, is_micro).tolist()
        chosen = {"sharpness": sharpness, "thresholds": levels}
        model.description = model.description.model_copy(update=chosen)
        return model

    def decode(self, outputs: Floats) -> list[Prediction]:
        config, levels = self.description, np.array(self.description.thresholds)
        logits = config.sharpness * outputs
        return [thresholds.decode(row, levels, config.choices.labels) for row in logits]
