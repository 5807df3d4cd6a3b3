"""The baseline for spans: every mention of a string that was a span in training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from encoderlab.models.description import Lookup
from encoderlab.text.examples import Answer, Example, Question
from encoderlab.text.mentions import Mentions, without_overlaps


def memorise(examples: Iterable[Example], language: str) -> Lookup:
    """A string takes the label that it had most often."""
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        for span in example.spans or []:
            labels[span.of(example.text)][span.label] += 1
    names = {name: counts.most_common(1)[0][0] for name, counts in sorted(labels.items())}
    return Lookup(language=language, names=names)


class LookupTagger:
    def __init__(self, description: Lookup) -> None:
        self._mentions = Mentions(description.names, description.language)

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        return [Answer(spans=without_overlaps(self._mentions.find(q.text))) for q in questions]
