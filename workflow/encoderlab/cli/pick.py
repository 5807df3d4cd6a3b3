"""`encoderlab pick` writes a sheet of the texts that are most worth labelling."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from encoderlab.cli import run
from encoderlab.cli.options import Directory
from encoderlab.home import HOME

MOST_TEXTS = 5000


def command(
    task: Annotated[str, Argument(help="A task that has unlabelled texts and 'reviewed'.")],
    count: Annotated[int, Option("-n", min=1, max=MOST_TEXTS, help="How many texts.")] = 100,
    excel: Annotated[bool, Option("--excel", help="Write a workbook instead of a CSV.")] = False,
    seed: Annotated[int, Option(min=0, max=2**31, help="Of the random draw.")] = 0,
    configfile: Annotated[
        list[Path] | None,
        Option(exists=True, dir_okay=False, help="Instead of the last run's, or TASK.yaml."),
    ] = None,
    directory: Directory = Path(),
) -> None:
    """Write a new sheet of texts to label into a task's 'reviewed' folder."""
    run.refuse_windows()
    from encoderlab import kinds
    from encoderlab.pipeline import job_store
    from encoderlab.pipeline.invocation import locks
    from encoderlab.pipeline.invocation.last_config import TableConfig
    from encoderlab.pipeline.planning.planner import Planner
    from encoderlab.review.offers import Offer, write_sheet
    from encoderlab.review.settings import ANSWER

    configfiles = [path.resolve() for path in configfile or []]
    os.chdir(directory)
    if locks.is_any_run_alive():
        job_store.keep_existing.set()
    config = TableConfig(configfiles=configfiles) if configfiles else TableConfig.of_task(task)
    job = (planner := Planner(config.merged(), HOME)).pick(task, count, seed)
    given = ["--configfile", *map(str, config.configfiles)] if config.configfiles else []
    if not job.is_finished() and (status := run.quietly([str(job.output), *given])):
        sys.exit(status)
    entry, offers = planner.catalogue.tasks[task], Offer.read_all(job.output)
    kind = kinds.get(entry.kind, language=entry.language)
    path = write_sheet(Path(str(entry.reviewed)).expanduser(), kind, offers, excel)
    drawn = sum(offer.is_random for offer in offers)
    print(f"Wrote {path} with {len(offers):,} texts, {drawn:,} of them drawn at random.")
    how = f"Fill in its column '{ANSWER}'"
    if kind.token_level:
        how = f"Import it into doccano, and save doccano's export in {path.parent}"
    shown = (os.path.relpath(x) if x != "--configfile" else x for x in given)
    print(f"{how}. Then:\n  {shlex.join(['encoderlab', 'run', *shown])}")
