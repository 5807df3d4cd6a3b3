"""The shipped suites, and the configs that `init` writes for them and for named encoders."""

import csv
import json
import re
import shutil

import pandas as pd
import pytest
import yaml
from datasets import ClassLabel, Dataset

from drafts import MOODS, table
from encoderlab.config import suites
from encoderlab.errors import InputError
from encoderlab.home import HOME
from support import cli, reviews, sentences

PAIR = ["sentence1", "sentence2"]
GLUE = {
    "cola": (["sentence"], ["unacceptable", "acceptable"]),
    "sst2": (["sentence"], ["negative", "positive"]),
    "mrpc": (PAIR, ["not_equivalent", "equivalent"]),
    "stsb": (PAIR, None),
    "qqp": (["question1", "question2"], ["not_duplicate", "duplicate"]),
    "mnli": (["premise", "hypothesis"], ["entailment", "neutral", "contradiction"]),
    "qnli": (["question", "sentence"], ["entailment", "not_entailment"]),
    "rte": (PAIR, ["entailment", "not_entailment"]),
    "wnli": (PAIR, ["not_entailment", "entailment"]),
}

pytestmark = pytest.mark.slow


def published(project, name):
    return {run.task: run.published for run in project.planner().table(name).runs if run.published}


def test_replications_has_a_figure_for_each_cell_and_shares_trials_with_glue_small(project):
    planner = project.set(suites="replications").planner()
    both = [planner.table(name).runs for name in ("replications", "glue-small")]
    figures = [figure for run in both[0] for figure in run.published.values()]
    assert all(run.published for run in both[0])
    assert (len(figures), len({figure.source for figure in figures})) == (20, 7)
    shared = {run.selection for run in both[0]} & {run.selection for run in both[1]}
    epochs = {path.parts[2]: project.job(path).trials[0].schedule.epochs for path in shared}
    assert epochs == {"cola": 3, "stsb": 3, "mrpc": 5, "rte": 3}
    assert all(x["sha256"] for x in suites.entries(project.config)["sources"].values())


def test_a_figure_goes_when_its_task_its_file_or_its_model_is_changed(project):
    before = published(project.set(suites="replications"), "replications")
    project.set(
        tasks={"cola": {"dev_size": 0.2}, "rte": {"title": "Entailment"}},
        models={"mbert": {"frozen": True}},
        sources={"tweeteval-emotion/test_labels.txt": {"sha256": "0" * 64}},
    )
    lost = before.keys() - published(project, "replications").keys()
    assert lost == {"cola", "masakhaner-luo", "tweeteval-emotion"}


def test_each_published_figure_belongs_to_a_study():
    studies = yaml.safe_load((HOME / "data/studies.yaml").read_bytes()).values()
    cells = {(task, x) for study in studies for task in study["tasks"] for x in study["models"]}
    with (HOME / "data/published.csv").open(encoding="utf-8") as file:
        assert {(row["task"], row["model"]) for row in csv.DictReader(file)} <= cells


def glue_folder(project):
    """Write GLUE as the Hub lays it out: a card, and Parquet files for each subset and split."""
    configs, texts = [], iter(sentences(1200))
    for subset, (columns, names) in GLUE.items():
        ends = ["_matched", "_mismatched"] if subset == "mnli" else [""]
        splits = ["train", *(split + end for split in ("validation", "test") for end in ends)]
        for at, split in enumerate(splits):
            count = 12 + at if at else 30
            rows = {column: [next(texts) for _ in range(count)] for column in columns}
            labels = [n % len(names) if names else n / 6 for n in range(count)]
            rows |= {"label": [-1] * count if "test" in split else labels, "idx": range(count)}
            data = Dataset.from_dict(rows)
            data = data.cast_column("label", ClassLabel(names=names)) if names else data
            data.to_parquet(project.write(f"glue/{subset}/{split}-00000-of-00001.parquet", b""))
        files = [{"split": split, "path": f"{subset}/{split}-*"} for split in splits]
        configs.append({"config_name": subset, "data_files": files})
    project.write("glue/README.md", f"---\n{yaml.safe_dump({'configs': configs})}---\n")


def test_glue_is_tested_on_validation_from_a_folder_with_the_hubs_layout(project):
    glue_folder(project)
    project.set(suites="glue", tables={"glue": {"show": ["average"]}})
    assert len(published(project, "glue")) == len(GLUE)
    project.set(tasks={f"glue-{subset}": {"dataset": "glue"} for subset in GLUE})
    project.set(tables={"glue": {"models": ["baseline"]}}).table("glue")
    markdown = (project.folder / "results/tables/glue.md").read_text(encoding="utf-8")
    assert re.search("CoLA MCC .* QQP Positive F1 .* MNLI-mm Accuracy .* Average", markdown)
    assert re.search(r"(\d+ / \d) / 13 in MNLI; \1 / 14 in MNLI-mm", markdown)
    assert pd.read_csv("results/tables/glue.csv")["value"].notna().all()


def test_init_puts_encoders_beside_a_suites_own_models(project, tiny_bert):
    shutil.copytree(tiny_bert, "my models/minilm")
    encoders = ["a/1e5@v2", "b/1e5", "my models/minilm/", "google-bert/bert-base-cased", "b/1e5"]
    cli("init", "--suite", "glue-small", *(f"--encoder={name}" for name in encoders))
    project.config = yaml.safe_load((project.folder / "glue-small.yaml").read_bytes())
    planner = project.planner()
    planned = planner.table(*planner.catalogue.default)
    assert list(planned.titles)[:3] == ["minilm", "distilbert", "bert-base-cased"]
    own = {name: planner.catalogue.models[name].encoder for name in list(planned.titles)[3:]}
    assert own == dict(zip(["1e5", "1e5-2", "minilm-2"], encoders, strict=False))
    assert len(planned.runs) == 4 * 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--suite glue-smal", "no suite 'glue-smal'. Did you mean 'glue-small'?"),
        ("--suite glue a.csv", "A suite brings its own data"),
        ("--suite glue --label Topic", "A suite brings its own data"),
        ("--suite glue --encoder ./gone/model", "--encoder: './gone/model' is no folder"),
        (
            "--suite replications --encoder a/b",
            "choose from these suites: few-shot, glue, glue-small, retrieval.",
        ),
    ],
)
def test_init_refuses(project, arguments, message):
    with pytest.raises(InputError, match=re.escape(message)):
        cli("init", *arguments.split())
    assert not list(project.folder.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "roles"),
    [
        ("a.csv", table(MOODS), ["probe", "tuned"]),
        ("a.jsonl", "\n".join(map(json.dumps, reviews(40))), ["spans", "targets"]),
    ],
    ids=["labels", "spans"],
)
def test_named_encoders_replace_the_suggested_one(project, name, content, roles):
    project.write(name, content)
    config = cli("init", name, "--encoder", "org/one", "--encoder", "org/xlmr", "-o", "-")
    project.config = yaml.safe_load(config)
    runs = [run for run in project.planner().table("a").runs if run.reader]
    read = {run.model: run.reader.checkpoint.hub for run in runs if run.reader.checkpoint}
    encoders = {"one": "org/one", "xlmr-2": "org/xlmr"}  # `xlmr` is a built-in model.
    assert read == {f"{x}-{role}": encoder for x, encoder in encoders.items() for role in roles}


@pytest.mark.parametrize("suite", ["modern", "zh-spans"])
def test_a_suite_of_recipes_takes_no_encoder(project, suite):
    with pytest.raises(InputError, match=r"compares no encoders.*glue-small"):
        cli("init", "--suite", suite, "--encoder", "org/name")


def test_a_borrowed_model_brings_its_encoder_and_that_encoders_cleaned_corpus(project):
    project.set(tables={"x": {"tasks": "phoner", "models": "modern.bamibert-clean"}})
    [run] = project.planner().table("x").runs
    [text] = project.job(run.pretrained[0].report).tokens.text.corpora
    assert (text.cleaning.language, text.max_bytes, len(text.shards)) == ("vi", 129e9, 504)
