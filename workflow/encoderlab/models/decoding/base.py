"""A decoder needs only a model's config, a few of its weights, and the logits of each window."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.windowing import Floats, Window, WindowedText
from encoderlab.models.calibration import best_sharpness, smoothed
from encoderlab.models.familiarity import CENTRES, text_vectors
from encoderlab.models.network_config import NetworkConfig
from encoderlab.text.examples import Prediction

TEXTS_TO_CALIBRATE = 1000  # about this many are enough for one number
# With fewer wholly right answers, as on long texts, calibration distorts each tag's confidence.
FEWEST_RIGHT = 10
LEAST_MARGINAL = 0.01  # Less likely alternatives to an answer are not listed.

Texts = Sequence[WindowedText]
Logits = Mapping[Window, Floats]
Weights = Mapping[str, Floats]  # by their names in a saved model
AnswerCheck = Callable[[list[Prediction]], NDArray[np.bool_]]  # tells which predictions are right


class Decoder(ABC):
    def __init__(self, config: NetworkConfig, weights: Weights, marginals: bool = False) -> None:
        """With `marginals`, an answer for each unit lists its likely alternatives too."""
        self.config, self.weights, self.gives_marginals = config, weights, marginals
        self.sharpness = config.sharpness

    @abstractmethod
    def decode(self, texts: Texts, logits: Logits) -> list[Prediction]:
        """Return each text's answer, with confidences at the inverse temperature `sharpness`."""

    def predict(self, texts: Texts, logits: Logits) -> list[Prediction]:
        """Decode the texts, and mark those that are unfamiliar or were cut off."""
        found = self.decode(texts, logits)
        if self.config.familiarity and texts:
            self.config.familiarity.mark(found, text_vectors(texts), self.weights[CENTRES])
        return [
            prediction.model_copy(update={"truncated": True}) if text.truncated else prediction
            for text, prediction in zip(texts, found, strict=True)
        ]

    def calibrate(self, texts: Texts, logits: Logits, are_right: AnswerCheck) -> None:  # noqa: B027
        """Set `sharpness` on held-out texts, if this decoder's answers have confidences."""


class UnitDecoder(Decoder):
    """A unit decoder reads the scores of each character or word of a text."""

    def calibrate(self, texts: Texts, logits: Logits, are_right: AnswerCheck) -> None:
        step = max(1, len(texts) // TEXTS_TO_CALIBRATE)

        def confidences(sharpness: float) -> Floats:
            self.sharpness = sharpness
            return np.array([x.confidence for x in self.decode(texts[::step], logits)])

        is_right = are_right(self.decode(texts, logits))[::step]
        if is_right.sum() >= FEWEST_RIGHT:
            self.sharpness = best_sharpness(confidences, smoothed(is_right), stepwise=True)


def unit_logits(text: WindowedText, logits: Logits) -> Floats:
    """Return the logits of each unit that the model saw, from the window that owns it."""
    return np.concatenate([logits[w][w.owned] for w in text.windows] or [np.empty(0)])
