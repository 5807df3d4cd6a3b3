"""Hand a job to the run's launcher, and stand in for its process until it ends."""

import json
import os
import signal
import socket
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from encoderlab.home import PACKAGE

# This variable holds the launcher's folder. Another copy of the code looks for another name.
ADDRESS = f"ENCODERLAB_LAUNCHER_{zlib.crc32(bytes(PACKAGE)):08X}"
SOCKET, READY = "socket", "ready"  # in that folder
# These rules' jobs wait while the launcher imports. Others are quicker to start by themselves.
RULES_WITH_TORCH = (
    *("encode", "encode_documents", "train", "heat", "final"),
    *("retrain", "combine", "pretrain", "pick"),
)
_ALSO_WAITING = ("index", "test", "time", "measure", "validate", "table")


def run_in_launcher() -> int | None:
    """Return the job's exit status, or None if this process must run it."""
    if not (folder := os.environ.pop(ADDRESS, None)):
        return None
    places = Path(sys.argv[1]).parts
    waits = places[places.index("jobs") + 1] in (*RULES_WITH_TORCH, *_ALSO_WAITING)
    if not (waits or Path(folder, READY).exists()):
        return None
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        try:
            connection.connect(os.path.join(folder, SOCKET))
            socket.send_fds(connection, [b"."], [0, 1, 2])
            call = {"arguments": sys.argv, "environment": dict(os.environ), "folder": os.getcwd()}
            connection.sendall(json.dumps(call).encode() + b"\n")
            worker = int(replies.readline())
        except (OSError, ValueError):  # The launcher has gone, or has declined.
            return None
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda received, _: _pass_on(worker, received))
        if status := replies.read():  # which returns once the worker has ended
            return int(status)
    print("The job's process was killed, perhaps for lack of memory.", file=sys.stderr)
    return 128 + signal.SIGKILL


def _pass_on(worker: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(worker, number)
