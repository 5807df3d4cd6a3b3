"""Any number of labels for a text or for a pair of texts."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from encoderlab.config.schema import LABEL_COLUMN
from encoderlab.data.cells.label_lists import (
    SEPARATORS,
    UNKNOWN_MARKS,
    flag,
    indicator_vector,
    label_list,
    label_separators,
)
from encoderlab.data.labelling import LabellingSettings, label_namer
from encoderlab.data.reading import ReadingSettings, read_input
from encoderlab.data.rows import Reason, Row
from encoderlab.errors import excerpt
from encoderlab.kinds.base import Place, is_nothing
from encoderlab.kinds.classification import SoftmaxKind
from encoderlab.models.ensemble.voting import MultilabelVoting
from encoderlab.scoring.metrics import Measure, SetMeasure, item_sets
from encoderlab.text.examples import NO_LABEL, Answer, Example


class Multilabel(SoftmaxKind):
    noun = "label"
    shapes = [
        ("text", "text_pair", "labels"),
        ("text", "labels"),
        ("text", "text_pair", "label"),
        ("text", "label"),
    ]
    task_keys = frozenset({"labels", "label_columns", "separator", "keep_empty", "merge"})
    metrics = {"f1": "Macro F1", "micro_f1": "Micro F1"}
    caption_note = "Thresholds on the labels are chosen on dev"
    network_class = "encoderlab.nn.heads.multilabel:MultilabelClassifier"
    voting = MultilabelVoting
    baseline_class = "encoderlab.baselines.tfidf_multilabel:TfidfMultilabel"
    baseline_input, baseline_title = "tfidf-multilabel", "TF-IDF with a linear SVM"

    @property
    def baseline_settings(self) -> dict[str, Any]:  # type: ignore[override]
        return {"is_micro": self.metric == "micro_f1"}

    def roles(self, settings: ReadingSettings) -> tuple[Sequence[tuple[str, ...]], dict[str, str]]:
        if not (own := {LABEL_COLUMN + name: name for name in settings.label_columns or []}):
            return super().roles(settings)
        return [("text", "text_pair", *own), ("text", *own)], settings.columns | own

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        """Rewrite lists of zeros and ones, one for each label, as the numbers of the ones.

        Without a `separator`, also split the cells at the signs that the file shows to be one.
        """
        role = "labels" if rows and "labels" in rows[0] else "label"
        filled = [row for row in rows if row.get(role) not in (None, "", [], "[]")]
        vectors = [indicator_vector(row[role]) for row in filled]
        sizes = Counter(map(len, vectors))
        if not (usual := [size for size in sizes if size > 1 and 2 * sizes[size] > len(filled)]):
            _split_cells([] if settings.separator else filled, role)
            return []
        for row, vector in zip(filled, vectors, strict=True):
            if len(vector) == usual[0]:
                row[role] = [str(at) for at, is_set in enumerate(vector) if is_set]
            elif str(row[role]).strip().upper() not in UNKNOWN_MARKS:
                raise ValueError(
                    f"most rows mark their labels by {usual[0]} zeros and ones, and one has "
                    f"{excerpt(row[role])}. Write all rows alike"
                )
        return []

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        """Return a row's labels. An empty cell gives the label "", for `keep_empty` to judge."""
        row, cell = read_input(values, language), values.get("labels", values.get("label"))
        if flags := {x: values[x] for x in values if x.startswith(LABEL_COLUMN)}:
            marks = {x.removeprefix(LABEL_COLUMN): flag(cell) for x, cell in flags.items()}
            names = sorted(name for name, is_set in marks.items() if is_set)
            return row if None in marks.values() else row | {"labels": names}
        if isinstance(cell, str) and cell.strip().upper() in UNKNOWN_MARKS:
            return row
        if cell is None or (isinstance(cell, str) and not cell.strip()):
            return row | {"label": ""}
        return row | {"labels": sorted(set(label_list(cell, separator or SEPARATORS)))}

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        return super().sheet_values(text, second, [] if is_nothing(answer) else answer, None, None)

    def read_prediction(self, cell: Any, example: Example, settings: ReadingSettings) -> Answer:
        name_of = label_namer(dict(settings.tag_names))
        names = label_list(cell, settings.separator or SEPARATORS)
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
        classes = [(gold, found - {NO_LABEL}) for gold, found in labels]
        return {"f1": SetMeasure("macro", classes), "micro_f1": SetMeasure("f1", labels)}


def _split_cells(rows: list[dict[str, Any]], role: str) -> None:
    own = [
        x for x in rows if isinstance(x[role], str) and x[role].strip().upper() not in UNKNOWN_MARKS
    ]
    if signs := label_separators({row[role].strip() for row in own}):
        for row in own:
            with suppress(ValueError):  # reading the row reports it
                row[role] = label_list(row[role], signs) if row[role].strip() else ""
