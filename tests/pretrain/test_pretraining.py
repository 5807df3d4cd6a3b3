import copy
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from encoderlab.downloads import hub_corpora
from encoderlab.errors import InputError
from encoderlab.nn.fast_gpu import compiling
from encoderlab.nn.pretrained.loading import max_length
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from encoderlab.pretrain import initialisation, masked_lm, packing
from encoderlab.pretrain.blocks import Blocks, permuted
from encoderlab.pretrain.packed import Packed
from encoderlab.runs import resuming
from encoderlab.runs.pretraining import PretrainingReport
from support import curve, pretrained, reviews, sentences, token_ids


def passages_read(pack):
    [corpus] = Packed.read(pack.output).corpora
    return corpus.count("passages") + corpus.count("withheld")


@pytest.mark.slow
def test_plain_transformers_fills_a_mask_with_the_encoder(project, declare):
    job = project.build(declare(width=128, epochs=12, learning_rate=7e-4, dropout=0, masking=0.3))
    points = curve(job)
    assert points.loss.iloc[-50:].mean() < points.held_out_loss[0] / 3
    assert points.held_out_loss.iloc[-1] < points.held_out_loss[0] / 2
    folder = project.build(project.planner().pretrained(PublishEncoder, "e")).folder
    fill = transformers.pipeline("fill-mask", model=str(folder), device="cpu")
    assert fill("giá rẻ và phở <mask> và đường xa")[0]["token_str"] == " ngon"


@pytest.mark.slow
def test_a_modernbert_learns_loads_in_transformers_and_can_be_tuned(project, declare):
    job = project.build(declare(architecture="modernbert", epochs=4, precision="fp32"))
    losses = curve(job).held_out_loss
    assert losses.iloc[-1] < losses.iloc[0] / 2
    fill = transformers.pipeline("fill-mask", model=str(job.folder), device="cpu")
    assert type(fill.model).__name__ == "ModernBertForMaskedLM"
    assert fill("giá rẻ và phở <mask>")
    rows = Blocks(job.corpora(fill.tokenizer), fill.tokenizer, job.settings).held_out()
    each = [
        (fill.model(inputs, labels=originals.masked_fill(~chosen, -100)).loss.item(), chosen.sum())
        for inputs, originals, chosen in (map(torch.from_numpy, x) for x in rows if x.chosen.any())
    ]
    plain = sum(loss * count for loss, count in each) / sum(count for _, count in each)
    assert plain == pytest.approx(losses.iloc[-1], abs=1e-3)
    assert project.study({"encoder": "e"}, {"epochs": 1}, seq_lens=16).table()
    assert "ModernBERT with" in (project.folder / "results/tables/x.md").read_text("utf-8")


def test_the_modern_keys_set_each_steps_rates_and_masks(project, declare, monkeypatch):
    def steps(**keys):
        seen, step, masked = [], torch.optim.AdamW.step, Blocks.masked

        def noted(adamw):
            seen.append([(own["lr"], own["betas"][1]) for own in adamw.param_groups[::2]])
            return step(adamw)

        with monkeypatch.context() as patch:
            patch.setattr(torch.optim.AdamW, "step", noted)
            patch.setattr(Blocks, "masked", lambda *x, **k: shares.extend(x[2:]) or masked(*x, **k))
            return curve(project.build(declare(**keys))), np.array(seen)

    shares = []
    plain, whole = steps(warmup=0)
    shares.clear()
    rates = {"embedding_learning_rate": 0.03, "cooldown": 0.5, "beta2": 0.9}
    modern, half = steps(epochs=0.5, train_masking=[0.5, 0.1], **rates)
    count = len(half)
    assert count == (len(whole) + 1) // 2
    assert half[:, 0, 0] == pytest.approx(0.01 * np.minimum(1, 2 * (1 - np.arange(count) / count)))
    assert half[:, 1, 0] == pytest.approx(3 * half[:, 0, 0])
    assert (set(whole[..., 1].flat), set(half[..., 1].flat)) == ({0.999}, {0.9})
    assert shares == pytest.approx(np.linspace(0.5, 0.1, count + 1))
    assert modern.held_out_loss[0] == plain.held_out_loss[0]  # The held-out masks stay the same.
    informed, _ = steps(output_bias="frequencies")
    assert informed.held_out_loss[0] < plain.held_out_loss[0] - 2
    assert declare(epochs=2.0).key == declare(epochs=2).key
    with pytest.raises(InputError, match="Lower their sum"):
        declare(warmup=0.6)


@pytest.mark.parametrize(("attention", "aimed"), [("neighbours", True), ("random", False)])
@pytest.mark.parametrize("architecture", ["roberta", "modernbert"])
def test_heads_start_out_reading_their_neighbours(project, declare, attention, aimed, architecture):
    keys = {"attention": attention, "architecture": architecture}
    job = project.build(declare(width=128, heads=4, epochs=0, **keys))
    model = transformers.AutoModel.from_pretrained(job.folder, attn_implementation="eager")
    weights = model(torch.arange(10, 42)[None], output_attentions=True).attentions[0][0]
    distances = (weights.argmax(-1) - torch.arange(32)).mode().values
    assert (distances.tolist() == [-1, 1, -2, 2]) == aimed


@pytest.mark.slow
def test_two_processes_give_the_curve_of_one(project, declare):
    job = project.build(declare(dropout=0))
    alone = curve(job)
    shutil.rmtree(job.folder)
    declare(processes=2)
    project.snakemake("results/encoders/e/config.json", env={"GLOO_SOCKET_IFNAME": "lo"})
    assert PretrainingReport.read(job.output).processes == 2
    assert len(alone) > 10
    pd.testing.assert_frame_equal(curve(job), alone, atol=1e-4, rtol=0)


def test_accumulated_gradients_give_the_curve_of_whole_batches(project, declare, monkeypatch):
    whole = curve(project.build(declare(dropout=0)))
    monkeypatch.setattr(masked_lm, "CPU_TOKENS_PER_PASS", 64)
    pd.testing.assert_frame_equal(curve(project.build(declare())), whole, atol=1e-4, rtol=0)


def test_an_interrupted_run_equals_an_uninterrupted_one(project, declare, monkeypatch, capsys):
    job = project.build(declare(epochs=2))
    expected = pretrained(job)
    shutil.rmtree(job.folder)
    real = Blocks.batch

    def interrupting(self, step):
        if step == 8:  # it is prepared within the step before
            raise KeyboardInterrupt
        return real(self, step)

    with monkeypatch.context() as patch:
        patch.setenv(resuming.INTERVAL, "0")
        patch.setattr(Blocks, "batch", interrupting)
        with pytest.raises(KeyboardInterrupt):
            project.build(job)
    project.build(job)
    assert "resuming after step 7" in capsys.readouterr().err
    assert pretrained(job) == expected


def test_the_loss_at_chosen_positions_is_the_plain_masked_loss(project, declare):
    job = project.supply(declare())
    tokenizer = packing.encoder_tokenizer(job.tokens.tokenizer)
    model = initialisation.initial_model(job.name, job.settings, tokenizer).eval()
    blocks = Blocks(job.corpora(tokenizer), tokenizer, job.settings)
    batch = blocks.masked(blocks.batch(0), 0.15)
    inputs, originals, chosen = map(torch.from_numpy, batch)
    plain = model(input_ids=inputs, labels=originals.masked_fill(~chosen, -100)).loss
    ours = (
        masked_lm.MaskedLoss(model)(inputs, chosen.flatten().nonzero()[:, 0], originals[chosen])
        / chosen.sum()
    )
    torch.testing.assert_close(ours, plain)


def test_an_aligned_vocabulary_changes_no_logit_gradient_or_saved_weight(project, declare):
    job = project.supply(declare())
    tokenizer = packing.encoder_tokenizer(job.tokens.tokenizer)
    plain = initialisation.initial_model(job.name, job.settings, tokenizer).eval()
    assert plain.config.vocab_size % compiling.ALIGNMENT
    compiling.align_vocabulary(aligned := copy.deepcopy(plain))
    assert "forward" in vars(aligned.get_output_embeddings())
    ids, found = torch.arange(5, 25).view(2, 10), []
    for model in (plain, aligned):
        output = model(input_ids=ids, labels=ids)
        output.loss.backward()
        found.append([output.logits, model.state_dict(), [w.grad for w in model.parameters()]])
    torch.testing.assert_close(*found)


def test_each_epoch_reads_every_block_once_in_a_new_order_and_with_a_new_mask(project, declare):
    job = project.supply(declare(batch_size=1))
    tokenizer = packing.encoder_tokenizer(job.tokens.tokenizer)
    blocks = Blocks(job.corpora(tokenizer), tokenizer, job.settings)
    steps = blocks.steps_per_epoch
    epochs = [[blocks.batch(e * steps + s)[0] for s in range(steps)] for e in range(20)]
    first, second = ([block.place for block in epoch] for epoch in epochs[:2])
    assert first != second
    assert sorted(first) == sorted(second) == list(range(len(token_ids(job.tokens)) // 30))
    draws = [blocks.masked(sorted(epoch), 0.15) for epoch in epochs]
    assert not np.array_equal(draws[0].chosen, draws[1].chosen)
    inputs, originals, chosen = map(np.concatenate, zip(*draws, strict=True))
    ordinary = ~np.isin(originals, tokenizer.all_special_ids)
    assert not chosen[~ordinary].any()
    assert np.array_equal(inputs[~chosen], originals[~chosen])
    assert chosen[ordinary].mean() == pytest.approx(0.15, abs=0.01)
    assert (inputs[chosen] == tokenizer.mask_token_id).mean() == pytest.approx(0.8, abs=0.02)
    assert (inputs[chosen] == originals[chosen]).mean() == pytest.approx(0.1, abs=0.02)


def test_the_shuffle_is_a_permutation_at_any_size():
    for size in range(1, 70):
        assert sorted(permuted(index, size, "key") for index in range(size)) == list(range(size))


def test_a_data_set_streams_up_to_its_limit(project, declare):
    project.write("set/train.jsonl", [{"body": "phở ngon"}] * 50)
    project.set(corpora={"d": {"dataset": "set", "column": "body", "max_bytes": 305}})
    job = project.build(declare(corpora="d").tokens)
    assert passages_read(job) == 30


def test_a_data_set_is_fetched_once_and_resumes_by_shard(project, declare, monkeypatch):
    texts = sentences(90)
    for part in range(3):
        project.write(f"set/train-{part}.jsonl", [{"text": t} for t in texts[part * 30 :][:30]])
    project.set(corpora={"d": {"dataset": "set"}})
    text = declare(corpora="d").tokens.text
    [job] = text.downloads()
    monkeypatch.setattr(hub_corpora, "BYTES_PER_SHARD", 500)

    def interrupt(_message):
        if (job.folder / "00004.parquet").exists():
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(hub_corpora, "say", interrupt)
        with pytest.raises(KeyboardInterrupt):
            project.build(job)
    first = (job.folder / "00000.parquet").stat().st_ino
    project.build(job)
    shutil.rmtree("set")
    assert (job.folder / "00000.parquet").stat().st_ino == first
    assert list(text.passages()) == texts


def test_a_roberta_for_2048_tokens_has_2050_positions(project, declare):
    job = project.build(declare(block=2048, epochs=0))
    model = transformers.AutoModelForMaskedLM.from_pretrained(job.folder)
    assert (model.config.max_position_embeddings, max_length(model)) == (2050, 2048)
    assert model(torch.full((1, 2048), 9)).logits.shape[1] == 2048


def test_new_rows_start_from_their_pieces_and_old_ones_stay(project, declare):
    base = project.build(declare())
    project.write("more.txt", "Huế Huế Huế\n")
    project.set(
        corpora={"more": {"files": "more.txt"}},
        tokenizers={"wider": {"base": "e", "corpora": "more", "entries": 9}},
        encoders={"f": {"base": "e", "tokenizer": "wider", "block": 32, "epochs": 0}},
    )
    folder = project.build(project.planner().pretrained(PublishEncoder, "f")).folder
    (old_ids, old), (new_ids, new) = (
        (
            transformers.AutoTokenizer.from_pretrained(path).encode(
                " Huế", add_special_tokens=False
            ),
            transformers.AutoModelForMaskedLM.from_pretrained(path).get_input_embeddings().weight,
        )
        for path in (base.folder, folder)
    )
    assert len(old_ids) > len(new_ids) == 1
    assert torch.equal(new[: len(old)], old)
    torch.testing.assert_close(new[new_ids[0]], old[old_ids].mean(0))


def test_a_checkpoint_goes_on_training_on_each_tasks_own_text(project, tiny_bert):
    project.set(encoders={"own": {"base": str(tiny_bert), "block": 16, "batch_size": 4}})
    project.study({"encoder": "own"}, {"epochs": 1})
    view = project.planner().pretrained(PublishEncoder, "own/t")
    assert view.output in project.planner().table("x").views
    job = project.job(view.needs()[0])
    assert job.tokens.text.task == project.trials()[0].train
    assert project.table()
    assert passages_read(job.tokens) == 0.7 * len(reviews(60))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"block": 2048}, "does not fill one batch"),
        ({"learning_rate": 1e30}, "diverged at step .* Lower 'learning_rate'"),
    ],
)
def test_settings_that_cannot_train(project, declare, keys, message):
    with pytest.raises(InputError, match=message):
        project.build(declare(**keys))


def test_bamibert_scratch_is_the_studys_size_and_schedule(project):
    view = project.planner().pretrained(PublishEncoder, "bamibert-scratch")
    s = project.job(view.needs()[0]).settings
    assert (s.layers, s.width, s.heads, s.block, s.batch_size) == (12, 768, 12, 2048, 1024)
    assert s.attention == "random"
    assert (s.learning_rate, s.epochs, s.warmup * s.epochs) == (1.5e-4, 20, 2)
