"""Plan the jobs that turn a task's files into its splits."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from encoderlab import kinds
from encoderlab.config.schema import SPLITS, Catalogue, Size, SplitName, Task
from encoderlab.data.rows import Ledger
from encoderlab.errors import InputError
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.stages.auditing import Audit, Check
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.pipeline.stages.preparing import Clean, Label, Split

COLUMN = "{column}"

PartName = SplitName | Literal["files"]


class TaskPlanner:
    """Plan the jobs that prepare a task.

    The files under `files`, `train`, `dev` and `test` each form a part with jobs of its own, so
    that a new test file retrains nothing.
    """

    def __init__(self, catalogue: Catalogue, locator: Locator) -> None:
        self._catalogue, self._locator = catalogue, locator
        self._parts: dict[tuple[str, PartName], tuple[Ledger, Split]] = {}

    def examples(self, task: str, split: SplitName) -> Path:
        return self._part(task, split)[1].folder / f"{split}.jsonl"

    def check(self, task: str, splits: Sequence[SplitName]) -> Check:
        entry, parts = self._catalogue.tasks[task], (self._part(task, split) for split in splits)
        # A crawl lists a review once under each thing that it is about.
        by_target = entry.merge or entry.clean or any("{target}" in p for p in entry.files or [])
        return Check(
            name=task,
            kind=entry.kind,
            language=entry.language,
            splits={split: self.examples(task, split) for split in splits},
            parts=list({job.key: ledger for ledger, job in parts}.values()),
            row_per_target=by_target,
        )

    def audit(self, task: str) -> Audit:
        check = self.check(task, SPLITS)
        return Audit(
            files=[part.files for part in check.parts],
            rows=[part.rows for part in check.parts],
            dropped=[path for part in check.parts for path in part.dropped],
            **check.model_dump(exclude={"parts"}),
        )

    def _part(self, name: str, split: SplitName) -> tuple[Ledger, Split]:
        task = self._catalogue.tasks[name]
        part, sizes = next(item for item in _sizes(task).items() if split in item[1])
        if (name, part) not in self._parts:
            self._parts[name, part] = self._plan(name, task, part, sizes)
        return self._parts[name, part]

    def _files(self, name: str, task: Task, part: PartName) -> list[InputFile]:
        """Find a part's files. A path with {column} stands for one file for each column."""
        patterns, entry = getattr(task, part), f"tasks.{name}.{part}"
        if task.dataset:
            return [self._locator.split(task.dataset, task.subset, split) for split in patterns]
        if not any(COLUMN in pattern for pattern in patterns):
            return self._locator.locate(patterns, entry)
        mapped = task.columns
        shapes = [shape for shape in kinds.get(task.kind).shapes if mapped.keys() <= set(shape)]
        by_column = []
        for column in (mapped.get(role, role) for role in shapes[-1]):
            found = self._locator.locate([p.replace(COLUMN, column) for p in patterns], entry)
            by_column.append([file.model_copy(update={"column": column}) for file in found])
        if len(set(map(len, by_column))) > 1:
            raise InputError(f"{entry}: some columns have more files than others. Add the missing.")
        return [
            first.model_copy(update={"beside": others})
            for first, *others in zip(*by_column, strict=True)
        ]

    def _others(self, name: str, task: Task, part: PartName) -> list[InputFile]:
        """Find the user's files for the task's other parts, skipping parts that lack files."""
        found = []
        for other in _sizes(task).keys() - {part}:
            if not (task.dataset or self._locator.is_published(getattr(task, other))):
                with suppress(InputError):
                    found += self._files(name, task, other)
        return sorted(found, key=lambda file: file.whole_path)

    def _plan(
        self, name: str, task: Task, part: PartName, sizes: dict[SplitName, Size | None]
    ) -> tuple[Ledger, Split]:
        folder = f"{name}/{part}"
        clean = Clean(
            name=folder,
            files=self._files(name, task, part),
            language=task.language,
            kind=task.kind,
            columns=task.columns,
            text_only=bool(task.names),
            separator=task.separator,
            crawl=task.clean,
            boilerplate=task.boilerplate or [],
            composed=not self._locator.is_published(getattr(task, part)),
            segmented=task.segmented,
            others=self._others(name, task, part),
        )
        names: list[str] | InputFile | None = None
        if isinstance(task.names, str):
            names, *more = self._locator.locate([task.names], f"tasks.{name}.names")
            if more:
                raise InputError(f"tasks.{name}.names matches several files. Join them into one.")
        elif task.names:
            names = task.names
        follows = (
            part in ("dev", "test") and not kinds.get(task.kind).token_level and not task.labels
        )
        merges = part == "files" and "merge" in kinds.get(task.kind).task_keys
        label = Label(
            kind=task.kind,
            name=folder,
            rows=clean.output,
            language=task.language,
            names=names,
            labels=task.labels,
            training_rows=self._part(name, "train")[0].rows if follows else None,
            keep_empty=task.keep_empty,
            merge=merges if task.merge is None else task.merge,
            segmented=task.segmented,
        )
        split = Split(name=folder, task=name, examples=label.output, sizes=sizes)
        is_ours = len(sizes) > 1 and not self._locator.is_published(getattr(task, part))
        if is_ours and not corrections.needs_no_repair(split):
            split = Split(name=folder, task=name, examples=label.output, sizes=sizes, repairs=True)
        ledger = Ledger(
            splits=list(sizes),
            files=clean.folder / "files.jsonl",
            rows=post(clean).output,
            examples=post(label).output,
            dropped=[job.folder / "dropped.jsonl" for job in (clean, label)],
        )
        return ledger, post(split)


def _sizes(task: Task) -> dict[PartName, dict[SplitName, Size | None]]:
    """Return the splits that each part is divided into, with their sizes."""
    if task.files:
        return {"files": dict(zip(SPLITS, task.split, strict=True))}
    if task.dev:
        return {split: {split: None} for split in SPLITS}
    if task.dev_from == "train":
        return {"train": {"train": None, "dev": task.dev_size}, "test": {"test": None}}
    return {"train": {"train": None}, "test": {"dev": task.dev_size, "test": None}}
