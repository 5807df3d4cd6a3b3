"""The job that reads a task's unlabelled texts, without any that is like a scored one."""

from collections.abc import Iterator
from pathlib import Path

from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.stages.downloading import InputFile, receipts
from encoderlab.progress import say
from encoderlab.text.examples import Example, Input
from encoderlab.text.preparation import Preparation

MOST_TEXTS = 1_000_000
_NESTED = (".json", ".jsonl", ".ndjson", ".parquet")  # In these, a column may be a path.


class ReadUnlabelled(Job):
    RULE = "read_unlabelled"
    AREA = "results/work/unlabelled"
    OUTPUTS = ("texts.jsonl",)

    files: list[InputFile]
    columns: dict[str, str]  # in which the task has its texts
    language: str
    segmented: bool
    preparation: Preparation
    scored: list[Path]  # the task's dev and test, and its further test sets

    def inputs(self) -> Inputs:
        return {"files": receipts(self.files), "scored": self.scored}

    def run(self) -> None:
        from encoderlab.data.splits.near_duplicates import MinHashIndex
        from encoderlab.inference.predictor import prepare
        from encoderlab.text.units import has_units

        texts, rows = dict[str, Input](), 0
        for rows, raw in enumerate(self._rows(), 1):
            if rows > MOST_TEXTS:
                raise InputError(
                    f"tasks.{self.name}.unlabelled may have {MOST_TEXTS:,} rows. Cut it."
                )
            if has_units((one := prepare(raw, self.preparation, self.segmented)[0]).text):
                texts.setdefault(one.whole_text, one)
        scored = {one.whole_text for path in self.scored for one in Example.read_all(path)}
        twins = {found.text for found in MinHashIndex(sorted(scored)).query(list(texts))}
        kept = [one for text, one in texts.items() if text not in scored and text not in twins]
        Input.write_all(self.output, kept)
        say(
            f"{self.name}: {len(kept):,} unlabelled texts are kept. {rows - len(texts):,} were "
            f"empty or repeated, and {len(texts) - len(kept):,} were like dev or test texts."
        )

    def _rows(self) -> Iterator[Input]:
        from encoderlab.io import formats
        from encoderlab.io.data_file import DataFile
        from encoderlab.io.parsed_rows import Malformed
        from encoderlab.io.paths import is_path
        from encoderlab.io.roles import Roles, plain

        shapes: list[tuple[str, ...]] = [("text", "text_pair"), ("text",)]
        named = Roles(shapes, self.columns)
        usual = Roles(shapes, remedy="Name it as the task's own files do, or save one text a line")
        expected = {plain(name): role for role, name in self.columns.items()}
        for own in self.files:
            file = DataFile(own.verified(), own.member, self.language)
            paths = [x for x in self.columns.values() if is_path(x) and file.suffix in _NESTED]
            for row in formats.parse(file, Roles(bare="texts", expected=expected, paths=paths)):
                if isinstance(row, Malformed):
                    raise InputError(row.within(file))
                roles = named if named.match(name for name, _ in row.cells) else usual
                try:
                    values = roles.values(row.cells)
                except ValueError as problem:
                    raise InputError(Malformed(row.line, str(problem)).within(file)) from None
                yield Input.model_validate({role: str(x or "") for role, x in values.items()})
