"""The trials: each fits one model with one seed and, if it has a recipe, one point of a grid."""

import time
from pathlib import Path
from typing import Annotated, Literal

from encoderlab import files, kinds, methods, stopping
from encoderlab.files import UNKEYED, sha256
from encoderlab.models.base import DESCRIPTION, WEIGHTS
from encoderlab.models.trial_settings import NetworkSettings, TrialSettings
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.job import Correctable, Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work, megabytes
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import checkpoint_inputs, pinned
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.runs.results import DEV_PREDICTIONS, MODEL, SELECTION, Outcome, TrialResult
from encoderlab.text.examples import Example, SavedPrediction


class Trial(Job, TrialSettings):
    """A trial saves its model in side files, which `prune` deletes if it loses."""

    model_config = TrialSettings.model_config

    OUTPUTS = ("trial.json", DEV_PREDICTIONS)
    VERSION = 2

    train: Path
    dev: Path

    def inputs(self) -> Inputs:
        return {"train": [self.train], "dev": [self.dev]}

    def checksums(self) -> dict[str, str]:
        return {"train": sha256(self.train), "dev": sha256(self.dev)}

    def outcome(self) -> Outcome:
        return TrialResult.read(self.output).outcome

    def has_model(self) -> bool:
        return (self.folder / MODEL / DESCRIPTION).is_file()

    def is_pruned(self) -> bool:
        return not self.has_model() and self.is_finished() and not self.outcome().diverged


class Fit(Trial):
    """Fit a method that has no recipe, such as the baseline."""

    RULE = "memorise"
    AREA = "results/work/baselines"

    method: str = "baseline"

    def work(self, site: Site) -> Work:
        return Work(1000, 1, demands.HEAD_EPOCH * megabytes(self.train))

    def run(self) -> None:
        started, kind = time.monotonic(), kinds.get(self.reading.kind, self.metric)
        train, dev = Example.read_all(self.train), Example.read_all(self.dev)
        model = methods.get(self.method).fit(kind, train, dev, self)
        model.save(self.folder / MODEL)
        predictions = model.predict(dev)
        SavedPrediction.write_all(
            self.folder / DEV_PREDICTIONS, map(SavedPrediction.of, dev, predictions)
        )
        scores, lower = kind.score(dev, predictions), kind.selects_lowest
        outcome = Outcome(learning_rate=None, seed=self.seed, dev=scores, lower_is_better=lower)
        provenance = self.provenance(self.checksums(), time.monotonic() - started)
        TrialResult(outcome=outcome, provenance=provenance).write(self.output)


class Train(Trial, Correctable, NetworkSettings):
    """Train a neural network, and resume from its checkpoint after an interruption."""

    RULE = "train"
    AREA = "results/work/trials"
    VERSION = 4

    features: dict[Literal["train", "dev"], Encode] = {}
    searched: Annotated[str, UNKEYED] = ""  # tells it from others of its name, in messages

    def inputs(self) -> Inputs:
        encoder = [self.vectors] if self.vectors else checkpoint_inputs(self.checkpoint)
        features = [job.output for job in self.features.values()]
        first = [self.first.run / SELECTION] if self.first else []
        return super().inputs() | {"encoder": encoder, "features": features, "first": first}

    def has_model(self) -> bool:
        return super().has_model() and (self.folder / MODEL / WEIGHTS).is_file()

    def work(self, site: Site) -> Work:
        passes = self.schedule.epochs * megabytes(self.train)
        if self.tunes_transformer:
            return demands.transformer_work(site, 9500, demands.TUNING_EPOCH * passes)
        # SLURM counts mapped features as memory, and would read them anew in each epoch.
        cached = sum(megabytes(*job.shared.folder.glob("*")) for job in self.features.values())
        memory = 2500 + (round(cached) if site.submits else 0)
        work = Work(memory, demands.few_threads(site), demands.HEAD_EPOCH * passes)
        if site.with_shares:
            return work._replace(threads=1, shares=1)
        return demands.on_gpus(work, site.with_gpus, 1) if site.with_gpus else work

    def run(self) -> None:
        from encoderlab.methods.network_training import train_network

        name = f"{self.name} ({self.searched})" if self.searched else self.name
        settings = self.model_copy(
            update={"name": name, "checkpoint": self.checkpoint and pinned(self.checkpoint)}
        )
        train, dev = Example.read_all(self.train), Example.read_all(self.dev)
        features = [job.folder for job in self.features.values()]
        model, outcome, predictions, seconds, hardware = train_network(
            settings, train, dev, features, self.resume_file()
        )
        with stopping.deferred():  # this is quicker than saving a checkpoint
            files.write_lines(self.folder / DEV_PREDICTIONS, predictions)
            if not outcome.diverged:
                model.save(self.folder / MODEL)
            origin = self.provenance(
                self.checksums(), seconds, hardware, model.description.checkpoint
            )
            TrialResult(outcome=outcome, provenance=origin).write(self.output)
            kept_outputs.conclude(self)
