"""The trials: each fits one model with one seed and, if it has a recipe, one point of a grid.

All of them run in the same way. Their three rules differ in the resources that they ask for.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ValidationInfo, field_validator

from encoderlab import kinds, methods, stopping
from encoderlab.config.schema import Schedule
from encoderlab.errors import InputError
from encoderlab.files import UNKEYED, sha256, slug
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import EncoderUse, Method
from encoderlab.methods.fitting import Context, Examples, Fitted, Part, SavedRun
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline import kept_outputs
from encoderlab.pipeline.job import Correctable, Inputs
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work, megabytes
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.collection import Collection
from encoderlab.pipeline.stages.downloading import pinned
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.pretrained.training_text import TrainingText
from encoderlab.pipeline.stages.read_runs import ReadRun, model_inputs, predicting_work
from encoderlab.runs.events import TENSORBOARD
from encoderlab.runs.results import (
    DEV_PREDICTIONS,
    MODEL,
    SELECTION,
    Outcome,
    Selection,
    TrialResult,
)
from encoderlab.runs.resuming import ResumeFile
from encoderlab.runs.selection import best_point_of_each_fold
from encoderlab.text.examples import Example, SavedPrediction


class Trial(Correctable, TrialSettings):
    """A trial saves its model in side files, which `prune` deletes if it loses."""

    OUTPUTS = ("trial.json", DEV_PREDICTIONS)
    VERSION = 2

    method: Annotated[methods.AnyMethod, UNKEYED]  # Its `identity` is hashed.
    runs: Annotated[list[ReadRun], UNKEYED] = []  # What they were chosen from is hashed.
    # The trials of each of those runs, if each fold needs models that have not seen its test rows.
    refitted: Annotated[list[list["AnyTrial"]], UNKEYED] = []
    text: TrainingText = TrainingText()
    unlabelled: Path | None = None
    features: dict[Literal["train", "dev", "unlabelled"], Encode] = {}
    collection: Collection | None = None
    train: Path
    dev: Path
    folds: Path | None = None  # With them, it fits a model for each, and then one on all rows.
    train_size: int | None = None  # the most rows that a model is fitted on
    shots: int | None = None  # the same for each class
    edition: int = 0  # rises if a stored trial has read the encoder otherwise than this one will
    searched: Annotated[str, UNKEYED] = ""  # tells it from others of its name, in messages

    @field_validator("method")
    @classmethod
    def _on_its_kind(cls, method: Method, known: ValidationInfo) -> Method:
        return methods.on_kind(method, known.data["reading"].kind)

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
        inputs["features"] += self.collection.needs() if self.collection else []
        others = {"runs": [run.selection for run in self.runs], "corpora": self.text.needs()}
        others["corpora"] += [self.unlabelled] if self.unlabelled else []
        inputs |= {"train": [self.train], "dev": [self.dev]} | others
        for trial in chain(*self.refitted):
            inputs = {x: list(dict.fromkeys(inputs[x] + own)) for x, own in trial.inputs().items()}
        return inputs

    def checksums(self) -> dict[str, str]:
        own = {"train": self.train, "dev": self.dev, "unlabelled": self.unlabelled}
        own["documents"] = self.collection.documents if self.collection else None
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
        size = megabytes(self.train) + (self.collection.megabytes_read if self.collection else 0)
        if not (self.folds and self.folds.is_file()):
            return size
        lines = self.folds.read_bytes().splitlines()
        return size * max(int(json.loads(line)["test"]) for line in lines)

    def run(self, pause_after: int | None = None) -> None:
        """Fit to the end, or raise `Paused` after `pause_after` epochs if more are to come."""
        from encoderlab.methods.cross_validation import cross_validate

        train, dev = Example.read_all(self.train), Example.read_all(self.dev)
        fit = _Fitter(self, train, self.resume_file()._replace(pause_after=pause_after))
        if self.folds:
            fitted = cross_validate(fit, self.kind, train, dev, self.folds, self.folder, self.name)
        else:
            fitted = fit(Part(train, dev))
        checkpoint = self.checkpoint and pinned(self.checkpoint)
        with stopping.deferred():  # This is quicker than saving a checkpoint.
            SavedPrediction.write_all(self.folder / DEV_PREDICTIONS, fitted.dev_predictions)
            if fitted.model:  # A network names all of the encoder's files that it has read.
                fitted.model.save(self.folder / MODEL)
                checkpoint = getattr(fitted.model.description, "checkpoint", checkpoint)
            origin = self.provenance(self.checksums(), fitted.seconds, fitted.hardware, checkpoint)
            TrialResult(outcome=fitted.outcome, provenance=origin).write(self.output)
            kept_outputs.conclude(self)


class _Fitter:
    """A fitter fits a trial's method on its rows, or on those of one fold after another."""

    def __init__(self, trial: Trial, rows: Examples, resume: ResumeFile | None = None) -> None:
        """Without `resume`, the fits only serve another trial, and leave nothing behind."""
        self._trial, self._resume = trial, resume
        self._context = Context(
            runs=[run.saved for run in trial.runs],
            passages=trial.text.passages,
            unlabelled=lambda: Example.read_all(trial.unlabelled) if trial.unlabelled else [],
            features=[job.folder for job in trial.features.values()],
            searched=trial.collection.opened() if trial.collection else None,
            all_rows=rows if trial.folds else (),
        )
        self._of_runs = [[_Fitter(other, rows) for other in run] for run in trial.refitted]

    def __call__(self, part: Part) -> Fitted:
        from encoderlab.data.splits import folds

        trial, started = self._trial, time.monotonic()
        drawn = folds.shots(part.train, trial.shots, trial.seed)
        rows = folds.subset(drawn, trial.train_size, trial.seed)
        name = (f"{trial.name} ({trial.searched})" if trial.searched else trial.name) + part.name
        checkpoint = trial.checkpoint and pinned(trial.checkpoint)
        settings = trial.model_copy(update={"name": name, "checkpoint": checkpoint})
        context = replace(self._context, choices=part.choices)
        if resume := self._resume:
            events = TENSORBOARD / "trials" / trial.key / slug(part.name).strip("_")
            state = resume._replace(fingerprint=resume.fingerprint + part.name)
            context = replace(context, resume=state, events=events)
        with self._runs(part) as runs:
            fitted = trial.method.fit(
                trial.kind, rows, part.dev, settings, replace(context, runs=runs)
            )
        if resume and trial.folds:  # The next fold cannot resume from it.
            resume.path.unlink(missing_ok=True)
        return fitted._replace(seconds=fitted.seconds or time.monotonic() - started)

    @contextmanager
    def _runs(self, part: Part) -> Iterator[Sequence[SavedRun]]:
        """Give the runs that the trial reads. For a fold, they have only that fold's models."""
        if part.fold is None or not self._of_runs:
            yield self._context.runs
            return
        seed, runs = self._trial.seed, []
        with TemporaryDirectory() as scratch:
            for at, (run, fitters) in enumerate(
                zip(self._context.runs, self._of_runs, strict=True)
            ):
                outcomes = Selection.read(run.folder / SELECTION).trials
                point = best_point_of_each_fold(outcomes)[part.fold]
                fitted = fitters[[(x.point, x.seed) for x in outcomes].index((point, seed))](part)
                if not fitted.model:
                    raise InputError(
                        f"{run.name}{part.name} has diverged. Lower its learning rate."
                    )
                runs.append(run._replace(folder=Path(scratch, str(at))))
                fitted.model.save(runs[-1].model_folder(seed))
            yield runs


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
        if self.method.needs.unlabelled and self.runs:  # Another model answers them first.
            size = megabytes(self.train, *filter(None, [self.unlabelled]))
            fits = self.megabytes_fitted / (megabytes(self.train) or 1)
            seconds = (demands.ENCODING + demands.HEAD_EPOCH * self.schedule.epochs) * size * fits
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

    @property
    def group(self) -> str:
        return self.name.rpartition("-seed")[0]

    def work(self, site: Site) -> Work:
        if self.collection:
            return self.collection.lexical_work()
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
