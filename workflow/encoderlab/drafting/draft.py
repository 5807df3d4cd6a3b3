"""Draft a task from a user's files, and read them as its pipeline will."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from encoderlab import kinds
from encoderlab.config.schema import Task
from encoderlab.data import cleaning, gate, labelling
from encoderlab.data.gate import FEWEST_ROWS
from encoderlab.data.reading import ReadingSettings, refusal
from encoderlab.data.rows import Dropped, PlacedExample, Row
from encoderlab.data.splits.split_names import name_splits
from encoderlab.drafting import doubts, name_fields, splits, suggested_keys
from encoderlab.drafting.detection import answers, readings, structure
from encoderlab.drafting.detection.columns import KINDS, DetectedColumns
from encoderlab.drafting.detection.label_kinds import MOST_GRADES
from encoderlab.drafting.detection.survey import Survey, refuse_doubtful_header
from encoderlab.drafting.detection.texts import NoText
from encoderlab.drafting.sources import Sources
from encoderlab.drafting.splits import Parts
from encoderlab.errors import Choice, InputError, Undecided
from encoderlab.io import paths
from encoderlab.io.data_file import DataFile
from encoderlab.io.roles import ID_NAME, plain
from encoderlab.kinds.labelled_files import read_file
from encoderlab.methods.catalogue import load_catalogue
from encoderlab.text.examples import Input
from encoderlab.text.language import detect_language

_CODE = re.compile(r"[\w.#-]+")


@dataclass
class Draft:
    """A draft holds a task's keys with their comments, and what reading its files gave."""

    keys: dict[str, Any]  # in the order in which they are written, with None for those unset
    left_out: list[str]  # columns, each with any flag that would make it the answer
    notes: list[str]
    comments: dict[str, str] = field(default_factory=dict)
    examples: list[PlacedExample] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    unlabelled: list[Input] = field(default_factory=list)
    documents: dict[str, str] = field(default_factory=dict)  # some of those that it searches, by id
    document_count: int = 0

    @property
    def task(self) -> Task:
        keys = {key: value for key, value in self.keys.items() if value is not None}
        return load_catalogue({"tasks": {"draft": keys}}).tasks["draft"]

    @property
    def digest(self) -> int:
        """Return a number that two drafts share if they give the same examples."""
        return hash(tuple(example.model_dump_json() for example in self.examples))

    def suggest(self, suggestions: Iterator[suggested_keys.Suggestion]) -> None:
        for key, value, reason in suggestions:
            if self.keys.get(key) is None:
                self.keys[key], self.comments[key] = value, reason


def draft(sources: Sources, typed: Parts, given: dict[str, str], flags: dict[str, Any]) -> Draft:
    """Return the task for these files. `given` has columns by role, and `flags` other keys."""
    parts = splits.as_named(sources, typed)
    first = "files" if "files" in parts else "train"
    patterns = name_fields.as_patterns(sources, parts[first], given)
    found, remarks = sources.survey(patterns, given), []
    if verdict := _verdict(found, given):
        found = sources.survey(patterns, given := given | {"label": verdict})
    detected = _detect(found, given, flags)
    if layer := detected.answer == "tags" and found.file.guesses.get("columns.tags"):
        remarks = [f"{note}." for note in found.file.notes]
        found = sources.survey(patterns, given := given | {"tags": layer})  # for every file
        detected = _detect(found, given, flags)
    columns = detected.columns
    if any(f"{{{name}}}" in pattern for name in columns.values() for pattern in patterns):
        parts[first] = patterns
    parts, notes = splits.completed(sources, parts, typed, found, detected)
    if "files" in parts and "split" not in columns:
        unused = (name for name in found.columns if name not in detected.used)
        columns.update([("split", name) for name in unused if name_splits(found.columns[name])][:1])
    if "files" in parts:  # The files of given splits often number their rows alike.
        columns.update([("id", name) for name in _id_columns(found, detected)][:1])
    language = flags.get("language") or detect_language(found.strings(detected.text))
    keys = {
        "kind": detected.kind,
        "language": language,
        "dataset": sources.dataset,
        "subset": sources.subset,
        **{part: own if len(own) > 1 else own[0] for part, own in parts.items()},
        **dict.fromkeys(["format", "encoding", "header", "rows", "where"]),
        "columns": columns,
        "label_columns": detected.label_columns or None,
        **flags,
        **sources.settings,
        "labels": answers.named_labels(found, detected, flags.get("labels")),
    }
    result = Draft(keys, list(_left_out(found, detected)), [*remarks, *notes])
    is_split = "files" not in parts or "split" in columns
    result.suggest(suggested_keys.for_rows(found, detected, language, is_split))
    try:
        _read(sources, parts, result)
    except InputError as error:
        if not result.comments.pop("offsets", None):
            if isinstance(error, Undecided) and not KINDS.keys() & given.keys():
                error.choices[:0] = _other_readings(error, found, detected, flags.get("kind"))
            raise
        result.keys["offsets"] = None  # the files may count in different ways
        _read(sources, parts, result)
    doubts.refuse(found, detected, result.examples, flags | sources.settings)
    if not is_split and "group" not in columns:
        result.suggest(suggested_keys.for_splitting(result.examples))
    return result


def _other_readings(
    error: Undecided, found: Survey, detected: DetectedColumns, kind: str | None
) -> list[Choice]:
    """Return other answers where the guessed ones are no classes, or spans with unusual keys."""
    choices = readings.choices(found, {}, kind)
    if isinstance(error, gate.NoClasses):
        return choices
    renamed = f"{paths.step(detected.columns.get('spans', ''))}[].{{"
    return [one for one in choices if one.options.get("spans", "").startswith(renamed)]


def _verdict(found: Survey, given: dict[str, str]) -> str | None:
    """Return a tool's column of accepting and rejecting, if all accepted rows have one answer."""
    tool, own = found.file.tool, filter(None, map(found.find, found.file.answer_columns))
    if not (tool and tool.verdict) or KINDS.keys() & given.keys():
        return None
    return None if any(len({*found.strings(name)}) > 1 for name in own) else tool.verdict[0]


def _detect(found: Survey, given: dict[str, str], flags: dict[str, Any]) -> DetectedColumns:
    """Return the columns of the one task that the file can be read as, or raise an error."""
    kind = flags.get("kind")
    if found.rows < FEWEST_ROWS:
        counting = " that count" if found.file.tool or found.file.where else ""
        problem = f"{found.file} has {found.rows} rows{counting}. A comparison needs {FEWEST_ROWS}."
        if lists := readings.lists_of_rows(found):
            raise Undecided("\n".join([f"{problem} It has:", *structure.shown(found)]), lists)
        raise InputError(problem)
    refuse_doubtful_header(found.file, found)
    try:
        detected = answers.detect(found, given, kind, flags.get("labels", []))
    except NoText:
        raise readings.undecided(
            found, given, kind, f"{found.file} has no column of text."
        ) from None
    if not detected and len(found.columns) == 1 and found.file.format not in ("json", "jsonl"):
        [texts] = map(found.strings, found.columns)
        first_words = {word for text in texts for word in text.split()[:1]}
        choice = Choice("Each line starts with its label", {"format": "label-first"})
        raise Undecided(
            f"{found.file} has texts and no answers. If the labels are in a file of their own, "
            "join both into one table, or keep both in one folder with as many lines and no "
            "header.",
            [choice] if len(first_words) <= MOST_GRADES else [],
        )
    if not detected:
        raise readings.undecided(found, given, kind)
    if detected.answer == "label" and not {"text", "text_pair"} & given.keys():
        doubts.about_pairs(found, detected)
    return detected


def _id_columns(found: Survey, detected: DetectedColumns) -> Iterator[str]:
    """Yield the unused columns that are named as ids, and have a different value in each row."""
    for name in found.columns:
        if name not in detected.used and ID_NAME.search(plain(name)):
            values = {str(value) for value in found.columns[name] if value is not None}
            if len(values) == found.rows and all(map(_CODE.fullmatch, values)):
                yield name


def _left_out(found: Survey, detected: DetectedColumns) -> Iterator[str]:
    for name in (name for name in found.columns if name not in detected.used):
        flags = [one.flag for one in detected.others if one.column == name]
        yield f"{name} ({' or '.join(flags)})" if flags else name


def _read(sources: Sources, parts: Parts, result: Draft) -> None:
    """Read and label every file by the drafted keys, and add those that reading has found."""
    task = result.task
    kind, gold = kinds.get(task.kind), labelling.LabellingSettings.of(task)
    reading = ReadingSettings.of(task, kind.token_level, composed=True)
    files, training = list[DataFile](), list[Row]()
    result.examples, result.dropped, result.unlabelled = [], [], []
    for part, names in parts.items():
        rows, problems = list[Row](), list[str]()
        for file, fields in (one for name in names for one in sources.files(name)):
            own, bad = read_file(file, reading, fields)
            rows += own
            problems += bad
            files += file.parallel.values() or [file]
        if problems:
            raise refusal(problems, choices=(x for file in files for x in file.choices))
        kept, empty = cleaning.clean(rows, reading)
        examples, dropped = labelling.label(kept, kind.labeller(gold), gold, training)
        if not any(example.label_names for example in examples):
            raise InputError(f"{names[0]} has no row with a {kind.noun}. Give a labelled file.")
        allowed = [*task.allow, *(gate.OF_TRAINING if training else [])]
        gate.check(kept, examples, task.keep_empty, allowed)
        result.unlabelled += [] if training else [x for x in [*empty, *dropped] if x.is_unanswered]
        training = training or kept
        result.comments[part] = f"{len(rows):,} rows"
        result.examples += examples
        result.dropped += [*empty, *dropped]
    if bare := sum(not example.label_names for example in result.examples):
        rows_without = f"{bare:,} of {len(result.examples):,} rows have no {kind.noun}"
        result.notes.append(f"{rows_without}, and teach that their texts have none.")
    if tools := dict.fromkeys(file.tool.name for file in files if file.tool):
        result.notes.append(f"Format: {' and '.join(tools)}.")
    result.notes += dict.fromkeys(f"{note}." for file in files for note in file.notes)
    if not sources.dataset:
        result.keys |= file_keys(files)


def file_keys(files: list[DataFile]) -> dict[str, Any]:
    """Return how the files were read, as far as it was the same for all of them."""
    encodings = {file.encoding for file in files} - {None}
    used: dict[str, set[Any]] = {
        "format": {file.format for file in files},
        "encoding": encodings - {"ascii"} or {"utf-8" for _ in encodings},
        "header": {file.header is False and file.format != "lines" for file in files},
    }
    same = {key: values.pop() for key, values in used.items() if len(values) == 1}
    return same | {"header": False if same.get("header") else None}
