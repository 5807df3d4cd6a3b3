"""Labels and aspects as choices: one among the labels, or one for each aspect."""

from collections.abc import Sequence
from typing import Self

from encoderlab.files import Record
from encoderlab.text.examples import Answer


class Choices(Record):
    """For an aspect, option 0 is that the text does not speak of it."""

    labels: list[str] = []
    aspects: dict[str, list[str | None]] = {}  # the polarities that each had in training

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> Self:
        seen = {item for answer in answers for item in (answer.aspects or {}).items()}
        aspects: dict[str, list[str | None]] = {}
        for aspect, polarity in sorted(seen, key=lambda item: (item[0], item[1] or "")):
            aspects.setdefault(aspect, []).append(polarity)
        return cls(labels=sorted({a.label for a in answers if a.label}), aspects=aspects)

    @property
    def sizes(self) -> list[int]:
        """The number of options of each choice."""
        return [len(self.labels)] if self.labels else [1 + len(p) for p in self.aspects.values()]

    def encode(self, answer: Answer) -> list[int]:
        if answer.label:
            return [self.labels.index(answer.label)]
        given = answer.aspects or {}
        return [
            1 + polarities.index(given[aspect]) if aspect in given else 0
            for aspect, polarities in self.aspects.items()
        ]

    def decode(self, options: Sequence[int]) -> Answer:
        if self.labels:
            return Answer(label=self.labels[options[0]])
        chosen = zip(self.aspects.items(), options, strict=True)
        return Answer(aspects={name: values[at - 1] for (name, values), at in chosen if at})
