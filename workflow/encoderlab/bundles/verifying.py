"""Recompute a bundle's table with the code that writes tables, and compare the two."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from encoderlab.bundles import comparing
from encoderlab.bundles.archive import Archive
from encoderlab.bundles.contents import PRINTED, README, TABLE_RECORD, Places
from encoderlab.config.schema import SplitName
from encoderlab.data.quality.findings import TaskGroups
from encoderlab.errors import InputError, first_line
from encoderlab.report import descriptive
from encoderlab.report.formats import latex, markdown
from encoderlab.report.formats.csv_rows import Score
from encoderlab.report.printed_table import PrintedTable
from encoderlab.report.scored_runs import RunRecords, ScoredRun, TaskData, splits_read
from encoderlab.report.spec import RunEntry, TableRecord, TableSpec
from encoderlab.text.examples import Example, SavedPrediction


class Verdict(NamedTuple):
    record: TableRecord
    scores: list[Score]
    differences: list[str]  # a sentence for each; none if the table holds


def verify(archive: Archive) -> Verdict:
    """Recompute the table. Anyone can refresh the checksums, so they only add to that."""
    changed = [f"{name} is not the file that the manifest lists." for name in archive.changed()]
    record = archive.record(TableRecord, TABLE_RECORD)
    spec = record.spec
    if not spec.runs or spec.table.layout in descriptive.LAYOUTS:
        raise InputError("The bundle's table has no scores.")
    try:
        runs = _runs(archive, spec)
        scores, grids, csv = PrintedTable.of(spec, runs, record.findings)
    except InputError:
        raise
    except Exception as error:  # well-formed records can contradict each other in any way
        problem = f"{type(error).__name__}: {first_line(error)}"
        raise InputError(f"The bundle's records do not fit together ({problem}).") from error
    found = {x: archive.content(name).decode(errors="replace") for x, name in PRINTED.items()}
    tex = latex.lines(grids, latex.is_portable(found["tex"]))
    differences = [
        *comparing.in_csv(PRINTED["csv"], found["csv"], csv),
        *comparing.in_text(PRINTED["md"], found["md"], markdown.lines(grids), markdown.SEPARATOR),
        *comparing.in_text(PRINTED["tex"], found["tex"], tex, latex.SEPARATOR),
        *_other_seeds(spec, runs),
        *changed,
        *(f"{name} is no part of the table." for name in sorted(archive.unread - {README})),
    ]
    return Verdict(record, scores, differences)


def _runs(archive: Archive, spec: TableSpec) -> list[ScoredRun]:
    """Return the runs that did not fail. No path that the bundle names is ever opened."""
    places, entries = Places(spec), [entry for entry in spec.runs if not entry.failure]
    if len(set(map(places.records, spec.runs))) < len(spec.runs):
        raise InputError(f"The bundle's {TABLE_RECORD} lists a run twice.")
    tasks = dict.fromkeys(entry.task for entry in entries)
    data = {task: _task_data(archive, spec, task) for task in tasks}

    def predictions(entry: RunEntry, split: SplitName, seed: int) -> list[SavedPrediction]:
        name = places.predictions(entry, split, seed)
        found = archive.records(SavedPrediction, name)
        if [one.id for one in found] != [one.id for one in data[entry.task].gold[split]]:
            raise InputError(
                f"The bundle's {name} does not answer the examples of "
                f"{places.gold(entry.task, split)} one by one."
            )
        return found

    records = (archive.record(RunRecords, places.records(entry)) for entry in entries)
    return [
        ScoredRun(spec, entry, data[entry.task], own, partial(predictions, entry))
        for entry, own in zip(entries, records, strict=True)
    ]


def _task_data(archive: Archive, spec: TableSpec, task: str) -> TaskData:
    places = Places(spec)
    gold = {x: archive.records(Example, places.gold(task, x)) for x in splits_read(spec)}
    if archive.manifest.format == 1:
        return TaskData(gold, TaskGroups())
    return TaskData(gold, archive.record(TaskGroups, places.groups(task)))


def _other_seeds(spec: TableSpec, runs: list[ScoredRun]) -> Iterator[str]:
    """Report each trained run whose seeds are not those that the caption counts."""
    for run in runs:
        if run.entry.recipe and sorted(run.seeds) != sorted(spec.table.seeds):
            yield (
                f"{Places(spec).records(run.entry)} has the seeds {run.seeds}, "
                f"but the table has {spec.table.seeds}."
            )
