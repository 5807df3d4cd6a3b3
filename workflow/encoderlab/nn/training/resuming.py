"""The saved state of a training, from which the same job goes on after a stop or a kill."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch

from encoderlab import files, stopping
from encoderlab.errors import InputError
from encoderlab.pipeline.job import RESUME_STATE, Job
from encoderlab.progress import say

INTERVAL = "ENCODERLAB_CHECKPOINT_SECONDS"
DEFAULT_INTERVAL = 600


class Resumer:
    def __init__(self, job: Job, capture: Callable[[], dict[str, Any]], writes: bool = True):
        """`capture` gives the state after the last whole step. Of several processes, one writes."""
        self._job, self._capture, self._writes = job, capture, writes
        self._path, self._fingerprint = job.folder / RESUME_STATE, job.fingerprint()
        self._started = self._saved = time.monotonic()
        try:
            self._interval = float(os.environ.get(INTERVAL) or DEFAULT_INTERVAL)
        except ValueError:
            raise InputError(f"{INTERVAL} is no number. Set it to seconds, such as 600.") from None

    @property
    def seconds(self) -> float:
        """Spent on this training, in earlier attempts too."""
        return time.monotonic() - self._started

    def load(self) -> dict[str, Any] | None:
        if not self._path.is_file():
            return None
        stored = torch.load(self._path, map_location="cpu", weights_only=True)
        if stored.get("fingerprint") != self._fingerprint:
            say(f"{self._job.name}: its checkpoint is from other inputs, so it starts afresh")
            return None
        self._started -= stored["seconds"]
        return dict(stored["state"])

    def save(self) -> None:
        with stopping.deferred():
            self._write()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved >= self._interval:
            self.save()

    @contextmanager
    def saving_when_stopped(self) -> Iterator[None]:
        try:
            yield
        except stopping.Stopped:
            self._write()
            raise

    def _write(self) -> None:
        if not self._writes:
            return
        stored = {"fingerprint": self._fingerprint, "seconds": self.seconds}
        with files.replacing(self._path) as scratch, scratch.open("wb") as file:
            torch.save(stored | {"state": self._capture()}, file)
        self._saved = time.monotonic()
