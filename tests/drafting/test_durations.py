"""A first comparison stays short, and its config names the slower rows with their times."""

import random
import re
from pathlib import Path

import pytest
import yaml

from encoderlab.drafting.durations import Machine
from support import cli

WORDS = re.findall(r"\w+", "der die das Haus Garten kauft sieht heute morgen schnell Kind Frau")


@pytest.fixture
def drafted(project):
    rng = random.Random(0)
    texts = iter(lambda: " ".join(rng.choices(WORDS, k=14)), None)
    rows = [
        {"text": next(texts), "text_pair": next(texts), "label": "ab"[n % 2]} for n in range(1500)
    ]
    project.write("pairs.jsonl", rows)

    def draft(*options):
        Path("pairs.yaml").unlink(missing_ok=True)
        written = cli("init", "pairs.jsonl", "--language", "de", *options)
        project.config = yaml.safe_load(written)
        return written, project.config["tables"]["pairs"]["models"]

    return draft


def test_a_slow_row_is_a_comment_that_can_be_followed(project, drafted):
    written, models = drafted()
    assert models == ["baseline", "xlmr-probe"]
    assert re.search(r"takes about \d minutes", written)
    assert re.search(r"# Slower: add xlmr-tuned to them for about \d0 minutes more", written)
    models.append("xlmr-tuned")
    assert len(project.planner().table("pairs").runs) == 3


def test_a_faster_machine_keeps_it(drafted, monkeypatch):
    monkeypatch.setattr(Machine, "here", lambda has_gpu: Machine(has_gpu=True))
    written, models = drafted()
    assert (models[-1], "Slower" in written) == ("xlmr-tuned", False)


def test_each_named_encoder_keeps_a_row(drafted):
    _, models = drafted(*(x for name in "abcdef" for x in ("--encoder", f"org/{name}")))
    assert models == ["baseline", *(f"{name}-probe" for name in "abcdef")]
