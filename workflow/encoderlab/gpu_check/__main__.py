"""Check training on this machine's GPU against its CPU, time it, and write one report."""

import argparse
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from encoderlab.gpu_check import report
from encoderlab.gpu_check.parts import MACHINE, PARTS, Figures, Part, Result
from encoderlab.home import PACKAGE
from encoderlab.pipeline.resources import nvidia

SECONDS = 465  # for all parts, so that the whole command stays within eight minutes
SECONDS_FOR_TIMINGS = 200  # the share of SECONDS that is reserved for the timings
LEAST_SECONDS = 10  # a part is skipped if less time is left


class Worker:
    """A subprocess runs the parts, so that a GPU crash or hang does not end the whole check."""

    def __init__(self, folder: str, log: IO[bytes], size: str | None) -> None:
        self._command = [sys.executable, "-P", "-m", "encoderlab.gpu_check.worker", size or ""]
        self._folder, self._log = folder, log
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, part: Part, known: Figures, seconds: float) -> Result:
        if part.uses_trainer:
            self.stop()
        process = self._process = self._process or subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            cwd=self._folder,
            env=_environment(),
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps([part, known]).encode() + b"\n")
        if not select.select([process.stdout], [], [], seconds)[0]:
            was_cut_short = seconds < part.seconds or part.uses_trainer
            self.stop()
            text = f"It had not finished after {seconds:.0f} s."
            return Result("skipped" if was_cut_short else "failed", text)
        if line := process.stdout.readline():
            result = Result(**json.loads(line))
        else:
            result = Result("failed", f"Its process ended with status {process.wait()}.")
        if result.status == "failed":
            self.stop()  # after some errors, every later CUDA call fails too
        return result

    def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.communicate()
        self._process = None


def _environment() -> dict[str, str]:
    """Return an offline environment with one visible GPU, since `Trainer` would use them all."""
    paths = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    settings = dict(os.environ, PYTHONPATH=paths, HF_HUB_OFFLINE="1")
    kind, _, index = settings.get("ENCODERLAB_DEVICE", "").partition(":")
    if kind == "cuda":
        settings["ENCODERLAB_DEVICE"] = kind
    if not index and nvidia.visible() is None:  # Setting the variable would imply a GPU.
        return settings
    number = int(index) if index.isdigit() else 0
    visible = settings.get("CUDA_VISIBLE_DEVICES")
    chosen = [str(number)] if visible is None else visible.split(",")[number : number + 1]
    return settings | {"CUDA_VISIBLE_DEVICES": "".join(chosen)}


def results(parts: Sequence[Part], worker: Worker) -> Iterator[tuple[Part, Result]]:
    """Run each part in the time that is left. Later parts are given the machine's figures."""
    deadline = time.monotonic() + SECONDS
    known: Figures = {}
    for part in parts:
        started = time.monotonic()
        left = deadline - started - (0 if part.is_timing else SECONDS_FOR_TIMINGS)
        if left < LEAST_SECONDS:
            result = Result("skipped", "No time was left. Run it alone, with `--only`.")
        else:
            result = worker.run(part, known, min(left, part.seconds))
        result.seconds = time.monotonic() - started
        if part is MACHINE:
            known = result.figures
        yield part, result
        if part is MACHINE and result.status == "failed":
            return  # the other parts cannot test this GPU either


def main() -> None:
    parser = argparse.ArgumentParser("python -m encoderlab.gpu_check", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("results/check-gpu.md"))
    parser.add_argument(
        "--only", nargs="+", metavar="WORD", help="run parts with WORD in the title"
    )
    parser.add_argument("--size", choices=["base", "miniature"], help="default: base on a GPU")
    options = parser.parse_args()
    words = [word.lower() for word in options.only or [""]]
    parts = [part for part in PARTS[1:] if any(word in part.title.lower() for word in words)]
    if not parts:
        parser.error(f"no part has such a title. They are: {'; '.join(p.title for p in PARTS)}")
    options.output.parent.mkdir(parents=True, exist_ok=True)
    done: dict[Part, Result] = {}
    log_path = options.output.with_suffix(".log")
    with TemporaryDirectory(prefix="check-gpu-") as folder, log_path.open("wb") as log:
        worker = Worker(folder, log, options.size)
        try:
            for part, result in results([MACHINE, *parts], worker):
                done[part] = result
                print(f"{part.title}: {result.status}. {result.text}", flush=True)
                options.output.write_text("\n".join(report.lines(done)) + "\n", encoding="utf-8")
        finally:
            worker.stop()
    print(f"\n{report.summary(done)} See {options.output}, and {log_path} for any traceback.")
    statuses = {result.status for part, result in done.items() if part is not MACHINE}
    sys.exit(done[MACHINE].status != "passed" or "failed" in statuses or "passed" not in statuses)


if __name__ == "__main__":
    main()
