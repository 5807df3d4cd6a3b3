"""Starting a pretraining's processes through torchrun, on one machine or on a SLURM job's nodes."""

import os
import socket
import subprocess
import sys

import torch

from encoderlab import stopping
from encoderlab.errors import InputError
from encoderlab.plan import board
from encoderlab.plan.pretrain_jobs import Pretrain
from encoderlab.progress import say


def is_needed(job: Pretrain) -> bool:
    return job.processes * _nodes(job) > 1 and "LOCAL_RANK" not in os.environ


def launch(job: Pretrain) -> None:
    nodes, cpus = _nodes(job), torch.get_num_threads()
    say(f"{job.name}: starting {job.processes * nodes} processes")
    command = [sys.executable, "-P", "-m", "torch.distributed.run", "--rdzv-backend=c10d"]
    command += [f"--nnodes={nodes}", f"--nproc-per-node={job.processes}"]
    if nodes > 1:
        srun = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
        srun += [f"--cpus-per-task={cpus}", "--kill-on-bad-exit=0"]
        command = [*srun, *command, f"--rdzv-endpoint={socket.gethostname()}:{_free_port()}"]
    else:
        command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += ["-m", "encoderlab.step", str(board.path_of(Pretrain, job.key))]
    threads = str(max(1, cpus // job.processes))
    process = subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": threads})
    try:
        process.wait()
    except stopping.Stopped:
        if nodes == 1:  # SLURM signals a step itself, and srun would answer by killing it
            process.terminate()
        process.wait()
        raise
    if process.returncode:
        raise InputError(f"encoders.{job.name}: a process failed or was stopped. See above.")


def _nodes(job: Pretrain) -> int:
    return job.nodes if "SLURM_JOB_ID" in os.environ else 1


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])
