"""A small benchmark of two tasks with labels and one with spans, for tables of several tasks."""

import random
from contextlib import chdir
from pathlib import Path

from support import FILLERS, PLACES, jsonl, reviews

TASKS = ["mood", "topic", "t"]


def labelled(count, seed):
    """Distinct reviews whose label follows from their place, except in one of four."""
    rng = random.Random(seed)
    return [
        {"text": row["text"], "label": "AB"[(row["target"] in PLACES[:4]) ^ (rng.random() < 0.25)]}
        for row in reviews(count, seed)
    ]


def declare(project, **table):
    """The table `x`: the baseline and a tiny network `m`, with the tasks across."""
    network = {"encoder": "characters", "context": "bilstm", "hidden": 4}
    table = {"tasks": TASKS, "models": ["baseline", "m"], "layout": "tasks-across"} | table
    project.study(network, {"epochs": 2, "batch_size": 16}, **table)
    unseen = [{"text": FILLERS[0] + name, "target": name} for name in ("长城", "天坛")]
    project.write("held.jsonl", reviews(18, 9) + unseen)
    project.task(files=None, train="reviews.jsonl", dev="held.jsonl", test="held.jsonl")
    for seed, (name, metric) in enumerate({"mood": "accuracy", "topic": None}.items()):
        path = project.write(f"{name}.jsonl", labelled(100 + 30 * seed, seed))
        project.task(name, kind="classification", files=str(path), metric=metric)
    return project


def examples(project, task, split):
    with chdir(project.folder):
        return jsonl(project.planner().data(task).splits[split])


def written(suffix):
    return Path(f"results/tables/x.{suffix}").read_text(encoding="utf-8")
