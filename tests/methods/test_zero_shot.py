"""A zero-shot model goes by the classes' names, and reads no answer."""

from pathlib import Path

import pytest
import torch
from torch.nn.functional import normalize

import encoderlab
import families
from encoderlab.errors import InputError
from encoderlab.methods.zero_shot_training import self_train
from support import jsonl, reviews


@pytest.fixture
def named(project, tiny_bert):
    project.study({"encoder": str(tiny_bert), "method": "zero-shot"}, seq_lens=40)
    return families.labelled(project, count=90)


def test_self_training_moves_vague_names_to_their_clusters():
    torch.manual_seed(0)
    centres, gold = normalize(torch.randn(8, 32)), torch.arange(800) % 8
    texts = normalize(centres[gold] + 0.12 * torch.randn(800, 32))
    names, mean = normalize(centres + 0.4 * torch.randn(8, 32)), texts.mean(0)
    before, after = (
        (((texts - mean) @ own.T).argmax(1) == gold).float().mean()
        for own in (names, self_train(names, texts, mean))
    )
    assert before < 0.9 < 0.97 < after


@pytest.mark.parametrize("folds", [None, 3])
def test_its_answers_follow_the_descriptions_and_not_the_labels(named, folds):
    named.write("new.txt", "\n".join(row["text"] for row in reviews(400, seed=4)))
    texts = [row["text"] for row in jsonl("reviews.jsonl")]

    def answers(**descriptions):
        named.set(
            tasks={"t": {"descriptions": descriptions, "folds": folds, "unlabelled": "new.txt"}}
        )
        named.table()
        return [answer["label"] for answer in encoderlab.load("x").predict(texts)]

    first = answers(good="风景很好", other="人太多了")
    assert len({*first}) == 2
    swapped = {"good": "other", "other": "good"}
    named.write(
        "reviews.jsonl", [x | {"label": swapped[x["label"]]} for x in jsonl("reviews.jsonl")]
    )
    assert answers() == first
    assert answers(other="风景很好", good="人太多了") != first


def test_a_probe_can_answer_with_a_class_that_has_only_a_description(named):
    named.set(
        models={"m": {"method": "probe"}}, tasks={"t": {"descriptions": {"hill": "泰山泰山"}}}
    )
    assert encoderlab.load(Path(named.table()[0]["run"])).classes == ["good", "hill", "other"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"labels": {"good": "1", "other": "0"}}, "Give the task 'descriptions', as for 0 and 1"),
        ({"kind": "multilabel"}, "gives one class to one text"),
        ({"labels": ["good", "other"], "descriptions": {"god": "a"}}, "Did you mean 'good'"),
    ],
)
def test_tasks_that_it_cannot_serve(named, keys, message):
    with pytest.raises(InputError, match=message):
        named.set(tasks={"t": keys}).table()
