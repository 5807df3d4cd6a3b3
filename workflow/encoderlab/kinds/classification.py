"""One label for a text or for a pair of texts."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from encoderlab.data.cells import parsing
from encoderlab.data.labelling import LabellingSettings, label_namer, normalise_label
from encoderlab.data.reading import read_input
from encoderlab.data.rows import Reason, Row
from encoderlab.kinds.base import Confusions, Kind
from encoderlab.models.ensemble.voting import LabelVoting, Voting
from encoderlab.models.label_set import LabelSet
from encoderlab.scoring.metrics import Counts, Measure, SetMeasure, counts_by, item_sets
from encoderlab.text.examples import Answer, Example

_POSITIVE = {"1", "true", "yes", "positive", "pos", "spam"}
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\x00-\u2e7f]")  # two letters, or one ideograph or syllable
_NO_MEANING = re.compile(r"(?i)yes|no|true|false|\w+[ -]?\d+")  # as in LABEL_0 too
MOST_VAGUE = 0.25  # of the declared classes' names


class SoftmaxKind(Kind):
    """In such a kind, an answer is one choice among labels, or several such choices."""

    network_class = "encoderlab.nn.heads.classifier:Classifier"
    voting: type[Voting] = LabelVoting
    baseline_class = "encoderlab.baselines.tfidf:TfidfClassifier"
    baseline_input, baseline_title = "tfidf", "TF-IDF with a linear SVM"
    baseline_settings = {"least_texts": 2}  # A word from a single text may be a name or a number.

    def counts_by_label(
        self, examples: Sequence[Example], answers: Sequence[Answer]
    ) -> dict[str, Counts]:
        return counts_by(item_sets(examples, answers, lambda _, answer: answer.label_names), str)

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        return {"choices": LabelSet.of(train)}

    def names_as_examples(
        self, train: Sequence[Example], classes: Mapping[str, str] = {}
    ) -> list[Example]:
        if any(example.aspects is not None or example.text_pair for example in train):
            return []
        names = sorted({*classes, *(name for example in train for name in example.label_names)})
        texts = {x: re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", x).strip() for x in names}
        plain = {
            x: own
            for x, own in texts.items()
            if _WORD.search(own) and not _NO_MEANING.fullmatch(own)
        }
        described = {name: text for name, text in classes.items() if text}
        if vague := [name for name in names if name not in plain and name not in described]:
            # Beside many telling names, a declared class may well be called "yes" or "w2".
            is_rare = classes and len(vague) <= MOST_VAGUE * len(names)
            plain = plain | {name: texts[name] for name in vague} if is_rare else {}
        has_several = any(example.labels is not None for example in train)
        return [
            Example(id=name, text=text, labels=[name])
            if has_several
            else Example(id=name, text=text, label=name)
            for name, text in [*plain.items(), *described.items()]
        ]


class Classification(SoftmaxKind):
    noun = "label"
    shapes = [("text", "text_pair", "label"), ("text", "label")]
    task_keys = frozenset({"labels", "shots", "descriptions"})
    metrics = {"accuracy": "Accuracy", "f1": "F1", "mcc": "MCC", "positive_f1": "Positive F1"}
    optional_metrics = frozenset({"mcc", "positive_f1"})
    metric_remedy = (
        "It needs two classes, of which one has a name such as 1, true or positive, or is negated "
        "by the other. Rename them, as in 'labels: {cat: positive, dog: negative}'."
    )
    caption_note = "F1 is macro-averaged over classes"

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        return read_input(values, language) | {"label": parsing.label(values["label"])}

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        """Map each label through the task's `labels`, in whatever case it was typed."""
        name_of = label_namer(settings.labels)

        def label(row: Row) -> Row | Reason:
            if not row.label:
                return "no_label"
            name = name_of(row.label)
            return row.model_copy(update={"label": name}) if name else "unknown_label"

        return label

    def confusions(self, examples: Sequence[Example], answers: Sequence[Answer]) -> Confusions:
        pairs = ((gold.label, found.label) for gold, found in zip(examples, answers, strict=True))
        return Counter((gold, found) for gold, found in pairs if gold and found and gold != found)

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        labels = item_sets(examples, answers, lambda _, answer: answer.label_names)
        found: dict[str, Measure] = {
            "f1": SetMeasure("macro", labels),
            "accuracy": SetMeasure("recall", labels),
            "mcc": SetMeasure("mcc", labels, (-100, 100)),
        }
        classes = {str(example.label) for example in [*examples, *train]}
        if len(classes) == 1:  # a tiny dev split may lack one
            classes |= {answer.label for answer in answers if answer.label}
        if positive := positive_class(classes):
            found["positive_f1"] = SetMeasure(
                "f1", [(a & {positive}, b & {positive}) for a, b in labels]
            )
        elif len(classes) == 1 and self.chosen_metric == "positive_f1":  # as in a fold's dev
            found["positive_f1"] = SetMeasure("f1", [(set(), set()) for _ in labels])
        return found


def positive_class(classes: set[str]) -> str | None:
    """Return the positive one of two classes, if their names tell."""
    names = {
        re.sub(r"[\W_]", "", normalise_label(name).replace("-1", "0")): name for name in classes
    }
    negated = [
        x for x in names if any(prefix + x in names for prefix in ("not", "non", "no", "un", "in"))
    ]
    found = negated or [name for name in names if name in _POSITIVE]
    is_binary = len(classes) <= 2 and "2" not in names  # beside 2, 1 is just the first
    return names[found[0]] if is_binary and len(found) == 1 else None
