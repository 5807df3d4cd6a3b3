"""The metrics of each kind of task, always against an example's whole gold."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from collections.abc import Set as AbstractSet
from statistics import fmean
from typing import Any, Literal, NamedTuple

from encoderlab.config.schema import Kind
from encoderlab.scoring.counts import Counts, Scores
from encoderlab.text.examples import Answer, Example
from encoderlab.text.spans import TARGET, Span

Pairs = list[tuple[Example, Answer]]
Items = list[tuple[AbstractSet[Hashable], AbstractSet[Hashable]]]  # gold and found, by example


class Measure(NamedTuple):
    """One metric of one system, in a form that can be resampled by example."""

    formula: Literal["f1", "precision", "recall", "macro"]
    items: Items

    @property
    def value(self) -> float:
        """Macro F1 is the mean over the items that are gold or predicted at least once."""
        if self.formula == "macro":
            return fmean(counts.f1 for counts in _grouped(self.items, str).values())
        return float(getattr(Counts.of(self.items), self.formula))


def score(kind: Kind, examples: Sequence[Example], answers: Sequence[Answer]) -> Scores:
    return {name: measure.value for name, measure in measures(kind, examples, answers).items()}


def measures(
    kind: Kind,
    examples: Sequence[Example],
    answers: Sequence[Answer],
    seen: AbstractSet[str] | None = None,
) -> dict[str, Measure]:
    """The first one selects. With `seen`, the strings of training's spans, spans have two more."""
    pairs = list(zip(examples, answers, strict=True))
    if kind == "classification":
        labels = _items(pairs, lambda _, answer: answer.labels)
        return {"f1": Measure("macro", labels), "accuracy": Measure("recall", labels)}
    return _aspects(pairs) if kind == "aspects" else _spans(pairs, seen)


def by_label(
    kind: Kind, examples: Sequence[Example], answers: Sequence[Answer]
) -> dict[str, Counts]:
    pairs = list(zip(examples, answers, strict=True))
    if kind == "spans":
        return _grouped(_items(pairs, lambda _, answer: answer.spans), lambda span: span.label)
    return _grouped(_items(pairs, lambda _, answer: answer.labels), str)


def span_strings(examples: Iterable[Example]) -> set[str]:
    return {_string(e.text, span) for e in examples for span in e.spans or []}


def _items(pairs: Pairs, of: Callable[[str, Answer], Iterable[Hashable] | None]) -> Items:
    return [
        (set(of(gold.text, gold) or ()), set(of(gold.text, found) or ())) for gold, found in pairs
    ]


def _grouped(items: Items, group: Callable[[Any], str]) -> dict[str, Counts]:
    gold = Counter(group(item) for wanted, _ in items for item in wanted)
    predicted = Counter(group(item) for _, found in items for item in found)
    correct = Counter(group(item) for wanted, found in items for item in wanted & found)
    return {x: Counts(correct[x], predicted[x], gold[x]) for x in sorted(gold | predicted)}


def _string(text: str, span: Span) -> str:
    return unicodedata.normalize("NFC", span.of(text))


def _spans(pairs: Pairs, seen: AbstractSet[str] | None) -> dict[str, Measure]:
    """Exact spans, micro-averaged. Gold and found spans each go by their own string."""
    spans = _items(pairs, lambda _, answer: answer.spans)
    found = {"f1": Measure("f1", spans)}
    found |= {"precision": Measure("precision", spans), "recall": Measure("recall", spans)}
    if all(label == TARGET for gold, _ in pairs for label in gold.labels):
        strings = _items(pairs, lambda text, answer: (s.of(text) for s in answer.spans or []))
        found["string_f1"] = Measure("f1", strings)
    if seen is not None:
        known = _items(pairs, lambda t, a: (s for s in a.spans or [] if _string(t, s) in seen))
        others: Items = [(a - b, c - d) for (a, c), (b, d) in zip(spans, known, strict=True)]
        for name, items in {"seen_f1": known, "unseen_f1": others}.items():
            if any(gold for gold, _ in items):
                found[name] = Measure("f1", items)
    return found


def _aspects(pairs: Pairs) -> dict[str, Measure]:
    """An aspect without a polarity counts in detection only."""
    polar = _items(pairs, lambda _, a: (item for item in (a.aspects or {}).items() if item[1]))
    return {
        "classification_f1": Measure("f1", polar),
        "detection_f1": Measure("f1", _items(pairs, lambda _, answer: answer.aspects)),
    }
