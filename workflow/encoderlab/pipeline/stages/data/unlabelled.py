"""The jobs that gather a task's texts without answers, and leave out those like a scored one."""

from collections.abc import Iterator
from pathlib import Path

from encoderlab import kinds
from encoderlab.config.schema import FileKeys
from encoderlab.data import labelling
from encoderlab.data.rows import Dropped, PlacedExample, Row
from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.progress import say
from encoderlab.text.examples import Example, Input
from encoderlab.text.preparation import Preparation
from encoderlab.text.units import has_units

MOST_TEXTS = 1_000_000


class GatherUnlabelled(Job):
    """Gather each text of the `unlabelled` files, and each training row with an empty answer.

    Answers that arrive later change nothing here, so that these texts are encoded only once.
    """

    RULE = "gather_unlabelled"
    AREA = "results/work/unlabelled"
    OUTPUTS = ("texts.jsonl",)

    files: list[InputFile]
    columns: dict[str, str]  # in which the task has its texts
    kind: str
    gold: labelling.LabellingSettings
    preparation: Preparation
    file_keys: FileKeys = FileKeys()  # the task's, if it has no other files for them to describe
    rows: Path | None = None  # of the task's own files, once they are cleaned

    def inputs(self) -> Inputs:
        return {"files": receipts(self.files), "rows": [self.rows] if self.rows else []}

    def run(self) -> None:
        rows = Row.read_all(self.rows) if self.rows else []
        has_pairs = "text_pair" in self.columns or (bool(rows) and all(x.text_pair for x in rows))
        texts, place = dict[str, Row](), f"tasks.{self.name}.unlabelled"
        for count, row in enumerate(self._of_files(has_pairs), 1):
            if count > MOST_TEXTS:
                raise InputError(f"{place} may have {MOST_TEXTS:,} rows. Give it fewer.")
            if has_units(row.text) and (row.text_pair or not has_pairs):
                texts.setdefault(row.whole_text, row)
        if self.files and not texts:
            raise InputError(f"{place} has no text. Name other files, or remove that key.")
        texts |= {row.whole_text: row for row in self._unanswered(rows) if has_units(row.text)}
        PlacedExample.write_all(self.output, labelling.examples_of(texts.values()))

    def _of_files(self, has_pairs: bool) -> Iterator[Row]:
        from encoderlab.data import unlabelled
        from encoderlab.io.data_file import DataFile

        shapes = unlabelled.shapes(kinds.get(self.kind).shapes, has_pairs)
        for own in self.files:
            file = DataFile(own.verified(), own.member, self.gold.language, **dict(self.file_keys))
            yield from map(self._prepared, unlabelled.read(file, self.columns, shapes))

    def _unanswered(self, rows: list[Row]) -> Iterator[Row]:
        """Yield the rows without an answer, apart from those that are marked as dev or test."""
        answers = labelling.gold_answers(rows, kinds.get(self.kind).labeller(self.gold), self.gold)
        dropped = (
            x.dropped(why) for x, why in zip(rows, answers, strict=True) if isinstance(why, str)
        )
        skipped = Dropped.read_all(self.rows.with_name("dropped.jsonl")) if self.rows else []
        empty: list[Row] = [row for row in dropped if row.is_unanswered]
        empty += [self._prepared(row) for row in skipped if row.is_unanswered]
        return (
            Row(**x.model_dump(include={*Input.model_fields, "file", "line", "group"}))
            for x in empty
        )

    def _prepared(self, raw: Row) -> Row:
        from encoderlab.inference.predictor import prepare

        return raw.model_copy(update=dict(prepare(raw, self.preparation, self.gold.segmented)[0]))


class SiftUnlabelled(Job):
    """Keep the unlabelled texts that a model may learn from."""

    RULE = "sift_unlabelled"
    AREA = "results/work/sifted"
    OUTPUTS = ("texts.jsonl",)

    texts: Path
    train: Path
    scored: list[Path]  # the task's dev and test, and its further test sets
    grouped: list[Path] = []  # the labelled examples that name the groups of those

    def inputs(self) -> Inputs:
        return {"texts": [self.texts], "splits": [self.train, *self.scored, *self.grouped]}

    def run(self) -> None:
        from encoderlab.data import unlabelled

        texts = PlacedExample.read_all(self.texts)
        scored = [one for path in self.scored for one in Example.read_all(path)]
        ids, placed = {one.id for one in scored}, map(PlacedExample.read_all, self.grouped)
        groups = {one.group for own in placed for one in own if one.group and one.id in ids}
        apart = [one for one in texts if one.group not in groups]
        kept = unlabelled.unlike_scored(apart, scored, Example.read_all(self.train))
        Input.write_all(self.output, kept)
        if texts:
            counts = f"{len(kept):,} of {len(texts):,} unlabelled texts"
            say(f"{self.name}: {counts} are unlike dev and test, and may be learned from.")
