"""Decode one answer for a whole text or pair, however many windows it has."""

import numpy as np

from encoderlab.encoders.windowing import Floats
from encoderlab.models import thresholds
from encoderlab.models.calibration import best_sharpness, smoothed
from encoderlab.models.decoding.base import AnswerCheck, Decoder, Logits, Texts
from encoderlab.text.examples import Prediction


def text_logits(texts: Texts, logits: Logits) -> Floats:
    """Return each text's logits, as the log of the summed weights that its windows give."""
    each = ([logits[window] for window in text.windows] for text in texts)
    return np.array([np.logaddexp.reduce(rows) if rows[1:] else rows[0] for rows in each])


class LabelDecoder(Decoder):
    """This decoder takes the best label, or the best polarity of each aspect."""

    def decode(self, texts: Texts, logits: Logits) -> list[Prediction]:
        assert self.config.choices
        scores = self.sharpness * text_logits(texts, logits)
        return self.config.choices.decode_all(list(scores.swapaxes(0, 1))) if texts else []

    def calibrate(self, texts: Texts, logits: Logits, are_right: AnswerCheck) -> None:
        joined, right = text_logits(texts, logits), smoothed(are_right(self.decode(texts, logits)))
        behind = joined - joined.max(2, keepdims=True)
        self.sharpness = best_sharpness(lambda x: 1 / np.exp(x * behind).sum(2).prod(1), right)


class MultilabelDecoder(Decoder):
    """This decoder takes each label whose logit is above its threshold."""

    def decode(self, texts: Texts, logits: Logits) -> list[Prediction]:
        assert self.config.choices
        levels, labels = self.sharpness * self.weights["thresholds"], self.config.choices.labels
        rows = self.sharpness * text_logits(texts, logits)
        return [thresholds.decode(row, levels, labels) for row in rows]

    def calibrate(self, texts: Texts, logits: Logits, are_right: AnswerCheck) -> None:
        joined, right = text_logits(texts, logits), smoothed(are_right(self.decode(texts, logits)))
        sure = np.where(joined > self.weights["thresholds"], joined, -joined)
        self.sharpness = best_sharpness(lambda x: thresholds.probabilities(x * sure).prod(1), right)


class ScoreDecoder(Decoder):
    """This decoder turns the mean of the windows' standardised scores into the task's own unit."""

    def decode(self, texts: Texts, logits: Logits) -> list[Prediction]:
        assert self.config.scale
        mean, deviation = self.config.scale.mean, self.config.scale.deviation
        standard = (float(np.mean([logits[w] for w in text.windows])) for text in texts)
        decimals = 6 - int(np.log10(deviation))
        return [Prediction(score=round(mean + deviation * x, decimals)) for x in standard]
