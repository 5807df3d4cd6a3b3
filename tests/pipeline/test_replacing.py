"""What a run says and keeps before it replaces results because the code has changed."""

import shutil
from pathlib import Path

import pytest

from encoderlab.pipeline import job_store
from encoderlab.pipeline.invocation.backlog import Backlog
from encoderlab.pipeline.invocation.replaced_results import REPLACED, ReplacedResults
from encoderlab.pipeline.job import SIGNATURE, NamedJob
from encoderlab.pipeline.planning import corrections
from encoderlab.pipeline.stages.data.auditing import Audit
from encoderlab.pipeline.stages.data.preparing import Clean, Label, Split
from encoderlab.pipeline.stages.encoding import Encode
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain, TrainTokenizer, TrainVectors
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.stages.testing import Evaluate
from encoderlab.pipeline.stages.training import Memorise, Train, Trial
from encoderlab.runs.provenance import source_digest
from support import reviews

TABLE = "results/tables/x.csv"

pytestmark = pytest.mark.slow


def views(project):
    planner = project.planner()
    table = planner.table("x")
    return list(
        map(job_store.post, [table, planner.data("t"), *planner._pretrained.published.values()])
    )


def unfinished(job, found):
    for path in job.needs():
        if not path.exists() and (needed := job_store.writer_of(path)) and needed.key not in found:
            found[needed.key] = needed
            unfinished(needed, found)
    return found


def upgrade(project):
    return ReplacedResults(views(project), Backlog(project.planner()))


def outlook(project):
    """Return the results that a run would keep, and its notice."""
    found = upgrade(project)
    kept = {str(job.folder).removeprefix("results/") for job in found.jobs}
    return kept, found.notice()


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture
def built(project):
    """Every kind of result, as empty files. Nothing says which code wrote them."""
    sizes = {"layers": 1, "width": 32, "heads": 2, "block": 24}
    project.study({"encoder": "e", "frozen": True}, models=["baseline", "m", "w"], seq_lens=16)
    project.write("test.jsonl", reviews(10, seed=1))
    project.task(files=None, train="reviews.jsonl", test="test.jsonl").set(
        models={"w": {"encoder": "word2vec"}},
        tokenizers={"k": {"entries": 80}},
        encoders={"e": {"tokenizer": "k", **sizes}},
    )
    planned = views(project)
    for job in [*unfinished(planned[0], {}).values(), *planned]:
        for pattern in job.patterns():
            project.write(pattern.format(key=job.wildcard), "")
        if not isinstance(job, NamedJob):
            project.write(job.folder / SIGNATURE, "")
        if isinstance(job, Clean | Label | Split):  # or they would seem to have misread their file
            project.write(job.code_stamp, source_digest())
        if isinstance(job, Trial):
            for name in ("model.json", "weights.safetensors"):
                project.write(job.folder / "model" / name, "")
    for view in planned:
        project.write(view.stamp, view.key + "\n")
    return project


PRETRAINED = {"encoders/e/t", "tokenizers/k/t", "vectors/word2vec/t"}


@pytest.mark.parametrize(
    ("stage", "results", "trainings"),
    [
        (Tabulate, {"tables/x"}, "no training"),
        (Audit, {"data/t"}, "no training"),
        (Evaluate, {"tables/x"}, "no training"),
        (Memorise, {"tables/x"}, "at most 1 training"),
        (Encode, {"tables/x"}, "at most 1 training"),
        (Train, {"tables/x"}, "at most 2 trainings"),
        (TrainVectors, {"tables/x", "vectors/word2vec/t"}, "at most 2 trainings"),
        (Pretrain, {"tables/x", "encoders/e/t"}, "at most 2 trainings"),
        (TrainTokenizer, {"tables/x", "encoders/e/t", "tokenizers/k/t"}, "at most 3 trainings"),
        (Split, {"tables/x", "data/t", *PRETRAINED}, "at most 6 trainings"),
    ],
)
def test_a_raised_version_is_noticed(built, monkeypatch, stage, results, trainings):
    monkeypatch.setattr(stage, "VERSION", stage.VERSION + 1)
    kept, notice = outlook(built)
    assert kept == results
    assert f"It repeats {trainings}" in notice


def test_a_correction_is_noticed(built, monkeypatch):
    def current(job, *_):
        return job.as_corrected() if isinstance(job, Pretrain) else job

    monkeypatch.setattr(corrections, "current_pretraining", current)
    kept, notice = outlook(built)
    assert kept == {"tables/x", "encoders/e/t"}
    assert "It repeats at most 2 trainings" in notice


@pytest.mark.parametrize(
    "change",
    [
        {"tables": {"x": {"caption": "New"}}},
        {"tables": {"x": {"seeds": [0, 1], "seq_lens": [8, 16]}}},
        {"tables": {"x": {"split": "dev"}}},
        {"recipes": {"r": {"epochs": 1}}},
        {"recipes": {"r": {"learning_rates": [0.02, 0.1]}}},
        {"recipes": {"r": {"overflow": "truncate"}}},
        {"models": {"m": {"frozen": False}, "w": {"title": "New"}}},
        {"models": {"m": {"encoder": "word2vec"}, "w": {"encoder": "a/b"}}},
        {"tasks": {"t": {"dev_size": 5}}},
        {"tasks": {"t": {"clean": True}}},
        {"tasks": {"t": {"names": ["西湖"]}}},
        {"tasks": {"t": {"dev_from": "test"}}},
        {"tasks": {"t": {"files": "reviews.jsonl", "train": None, "test": None}}},
        {"encoders": {"e": {"seed": 1}}},
        {"encoders": {"e": {"corpora": ["task", "sample-vietnamese"]}}},
        {"tokenizers": {"k": {"entries": 90}}},
        {"vectors": {"word2vec": {"window": 2}}},
        "reviews.jsonl",
        "test.jsonl",
    ],
    ids=str,
)
def test_a_changed_setting_or_file_is_no_upgrade(built, change):
    for job in views(built):
        built.write(job.code_stamp, source_digest())
    if isinstance(change, str):
        built.write(change, reviews(30, seed=2))
    else:
        built.set(**change)
    assert not upgrade(built).notice()


def test_an_upgrade_is_noticed_beside_a_new_seed_whose_training_is_no_repeat(built, monkeypatch):
    monkeypatch.setattr(Train, "VERSION", Train.VERSION + 1)
    kept, notice = outlook(built.set(tables={"x": {"seeds": [0, 1]}}))
    assert kept == {"tables/x"}
    assert "It repeats at most 2 trainings" in notice


def test_copied_results_are_kept_only_if_other_code_wrote_them(built):
    assert not upgrade(built).notice()
    for job in views(built):
        built.write(job.code_stamp, source_digest())
    shutil.rmtree(".snakemake")
    assert not upgrade(built.set(recipes={"r": {"epochs": 1}})).notice()
    for job in views(built):
        built.write(job.code_stamp, "other code")
    kept, notice = outlook(built)
    assert kept == {"tables/x"}
    assert "at most 2 trainings" in notice


def test_kept_files_outlast_a_run_that_fails_half_way(built, monkeypatch):
    built.write("results/encoders/e/t/config.json", "old")
    built.write("results/plots/x/t-scores.pdf", "plot")
    before = contents("results/encoders/e/t")
    monkeypatch.setattr(Pretrain, "VERSION", Pretrain.VERSION + 1)
    upgrade(built).keep_old_results()
    Path("results/encoders/e/t/config.json").unlink()
    upgrade(built).keep_old_results()
    assert [contents(folder) for folder in REPLACED.glob("encoders/e/*")] == [before]
    assert [path.read_text() for path in REPLACED.glob("tables/*/plots/*")] == ["plot"]


def test_a_run_says_what_it_replaces_before_any_job_and_keeps_it(project):
    project.study({"baseline": True}).audit_page()
    project.build(job_store.post(project.planner().table("x")))
    table = contents("results/tables")
    project.raise_version("memorise")
    dry = project.snakemake(TABLE, "-n")
    assert not REPLACED.exists()
    output = project.snakemake(TABLE)
    [folder] = REPLACED.glob("*/*")
    for said in (dry, output.partition("rule memorise:")[0]):
        assert (
            f"results/tables/x.* -> {folder}/\nIt repeats at most 1 training in new folders."
            in said
        )
    assert contents(folder) == table != contents("results/tables")
