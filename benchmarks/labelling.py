"""Label texts through `init`, `pick` and `run`, with a data set's own labels as the annotator."""

import argparse
import os
import random
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

import encoderlab
from encoderlab.home import HOME
from encoderlab.text.examples import Example
from works import ENCODERLAB, FOLDER

TASKS = ("banking77", "clinc", "trec-fine")
ROUNDS, ROWS, SEEDS = 5, 154, 3
TREC = {"ABBR": "abbreviation", "DESC": "description", "ENTY": "entity", "HUM": "person"}
TREC |= {"LOC": "location", "NUM": "number"}
SHEETS = Path("inbox-reviewed")


def command(*words: Any) -> None:
    subprocess.run([*ENCODERLAB, *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def splits(task: str, mirror: str) -> tuple[dict[str, str], list[Example]]:
    """Return the label of each text in the pool, and the test split. TREC has its six classes."""
    config = ["--configfile", HOME / "benchmarks/students.yaml", "--config", f"mirror={mirror}"]
    command("run", (data := Path("results/data", task)) / "train.jsonl", *config)
    train, dev, test = (
        [
            one.model_copy(update={"label": TREC.get(str(one.label).split(":")[0], one.label)})
            for one in Example.read_all(data / f"{split}.jsonl")
        ]
        for split in ("train", "dev", "test")
    )
    pool = train if task == "clinc" else [*train, *dev]  # Only there is dev a published split.
    return {one.text.strip(): str(one.label) for one in pool}, test


def accuracy(test: list[Example], method: str) -> float:
    command("run", "--configfile", "inbox.yaml")
    model = encoderlab.load("inbox", model=f"mpnet-{method}")
    return encoderlab.score(model, test, "classification")["accuracy"]


def loop(gold: dict[str, str], test: list[Example], seed: int) -> dict[str, float]:
    """Return the accuracy of the probe that predicts, after picked rows and after random ones."""
    shutil.rmtree(SHEETS, ignore_errors=True)
    for _ in range(ROUNDS):
        command("pick", "inbox", "-n", ROWS, "--seed", seed)
        sheet = pd.read_csv(path := max(SHEETS.glob("*.csv")), keep_default_na=False)
        labels = [gold.get(text) or gold[text[1:]] for text in sheet.text]
        sheet.assign(label=labels).to_csv(path, index=False)
    found = {f"{ROUNDS * ROWS} picked": accuracy(test, "probe")}
    texts = random.Random(seed).sample(sorted(gold), 2 * ROUNDS * ROWS)
    for count in (len(texts) // 2, len(texts)):
        shutil.rmtree(SHEETS)
        SHEETS.mkdir()
        rows = [{"text": x, "label": gold[x], "drawn": "at random"} for x in texts[:count]]
        pd.DataFrame(rows).to_json(SHEETS / "random.jsonl", orient="records", lines=True)
        found[f"{count} random"] = accuracy(test, "probe")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, default="data/raw")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    options = parser.parse_args()
    for task in options.tasks:
        (folder := FOLDER / "labelling" / task).mkdir(parents=True, exist_ok=True)
        with chdir(folder):
            gold, test = splits(task, options.mirror)
            pd.DataFrame({"text": [*gold]}).to_json("inbox.jsonl", orient="records", lines=True)
            shutil.rmtree(SHEETS, ignore_errors=True)
            Path("inbox.yaml").unlink(missing_ok=True)
            command("init", "inbox.jsonl", "--labels", ",".join(sorted({*gold.values()})))
            print(f"{task}, from names alone: {accuracy(test, 'zero-shot'):.2f}", flush=True)
            # The model that predicts does not depend on the folds or on the other rows.
            config = yaml.safe_load(Path("inbox.yaml").read_bytes())
            config["tasks"]["inbox"]["folds"], config["tables"]["inbox"]["models"] = (
                2,
                ["mpnet-probe"],
            )
            Path("inbox.yaml").write_text(yaml.safe_dump(config))
            table = pd.DataFrame(loop(gold, test, seed) for seed in range(SEEDS))
            print(task, pd.concat([table, table.agg(["mean"])]).round(2), sep="\n", flush=True)


if __name__ == "__main__":
    main()
