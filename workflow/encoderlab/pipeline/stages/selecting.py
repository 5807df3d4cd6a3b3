"""The jobs that choose a run's settings on dev, and bring back a winner that was pruned."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Self

from encoderlab import files
from encoderlab.config.input_settings import InputSettings
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, Record
from encoderlab.methods.fitting import SavedRun
from encoderlab.methods.trials import points
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.racing import RaceField
from encoderlab.pipeline.stages.training import AnyTrial, Trial
from encoderlab.progress import say
from encoderlab.runs import race_rules, results
from encoderlab.runs.provenance import Provenance
from encoderlab.runs.selection import best_point_of_each_fold, best_points, choose
from encoderlab.text.preparation import Preparation

_Compared = tuple[list[Trial], list[Provenance], results.Selection]  # in the same order


class GridJob(Job):
    """Such a job works on one model's trials, of all points of its grid and all seeds."""

    trials: list[AnyTrial]

    @property
    def grid_name(self) -> str:
        """Return the trials' name without their rate and seed."""
        return re.sub(r"(-lr[\d.e+-]+)?-seed\d+$", "", self.trials[0].name)

    def outcomes(self) -> list[results.Outcome]:
        """Return the outcomes of the finished trials, each with its place in the grid."""
        return [
            trial.outcome().model_copy(update={"settings": place.settings})
            for trial, place in zip(self.trials, points(self.trials), strict=True)
            if trial.is_finished()
        ]

    def missing_models(self) -> list[Trial]:
        """Return the pruned trials that have won, or that still may."""
        if not any(trial.is_pruned() for trial in self.trials):
            return []
        placed = list(zip(self.trials, (place.point for place in points(self.trials)), strict=True))
        undecided = {point for trial, point in placed if not trial.is_finished()}
        best = best_points(own for own in self.outcomes() if own.point not in undecided)
        wanted = {*undecided, *best[:1]}
        return [trial for trial, point in placed if point in wanted and trial.is_pruned()]


class Retrain(GridJob):
    """Retrain a pruned trial that is now the best, so that the selection job never trains."""

    RULE = "retrain"
    AREA = "results/work/retrained"
    OUTPUTS = ("trials.txt",)

    def inputs(self) -> Inputs:
        return {
            "trials": [trial.output for trial in self.trials],
            "trial_inputs": [
                path for trial in self.trials if trial.is_pruned() for path in trial.needs()
            ],
        }

    def work(self, site: Site) -> Work:
        parts = [trial.work(site) for trial in self.missing_models()] or [Work(500, 1, 0)]
        return parts[0]._replace(seconds=sum(part.seconds for part in parts))

    def is_stale(self) -> bool:
        return self.is_finished() and bool(self.missing_models())

    def run(self) -> None:
        """Train until the winner has its model. On other hardware, another trial may then win."""
        trained = []
        while trial := next(iter(self.missing_models()), None):
            say(f"{trial.name}: it wins and its model is missing, so it is trained again")
            trial.run()
            trained.append(trial.key)
        files.write_lines(self.output, trained)


class Race(Record):
    """These outputs say how a race ended."""

    standings: Path
    finals: list[Path]


class Select(GridJob):
    """Put the chosen trials' models into the run's folder, which a table's CSV names."""

    RULE = "select"
    AREA = results.RUNS
    OUTPUTS = (results.SELECTION, results.PROVENANCE)

    test: str | None = None  # the key of the test data, which the predictions depend on
    preparation: Annotated[Preparation, UNKEYED] = Preparation()  # the trials' keys hold it
    trained_on: str | None = None  # for a further test set, the task that the trials belong to
    reads_like: InputSettings | None = None  # for one in another language, which decides the units
    race: Race | None = None  # With one, only some of the trials are trained to their end.
    members: dict[str, Path] = {}  # the selection of each model that it reads on the same task
    # Each seed's output of a later job, such as `Index`, whose model replaces the trial's.
    completed: dict[int, Path] = {}

    def as_corrected(self) -> Self:
        return self.changed(trials=[trial.as_corrected() for trial in self.trials])

    def retraining(self) -> list[Retrain]:
        """Return any job that must bring back a winner. Runs with the same trials share it."""
        is_needed = not self.race and self.missing_models()  # A race's finals see to that.
        return [Retrain(name=self.grid_name, trials=self.trials)] if is_needed else []

    def inputs(self) -> Inputs:
        later = list(self.completed.values())
        if self.race:
            return {"trials": [self.race.standings, *self.race.finals, *later], "retrained": []}
        return {
            "trials": [*(trial.output for trial in self.trials), *self.members.values(), *later],
            "retrained": [job.output for job in self.retraining()],
        }

    def run(self) -> None:
        trials, origins, selection = self._of_race(self.race) if self.race else self._of_grid()
        selection = selection.model_copy(update={"trained_on": self.trained_on})
        if self.completed:
            selection = selection.with_chosen(map(results.Outcome.read, self.completed.values()))
        pairs = zip(trials, selection.trials, strict=True)
        chosen = [trial for trial, outcome in pairs if outcome.point == selection.point]
        if missing := [trial for trial in chosen if not trial.has_model()]:
            raise InputError(f"The model of {missing[0].name} was deleted. Run the command again.")
        members = [SavedRun(name, path.parent) for name, path in self.members.items()]
        saved = [self._adopt(trial, members) for trial in chosen]
        if (trial := chosen[0]).folds and not self.trained_on:
            self._adopt_folds(selection)
        results.save_preparation(self.folder, self.preparation, trial.train)
        shared = {"reading", *(["input", "vectors"] if trial.input else [])}
        shared |= {"schedule"} if trial.input or trial.learning_rate else set()
        settings = trial.model_dump(mode="json", include=shared) | {
            "learning_rates": [rate.learning_rate for rate in selection.rates],
            "seeds": [own.seed for own in chosen],
        }
        settings |= trial.method.recorded(saved, [run.saved for run in trial.runs])
        provenance = results.RunProvenance(settings=settings, trials=origins)
        provenance.write(self.folder / results.PROVENANCE)
        selection.write(self.output)

    def _of_grid(self) -> _Compared:
        origins = [results.TrialResult.read(trial.output).provenance for trial in self.trials]
        return self.trials, origins, choose(self.name, self.outcomes())

    def _of_race(self, race: Race) -> _Compared:
        """Return the first seed's trial at each point, and then the winner's other trials."""
        field, seed = RaceField.read(race.standings), min(trial.seed for trial in self.trials)
        placed = list(zip(self.trials, points(self.trials), strict=True))
        first = [(trial, place) for trial, place in placed if trial.seed == seed]
        winner = None if field.winner is None else first[field.winner][1]
        won = [(trial, place) for trial, place in placed if place == winner]
        for trial, _ in won:
            kept_outputs.recover(trial)  # A table without a race may have planned it as a job.
        further = [(trial, place) for trial, place in won if trial.seed != seed]
        found = [*field.results, *(results.TrialResult.read(trial.output) for trial, _ in further)]
        outcomes = [
            result.outcome.model_copy(update={"settings": place.settings})
            for result, (_, place) in zip(found, [*first, *further], strict=True)
        ]
        selection = race_rules.selection(self.name, outcomes[: len(first)], outcomes[len(first) :])
        return [x for x, _ in [*first, *further]], [x.provenance for x in found], selection

    def _adopt_folds(self, selection: results.Selection) -> None:
        """Keep each fold's answers from the point that its own dev rows choose."""
        pairs = list(zip(self.trials, selection.trials, strict=True))
        by_seed = defaultdict(list)
        for number, point in enumerate(best_point_of_each_fold(selection.trials)):
            for trial in (trial for trial, outcome in pairs if outcome.point == point):
                folds = results.FoldResult.read_all(trial.folder / results.FOLD_RESULTS)
                by_seed[trial.seed].append(folds[number])
        for seed, folds in by_seed.items():
            path = results.model_folder(self.folder, seed).with_name(results.FOLD_RESULTS)
            results.FoldResult.write_all(path, folds)

    def _adopt(self, trial: Trial, members: list[SavedRun]) -> Path:
        """Link a chosen trial's model into the run, and return its folder there."""
        folder, name = results.model_folder(self.folder, trial.seed), results.DEV_PREDICTIONS
        source = self.completed.get(trial.seed, trial.output).parent
        files.link(source / name, folder.with_name(name))
        files.link_all(source / results.MODEL, folder)
        reading = trial.reading.in_language_of(self.reads_like or trial.reading)
        trial.method.adopt(folder, trial.model_copy(update={"reading": reading}), members)
        return folder
