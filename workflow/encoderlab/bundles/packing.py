"""Gather a finished table's files for its bundle, without texts, weights or absolute paths."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any

from encoderlab.bundles.contents import PRINTED, README, TABLE_RECORD, Places
from encoderlab.config.schema import SplitName
from encoderlab.files import Record
from encoderlab.report.printed_table import PrintedTable
from encoderlab.report.scored_runs import RunRecords, ScoredRun, scored_runs, splits_read
from encoderlab.report.spec import TableRecord, TableSpec
from encoderlab.text.examples import SavedPrediction

_ABSOLUTE = re.compile(r"(~\w*|\.\.|[A-Za-z]:)?[/\\]")
_WITHHELD = "Its message is not in this bundle."
_README = """\
This is a table from encoderlab, with all that its scores follow from. To recompute them:

    encoderlab verify FILE.zip

table.csv, table.md, table.tex      The table.
table.json                          Its settings, published figures and cautions.
tasks/TASK/SPLIT.jsonl              The gold answers. Texts are blank, or are opaque codes.
tasks/TASK/groups.json              Which examples depend on each other, and are resampled as one.
tasks/TASK/MODEL/records.json       The settings, dev scores, provenance and timing of a run, and
                                    the settings and corpora of any pretraining behind it.
tasks/TASK/MODEL/seedN/SPLIT.jsonl  Its predictions, in the order of the gold.
manifest.json                       The software that made the bundle, and each file's checksum.
"""


def contents(record: TableRecord) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each file, apart from the manifest."""
    shared = _without_messages(record)
    spec = shared.spec
    yield README, _README.encode()
    printed = {suffix: spec.path(suffix).read_bytes() for suffix in PRINTED}
    if shared != record and printed == _printed(record):  # An edited table is left to fail.
        printed = _printed(shared)
    yield from ((PRINTED[suffix], content) for suffix, content in printed.items())
    yield TABLE_RECORD, _document(shared)
    runs, places = scored_runs(spec), Places(spec)
    for run in runs:
        origins = run.records.model_dump(mode="json", include={"provenance", "pretrained"})
        records = RunRecords(**dict(run.records) | _without_folders(origins))
        yield places.records(run.entry), _document(records)
    for task in spec.tasks:
        if own := [run for run in runs if run.entry.task == task.name]:
            yield places.groups(task.name), _lines([own[0].data.groups])
            yield from _answers(spec, places, own)


def _without_messages(record: TableRecord) -> TableRecord:
    """Leave out why cells failed, since a job's message may quote any text that it has read."""
    messages = {run.failure for run in record.spec.runs if run.failure}
    runs = [x.model_copy(update={"failure": x.failure and _WITHHELD}) for x in record.spec.runs]
    findings = [
        one.model_copy(update={"quoted": _WITHHELD}) if one.quoted in messages else one
        for one in record.findings
    ]
    return TableRecord(spec=record.spec.model_copy(update={"runs": runs}), findings=findings)


def _printed(record: TableRecord) -> dict[str, bytes]:
    """Return the table's files as they follow from a record."""
    lines = PrintedTable.of(record.spec, scored_runs(record.spec), record.findings).lines()
    return {suffix: "".join(line + "\n" for line in lines[suffix]).encode() for suffix in PRINTED}


def _answers(spec: TableSpec, places: Places, runs: list[ScoredRun]) -> Iterator[tuple[str, bytes]]:
    """Yield a task's gold and predictions. All lose their texts at once, so that codes agree."""
    task, kind, gold = runs[0].entry.task, runs[0].kind, runs[0].gold
    splits = splits_read(spec)[1:]
    systems = [(run, seed) for run in runs for seed in run.seeds]
    saved = [[one for x in splits for one in _predictions(run, x, seed)] for run, seed in systems]
    scored = [example for split in splits for example in gold[split]]
    examples, answers, train = kind.without_texts(scored, saved, gold["train"])
    if (on_dev := spec.kind_of(task, "dev")).language != kind.language:  # of a further test set
        dev, dev_answers, _ = on_dev.without_texts(scored, saved, gold["train"])
        count = len(gold["dev"])
        examples = dev[:count] + examples[count:]
        answers = [a[:count] + b[count:] for a, b in zip(dev_answers, answers, strict=True)]

    # An id may name a person, or be a hash against which a guess at a text can be checked.
    ids = {split: [str(at + 1) for at in range(len(own))] for split, own in gold.items()}
    rest = iter([*train, *examples])
    for split, own in ids.items():
        renamed = (e.model_copy(update={"id": key}) for key, e in zip(own, rest, strict=False))
        yield places.gold(task, split), _lines(renamed)
    for (run, seed), originals, stand_ins in zip(systems, saved, answers, strict=True):
        pairs = zip(originals, stand_ins, strict=True)
        for split in splits:
            keyed = zip(ids[split], islice(pairs, len(ids[split])), strict=True)
            predictions = [
                SavedPrediction(id=key, confidence=original.confidence, **stand_in.answer)
                for key, (original, stand_in) in keyed
            ]
            if run.has_answers(split):
                yield places.predictions(run.entry, split, seed), _lines(predictions)


def _predictions(run: ScoredRun, split: SplitName, seed: int) -> list[SavedPrediction]:
    """Return a seed's predictions. If it has none on the split, the gold holds their place."""
    if run.has_answers(split):
        return run.predictions(split, seed)
    return [SavedPrediction(id=one.id, confidence=0, **one.answer) for one in run.gold[split]]


def _without_folders(value: Any) -> Any:
    """Reduce each path that leads out of the project to its last name, at any depth of JSON."""
    match value:
        case dict():
            return {_without_folders(key): _without_folders(item) for key, item in value.items()}
        case list():
            return list(map(_without_folders, value))
        case str() if _ABSOLUTE.match(value):
            return PureWindowsPath(value).name  # which splits at either slash
    return value


def _document(record: Record) -> bytes:
    return (record.model_dump_json(indent=2) + "\n").encode()


def _lines(records: Iterable[Record]) -> bytes:
    return "".join(record.model_dump_json() + "\n" for record in records).encode()
