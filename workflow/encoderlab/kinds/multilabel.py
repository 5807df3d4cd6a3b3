"""Any number of labels for a text or for a pair of texts."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from encoderlab.config.schema import LABEL_COLUMN, Layers
from encoderlab.data import parsing
from encoderlab.data.labelling import LabellingSettings, label_namer
from encoderlab.data.missing_labels import EXCEL_ERRORS, GAPS
from encoderlab.data.reading import ReadingSettings, read_input
from encoderlab.data.rows import Reason, Row
from encoderlab.errors import excerpt
from encoderlab.io.cells import NOT_ANNOTATED
from encoderlab.kinds.classification import SoftmaxKind
from encoderlab.models.base import Baseline
from encoderlab.scoring.metrics import Measure, SetMeasure, item_sets
from encoderlab.text.examples import Answer, Example

if TYPE_CHECKING:
    from encoderlab.nn.network import Network

SEPARATORS = [*",;|、，；"]
_YES, _NO = re.compile(r"(?i)1(\.0)?|true|yes|x"), re.compile(r"(?i)0(\.0)?|false|no|")
_UNKNOWN = {"-1", "-1.0", NOT_ANNOTATED.upper(), *EXCEL_ERRORS, *GAPS - {"NA"}}


class Multilabel(SoftmaxKind):
    noun = "label"
    shapes = [
        ("text", "text_pair", "labels"),
        ("text", "labels"),
        ("text", "text_pair", "label"),
        ("text", "label"),
    ]
    task_keys = frozenset({"labels", "label_columns", "separator", "keep_empty"})
    metrics = {"f1": "Macro F1", "micro_f1": "Micro F1"}
    caption_note = "the labels' thresholds are chosen on dev"
    baseline_input, baseline_title = "tfidf-multilabel", "TF-IDF with a linear SVM"

    @property
    def baseline_settings(self) -> dict[str, Any]:  # type: ignore[override]
        return {"is_micro": self.metric == "micro_f1"}

    def roles(self, settings: ReadingSettings) -> tuple[Sequence[tuple[str, ...]], dict[str, str]]:
        if not (own := {LABEL_COLUMN + name: name for name in settings.label_columns or []}):
            return super().roles(settings)
        return [("text", "text_pair", *own), ("text", *own)], settings.columns | own

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        """Rewrite lists of zeros and ones, one for each label, as the numbers of the ones."""
        role = "labels" if rows and "labels" in rows[0] else "label"
        vectors = [parsing.indicator_vector(row.get(role)) for row in rows]
        sizes = set(map(len, vectors))
        if len(sizes) == 1 and min(sizes) > 1:
            for row, vector in zip(rows, vectors, strict=True):
                row[role] = [str(at) for at, is_set in enumerate(vector) if is_set]
        return []

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        """Return a row's labels. An empty cell gives the label "", for `keep_empty` to judge."""
        row, cell = read_input(values, language), values.get("labels", values.get("label"))
        if flags := {x: values[x] for x in values if x.startswith(LABEL_COLUMN)}:
            marks = {x.removeprefix(LABEL_COLUMN): _is_set(flag) for x, flag in flags.items()}
            names = sorted(name for name, is_set in marks.items() if is_set)
            return row if None in marks.values() else row | {"labels": names}
        if isinstance(cell, str) and cell.strip().upper() in _UNKNOWN:
            return row
        if cell is None or (isinstance(cell, str) and not cell.strip()):
            return row | {"label": ""}
        return row | {"labels": sorted(set(parsing.label_list(cell, separator or SEPARATORS)))}

    def read_prediction(self, cell: Any, example: Example, settings: ReadingSettings) -> Answer:
        name_of = label_namer(dict(settings.tag_names))
        names = parsing.label_list(cell, settings.separator or SEPARATORS)
        return Answer(labels=sorted({name_of(name) or name for name in names}))

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        name_of = label_namer(settings.labels)

        def label(row: Row) -> Row | Reason:
            if row.labels is None and not (row.label == "" and settings.keep_empty):
                return "no_label"
            if None in (found := set(map(name_of, row.labels or []))):
                return "unknown_label"
            return row.model_copy(update={"label": None, "labels": sorted(map(str, found))})

        return label

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        labels = item_sets(examples, answers, lambda _, answer: answer.labels)
        return {"f1": SetMeasure("macro", labels), "micro_f1": SetMeasure("f1", labels)}

    def network(self, layers: Layers) -> type["Network"]:
        from encoderlab.nn.multilabel import MultilabelClassifier

        return MultilabelClassifier

    def baseline(self) -> type[Baseline]:
        from encoderlab.models.tfidf_multilabel import TfidfMultilabel

        return TfidfMultilabel


def _is_set(cell: Any) -> bool | None:
    """Return whether a label's own column marks it, or None if that is unknown."""
    if (flag := parsing.label(cell)).upper() in _UNKNOWN:
        return None
    if not (_YES.fullmatch(flag) or _NO.fullmatch(flag)):
        raise ValueError(f"a label's column has {excerpt(cell)}. Write 1 or 0")
    return bool(_YES.fullmatch(flag))
