"""The metrics of each kind of task, always against an example's whole gold."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from encoderlab.catalogue.entries import Kind
from encoderlab.scoring.counts import Counts, Scores
from encoderlab.text.examples import Answer, Example
from encoderlab.text.spans import TARGET

Pairs = list[tuple[Example, Answer]]


def score(kind: Kind, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    metrics = {"spans": _spans, "classification": _classification, "aspects": _aspects}[kind]
    return metrics(list(zip(examples, answers, strict=True)))


def _spans(pairs: Pairs) -> Scores:
    """Exact spans, micro-averaged."""
    spans = Counts.of((set(gold.spans or []), set(found.spans or [])) for gold, found in pairs)
    scores = {"f1": spans.f1, "precision": spans.precision, "recall": spans.recall}
    if all(label == TARGET for gold, _ in pairs for label in gold.labels):
        scores["string_f1"] = Counts.of(
            (_strings(gold.text, gold), _strings(gold.text, found)) for gold, found in pairs
        ).f1
    return scores


def _strings(text: str, answer: Answer) -> set[str]:
    return {span.of(text) for span in answer.spans or []}


def _classification(pairs: Pairs) -> Scores:
    """F1 is the mean over the labels that are gold or predicted at least once."""
    gold = Counter(example.label for example, _ in pairs)
    predicted = Counter(found.label for _, found in pairs)
    correct = Counter(found.label for example, found in pairs if found.label == example.label)
    return {
        "f1": fmean(Counts(correct[x], predicted[x], gold[x]).f1 for x in gold | predicted),
        "accuracy": 100 * correct.total() / len(pairs),
    }


def _aspects(pairs: Pairs) -> Scores:
    """An aspect without a polarity counts in detection only."""
    both = [(gold.aspects or {}, found.aspects or {}) for gold, found in pairs]
    polar = [[{item for item in side.items() if item[1]} for side in pair] for pair in both]
    return {
        "classification_f1": Counts.of((gold, found) for gold, found in polar).f1,
        "detection_f1": Counts.of((gold.keys(), found.keys()) for gold, found in both).f1,
    }
