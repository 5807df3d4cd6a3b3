"""`encoderlab prune` deletes the large files that no table and no chosen model needs."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import product
from pathlib import Path
from typing import Annotated

from typer import Option

from encoderlab.cli.options import Directory
from encoderlab.errors import InputError

DryRun = Annotated[bool, Option("--dry-run", "-n", help="Only show it.")]


def command(dry_run: DryRun = False, directory: Directory = Path()) -> None:
    """Free the space of features, losing weights and copies of corpora. No table goes stale."""
    os.chdir(directory)
    if not Path("results").is_dir():
        raise InputError("There is no results/ here. Name the folder that holds it with -d.")
    print("\n".join(prune(dry_run)))


def prune(dry_run: bool) -> Iterator[str]:
    """Delete what can be made again or is half-written, and yield a summary."""
    from tabulate import tabulate

    from encoderlab import files
    from encoderlab.config.schema import RAW
    from encoderlab.pipeline.invocation import locks
    from encoderlab.pipeline.stages.corpora.cleaning import FindDuplicates, ScreenShard
    from encoderlab.pipeline.stages.corpora.reading import ReadCorpus
    from encoderlab.pipeline.stages.encoding import Encode
    from encoderlab.pipeline.stages.selecting import Retrain

    with nullcontext() if dry_run else locks.exclude_runs():
        features, losers = sorted(Path(Encode.AREA).glob("*/*")), _losing_models()
        areas = (Path(stage.AREA) for stage in (ReadCorpus, ScreenShard, FindDuplicates))
        copies = sorted(path for area in areas for path in area.glob("*"))
        whole = {*features, *losers, *copies}
        scratch = [
            path
            for path in [*files.scratch_in(Path("results")), *files.scratch_in(RAW)]
            if whole.isdisjoint(path.parents)
        ]
        groups = {"Features": features, "Losing trials' weights": losers}
        groups |= {"Corpora's working copies": copies, "Half-written": scratch}
        links = Counter[tuple[int, int]]()
        sizes = {title: _freed(paths, links) for title, paths in groups.items()}
        rows = [(title, len(paths), _bytes(sizes[title])) for title, paths in groups.items()]
        yield tabulate(rows, tablefmt="plain", colalign=("left", "right", "right"))
        if not dry_run:
            for path in [Path(Retrain.AREA), *whole, *scratch]:
                files.remove(path)
        yield f"{'Pruning would free' if dry_run else 'Freed'} {_bytes(sum(sizes.values()))}."


def _losing_models() -> list[Path]:
    """Return the models of trials that lost on dev, and the states of those that a race stopped."""
    from encoderlab.pipeline.job import RESUME_STATE
    from encoderlab.pipeline.stages.selecting import Select
    from encoderlab.pipeline.stages.training import Train
    from encoderlab.runs.results import MODEL, RunProvenance, Selection

    judged, chosen = set[str](), set[str]()
    for path in Path(Select.AREA).glob(f"*/*/{Select.OUTPUTS[0]}"):
        provenance = RunProvenance.read(path.with_name(Select.OUTPUTS[1]))
        judged |= {trial.job for trial in provenance.trials}
        chosen |= {trial.job for _, trial in provenance.chosen(Selection.read(path))}
    losers = product(sorted(judged - chosen), [MODEL, RESUME_STATE])
    return [path for key, name in losers if (path := Path(Train.AREA, key, name)).exists()]


def _freed(paths: list[Path], links: Counter[tuple[int, int]]) -> int:
    """Return the size of the files whose last link goes. `links` counts those that have gone."""
    size = 0
    for file in filter(Path.is_file, (x for path in paths for x in [path, *path.rglob("*")])):
        own = file.stat()
        links[own.st_dev, own.st_ino] += 1
        size += own.st_size if links[own.st_dev, own.st_ino] == own.st_nlink else 0
    return size


def _bytes(size: int) -> str:
    from tqdm import tqdm

    return tqdm.format_sizeof(size, "B") if size else "0B"
