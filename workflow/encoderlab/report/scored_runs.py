"""A scored run pairs its predictions with the gold of the split that its table shows."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import not_
from statistics import fmean
from typing import NamedTuple, Self

from pydantic import Field

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.data.quality.findings import TaskGroups
from encoderlab.encoders import traits
from encoderlab.encoders.conventions import Conventions
from encoderlab.files import Record
from encoderlab.models.base import DESCRIPTION
from encoderlab.report.pretraining.records import PretrainedRecord
from encoderlab.report.spec import RunEntry, SmallerRun, TableSpec, TaskColumn
from encoderlab.retrieval.retriever import INDEX, IndexSummary
from encoderlab.runs import results
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.size_and_speed import Timing
from encoderlab.scoring import bootstrap
from encoderlab.scoring.metrics import Measure
from encoderlab.text.examples import Example, SavedPrediction

Gold = dict[SplitName, list[Example]]  # the examples of train, dev and the table's split


class TaskData(NamedTuple):
    gold: Gold
    groups: TaskGroups


class RunRecords(Record):
    """These are all that a table reads of a run, apart from its predictions."""

    selection: results.Selection
    provenance: results.RunProvenance
    test: results.Evaluation | None  # of the first seed
    conventions: Conventions
    timing: Timing | None  # none if the table shows neither part of it, or its job failed
    pretrained: list[PretrainedRecord] = Field(default=[], exclude_if=lambda found: not found)
    # Of a model that searches documents, or of the member that has cut most of them.
    documents: IndexSummary | None = Field(default=None, exclude_if=not_)

    @classmethod
    def of(cls, entry: RunEntry) -> Self:
        folder, selection = entry.selection.parent, results.Selection.read(entry.selection)
        saved = results.model_folder(folder, selection.best_seed)
        model, indexes = traits.read_json(saved / DESCRIPTION), sorted(saved.rglob(INDEX))
        return cls(
            selection=selection,
            provenance=results.RunProvenance.read(folder / results.PROVENANCE),
            test=results.Evaluation.read(entry.scores[0]) if entry.scores else None,
            conventions=Conventions(**model.get("conventions", {})),
            timing=Timing.read(entry.speed) if entry.speed and entry.speed.is_file() else None,
            pretrained=list(map(PretrainedRecord.of, entry.pretrained)),
            documents=max(map(IndexSummary.read, indexes), key=lambda own: own.cut, default=None),
        )


class ScoredRun:
    """A scored run did not fail. It opens no file itself, so it can also come from a bundle."""

    def __init__(
        self,
        spec: TableSpec,
        entry: RunEntry,
        data: TaskData,
        records: RunRecords,
        predictions: Callable[[SplitName, int], list[SavedPrediction]],  # by split and seed
    ) -> None:
        self.spec = spec
        self.entry, self.folder = entry, entry.selection.parent
        self.data, self.gold = data, data.gold
        self.kind, self.split = spec.kind_of(entry.task), spec.table.split
        self.folds = next(task.folds for task in spec.tasks if task.name == entry.task)
        self.records, self.predictions = records, predictions
        self.selection, self.test = records.selection, records.test
        self.seeds = [trial.seed for trial in self.selection.chosen]
        self.conventions = records.conventions
        timing = records.timing or Timing()
        self.parameters, self.speed = timing.parameters, timing.speed

    @property
    def is_probe(self) -> bool:
        return bool(self.records.provenance.settings.get("probe"))

    @property
    def own_encoder(self) -> PretrainedRecord | None:
        """Return the record of the encoder that the model reads, if that was pretrained here."""
        return next((own for own in self.records.pretrained if own.is_read and own.report), None)

    @property
    def picked(self) -> int:
        """Return how many rows of a cross-validated task are only trained on."""
        is_tested = self.folds and self.split == "test"
        return max(0, len(self.gold["train"]) - len(self.gold["test"])) if is_tested else 0

    @property
    def is_chosen_on_scored_rows(self) -> bool:
        """Tell whether the rows that the table shows also say which model is the best."""
        return bool(self.folds) or self.split == "dev" or not self.gold["dev"]

    @property
    def merit(self) -> float:
        """Return the leading metric on the rows that choose a model, negated if lower is better."""
        if self.selection.elsewhere:  # It is never chosen.
            return 0
        if self.is_chosen_on_scored_rows and self.split == "test":
            return self.kind.merit({self.kind.metric: self.leading.value})
        return fmean(trial.merit(trial.dev) for trial in self.selection.chosen)

    def has_answers(self, split: SplitName) -> bool:
        """Tell whether it has predictions on a split. A run without dev scores has none on dev."""
        return split != "dev" or any(trial.dev for trial in self.selection.chosen)

    def measures(self, split: SplitName, rows: Sequence[int] = ()) -> dict[str, list[Measure]]:
        """Return each metric's measures, one for each seed, on a split or on some of its rows."""
        predictions = (self.predictions(split, seed) for seed in self.seeds)
        # With folds, train holds every example, so it cannot tell which spans a model has seen.
        gold, train = self.gold[split], [] if self.folds else self.gold["train"]
        kind = self.spec.kind_of(self.entry.task, split)
        if rows:  # They may leave even the leading metric undefined.
            some = [gold[row] for row in rows]
            each = [kind.measures(some, [own[row] for row in rows], train) for own in predictions]
        else:
            each = [kind.ordered_measures(gold, own, train) for own in predictions]
        return {name: [found[name] for found in each] for name in each[0]}

    def groups(self, split: SplitName) -> Sequence[int]:
        """Return a number for each example of a split, which those of one group share."""
        return self.data.groups.firsts.get(split) or range(len(self.gold[split]))

    @cached_property
    def estimates(self) -> dict[str, bootstrap.Estimate]:
        """Return each metric's score on the table's split, with its resamples."""
        measures = self.measures(self.split)
        found = bootstrap.estimates(list(measures.values()), groups=self.groups(self.split))
        return dict(zip(measures, found, strict=True))

    @property
    def leading(self) -> bootstrap.Estimate:
        return self.estimates[self.kind.metric]

    @property
    def trainings(self) -> list[Provenance]:
        """Return the provenance of each seed's trial at the chosen learning rate."""
        return [own for _, own in self.records.provenance.chosen(self.selection)]


def scored_runs(spec: TableSpec) -> list[ScoredRun]:
    """Return a table's runs that did not fail. Those of one task share its examples."""
    entries = [entry for entry in spec.runs if not entry.failure]
    data = {
        task.name: _task_data(spec, task)
        for task in spec.tasks
        if any(entry.task == task.name for entry in entries)
    }
    return [
        ScoredRun(spec, entry, data[entry.task], RunRecords.of(entry), partial(_saved, entry))
        for entry in entries
    ]


def smaller_run(run: ScoredRun, smaller: SmallerRun) -> ScoredRun:
    """Return the run of the same model on a subset of the training rows."""
    own = {"selection": smaller.selection, "scores": smaller.scores, "speed": None}
    entry = run.entry.model_copy(update=own)
    return ScoredRun(run.spec, entry, run.data, RunRecords.of(entry), partial(_saved, entry))


def distinct_titles(runs: Sequence[ScoredRun]) -> dict[ScoredRun, str]:
    """Give each of a task's runs a title of its own. A model that has no length comes only once."""
    titles: dict[ScoredRun, str] = {}
    for run in {(run.entry.model, run.folder): run for run in runs}.values():
        title, model = run.entry.title, run.entry.model
        if len({other.folder for other in runs if other.entry.model == model}) > 1:
            title += f" at length {run.entry.seq_len}"
        titles[run] = f"{title} ({model})" if title in titles.values() else title
    return titles


def splits_read(spec: TableSpec) -> tuple[SplitName, ...]:
    return SPLITS[: SPLITS.index(spec.table.split) + 1]


def _task_data(spec: TableSpec, task: TaskColumn) -> TaskData:
    """Read a task's gold. The rows of a table that was written without groups are independent."""
    gold = {split: Example.read_all(task.splits[split]) for split in splits_read(spec)}
    groups = task.groups
    return TaskData(gold, TaskGroups.read(groups) if groups and groups.is_file() else TaskGroups())


def _saved(entry: RunEntry, split: SplitName, seed: int) -> list[SavedPrediction]:
    name = results.DEV_PREDICTIONS if split == "dev" else results.PREDICTIONS
    return SavedPrediction.read_all(entry.selection.parent / f"seed{seed}" / name)
