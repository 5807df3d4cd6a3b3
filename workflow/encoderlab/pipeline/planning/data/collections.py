"""Plan the jobs that give a retrieval task its documents, and each model their index."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from encoderlab.config.input_settings import InputSettings
from encoderlab.config.schema import FILE_KEYS, MOST_SHARDS, Task
from encoderlab.errors import InputError
from encoderlab.files import slug
from encoderlab.methods.base import EncoderUse
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.pipeline.job_store import post
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.resources.demands import TEXT_PER_FILE_BYTE
from encoderlab.pipeline.stages.collection import (
    BYTES_PER_SHARD,
    ChosenModel,
    Collection,
    EncodeDocuments,
    GatherDocuments,
    Sheet,
)
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.pipeline.stages.indexing import Index
from encoderlab.pipeline.stages.selecting import Select

UNINDEXED = "-unindexed"  # ends the name of a run whose models have no documents yet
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


class CollectionPlanner(NamedTuple):
    """Plan what one model needs to search the documents of a task or of a further test set."""

    documents: GatherDocuments
    task: Task
    use: EncoderUse

    @property
    def shard_count(self) -> int:
        return self.task.shards or _shards(self.documents)

    def for_trial(self, trial: TrialSettings) -> Collection:
        """Return a trial's documents. With folds, each fold's model searches them in the trial."""
        if not self.use.tuned:
            return self._encoded(trial, None)
        is_later = self.shard_count > 1 and not self.task.folds
        return Collection(documents=self.documents.output, indexed_later=is_later)

    def indexes(self, run: Select, reading: InputSettings | None, dev: Path | None) -> list[Index]:
        """Plan the jobs that give these documents to each seed's model of a run.

        `reading` is for documents in another language than the run's.
        """
        first = run.trials[0]
        own = {name: getattr(first, name) for name in TrialSettings.model_fields}
        own["reading"] = first.reading.in_language_of(reading or first.reading)
        settings, jobs = TrialSettings(**own), []
        # An encoder as it is has the same vectors for each seed, and for any other task.
        is_shared = not self.use.tuned and len({x.schedule.precision for x in run.trials}) == 1
        for seed in sorted({trial.seed for trial in run.trials}):
            name = f"{slug(run.name.removesuffix(UNINDEXED))}-seed{seed}"
            model = ChosenModel(name=name, selection=run.output, seed=seed)
            job = Index(
                name=f"{self.documents.name}/{name}",
                model=model,
                method=first.method,
                settings=settings,
                collection=self._encoded(settings, None if is_shared else model),
                dev=dev,
            )
            jobs.append(post(job))
        return jobs

    def _encoded(self, trial: TrialSettings, model: ChosenModel | None) -> Collection:
        """Return the documents with the jobs that encode them, if the model has an encoder."""
        if not (checkpoint := trial.checkpoint):
            return Collection(documents=self.documents.output)
        name = model.name if model else f"{checkpoint.short_name}-len{trial.reading.seq_len}"
        count = self.shard_count
        shards = (
            EncodeDocuments(
                name=f"{self.documents.name}/{name}-shard{number + 1}",
                documents=self.documents.output,
                number=number,
                count=count,
                checkpoint=checkpoint,
                reading=trial.reading,
                document_prompt=self.use.document_prompt,
                precision=trial.schedule.precision,
                model=model,
            )
            for number in range(count)
        )
        return Collection(documents=self.documents.output, shards=list(map(post, shards)))


def _shards(job: GatherDocuments) -> int:
    """Count shards by the size of the user's files. That of a download is not known in time."""
    paths = {x.path for x in job.all_files if x.sha256}
    size = sum(x.stat().st_size * (1 if x.suffix in _PLAIN else TEXT_PER_FILE_BYTE) for x in paths)
    return min(MOST_SHARDS, max(1, math.ceil(size / BYTES_PER_SHARD)))
