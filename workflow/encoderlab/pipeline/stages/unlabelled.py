"""The job that reads a task's unlabelled texts, without any that is like a scored one."""

from pathlib import Path

from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.progress import say
from encoderlab.text.examples import Example, Input
from encoderlab.text.preparation import Preparation

MOST_TEXTS = 1_000_000


class ReadUnlabelled(Job):
    RULE = "read_unlabelled"
    AREA = "results/work/unlabelled"
    OUTPUTS = ("texts.jsonl",)

    files: list[InputFile]
    columns: dict[str, str]  # in which the task has its texts
    language: str
    segmented: bool
    preparation: Preparation
    train: Path
    scored: list[Path]  # the task's dev and test, and its further test sets

    def inputs(self) -> Inputs:
        return {"files": receipts(self.files), "splits": [self.train, *self.scored]}

    def run(self) -> None:
        from encoderlab.data import unlabelled
        from encoderlab.inference.predictor import prepare
        from encoderlab.io.data_file import DataFile
        from encoderlab.text.units import has_units

        train, place = Example.read_all(self.train), f"tasks.{self.name}.unlabelled"
        has_pairs = all(one.text_pair for one in train)
        files = (DataFile(own.verified(), own.member, self.language) for own in self.files)
        texts, rows = dict[str, Input](), 0
        for raw in (
            row for file in files for row in unlabelled.read(file, self.columns, has_pairs)
        ):
            if (rows := rows + 1) > MOST_TEXTS:
                raise InputError(f"{place} may have {MOST_TEXTS:,} rows. Give it fewer.")
            one, _ = prepare(raw, self.preparation, self.segmented)
            if has_units(one.text) and (one.text_pair or not has_pairs):
                texts.setdefault(one.whole_text, one)
        if not texts:
            raise InputError(f"{place} has no text. Name other files, or remove that key.")
        scored = [one for path in self.scored for one in Example.read_all(path)]
        kept = unlabelled.unlike_scored(list(texts.values()), scored, train)
        Input.write_all(self.output, kept)
        say(
            f"{self.name}: {len(kept):,} unlabelled texts are kept. {rows - len(texts):,} were "
            f"empty or repeated, and {len(texts) - len(kept):,} were like dev or test texts."
        )
