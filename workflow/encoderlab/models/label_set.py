"""Map labels and aspects to class indices, and logits back to predictions."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from encoderlab.files import Record
from encoderlab.text.examples import Answer, Example, Prediction


class LabelSet(Record):
    """A classifier makes one choice among labels, or one per aspect, where option 0 is 'absent'.

    A multi-label classifier takes only the names, and scores each label on its own.
    """

    labels: list[str] = []
    aspects: dict[str, list[str | None]] = {}  # the polarities that each had in training
    pairs: bool = False  # every training example had a second text

    @classmethod
    def of(cls, answers: Sequence[Example]) -> Self:
        seen = {item for answer in answers for item in (answer.aspects or {}).items()}
        aspects: dict[str, list[str | None]] = {}
        for aspect, polarity in sorted(seen, key=lambda item: (item[0], item[1] or "")):
            aspects.setdefault(aspect, []).append(polarity)
        labels = sorted({x for answer in answers if not answer.aspects for x in answer.label_names})
        return cls(labels=labels, aspects=aspects, pairs=all(a.text_pair for a in answers))

    @property
    def names(self) -> list[str]:
        return self.labels or list(self.aspects)

    @property
    def options(self) -> list[str]:
        """Return a name for each of a prediction's probabilities."""
        return self.labels or [
            f"{aspect}: {polarity or 'present'}"
            for aspect, polarities in self.aspects.items()
            for polarity in ["absent", *polarities]
        ]

    @property
    def sizes(self) -> list[int]:
        """Return the number of options of each choice."""
        return [len(self.labels)] if self.labels else [1 + len(p) for p in self.aspects.values()]

    @property
    def outputs(self) -> int:
        """Return the output layer's width, with each choice padded to the size of the largest."""
        return len(self.sizes) * max(self.sizes)

    @property
    def output_names(self) -> list[str]:
        """Return a name for each output of a classifier's last layer."""
        return self.labels or [
            f"{aspect}#{option}"
            for aspect, polarities in self.aspects.items()
            for option in [
                "absent",
                *(polarity or "present" for polarity in polarities),
                *(f"unused{at}" for at in range(max(self.sizes) - len(polarities) - 1)),
            ]
        ]

    def can_give(self, answer: Answer) -> bool:
        if answer.label:
            return answer.label in self.labels
        return all(p in self.aspects.get(name, []) for name, p in (answer.aspects or {}).items())

    def encode(self, answer: Answer) -> list[int]:
        if answer.label:
            return [self.labels.index(answer.label)]
        given = answer.aspects or {}
        return [
            1 + polarities.index(given[aspect]) if aspect in given else 0
            for aspect, polarities in self.aspects.items()
        ]

    def decode(self, scores: Iterable[NDArray[Any]]) -> Prediction:
        """Return the prediction that takes the highest logit of each choice."""
        return self.decode_all([row[None] for row in scores])[0]

    def decode_all(self, scores: Sequence[NDArray[Any]]) -> list[Prediction]:
        """Decode many texts at once. Each choice has logits of the shape (texts, options)."""
        odds = [np.exp(own - own.max(1, keepdims=True)) for own in scores]
        shares = [1 / own.sum(1, keepdims=True).astype(float) for own in odds]
        each = zip(odds, self.sizes, shares, strict=True)
        every = np.hstack([own[:, :size] * share.astype(own.dtype) for own, size, share in each])
        return list(
            map(
                self._prediction,
                np.transpose([own.argmax(1) for own in scores]).tolist(),
                np.hstack(shares).tolist(),
                every.astype(float).round(4).tolist(),
            )
        )

    def _prediction(
        self, options: list[int], shares: list[float], probabilities: list[float]
    ) -> Prediction:
        if self.labels:
            label = self.labels[options[0]]
            return Prediction(label=label, confidence=shares[0], probabilities=probabilities)
        chosen = zip(self.aspects.items(), options, strict=True)
        return Prediction(
            aspects={name: values[at - 1] for (name, values), at in chosen if at},
            confidence=math.prod(shares),
            parts=[share for share, at in zip(shares, options, strict=True) if at],
            probabilities=probabilities,
        )
