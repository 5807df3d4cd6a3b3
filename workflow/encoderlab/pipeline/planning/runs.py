"""Plan the trials behind one cell of a table, with their selection and their tests."""

from pathlib import Path
from typing import Any

from encoderlab import kinds, methods
from encoderlab.config import recipes
from encoderlab.config.schema import SplitName, Table
from encoderlab.errors import InputError
from encoderlab.pipeline.job import slug
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.planning.pretrained import PretrainedPlanner, with_pooling_files
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.pipeline.stages.testing import Evaluate
from encoderlab.pipeline.stages.training import Fit, Train
from encoderlab.text.preparation import Preparation

# A run of an earlier release stays valid without such a setting, unless it needed it.
_NEWER_SETTINGS = {
    "whole_text": corrections.read_whole_texts,
    "syllables": corrections.tagged_whole_words,
}


class RunPlanner:
    """Plan one model on one task at one length, as a table asks for it."""

    def __init__(
        self, pretrained: PretrainedPlanner, table: Table, task: str, model: str, seq_len: int
    ) -> None:
        catalogue, self._tasks, self._table = pretrained.catalogue, pretrained.tasks, table
        self._task, self._model = task, catalogue.models[model]
        self._schedule, self._rates = recipes.resolve(catalogue, table, self._model)
        entry, encoder = catalogue.tasks[task], str(self._model.encoder)
        self._kind = kinds.get(entry.kind, kinds.chosen_metric(entry))
        self._input = catalogue.input_type(self._model)
        self._reading = self._kind.input_settings(catalogue, table, entry, self._model, seq_len)
        self._name = f"{task}/{slug(model)}" + (f"-len{seq_len}" if self._reading.seq_len else "")
        self._preparation = Preparation(clean=entry.clean, boilerplate=entry.boilerplate or [])
        own = catalogue.encoders.get(encoder)
        if own and not own.base and seq_len > (limit := own.block - self._kind.special_tokens):
            raise InputError(
                f"seq_len {seq_len} is more than encoders.{encoder} can see. Set the table's "
                f"'seq_lens' to at most {limit}, or raise the encoder's 'block'."
            )
        self.checkpoint, self._vectors = None, None
        if self._input == "vectors":
            self._vectors = pretrained.vectors(encoder, task).output
        elif self._input == "transformer":
            self.checkpoint = pretrained.checkpoint(encoder, f"models.{model}.encoder", task)
            if self._kind.pools(self._model):
                self.checkpoint = with_pooling_files(self.checkpoint)

    def plan(self) -> tuple[Select, list[Evaluate]]:
        """Return the job that selects on dev, and the test of each seed if the table has one."""
        examples = self._tasks.examples(self._task, "test") if self._table.split == "test" else None
        for setting, was_right_without in _NEWER_SETTINGS.items():
            if getattr(newer := self._reading, setting):
                self._reading = newer.model_copy(update={setting: False})
                if not was_right_without(self._select(examples), examples):
                    self._reading = newer
        select = self._posted(self._select(examples))
        if not examples:
            return select, []
        features = self._encode("test")
        tests = [
            Evaluate(
                name=f"{select.key}/seed{seed}",
                kind=self._reading.kind,
                language=self._reading.language,
                selection=select.output,
                examples=examples,
                checkpoint=self.checkpoint,
                features=features and post(features),
            )
            for seed in sorted(self._table.seeds)
        ]
        return select, [post(test) for test in tests]

    def _select(self, test: Path | None) -> Select:
        features = self._encode("test") if test else None
        return Select(
            name=self._name,
            trials=[*self._trials()],
            test=f"{features.key if features else test} {Evaluate.VERSION}" if test else None,
            preparation=self._preparation,
        )

    def _posted(self, select: Select) -> Select:
        """Write the run's job files, using new folders where an earlier release was wrong."""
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
        name, seeds = methods.name_of(self._model), sorted(self._table.seeds)
        shared: dict[str, Any] = {
            "train": self._tasks.examples(self._task, "train"),
            "dev": self._tasks.examples(self._task, "dev"),
            "reading": self._reading,
            "metric": self._kind.chosen_metric,
            **methods.get(name).settings(self._kind, self._model),
        }
        if not methods.get(name).has_recipe:
            return [Fit(name=f"{self._name}-seed{s}", seed=s, method=name, **shared) for s in seeds]
        shared |= {"input": self._input, "vectors": self._vectors, "checkpoint": self.checkpoint}
        if features := self._encode("train"):
            shared["features"] = {"train": features, "dev": self._encode("dev")}
        shared |= {"layers": self._model.layers, "schedule": self._schedule}
        return [
            Train(
                name=f"{self._name}-lr{rate:g}-seed{seed}", learning_rate=rate, seed=seed, **shared
            )
            for rate in self._rates
            for seed in seeds
        ]

    def _encode(self, split: SplitName) -> Encode | None:
        if not (self.checkpoint and self._model.frozen):
            return None
        encoder = slug(Path(str(self.checkpoint)).name) if self.checkpoint.hub else "folder"
        return Encode(
            name=f"{self._task}/{encoder}-len{self._reading.seq_len}-{split}",
            examples=self._tasks.examples(self._task, split),
            checkpoint=self.checkpoint,
            reading=self._reading,
            precision=self._schedule.precision,
            as_predicted=split == "test",
            per_text=self._kind.pools(self._model),
        )
