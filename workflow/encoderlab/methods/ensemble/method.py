"""The method that combines the models of other entries, and trains nothing itself."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from encoderlab import files, kinds, methods
from encoderlab.config.schema import Catalogue, Names, Table, Task, Texts
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Method, Misfit, Needs, RunName
from encoderlab.methods.ensemble.members import saved_predictions
from encoderlab.methods.ensemble.model import Ensemble, choose, combine
from encoderlab.methods.fitting import Context, Examples, Fitted, SavedRun, outcome_of
from encoderlab.models.base import DESCRIPTION, FittedModel
from encoderlab.models.ensemble.config import INPUT, EnsembleConfig
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.progress import say
from encoderlab.text.examples import Prediction, SavedPrediction


class Combination(Method):
    """An ensemble averages other models' probabilities, with weights that dev chooses."""

    RULE = "combine"

    of: Annotated[Texts, Names("models")] = []
    """The models that it may combine."""

    @property
    def needs(self) -> Needs:
        return Needs(runs=[RunName(name) for name in sorted(self.of)])

    def check(self, catalogue: Catalogue) -> None:
        if len(self.of) < 2:
            raise ValueError("an ensemble needs two or more models. Name them, as in 'of: [a, b]'")
        for name, member in catalogue.models.items():
            if name in self.of and member.method == self.method:
                raise ValueError(f"'{name}' is an ensemble itself. Name its members in 'of'")

    def misfits(self, kind: Kind, task: Task) -> Iterator[Misfit]:
        if not kind.voting:
            yield "members whose answers its kind of task cannot combine", "of its own"

    def source(self, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        titles = ", ".join(catalogue.models[name].title or name for name in self.of)
        return f"an ensemble of {titles}, with members and weights chosen on dev"

    def training(self, catalogue: Catalogue, table: Table) -> str | None:
        """Describe the members that have no row of their own."""
        tasks = [catalogue.tasks[name] for name in table.tasks if name in catalogue.tasks]
        used, titles = [kinds.get(task.kind) for task in tasks], defaultdict(list)
        for name in (name for name in self.of if name not in table.models):
            member = methods.of(catalogue, name, tasks[0].kind if tasks else None)
            facts = member.source(catalogue, used), member.training(catalogue, table)
            titles[", ".join(filter(None, facts))].append(member.title or name)
        return " and ".join(f"{' / '.join(own)} ({x})" for x, own in titles.items()) or None

    def fit(
        self, kind: Kind, train: Examples, dev: Examples, settings: TrialSettings, context: Context
    ) -> Fitted:
        """Choose the members and their weights. The model has its members only after `adopt`."""
        started, runs = time.monotonic(), {run.name: run for run in context.runs}
        folders = {name: run.model_folder(settings.seed) for name, run in runs.items()}
        found = saved_predictions(folders, dev, _features(context))
        config, predictions = choose(settings.reading.kind, kind, train, dev, found)
        say(f"{settings.name}: " + ", ".join(f"{x.name} {x.weight:.2f}" for x in config.members))
        outcome = outcome_of(kind, settings, dev=kind.score(dev, predictions))
        trainings = [runs[member.name].training(settings.seed) for member in config.members]
        seconds = sum(own.seconds for own in trainings) + time.monotonic() - started
        device = max(trainings, key=lambda own: own.seconds).hardware.partition(", ")[2]
        saved = list(map(SavedPrediction.of, dev, predictions))
        return Fitted(Ensemble(config, []), outcome, saved, {}, seconds, device)

    def adopt(self, saved: Path, settings: TrialSettings, runs: Sequence[SavedRun]) -> None:
        folders = EnsembleConfig.read(saved / DESCRIPTION).folders
        for run in (run for run in runs if run.name in folders):
            files.link_all(run.model_folder(settings.seed), saved / folders[run.name])

    def recorded(self, saved: Sequence[Path], runs: Sequence[SavedRun]) -> dict[str, Any]:
        """Return each seed's weights, and the task that any chosen member was first tuned on."""
        chosen = [EnsembleConfig.read(folder / DESCRIPTION).members for folder in saved]
        weights = [{member.name: round(member.weight, 3) for member in own} for own in chosen]
        kept = (run for run in runs if any(run.name in own for own in weights))
        firsts = {x.name: first for x in kept if (first := x.provenance.settings.get("first"))}
        return {"weights": weights, "members_first": firsts}

    @classmethod
    def load(
        cls, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        if stored["input"] != INPUT:
            return None
        return Ensemble.opened(EnsembleConfig(**stored), folder, project, device)

    def predict_saved(self, saved: Path, examples: Examples, context: Context) -> list[Prediction]:
        config = EnsembleConfig.read(saved / DESCRIPTION)
        folders = {name: saved / own for name, own in config.folders.items()}
        found = saved_predictions(folders, examples, _features(context))
        return combine(config, examples, list(found.values()))


def _features(context: Context) -> dict[str, Path]:
    return {run.name: run.features for run in context.runs if run.features}
