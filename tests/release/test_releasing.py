"""`export ENCODER DIR` writes a folder for the Hub."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from huggingface_hub import ModelCard
from snakemake.utils import update_config

from encoderlab.errors import InputError
from encoderlab.pipeline.stages.pretrained.publishing import PublishEncoder
from support import HOME, cli, require

USE = """
import json, sys, transformers
found = []
for folder, text in zip(sys.argv[1::2], sys.argv[2::2]):
    fill = transformers.pipeline("fill-mask", folder, device="cpu")
    inputs = fill.tokenizer(text * 300, truncation=True, return_tensors="pt")
    transformers.AutoModel.from_pretrained(folder)(**inputs)
    best = fill(text + fill.tokenizer.mask_token + text)[0]
    found.append([inputs["input_ids"][0].tolist(), best["token"], best["score"]])
print(json.dumps([transformers.__version__, found]))
"""


def built(project, name="e"):
    return project.build(project.planner().pretrained(PublishEncoder, name)).folder


@pytest.mark.slow
def test_transformers_4_and_5_truncate_and_fill_masks_alike(project, declare, tiny_bert):
    old = Path(sys.prefix, "transformers-4")
    require(old.is_dir(), "needs envs/requirements-transformers-4.txt, which make installs")
    project.study({"encoder": "own"}).set(
        encoders={"own": {"base": str(tiny_bert), "block": 16, "batch_size": 4}}
    )
    cli("export", built(project, "own/t"), "bert")
    cli("export", built(project), "roberta")
    declare(architecture="modernbert", layers=2, rope_theta=50)
    cli("export", built(project), "modernbert")
    folders = ["bert", "今天去了西湖", "roberta", "giá rẻ và phở", "modernbert", "giá rẻ và phở"]

    def used(**env):
        command = [sys.executable, "-c", USE, *folders]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    (four, before), (five, now) = used(PYTHONPATH=str(old)), used()
    assert (four[:4], five[0]) == ("4.57", "5")
    assert [len(ids) for ids, *_ in now] == [130, 32, 32]
    assert before == [[ids, token, pytest.approx(score, rel=1e-4)] for ids, token, score in now]


def test_the_card_has_the_corpora_the_settings_the_curve_and_the_scores(project, declare):
    project.set(corpora={"c": {"title": "Our *own* | pages", "language": "vi"}})
    [cell, *_] = project.study({"encoder": "e"}, {"epochs": 1}, seq_lens=16).table()
    built(project)
    assert "licence" in cli("export", "e", "out")
    card = ModelCard.load("out/README.md")
    assert (card.data.pipeline_tag, card.data.language) == ("fill-mask", ["vi"])
    assert f"| t | m | test | F1 | {float(cell['value']):.2f} |" in card.text
    assert r"| Our \*own\* \| pages | no | 100.0% |" in card.text
    settings = yaml.safe_load(re.search(r"```yaml\n(.*?)```", card.text, re.S)[1])
    assert (settings["width"], list(settings["data_sha256"])) == (32, ["corpus.txt"])
    assert Path("out", re.search(r"!\[.*\]\((.*)\)", card.text)[1]).read_bytes()[1:4] == b"PNG"
    assert not any(str(project.folder).encode() in x.read_bytes() for x in Path("out").iterdir())
    with pytest.raises(InputError, match="is not empty"):
        cli("export", "e", "out")
    declare(seed=1), built(project)
    assert "It has no scores" in cli("export", "e", "other")


@pytest.mark.usefixtures("declare")
def test_a_table_of_the_same_name_wins(project):
    project.study({"encoder": "e"}, {"epochs": 1}, seq_lens=16)
    project.set(tables={"e": project.config["tables"]["x"]}).table("e")
    cli("export", "e", "model"), cli("export", built(project), "encoder")
    assert [Path(x, "model.json").exists() for x in ("model", "encoder")] == [True, False]


@pytest.mark.slow
def test_the_authors_guide_runs(project):
    Path("data").mkdir()
    Path("data/sample").symlink_to(HOME / "data/sample")
    page, stops = (HOME / "docs/guides/encoder.md").read_text(encoding="utf-8"), []
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for kind, code in re.findall(r"```(sh|yaml)\n(.*?)```", page, re.S):
        if kind == "yaml":
            update_config(project.config, yaml.safe_load(code))
            project.write_config()
        elif (
            done := subprocess.run(["bash", "-ec", code], env=env, capture_output=True)
        ).returncode:
            stops.append((done.stdout + done.stderr).decode())
    assert len(stops) == 1, stops
    assert "'exclude: [reviews]'" in stops[0]
    for name in re.findall(r"`((?:results|release)/[^`]+)`", page):
        assert Path(name).exists()
    assert "contaminated" not in project.cells("paper")[0]
    assert Path("results/plots/paper/reviews-tokens-len60.pdf").is_file()
    assert "bits a byte" in Path("release/README.md").read_text(encoding="utf-8")
