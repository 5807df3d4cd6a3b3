"""Test texts in a corpus stop a training, or are left out, or are counted in its tables."""

import json
import zipfile
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from encoderlab.corpora import contamination, words
from encoderlab.corpora.sightings import seen_rows
from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder, PublishVectors
from encoderlab.text.examples import Input
from support import articles, cli, jsonl, token_ids

TEXTS, PAGES = articles(160, seed=1, sentences=1), articles(40)
TRAIN, DEV, TEST = TEXTS[:100], TEXTS[100:120], TEXTS[120:]


def found(passages, *texts):
    contamination.search(passages, {"test": list(texts)}).write(path := Path("found.json"))
    return seen_rows([path])["test"].rows


def test_a_text_is_found_across_passages_and_batches_but_not_if_it_is_short(project, monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS_PER_BATCH", 20)
    long, short = PAGES[0].split(), " ".join(PAGES[1].split()[:9])
    passages = [*(" ".join(long[at : at + 3]) for at in range(0, 60, 3)), PAGES[1], PAGES[2]]
    changed = " ".join(["khác", *PAGES[2].split()[1:]])
    texts = [
        PAGES[0].upper(),
        short,
        changed,
        PAGES[3],
        " ".join(PAGES[2].split()[:15] + PAGES[3].split()),
    ]
    pair = Input(text=PAGES[4], text_pair=PAGES[1])
    assert found(passages, *(Input(text=text) for text in texts), pair) == [0, 2, 5]


def labelled(texts):
    return [{"text": text, "label": "ab"[len(text) % 2]} for text in texts]


@pytest.fixture
def study(project, declare):
    """The table `x`, whose encoder's corpus holds five test texts and one of dev."""
    splits = {"train": TRAIN, "dev": DEV, "test": TEST}
    files = {x: project.write(f"{x}.jsonl", labelled(own)).name for x, own in splits.items()}
    leaked = [f"Xem thêm: {text.upper()}" for text in [*TEST[:5], DEV[0]]]
    project.write("corpus.txt", "\n".join([*PAGES, *leaked]))
    project.set(
        tasks={"t": {"kind": "classification", "language": "vi", **files}},
        models={"m": {"encoder": "e"}},
        recipes={"r": {"epochs": 1, "learning_rates": 0.01, "precision": "fp32"}},
        tables={"x": {"tasks": "t", "models": ["baseline", "m"], "recipe": "r", "seq_lens": 28}},
    )
    return project


def guards(project, stage=PublishEncoder, name="e"):
    planner = project.planner()
    job = project.job(planner.pretrained(stage, name).needs()[0])
    return [project.job(path) for path in planner.gates(job)]


def caption(project):
    return Path("results/tables/x.md").read_text(encoding="utf-8")


def test_the_guard_stops_an_encoder_and_exclude_leaves_the_texts_out(study, declare):
    before = declare()
    [guard] = guards(study)
    message = r"1 of the 20 dev .* 5 of the 40 test texts of t.* and tokenizers.k 'exclude: \[t\]'"
    with pytest.raises(InputError, match=message):
        study.build(guard)
    assert declare(exclude=[]).key == before.key
    assert not guards(study)
    without = declare(exclude=["t"])
    assert not guards(study)
    study.build(without)
    study.set(tokenizers={"k": {"exclude": "t"}})
    assert "contaminated" not in study.table()[0]
    [corpus] = json.loads(without.output.read_bytes())["corpora"]
    assert (corpus["excluded"], corpus["passages"] + corpus["withheld"]) == (6, 40)
    assert len(token_ids(without.tokens)) < len(token_ids(study.build(before.tokens)))


def test_an_edit_to_an_excluded_task_repeats_no_training_and_the_table_stays_true(study, declare):
    study.set(tokenizers={"k": {"exclude": "t"}})
    finished = study.build(declare(exclude="t"))
    study.write("test.jsonl", labelled([*TEST, *PAGES[:3]]))
    assert declare().key == finished.key
    assert not guards(study)
    assert study.table()[-1]["contaminated"] == "3"
    assert declare(seed=1).tokens.key != finished.tokens.key


def test_exclude_also_leaves_out_a_short_text_that_is_a_whole_passage():
    passages = ["Phòng rất sạch!", "Phòng rất sạch và rộng", "..."]
    assert [*contamination.without(passages, [Input(text="phòng rất sạch")])] == passages[1:]


def test_word_vectors_are_guarded_and_a_finished_encoder_is_not(study, declare):
    study.set(vectors={"v": {"corpora": "c", "language": "vi"}}, models={"w": {"encoder": "v"}})
    study.set(tables={"y": {"tasks": "t", "models": "w"}})
    [guard] = guards(study, PublishVectors, "v")
    with pytest.raises(InputError, match=r"vectors.v: its corpora hold"):
        study.build(guard)
    study.build(declare())
    assert not guards(study)


def test_a_table_counts_the_seen_texts_and_scores_every_model_without_them(study):
    cells = [cell for cell in study.table() if cell["metric"] == "f1"]
    assert [cell["contaminated"] for cell in cells] == ["0", "5"]
    gold = [row["label"] for row in labelled(TEST)]
    for cell in cells:
        answers = [row["label"] for row in jsonl(f"{cell['run']}/seed0/predictions.jsonl")]
        expected = 100 * f1_score(gold[5:], answers[5:], average="macro")
        assert float(cell["clean_value"]) == pytest.approx(expected, abs=1e-3)
    assert "m was pretrained on 5 of 40 test texts and 1 of 20 dev texts" in caption(study)
    assert f"{expected:.2f}" in caption(study).split("| m ")[1].split("|")[-2]
    cli("bundle", "x", "x.zip")
    assert "which texts were pretrained on" in cli("verify", "x.zip")
    with zipfile.ZipFile("x.zip") as bundle:
        [name] = (x for x in bundle.namelist() if x.endswith("m-len28/records.json"))
        [encoder, _] = json.loads(bundle.read(name))["pretrained"]
    assert encoder["report"]["settings"]["width"] == 32
    assert list(encoder["report"]["provenance"]["data"]) == ["corpus.txt"]


def test_a_tokenizer_that_saw_the_texts_is_counted_though_it_stops_nothing(study):
    study.write("pages.txt", "\n".join(PAGES))
    study.set(corpora={"p": {"files": "pages.txt"}}, encoders={"e": {"corpora": "p"}})
    study.build(*guards(study))
    assert study.table()[-1]["contaminated"] == "5"
    assert "m has a tokenizer that learned from 5 of 40 test texts" in caption(study)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"tables": {"x": {"split": "dev"}}}, "on 1 of 20 dev texts."),
        ({"tables": {"x": {"layout": "models-across"}}}, "| Clean "),
        ({"tables": {"x": {"layout": "replications"}}}, " Clean |"),
        (
            {
                "tasks": {
                    "t": {
                        "files": "test.jsonl",
                        "folds": 2,
                        **dict.fromkeys(["train", "dev", "test"]),
                    }
                }
            },
            "on 5 of 40 test texts.",
        ),
        (
            {
                "models": {
                    "m": {"encoder": None, "method": "ensemble", "of": ["baseline", "n"]},
                    "n": {"encoder": "e"},
                }
            },
            "m was pretrained on 5 of 40",
        ),
        (
            {
                "tasks": {"t": {"also_test": {"more": {"files": "more.jsonl"}}}},
                "tables": {"x": {"layout": "tasks-across"}},
            },
            "m was pretrained on 3 of 3 test texts",
        ),
    ],
    ids=["dev", "models-across", "replications", "folds", "ensemble", "further test"],
)
def test_other_tables_say_it_too(study, changes, said):
    study.write("more.jsonl", labelled(TEST[:3]))
    study.set(**changes).table()
    assert said in caption(study)
    cli("bundle", "x", "x.zip")


@pytest.mark.slow
def test_snakemake_stops_before_pretraining(study):
    output = study.snakemake("results/encoders/e/config.json", fails=True)
    assert "'exclude: [t]'" in output
    assert not Path("results/work/pretrained").exists()
