"""Which models a task's audit page looks at, and what their tokenizers come from."""

from collections.abc import Sequence
from typing import Any

from encoderlab import kinds
from encoderlab.checkpoints.checkpoint import Checkpoint
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, Catalogue
from encoderlab.errors import InputError
from encoderlab.models.network_config import LONGEST_TARGET
from encoderlab.pipeline import job_store
from encoderlab.pipeline.planning.pretrained import PretrainedPlanner
from encoderlab.pipeline.planning.tasks import TaskPlanner
from encoderlab.pipeline.stages.pretraining import Pretrain
from encoderlab.report.spec import ModelInput


class ModelInputPlanner:
    def __init__(
        self, catalogue: Catalogue, tasks: TaskPlanner, pretrained: PretrainedPlanner
    ) -> None:
        self._catalogue, self._tasks, self._pretrained = catalogue, tasks, pretrained

    def readers(self, task: str, asked: Sequence[str]) -> list[ModelInput]:
        """Those of the tables that are asked for, or else of all that have this task.

        Only the first are waited for. Another table's encoder may be out of reach.
        """
        catalogue, entry = self._catalogue, self._catalogue.tasks[task]
        tables = {name: table for name, table in catalogue.tables.items() if task in table.tasks}
        wanted = [table for name, table in tables.items() if name in (asked or catalogue.default)]
        lengths: dict[tuple[str, InputSettings], set[int]] = {}
        for table in wanted or tables.values():
            for name in table.models:
                if (model := catalogue.models[name]).encoder:
                    reading = kinds.get(entry.kind).input_settings(
                        catalogue, table, entry, model, None
                    )
                    own = table.seq_lens if model.encoder != CHARACTERS else []
                    lengths.setdefault((name, reading), set()).update(own)
        return [
            ModelInput(
                title=catalogue.models[name].title or name,
                reading=reading,
                seq_lens=sorted(seq_lens),
                train=self._tasks.examples(task, "train"),
                longest_span=LONGEST_TARGET if catalogue.models[name].output == "targets" else None,
                awaited=bool(wanted),
                **self._source(name, task, bool(wanted)),
            )
            for (name, reading), seq_lens in lengths.items()
        ]

    def _source(self, model: str, task: str, wanted: bool) -> dict[str, Any]:
        encoder = str(self._catalogue.models[model].encoder)
        vectors = self._catalogue.vectors.get(encoder)
        if encoder == CHARACTERS:
            return {}
        if vectors and vectors.corpora == [TASK_CORPUS]:
            return {"by_word": True, "min_count": vectors.min_count}
        if not wanted and (vectors or encoder in self._catalogue.encoders):
            return {"obstacle": "Its vocabulary is built with its table. Put that under 'default'."}
        if vectors:
            return {"by_word": True, "vectors": self._pretrained.vectors(encoder, task).output}
        try:
            checkpoint = self._pretrained.checkpoint(encoder, f"models.{model}.encoder", task)
        except InputError as error:
            return {"obstacle": str(error)}
        return {"checkpoint": _tokenizer_of(checkpoint)}


def _tokenizer_of(checkpoint: Checkpoint) -> Checkpoint:
    """That which a pretraining starts from, so that the page need not wait for the training."""
    while checkpoint.built and isinstance(job := job_store.writer_of(checkpoint.built), Pretrain):
        checkpoint = job.tokens.tokenizer
    return checkpoint
