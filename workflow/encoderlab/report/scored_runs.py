"""A run's answers beside the gold, on the split that its table shows."""

from functools import cached_property
from pathlib import Path

from encoderlab.checkpoints import traits
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.schema import SplitName
from encoderlab.pipeline.stages.model_jobs import DESCRIPTION, DEV_PREDICTIONS, PREDICTIONS, Select
from encoderlab.pipeline.stages.table_jobs import RunEntry, Tabulate, TaskColumn
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.results import RunProvenance, Selection, model_folder
from encoderlab.scoring import metrics
from encoderlab.text.examples import Example, SavedPrediction


class GoldSplits:
    def __init__(self, task: TaskColumn, shown: SplitName) -> None:
        self.task, self.shown = task, shown
        self.examples = {name: Example.read_all(task.splits[name]) for name in {"dev", shown}}
        spans = task.kind == "spans"
        self.seen = metrics.span_strings(Example.read_all(task.splits["train"])) if spans else None


class ScoredRun:
    def __init__(self, run: RunEntry, gold: GoldSplits) -> None:
        self.run, self.gold, self.selection = run, gold, Selection.read(run.selection)
        self.folder: Path = run.selection.parent
        self.seeds = [trial.seed for trial in self.selection.chosen]

    def predictions(self, split: SplitName, seed: int) -> list[SavedPrediction]:
        name = DEV_PREDICTIONS if split == "dev" else PREDICTIONS
        return SavedPrediction.read_all(self.folder / f"seed{seed}" / name)

    def measures(self, split: SplitName) -> dict[str, list[metrics.Measure]]:
        """Each metric, for each seed."""
        kind, examples, seen = self.gold.task.kind, self.gold.examples[split], self.gold.seen
        each = [
            metrics.measures(kind, examples, self.predictions(split, s), seen) for s in self.seeds
        ]
        return {name: [found[name] for found in each] for name in each[0]}

    @cached_property
    def trainings(self) -> list[Provenance]:
        """Of each seed, at the chosen rate."""
        provenance = RunProvenance.read(self.folder / Select.OUTPUTS[1])
        return [own for _, own in provenance.chosen(self.selection)]

    @property
    def conventions(self) -> Conventions:
        saved = traits.settings(model_folder(self.folder, self.selection.best_seed) / DESCRIPTION)
        return Conventions(**saved.get("conventions", {}))

    @cached_property
    def best(self) -> list[tuple[Example, SavedPrediction]]:
        """The answers of the seed that `load` takes."""
        found = self.predictions(self.gold.shown, self.selection.best_seed)
        return list(zip(self.gold.examples[self.gold.shown], found, strict=True))


def scored_runs(job: Tabulate) -> list[ScoredRun]:
    """Return the runs that did not fail."""
    runs = [run for run in job.runs if not run.failure]
    tasks = [task for task in job.tasks if any(run.task == task.name for run in runs)]
    gold = {task.name: GoldSplits(task, job.table.split) for task in tasks}
    return [ScoredRun(run, gold[run.task]) for run in runs]
