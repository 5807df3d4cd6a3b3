"""Compare `search: race` with the whole grid on real tasks, or with --rule compare its rules."""

import argparse
import subprocess
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd
import yaml

from encoderlab.runs import race_rules, results
from encoderlab.runs.selection import mean_dev
from encoderlab.scoring.metrics import selecting
from works import ENCODERLAB

FOLDER = Path("results/benchmarks/racing").absolute()
GRIDS = Path(__file__).with_suffix(".yaml")
CHECKS, MARGINS = [(1 / 2,), (1 / 3, 2 / 3), (1 / 6, 1 / 3, 2 / 3)], [0, 0.5, 1, 2]


def built(config: dict[str, Any], table: str, search: str) -> tuple[Path, results.Selection]:
    """Build a table of one model, and return its run. A race after the grid trains nothing."""
    recipes = {name: keys | {"search": search} for name, keys in config["recipes"].items()}
    (FOLDER / "grids.yaml").write_text(yaml.safe_dump(config | {"recipes": recipes}))
    target = f"results/tables/{table}.csv"
    subprocess.run(
        [*ENCODERLAB, "run", target, "--configfile", "grids.yaml"], cwd=FOLDER, check=True
    )
    run = FOLDER / pd.read_csv(FOLDER / target).run[0]
    return run, results.Selection.read(run / results.SELECTION)


def seconds_of(trials: list[results.Outcome], run: Path, grid: results.Selection) -> float:
    """Return the time that these trials' epochs took in the whole grid, which `run` holds."""
    origins = results.RunProvenance.read(run / results.PROVENANCE).trials
    per_epoch = {
        (own.point, own.seed): origin.seconds / (len(own.epochs) + own.diverged)
        for own, origin in zip(grid.trials, origins, strict=True)
    }
    return sum(per_epoch[x.point, x.seed] * (len(x.epochs) + x.diverged) for x in trials)


def test_score(run: Path) -> float:
    paths = run.glob(f"seed*/{results.SCORES}")
    return fmean(selecting(results.Evaluation.read(path).scores) for path in paths)


def compared(config: dict[str, Any], table: str) -> dict[str, Any]:
    (whole, grid), (raced, race) = (built(config, table, search) for search in ("grid", "race"))
    return {
        "grid": table,
        "rates": len(grid.rates),
        "grid_rate": grid.learning_rate,
        "race_rate": race.learning_rate,
        "grid_seconds": seconds_of(grid.trials, whole, grid),
        "race_seconds": seconds_of(race.trials, whole, grid),
        "grid_score": test_score(whole),
        "loss": test_score(whole) - test_score(raced),
    }


def replayed(config: dict[str, Any], table: str) -> Iterator[dict[str, Any]]:
    """Yield each rule's share of the time and its loss on dev, with each seed as the first."""
    run, grid = built(config, table, "grid")
    size = len(next(run.glob(f"seed*/{results.DEV_PREDICTIONS}")).read_bytes().splitlines())
    means, epochs = mean_dev(grid.trials), max(len(own.epochs) for own in grid.trials)
    for checks, margin, seed in product(CHECKS, MARGINS, [own.seed for own in grid.chosen]):
        field = first = [own for own in grid.trials if own.seed == seed]
        for until in race_rules.pauses(epochs, checks):
            pairs = zip(field, first, strict=True)
            field = [now if now.stopped else race_rules.as_of(whole, until) for now, whole in pairs]
            field = race_rules.after_check(field, size, margin) if until else field
        won = field[race_rules.winner(field) or 0].point
        further = [own for own in grid.trials if own.point == won and own.seed != seed]
        yield {
            "checks": ", ".join(f"{share:.2f}" for share in checks),
            "margin": margin,
            "share": seconds_of(field + further, run, grid) / seconds_of(grid.trials, run, grid),
            "loss": means[grid.point] - means[won],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rule", action="store_true", help="replay rules on their own grids' dev")
    parser.add_argument("--mirror", type=lambda path: str(Path(path).absolute()))
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    config = yaml.safe_load(GRIDS.read_text(encoding="utf-8")) | {"mirror": options.mirror}
    tables = [name for name in config["tables"] if name.startswith("rule-") == options.rule]
    if options.rule:
        rows = pd.DataFrame(row for table in tables for row in replayed(config, table))
        print(rows.groupby(["checks", "margin"]).agg(["mean", "max"]).round(2))
        return
    rows = pd.DataFrame(compared(config, table) for table in tables)
    rows.to_csv("results/benchmarks-racing.csv", index=False)
    print(rows.to_string(index=False, float_format="{:.4g}".format))
    share = rows.race_seconds.sum() / rows.grid_seconds.sum()
    print(f"{share:.0%} of the time; mean loss {rows.loss.mean():.2f}, worst {rows.loss.max():.2f}")


if __name__ == "__main__":
    main()
