"""One label for a text or for a pair of texts."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from encoderlab.config.schema import Layers
from encoderlab.data import parsing
from encoderlab.data.labelling import LabellingSettings, normalise_label
from encoderlab.data.reading import read_input
from encoderlab.data.rows import Reason, Row
from encoderlab.kinds.base import Kind
from encoderlab.models.base import Baseline
from encoderlab.scoring.metrics import Counts, Measure, SetMeasure, counts_by, item_sets
from encoderlab.text.examples import Answer, Example

if TYPE_CHECKING:
    from encoderlab.nn.network import Network


class SoftmaxKind(Kind):
    """In such a kind, an answer is one choice among labels, or several such choices."""

    baseline_input, baseline_title = "tfidf", "TF-IDF with a linear SVM"
    baseline_settings = {"least_texts": 2}  # A word from a single text may be a name or a number.

    def counts_by_label(
        self, examples: Sequence[Example], answers: Sequence[Answer]
    ) -> dict[str, Counts]:
        return counts_by(item_sets(examples, answers, lambda _, answer: answer.label_names), str)

    def network(self, layers: Layers) -> type["Network"]:
        from encoderlab.nn.classifier import Classifier

        return Classifier

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        from encoderlab.models.label_set import LabelSet

        return {"choices": LabelSet.of(train)}

    def baseline(self) -> type[Baseline]:
        from encoderlab.models.tfidf import TfidfClassifier

        return TfidfClassifier


class Classification(SoftmaxKind):
    noun = "label"
    shapes = [("text", "text_pair", "label"), ("text", "label")]
    task_keys = frozenset({"labels"})
    metrics = {"accuracy": "Accuracy", "f1": "F1"}
    caption_note = "F1 is macro-averaged over classes"

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        return read_input(values, language) | {"label": parsing.label(values["label"])}

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        """Map each label through the task's `labels`, in whatever case it was typed."""
        mapping = settings.labels or {}
        pairs = [*((name, name) for name in mapping.values()), *mapping.items()]
        by_folded = {normalise_label(given): name for given, name in pairs}

        def label(row: Row) -> Row | Reason:
            if not (row.label and mapping):
                return row if row.label else "no_label"
            name = mapping.get(row.label) or by_folded.get(normalise_label(row.label))
            return row.model_copy(update={"label": name}) if name else "unknown_label"

        return label

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        labels = item_sets(examples, answers, lambda _, answer: answer.label_names)
        return {"f1": SetMeasure("macro", labels), "accuracy": SetMeasure("recall", labels)}
