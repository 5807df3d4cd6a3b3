"""Stops, kills and a full disk change no result."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from encoderlab.kinds.base import Kind
from encoderlab.nn.network import Network
from encoderlab.pipeline import job_store
from encoderlab.pretrain import masked_lm
from encoderlab.runs import resuming
from support import (
    HOME,
    Project,
    curve,
    interrupted,
    pretrained,
    require,
    reviews,
    wait_for,
)

TABLE = "results/tables/x.csv"
KILLS = int(os.environ.get("ENCODERLAB_TEST_KILLS", 4))

pytestmark = pytest.mark.slow


def rebuilt(project, job, name):
    """The file of an uninterrupted job, which is then deleted."""
    content = (project.build(job).folder / name).read_bytes()
    shutil.rmtree(job.folder)
    return content


@pytest.mark.parametrize(
    ("owner", "name", "call", "resumed"),
    [
        (Network, "forward_loss", 9, "epoch 1 and 2 steps"),
        (torch.optim.AdamW, "step", 9, "epoch 1 and 3 steps"),
        (Kind, "score", 2, "epoch 1 and 6 steps"),
    ],
    ids=["in a pass", "in an update", "on dev"],
)
def test_a_stopped_trial_goes_on_from_its_step(
    project, tiny_bert, capsys, owner, name, call, resumed
):
    [job] = project.study({"encoder": str(tiny_bert)}).trials()
    expected = rebuilt(project, job, "model/weights.safetensors")
    with interrupted(owner, name, call):
        project.build(job)
    assert (project.build(job).folder / "model/weights.safetensors").read_bytes() == expected
    assert f"resuming after {resumed}" in capsys.readouterr().err


def test_a_trial_that_is_stopped_while_saving_finishes_first(project, tiny_bert):
    [job] = project.study({"encoder": str(tiny_bert)}).trials()
    expected = rebuilt(project, job, "model/weights.safetensors")
    with interrupted(Network, "save", 1):
        project.build(job)
    assert job.is_finished()
    assert (job.folder / "model/weights.safetensors").read_bytes() == expected


def test_checkpoints_go_by_the_clock_and_not_by_epochs(project, characters, monkeypatch):
    written, now, real = [], [0.0], Kind.score

    def slow_dev(*arguments):
        now[0] += 250
        return real(*arguments)

    monkeypatch.setattr(resuming, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(Kind, "score", slow_dev)
    monkeypatch.setattr(torch, "save", lambda *_: written.append(now[0]))
    project.build(project.study(characters, {"epochs": 7}).trials()[0])
    assert written == [750, 1500]


def test_a_killed_trial_goes_on_from_its_periodic_checkpoint(
    project, characters, monkeypatch, capsys
):
    [job] = project.study(characters).trials()
    expected = rebuilt(project, job, "model/weights.safetensors")
    monkeypatch.setenv(resuming.INTERVAL, "0")
    with interrupted(Network, "forward_loss", 4, MemoryError):
        project.build(job)
    assert (project.build(job).folder / "model/weights.safetensors").read_bytes() == expected
    assert "resuming after epoch 0 and 3 steps" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("owner", "name", "call", "step"),
    [(torch.optim.AdamW, "step", 5, 5), (masked_lm.MaskedLoss, "forward", 1, 0)],
    ids=["in an update", "while measuring"],
)
def test_stopped_pretraining_goes_on_from_its_step(
    project, declare, capsys, owner, name, call, step
):
    job = project.build(declare())
    expected = pretrained(job)
    shutil.rmtree(job.folder)
    with interrupted(owner, name, call):
        project.build(job)
    project.build(job)
    assert pretrained(job) == expected
    assert f"resuming after step {step}\n" in capsys.readouterr().err


def test_a_checkpoint_of_other_settings_is_never_resumed(project, characters, capsys):
    job, other = project.study(characters, {"learning_rates": [0.01, 0.02]}).trials()
    expected = rebuilt(project, job, "model/weights.safetensors")
    with interrupted(Network, "forward_loss", 9):
        project.build(other)
    shutil.copytree(other.folder, job.folder)
    assert (project.build(job).folder / "model/weights.safetensors").read_bytes() == expected
    assert "its checkpoint is from other inputs" in capsys.readouterr().err


def test_state_from_other_data_is_never_resumed(project, frozen, capsys):
    [job] = project.study(frozen).trials()
    with interrupted(Network, "forward_loss", 9):
        project.build(job)
    lines = job.train.read_bytes().splitlines(keepends=True)
    job.train.write_bytes(b"".join(reversed(lines)))
    encode = job.features["train"]
    before = len(list(encode.shared.folder.glob("*.f16")))
    assert len(list(project.build(encode).shared.folder.glob("*.f16"))) == 2 * before
    project.build(job)
    assert "resuming" not in capsys.readouterr().err


def test_sigterm_to_a_whole_run_saves_its_step(project, characters):
    [job] = project.study(characters, {"epochs": 10, "batch_size": 1}).trials()
    expected = rebuilt(project, job, "model/weights.safetensors")
    with project.started(job.output, "--set-threads", "train=1") as run:
        wait_for(lambda: "epoch 1," in project.output(), run)
        os.killpg(run.pid, signal.SIGTERM)
        assert run.wait()
    assert "Stopped by a signal" in job.log.read_text()
    assert "Traceback" not in project.output()
    assert (project.build(job).folder / "model/weights.safetensors").read_bytes() == expected


def test_two_processes_stop_together_and_go_on(project, declare):
    job = project.build(declare(epochs=8, dropout=0, learning_rate=1e-3))
    expected = curve(job)
    shutil.rmtree(job.folder)
    declare(processes=2)
    env = {"GLOO_SOCKET_IFNAME": "lo"}
    with project.started(job.output, env=env) as run:
        wait_for(lambda: "held-out loss" in project.output(), run)
        os.killpg(run.pid, signal.SIGTERM)
        assert run.wait()
    saved = torch.load(job.folder / "checkpoint.pt")["state"]
    assert 0 < len(saved["losses"]) < expected["step"].max()
    resumed = curve(project.build(job))
    pd.testing.assert_frame_equal(resumed, expected, atol=1e-3, rtol=0)


def test_a_training_whose_outputs_were_taken_away_is_not_repeated(project, characters):
    [job] = project.study(characters).trials()
    expected = project.build(job).output.read_bytes()
    job.output.unlink()
    assert "epoch 1," not in project.snakemake(job.output)
    assert job.output.read_bytes() == expected
    assert "epoch 1," in project.snakemake(job.output, "--force")


def test_a_second_process_waits_and_does_not_train_again(project, characters):
    [job] = project.study(characters).trials()
    project.supply(job)
    command = [sys.executable, "-m", "encoderlab.step", job_store.path_of(type(job), job.key)]
    env = os.environ | {"PYTHONPATH": str(HOME / "workflow")}
    twins = [subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) for _ in "ab"]
    output = "".join(twin.communicate()[1] for twin in twins)
    assert [twin.returncode for twin in twins] == [0, 0]
    assert (output.count("waiting for another process"), output.count("epoch 1,")) == (1, 1)


def both_studies(project):
    """Pretrains a tiny encoder on the task's text, caches its features and trains a head."""
    sizes = {"layers": 1, "width": 32, "heads": 2, "block": 24, "batch_size": 2, "epochs": 8}
    model = {"encoder": "e", "frozen": True, "context": "bilstm", "hidden": 16, "output": "crf"}
    project.study(model, {"epochs": 6, "batch_size": 2}, seq_lens=[16], split="dev")
    project.write("reviews.jsonl", reviews(100))
    return project.set(
        tokenizers={"k": {"entries": 80}}, encoders={"e": {"tokenizer": "k", **sizes}}
    )


def test_kills_at_random_moments_change_no_result(tmp_path):
    clean = both_studies(Project(tmp_path / "clean"))
    started = time.monotonic()
    clean.snakemake(TABLE)
    seconds, rng = time.monotonic() - started, random.Random(0)
    killed, env = both_studies(Project(tmp_path / "玛瑙 寺")), {resuming.INTERVAL: "0.2"}
    seen = SimpleNamespace(kills=0, output="")
    while seen.kills < KILLS:
        with killed.started(TABLE, env=env) as run:
            # Half of the kills fall anywhere, and half where a training is under way.
            if seen.kills % 2:
                wait_for(lambda: "% " in killed.output().replace("%,", "% ") or run.poll() == 0)
            with suppress(subprocess.TimeoutExpired):
                run.wait(rng.uniform(0, 0.5 if seen.kills % 2 else seconds / 4))
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
                seen.kills += 1
        seen.output += killed.output()
        if run.returncode != -signal.SIGKILL:  # it ended before its kill, so it starts over
            assert (run.returncode, killed.products()) == (0, clean.products()), killed.output()
            shutil.rmtree(killed.folder / "results")
    seen.output += killed.snakemake(TABLE, env=env)
    assert killed.products() == clean.products()
    assert re.search("resuming after", seen.output)
    assert len(clean.products()) == 6
    assert not [p for p in killed.leftovers() if p.stat().st_size > 10_000]


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(project, tiny_bert, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    probe = shutil.which("unshare") and subprocess.run([*private, "true"]).returncode == 0
    require(probe, "A small disk needs unshare and user namespaces")
    project.study({"encoder": str(tiny_bert)}, seq_lens=[16], split="dev")
    [job] = project.trials()
    expected = (project.build(job).folder / "model/weights.safetensors").read_bytes()
    shutil.rmtree(job.folder)
    script = """set -e; cp -a results ready; mount -t tmpfs -o size=200k disk results
        cp -a ready/. results; if "$@" >full.log 2>&1; then exit 1; fi
        mount -o remount,size=50m results; "$@"; cp -a results done"""
    command = project.command(TABLE, "--set-threads", "train=1")
    subprocess.run([*private, "sh", "-c", script, "sh", *command], check=True)
    full = (tmp_path / "full.log").read_text()
    assert "Error: The disk or your quota is full" in full
    assert "Traceback" not in full
    assert next(tmp_path.glob("done/runs/**/weights.safetensors")).read_bytes() == expected
