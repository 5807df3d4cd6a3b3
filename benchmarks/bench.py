"""Time encoderlab and its peers by turns, and write results/benchmarks.csv."""

import argparse
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import predicting
import works as usual
from encoderlab.nn import devices
from measuring import measure, peak_gflops
from retrieval import Search, TuneSearch
from works import AGAINST_ITSELF, FOLDER, Shelf, Work

AGAINST_PEERS = [*usual.AGAINST_PEERS, Search, TuneSearch]
OURS = "encoderlab"
DEFAULTS_TAKE = 1 / 3  # of the slice, since they are slow


class Run(NamedTuple):
    size: int
    seconds: float
    megabytes: int
    score: float
    whole: bool  # or some of its seconds were worked out, not run


def run(work: Work, side: str, size: int) -> Run:
    shutil.rmtree(folder := FOLDER / work.name / f"{side}-{size}", ignore_errors=True)
    folder.mkdir(parents=True)
    ours = work.ours(folder, size)
    seconds, megabytes, output = measure(ours if side == OURS else work.theirs(side), folder)
    said = {"score": work.score(folder)} if side == OURS else json.loads(output.splitlines()[-1])
    more = said.get("seconds_not_run", 0)
    print(
        f"{work.name}, {side}, {size:,} {work.unit}: {seconds:.1f} s, {megabytes:,} MB", flush=True
    )
    return Run(size, seconds + more, megabytes, said["score"], not more)


def for_the_whole(least: Run, part: Run, whole: int) -> float:
    pace = (part.seconds - least.seconds) / (part.size - least.size)
    return part.seconds + pace * (whole - part.size)


def against_peers(work: Work, scale: float) -> Iterator[dict[str, Any]]:
    least, part, whole = work.sizes
    parts = {OURS: part, "best": part, "defaults": -(-part * DEFAULTS_TAKE // least) * least}
    small = {side: run(work, side, least) for side in parts}
    large = {side: run(work, side, min(whole, round(n * scale))) for side, n in parts.items()}
    seconds = {side: for_the_whole(small[side], large[side], whole) for side in parts}
    ours, flop = large[OURS], work.flop()
    for side in ("best", "defaults"):
        theirs = large[side]
        yield {
            "work": work.name,
            "peer": f"{work.peer}, {side}",
            "ratio": seconds[side] / seconds[OURS],
            "derived": not (theirs.whole and ours.size == theirs.size == whole),
            "unit": work.unit,
            "whole": whole,
            "seconds": seconds[OURS],
            "peer_seconds": seconds[side],
            **raw(work, ours, theirs),
            "least": least,
            "least_seconds": small[OURS].seconds,
            "peer_least_seconds": small[side].seconds,
            "gflops": flop and flop / seconds[OURS] / 1e9,
        }


def against_itself(work: Work) -> dict[str, Any]:
    """Return a row whose ratio is how many times as long ten times the data takes."""
    tenth, ours = (run(work, OURS, size) for size in work.sizes[:2])
    head = {"work": work.name, "peer": "a tenth of it", "ratio": ours.seconds / tenth.seconds}
    return head | {"derived": False, "unit": work.unit} | raw(work, ours, tenth)


def raw(work: Work, ours: Run, theirs: Run) -> dict[str, Any]:
    return {"metric": work.metric} | {
        prefix + name: value
        for name, index in {"slice": 0, "slice_seconds": 1, "peak_mb": 2, "score": 3}.items()
        for prefix, value in [("", ours[index]), ("peer_", theirs[index])]
    }


def main() -> None:
    works = {work.name: work for work in [*AGAINST_PEERS, *AGAINST_ITSELF]}
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*works, *predicting.TABLES]
    parser.add_argument("--works", nargs="+", choices=names, default=names)
    parser.add_argument("--mirror", type=os.path.abspath, help="laid out like data/raw")
    parser.add_argument("--scale", type=float, default=1, help="larger slices; 100000 runs all")
    options = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    FOLDER.mkdir(parents=True, exist_ok=True)
    shelf = Shelf(options.mirror or str(Path("data/raw").absolute()))
    machine = {"peak_gflops": peak_gflops(), "hardware": devices.find("cpu").described("auto")}
    rows = []
    for name in options.works:
        if name in predicting.TABLES:
            rows += predicting.rows(name, shelf.mirror)
        elif works[name] in AGAINST_PEERS:
            rows += against_peers(works[name](shelf), options.scale)
        else:
            rows.append(against_itself(works[name](shelf)))
        table = pd.DataFrame(rows).assign(**machine).round(2).convert_dtypes()
        table.to_csv("results/benchmarks.csv", index=False)
    shown = ["work", "peer", "ratio", "derived", "score", "peak_mb", "peer_peak_mb"]
    print(table.filter(shown).to_string(index=False))


if __name__ == "__main__":
    main()
