"""A scored run pairs its predictions with the gold of the split that its table shows."""

from functools import cached_property
from statistics import fmean

from encoderlab.checkpoints import traits
from encoderlab.checkpoints.conventions import Conventions
from encoderlab.config.schema import SplitName
from encoderlab.models.base import DESCRIPTION
from encoderlab.report.spec import RunEntry, TableSpec
from encoderlab.runs import results
from encoderlab.runs.provenance import Provenance
from encoderlab.scoring.metrics import Measure
from encoderlab.text.examples import Example, SavedPrediction


class ScoredRun:
    """A scored run did not fail. `gold` has the examples of train, dev and the table's split."""

    def __init__(
        self, spec: TableSpec, entry: RunEntry, gold: dict[SplitName, list[Example]]
    ) -> None:
        self.entry, self.gold, self.folder = entry, gold, entry.selection.parent
        self.kind, self.split = spec.kind_of(entry.task), spec.table.split
        self.selection = results.Selection.read(entry.selection)
        self.seeds = [trial.seed for trial in self.selection.chosen]
        self.test = results.Evaluation.read(entry.scores[0]) if entry.scores else None

    @property
    def merit(self) -> float:
        """Return the mean dev score of the primary metric, negated if lower is better."""
        if self.selection.elsewhere:  # It has none, and is never chosen.
            return 0
        return fmean(trial.merit(trial.dev) for trial in self.selection.chosen)

    def predictions(self, split: SplitName, seed: int) -> list[SavedPrediction]:
        name = results.DEV_PREDICTIONS if split == "dev" else results.PREDICTIONS
        return SavedPrediction.read_all(self.folder / f"seed{seed}" / name)

    def measures(self, split: SplitName) -> dict[str, list[Measure]]:
        """Return each metric's measures on a split, one for each seed."""
        predictions = (self.predictions(split, seed) for seed in self.seeds)
        gold, train = self.gold[split], self.gold["train"]
        each = [self.kind.ordered_measures(gold, own, train) for own in predictions]
        return {name: [found[name] for found in each] for name in each[0]}

    @cached_property
    def trainings(self) -> list[Provenance]:
        """Return the provenance of each seed's trial at the chosen learning rate."""
        provenance = results.RunProvenance.read(self.folder / results.PROVENANCE)
        return [own for _, own in provenance.chosen(self.selection)]

    @property
    def conventions(self) -> Conventions:
        folder = results.model_folder(self.folder, self.selection.best_seed)
        return Conventions(**traits.read_json(folder / DESCRIPTION).get("conventions", {}))


def scored_runs(spec: TableSpec) -> list[ScoredRun]:
    """Return a table's runs that did not fail. Those of one task share its examples."""
    entries = [entry for entry in spec.runs if not entry.failure]
    splits: set[SplitName] = {"train", "dev", spec.table.split}
    gold = {
        task.name: {split: Example.read_all(task.splits[split]) for split in splits}
        for task in spec.tasks
        if any(entry.task == task.name for entry in entries)
    }
    return [ScoredRun(spec, entry, gold[entry.task]) for entry in entries]
