"""Write the figures of a training as TensorBoard events, while it runs."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

TENSORBOARD = Path("results/tensorboard")


class Events:
    """Each attempt has a file of its own. Without a folder, nothing is written."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._name = f"events.out.tfevents.{time.time():017.6f}.{os.getpid()}"
        self._has_started = False

    def add(self, step: int, scalars: Mapping[str, float | None]) -> None:
        if not self._folder:
            return
        # Unlike torch's writer, these need no thread, and take a tenth of the time to import.
        from tensorboard.compat.proto.event_pb2 import Event, SessionLog
        from tensorboard.summary.writer.record_writer import RecordWriter

        values = [{"tag": tag, "simple_value": x} for tag, x in scalars.items() if x is not None]
        events = [Event(step=step, summary={"value": values})]
        if not self._has_started:  # TensorBoard then drops what an earlier attempt lost.
            restart = Event(step=step, session_log=SessionLog(status=SessionLog.START))
            events = [Event(file_version="brain.Event:2"), restart, *events]
            self._folder.mkdir(parents=True, exist_ok=True)
            self._has_started = True
        with (self._folder / self._name).open("ab") as file:
            for event in events:
                event.wall_time = time.time()
                RecordWriter(file).write(event.SerializeToString())
