"""The shell function through which every rule runs its job, and the environment that it runs in."""

import hashlib
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from encoderlab import files
from encoderlab.home import HOME, PACKAGE
from encoderlab.pipeline.job_store import STATE

GPUS = "ENCODERLAB_GPUS"  # how many the job was given
SHARES = "ENCODERLAB_GPU_SHARES"  # 1 if it was given a share of one
SUBMITTED = "ENCODERLAB_SUBMITTED"  # set on a cluster's node
FORCED = "ENCODERLAB_FORCED"  # set when the user wants finished jobs run again


def prefix(conda: bool, submitted: bool) -> str:
    """Defines `step JOB LOG GPUS SHARES`. It holds the paths, so moving them changes no rule.

    The shell and tee outlast a signal, so that the job has time to save its state. A log that
    cannot be written does not fail a finished job.
    """
    python, path = ("python", _package_alone()) if conda else (sys.executable, PACKAGE.parent)
    paths = "PYTHONPATH=" + shlex.quote(str(path)) + '"${PYTHONPATH:+:$PYTHONPATH}"'
    command = f"{paths} {SUBMITTED}={'1' * submitted} {shlex.quote(python)} -P -m encoderlab.step"
    text = (
        "set -euo pipefail; trap : TERM INT; "
        f'step() {{ env {GPUS}="$3" {SHARES}="$4" {command} "$1" 2>&1 '
        """| (trap '' TERM INT; tee "$2" >&2 || true); }; """
    )
    return text.replace("{", "{{").replace("}", "}}")


def conda_file() -> Path:
    """envs/encoderlab.yaml with its requirements written out.

    Snakemake copies that file alone, and builds anew only when its text changes.
    """
    lines = []
    for line in (HOME / "envs/encoderlab.yaml").read_text(encoding="utf-8").splitlines():
        indent, _, name = line.partition("-r ")
        pins = (HOME / "envs" / name).read_text(encoding="utf-8").splitlines() if name else []
        lines += [indent + pin for pin in pins if not pin.startswith("#")] if name else [line]
    path = STATE / "envs" / _digest("\n".join(lines)) / "encoderlab.yaml"
    if not path.is_file():
        files.write_lines(path, lines)
    return path.absolute()


def _package_alone() -> Path:
    """The package's own folder may be site-packages, which would hide conda's packages."""
    folder = (STATE / "code" / _digest(str(PACKAGE))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE)
    return folder


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:10]
