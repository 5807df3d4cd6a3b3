"""Tell from a stored run's records which splits it has read."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.runs.provenance import source_digest
from encoderlab.runs.results import PROVENANCE, SCORES, Evaluation, RunProvenance


class DataRead(NamedTuple):
    splits: dict[SplitName, str]  # the SHA-256 of each
    by_other_code: bool


def checksums(run: Path) -> DataRead:
    """Return what a run has read. One that is unfinished or damaged has read nothing."""
    with suppress(FileNotFoundError, ValueError):
        trials = RunProvenance.read(run / PROVENANCE).trials
        found = {split: trials[0].data[split] for split in SPLITS[:2] if split in trials[0].data}
        for path in run.glob(f"*/{SCORES}"):
            found["test"] = Evaluation.read(path).data
        return DataRead(found, any(trial.code.sha256 != source_digest() for trial in trials))
    return DataRead({}, False)
