"""Turn predictions into ballots, and the mean of several ballots into a prediction.

A ballot gives a probability to each option, such as a label, a span or one token's tag. An option
that it leaves out has none. Each kind of task names its own subclass of `Voting`.
"""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from encoderlab.encoders.windowing import Floats
from encoderlab.files import Record
from encoderlab.models import thresholds
from encoderlab.models.calibration import best_sharpness, smoothed
from encoderlab.models.ensemble.stacking import best_weights
from encoderlab.models.label_set import LabelSet
from encoderlab.text.examples import (
    UNSEEN_TAG,
    Answer,
    Ballot,
    Example,
    Excerpt,
    Input,
    Prediction,
    Span,
)

_SPAN_THRESHOLDS = (0.5, 0.45, 0.4, 0.55, 0.35, 0.6, 0.3, 0.25)  # Of equal ones, the first wins.
_NEAR_ZERO = 5e-5  # Predictions round their probabilities to four decimals.


class Dev(NamedTuple):
    """The dev split, with the functions that judge predictions for all its examples."""

    examples: Sequence[Example]
    metric: str
    merit: Callable[[list[Prediction]], float]  # higher is better
    are_right: Callable[[list[Prediction]], NDArray[np.bool_]]


class Voting(Record, ABC):
    @classmethod
    def of(cls, train: Sequence[Example]) -> Self:
        return cls()

    @abstractmethod
    def certain(self, answer: Answer) -> Ballot:
        """Return the ballot that gives all probability to this answer."""

    def ballot(self, prediction: Prediction) -> Ballot:
        """Return the probability of each part of an answer, and of any alternatives to them."""
        sure = self.certain(prediction)
        return sure | dict(zip(sure, prediction.parts, strict=False)) | prediction.marginals

    @abstractmethod
    def decide(self, ballot: Ballot, one: Input) -> Prediction: ...

    def weights(self, members: Sequence[Sequence[Ballot]], dev: Dev) -> list[float]:
        """Return a weight for each member, from its ballot for each dev example. They sum to 1."""
        return best_weights(members, list(map(self.certain, dev.examples)))

    def fitted(self, ballots: Sequence[Ballot], dev: Dev) -> Self:
        """Return the voting with its thresholds chosen on the mean ballot of each dev example."""
        return self


class LabelVoting(Voting):
    """The options are those of a label set, by their index in a prediction's probabilities."""

    choices: LabelSet

    @classmethod
    def of(cls, train: Sequence[Example]) -> Self:
        return cls(choices=LabelSet.of(train))

    def certain(self, answer: Answer) -> Ballot:
        if not self.choices.can_give(answer):
            return {}
        starts = np.cumsum([0, *self.choices.sizes[:-1]])
        return {(at,): 1 for at in (starts + self.choices.encode(answer)).tolist()}

    def ballot(self, prediction: Prediction) -> Ballot:
        given: Ballot = {(at,): share for at, share in enumerate(prediction.probabilities)}
        return given or self.certain(prediction)

    def _shares(self, ballot: Ballot) -> Floats:
        return np.array([ballot.get((at,), 0) for at in range(sum(self.choices.sizes))])

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        logits = np.log(self._shares(ballot).clip(min=1e-12))
        return self.choices.decode(np.split(logits, np.cumsum(self.choices.sizes)[:-1]))


class MultilabelVoting(LabelVoting):
    levels: list[float] = []  # the threshold on each label's logit

    def certain(self, answer: Answer) -> Ballot:
        present = thresholds.indicators([answer], self.choices.labels)[0]
        return {(at,): 1 for at in np.flatnonzero(present).tolist()}

    def _logits(self, ballot: Ballot) -> Floats:
        shares = self._shares(ballot).clip(_NEAR_ZERO, 1 - _NEAR_ZERO)
        logits: Floats = np.log(shares / (1 - shares))
        return logits

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        return thresholds.decode(self._logits(ballot), np.array(self.levels), self.choices.labels)

    def fitted(self, ballots: Sequence[Ballot], dev: Dev) -> Self:
        logits = np.array(list(map(self._logits, ballots)))
        gold = thresholds.indicators(dev.examples, self.choices.labels)
        levels = thresholds.choose(logits, gold, dev.metric == "micro_f1")
        return self.model_copy(update={"levels": levels.tolist()})


class ScoreVoting(Voting):
    """A ballot holds the score itself, in the place of a probability."""

    def certain(self, answer: Answer) -> Ballot:
        return {(): answer.score or 0}

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        return Prediction(score=float(f"{ballot[()]:.10g}"))


class SpanVoting(Voting):
    """An option is (start, end, label). The likelier of two that overlap is kept."""

    threshold: float = 0.5
    power: float = 1  # calibrates the confidence

    def certain(self, answer: Answer) -> Ballot:
        return {(span.start, span.end, span.label): 1 for span in answer.spans or []}

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        """Return the likely spans. An answer is no surer than its least certain decision."""
        kept, taken, least = [], set[int](), 1.0
        for (start, end, label), share in sorted(ballot.items(), key=lambda x: (-x[1], x[0])):
            is_kept = share > self.threshold and taken.isdisjoint(range(start, end))
            if is_kept:
                kept.append((start, end, label, share))
                taken.update(range(start, end))
            least = min(least, share if is_kept else 1 - share)
        kept.sort()
        return Prediction(
            spans=[Span(start=start, end=end, label=label) for start, end, label, _ in kept],
            parts=[share for *_, share in kept],
            confidence=max(0, least) ** self.power,
        )

    def fitted(self, ballots: Sequence[Ballot], dev: Dev) -> Self:
        def decided(voting: Self) -> list[Prediction]:
            return list(map(voting.decide, ballots, dev.examples))

        tried = (self.model_copy(update={"threshold": level}) for level in _SPAN_THRESHOLDS)
        best = max(tried, key=lambda voting: dev.merit(decided(voting)))
        predictions = decided(best)
        confidences = np.array([prediction.confidence for prediction in predictions])
        power = best_sharpness(lambda x: confidences**x, smoothed(dev.are_right(predictions)))
        return best.model_copy(update={"power": power})


class TagVoting(Voting):
    """An option is (the token's index, tag)."""

    def certain(self, answer: Answer) -> Ballot:
        return dict.fromkeys(enumerate(answer.tags or []), 1)

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        by_token = defaultdict(list)
        for (at, tag), share in ballot.items():
            by_token[at].append((share, tag))
        best = [max(by_token[at], default=(0, UNSEEN_TAG)) for at in range(len(one.tokens or []))]
        shares = [share for share, _ in best]
        return Prediction(tags=[tag for _, tag in best], parts=shares, confidence=math.prod(shares))


class ExcerptVoting(Voting):
    """An option is an answer's (start, end), or () for no answer."""

    def certain(self, answer: Answer) -> Ballot:
        places = dict.fromkeys((x.start, x.end) for x in answer.answers or [])
        return dict.fromkeys(places, 1 / len(places)) if places else {(): 1}

    def ballot(self, prediction: Prediction) -> Ballot:
        share = 1 if prediction.confidence is None else prediction.confidence
        return dict.fromkeys(self.certain(prediction), share) | prediction.marginals

    def decide(self, ballot: Ballot, one: Input) -> Prediction:
        best = max(ballot, key=ballot.__getitem__)
        answers = [Excerpt(start=best[0], end=best[1])] if best else []
        return Prediction(answers=answers, confidence=ballot[best])
