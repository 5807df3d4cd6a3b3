"""Every kind of model on a second device. test_devices.py runs this in a process of its own."""

import shutil
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
import safetensors.torch
import torch
import transformers
from torch.optim.optimizer import register_optimizer_step_post_hook

import encoderlab
import generated
from encoderlab.errors import explain
from encoderlab.nn import devices, micro_batches
from encoderlab.nn.output_layers import CRFOutput
from encoderlab.nn.pretrained.transformer import Transformer
from encoderlab.pretrain.blocks import Blocks
from encoderlab.runs.results import TrialResult
from families import checkpoint, labelled, sentence_encoder
from support import (
    bare,
    cli,
    curve,
    interrupted,
    jsonl,
    repeats_the_test,
    reviews,
)

DEVICE = devices.find("simulated")
WEIGHTS = "model/weights.safetensors"
# The encoder, the kind of task, and the layers.
MODELS = {
    "characters": ("characters", "spans", {"context": "bilstm", "output": "crf"}),
    "vectors": ("v", "aspects", {"context": "bigru"}),
    "frozen": ("bert", "spans", {"frozen": True, "context": "cnn-lstm"}),
    "targets": (
        "bert",
        "spans",
        {"frozen": True, "context": "self-attention", "output": "targets", "lookup": True},
    ),
    "whole spans": ("bert", "spans", {"frozen": True, "output": "spans"}),
    "tuned spans": ("bert", "spans", {}),
    "tuned pairs": ("bert", "pairs", {}),
    "frozen sentences": ("sentence", "labels", {"frozen": True}),
    "tuned sentences": ("sentence", "labels", {}),
    "modernbert": ("modernbert", "labels", {}),
    "decoder": ("llama", "pairs", {}),
    "t5": ("t5", "spans", {"output": "crf"}),
    "multilabel": ("bert", "multilabel", {}),
    "regression": ("bert", "regression", {}),
    "tags": ("characters", "tags", {"context": "bilstm", "output": "crf"}),
    "qa": ("bert", "qa", {}),
}


def study(project, tiny_bert, name, **recipe):
    encoder, kind, layers = MODELS[name]
    if encoder == "sentence":
        encoder = sentence_encoder(tiny_bert, dense="Tanh")
    elif encoder not in ("characters", "v"):
        encoder = tiny_bert if encoder == "bert" else checkpoint(encoder, tiny_bert)
    project.set(vectors={"v": {"dimensions": 8, "min_count": 1}})
    usual = {"epochs": 2, "batch_size": 11, "learning_rates": 0.003, "precision": "auto"}
    project.study({"encoder": str(encoder), **layers}, usual | recipe, seq_lens=16)
    if kind == "aspects":
        rows = [{"text": row["text"], "aspects": {row["target"]: "good"}} for row in reviews(60)]
        project.task(kind=kind).write("reviews.jsonl", rows)
    elif kind in generated.ROWS:
        generated.declare(project, kind, 60)
    elif kind != "spans":
        labelled(project, pairs=kind == "pairs")
    return project.trials()[0]


@contextmanager
def waits_in_steps(machine):
    """Yields a list that gets the number of waits between each step and the next."""
    totals, between = [], []
    with register_optimizer_step_post_hook(lambda *_: totals.append(len(machine.waits))):
        yield between
    between += [later - earlier for earlier, later in pairwise(totals)]


def losses(job):
    return [epoch.loss for epoch in job.outcome().epochs]


def test_it_refuses_what_a_gpu_refuses():
    there, here = DEVICE.send(torch.ones(3)), torch.ones(3)
    for wrong, error in [
        (lambda: there + here, "two devices"),
        (lambda: here[there.long()], "two devices"),
        (lambda: torch.cat([there, here]), "two devices"),
        (there.numpy, "no array"),
        (there.double, "no float64"),
    ]:
        with pytest.raises((RuntimeError, TypeError), match=error):
            wrong()


def test_it_counts_each_kind_of_wait(machine):
    there = DEVICE.send(torch.ones(3))
    assert (there * torch.tensor(2))[DEVICE.send(torch.arange(2))].shape == (2,)
    assert machine.waits == []
    for count, wait in enumerate(
        [
            there.sum().item,
            there.tolist,
            there.cpu,
            there.nonzero,
            lambda: bool(there.all()),
            lambda: there[there > 0],
            lambda: there[torch.arange(2)],
            lambda: torch.ones(3).to(DEVICE.place),
        ],
        1,
    ):
        wait()
        assert len(machine.waits) == count


@pytest.mark.parametrize("name", MODELS)
def test_each_model_trains_resumes_predicts_and_exports(project, tiny_bert, machine, capsys, name):
    job = project.supply(study(project, tiny_bert, name))
    with waits_in_steps(machine) as waits:
        expected = (project.build(job).folder / WEIGHTS).read_bytes()
    assert waits[:3] == [1, 0, 0]
    assert "Simulated device" in TrialResult.read(job.output).provenance.hardware
    shutil.rmtree(job.folder)
    with interrupted(torch.optim.AdamW, "step", len(waits)):
        project.build(job)
    run = project.table()[0]["run"]
    assert "resuming after epoch 1 and" in capsys.readouterr().err
    assert Path(run, "seed0", WEIGHTS).read_bytes() == expected

    examples = project.prepare()[0]["test"]
    parts = [[e[x] for x in ("question", "text", "text_pair") if x in e] for e in examples]
    texts = [e.get("tokens", x if x[1:] else x[0]) for e, x in zip(examples, parts, strict=True)]
    answers = encoderlab.load(run, device="simulated").predict(texts)
    assert repeats_the_test(answers, run)
    cli("export", "x", "out")
    exported = encoderlab.load("out").predict(texts)
    assert exported == (
        [pytest.approx(x, abs=0.02) for x in answers] if name == "regression" else answers
    )
    machine.waits.clear()
    on_cpu = encoderlab.load("out", device="cpu").predict(texts)
    assert not machine.waits
    confidences = [[x.get("score") or x["confidence"] for x in side] for side in (answers, on_cpu)]
    assert confidences[0] == pytest.approx(confidences[1], abs=0.03)


def test_a_zero_shot_model_answers_as_on_the_cpu(project, tiny_bert):
    project.study({"encoder": str(tiny_bert), "method": "zero-shot"}, seq_lens=40)
    labelled(project).set(tasks={"t": {"descriptions": {"good": "风景很好", "other": "人太多了"}}})
    run, texts = project.table()[0]["run"], [row["text"] for row in reviews(20, seed=1)]
    there, here = (encoderlab.load(run, device=x).predict(texts) for x in ("simulated", "cpu"))
    assert [(x["label"], x["familiar"]) for x in there] == [
        (x["label"], x["familiar"]) for x in here
    ]


def test_the_predict_command_takes_a_device(project, tiny_bert, machine):
    study(project, tiny_bert, "characters", epochs=1)
    project.table()
    file = project.write("new.txt", "推荐西湖\n")
    for device in ("cpu", "simulated"):
        machine.waits.clear()
        cli("predict", "x", file, "--device", device)
        assert bool(machine.waits) == (device == "simulated")


def test_pytorch_crf_gives_the_cpus_loss_and_gradients_without_a_wait(machine):
    torch.manual_seed(0)
    layer, mask = CRFOutput(4, 5), torch.arange(9) < torch.tensor([[9], [1], [4]])
    scores, tags = torch.randn(3, 9, 5), torch.randint(5, (3, 9))

    def gradients(*tensors):
        loss = layer.loss(tensors[0].requires_grad_(), *tensors[1:])
        return [loss, *torch.autograd.grad(loss, [tensors[0], *layer.crf.parameters()])]

    expected = [tensor.detach() for tensor in gradients(scores.clone(), tags, mask)]
    calls, real = [], layer.to(DEVICE.place).crf._compute_normalizer
    layer.crf._compute_normalizer = lambda *both: calls.append(None) or real(*both)
    machine.waits.clear()
    found = gradients(*map(DEVICE.send, (scores, tags, mask)))
    assert (len(calls), machine.waits) == (1, [])
    torch.testing.assert_close([tensor.cpu() for tensor in found], expected)


@pytest.mark.parametrize("name", ["frozen", "tuned spans"])
def test_many_lengths_are_predicted_in_one_padded_pass(project, tiny_bert, monkeypatch, name):
    study(project, tiny_bert, name, epochs=1, precision="fp32")
    run, calls, real = project.table()[0]["run"], [], Transformer.outputs
    monkeypatch.setattr(Transformer, "outputs", lambda *both: calls.append(None) or real(*both))
    texts = [row["text"] for row in reviews(60, seed=1)]
    padded = encoderlab.load(run).predict(texts)
    assert len(calls) == 1
    plain = encoderlab.load(run, device="cpu").predict(texts)
    assert len(calls) > 10
    assert list(map(bare, padded)) == list(map(bare, plain))
    assert [a["confidence"] for a in padded] == pytest.approx(
        [a["confidence"] for a in plain], abs=1e-3
    )


def steady_bert(tiny_bert):
    """Without dropout, whose masks depend on how a batch is cut."""
    return checkpoint("bert", tiny_bert, hidden_dropout_prob=0, attention_probs_dropout_prob=0)


@pytest.mark.parametrize("foreseen", [True, False])
def test_little_memory_gives_smaller_passes_and_the_same_model(
    project, tiny_bert, machine, monkeypatch, capsys, foreseen
):
    recipe = {"epochs": 2, "batch_size": 42, "dropout": 0, "learning_rates": 1e-3}
    [job] = project.study({"encoder": str(steady_bert(tiny_bert))}, recipe, seq_lens=64).trials()
    before = machine.held
    expected = safetensors.torch.load_file(project.build(job).folder / WEIGHTS), losses(job)
    shutil.rmtree(job.folder)
    machine.capacity = (before + machine.peak) // 2
    if not foreseen:
        monkeypatch.setattr(micro_batches, "BYTES_PER_VALUE", 1)
    found = safetensors.torch.load_file(project.build(job).folder / WEIGHTS), losses(job)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert ("ran out of memory" in capsys.readouterr().err) != foreseen


def test_predicting_in_little_memory_gives_the_same_answers(project, tiny_bert, machine, capsys):
    study(project, tiny_bert, "frozen", epochs=1, precision="fp32")
    texts, model = [r["text"] for r in reviews(300)], encoderlab.load(project.table()[0]["run"])
    expected = model.predict(texts)
    machine.capacity = machine.held + (machine.peak - machine.held) // 5
    assert list(map(bare, model.predict(texts))) == list(map(bare, expected))
    assert "ran out of memory" in capsys.readouterr().err
    machine.capacity = machine.held + 100
    with pytest.raises(torch.OutOfMemoryError) as caught:
        model.predict(texts)
    assert "does not hold this model with a single text. Lower 'seq_lens'" in explain(caught.value)


def test_encoding_in_little_memory_gives_the_same_features(project, frozen, machine, capsys):
    project.study(frozen).write("reviews.jsonl", reviews(400))
    job = project.trials()[0].features["train"]

    def features():
        shutil.rmtree(job.shared.folder, ignore_errors=True)
        paths = sorted(project.build(job).shared.folder.glob("*.f16"))
        return [torch.frombuffer(bytearray(p.read_bytes()), dtype=torch.half) for p in paths]

    before, expected = machine.held, features()
    machine.capacity = before + (machine.peak - before) // 4
    torch.testing.assert_close(features(), expected, atol=4e-3, rtol=0)
    assert "ran out of memory" in capsys.readouterr().err


def test_pretraining_waits_once_a_step_after_it_has_prepared_the_next(
    project, declare, machine, monkeypatch
):
    job, real = project.supply(declare(epochs=6, precision="auto")), Blocks.masked
    monkeypatch.setattr("encoderlab.pretrain.masked_lm.HELD_OUT_POINTS", 1)
    monkeypatch.setattr(
        Blocks, "masked", lambda *a, **k: machine.waits.append("batch") or real(*a, **k)
    )
    with register_optimizer_step_post_hook(lambda *_: machine.waits.append("step")):
        project.build(job)
    steps = " ".join(machine.waits).split("step")[1:-1]
    assert len(steps) > 20
    assert set(steps) == {" batch aten._to_copy.default "}


def test_pretraining_resumes_and_goes_on_in_little_memory(project, declare, machine, capsys):
    before = machine.held
    job = project.build(declare(batch_size=32, epochs=3, dropout=0))
    expected = curve(job)
    shutil.rmtree(job.folder)
    with interrupted(torch.optim.AdamW, "step", 2):
        project.build(job)
    cut = (before + machine.peak) // 2
    with register_optimizer_step_post_hook(lambda *_: setattr(machine, "capacity", cut)):
        found = curve(project.build(job))
    said = capsys.readouterr().err
    assert "resuming after step 2" in said
    assert "ran out of memory" in said
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, rtol=0)
    assert transformers.AutoModelForMaskedLM.from_pretrained(job.folder)


@pytest.fixture
def without_bf16(machine):
    machine.fastest, machine.has_float64 = "fp16", True


def test_fp16_scales_its_loss_and_resumes_with_its_scale(project, tiny_bert, without_bf16):
    job, largest = study(project, tiny_bert, "tuned spans", epochs=4), []
    real = torch.Tensor.backward
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "backward", lambda x: largest.append(x.item()) or real(x))
        expected = (project.build(job).folder / WEIGHTS).read_bytes()
    assert min(largest) > 1000 > 30 > losses(job)[0] > 1.5 * losses(job)[-1]
    assert TrialResult.read(job.output).provenance.hardware.endswith("fp16")
    shutil.rmtree(job.folder)
    with interrupted(torch.optim.AdamW, "step", 7):
        project.build(job)
    assert (project.build(job).folder / WEIGHTS).read_bytes() == expected


@pytest.mark.parametrize("frozen", [False, True])
def test_an_encoder_that_overflows_in_fp16_goes_on_in_fp32(
    project, tiny_bert, without_bf16, frozen
):
    network = transformers.AutoModel.from_pretrained(folder := checkpoint("t5", tiny_bert))
    network.encoder.block[0].layer[1].DenseReluDense.wi.weight.data *= 1e6
    network.save_pretrained(folder)
    model = {"encoder": str(folder), "frozen": frozen}
    run = project.study(model, {"precision": "auto", "learning_rates": 0.01}).table()[0]["run"]
    [job] = project.trials()
    assert losses(job)[0] > losses(job)[-1] > 0
    assert all(0 <= row["confidence"] <= 1 for row in jsonl(f"{run}/seed0/predictions.jsonl"))


@pytest.mark.parametrize("fastest", ["bf16", "fp16"])
def test_a_diverging_rate_still_loses(project, tiny_bert, machine, fastest):
    machine.fastest, machine.has_float64 = fastest, True
    job = study(project, tiny_bert, "tuned spans", learning_rates=1e30, epochs=6, batch_size=2)
    assert project.build(job).outcome().diverged
