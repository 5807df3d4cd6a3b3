"""Fetching again what was deleted since its download, while there is still a network."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from encoderlab.errors import InputError
from encoderlab.pipeline import job_store
from encoderlab.pipeline.stages.downloading import Fetch, FetchCorpus, FetchEncoder

_KINDS = (Fetch, FetchEncoder, FetchCorpus)


def restore(inputs: Iterable[str]) -> None:
    """`inputs` are those of the jobs that will run. Imports are late, since they are slow."""
    for path in sorted(set(map(Path, inputs))):
        if not (path.is_file() and any(path.is_relative_to(kind.AREA) for kind in _KINDS)):
            continue
        match job := job_store.writer_of(path):
            case Fetch():
                from encoderlab.downloads import pinned_files

                pinned_files.obtain(job)
            case FetchEncoder():
                from encoderlab.downloads import hub_models

                hub_models.folder_of(pinned := hub_models.pinned(job.checkpoint))
                with suppress(InputError):  # a job that needs these files says so itself
                    hub_models.folder_of(hub_models.with_pooling_files(pinned))
            case FetchCorpus():
                from encoderlab.downloads import hub_corpora

                hub_corpora.restore(job)
