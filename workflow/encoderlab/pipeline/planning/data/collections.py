"""Plan the jobs that give a retrieval task its documents, and a frozen encoder their vectors."""

import math
from collections.abc import Iterator
from pathlib import Path

from encoderlab.config.schema import FILE_KEYS, MOST_SHARDS, Task
from encoderlab.errors import InputError
from encoderlab.files import slug
from encoderlab.methods.base import EncoderUse
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.resources.demands import TEXT_PER_FILE_BYTE
from encoderlab.pipeline.stages.collection import (
    Collection,
    EncodeDocuments,
    GatherDocuments,
    Sheet,
)
from encoderlab.pipeline.stages.downloading import InputFile

BYTES_PER_SHARD = 32_000_000
_PLAIN = (".jsonl", ".json", ".csv", ".tsv", ".txt")  # Other files are compressed.


def side_files(locator: Locator, task: Task, key: str, place: str) -> list[InputFile]:
    """Find a task's `documents` or `queries`. A data set has each as a subset with one split."""
    names = getattr(task, key) or []
    if task.dataset:
        return [locator.split(task.dataset, x.partition("/")[0], x.split("/")[-1]) for x in names]
    return locator.locate(names, f"{place}.{key}")


def sheets(task: Task, files: list[InputFile]) -> Iterator[Sheet]:
    """Yield the files of a task's questions, if those may bring their passages along."""
    if "text" in task.columns or not (task.queries or "corpus_id" in task.columns):
        keys = task.model_dump(include={*FILE_KEYS, "columns"})
        yield from (Sheet(file=file, **keys) for file in files)


def gathered(locator: Locator, task: Task, place: str, own: list[Sheet]) -> GatherDocuments:
    """Plan a collection. It is named for its first file, so that tasks with the same share it."""
    files = side_files(locator, task, "documents", place)
    if not (files or own):
        raise InputError(
            f"{place}: its rows name documents by id. Give their files as 'documents'."
        )
    job = GatherDocuments(
        name=slug([*files, *(sheet.file for sheet in own)][0].name),
        files=files,
        columns={str(role): name for role, name in task.document_columns.items()},
        sheets=own,
        language=task.language,
        encoding=task.encoding,
    )
    return post(job)


def for_model(
    job: GatherDocuments, task: Task, trial: TrialSettings | None, use: EncoderUse
) -> Collection:
    """Return a collection with the jobs that encode it, unless the model must do that itself."""
    if not (trial and (checkpoint := trial.checkpoint)) or use.tuned:
        return Collection(documents=job.output)
    encoder = slug(Path(str(checkpoint)).name) if checkpoint.hub else "folder"
    count = task.shards or _shards(job)
    shards = (
        EncodeDocuments(
            name=f"{job.name}/{encoder}-len{trial.reading.seq_len}-shard{number + 1}",
            documents=job.output,
            number=number,
            count=count,
            checkpoint=checkpoint,
            reading=trial.reading,
            document_prompt=use.document_prompt,
            precision=trial.schedule.precision,
        )
        for number in range(count)
    )
    return Collection(documents=job.output, shards=list(map(post, shards)))


def _shards(job: GatherDocuments) -> int:
    """Count shards by the size of the user's files. That of a download is not known in time."""
    paths = {x.path for x in job.all_files if x.sha256}
    size = sum(x.stat().st_size * (1 if x.suffix in _PLAIN else TEXT_PER_FILE_BYTE) for x in paths)
    return min(MOST_SHARDS, max(1, math.ceil(size / BYTES_PER_SHARD)))
