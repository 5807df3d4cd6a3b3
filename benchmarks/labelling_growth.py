"""Time a round of `pick` and `run` at 500 labels, with 10,000 unlabelled texts and with 100,000."""

import argparse
import os
import random
import shutil
from contextlib import chdir
from pathlib import Path

import pandas as pd
import yaml

from labelling import SHEETS, splits
from measuring import measure
from predicting import MINILM
from works import ENCODERLAB, FOLDER


def timed(gold: dict[str, str]) -> dict[str, str]:
    pd.DataFrame({"text": [*gold]}).to_json("inbox.jsonl", orient="records", lines=True)
    task = {"kind": "classification", "language": "en", "labels": sorted({*gold.values()})}
    models = {x: {"encoder": MINILM["encoder"], "method": x} for x in ("zero-shot", "probe")}
    config = {
        "default": ["inbox"],
        "tasks": {"inbox": task | {"unlabelled": "inbox.jsonl", "reviewed": str(SHEETS)}},
        "models": models,
        "tables": {"inbox": {"tasks": ["inbox"], "models": [*models]}},
    }
    Path("inbox.yaml").write_text(yaml.safe_dump(config))
    run, pick = ["run", "--configfile", "inbox.yaml"], ["pick", "inbox", "-n"]
    steps = {"first run": run, "first pick": [*pick, "400"], "pick": [*pick, "100"], "run": run}
    found = {}
    for name, words in steps.items():
        seconds, megabytes, _ = measure([*ENCODERLAB, *words], Path())
        found[name] = f"{seconds:.0f} s, {megabytes:,} MB"
        if "pick" in words:
            sheet = pd.read_csv(path := max(SHEETS.glob("*.csv")))
            sheet.assign(label=sheet.text.map(gold)).to_csv(path, index=False)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, default="data/raw")
    mirror, draw = parser.parse_args().mirror, random.Random(0)
    shutil.rmtree(folder := FOLDER / "growth", ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    rows = list(splits("banking77", mirror)[0].items())
    words = [word for text, _ in rows for word in text.split()]
    for size in (10_000, 100_000):
        chosen = draw.choices(rows, k=size)  # Each gets three random words, to tell it from others.
        gold = {" ".join([text, *draw.choices(words, k=3)]): label for text, label in chosen}
        Path(str(size)).mkdir()
        with chdir(str(size)):
            print(f"{size:,} texts: {timed(gold)}", flush=True)


if __name__ == "__main__":
    main()
