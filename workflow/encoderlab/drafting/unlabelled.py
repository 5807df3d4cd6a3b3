"""Draft a task that has only texts and the names of its classes, and read further such texts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from encoderlab import kinds
from encoderlab.data import unlabelled
from encoderlab.data.labelling import normalise_label
from encoderlab.drafting.detection.model_columns import inputs, model_columns
from encoderlab.drafting.detection.survey import Survey, refuse_doubtful_header, survey_start
from encoderlab.drafting.draft import Draft, file_keys
from encoderlab.drafting.sources import Sources
from encoderlab.errors import InputError
from encoderlab.io import formats
from encoderlab.io.evidence import most, recur
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import Roles, plain
from encoderlab.models.base import SimpleConfig
from encoderlab.text.examples import Input
from encoderlab.text.language import detect_language
from encoderlab.text.units import has_units

KIND = "classification"


def draft_from_names(
    sources: Sources, paths: list[str], given: Mapping[str, str], flags: dict[str, Any]
) -> Draft | None:
    """Return the task, or None if the options or the files show that there are answers."""
    names = flags.get("labels", [])
    if not names or sources.dataset or given.keys() - {"text"} or flags.get("kind", KIND) != KIND:
        return None
    file = sources.files(paths[0])[0][0]
    found = survey_start(file, formats.parse(file, Roles(mapped=given, bare="texts")))
    if file.header is False and "header" not in sources.settings and _starts_with_a_name(found):
        file.header = True
        found = survey_start(file, formats.parse(file, Roles(mapped=given, bare="texts")))
        sources = replace(sources, settings=sources.settings | {"header": True})
    if any(_has_answers(found, column, names) for column in found.columns):
        return None
    if len({*map(normalise_label, names)}) < 2:
        raise InputError("--labels needs at least two classes, with commas between them.")
    refuse_doubtful_header(file, found)
    columns = model_columns(found, SimpleConfig(input="", language="und"), [], given)
    language = flags.get("language") or detect_language(found.strings(min(columns.values())))
    keys = {"kind": KIND, "language": language, "unlabelled": paths if paths[1:] else paths[0]}
    keys |= file_keys([file]) | sources.settings | {"columns": columns, "labels": names}
    result = Draft(keys, [x for x in found.columns if x not in columns.values()], [])
    result.suggest(iter([("metric", "accuracy", "F1 needs many scored rows of each class")]))
    add_texts(result, sources, paths)
    if not kinds.get(KIND).names_as_examples([], dict.fromkeys(names, "")):
        raise InputError(
            f"{file} has no answers, so a model can only go by the names under --labels. Give each "
            "class a name that says what its texts are about."
        )
    return result


def add_texts(found: Draft, sources: Sources, paths: Sequence[str]) -> None:
    """Read files of unlabelled texts into a draft, as its pipeline will."""
    kind, columns = kinds.get(found.keys["kind"]), inputs(found.keys["columns"])
    shapes = unlabelled.shapes(kind.shapes, "text_pair" in columns)
    files = (file for path in paths for file, _ in sources.files(path))
    rows = (row for file in files for row in unlabelled.read(file, columns, shapes))
    texts: dict[str, Input] = {row.whole_text: row for row in rows if has_units(row.text)}
    if not texts:
        raise InputError(f"{paths[0]} has no text. Name another file.")
    found.keys["unlabelled"] = [*paths] if paths[1:] else paths[0]
    found.comments["unlabelled"] = f"{len(texts):,} different texts"
    found.unlabelled += texts.values()


def _starts_with_a_name(found: Survey) -> bool:
    """Tell whether a table's only column has one word above its sentences."""
    if len(found.columns) != 1 or found.file.suffix not in (".csv", ".tsv", ".xlsx"):
        return False
    [[first, *others]] = map(found.strings, found.columns)
    return first.isidentifier() and most(" " in cell.strip() for cell in others)


def _has_answers(found: Survey, column: str, names: Sequence[str]) -> bool:
    """Tell whether a column has cells, and is named for answers or holds the classes or numbers."""
    known, numbers = set(map(normalise_label, names)), set(map(str, range(len(names) + 1)))
    cells = [normalise_label(cell) for cell in found.strings(column) if cell.strip()]
    is_named = any(plain(column) in NAMES[role] for role in ("label", "tags", "spans"))
    has_class = recur(cells) and not known.isdisjoint(cells)
    return bool(cells) and (
        is_named or has_class or most(cell in known | numbers for cell in cells)
    )
