"""A student answers first, and its teacher answers where the student is unsure."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from encoderlab.kinds.base import Kind
from encoderlab.methods.ensemble.model import Ensemble
from encoderlab.models.ensemble.cascade_config import CascadeConfig
from encoderlab.text.examples import Answer, Example, Input, Prediction

TOLERATED_LOSS = 0.5  # points against the teacher
LEAST_COST = 0.1  # in points of the score for each point by which the two disagree
SHARES_TRIED = 100
ALWAYS = 1.01  # the threshold of a student that is never sure enough


class Cascade(Ensemble):
    VOTES = False
    description: CascadeConfig

    @property
    def is_thread_safe(self) -> bool:
        return all(getattr(model, "is_thread_safe", False) for model in self.members.models)

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        student, teacher = self.members.models
        found = student.predict(inputs)
        if unsure := [
            at for at, own in enumerate(found) if is_unsure(own, self.description.threshold)
        ]:
            for at, answer in zip(
                unsure, teacher.predict([inputs[at] for at in unsure]), strict=True
            ):
                found[at] = answer
        return found


def is_unsure(answer: Answer, threshold: float) -> bool:
    return bool(getattr(answer, "confidence", 1) < threshold)


def choose_threshold(
    kind: Kind, dev: Sequence[Example], student: Sequence[Answer], teacher: Sequence[Prediction]
) -> float:
    """Return the lowest confidence from which the student is expected to lose half a point at most.

    The few rows that lie above a threshold and on which the two differ are too noisy to score. So
    all of dev says what disagreeing with the teacher costs, and the threshold limits that.
    """
    taught = [one.model_copy(update=x.answer) for one, x in zip(dev, teacher, strict=True)]

    def score(gold: Sequence[Example], threshold: float) -> float:
        pairs = zip(student, teacher, strict=True)
        answers = [theirs if is_unsure(ours, threshold) else ours for ours, theirs in pairs]
        measures = kind.measures(gold, answers)
        return measures.get(kind.metric, measures[kind.default_metric]).value

    whole = score(taught, ALWAYS)
    if not (disagreement := whole - score(taught, 0)):
        return 0
    cost = max(LEAST_COST, (score(dev, ALWAYS) - score(dev, 0)) / disagreement)
    confidences = [getattr(answer, "confidence", 1) for answer in student]
    shares = np.arange(1, SHARES_TRIED + 1) / SHARES_TRIED
    levels = [0.0, *np.quantile(confidences, shares, method="lower").tolist(), ALWAYS]
    least = whole - TOLERATED_LOSS / cost
    return levels[bisect_left(levels, True, key=lambda level: score(taught, level) >= least)]
