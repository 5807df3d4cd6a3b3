"""The jobs that prepare a task, and the word vectors that may be learned from it."""

from pathlib import Path
from typing import Literal, NamedTuple

from encoderlab.catalogue.entries import SPLITS, TASK_CORPUS, Catalogue, Size, SplitName, Task
from encoderlab.plan.board import post
from encoderlab.plan.data_jobs import (
    Audit,
    Clean,
    CorpusFile,
    InputFile,
    Label,
    PublishVectors,
    Split,
    TrainVectors,
)
from encoderlab.plan.locating import Locator

PartName = SplitName | Literal["files"]


class Part(NamedTuple):
    """The way of one key's files. Parts are apart, so a new test file retrains nothing."""

    clean: Clean
    label: Label
    split: Split


class TaskPlanner:
    def __init__(self, catalogue: Catalogue, locator: Locator) -> None:
        self._catalogue, self._locator = catalogue, locator
        self._parts: dict[tuple[str, PartName], Part] = {}

    def examples(self, task: str, split: SplitName) -> Path:
        return self._part(task, split).split.folder / f"{split}.jsonl"

    def audit(self, task: str) -> Audit:
        parts = {part.split.key: part for split in SPLITS for part in [self._part(task, split)]}
        return Audit(
            name=task,
            language=self._catalogue.tasks[task].language,
            files=[part.clean.folder / "files.jsonl" for part in parts.values()],
            dropped=[
                job.folder / "dropped.jsonl"
                for part in parts.values()
                for job in (part.clean, part.label)
            ],
            splits={split: self.examples(task, split) for split in SPLITS},
        )

    def vectors(self, name: str, task: str | None) -> PublishVectors:
        """`task` may be None only for vectors that do not read the task's text."""
        entry = self._catalogue.vectors[name]
        task = task if TASK_CORPUS in entry.corpora else None
        job = TrainVectors(
            name=f"{name}/{task}" if task else name,
            language=entry.language or self._catalogue.tasks[str(task)].language,
            settings=entry.model_copy(update={"corpora": [TASK_CORPUS], "language": None}),
            task_text=self.examples(task, "train") if task else None,
            corpora=[
                file
                for corpus in entry.corpora
                if corpus != TASK_CORPUS
                for file in self._corpus(corpus)
            ],
        )
        return PublishVectors(name=job.name, vectors=post(job).output)

    def _corpus(self, name: str) -> list[CorpusFile]:
        corpus = self._catalogue.corpora[name]
        return [
            CorpusFile(file=file, format=corpus.format or _format(file), column=corpus.column)
            for file in self._locator.locate(corpus.files, f"corpora.{name}.files")
        ]

    def _part(self, name: str, split: SplitName) -> Part:
        task = self._catalogue.tasks[name]
        part, sizes = next(item for item in _sizes(task).items() if split in item[1])
        if (name, part) not in self._parts:
            self._parts[name, part] = self._plan(name, task, part, sizes)
        return self._parts[name, part]

    def _plan(
        self, name: str, task: Task, part: PartName, sizes: dict[SplitName, Size | None]
    ) -> Part:
        folder = f"{name}/{part}"
        clean = Clean(
            name=folder,
            files=self._locator.locate(getattr(task, part), f"tasks.{name}.{part}"),
            language=task.language,
            columns=task.columns,
            text_only=bool(task.names),
            separator=task.separator,
            crawl=task.clean,
            boilerplate=task.boilerplate or [],
        )
        names: list[str] | InputFile | None = None
        if isinstance(task.names, str):
            names = self._locator.locate([task.names], f"tasks.{name}.names")[0]
        elif task.names:
            names = task.names
        label = Label(
            name=folder,
            rows=clean.output,
            language=task.language,
            names=names,
            keep_empty=task.keep_empty,
            merge=part == "files" if task.merge is None else task.merge,
        )
        split = Split(name=folder, task=name, examples=label.output, sizes=sizes)
        return Part(post(clean), post(label), post(split))


def _sizes(task: Task) -> dict[PartName, dict[SplitName, Size | None]]:
    """The splits that each key's files are cut into."""
    if task.files:
        return {"files": dict(zip(SPLITS, task.split, strict=True))}
    if task.dev:
        return {split: {split: None} for split in SPLITS}
    if task.dev_from == "train":
        return {"train": {"train": None, "dev": task.dev_size}, "test": {"test": None}}
    return {"train": {"train": None}, "test": {"dev": task.dev_size, "test": None}}


def _format(file: InputFile) -> str:
    suffixes = {suffix.lower() for suffix in file.path.suffixes}
    return "jsonl" if suffixes & {".jsonl", ".ndjson", ".json"} else "text"
