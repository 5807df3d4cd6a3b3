"""After an upgrade, read an encoder's files again, and see whether its stored runs still hold.

A run stays if its provenance lists all of those files, and its model has the conventions that they
give now. Otherwise its trials are a new edition, with folders of their own.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from encoderlab.downloads import hub_models
from encoderlab.encoders import traits
from encoderlab.encoders.conventions import Conventions
from encoderlab.encoders.encoder_files import EncoderFiles
from encoderlab.encoders.model_cards import CARD
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.methods.base import EncoderUse
from encoderlab.models.base import DESCRIPTION
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import short_hash
from encoderlab.pipeline.stages.downloading import FetchEncoder
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.progress import say
from encoderlab.runs.provenance import Provenance, source_digest
from encoderlab.runs.results import MODEL, PROVENANCE, RunProvenance, TrialResult

_PLAIN = EncoderUse()


class _Reading(Record):
    """This is what the running code finds in an encoder's files."""

    files: list[str] = []  # of a Hub model
    conventions: Conventions | None = None  # none if they are refused


def relisted(fetch: FetchEncoder) -> FetchEncoder:
    """Have a download pin its commit again, if other code has listed only some of its files."""
    if fetch.is_finished() and not fetch.is_by_this_code():
        with suppress(ValueError):  # A damaged record is for its readers to report.
            stored = EncoderFiles.read(fetch.output)
            if (today := _reading(stored)) and _lacks_files(stored, today):
                return fetch.changed(repin=stored.revision)
    return fetch


def has_misread(run: Select) -> bool:
    """Tell whether a run, or a trial of it, has read its encoder otherwise than this code."""
    trial = run.trials[0]
    if not (planned := trial.checkpoint):
        return False
    for origin, model in _stored(run):
        if origin.code.sha256 == source_digest() or not origin.encoder:
            continue
        checkpoint = origin.encoder if planned.hub else planned
        if not (today := _reading(checkpoint, trial.encoder_use, trial.reading.prompt)):
            continue
        if _lacks_files(checkpoint, today) or not today.conventions:
            return True
        saved = traits.read_json(model)  # Up to format 3, it did not record its conventions.
        if saved and not today.conventions.agree_with(
            saved.get("conventions") if saved["format"] > 3 else None
        ):
            return True
    return False


def _stored(run: Select) -> Iterator[tuple[Provenance, Path]]:
    """Yield the provenance and the model's file of a finished run, or else of its trials."""
    with suppress(ValueError):  # as above
        if run.is_finished():
            trials = RunProvenance.read(run.folder / PROVENANCE).trials
            origins = {origin.code.sha256: origin for origin in trials}.values()
            models = sorted(run.folder.glob(f"*/{MODEL}/{DESCRIPTION}"))
            yield from ((origin, model) for origin in origins for model in models)
            return
        for trial in (trial for trial in run.trials if trial.is_finished()):
            yield TrialResult.read(trial.output).provenance, trial.folder / MODEL / DESCRIPTION


def _lacks_files(stored: EncoderFiles, today: _Reading) -> bool:
    """Tell whether a listing is short. The files that only pooling needs are added on demand."""
    return any("/" not in name and name not in [*stored.files, CARD] for name in today.files)


def _reading(
    checkpoint: EncoderFiles, use: EncoderUse = _PLAIN, prompt: str | None = None
) -> _Reading | None:
    """Read an encoder's files, or return None if they cannot be had.

    The answer is remembered, since reaching it may ask the Hub and import transformers.
    """
    key = short_hash([source_digest(), checkpoint.model_dump(mode="json"), use, prompt])
    memo = job_store.STATE / "editions" / f"encoder-{key}.json"
    if not memo.is_file():
        if not (found := _files(checkpoint)):
            return None
        (folder, names), conventions = found, None
        with suppress(InputError):
            conventions = use.conventions(folder, checkpoint, prompt)
        _Reading(files=names, conventions=conventions).write(memo)
    return _Reading.read(memo)


def _files(checkpoint: EncoderFiles) -> tuple[Path, list[str]] | None:
    if checkpoint.hub:
        return _on_hub(checkpoint.hub, checkpoint.revision)
    folder = checkpoint.built.parent if checkpoint.built else checkpoint.folder
    return (folder, []) if folder and (folder / "config.json").is_file() else None


@cache
def _on_hub(name: str, revision: str | None) -> tuple[Path, list[str]] | None:
    """Fetch a Hub model's settings without its weights, and list the files that it would pin."""
    try:
        return hub_models.without_weights(EncoderFiles(hub=name, revision=revision))
    except InputError:
        say(f"{name}: the Hub does not answer, so its stored runs are checked another time")
        return None
