"""A tokenizer's corpora share the characters that it may learn from."""

import json
from collections import Counter

import pytest

from encoderlab.pipeline.stages.pretrained.publishing import PublishTokenizer
from encoderlab.pretrain import tokenizer


def planned(project, **lines):
    """Plan a tokenizer whose corpora each repeat their own name of ten letters."""
    for name, count in lines.items():
        project.write(f"{name}.txt", f"{name}\n" * count)
        project.set(corpora={name: {"files": f"{name}.txt"}})
    project.set(tokenizers={"k": {"corpora": list(lines), "entries": 30}})
    return project.job(project.planner().pretrained(PublishTokenizer, "k").source / "report.json")


def test_a_later_corpus_reaches_the_tokenizer(project, monkeypatch):
    monkeypatch.setattr(tokenizer, "MAX_CHARACTERS", 500)
    job = project.build(planned(project, strawberry=100, locomotive=100))
    vocabulary = json.loads((job.folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    assert {"strawberry", "locomotive"} <= vocabulary.keys()


@pytest.mark.parametrize(
    ("lines", "read"),
    [
        ([200], [101]),  # The passage that exceeds a share is the last.
        ([90, 5, 5], [90, 5, 5]),
        ([200, 200], [51, 51]),
        ([200, 10, 60], [46, 10, 46]),
    ],
)
def test_what_a_short_corpus_leaves_goes_to_the_others(project, lines, read):
    names = ["strawberry", "locomotive", "paintbrush"]
    passages = planned(project, **dict(zip(names, lines, strict=False))).text.limited_to(1000)
    assert list(Counter(passages()).items()) == list(zip(names, read, strict=False))
    assert len(list(passages())) == sum(read)
