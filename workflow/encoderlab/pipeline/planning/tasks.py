"""The jobs that prepare a task."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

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


class PartJobs(NamedTuple):
    """The way of one key's files. Parts are apart, so a new test file retrains nothing."""

    clean: Clean
    label: Label
    split: Split

    @property
    def files(self) -> Path:
        return self.clean.folder / "files.jsonl"

    @property
    def dropped(self) -> list[Path]:
        return [job.folder / "dropped.jsonl" for job in (self.clean, self.label)]


class TaskPlanner:
    def __init__(self, catalogue: Catalogue, locator: Locator) -> None:
        self._catalogue, self._locator = catalogue, locator
        self._parts: dict[tuple[str, PartName], PartJobs] = {}

    def examples(self, task: str, split: SplitName) -> Path:
        return self._part(task, split).split.folder / f"{split}.jsonl"

    def audit(self, task: str) -> Audit:
        entry, parts = self._catalogue.tasks[task], self._parts_of(task, SPLITS)
        return Audit(
            name=task,
            kind=entry.kind,
            language=entry.language,
            files=[part.files for part in parts],
            rows=[part.clean.output for part in parts],
            dropped=[path for part in parts for path in part.dropped],
            splits={split: self.examples(task, split) for split in SPLITS},
            row_per_target=_has_row_per_target(entry),
        )

    def check(self, task: str, splits: dict[SplitName, Path]) -> Check:
        entry = self._catalogue.tasks[task]
        parts = [
            Ledger(
                splits=list(part.split.sizes),
                files=part.files,
                rows=part.clean.output,
                examples=part.label.output,
                dropped=part.dropped,
            )
            for part in self._parts_of(task, splits)
        ]
        return Check(
            name=task,
            kind=entry.kind,
            language=entry.language,
            splits=splits,
            parts=parts,
            row_per_target=_has_row_per_target(entry),
        )

    def _parts_of(self, task: str, splits: Iterable[SplitName]) -> list[PartJobs]:
        """Return the parts that these splits are cut from, each once."""
        parts = (self._part(task, split) for split in splits)
        return list({part.split.key: part for part in parts}.values())

    def _part(self, name: str, split: SplitName) -> PartJobs:
        task = self._catalogue.tasks[name]
        part, sizes = next(item for item in _sizes(task).items() if split in item[1])
        if (name, part) not in self._parts:
            self._parts[name, part] = self._plan(name, task, part, sizes)
        return self._parts[name, part]

    def _files(self, name: str, task: Task, part: PartName) -> list[InputFile]:
        """A path with {column} stands for parallel files, one for each column."""
        patterns, entry = getattr(task, part), f"tasks.{name}.{part}"
        if task.dataset:
            return [self._locator.split(task.dataset, task.subset, split) for split in patterns]
        if not any(COLUMN in pattern for pattern in patterns):
            return self._locator.locate(patterns, entry)
        mapped = task.columns
        shapes = [shape for shape in kinds.get(task.kind).shapes if mapped.keys() <= set(shape)]
        by_column = [
            [
                file.model_copy(update={"column": column})
                for file in self._locator.locate(
                    [p.replace(COLUMN, column) for p in patterns], entry
                )
            ]
            for column in (mapped.get(role, role) for role in shapes[-1])
        ]
        if len(set(map(len, by_column))) > 1:
            raise InputError(f"{entry}: some columns have more files than others. Add the missing.")
        return [
            first.model_copy(update={"beside": others})
            for first, *others in zip(*by_column, strict=True)
        ]

    def _others(self, name: str, task: Task, part: PartName) -> list[InputFile]:
        """Only a user's plain files, and only those that are there: a dev table needs no test."""
        found = []
        for other in _sizes(task).keys() - {part}:
            if not (task.dataset or self._locator.is_published(getattr(task, other))):
                with suppress(InputError):
                    found += self._files(name, task, other)
        return sorted(found, key=lambda file: file.whole_path)

    def _plan(
        self, name: str, task: Task, part: PartName, sizes: dict[SplitName, Size | None]
    ) -> PartJobs:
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
            training_rows=self._part(name, "train").clean.output if follows else None,
            keep_empty=task.keep_empty,
            merge=merges if task.merge is None else task.merge,
            segmented=task.segmented,
        )
        split = Split(name=folder, task=name, examples=label.output, sizes=sizes)
        is_ours = len(sizes) > 1 and not self._locator.is_published(getattr(task, part))
        if is_ours and not corrections.keeps_its_cut(split):
            split = Split(name=folder, task=name, examples=label.output, sizes=sizes, repairs=True)
        return PartJobs(post(clean), post(label), post(split))


def _has_row_per_target(task: Task) -> bool:
    """A crawl lists a review once under each thing that it is about."""
    return bool(task.merge) or task.clean or any("{target}" in p for p in task.files or [])


def _sizes(task: Task) -> dict[PartName, dict[SplitName, Size | None]]:
    """The splits that each key's files are cut into."""
    if task.files:
        return {"files": dict(zip(SPLITS, task.split, strict=True))}
    if task.dev:
        return {split: {split: None} for split in SPLITS}
    if task.dev_from == "train":
        return {"train": {"train": None, "dev": task.dev_size}, "test": {"test": None}}
    return {"train": {"train": None}, "test": {"dev": task.dev_size, "test": None}}
