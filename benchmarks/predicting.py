"""Compare students and exports with model2vec, and with other runtimes on the same encoder."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

import encoderlab
from encoderlab import kinds
from encoderlab.home import HOME
from encoderlab.text.examples import Example
from works import ENCODERLAB, FOLDER, peer

CONFIG, PASSES = HOME / "benchmarks/students.yaml", 3
SPAN_TEXTS_STEP = 6  # Every sixth is timed, since their teacher is slow.
TABLES = yaml.safe_load(CONFIG.read_bytes())["tables"]
MINILM = yaml.safe_load((HOME / "suites/few-shot.yaml").read_bytes())["models"]["minilm-probe"]

Measured = dict[str, dict[str, float]]  # the score and the speed of each side


def rows(table: str, mirror: str) -> Iterator[dict[str, Any]]:
    """Yield a row for each side on each task. Its ratio is to the best that runs the teacher."""
    (FOLDER / "predicting").mkdir(exist_ok=True)
    with chdir(FOLDER / "predicting"):
        options = ["--configfile", CONFIG, "--config", f"mirror={mirror}"]
        subprocess.run([*ENCODERLAB, "run", f"results/tables/{table}.csv", *options], check=True)
        found = {task: _compared(table, task) for task in TABLES[table]["tasks"]}
    for task, sides in found.items():
        runtimes = [name for name, own in sides.items() if "score" not in own] or [*sides][:1]
        best = max(runtimes, key=lambda name: sides[name]["texts_per_second"])
        for name, own in sides.items():
            ratio = own["texts_per_second"] / sides[best]["texts_per_second"]
            yield {"work": f"{task}: {name}", "peer": best, "ratio": ratio, "derived": False} | own


def _compared(table: str, task: str) -> Measured:
    test, sides = Example.read_all(Path(f"results/data/{task}/test.jsonl")), {}
    for model in TABLES[table]["models"]:
        for options in ([], ["--onnx"]):
            shutil.rmtree(folder := Path("export"), ignore_errors=True)
            command = ["export", table, folder, "--task", task, "--model", model, *options]
            subprocess.run([*ENCODERLAB, *command], check=True, stdout=subprocess.DEVNULL)
            sides[" ".join([model, *options])] = _measured(folder, test)
    if test[0].spans is not None:  # The other runtimes give only a text's vector.
        return sides
    command = peer("runtimes", "runtimes.py", MINILM["encoder"], f"results/data/{task}")
    return sides | json.loads(subprocess.check_output(command).splitlines()[-1])


def _measured(folder: Path, test: list[Example]) -> dict[str, float]:
    predictor, seconds = encoderlab.load(folder), []
    texts, kind = [one.text for one in test], "classification" if test[0].label else "spans"
    score = kinds.get(kind).score(test, predictor.model.predict(test))
    for _ in range(PASSES):
        started = time.perf_counter()
        predictor.predict(timed := texts[:: 1 if test[0].label else SPAN_TEXTS_STEP])
        seconds.append(time.perf_counter() - started)
    return {
        "score": score.get("accuracy", score["f1"]),
        "texts_per_second": len(timed) / min(seconds),
    }
