"""The grid of trials behind one cell of a table, with its selection and its tests."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab.catalogue import recipes
from encoderlab.catalogue.entries import CHARACTERS, Catalogue, Layers, SplitName, Table
from encoderlab.errors import InputError
from encoderlab.plan.board import post
from encoderlab.plan.keys import slug
from encoderlab.plan.locating import checksum
from encoderlab.plan.model_jobs import (
    Checkpoint,
    Encode,
    Evaluate,
    FetchEncoder,
    Memorise,
    Reading,
    Select,
    Train,
)
from encoderlab.plan.tasks import TaskPlanner

_HUB_NAME = re.compile(r"(?P<hub>\w[\w.-]*(?:/\w[\w.-]*)?)(?:@(?P<revision>\S+))?", re.ASCII)
_CHECKPOINT_FILES = ("*.json", "*.txt", "*.model", "*.codes", "*.safetensors", "pytorch_model*.bin")


class Run(NamedTuple):
    select: Select
    tests: list[Evaluate]


class RunPlanner:
    """Plans one model on one task at one length, as a table asks for it."""

    def __init__(
        self,
        catalogue: Catalogue,
        tasks: TaskPlanner,
        table: Table,
        task: str,
        model: str,
        seq_len: int,
    ) -> None:
        self._catalogue, self._tasks, self._table = catalogue, tasks, table
        self._task, self._model = task, catalogue.models[model]
        self._schedule, self._rates = recipes.resolve(catalogue, table, self._model)
        self._reading = Reading(language=catalogue.tasks[task].language)
        self._name = f"{task}/{slug(model)}"
        if self._model.encoder in (None, CHARACTERS):
            self._schedule = self._schedule.model_copy(update={"overflow": "windows"})
        else:
            cut = {"seq_len": seq_len, "overflow": self._schedule.overflow}
            self._reading = self._reading.model_copy(update=cut)
            self._name += f"-len{seq_len}"
        self._checkpoint = _checkpoint(catalogue, model)

    def plan(self) -> Run:
        trials: list[Train | Memorise] = [post(trial) for trial in self._trials()]
        if self._table.split == "dev":
            return Run(post(Select(name=self._name, trials=trials)), [])
        examples, features = self._tasks.examples(self._task, "test"), self._encode("test")
        tested = f"{features.key if features else examples} {Evaluate.VERSION}"
        select = post(Select(name=self._name, trials=trials, test=tested))
        tests = [
            Evaluate(
                name=f"{select.key}/seed{seed}",
                selection=select.output,
                examples=examples,
                features=features,
            )
            for seed in sorted(self._table.seeds)
        ]
        return Run(select, [post(test) for test in tests])

    def _trials(self) -> list[Train] | list[Memorise]:
        seeds = sorted(self._table.seeds)
        shared: dict[str, Any] = {
            "train": self._tasks.examples(self._task, "train"),
            "dev": self._tasks.examples(self._task, "dev"),
            "reading": self._reading,
        }
        if not (encoder := self._model.encoder):
            return [Memorise(name=f"{self._name}-seed{s}", seed=s, **shared) for s in seeds]
        if encoder == CHARACTERS:
            shared |= {"input": "characters"}
        elif encoder in self._catalogue.vectors:
            vectors = self._tasks.vectors(encoder, self._task).vectors
            shared |= {"input": "vectors", "vectors": vectors}
        else:
            shared |= {"input": "transformer", "checkpoint": self._checkpoint}
            if self._model.frozen:
                shared["features"] = {"train": self._encode("train"), "dev": self._encode("dev")}
        return [
            Train(
                name=f"{self._name}-lr{rate:g}-seed{seed}",
                layers=Layers(**self._model.model_dump(include=set(Layers.model_fields))),
                schedule=self._schedule,
                learning_rate=rate,
                seed=seed,
                **shared,
            )
            for rate in self._rates
            for seed in seeds
        ]

    def _encode(self, split: SplitName) -> Encode | None:
        if not (self._checkpoint and self._model.frozen):
            return None
        encoder = slug(Path(str(self._checkpoint)).name) if self._checkpoint.hub else "folder"
        job = Encode(
            name=f"{self._task}/{encoder}-len{self._reading.seq_len}-{split}",
            examples=self._tasks.examples(self._task, split),
            checkpoint=self._checkpoint,
            reading=self._reading,
            precision=self._schedule.precision,
        )
        return post(job)


def _checkpoint(catalogue: Catalogue, model: str) -> Checkpoint | None:
    """The transformer that a model names, if it names one."""
    encoder, own = catalogue.models[model].encoder, [CHARACTERS, *catalogue.vectors]
    if encoder is None or encoder in own:
        return None
    folder, entry = Path(encoder).expanduser(), f"models.{model}.encoder"
    if (folder / "config.json").is_file():
        paths = sorted(path for pattern in _CHECKPOINT_FILES for path in folder.glob(pattern))
        return Checkpoint(folder=folder, files={path.name: checksum(path) for path in paths})
    if close := get_close_matches(encoder.lower(), own, n=1, cutoff=0.8):
        raise InputError(f"{entry}: '{encoder}' is not declared. Did you mean '{close[0]}'?")
    if folder.exists() or not (name := _HUB_NAME.fullmatch(encoder)):
        raise InputError(
            f"{entry}: '{encoder}' is no folder with a config.json. Name a folder that "
            "save_pretrained wrote, or a Hub model as org/name@revision."
        )
    checkpoint = Checkpoint(hub=name["hub"], revision=name["revision"])
    for job in FetchEncoder.of(checkpoint):
        post(job)
    return checkpoint
