"""Compare what `init` suggests for a few annotated sentences with two usual taggers."""

import argparse
import os
import shutil
import subprocess
import time
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

import encoderlab
from encoderlab.drafting.comparison import ENGLISH_BERT, RACED_RATES
from encoderlab.home import HOME
from encoderlab.text.examples import Example
from works import ENCODERLAB, FOLDER

TASKS = {"ai": None, "politics": None, "science": None, "phoner": 150, "resume": 150}  # sentences
HEAD = {"epochs": 12, "batch_size": 8, "learning_rates": RACED_RATES, "search": "race"}
TUNING = {"epochs": 15, "batch_size": 8, "learning_rates": [1e-4]}


def command(*words: Any) -> str:
    return subprocess.check_output([*ENCODERLAB, *map(str, words)], text=True)


def configs(language: str) -> dict[str, dict[str, Any]]:
    """Return the drafted config, and the same task with each other tagger."""
    drafted = yaml.safe_load(command("init", "few.jsonl", "--language", language, "-o", "-"))

    def other(table: dict[str, Any], recipe: dict[str, Any], folds: int | None) -> dict[str, Any]:
        own = {
            "tasks": {"few": drafted["tasks"]["few"] | {"folds": folds}},
            "recipes": {"few": recipe},
        }
        models = {"tuned": {"encoder": ENGLISH_BERT}}
        return (
            drafted | own | {"models": models, "tables": {"few": drafted["tables"]["few"] | table}}
        )

    frozen = "bert-bilstm-crf" if language == "zh" else "xlmr-bilstm-crf"
    taggers = {"models": ["baseline", "bilstm-crf", frozen], "seeds": [0, 1, 2]}
    found = {"init": drafted, "BiLSTM-CRF": other(taggers, HEAD, None)}
    tuned = other({"models": ["tuned"]}, TUNING, None)
    tuned["tasks"]["few"] |= {"split": [0.88, 0.1, 0.02]}
    return found | ({"tuned": tuned} if language == "en" else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, default="data/raw")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--sides", nargs="+", default=["init", "BiLSTM-CRF", "tuned"])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    (FOLDER / "entities").mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER / "entities")
    shelf = [
        "--configfile",
        HOME / "benchmarks/entities.yaml",
        "--config",
        f"mirror={options.mirror}",
    ]
    for task in options.tasks:
        command("run", (data := Path("results/data", task)) / "train.jsonl", *shelf)
        train, scored = (Example.read_all(data / f"{x}.jsonl") for x in ("train", options.split))
        Path(task).mkdir(exist_ok=True)
        with chdir(task):
            count = TASKS[task] or len(train)
            Example.write_all(Path("few.jsonl"), train[:: len(train) // count][:count])
            every = configs({"phoner": "vi", "resume": "zh"}.get(task, "en"))
            for side in (side for side in options.sides if side in every):
                shutil.rmtree("results", ignore_errors=True)
                Path("few.yaml").write_text(yaml.safe_dump(every[side]))
                started = time.perf_counter()
                command("run", "--configfile", "few.yaml")
                seconds = time.perf_counter() - started
                f1 = encoderlab.score(encoderlab.load("few"), scored, "spans")["f1"]
                print(
                    f"{task}, {side}: F1 {f1:.1f} on {options.split}, {seconds:.0f} s", flush=True
                )


if __name__ == "__main__":
    main()
