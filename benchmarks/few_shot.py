"""Compare probes with SetFit on the same draws, and write results/benchmarks-few-shot.csv."""

import argparse
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import yaml

from encoderlab.config import suites
from encoderlab.downloads import hub_models
from encoderlab.text.examples import Example
from works import ENCODERLAB

FOLDER = Path("results/benchmarks/few-shot").absolute()
SIDE = Path(__file__).absolute().parent / "peers/few_shot_side.py"
PYTHONS = {
    "setfit": str(Path(".venv-setfit/bin/python").absolute()),
    "tuned-probe": sys.executable,
    "probe": sys.executable,
}
TASKS = {"cards": "banking77", "emotion": "tweeteval-emotion", "sst5": "sst5", "trec": "trec-fine"}
TREC_CLASSES = {
    **{"ABBR": "abbreviation", "DESC": "description", "ENTY": "entity"},
    **{"HUM": "human", "LOC": "location", "NUM": "number"},
}


class Draw(NamedTuple):
    data: str
    shots: int
    seed: int

    def __str__(self) -> str:
        return f"{self.data}-{self.shots}-{self.seed}"


DRAWS = [Draw(data, 8, seed) for seed in range(3) for data in TASKS]
DRAWS += [Draw(data, 32, 0) for data in TASKS if data != "cards"]


def rows_of(data: str, split: str, mirror: str | None) -> Iterator[dict[str, str]]:
    """Yield a split's rows: of banking77 the intents about cards, and of TREC the six classes."""
    target = f"results/data/{TASKS[data]}/{split}.jsonl"
    if not (FOLDER / target).is_file():
        config = {"suites": ["few-shot", "replications"], "mirror": mirror}
        (FOLDER / "data.yaml").write_text(yaml.safe_dump(config))
        command = [*ENCODERLAB, "run", target, "--configfile", "data.yaml"]
        subprocess.run(command, cwd=FOLDER, check=True)
    for example in Example.read_all(FOLDER / target):
        label = str(example.label)
        label = TREC_CLASSES[label.partition(":")[0]] if data == "trec" else label
        if data != "cards" or "card" in label:
            yield {"text": example.text, "label": label}


def write_draw(draw: Draw, split: str, mirror: str | None) -> Path:
    pool, generator = list(rows_of(draw.data, "train", mirror)), random.Random(draw.seed)
    train = []
    for label in sorted({row["label"] for row in pool}):
        train += generator.sample([row for row in pool if row["label"] == label], draw.shots)
    content = {"seed": draw.seed, "train": train, "test": list(rows_of(draw.data, split, mirror))}
    (path := FOLDER / f"{draw}-{split}.json").write_text(json.dumps(content))
    return path


def result(side: str, encoder: Path, draw: Path) -> dict[str, Any]:
    """Run one side on one draw, unless an earlier call has. Delete the folder to start afresh."""
    if not (saved := draw.with_suffix(f".{side}.json")).is_file():
        command = [PYTHONS[side], SIDE, side, encoder, draw]
        alone = os.environ | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
        done = subprocess.run(command, cwd=FOLDER, env=alone, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{side} failed on {draw}:\n{done.stderr}")
        saved.write_text(done.stdout.splitlines()[-1])
    return dict(json.loads(saved.read_bytes()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, help="a folder that holds the data")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--sides", nargs="+", choices=PYTHONS, default=list(PYTHONS))
    parser.add_argument("--draws", nargs="+", choices=list(map(str, DRAWS)), metavar="trec-8-0")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    name = suites.entries({"suites": "few-shot"})["models"]["minilm-probe"]["encoder"]
    encoder, rows = hub_models.folder_of(hub_models.obtain(name)), []
    for draw in (draw for draw in DRAWS if str(draw) in (options.draws or [str(draw)])):
        path = write_draw(draw, options.split, options.mirror)
        for side in options.sides:
            rows.append(draw._asdict() | {"side": side} | result(side, encoder, path))
            print(
                f"{draw}, {side}: {rows[-1]['accuracy']:.1f} in {rows[-1]['seconds']:.0f} s",
                flush=True,
            )
    (frame := pd.DataFrame(rows)).to_csv("results/benchmarks-few-shot.csv", index=False)
    figures = ["accuracy", "seconds"]
    print(frame.pivot_table(figures, ["data", "shots"], "side").round(1).to_string())
    print(f"\nMean over all draws:\n{frame.groupby('side')[figures].mean().round(2).to_string()}")


if __name__ == "__main__":
    main()
