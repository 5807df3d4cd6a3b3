"""Plan the jobs that turn a task's files into its splits."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from encoderlab import kinds
from encoderlab.config.further_tests import further_tasks
from encoderlab.config.schema import (
    FOLDS,
    PLACING_ROLES,
    SPLIT_NAMES,
    SPLITS,
    Catalogue,
    Size,
    SplitName,
    Task,
)
from encoderlab.data import gate
from encoderlab.data.rows import Ledger
from encoderlab.data.splits.split_names import split_in
from encoderlab.errors import InputError
from encoderlab.io.formats import COLUMN
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning import corrections, sharing
from encoderlab.pipeline.planning.data import collections
from encoderlab.pipeline.planning.data.data_editions import Chain
from encoderlab.pipeline.planning.data.sheets import Sheets, sheets_of
from encoderlab.pipeline.planning.input_files import Locator, checksum
from encoderlab.pipeline.stages.collection import GatherDocuments
from encoderlab.pipeline.stages.data.auditing import Audit
from encoderlab.pipeline.stages.data.checking import Check
from encoderlab.pipeline.stages.data.preparing import Clean, Label, Review, Split
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.review.settings import SheetSettings
from encoderlab.runs.provenance import source_digest
from encoderlab.runs.results import data_read
from encoderlab.text.preparation import Preparation

PartName = SplitName | Literal["files"]


class Outdated(Exception):
    """A stored run has read other rows than its task gives now, so all must be planned anew."""


class Part(NamedTuple):
    files: list[InputFile]
    first_edition: Chain
    ledger: Ledger
    split: Split


class TaskPlanner:
    """Plan the jobs that prepare a task.

    The files under `files`, `train`, `dev` and `test` each form a part with jobs of its own, so
    that a new test file retrains nothing.
    """

    def __init__(self, catalogue: Catalogue, locator: Locator) -> None:
        self._catalogue, self.locator = catalogue, locator
        self._parts: dict[tuple[str, str], Part] = {}  # by task and folder
        self._owners: dict[str, str] = {}
        self._sheets: dict[str, Sheets] = {}
        self._outdated: set[str] = set()  # the keys of splits under which a run has read other rows
        self.further = further_tasks(catalogue)

    def entry(self, task: str) -> Task:
        """Return the entry of a declared task, or of a further test set."""
        return self.further[task].entry if task in self.further else self._catalogue.tasks[task]

    def trained_on(self, task: str) -> str:
        """Return the task whose models are tested on this one, which is usually the same."""
        return self.further[task].trained_on if task in self.further else task

    def examples(self, task: str, split: SplitName) -> Path:
        return self.part(task, split).split.folder / f"{split}.jsonl"

    def folds(self, task: str) -> Path | None:
        """Return the file that gives each example its fold, if the task is cross-validated."""
        has_folds = self.entry(task).folds and not self.sheets(task).lacking
        return self.examples(task, "train").with_name(FOLDS) if has_folds else None

    def sheets(self, task: str) -> Sheets:
        if task not in self._sheets:
            self._sheets[task] = (
                Sheets() if task in self.further else sheets_of(task, self.entry(task))
            )
        return self._sheets[task]

    def owner(self, task: str, split: SplitName = "train") -> str:
        """Return the task name under which a split, and what is made from it, is kept."""
        return self.part(task, split).split.name.rpartition("/")[0]

    def preparation(self, name: str) -> Preparation:
        """Return what a task's models must do to a text, which is saved beside each of them.

        The run on a further test set prefers that set's columns to its task's.
        """
        task, tested = self.entry(self.trained_on(name)), self.entry(name)
        further = [test.columns for test in task.also_test.values() if test.columns]
        columns = [
            *map(kinds.get(task.kind).input_columns, [tested.columns, task.columns, *further])
        ]
        return Preparation(
            clean=task.clean,
            boilerplate=task.boilerplate or [],
            columns=[own for at, own in enumerate(columns) if own not in columns[:at]],
            file_keys=tested.model_dump(include={"rows", "delimiter", "quote"}, exclude_none=True),
        )

    def documents(self, name: str) -> GatherDocuments | None:
        """Plan the documents that a task searches, if it is of such a kind.

        A further test set searches its task's too, unless it names its own or another language.
        """
        task, parent = self.entry(name), self.entry(trained_on := self.trained_on(name))
        if not kinds.get(task.kind).searches:
            return None
        is_apart = (task.documents, task.language) != (parent.documents, parent.language)
        sheets = [
            sheet
            for own in dict.fromkeys([name] if is_apart else [trained_on, name])
            for part in _sizes(self.entry(own))
            for sheet in collections.sheets(
                self.entry(own), self._files(own, self.entry(own), part)
            )
        ]
        return collections.gathered(self.locator, task, f"tasks.{trained_on}", sheets)

    def confirm(self, task: str, run: Path) -> None:
        """Raise `Outdated` if a stored run has read other splits than the task's present ones.

        Stored splits have shown that already. This serves a run that has outlasted them.
        """
        read, by_other_code = data_read(run)
        for split, theirs in read.items():
            part, path = self.part(task, split), self.examples(task, split)
            if part.split.edition or part.split.key in self._outdated:
                continue
            if path.is_file():
                ours = checksum(path)
            elif by_other_code and (today := part.first_edition.rehearsed()) is not None:
                ours = today.get(Split.RULE, {}).get(path.name, "")
            else:
                continue
            if ours != theirs:
                self._outdated.add(part.split.key)
                self._parts.clear()
                raise Outdated

    def check(self, task: str, splits: Sequence[SplitName], firsts: Sequence[str] = ()) -> Check:
        """Plan the check of these splits. Some models are tuned on the tasks `firsts` before."""
        entry, is_further = self.entry(task), task in self.further
        own = [self.part(task, split) for split in splits if split == "test" or not is_further]
        parts = {part.split.key: part for part in own}
        # A crawl lists a review once under each thing that it is about.
        patterns = (entry.test if is_further else entry.files) or []
        by_target = entry.merge or entry.clean or any("{target}" in p for p in patterns)
        unused = None
        if entry.dataset and not is_further:
            names = [name for part in _sizes(entry) for name in getattr(entry, part) or []]
            if "dev" not in map(split_in, names):
                fetched = self.locator.split(entry.dataset, entry.subset, names[0])
                unused = fetched.path.with_name(SPLIT_NAMES)
        return Check(
            name=task,
            code=source_digest(),
            kind=entry.kind,
            language=entry.language,
            splits={split: self.examples(task, split) for split in splits},
            parts=[part.ledger for part in parts.values()],
            notes=self._ignored_splits(task, entry),
            dataset_splits=unused,
            names_splits="split" in entry.columns,
            row_per_target=by_target,
            has_folds=bool(self.entry(self.trained_on(task)).folds),
            metric=kinds.chosen_metric(entry),
            tuned_on={self.entry(x).title or x: self.examples(x, "train") for x in firsts},
            grouped=self._grouped(task, splits, firsts),
            documents=documents.output if (documents := self.documents(task)) else None,
        )

    def _grouped(
        self, task: str, splits: Sequence[SplitName], firsts: Sequence[str]
    ) -> dict[str, Path]:
        """Return the labelled examples that name each split's groups, by the split's file.

        A first task's groups count only if its column has the same name.
        """
        own, parent = (self.entry(x).columns.get("group") for x in (task, self.trained_on(task)))
        places = [(task, split) for split in splits]
        places += [(x, "train") for x in firsts if self.entry(x).columns.get("group") == parent]
        return {
            self.examples(*place).as_posix(): self.part(*place).ledger.examples
            for place in (places if own or parent else [])
        }

    def _ignored_splits(self, name: str, task: Task) -> list[str]:
        """Return a finding if files that are named for their splits are mixed and split anew."""
        if not task.files or "split" in task.columns or self.locator.is_published(task.files):
            return []
        names = task.files if task.dataset else [x.name for x in self._files(name, task, "files")]
        splits = set(map(split_in, names)) - {None}
        finding = "Files that are named for their splits are mixed, since they stand under 'files'"
        return [finding] if "train" in splits and len(splits) > 1 else []

    def audit(self, task: str) -> Audit:
        same = {"name", "kind", "language", "splits", "parts", "row_per_target", "has_folds"}
        same.add("documents")
        borrowed = [*SPLITS[:2]] if task in self.further else []
        return Audit(borrowed=borrowed, **self.check(task, SPLITS).model_dump(include=same))

    def part(self, name: str, split: SplitName, owner: str | None = None) -> Part:
        """Plan the part that holds a split, with the training data under any given `owner`."""
        if split != "test":
            name = self.trained_on(name)
        task, owner = self.entry(name), owner or self._training_owner(self.trained_on(name))
        part, sizes = next(item for item in _sizes(task).items() if split in item[1])
        if (key := (name, _folder(name, part, sizes, owner))) not in self._parts:
            self._parts[key] = self._plan(name, task, part, owner)
        return self._parts[key]

    def _training_owner(self, name: str) -> str:
        if name not in self._owners:
            self._owners[name] = sharing.owner(
                self._catalogue,
                name,
                lambda owner: self.part(name, "train", owner).first_edition.split,
            )
        return self._owners[name]

    def _files(self, name: str, task: Task, part: PartName) -> list[InputFile]:
        """Find a part's files. A path with {column} stands for one file for each column."""
        patterns, declared = getattr(task, part) or [], self.trained_on(name)
        key = part if name == declared else "also_test" + name.removeprefix(declared)
        entry = f"tasks.{declared}.{key}"
        if task.dataset:
            return [self.locator.split(task.dataset, task.subset, split) for split in patterns]
        if not any(COLUMN in pattern for pattern in patterns):
            return self.locator.locate(patterns, entry)
        mapped, placing = task.columns, [role for role in PLACING_ROLES if role in task.columns]
        shapes = [(*shape, *placing) for shape in kinds.get(task.kind).shapes]
        shapes = [shape for shape in shapes if mapped.keys() <= set(shape)]
        by_column = []
        for column in (mapped.get(role, role) for role in shapes[-1]):
            found = self.locator.locate([p.replace(COLUMN, column) for p in patterns], entry)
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
            if not (task.dataset or self.locator.is_published(getattr(task, other) or [])):
                with suppress(InputError):
                    found += self._files(name, task, other)
        return sorted(found, key=lambda file: file.whole_path)

    def _plan(self, name: str, task: Task, part: PartName, owner: str) -> Part:
        sizes = _sizes(task)[part]
        is_published = bool(getattr(task, part)) and self.locator.is_published(getattr(task, part))
        follows = "train" not in sizes and _follows_spelling(task)
        training = self.part(name, "train", owner).first_edition.clean if follows else None
        clean, label = self._labelled(name, task, part, owner, training)
        review, folder = self._review(name, part, owner, clean, label), clean.name
        by_column = "split" in task.columns
        split = Split(
            name=folder,
            task=name,
            examples=(review or label).output,
            sizes=sizes,
            by_column=by_column,
        )
        is_ours = len(sizes) > 1 and ("group" in task.columns or not is_published)
        if self.sheets(name).lacking or (task.is_test_only and part == "train"):
            split = split.changed(is_scored=False)
        elif task.folds:
            split = split.changed(folds=task.folds, repairs=not task.split_twins)
        elif is_ours and not (by_column or task.split_twins):
            # Other code may have stored it unrepaired. A rehearsal then shows whether that matters.
            repaired = split.changed(repairs=True)
            is_old = split.is_finished() and not split.is_by_this_code()
            is_sound = corrections.was_wrong(split, "needs_repair") is False
            is_kept = (is_old or is_sound) and not repaired.is_finished()
            split = split.changed(may_repair=True) if is_kept else repaired
        first_edition = Chain(clean, label, split, training, review)
        clean, label, split, _, review = first_edition.renewed(split.key in self._outdated)
        ledger = Ledger(
            splits=list(sizes),
            files=(review or clean).folder / "files.jsonl",
            rows=clean.output,
            examples=(review or label).output,
            dropped=[post(job).folder / "dropped.jsonl" for job in (clean, label, review) if job],
        )
        return Part(clean.files, first_edition, ledger, post(split))

    def _labelled(
        self, name: str, task: Task, part: PartName, owner: str, training: Clean | None
    ) -> tuple[Clean, Label]:
        """Return the jobs that read a part's files. Its labels are spelled as in `training`."""
        sizes, kind = _sizes(task)[part], kinds.get(task.kind)
        folder = _folder(name, part, sizes, owner)
        is_published = self.locator.is_published(getattr(task, part) or [])
        clean = Clean.of(
            task,
            kind.token_level,
            name=folder,
            files=self._files(name, task, part),
            composed=not is_published,
            others=self._others(name, task, part),
            group_if_present=self._inherited_group(name),
            queries=collections.side_files(self.locator, task, "queries", f"tasks.{name}"),
        )
        clean = corrections.current(clean)
        names: list[str] | InputFile | None = None
        if isinstance(task.names, str):
            names, *more = self.locator.locate([task.names], f"tasks.{name}.names")
            if more:
                raise InputError(f"tasks.{name}.names matches several files. Join them into one.")
        elif task.names:
            names = task.names
        declared = self._catalogue.tasks[self.trained_on(name)]
        merges = bool(declared.files) and "split" not in declared.columns and kind.has_spans
        label = Label.of(
            task,
            kind=task.kind,
            name=folder,
            rows=clean.output,
            names=names,
            training_rows=training and training.output,
            merge=merges if task.merge is None else task.merge,
            allow=[
                *task.allow,
                *([] if "train" in sizes else gate.OF_TRAINING),
                *(["empty-run"] if is_published else []),
            ],
        )
        return clean, corrections.current(label)

    def _review(
        self, name: str, part: PartName, owner: str, clean: Clean, label: Label
    ) -> Review | None:
        """Return the job that applies the task's sheets to a part, if it has any."""
        task = self.entry(name)
        if not (sheets := self.sheets(name).filled):
            return None
        adds, training = "train" in _sizes(task)[part], clean if _follows_spelling(task) else None
        others = [
            self._labelled(name, task, x, owner, training)
            for x in _sizes(task)
            if adds and x != part
        ]
        for job in chain(*others):
            post(job)
        return Review(
            name=clean.name,
            sheets=sheets,
            settings=SheetSettings.of(name, task),
            examples=label.output,
            ledger=clean.folder / "files.jsonl",
            others=[other.output for _, other in others],
            adds=adds,
            scores_random=bool(task.folds),
        )

    def _inherited_group(self, name: str) -> str | None:
        """Return the task's column of groups, for a further test set that has its columns."""
        if name not in self.further:
            return None
        columns = self.entry(self.trained_on(name)).columns
        return columns.get("group") if self.entry(name).columns.items() <= columns.items() else None


def _follows_spelling(task: Task) -> bool:
    """Tell whether the labels of dev and test take the spelling of those in train."""
    kind = kinds.get(task.kind)
    return not (kind.token_level or kind.searches or task.labels)


def _folder(task: str, part: PartName, sizes: dict[SplitName, Size | None], owner: str) -> str:
    """Return the name of a part's jobs. Only a part that is all test stays the task's own."""
    return f"{task if sizes.keys() == {'test'} else owner}/{part}"


def _sizes(task: Task) -> dict[PartName, dict[SplitName, Size | None]]:
    """Return the splits that each part is divided into, with their sizes."""
    if task.starts_unlabelled:
        return {"files": dict.fromkeys(SPLITS)}
    if task.is_test_only:  # A further test set is never asked for its train and dev.
        return {"train": dict.fromkeys(SPLITS[:2]), "test": {"test": None}}
    if "split" in task.columns:
        return {"files": {"train": None, "dev": task.dev_size, "test": None}}
    if task.files:
        return {"files": dict(zip(SPLITS, task.split, strict=True))}
    if task.dev:
        return {split: {split: None} for split in SPLITS}
    if task.dev_from == "train":
        return {"train": {"train": None, "dev": task.dev_size}, "test": {"test": None}}
    return {"train": {"train": None}, "test": {"dev": task.dev_size, "test": None}}
