"""The commands of the tutorial and of the guide to labelling, as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import transformers
import yaml

import encoderlab
from support import HOME

pytestmark = pytest.mark.slow


@pytest.fixture
def stand_in(tmp_path_factory):
    """A random one-layer BERT that knows the sample's English words."""
    text = (HOME / "data/sample/tickets.csv").read_text(encoding="utf-8").lower()
    entries = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({*re.findall("[a-z]+", text)})]
    folder = tmp_path_factory.mktemp("stand-in")
    transformers.BertTokenizer(vocab={x: at for at, x in enumerate(entries)}).save_pretrained(
        folder
    )
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(entries), intermediate_size=16, **shape)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def follow(guide, stand_in):
    """Returns the guide, and what its commands have printed."""
    # A folder of each encoder's name stands in for it, so that nothing is downloaded.
    models = yaml.safe_load((HOME / "suites/few-shot.yaml").read_bytes())["models"]
    links = {models[f"{name}-probe"]["encoder"]: stand_in for name in ("e5", "minilm", "mpnet")}
    for link, target in (links | {"data/sample": HOME / "data/sample"}).items():
        Path(link).parent.mkdir(exist_ok=True)
        Path(link).symlink_to(target)
    page = (HOME / f"docs/guides/{guide}.md").read_text(encoding="utf-8")
    path, printed = f"{Path(sys.executable).parent}:{os.environ['PATH']}", ""
    for kind, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.S):
        command = ["bash", "-ec", code] if kind == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    for name in re.findall(r"`(results/[^`]+)`", page):
        assert Path(name).exists()
    return page, printed


def test_the_guide_to_labelling_runs(project, stand_in):
    _, printed = follow("labelling", stand_in)
    unscored, scored = printed.split("150 texts, 30 of them drawn at random")
    assert "has no score yet" in unscored
    assert all(part in scored for part in ("all but the picked rows", "mpnet-zero-shot", "Take "))
    assert "familiar" in encoderlab.load("inbox-model").predict(["I was billed twice."])[0]


def test_the_tutorial_runs(project, stand_in):
    page, printed = follow("tutorial", stand_in)
    [figure] = re.findall(r"includegraphics.*\{(.*)\}", page)
    assert Path(f"results/plots/tickets/{figure}.pdf").is_file()
    assert all(part in printed for part in ("5-fold cross-validation", "Take ", "'confidence'"))
    header, *rows = openpyxl.load_workbook("answers.xlsx").active.values
    assert (header[:3], len(header), len(rows)) == (("order", "message", "prediction"), 11, 2)
