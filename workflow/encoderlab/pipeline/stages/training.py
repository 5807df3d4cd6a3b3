"""The trials: each fits one model with one seed and, if it has a recipe, one point of a grid.

All of them run in the same way. Their three rules differ in the resources that they ask for.
"""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from encoderlab import kinds, methods, stopping
from encoderlab.config.schema import Schedule
from encoderlab.files import UNKEYED, sha256, slug
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse
from encoderlab.methods.fitting import Context, Examples, Fitted
from encoderlab.models.base import DevChoices
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.job import Correctable, Inputs
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work, megabytes
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.downloading import pinned
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.read_runs import ReadRun, model_inputs, predicting_work
from encoderlab.pipeline.stages.training_text import TrainingText
from encoderlab.runs.events import TENSORBOARD
from encoderlab.runs.results import DEV_PREDICTIONS, MODEL, Outcome, TrialResult
from encoderlab.text.examples import Example, Input, SavedPrediction


class Trial(Correctable, TrialSettings):
    """A trial saves its model in side files, which `prune` deletes if it loses."""

    OUTPUTS = ("trial.json", DEV_PREDICTIONS)
    VERSION = 2

    method: Annotated[methods.AnyMethod, UNKEYED]  # Its `identity` is hashed.
    runs: Annotated[list[ReadRun], UNKEYED] = []  # What they were chosen from is hashed.
    text: TrainingText = TrainingText()
    unlabelled: Path | None = None
    features: dict[Literal["train", "dev"], Encode] = {}
    train: Path
    dev: Path
    folds: Path | None = None  # With them, it fits a model for each, and then one on all rows.
    train_size: int | None = None  # the most rows that a model is fitted on
    shots: int | None = None  # the same for each class
    edition: int = 0  # rises if a stored trial has read the encoder otherwise than this one will
    searched: Annotated[str, UNKEYED] = ""  # tells it from others of its name, in messages

    @property
    def kind(self) -> Kind:
        return kinds.get(self.reading.kind, self.metric, self.reading.language)

    @property
    def encoder_use(self) -> EncoderUse:
        return self.method.encoder_use(self.kind) if self.checkpoint else EncoderUse()

    def hashed(self) -> dict[str, Any]:
        own = super().hashed()
        return self.method.identity(self.kind) | own | (self._hashed_runs() if self.runs else {})

    def _hashed_runs(self) -> dict[str, Any]:
        """Return the trials behind the runs, under the names that stored hashes have used."""
        return {"first": {"trials": [digest for run in self.runs for digest in run.chosen_from]}}

    def inputs(self) -> Inputs:
        inputs = model_inputs(self.checkpoint, list(self.features.values()), self.runs)
        inputs["encoder"] += [self.vectors] if self.vectors else []
        others = {"runs": [run.selection for run in self.runs], "corpora": self.text.needs()}
        others["corpora"] += [self.unlabelled] if self.unlabelled else []
        return {"train": [self.train], "dev": [self.dev]} | inputs | others

    def checksums(self) -> dict[str, str]:
        own = {"train": self.train, "dev": self.dev, "unlabelled": self.unlabelled}
        return {name: sha256(path) for name, path in own.items() if path} | self.text.checksums()

    def outcome(self) -> Outcome:
        return TrialResult.read(self.output).outcome

    def has_model(self) -> bool:
        return all((self.folder / MODEL / name).is_file() for name in self.method.SAVED_FILES)

    def is_pruned(self) -> bool:
        return not self.has_model() and self.is_finished() and not self.outcome().diverged

    @property
    def megabytes_fitted(self) -> float:
        """Return the size of the examples that it fits, in all its folds together."""
        if not (self.folds and self.folds.is_file()):
            return megabytes(self.train)
        lines = self.folds.read_bytes().splitlines()
        return megabytes(self.train) * max(int(json.loads(line)["test"]) for line in lines)

    def run(self, pause_after: int | None = None) -> None:
        """Fit to the end, or raise `Paused` after `pause_after` epochs if more are to come."""
        from encoderlab.data.splits import folds
        from encoderlab.methods.cross_validation import cross_validate

        name = f"{self.name} ({self.searched})" if self.searched else self.name
        checkpoint, resume = self.checkpoint and pinned(self.checkpoint), self.resume_file()
        train, dev = Example.read_all(self.train), Example.read_all(self.dev)
        context = Context(
            runs=[run.saved for run in self.runs],
            passages=self.text.passages,
            unlabelled=lambda: Input.read_all(self.unlabelled) if self.unlabelled else [],
            features=[job.folder for job in self.features.values()],
            all_rows=train if self.folds else (),
        )

        def fit(part: str, rows: Examples, dev: Examples, choices: DevChoices | None) -> Fitted:
            started = time.monotonic()
            drawn = folds.shots(rows, self.shots, self.seed)
            rows = folds.subset(drawn, self.train_size, self.seed)
            settings = self.model_copy(update={"name": name + part, "checkpoint": checkpoint})
            state = resume._replace(fingerprint=resume.fingerprint + part, pause_after=pause_after)
            events = TENSORBOARD / "trials" / self.key / slug(part).strip("_")
            own = replace(context, resume=state, choices=choices, events=events)
            fitted = self.method.fit(self.kind, rows, dev, settings, own)
            if self.folds:  # The next fold cannot resume from it.
                resume.path.unlink(missing_ok=True)
            return fitted._replace(seconds=fitted.seconds or time.monotonic() - started)

        if self.folds:
            fitted = cross_validate(fit, self.kind, train, dev, self.folds, self.folder, self.name)
        else:
            fitted = fit("", train, dev, None)
        with stopping.deferred():  # This is quicker than saving a checkpoint.
            SavedPrediction.write_all(self.folder / DEV_PREDICTIONS, fitted.dev_predictions)
            if fitted.model:  # A network names all of the encoder's files that it has read.
                fitted.model.save(self.folder / MODEL)
                checkpoint = getattr(fitted.model.description, "checkpoint", checkpoint)
            origin = self.provenance(self.checksums(), fitted.seconds, fitted.hardware, checkpoint)
            TrialResult(outcome=fitted.outcome, provenance=origin).write(self.output)
            kept_outputs.conclude(self)


class Train(Trial):
    """Such a trial may take long, and gets a GPU or a share of one where there are any."""

    RULE = "train"
    AREA = "results/work/trials"
    VERSION = 4

    # Without defaults, these are always hashed.
    schedule: Schedule
    learning_rate: float | None

    def work(self, site: Site) -> Work:
        passes = self.schedule.epochs * self.megabytes_fitted
        if self.encoder_use.tuned:
            return demands.transformer_work(site, 9500, demands.TUNING_EPOCH * passes)
        if self.method.needs.unlabelled:  # Another model answers them first.
            size = megabytes(self.train, *filter(None, [self.unlabelled]))
            seconds = (demands.ENCODING + demands.HEAD_EPOCH * self.schedule.epochs) * size
            return demands.transformer_work(site, 4000 + round(40 * size), seconds)
        if self.encoder_use.probe:
            cost = demands.HEAD_EPOCH if "train" in self.features else demands.ENCODING
            return demands.transformer_work(site, 4000, cost * megabytes(self.train))
        # SLURM counts mapped features as memory, and would read them anew in each epoch.
        cached = sum(megabytes(*job.shared.folder.glob("*")) for job in self.features.values())
        memory = 2500 + (round(cached) if site.submits else 0)
        work = Work(memory, demands.few_threads(site), demands.HEAD_EPOCH * passes)
        if site.with_shares:
            return work._replace(threads=1, shares=1)
        return demands.on_gpus(work, site.with_gpus, 1) if site.with_gpus else work


class Memorise(Trial):
    """Such a trial needs one core and no GPU, as the baseline does."""

    RULE = "memorise"
    AREA = "results/work/baselines"

    def work(self, site: Site) -> Work:
        return Work(1000, 1, demands.HEAD_EPOCH * self.megabytes_fitted)


class Combine(Trial):
    """Such a trial only has other runs predict dev, as an ensemble does."""

    RULE = "combine"
    AREA = "results/work/ensembles"

    def _hashed_runs(self) -> dict[str, Any]:
        return {"members": [{"name": x.name, "selection": x.selection} for x in self.runs]}

    def work(self, site: Site) -> Work:
        return predicting_work(site, self.runs, self.dev)


def as_trial(fields: Any) -> Any:
    """Return the job for a trial's fields, under the rule that its method names."""
    if not isinstance(fields, dict):
        return fields
    method = methods.from_keys(fields["method"])
    stage = next(stage for stage in Trial.__subclasses__() if method.RULE == stage.RULE)
    return stage.model_validate(fields | {"method": method})


AnyTrial = Annotated[Trial, BeforeValidator(as_trial)]
