"""The jobs that choose a run's learning rate on dev, and bring back a winner that was pruned."""

from typing import Annotated

from pydantic import Field

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED
from encoderlab.models.base import DESCRIPTION
from encoderlab.models.network_config import NetworkConfig
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.training import Fit, Train
from encoderlab.progress import say
from encoderlab.runs import results
from encoderlab.runs.selection import best_rates, choose
from encoderlab.text.preparation import Preparation


class GridJob(Job):
    """Such a job works on one model's trials, of all learning rates and seeds."""

    trials: list[Annotated[Train | Fit, Field(union_mode="left_to_right")]]

    def missing_models(self) -> list[Train | Fit]:
        """Return the pruned trials that have won, or that still may."""
        if not (pruned := [trial for trial in self.trials if trial.is_pruned()]):
            return []
        undecided = {_rate(trial) for trial in self.trials if not trial.is_finished()}
        best = best_rates(trial.outcome() for trial in self.trials if _rate(trial) not in undecided)
        return [trial for trial in pruned if _rate(trial) in [*undecided, *best[:1]]]


def _rate(trial: Train | Fit) -> float | None:
    return trial.learning_rate if isinstance(trial, Train) else None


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


class Select(GridJob):
    """Put the chosen trials' models into the run's folder, which a table's CSV names."""

    RULE = "select"
    AREA = results.RUNS
    OUTPUTS = (results.SELECTION, results.PROVENANCE)

    test: str | None = None  # the key of the test data, which the predictions depend on
    preparation: Annotated[Preparation, UNKEYED] = Preparation()  # the trials' keys hold it

    def retraining(self) -> list[Retrain]:
        return [Retrain(name=self.name, trials=self.trials)] if self.missing_models() else []

    def inputs(self) -> Inputs:
        return {
            "trials": [trial.output for trial in self.trials],
            "retrained": [job.output for job in self.retraining()],
        }

    def run(self) -> None:
        if missing := self.missing_models():
            raise InputError(f"The model of {missing[0].name} was deleted. Run the command again.")
        finished = [results.TrialResult.read(trial.output) for trial in self.trials]
        selection = choose(self.name, [result.outcome for result in finished])
        for trial in self.trials:
            if _rate(trial) == selection.learning_rate:
                self._adopt(trial)
        results.save_preparation(self.folder, self.preparation, self.trials[0].train)
        shared = {"input", "vectors", "reading", "layers", "schedule"}
        settings = self.trials[0].model_dump(mode="json", include=shared) | {
            "learning_rates": [rate.learning_rate for rate in selection.rates],
            "seeds": [trial.seed for trial in selection.chosen],
        }
        provenance = results.RunProvenance(
            settings=settings, trials=[r.provenance for r in finished]
        )
        provenance.write(self.folder / results.PROVENANCE)
        selection.write(self.output)

    def _adopt(self, trial: Train | Fit) -> None:
        folder = results.model_folder(self.folder, trial.seed)
        files.link(
            trial.folder / results.DEV_PREDICTIONS, folder.with_name(results.DEV_PREDICTIONS)
        )
        for path in (trial.folder / results.MODEL).glob("[!.]*"):
            files.link(path, folder / path.name)
        if isinstance(trial, Train) and trial.checkpoint and trial.checkpoint.folder:
            saved = NetworkConfig.read(folder / DESCRIPTION)  # its encoder may have moved since
            saved.model_copy(update={"checkpoint": trial.checkpoint}).write(folder / DESCRIPTION)
