"""The grid of trials behind one cell of a table, with its selection and its tests."""

from pathlib import Path
from typing import Any, NamedTuple

from encoderlab.config import recipes
from encoderlab.config.schema import CHARACTERS, Catalogue, Layers, SplitName, Table
from encoderlab.errors import InputError
from encoderlab.pipeline.job import slug
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.planning.pretrained import PretrainedPlanner, with_pooling_files
from encoderlab.pipeline.planning.tasks import TaskPlanner
from encoderlab.pipeline.stages.model_jobs import (
    LEAST_TEXTS,
    Encode,
    Evaluate,
    Fit,
    InputSettings,
    Select,
    Train,
)
from encoderlab.text.preparation import Preparation

MOST_MARKS = {"spans": 2, "classification": 4, "aspects": 4}  # special tokens in a window


class Run(NamedTuple):
    select: Select
    tests: list[Evaluate]


class RunPlanner:
    """Plans one model on one task at one length, as a table asks for it."""

    def __init__(
        self,
        catalogue: Catalogue,
        tasks: TaskPlanner,
        pretrained: PretrainedPlanner,
        table: Table,
        task: str,
        model: str,
        seq_len: int,
    ) -> None:
        self._tasks, self._table = tasks, table
        self._task, self._model = task, catalogue.models[model]
        self._schedule, self._rates = recipes.resolve(catalogue, table, self._model)
        entry, encoder = catalogue.tasks[task], self._model.encoder
        self._reading = InputSettings.of(entry, self._model)
        self._name = f"{task}/{slug(model)}"
        if self._model.encoder in (None, CHARACTERS):
            self._schedule = self._schedule.model_copy(update={"overflow": "windows"})
        else:
            self._reading = self._reading.model_copy(update={"seq_len": seq_len})
            self._name += f"-len{seq_len}"
        if encoder:
            self._reading = self._reading.in_table(table, self._schedule.overflow)
        self._preparation = Preparation(clean=entry.clean, boilerplate=entry.boilerplate or [])
        own = catalogue.encoders.get(str(encoder))
        if own and not own.base and seq_len > (limit := own.block - MOST_MARKS[entry.kind]):
            raise InputError(
                f"seq_len {seq_len} is more than encoders.{encoder} can see. Set the table's "
                f"'seq_lens' to at most {limit}, or raise the encoder's 'block'."
            )
        self._checkpoint, self._vectors = None, None
        if encoder in catalogue.vectors:
            self._vectors = pretrained.vectors(encoder, task).output
        elif encoder not in (None, CHARACTERS):
            self._checkpoint = pretrained.checkpoint(str(encoder), f"models.{model}.encoder", task)
            if self._model.reads_one_vector(entry.kind):
                self._checkpoint = with_pooling_files(self._checkpoint)

    def plan(self) -> Run:
        tested = self._table.split == "test"
        examples = self._tasks.examples(self._task, "test") if tested else None
        if self._reading.whole_text:
            whole = self._reading
            self._reading = whole.model_copy(update={"whole_text": False})
            if not corrections.read_whole_texts(self._select(examples), examples):
                self._reading = whole
        select = self._posted(self._select(examples))
        if not examples:
            return Run(select, [])
        features = self._encode("test")
        tests = [
            Evaluate(
                name=f"{select.key}/seed{seed}",
                kind=self._reading.kind,
                selection=select.output,
                examples=examples,
                checkpoint=self._checkpoint,
                features=features and post(features),
            )
            for seed in sorted(self._table.seeds)
        ]
        return Run(select, [post(test) for test in tests])

    def _select(self, test: Path | None) -> Select:
        features = self._encode("test") if test else None
        return Select(
            name=self._name,
            trials=[*self._trials()],
            test=f"{features.key if features else test} {Evaluate.VERSION}" if test else None,
            preparation=self._preparation,
        )

    def _posted(self, select: Select) -> Select:
        """Post the run and its jobs, in new folders where those of an earlier release are wrong."""
        if (current := corrections.current(select)) is select:
            trials = [corrections.current(t) if isinstance(t, Train) else t for t in select.trials]
            current = Select(
                name=select.name, trials=trials, test=select.test, preparation=select.preparation
            )
        jobs = [*current.trials, *filter(None, [self._encode("train"), self._encode("dev")])]
        for job in [*jobs, *([] if current.is_finished() else current.retraining())]:
            post(job)
        return post(current)

    def _trials(self) -> list[Train] | list[Fit]:
        seeds = sorted(self._table.seeds)
        shared: dict[str, Any] = {
            "train": self._tasks.examples(self._task, "train"),
            "dev": self._tasks.examples(self._task, "dev"),
            "reading": self._reading,
        }
        if not (encoder := self._model.encoder):
            shared |= {} if self._reading.kind == "spans" else {"least_texts": LEAST_TEXTS}
            return [Fit(name=f"{self._name}-seed{s}", seed=s, **shared) for s in seeds]
        if encoder == CHARACTERS:
            shared |= {"input": "characters"}
        elif self._vectors:
            shared |= {"input": "vectors", "vectors": self._vectors}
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
        return Encode(
            name=f"{self._task}/{encoder}-len{self._reading.seq_len}-{split}",
            examples=self._tasks.examples(self._task, split),
            checkpoint=self._checkpoint,
            reading=self._reading,
            precision=self._schedule.precision,
            as_predicted=split == "test",
            per_text=self._model.reads_one_vector(self._reading.kind),
        )
