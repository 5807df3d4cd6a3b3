"""The baseline for spans: every mention of a string that was a span in training."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from encoderlab.models.configs import LookupConfig
from encoderlab.pipeline.stages.model_jobs import InputSettings
from encoderlab.text.examples import Example, Input, Prediction
from encoderlab.text.mentions import Mentions, without_overlaps
from encoderlab.text.spans import Span


def memorise(
    examples: Sequence[Example], dev: Sequence[Example], reading: InputSettings
) -> LookupConfig:
    """A string takes the label that it had most often. Dev tells only how sure to be."""
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for span in example.spans or []:
            labels[span.of(example.text)][span.label] += 1
    names = {name: counts.most_common(1)[0][0] for name, counts in sorted(labels.items())}
    plain = LookupConfig(language=reading.language, segmented=reading.segmented, names=names)
    tagger, hits = LookupTagger(plain), defaultdict(list)
    for example, guess in zip(examples, tagger.answers(examples), strict=True):
        gold = set(example.spans or [])
        for span in guess.spans or []:
            hits[_name(span, example)].append(span in gold)
    guesses = zip(dev, tagger.answers(dev), strict=True)
    empty = [not example.spans for example, guess in guesses if not guess.spans]
    shares = {name: _smoothed(right) for name, right in sorted(hits.items())}
    return plain.model_copy(update={"shares": shares, "empty": _smoothed(empty)})


def _smoothed(outcomes: list[bool]) -> float:
    return round((sum(outcomes) + 1) / (len(outcomes) + 2), 4)


def _name(span: Span, question: Input) -> str:
    return unicodedata.normalize("NFC", span.of(question.text))


class LookupTagger:
    def __init__(self, description: LookupConfig) -> None:
        self.description = description
        self._mentions = Mentions(description.names, description.language)

    def answers(self, questions: Sequence[Input]) -> list[Prediction]:
        return [self._guess(question) for question in questions]

    def _guess(self, question: Input) -> Prediction:
        spans = without_overlaps(self._mentions.find(question.text))
        names = [_name(span, question) for span in spans]
        shares = {name: self.description.shares.get(name, _smoothed([])) for name in names}
        whole = math.prod(shares.values()) if spans else self.description.empty
        return Prediction(spans=spans, confidence=whole, parts=[shares[name] for name in names])
