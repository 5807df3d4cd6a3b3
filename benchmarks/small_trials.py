"""Time nine small trials through the pipeline, with and without a launcher, and in Python."""

import os
import shutil
import sys
from statistics import median

from measuring import measure
from works import FOLDER, pipeline

ROUNDS, SEEDS = 3, [0, 1, 2]
MODEL = {"encoder": "characters", "context": "bilstm", "output": "crf"}
RECIPE = {"epochs": 5, "learning_rates": [1e-3, 3e-3, 1e-2]}
LIBRARY = f"""
import encoderlab
train, dev, test = (
    encoderlab.read(f"results/data/sample-targets/{{split}}.jsonl", "spans", "zh")
    for split in ("train", "dev", "test")
)
for seed in {SEEDS}:
    model = encoderlab.train(train, dev, "spans", "zh", seed=seed, **{MODEL | RECIPE})
    print(encoderlab.score(model, test, "spans"))
"""


def main() -> None:
    folder, seconds = FOLDER / "small-trials", {"no launcher": [], "pipeline": [], "library": []}
    table = {"tasks": "sample-targets", "models": "m", "recipe": "r", "seeds": SEEDS}
    for _ in range(ROUNDS):
        for side, switch in {"no launcher": "0", "pipeline": "1"}.items():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            os.environ["ENCODERLAB_LAUNCHER"] = switch
            config = {"models": {"m": MODEL}, "recipes": {"r": RECIPE}, "tables": {"x": table}}
            command = pipeline(folder, "results/tables/x.csv", **config)
            seconds[side].append(measure(command, folder).seconds)
        seconds["library"].append(measure([sys.executable, "-c", LIBRARY], folder).seconds)
    for side, own in seconds.items():
        print(f"{side}: {median(own):.1f} s, {median(own) / median(seconds['library']):.2f} times")


if __name__ == "__main__":
    main()
