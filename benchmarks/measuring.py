"""Measure a command's wall time and peak memory, and the machine's rate of matrix products."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    megabytes: int  # of all its processes together, mapped files included, shared pages once
    output: str


def measure(command: list[str], folder: Path) -> Measured:
    started, peak = time.monotonic(), 0
    with (folder / "out.txt").open("wb") as out, (folder / "log.txt").open("wb") as log:
        process = psutil.Popen(command, cwd=folder, stdout=out, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in tree))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
    if process.returncode:
        raise SystemExit(f"{subprocess.list2cmdline(command)} failed. See {folder / 'log.txt'}.")
    output = (folder / "out.txt").read_text(encoding="utf-8")
    return Measured(time.monotonic() - started, peak // 10**6, output)


def peak_gflops(size: int = 2048) -> float:
    """Return the best rate of twenty matrix products, in the precision that training takes."""
    import torch

    from encoderlab.nn import devices

    matrix = torch.randn(size, size, dtype=devices.DTYPES[devices.find("cpu").fastest])
    seconds = []
    for _ in range(20):
        started = time.perf_counter()
        torch.mm(matrix, matrix.T)
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / min(seconds) / 1e9
