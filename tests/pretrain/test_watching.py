"""A pretraining's curve, events, snapshots and last good state, and a longer context."""

import math
from pathlib import Path

import pandas as pd
import pytest
import torch
import transformers
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from encoderlab.pretrain.masked_loss import MaskedLoss
from encoderlab.report.formats.csv_rows import table_scores
from encoderlab.report.plots import plots
from encoderlab.report.scored_runs import scored_runs
from encoderlab.runs.pretraining import PretrainingReport
from encoderlab.runs.results import TrialResult
from support import articles, curve, interrupted


def scalars(folder):
    events = EventAccumulator(str(Path("results/tensorboard", folder)), {"scalars": 0}).Reload()
    return {x: [(e.step, e.value) for e in events.Scalars(x)] for x in events.Tags()["scalars"]}


def test_the_curve_and_the_events_grow_as_it_trains_and_have_each_step_once(project, declare):
    job = declare()
    with interrupted(torch.optim.AdamW, "step", 9, KeyboardInterrupt):
        project.build(job)
    assert curve(job).step.max() == 8
    assert len(scalars(f"encoders/{job.key}")["loss"]) == 8
    points = pd.read_csv(project.build(job).folder / "curve.csv", index_col="step")
    events = scalars(f"encoders/{job.key}")
    assert events.keys() == {*points} >= {"learning_rate", "gradient_norm", "tokens_per_second"}
    for name, own in events.items():
        assert [step for step, _ in own] == [*points[name].dropna().index]
        assert [value for _, value in own] == pytest.approx([*points[name].dropna()], rel=1e-5)


def test_a_trial_writes_events(project, characters):
    [job] = project.study(characters).trials()
    epochs = TrialResult.read(project.build(job).output).outcome.epochs
    events = scalars(f"trials/{job.key}")
    assert [x for _, x in events["loss"]] == pytest.approx([epoch.loss for epoch in epochs])
    assert [x for _, x in events["dev/f1"]] == pytest.approx([epoch.dev["f1"] for epoch in epochs])


def test_snapshots_are_rows_and_their_scores_are_plotted_against_tokens(project, declare):
    plain = load_file(project.build(declare()).folder / "model.safetensors")
    job = project.build(declare(snapshots=3))
    torch.testing.assert_close(load_file(job.folder / "model.safetensors"), plain)
    project.study({"encoder": "e"}, {"epochs": 1}, seq_lens=16, models=["early", "m"])
    project.set(models={"early": {"encoder": "e", "snapshot": 1}}).table()
    runs = scored_runs(spec := project.planner().table("x"))
    steps = PretrainingReport.read(job.output).steps
    assert [x.own_encoder.tokens_read for x in runs] == [160 * math.ceil(steps / 4), 160 * steps]
    early, last = (x.checkpoint.built.with_name("model.safetensors") for x in project.trials())
    assert early.read_bytes() == (job.folder / "snapshots/1/model.safetensors").read_bytes()
    assert early.read_bytes() != last.read_bytes()
    assert "tokens-len16" in [x.name for x in plots(spec, runs, table_scores(spec, runs), {})]
    assert "no twin in the training text" in spec.path("html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="snapshot"):
        project.set(models={"early": {"snapshot": 4}}).planner().table("x")


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_state(
    project, declare, monkeypatch
):
    job, forward, steps = declare(), MaskedLoss.forward, []

    def failing(self, *arrays):
        steps.extend([None] * self.training)
        return forward(self, *arrays) * (math.nan if len(steps) > 10 else 1)

    monkeypatch.setattr(MaskedLoss, "forward", failing)
    with pytest.raises(InputError, match=r"diverged at step 11. The encoder of step 10 is in"):
        project.build(job)
    monkeypatch.setattr(MaskedLoss, "forward", forward)
    assert not job.is_finished()
    project.set(
        encoders={"f": {"base": str(job.folder / "last-good"), "corpora": "c", "block": 32}}
    )
    folder = project.build(project.planner().pretrained(PublishEncoder, "f")).folder
    assert pd.read_csv(folder / "curve.csv").held_out_loss[0] == pytest.approx(
        curve(job).held_out_loss.dropna().iloc[-1], abs=0.02
    )


@pytest.mark.slow
def test_a_rotary_encoder_is_continued_at_8192_tokens(project, declare):
    declare(architecture="modernbert")
    project.write("long.txt", "\n".join(articles(40)))
    keys = {"base": "e", "corpora": "long", "block": 8192, "batch_size": 1, "rope_theta": 5e5}
    project.set(corpora={"long": {"files": "long.txt"}}, encoders={"f": keys})
    folder = project.build(project.planner().pretrained(PublishEncoder, "f")).folder
    config = transformers.AutoConfig.from_pretrained(folder)
    assert config.rope_parameters["full_attention"]["rope_theta"] == 5e5
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert len(tokenizer("phở " * 9000, truncation=True)["input_ids"]) == 8192
    assert PretrainingReport.read(folder / "report.json").tokens_read() == 8192
    declare(architecture="roberta")
    with pytest.raises(InputError, match="only an encoder with rotary positions"):
        project.build(project.planner().pretrained(PublishEncoder, "f"))
