"""Local jobs are forks of one launcher, and behave as processes of their own would."""

import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from support import Project, wait_for

TABLE = "results/tables/x.csv"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it forks")]


def family(run, word):
    """The run's processes of Python that have this word in their command, the oldest first."""
    every = sorted(psutil.Process(run.pid).children(recursive=True), key=psutil.Process.create_time)
    return [x for x in every if "python" in x.name() and word in " ".join(x.cmdline())]


def test_a_launcher_changes_no_result_and_leaves_nothing_behind(
    tmp_path, tmp_path_factory, frozen, tiny_bert
):
    scratch, found = tmp_path_factory.mktemp("t"), []
    for switch in "01":
        project = Project(tmp_path / switch).study(frozen, {"epochs": 1}, models=["m", "tuned"])
        project.set(models={"tuned": {"encoder": str(tiny_bert)}})
        project.snakemake(TABLE, env={"ENCODERLAB_LAUNCHER": switch, "TMPDIR": str(scratch)})
        found.append(project.products())
    assert found[0] == found[1]
    wait_for(lambda: not list(scratch.glob("encoderlab-*")))


@pytest.mark.parametrize("victim", ["client", "worker"])
def test_a_job_ends_with_either_of_its_processes(project, characters, victim):
    [job] = project.study(characters, {"epochs": 500, "batch_size": 1}).trials()
    project.supply(job)
    with project.started(job.output) as run:
        wait_for(lambda: "epoch 1," in project.output(), run)
        [client], [launcher, worker] = family(run, "jobs/train"), family(run, "launcher")
        assert "libtorch" not in Path(f"/proc/{client.pid}/maps").read_text()
        os.kill({"client": client, "worker": worker}[victim].pid, signal.SIGKILL)
        assert run.wait()
        wait_for(lambda: has_ended(worker) and has_ended(launcher))
    assert ("was killed" in job.log.read_text()) == (victim == "worker")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
