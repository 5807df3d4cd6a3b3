"""Plan the jobs that count each model's tokens, for a task's audit page and a table's cautions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from encoderlab import methods
from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import CHARACTERS, TASK_CORPUS, SplitName
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.errors import InputError
from encoderlab.methods.catalogue import with_members
from encoderlab.methods.trials import reading_of
from encoderlab.pipeline import job_store
from encoderlab.pipeline.planning.pretraining.pretrained import PretrainedPlanner
from encoderlab.pipeline.stages.data.auditing import MeasureTokens
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain
from encoderlab.report.spec import ModelInput


def model_inputs(
    planner: PretrainedPlanner, task: str, asked: Sequence[str], splits: dict[SplitName, Path]
) -> list[tuple[str, ModelInput]]:
    """Return each model of the tables that are asked for, or else of all that have this task.

    An ensemble's members are among them. Tokens are counted only for requested tables, since other
    encoders may be unavailable.
    """
    catalogue, entry = planner.catalogue, planner.tasks.entry(task)
    trained_on = planner.tasks.trained_on(task)
    tables = {
        name: table.for_task(trained_on)
        for name, table in catalogue.tables.items()
        if trained_on in table.tasks
    }
    wanted = [table for name, table in tables.items() if name in (asked or catalogue.default)]
    lengths: dict[tuple[str, InputSettings], set[int]] = {}
    for table in wanted or tables.values():
        for name in with_members(catalogue, table.models, trained_on):
            if encoder := (method := methods.of(catalogue, name, entry.kind)).needs.encoder:
                reading = reading_of(method, catalogue, table, entry, None)
                own = entry.lengths(table) if encoder != CHARACTERS else []
                lengths.setdefault((name, reading), set()).update(own)
    found = []
    for (name, reading), seq_lens in lengths.items():
        reader = ModelInput(
            title=catalogue.models[name].title or name,
            reading=reading,
            seq_lens=sorted(seq_lens),
            train=splits["train"],
            longest_span=methods.of(catalogue, name).longest_span,
            awaited=bool(wanted),
            **_vocabulary(planner, name, trained_on, bool(wanted)),
        )
        if wanted and not reader.obstacle:
            job = job_store.post(MeasureTokens.of(task, reader, splits))
            reader = reader.model_copy(update={"measurement": job.output})
        found.append((name, reader))
    return found


def _vocabulary(planner: PretrainedPlanner, model: str, task: str, wanted: bool) -> dict[str, Any]:
    """Return the fields of a ModelInput that say where the model's vocabulary comes from."""
    encoder = str(methods.of(planner.catalogue, model).needs.encoder)
    vectors = planner.catalogue.vectors.get(encoder)
    if encoder == CHARACTERS:
        return {}
    if vectors and vectors.corpora == [TASK_CORPUS]:
        return {"by_word": True, "min_count": vectors.min_count}
    if not wanted and (vectors or encoder in planner.catalogue.encoders):
        return {"obstacle": "Its vocabulary is built with its table. Put that under 'default'."}
    if vectors:
        return {"by_word": True, "vectors": planner.vectors(encoder, task).output}
    try:
        checkpoint = planner.checkpoint(encoder, f"models.{model}.encoder", task)
    except InputError as error:
        return {"obstacle": str(error)}
    return {"checkpoint": _tokenizer_of(checkpoint)}


def _tokenizer_of(checkpoint: EncoderFiles) -> EncoderFiles:
    """Return the tokenizer that a pretraining starts from, which is there before it has run."""
    while checkpoint.built and isinstance(job := job_store.writer_of(checkpoint.built), Pretrain):
        checkpoint = job.tokens.tokenizer
    return checkpoint
