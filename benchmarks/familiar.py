"""Count the known and the out-of-scope texts of CLINC150 that each model calls familiar."""

import argparse
import os
import subprocess
from pathlib import Path
from statistics import fmean

from encoderlab.home import HOME
from encoderlab.runs.results import PREDICTIONS
from encoderlab.runs.table_index import runs_of
from encoderlab.text.examples import SavedPrediction
from works import ENCODERLAB, FOLDER


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, default="data/raw")
    mirror, table = parser.parse_args().mirror, Path("results/tables/familiar.csv")
    (FOLDER / "familiar").mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER / "familiar")
    configs = [HOME / f"benchmarks/{name}.yaml" for name in ("students", "familiar")]
    command = [*ENCODERLAB, "run", table, "--configfile", *configs, "--config", f"mirror={mirror}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    for run in runs_of(table):
        answers = SavedPrediction.read_all(Path(str(run.folder), "seed0", PREDICTIONS))
        print(f"{run.task}, {run.model}: {fmean(bool(x.familiar) for x in answers):.1%} familiar")


if __name__ == "__main__":
    main()
