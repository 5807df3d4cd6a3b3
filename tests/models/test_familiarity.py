"""A model tells texts like its training texts from others, and stores no text's own vector."""

import numpy as np
import pytest
from scipy import sparse

import encoderlab
import families
import generated
from encoderlab.models import familiarity
from encoderlab.text.examples import Prediction
from support import cli, jsonl, reviews


def clusters(count, seed):
    centres, random = np.random.default_rng(0).normal(size=(9, 24)), np.random.default_rng(seed)
    groups = np.arange(count) % 9
    return familiarity.unit_length(centres[groups] + random.normal(size=(count, 24)) / 2), groups


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_the_threshold_is_that_of_each_text_left_out(form):
    vectors, groups = clusters(99, 1)
    found, _ = familiarity.learn(form(vectors), groups.tolist())
    distances = []
    for at, vector in enumerate(vectors):
        others, own = np.delete(vectors, at, 0), np.delete(groups, at)
        distances.append(min(((vector - others[own == x].mean(0)) ** 2).sum() for x in range(9)))
    assert found.reach == pytest.approx(sorted(distances)[-4], abs=1e-4)


def test_it_keeps_new_known_texts_and_catches_others():
    vectors, groups = clusters(900, 1)
    found, centres = familiarity.learn(vectors, groups.tolist())
    strangers = familiarity.unit_length(np.random.default_rng(5).normal(size=(500, 24)))
    shares = []
    for own in (clusters(2000, 2)[0], strangers):
        found.mark(answers := [Prediction() for _ in own], own, centres)
        shares.append(np.mean([answer.familiar for answer in answers]))
    assert 0.94 < shares[0] < 0.98
    assert shares[1] < 0.05


def test_no_centre_gives_away_one_text():
    vectors = np.eye(6)
    _, centres = familiarity.learn(vectors, [*"aaabcd"])
    assert ((centres > 0).sum(1) == 3).all()
    assert familiarity.learn(vectors[:2], [*"ab"]) is None


MODELS = {
    "probe": {"method": "probe"},
    "tuned-probe": {"method": "tuned-probe"},
    "own-head": {},
    "frozen": {"frozen": True, "context": "bilstm", "hidden": 8},
    "baseline": {"baseline": True, "encoder": None},
}
STRANGERS = ["qwerty", "Ω Ω Ω Ω Ω Ω"]


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize("model", MODELS)
def test_every_model_for_whole_texts_says_it(project, tiny_bert, model, folds):
    recipe = {"epochs": 1, "learning_rates": 1e-4}
    project.study({"encoder": str(tiny_bert)} | MODELS[model], recipe, seq_lens=16)
    [cell, *_] = families.labelled(project, count=150).set(tasks={"t": {"folds": folds}}).table()
    known = [row["text"] for row in reviews(100, seed=8)]
    answers = encoderlab.load("x").predict([*STRANGERS, *known])
    assert [answer["familiar"] for answer in answers[:2]] == [False, False]
    assert sum(answer["familiar"] for answer in answers) > 85
    assert all("familiar" in row for row in jsonl(f"{cell['run']}/seed0/predictions.jsonl"))


@pytest.mark.parametrize("kind", ["multilabel", "regression"])
def test_it_is_a_sheets_last_column_also_from_an_export(project, tiny_bert, kind):
    project.study({"encoder": str(tiny_bert), "method": "probe"}, seq_lens=40)
    generated.declare(project, kind, 90).table()
    cli("export", "x", "out")
    cli(
        "predict",
        "out",
        project.write("new.csv", "text\nqwerty\n推荐西湖风景很好，"),
        "-o",
        "a.csv",
    )
    lines = (project.folder / "a.csv").read_text(encoding="utf-8").splitlines()
    assert [line.rpartition(",")[2] for line in lines] == ["familiar", "false", "true"]
