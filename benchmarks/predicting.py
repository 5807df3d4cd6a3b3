"""Compare students and exports with model2vec, and with other runtimes on the same encoder."""

import argparse
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import fmean

import pandas as pd
import yaml
from works import ENCODERLAB, FOLDER, peer

import encoderlab
from encoderlab.home import HOME
from encoderlab.text.examples import Example

CONFIG, PASSES = HOME / "benchmarks/students.yaml", 3
TABLE = yaml.safe_load(CONFIG.read_bytes())["tables"]["students"]
MODELS = yaml.safe_load((HOME / "suites/few-shot.yaml").read_bytes())["models"]


def measured(folder: Path, test: list[Example]) -> dict[str, float]:
    model, texts, seconds = encoderlab.load(folder), [one.text for one in test], []
    for _ in range(PASSES):
        started = time.perf_counter()
        answers = model.predict(texts)
        seconds.append(time.perf_counter() - started)
    accuracy = 100 * fmean(x["label"] == one.label for x, one in zip(answers, test, strict=True))
    return {"accuracy": accuracy, "texts_per_second": len(texts) / min(seconds)}


def compared(task: str) -> pd.DataFrame:
    test, rows = Example.read_all(Path(f"results/data/{task}/test.jsonl")), {}
    for model in TABLE["models"]:
        for options in ([], ["--onnx"]):
            shutil.rmtree(folder := Path("export"), ignore_errors=True)
            command = ["export", "students", folder, "--task", task, "--model", model, *options]
            subprocess.run([*ENCODERLAB, *command], check=True, stdout=subprocess.DEVNULL)
            rows[" ".join([model, *options])] = measured(folder, test)
    command = peer(
        "runtimes", "runtimes.py", MODELS[TABLE["models"][0]]["encoder"], f"results/data/{task}"
    )
    theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
    table = pd.DataFrame.from_dict(rows | theirs, orient="index")
    best = max(own["texts_per_second"] for own in theirs.values() if "accuracy" not in own)
    return table.assign(times_the_best_runtime=table.texts_per_second / best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, help="laid out like data/raw")
    mirror = ["--config", f"mirror={path}"] if (path := parser.parse_args().mirror) else []
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    (FOLDER / "predicting").mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER / "predicting")
    subprocess.run([*ENCODERLAB, "run", "--configfile", CONFIG, *mirror], check=True)
    print(pd.concat({task: compared(task) for task in TABLE["tasks"]}).round(2).to_string())


if __name__ == "__main__":
    main()
