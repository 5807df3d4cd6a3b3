"""Extractive question answering: the part of a passage that answers a question, if any does."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import InputType, Task
from encoderlab.data.cells.answer_cells import given_answers, located
from encoderlab.data.cells.no_answer_markers import appended_marker, remove_marker
from encoderlab.data.cells.parsing import span_items
from encoderlab.data.labelling import LabellingSettings
from encoderlab.data.reading import ReadingSettings, read_input, read_tagged_spans
from encoderlab.data.rows import Reason, Row
from encoderlab.errors import excerpt
from encoderlab.kinds.base import Kind, Place, is_nothing
from encoderlab.models.ensemble.voting import ExcerptVoting
from encoderlab.models.network_config import AnswerStatistics
from encoderlab.scoring import squad
from encoderlab.scoring.metrics import Measure, ShareMeasure
from encoderlab.text.examples import Answer, Example, Excerpt, Input, SavedPrediction


class QuestionAnswering(Kind):
    noun = "answer"
    shapes = [
        ("text", "question", "answer_start", "answers"),
        ("context", "question", "answer_start", "answers"),
        ("text", "question", "answers"),
        ("context", "question", "answers"),
        ("tokens", "question", "tags"),
    ]
    task_keys = frozenset({"keep_empty"})
    token_level = cuts_korean_words = True
    metrics = {"exact_match": "EM", "f1": "F1"}
    caption_note = "EM (exact match) and F1 over an answer's words are SQuAD's"
    network_class = "encoderlab.nn.heads.answer_extractor:AnswerExtractor"
    voting = ExcerptVoting
    baseline_class = "encoderlab.baselines.word_overlap:WordOverlap"
    baseline_input, baseline_title = "word-overlap", "the words nearest to those of the question"

    def __init__(self, metric: str | None = None, language: str | None = None) -> None:
        super().__init__(metric, language)
        if language:  # A bundle of an earlier release names none, and has its words normalised.
            self.caption_note = f"{self.caption_note}, normalised as in MLQA"

    def standardise(self, rows: list[dict[str, Any]], settings: ReadingSettings) -> list[str]:
        """Read an answer that is a marker at the end of every passage as no answer."""
        cells = ((row, row.get("text", row.get("context"))) for row in rows)
        passages = [(row, cell) for row, cell in cells if isinstance(cell, str)]
        if not (marker := appended_marker(passage for _, passage in passages)):
            return []
        count = sum(remove_marker(row, marker, x, settings.language) for row, x in passages)
        note = f"{excerpt(marker)} ends every passage, so as an answer it means that there is none"
        return [f"{note}: {count:,} of {len(rows):,} questions"] if count else []

    def standardise_predictions(
        self, rows: list[dict[str, Any]], settings: ReadingSettings, gold: Sequence[Example]
    ) -> None:
        """Let a system that names the marker of the gold's passages give no answer too."""
        if marker := appended_marker(example.text for example in gold):
            for row in rows:
                with suppress(ValueError):  # reading the row reports it
                    if [x.text for x in given_answers(row["answers"])[:1]] == [marker]:
                        row["answers"] = []

    def read(
        self, values: dict[str, Any], language: str, separator: str | list[str] | None = None
    ) -> dict[str, Any]:
        """Return a row's answers. If its passage has none of them, they become its `targets`.

        Otherwise those that it lacks come last, with a text and an empty range. They count in
        scores, but no window holds them, so no model is trained on them.
        """
        row = read_input(values, language)
        if not row["question"].strip():
            raise ValueError("the question is empty. Write one, or remove the row")
        if "tags" in values:
            spans = read_tagged_spans(values, language)
            return row | {"answers": [Excerpt(start=x.start, end=x.end) for x in spans]}
        if (cell := values["answers"]) is None or (isinstance(cell, str) and not cell.strip()):
            return row | {"label": ""}
        places = {
            x: located(x, row["text"], language)
            for x in given_answers(cell, values.get("answer_start"))
        }
        if places and not any(places.values()):
            return row | {"targets": [given.text for given in places]}
        absent = [Excerpt(start=0, end=0, text=x.text) for x, place in places.items() if not place]
        return row | {"answers": list(dict.fromkeys([*filter(None, places.values()), *absent]))}

    def sheet_values(
        self, text: str, second: str | None, answer: Any, tokens: Any, place: Place | None
    ) -> dict[str, Any]:
        if isinstance(answer, list):
            answer = [{x: item[x] for x in ("start", "end")} for item in span_items(answer)]
        return {
            "text": text,
            "question": second or "",
            "answers": [] if is_nothing(answer) else answer,
        }

    def read_prediction(self, cell: Any, example: Example, settings: ReadingSettings) -> Answer:
        """Return the first of a cell's answers, which need not be a part of the passage."""
        found = [
            located(x, example.text, settings.language)
            if x.text is None
            else Excerpt(start=0, end=0, text=x.text)
            for x in given_answers(cell)[:1]
        ]
        return Answer(answers=list(filter(None, found)))

    def labeller(
        self, settings: LabellingSettings, names: Sequence[str] = ()
    ) -> Callable[[Row], Row | Reason]:
        def label(row: Row) -> Row | Reason:
            if row.label == "" and settings.keep_empty:
                return row.model_copy(update={"label": None, "answers": []})
            if row.answers is None:
                return "answer_not_in_text" if row.targets else "no_label"
            return row

        return label

    def measures(
        self, examples: Sequence[Example], answers: Sequence[Answer], train: Sequence[Example] = ()
    ) -> dict[str, Measure]:
        credits = [self._credits(*pair) for pair in zip(examples, answers, strict=True)]
        return {
            "f1": ShareMeasure([f1 for _, f1 in credits]),
            "exact_match": ShareMeasure([match for match, _ in credits]),
        }

    def _credits(self, example: Example, answer: Answer) -> tuple[float, float]:
        predicted = "".join(self.shown(example, answer)[:1])
        return squad.credits(self.shown(example, example), predicted, self.language)

    def without_texts(
        self, gold: Sequence[Example], answers: Sequence[Sequence[Answer]], train: Sequence[Example]
    ) -> tuple[list[Example], list[list[Answer]], list[Example]]:
        """Replace each word of an answer by a number, which counts anew for each question."""

        def coded(example: Example, answer: Answer, codes: dict[str, int]) -> list[Excerpt]:
            words = (squad.words(text, self.language) for text in self.shown(example, answer))
            texts = (" ".join(str(codes.setdefault(x, len(codes))) for x in own) for own in words)
            return [Excerpt(start=0, end=0, text=text) for text in texts]

        examples, systems = [], [list[Answer]() for _ in answers]
        for example, *found in zip(gold, *answers, strict=True):
            codes: dict[str, int] = {}
            examples.append(Example(id=example.id, text="", answers=coded(example, example, codes)))
            for own, answer in zip(systems, found, strict=True):
                own.append(Answer(answers=coded(example, answer, codes)))
        return examples, systems, [Example(id=one.id, text="", answers=[]) for one in train]

    def shown(self, example: Input, answer: Answer) -> list[str]:
        return list(dict.fromkeys(one.of(example.text) for one in answer.answers or []))

    def error(self, example: Example, prediction: SavedPrediction) -> float | None:
        match, f1 = self._credits(example, prediction)
        confidence = 1 if prediction.confidence is None else prediction.confidence
        return None if match else (1 - f1) * confidence

    def output_config(self, train: Sequence[Example]) -> dict[str, Any]:
        lengths = (one.end - one.start for example in train for one in example.answers or [])
        longest, may_be_absent = max(lengths, default=1), not all(one.answers for one in train)
        return {"answers": AnswerStatistics(longest=longest, may_be_absent=may_be_absent)}

    def input_settings(self, task: Task, input_type: InputType | None, **own: Any) -> InputSettings:
        return super().input_settings(task, input_type, questions=True, **own)
