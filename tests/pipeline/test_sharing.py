"""Tasks that train on the same data share their trials, and stored results stay in use."""

import shutil
from pathlib import Path

import pytest

from encoderlab.pipeline.planning import sharing
from encoderlab.pipeline.stages.pretrained.publishing import PublishVectors
from support import jsonl, reviews

pytestmark = pytest.mark.slow


@pytest.fixture
def twins(project):
    rows = reviews(100)
    for name, own in {"train": rows[:60], "a": rows[60:80], "b": rows[80:]}.items():
        project.write(f"{name}.jsonl", own)
    project.task("a", train="train.jsonl", test="a.jsonl")
    project.task("b", train="train.jsonl", test="b.jsonl", title="B", note="Others.")
    return project.set(tables={"x": {"tasks": ["a", "b"], "models": ["baseline"]}})


def trainings(project):
    return len({trial.key for trial in project.trials()})


def runs(project):
    return {run.task: run.selection for run in project.planner().table("x").runs}


def test_two_tasks_train_once_and_each_is_tested_on_its_own_file(twins):
    cells = {cell["task"]: cell for cell in twins.table()}
    assert len(list(Path("results/work/baselines").glob("*/*/trial.json"))) == 1
    for task in "ab":
        examples = twins.prepare(task)[0]["test"]
        assert [x["text"] for x in examples] == [x["text"] for x in jsonl(f"{task}.jsonl")]
        predictions = jsonl(f"{cells[task]['run']}/seed0/predictions.jsonl")
        assert [x["id"] for x in predictions] == [x["id"] for x in examples]
        assert Path(cells[task]["run"]).parent.name == task


@pytest.mark.parametrize(
    "keys", [{"dev_size": 0.2}, {"keep_empty": True}, {"train": "a.jsonl"}, {"metric": "recall"}]
)
def test_a_key_that_changes_the_training_ends_the_sharing(twins, keys):
    assert trainings(twins.task("b", **keys)) == 2


def test_a_dev_split_from_each_tasks_own_test_file_is_not_shared(twins):
    assert trainings(twins.task("a", dev_from="test").task("b", dev_from="test")) == 2


def test_what_is_pretrained_on_the_tasks_text_and_its_features_are_shared_too(twins, declare):
    twins.set(encoders={"e": {"corpora": "task"}}, tokenizers={"k": {"corpora": "task"}})
    models = {"w": {"encoder": "word2vec"}, "m": {"encoder": "e", "frozen": True}}
    twins.set(models=models, tables={"x": {"models": ["w", "m"], "seq_lens": 16}})
    assert trainings(twins) == 2
    ours, theirs = (twins.planner().pretrained(PublishVectors, f"word2vec/{x}") for x in "ab")
    assert ours.source == theirs.source
    assert theirs.output == Path("results/vectors/word2vec/b/vectors.bin")


@pytest.mark.parametrize("keeps_work", [True, False])
def test_removing_or_reordering_tasks_keeps_their_runs(twins, keeps_work):
    twins.table()
    before = runs(twins)
    if not keeps_work:
        shutil.rmtree("results/work")
    twins.config["tasks"] = dict(reversed(twins.config["tasks"].items()))
    assert runs(twins) == before
    del twins.config["tasks"]["a"]
    assert runs(twins.set(tables={"x": {"tasks": "b"}})) == {"b": before["b"]}


def test_a_new_task_that_comes_first_uses_what_a_later_one_has_trained(twins):
    first = twins.config["tasks"].pop("a")
    twins.set(tables={"x": {"tasks": "b"}}).table()
    twins.config["tasks"] = {"a": first, **twins.config["tasks"]}
    twins.set(tables={"x": {"tasks": ["a", "b"]}})
    assert [trial.is_finished() for trial in twins.trials()] == [True, True]


@pytest.mark.parametrize("keeps_work", [True, False])
def test_tasks_that_an_earlier_release_trained_apart_keep_their_runs(twins, keeps_work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sharing, "owner", lambda _, task, __: task)
        twins.table()
        before = runs(twins)
    if not keeps_work:
        shutil.rmtree("results/work")
        twins.prepare("a")
    assert runs(twins) == before
    assert trainings(twins) == 2
