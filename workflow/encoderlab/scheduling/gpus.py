"""Giving each job GPUs of its own, and making sure that it can use them."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from encoderlab.errors import InputError
from encoderlab.plan.board import STATE
from encoderlab.progress import say

VISIBLE = "CUDA_VISIBLE_DEVICES"


def visible() -> list[str]:
    """This machine's GPUs, as CUDA_VISIBLE_DEVICES would name them. Needs no torch."""
    if VISIBLE in os.environ:
        names = [name.strip() for name in os.environ[VISIBLE].split(",")]
        return [name for name in names if name not in ("", "-1", "NoDevFiles")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return [] if done.returncode else done.stdout.split()


@contextmanager
def leased(count: int) -> Iterator[list[str]]:
    """GPUs that no other job of this folder holds. A lease ends with its process."""
    names, waiting = visible() if count else [], False
    if len(names) < count:
        raise InputError(
            f"This job was given {count} GPUs, and this machine shows {len(names)}. "
            f"Lower --resources gpu=N or the rule's gpu, or correct {VISIBLE}."
        )
    while True:
        with ExitStack() as locks:
            held: list[str] = []
            for name in names:
                if len(held) < count:
                    with suppress(Timeout):
                        locks.enter_context(FileLock(STATE / "gpus" / name, timeout=0))
                        held.append(name)
            if len(held) == count:
                yield held
                return
        if not waiting:
            say("Waiting for a GPU that another run in this folder holds")
        waiting = True
        time.sleep(1)


def verify(index: int) -> None:
    """Falling back to the CPU would hold a GPU idle for days."""
    import torch

    if torch.version.cuda is None and torch.version.hip is None:
        reason = (
            f"torch {torch.__version__} is a build for CPUs. Install the CUDA build, which "
            "envs/requirements.txt gives on Linux"
        )
    else:
        try:
            torch.ones(1, device=f"cuda:{index}").add(1).item()
            return
        except (RuntimeError, AssertionError) as error:
            reason = (
                f"torch {torch.__version__} says: {str(error).strip().splitlines()[0].rstrip('.')}"
                ". Install a build of torch that fits this GPU and its driver"
            )
    raise InputError(
        f"This job was given a GPU that it cannot use: {reason}. To work without GPUs, set "
        f"{VISIBLE} to nothing or, on a cluster, cluster.gpus to false."
    )
