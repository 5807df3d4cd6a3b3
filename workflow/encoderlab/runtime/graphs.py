"""Run a saved ONNX graph on the CPU, on one batch or on many side by side."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import onnxruntime
from numpy.typing import NDArray

from encoderlab.encoders.windowing import Floats
from encoderlab.errors import InputError, first_line

Item = TypeVar("Item")
Result = TypeVar("Result")

_SLOW_FUSIONS = ["SkipLayerNormFusion"]  # That kernel takes five times as long as its two parts.

onnxruntime.disable_telemetry_events()  # On Windows, the variable is not enough.


@cache
def threads() -> int:
    """Return the cores that this process may use, or the number that torch would be told."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterable[Result]:
    if len(items) < 2 or threads() == 1:
        return map(function, items)
    return _pool(os.getpid()).map(function, items)


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """Return this process's threads. A forked process does not have those of its parent."""
    return ThreadPoolExecutor(threads())


class Graph:
    """A graph has named inputs and a list of outputs. Its file is read on first use."""

    def __init__(self, path: Path) -> None:
        self._path, self._sessions, self._loading = path, dict[int, Any](), Lock()

    def __call__(self, arrays: Mapping[str, NDArray[Any]], cores: int = 1) -> list[Floats]:
        """Run the graph. Threads that share a small pass wait for each other, so it takes one."""
        with self._loading:
            if cores not in self._sessions:
                self._sessions[cores] = self._session(cores)
        return list(self._sessions[cores].run(None, arrays))

    def _session(self, cores: int) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = cores, 4
        options.enable_mem_pattern = False  # It would keep a plan for each shape of a batch.
        options.add_session_config_entry("session.force_spinning_stop", "1")  # between passes
        try:
            return onnxruntime.InferenceSession(
                self._path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS
            )
        except Exception as error:  # Its errors share no base class.
            reason = first_line(error)
            raise InputError(f"{self._path} does not load ({reason}). Copy it again.") from None
