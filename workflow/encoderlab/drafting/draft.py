"""Draft a task from a user's files, and read them as its pipeline will."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from encoderlab import kinds
from encoderlab.config.schema import SPLITS
from encoderlab.data import cleaning, labelling
from encoderlab.data.reading import ReadingSettings, refusal
from encoderlab.data.rows import Dropped, PlacedExample, Row
from encoderlab.data.split_names import name_splits, split_in
from encoderlab.detection import answers, other_kinds
from encoderlab.detection.answers import KINDS, DetectedColumns
from encoderlab.detection.language import detect_language
from encoderlab.detection.survey import Survey, spread
from encoderlab.detection.texts import other_texts, text_columns
from encoderlab.drafting import inputs, settings, splits
from encoderlab.drafting.sources import Sources
from encoderlab.drafting.splits import Parts
from encoderlab.errors import InputError
from encoderlab.io.cells import NOT_ANNOTATED
from encoderlab.io.data_file import DataFile
from encoderlab.io.roles import listed
from encoderlab.kinds.reading import read_file
from encoderlab.methods.validation import load_catalogue

FEWEST_ROWS = 10
_NO_ANSWER = {"", "[]", "-1", "O", NOT_ANNOTATED}


@dataclass
class Draft:
    """A draft holds a task's keys with their comments, and what reading its files gave."""

    keys: dict[str, Any]
    comments: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # columns, with the flag that would use each
    notes: list[str] = field(default_factory=list)
    examples: list[PlacedExample] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)


def draft(sources: Sources, typed: Parts, given: dict[str, str], keys: dict[str, Any]) -> Draft:
    """Return the task for these files. `given` has columns by role, and `keys` other flags."""
    if (kind := keys.get("kind")) in other_kinds.TITLES:
        raise other_kinds.unsupported(f"--kind is {kind}", kind)
    if kind:
        kinds.get(kind)
    parts = _named_parts(sources, typed)
    first = "files" if "files" in parts else "train"
    patterned = _with_field(sources, parts[first], given)
    found = sources.survey(patterned, given)
    if found.rows < FEWEST_ROWS:
        raise InputError(
            f"{found.file} has {found.rows} rows. A comparison needs at least {FEWEST_ROWS}."
        )
    detected = _detect(found, given, kind)
    columns = detected.columns
    if any(f"{{{name}}}" in "".join(patterned) for name in columns.values()):
        parts[first] = patterned
    notes: list[str] = []
    if "split" not in columns:
        parts = _complete(
            sources, parts, typed, lambda name: _is_labelled(sources, name, found, detected, notes)
        )
    if "files" in parts and "split" not in columns:
        named = (name for name in found.columns if name not in columns.values())
        if split := next((name for name in named if name_splits(found.columns[name])), None):
            columns["split"] = split
    language = keys.get("language") or detect_language(
        found.strings(columns.get("text") or columns["tokens"])
    )
    result = Draft({"kind": KINDS[detected.answer], "language": language}, notes=notes)
    result.keys |= {"dataset": sources.dataset, "subset": sources.subset}
    result.keys |= {part: paths if len(paths) > 1 else paths[0] for part, paths in parts.items()}
    result.keys |= dict.fromkeys(["format", "encoding", "header"]) | {"columns": columns}
    for key, value, reason in settings.suggestions(
        found, detected, language, "files" not in parts or "split" in columns
    ):
        result.keys[key], result.comments[key] = value, reason
    result.keys |= keys | sources.settings | _labels(found, detected, keys.get("labels"))
    result.left_out = list(_left_out(found, detected))
    _read(sources, parts, result)
    if "labels" not in keys:
        settings.refuse_doubtful_classes(str(found.file), list(result.examples))
    return result


def _named_parts(sources: Sources, typed: Parts) -> Parts:
    """Return what the user has named, by part. The flags hold over what names suggest."""
    flagged: Parts = {part: paths for part, paths in typed.items() if part in SPLITS}
    if sources.dataset:
        named: Parts = {
            part: [x for x in sources.split_names if split_in(x) == part] for part in SPLITS
        }
        parts = {part: names for part, names in named.items() if names} | flagged
        return parts if "train" in parts else {"files": sources.split_names}
    flagged = {part: inputs.expanded(paths) for part, paths in flagged.items()}
    taken = {path for paths in flagged.values() for path in paths}
    parts = splits.by_name([x for x in inputs.expanded(typed.get("files", [])) if x not in taken])
    if flagged:
        parts["train"] = [
            *parts.get("train", []),
            *parts.pop("files", []),
            *flagged.pop("train", []),
        ]
    if not (parts.get("files") or parts.get("train")):
        raise InputError("There is nothing to train on. Name a labelled file, or give --train.")
    return parts | flagged


def _complete(sources: Sources, parts: Parts, typed: Parts, fits: Callable[[str], bool]) -> Parts:
    """Add the splits beside train, and leave out those whose answers are hidden."""
    if "files" in parts:
        return parts
    found = {"train": parts["train"]}
    for split in ("dev", "test"):
        if split in typed:
            found[split] = parts[split]
        elif split in parts:
            found[split] = list(filter(fits, parts[split]))
        elif not sources.dataset:
            found[split] = splits.beside(parts["train"][0], split, fits)
    if not found.get("test"):
        found["test"] = found.pop("dev", [])
    return (
        {part: paths for part, paths in found.items() if paths}
        if found["test"]
        else {"files": parts["train"]}
    )


def _with_field(sources: Sources, paths: list[str], given: dict[str, str]) -> list[str]:
    """Return the paths as patterns, if the files are named for their texts' targets or classes."""
    if (
        sources.dataset
        or len(paths) < 2
        or (KINDS.keys() & given.keys() and not {"target", "label"} & {*given.values()})
    ):
        return paths
    are_lines = all(map(inputs.is_plain_lines, paths))
    own = Sources(sources.settings | ({"format": "lines"} if are_lines else {}), sources.scratch)
    surveys = [own.survey([path], {}) for path in paths]
    if not are_lines and any(one.find("target") for one in surveys):
        return paths
    sources.settings = own.settings
    texts = [
        spread(x.strings(text_columns(x, {}).get("text", "")))
        if x.rows and "text" in text_columns(x, {})
        else []
        for x in surveys
    ]
    names = [re.split(r"([-_])", Path(path).stem) for path in paths]
    for at in range(0, min(map(len, names)), 2) if len(set(map(len, names))) == 1 else []:
        hits = [name[at] in text for name, some in zip(names, texts, strict=True) for text in some]
        if len({name[at] for name in names}) > 1 and sum(hits) > answers.LEAST_MENTIONED * len(
            hits
        ):
            stems = ["".join([*name[:at], "{target}", *name[at + 1 :]]) for name in names]
            found = (
                Path(path).with_stem(stem).as_posix()
                for path, stem in zip(paths, stems, strict=True)
            )
            return list(dict.fromkeys(found))
    if not are_lines:
        return paths
    pattern = inputs.pattern_of(list(map(Path, paths)), "{label}")
    if {file.path for file, _ in sources.files(pattern)} != set(map(Path, paths)):
        raise InputError(
            f"If each file holds one class, move them to a folder without others like {pattern}."
        )
    return [pattern]


def _detect(found: Survey, given: dict[str, str], kind: str | None) -> DetectedColumns:
    if not (detected := answers.detect(found, given, kind)):
        if len(found.columns) == 1:
            raise InputError(
                f"{found.file} has texts and no answers. If each line starts with its label, add "
                "--format label-first. If the labels are in a file of their own, give it as many "
                "lines, and put it in the same folder."
            )
        raise InputError(
            f"No column of {found.file} looks like targets or labels; it has "
            f"{listed(found.columns)}. Name one with --target or --label."
        )
    if kind not in (None, KINDS[detected.answer]):
        raise InputError(
            f"--{detected.answer} gives the kind '{KINDS[detected.answer]}'. Remove --kind."
        )
    is_open = "label" in detected.columns and not {"text", "text_pair"} & given.keys()
    if (
        is_open
        and "text_pair" not in detected.columns
        and (others := other_texts(found, detected.columns))
    ):
        names = [name for name in found.columns if name in (detected.columns["text"], others[0])]
        first, second = map(shlex.quote, names)
        raise InputError(
            f"{found.file} has two columns of text. Choose one reading:\n"
            f"  --text {first} --pair {second}: a label for the pair\n"
            f"  --text {first}, or --text {second}: a label for that text alone"
        )
    return detected


def _is_labelled(
    sources: Sources, name: str, train: Survey, detected: DetectedColumns, notes: list[str]
) -> bool:
    """Tell whether a file has the columns of train, and real answers. If not, note why."""
    try:
        found = sources.survey([name], {})
    except InputError:
        if Path(name).suffix == train.file.path.suffix and Path(name).exists():
            raise
        return False
    columns = {role: found.find(column) for role, column in detected.columns.items()}
    is_shifted = (
        not train.file.header
        and train.file.format == found.file.format
        and len(found.columns) < len(train.columns)
    )
    cells = found.strings(answer) if (answer := columns[detected.answer]) else []
    values = (
        {word for cell in cells for word in cell.split()}
        if detected.answer == "tags"
        else set(cells)
    )
    least = 2 if detected.answer in ("label", "tags") else 1
    if (
        is_shifted
        or not all(columns.values())
        or len(values - {""}) < least
        or values <= _NO_ANSWER
    ):
        notes.append(
            f"{name} is left out, since it has no answers in '{detected.columns[detected.answer]}'."
        )
        return False
    return True


def _labels(found: Survey, detected: DetectedColumns, names: list[str] | None) -> dict[str, Any]:
    """Return the names under `labels`. If a file numbers its classes, they go by that number."""
    if names and detected.answer == "label" and not any(x.lstrip("-").isdigit() for x in names):
        cells = {labelling.normalise_label(x) for x in found.strings(detected.columns["label"])} - {
            "",
            "-1",
        }
        if all(map(str.isdigit, cells)):
            start = int("0" not in cells and str(len(names)) in cells)
            return {"labels": dict(enumerate(names, start))}
    return {}


def _left_out(found: Survey, detected: DetectedColumns) -> Iterator[str]:
    for name in found.columns:
        if name not in detected.columns.values():
            flags = [one.flag for one in detected.others if one.column == name]
            yield f"{name} ({' or '.join(flags)})" if flags else name


def _read(sources: Sources, parts: Parts, result: Draft) -> None:
    """Read and label every file by the drafted keys, and add those that reading has found."""
    keys = {key: value for key, value in result.keys.items() if value is not None}
    task = load_catalogue({"tasks": {"draft": keys}}).tasks["draft"]
    kind = kinds.get(task.kind)
    reading = ReadingSettings.of(task, kind.token_level, composed=True)
    gold = labelling.LabellingSettings.of(task)
    files: list[DataFile] = []
    training: list[Row] = []
    for part, names in parts.items():
        rows, problems = list[Row](), list[str]()
        for file, fields in (one for name in names for one in sources.files(name)):
            own, bad = read_file(file, reading, fields)
            rows, problems, files = rows + own, problems + bad, [*files, file]
        if problems:
            raise refusal(problems)
        kept, empty = cleaning.clean(rows, reading)
        examples, dropped = labelling.label(kept, kind.labeller(gold), gold, training)
        if not any(example.labels for example in examples):
            raise InputError(
                f"{names[0]} has no row with a {kind.noun}. Give a labelled file as {part}."
            )
        training = training or kept
        result.comments[part] = f"{len(rows):,} rows"
        result.examples += examples
        result.dropped += [*empty, *dropped]
    result.notes += dict.fromkeys(f"{note}." for file in files for note in file.notes)
    if not sources.dataset:
        result.keys |= _file_keys(
            [one for file in files for one in file.parallel.values() or [file]]
        )


def _file_keys(files: list[DataFile]) -> dict[str, Any]:
    """Return how the files were read, as far as it was the same for all of them."""
    encodings = {file.encoding for file in files} - {None}
    used: dict[str, set[Any]] = {
        "format": {file.format for file in files},
        "encoding": encodings - {"ascii"} or {"utf-8" for _ in encodings},
        "header": {file.header is False and file.format != "lines" for file in files},
    }
    same = {key: values.pop() for key, values in used.items() if len(values) == 1}
    return same | {"header": False if same.get("header") else None}
