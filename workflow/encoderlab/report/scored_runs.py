"""A run's answers beside the gold, on the split that its table shows."""

from functools import cached_property
from pathlib import Path
from statistics import fmean

from encoderlab import kinds
from encoderlab.checkpoints import traits
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.schema import SplitName
from encoderlab.models.base import DESCRIPTION
from encoderlab.report.spec import RunEntry, TableSpec, TaskColumn
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.results import (
    DEV_PREDICTIONS,
    PREDICTIONS,
    PROVENANCE,
    RunProvenance,
    Selection,
    model_folder,
)
from encoderlab.scoring import metrics
from encoderlab.text.examples import Example, SavedPrediction


class GoldSplits:
    def __init__(self, task: TaskColumn, shown: SplitName) -> None:
        self.task, self.kind, self.shown = task, kinds.get(task.kind), shown
        names: set[SplitName] = {"train", "dev", shown}
        self.examples = {name: Example.read_all(task.splits[name]) for name in names}


class ScoredRun:
    def __init__(self, run: RunEntry, gold: GoldSplits) -> None:
        self.run, self.gold, self.selection = run, gold, Selection.read(run.selection)
        self.folder: Path = run.selection.parent
        self.seeds = [trial.seed for trial in self.selection.chosen]

    @property
    def merit(self) -> float:
        """Return the mean dev score that selects, with its sign turned if lower is better."""
        return fmean(trial.merit(trial.dev) for trial in self.selection.chosen)

    def predictions(self, split: SplitName, seed: int) -> list[SavedPrediction]:
        name = DEV_PREDICTIONS if split == "dev" else PREDICTIONS
        return SavedPrediction.read_all(self.folder / f"seed{seed}" / name)

    def measures(self, split: SplitName) -> dict[str, list[metrics.Measure]]:
        """Each metric, for each seed."""
        gold, examples = self.gold, self.gold.examples
        predictions = (self.predictions(split, seed) for seed in self.seeds)
        each = [gold.kind.measures(examples[split], own, examples["train"]) for own in predictions]
        return {name: [found[name] for found in each] for name in each[0]}

    @cached_property
    def trainings(self) -> list[Provenance]:
        """Of each seed, at the chosen rate."""
        provenance = RunProvenance.read(self.folder / PROVENANCE)
        return [own for _, own in provenance.chosen(self.selection)]

    @property
    def conventions(self) -> Conventions:
        saved = traits.read_json(model_folder(self.folder, self.selection.best_seed) / DESCRIPTION)
        return Conventions(**saved.get("conventions", {}))

    @cached_property
    def best(self) -> list[tuple[Example, SavedPrediction]]:
        """The answers of the seed that `load` takes."""
        found = self.predictions(self.gold.shown, self.selection.best_seed)
        return list(zip(self.gold.examples[self.gold.shown], found, strict=True))


def scored_runs(spec: TableSpec) -> list[ScoredRun]:
    """Return the runs that did not fail."""
    runs = [run for run in spec.runs if not run.failure]
    tasks = [task for task in spec.tasks if any(run.task == task.name for run in runs)]
    gold = {task.name: GoldSplits(task, spec.table.split) for task in tasks}
    return [ScoredRun(run, gold[run.task]) for run in runs]
