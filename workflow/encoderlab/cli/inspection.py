"""Inspect a user's files for `encoderlab init`: their columns, language, splits and settings."""

import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import quantiles
from typing import Any, NamedTuple

from encoderlab import kinds
from encoderlab.errors import InputError
from encoderlab.io.archives import split_member
from encoderlab.io.headers import AnyColumns
from encoderlab.io.roles import listed
from encoderlab.io.survey import Survey, named_file, survey
from encoderlab.kinds import detection
from encoderlab.kinds.detection import DetectedColumns
from encoderlab.text.markup import clean_markup
from encoderlab.text.segmenters import looks_segmented
from encoderlab.text.units import unit_splitter

FEWEST_ROWS = 10
_SIBLINGS = {"dev": ["dev", "valid", "validation", "val"], "test": ["test"]}
_TRAIN = re.compile(r"(?<![a-z])train(?![a-z])", re.I)


class Inspection(NamedTuple):
    """An inspection holds all that `init` found out about the files."""

    paths: dict[str, Any]  # under `files`, or under `train`, `dev` and `test`
    detected: DetectedColumns
    language: str
    rows: int
    longest: int  # in characters or words, of all but a twentieth of the texts
    settings: dict[str, tuple[Any, str]]  # keys of the task, each with its reason


def inspect_files(paths: list[str], given: Mapping[str, str], language: str | None) -> Inspection:
    surveys = [_survey(path, given, language) for path in paths]
    first = next((found for found in surveys if found.columns), None)
    if (rows := sum(found.rows for found in surveys)) < FEWEST_ROWS or not first:
        raise InputError(f"{paths[0]} has {rows} rows. A comparison needs at least {FEWEST_ROWS}.")
    columns = detection.text_columns(first, given)
    name = columns.get("text") or columns["tokens"]
    texts = [detection.strings(f.columns.get(f.find(name) or "", [])) for f in surveys]
    every = [text for own in texts for text in own]
    if (language := language or detection.language(every)) != "zh":
        _survey(paths[0], given, language)  # only Chinese may be in GB18030
    patterns = _target_patterns(paths, texts) if not detection.KINDS.keys() & given.keys() else None
    detected = _detect_columns(first, given, bool(patterns))
    if (
        patterns
        and "target" not in detected.columns
        and detected.answer == "label"
        and not first.named("label")
    ):
        detected = DetectedColumns({}, [], detected.others | {detected.columns["label"]: "label"})
    if not detected.columns:
        detected = detected._replace(columns={"text": name, "target": "target"})
        paths = patterns or paths
    splits = _splits(paths, lambda path: _is_labelled(_survey(path, {}, language), detected))
    if "files" in splits:
        for found in surveys:
            _check(found, detected, language, bool(patterns))
    else:
        _check(first, detected, language, False)
    lengths = [len(unit_splitter(language)(text[:2000])) for text in every]
    settings = dict(_suggested_settings(first, detected, every, language))
    if "files" in splits and _has_row_per_target(first, detected):
        reason = "a text has a row for each target; remove this if annotators differ"
        settings["merge"] = True, reason
    longest = round(quantiles(lengths, n=20)[-1])
    return Inspection(splits, detected, language, rows, longest, settings)


def _survey(path: str, given: Mapping[str, str], language: str | None) -> Survey:
    found = survey(named_file(path, language), AnyColumns(given.values()))
    if found.problems:
        raise InputError("\n".join(found.problems))
    return found


def _detect_columns(
    found: Survey, given: Mapping[str, str], named_for_targets: bool
) -> DetectedColumns:
    """Detect each column's role. No answer column is needed if file names give the targets."""
    try:
        detected = detection.guess(found, given)
    except InputError:
        if not named_for_targets:
            raise
        detected = None
    if detected is None and not named_for_targets:
        raise InputError(
            f"No column of {found.file} looks like targets or labels; it has "
            f"{listed(found.columns)}. Name one with --target or --label."
        )
    return detected or DetectedColumns({}, [], {})


def _target_patterns(paths: list[str], texts: list[list[str]]) -> list[str] | None:
    """Return the paths with `{target}` in them, if the files are named for their texts' targets."""
    parts = [re.split(r"([-_])", Path(path).stem) for path in paths]
    if len(paths) < 2 or len(set(map(len, parts))) > 1:
        return None
    for at in range(0, len(parts[0]), 2):
        hits = [name[at] in text for name, own in zip(parts, texts, strict=True) for text in own]
        differs = len({name[at] for name in parts}) > 1
        if differs and sum(hits) > detection.LEAST_MENTIONED * len(hits):
            stems = ["".join([*name[:at], "{target}", *name[at + 1 :]]) for name in parts]
            found = (str(Path(p).with_stem(stem)) for p, stem in zip(paths, stems, strict=True))
            return list(dict.fromkeys(found))
    return None


def _is_labelled(found: Survey, detected: DetectedColumns) -> bool:
    return all(any(found.columns.get(found.find(n) or "", [])) for n in detected.columns.values())


def _check(
    found: Survey, detected: DetectedColumns, language: str, named_for_targets: bool
) -> None:
    """Raise an error if the config could not read one of the inspected rows."""
    columns = {
        role: found.columns[detection.column(found, name)]
        for role, name in detected.columns.items()
        if found.columns and not (named_for_targets and name == "target")
    }
    kind = kinds.get(detection.KINDS[detected.answer])
    for number, values in enumerate(zip(*columns.values(), strict=True), 1):
        try:
            kind.read(dict(zip(columns, values, strict=True)), language)
        except ValueError as problem:
            raise InputError(f"{found.file}, example {number}: {problem}.") from None


def _splits(paths: list[str], is_labelled: Callable[[str], bool]) -> dict[str, Any]:
    """Return the task's file keys. A file named for train brings its test and dev files along."""
    for path in map(Path, paths):
        if _TRAIN.search(path.name):
            others = [*_beside(path), *map(Path, paths)]
            beside = {other.name.lower(): str(other) for other in others}
            found = {
                split: beside[name]
                for split, words in _SIBLINGS.items()
                for word in reversed(words)
                if (name := _TRAIN.sub(word, path.name).lower()) in beside
                and is_labelled(beside[name])
            }
            if "test" in found and set(map(Path, paths)) <= {path, *map(Path, found.values())}:
                return {"train": str(path), **found}
    return {"files": paths if len(paths) > 1 else paths[0]}


def _beside(path: Path) -> list[Path]:
    outer, member = split_member(str(path))
    if not member:
        return sorted(path.parent.iterdir())
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(outer) as archive:
        members = (Path(outer, name) for name in archive.namelist())
        return [other for other in members if other.parent == path.parent]
    return []


def _has_row_per_target(found: Survey, detected: DetectedColumns) -> bool:
    """Tell whether texts repeat to list further targets, and not for further annotators.

    Annotators mostly agree, so their rows would mostly repeat the target too.
    """
    if not (targets := found.columns.get(detected.columns.get("target", ""))):
        return False
    texts = detection.strings(found.columns[detected.columns["text"]])
    rows = set(zip(texts, detection.strings(targets), strict=True))
    differing, agreeing = len(rows) - len(set(texts)), len(texts) - len(rows)
    return differing > max(agreeing, len(texts) / 10)


def _suggested_settings(
    found: Survey, detected: DetectedColumns, texts: list[str], language: str
) -> Iterator[tuple[str, tuple[Any, str]]]:
    if separators := detected.separators:
        value = separators if len(separators) > 1 else separators[0]
        yield "separator", (value, "between the targets of one cell")
    targets = found.columns.get(detected.columns.get("target", ""), [])
    if empty := sum(not cell or cell == "[]" for cell in targets):
        share = empty / len(targets)
        reason = f"{share:.0%} name no target; remove this if they are just unlabelled"
        yield "keep_empty", (True, reason)
    if language == "vi" and looks_segmented(texts):
        yield "segmented", (True, "words come joined, as in Hà_Nội")
    with_markup = sum(clean_markup(text) != " ".join(text.split()) for text in texts)
    if with_markup > len(texts) / 100 and detected.answer not in ("spans", "tags"):
        yield "clean", (True, "it looks like a crawl: drop markup, links and duplicates")
