"""Run one planned job in this process, under its lock and on the GPUs that it has leased."""

import argparse
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from encoderlab import files, stopping
from encoderlab.errors import explain
from encoderlab.nn.fast_cpu import memory
from encoderlab.pipeline import attempts, job_store, kept_outputs
from encoderlab.pipeline.job import SIGNATURE, Correctable, Job, NamedJob
from encoderlab.pipeline.resources import gpus, leases
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.pipeline.stages.training import Trial
from encoderlab.progress import say
from encoderlab.runs.provenance import source_digest


def run(job: Job) -> None:
    """Do a job's work in this process, and record which code and which plan wrote it."""
    if isinstance(job, NamedJob):
        job.stamp.unlink(missing_ok=True)
    for own in filter(None, [job, job.on_behalf_of()]):
        if isinstance(own, Correctable | Select):
            files.write_lines(own.folder / SIGNATURE, ["Follows its encoder's own conventions."])
    if isinstance(job, Pretrain) and job.needs_torchrun():
        from encoderlab.pipeline import torchrun  # It imports torch.

        torchrun.launch(job)
    else:
        job.run()
    files.write_lines(job.code_stamp, [source_digest()], durable=False)
    if isinstance(job, NamedJob):
        files.write_lines(job.stamp, [job.key])


def main() -> None:
    """Run the job that the command line names, and report a user's mistake without a traceback."""
    parser = argparse.ArgumentParser(prog="python -m encoderlab.step", description=__doc__)
    parser.add_argument("job", type=Path, help=f"a file under {job_store.JOBS}")
    parser.add_argument("--gpus", type=int, help="lease this many whole GPUs, and hide the others")
    parser.add_argument("--gpu-shares", type=int, default=0, help="1 leases a share of one GPU")
    parser.add_argument("--submitted", action="store_true", help="work offline, on SLURM's GPUs")
    options = parser.parse_args()
    try:
        stopping.install_signal_handlers()
        memory.tune()
        job = job_store.read(options.job)
        if tunes_transformer(job):
            memory.use_huge_pages()
        if "LOCAL_RANK" in os.environ:  # the process that started torchrun holds the locks
            if gpus.requested() == "cuda":
                gpus.verify(int(os.environ["LOCAL_RANK"]))
            run(job)
        else:
            _run_once(job, options)
    except stopping.Stopped:
        say("Stopped by a signal. Run the same command to go on.")
        sys.exit(128 + signal.SIGTERM)
    except Exception as error:
        if (message := explain(error)) is None:
            raise
        sys.exit(f"Error: {message}")


def tunes_transformer(job: Job) -> bool:
    trial = job.on_behalf_of() or job
    return isinstance(trial, Trial) and trial.encoder_use.tuned


def _run_once(job: Job, options: argparse.Namespace) -> None:
    """Run a job under its lock, unless an earlier or a concurrent process has finished it."""
    with attempts.attempt(job) as has_work:
        if kept_outputs.recover(job):
            say(f"{job.name}: it had already finished")
        elif has_work or isinstance(job, NamedJob):
            files.remove_scratch(job.folder)
            devices = _devices(job, options.gpus, options.gpu_shares, options.submitted)
            # A trial's own job also locks before it waits for a GPU, so neither blocks the other.
            lock = attempts.attempt(other) if (other := job.on_behalf_of()) else nullcontext()
            with lock, nullcontext() if options.gpus is None else devices:
                run(job)


@contextmanager
def _devices(job: Job, whole: int, shares: int, submitted: bool) -> Iterator[None]:
    """Keep a job to its GPUs, and offline on a cluster, before torch and the Hub's client load."""
    if submitted:
        os.environ["HF_HUB_OFFLINE"] = "1"
    count = 0 if gpus.requested() == gpus.SIMULATED else whole or min(1, shares)
    with nullcontext(None) if submitted and count else leases.leased(count, not whole) as names:
        gpus.use(names)
        if count and not (isinstance(job, Pretrain) and job.needs_torchrun()):
            gpus.verify(0)
        yield
