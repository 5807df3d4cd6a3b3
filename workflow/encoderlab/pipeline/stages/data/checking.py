"""The job that checks a task's data before any training."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from encoderlab import kinds
from encoderlab.config.schema import FOLDS, SplitName
from encoderlab.data.quality.findings import GROUPS, Finding, TaskGroups
from encoderlab.data.rows import Ledger, PlacedExample, Splits
from encoderlab.data.splits.split_names import split_in
from encoderlab.errors import InputError
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.retrieval.audit import DocumentAudit
from encoderlab.text.examples import Example


class Check(Job):
    """Refuse unusable gold, note what weakens a task's numbers, and group its dependent rows."""

    RULE = "check"
    AREA = "results/work/checks"
    OUTPUTS = ("findings.jsonl", GROUPS)

    code: str  # its source's hash, since the check and its tables are made again after an upgrade
    kind: str
    language: str
    splits: dict[SplitName, Path]
    parts: list[Ledger]
    row_per_target: bool = False  # as in Audit
    notes: list[str] = []  # findings that planning has made
    dataset_splits: Path | None = None  # lists those of a Hub data set whose dev is not named
    names_splits: bool = False  # in a column
    has_folds: bool = False
    metric: str | None = None  # that leads, if it is not the kind's default
    tuned_on: dict[str, Path] = {}  # the train split of each model's first task, by its title
    grouped: dict[str, Path] = {}  # by a split's file, the labelled examples that name its groups
    documents: Path | None = None  # that the task searches

    def inputs(self) -> Inputs:
        ledgers = [path for part in self.parts for path in [part.files, part.rows, *part.dropped]]
        others = [*self.tuned_on.values(), *filter(None, [self.documents])]
        return {
            "splits": [*self.splits.values(), *others],
            "ledgers": [*ledgers, *self.grouped.values()],
        }

    def run(self) -> None:
        from encoderlab.data.quality import checks
        from encoderlab.data.splits import dependence, folds

        every = {name: self._examples(path) for name, path in self.splits.items()}
        if not every["dev"]:  # It is for testing only.
            del every["dev"]
        splits = {x: every[x] for x in distinct_splits(self.splits, self.has_folds) if x in every}
        judged = None
        if self.documents:
            judged = DocumentAudit.of(self.documents, splits, self.parts, self.language)
        self._refuse_unusable(splits, judged.problems() if judged else [])
        trained = set(dependence.texts_of(every["train"]))
        groups = {x: dependence.for_resampling(every[x], trained) for x in list(every)[1:]}
        found = [*self._notes(), *(judged.cautions(self.has_folds) if judged else [])]
        if self.has_folds and len(splits) == 1:
            each = folds.splits_of(splits["train"], self.splits["train"].with_name(FOLDS))
            found += checks.fold_cautions(each)
        found += checks.cautions(splits, self.parts, self.language, self.row_per_target)
        shown = list(every)[-1]
        named = "" if len(splits) == 1 and shown == "test" else shown  # Folds test all rows.
        found += checks.group_cautions(every[shown], groups[shown], trained, named)
        for title, path in self.tuned_on.items():
            first = self._examples(path)
            found += checks.first_task_cautions(every[shown], named, first, title)
        firsts = {name: own.firsts for name, own in groups.items() if max(own.sizes) > 1}
        TaskGroups(firsts=firsts).write(self.folder / GROUPS)
        Finding.write_all(self.output, (x.model_copy(update={"task": self.name}) for x in found))

    def empty_split_message(self) -> str | None:
        """Explain a failed split, if every row of a dev or test file was dropped."""
        from encoderlab.data.quality import checks

        problem = checks.without_examples(self.parts, kinds.get(self.kind).noun)
        return problem and f"tasks.{self.name}: {problem}"

    def _examples(self, split: Path) -> list[Example]:
        """Return a split's examples, with their groups if the task declares any."""
        examples = Example.read_all(split)
        if not (labelled := self.grouped.get(split.as_posix())):
            return examples
        by_id = {example.id: example for example in PlacedExample.read_all(labelled)}
        return [by_id[example.id] for example in examples]

    def _refuse_unusable(self, splits: Splits, others: Iterable[str]) -> None:
        from encoderlab.data.quality import checks

        if problems := [*checks.problems(splits, self.parts, kinds.get(self.kind).noun), *others]:
            raise InputError("\n".join(f"tasks.{self.name}: {problem}" for problem in problems))
        try:  # before any training, see that the data has this metric
            for examples in filter(None, splits.values() if self.metric else []):
                kinds.get(self.kind, self.metric).score(examples, examples)
        except InputError as error:
            raise InputError(f"tasks.{self.name}: {error}") from None

    def _notes(self) -> Iterator[Finding]:
        """Yield what planning and reading have noted about the task's files."""
        from encoderlab.data.quality import checks

        notes = [*self.notes, *checks.reading_notes(self.parts)]
        if self.names_splits:
            notes += checks.placement_notes(self.parts)
        if self.dataset_splits and self.dataset_splits.is_file():
            names = self.dataset_splits.read_text(encoding="utf-8").split()
            unused = "The data set's own dev split is not used, since 'dev' does not name it"
            notes += [f"{unused}: {name}" for name in names if split_in(name) == "dev"]
        for text, _, quoted in (note.partition(": ") for note in dict.fromkeys(notes)):
            yield Finding(text=text, summary=text, quoted=quoted)


def distinct_splits(paths: dict[SplitName, Path], has_folds: bool) -> list[SplitName]:
    """Return the splits that have rows of their own. With folds, train has all of its task's."""
    return [
        name
        for name, path in paths.items()
        if not has_folds or name == "train" or path.parent != paths["train"].parent
    ]
