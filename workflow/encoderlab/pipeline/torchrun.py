"""Start a pretraining's processes through torchrun, on one machine or on a SLURM job's nodes."""

import os
import socket
import subprocess
import sys

import torch

from encoderlab import stopping
from encoderlab.errors import InputError
from encoderlab.pipeline import job_store, torchrun_agent
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain
from encoderlab.progress import say


def launch(job: Pretrain) -> None:
    nodes, cpus = job.nodes_here(), torch.get_num_threads()
    say(f"{job.name}: starting {job.processes * nodes} processes")
    command = [sys.executable, "-P", "-m", torchrun_agent.__name__, "--rdzv-backend=c10d"]
    command += [f"--nnodes={nodes}", f"--nproc-per-node={job.processes}"]
    if nodes > 1:
        srun = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1"]
        srun += [f"--cpus-per-task={cpus}", "--kill-on-bad-exit=0"]
        command = [*srun, *command, f"--rdzv-endpoint={socket.gethostname()}:{_free_port()}"]
    else:
        command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += ["-m", "encoderlab.step", str(job_store.file_of(job))]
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


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("", 0))
        return int(probe.getsockname()[1])
