"""Generated Chinese rows for each kind of task, with answers that a tiny model can learn."""

import random

from support import FILLERS, PLACES, reviews

CUES = {"view": "风景", "crowd": "太多", "price": "门票"}


def multilabel(count):
    texts = [row["text"] for row in reviews(count)]
    return [{"text": x, "labels": sorted(k for k, cue in CUES.items() if cue in x)} for x in texts]


def regression(count):
    """The scores lie far from zero, where 16 bits would round their differences away."""
    return [
        {
            "text": row["text"],
            "score": 5000 + 3 * ("view" in row["labels"]) - ("crowd" in row["labels"]),
        }
        for row in multilabel(count)
    ]


def tags(count):
    rng = random.Random(0)
    rows = (rng.choices(PLACES + FILLERS, k=rng.randint(3, 9)) for _ in range(count))
    return [
        {
            "tokens": x,
            "tags": ["PLACE" if t in PLACES else "CLAUSE" if "，" in t else "X" for t in x],
        }
        for x in rows
    ]


def qa(count):
    """The question 推荐 asks for the place, which some passages lack. 人太多了 has no answer."""
    return [
        {
            "text": row["text"] if at % 8 != 1 else row["text"].replace(row["target"], "推荐"),
            "question": "推荐" if at % 8 else "人太多了",
            "answers": [row["target"]] if at % 8 > 1 else [],
        }
        for at, row in enumerate(reviews(count))
    ]


ROWS = {"multilabel": multilabel, "regression": regression, "tags": tags, "qa": qa}


def declare(project, kind, count=200, **keys):
    project.write("reviews.jsonl", ROWS[kind](count))
    return project.task(kind=kind, **keys)
