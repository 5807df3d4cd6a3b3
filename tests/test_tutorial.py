"""The tutorial's commands, as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import HOME, jsonl

pytestmark = pytest.mark.slow


def test_the_tutorial_runs(project, tiny_bert):
    # A folder of its name stands in for BERT, so that nothing is downloaded.
    catalogue = yaml.safe_load((HOME / "config.yaml").read_bytes())
    for link, target in [
        (catalogue["models"]["bert-bilstm-crf"]["encoder"], tiny_bert),
        ("data/sample", HOME / "data/sample"),
    ]:
        Path(link).parent.mkdir()
        Path(link).symlink_to(target)
    page = (HOME / "docs/tutorial.md").read_text(encoding="utf-8")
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
    [figure] = re.findall(r"includegraphics.*\{(.*)\}", page)
    assert Path(f"results/plots/reviews/{figure}.pdf").is_file()
    assert all(part in printed for part in ("| BERT-BiLSTM-CRF", '"confidence"', "ci_low"))
    assert len(jsonl("answers.jsonl")) == len(jsonl("results/data/reviews/test.jsonl"))
