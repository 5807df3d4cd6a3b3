"""Recognise answers that are not classes or spans, and refuse them by the name of their kind."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from itertools import chain

from encoderlab.data import parsing
from encoderlab.data.missing_labels import EXCEL_ERRORS, GAPS
from encoderlab.detection.survey import Survey, spread
from encoderlab.errors import InputError, excerpt
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import listed, plain
from encoderlab.text.tags import are_span_tags

TITLES = {
    "regression": "regression",
    "multilabel": "multi-label classification",
    "tags": "token tagging",
    "qa": "extractive question answering",
}
MOST_GRADES = 20  # more whole numbers than this may be scores
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.I)
_SCORE = re.compile(
    r"\b(scores?|ratings?|stars?|grade|similarity|relatedness|điểm)\b|评分|星级|分数"
)
_SEPARATORS, _IN_NAMES = ";；|,，、#+/ ", "/ "


def unsupported(problem: str, kind: str, remedy: str = "") -> InputError:
    return InputError(
        f"{problem}. That is {TITLES[kind]}, the kind '{kind}', which encoderlab cannot train "
        f"yet. {remedy}".strip()
    )


def refuse_questions(found: Survey) -> None:
    answers = next(filter(None, map(found.find, ["answers", "answer", "seq label"])), None)
    if not (answers and found.find("question") and any(map(found.find, ["context", "passage"]))):
        return
    if len(set(found.strings(answers))) > min(MOST_GRADES, found.rows / 3):  # not yes and no
        raise unsupported(f"{found.file} has {found.rows:,} questions on passages", "qa")


def may_be_scores(name: str, values: Collection[str]) -> bool:
    """Tell whether a column holds numbers that are named as scores, or that have decimals."""
    if not (len(values) > 1 and all(map(_NUMBER.fullmatch, values))):
        return False
    return bool(_SCORE.search(name)) or _have_decimals(values)


def are_named_scores(name: str, values: Collection[str]) -> bool:
    return bool(_SCORE.search(name)) and may_be_scores(name, values) and _have_decimals(values)


def _have_decimals(numbers: Collection[str]) -> bool:
    return any(re.search(r"\.0*[1-9]", number) for number in numbers)


def refuse_rivals(found: Survey, rivals: list[tuple[str, str]]) -> None:
    """Raise an error if columns that could each be the answer belong to another kind together."""
    columns = [found.strings(name) for name, _ in rivals]
    names, roles = listed(name for name, _ in rivals), {role for _, role in rivals}
    layers = [" ".join(spread(cells)).split() for cells in columns if roles == {"tags"}]
    if (
        layers
        and not any(map(are_span_tags, layers))
        and not "".join(map("".join, layers)).isdigit()
    ):
        raise unsupported(f"{found.file} has tags for each token, and none mark spans", "tags")
    if len(rivals) > 2 and {cell.lower() for x in columns for cell in x} <= {
        "0",
        "1",
        "",
        "true",
        "false",
    }:
        remedy = f"To predict one of them, name it, as in --label {shlex.quote(rivals[0][0])}."
        raise unsupported(
            f"{found.file} has a column for each label: {names}", "multilabel", remedy
        )


def refuse_as_classes(found: Survey, column: str, is_given: bool) -> None:
    """Raise an error if a column holds scores, or several labels in a cell."""
    if (kind := kind_of_labels(found, column, is_given)) != "classification":
        cell = max(found.strings(column)[:100], key=len)
        problem = f"{found.file}: '{column}' has cells such as {excerpt(cell)}"
        raise unsupported(problem, kind, "If they are classes, add --kind classification.")


def kind_of_labels(found: Survey, column: str, is_given: bool = False) -> str:
    """Return the kind of task whose answers a column of labels or numbers holds."""
    try:
        rows = [parsing.labels(value) for value in found.columns[column]]
    except ValueError:
        return "classification"  # reading the row reports it
    cells = {";".join(labels) for labels in rows if labels}
    cells = {cell for cell in cells if cell.upper() not in GAPS | EXCEL_ERRORS}
    has_decimal_commas = _SCORE.search(plain(column)) and all(map(_NUMBER.fullmatch, cells))
    if any(len(labels) > 1 for labels in rows) or (
        label_separator(cells) and not has_decimal_commas
    ):
        return "multilabel"
    if len(cells) > 2 and all(map(_NUMBER.fullmatch, cells)):
        numbers = {float(cell.replace(",", ".")) for cell in cells}
        if not (
            all(map(float.is_integer, numbers)) and (is_given or _are_classes(column, numbers))
        ):
            return "regression"
    return "classification"


def _are_classes(column: str, numbers: set[float]) -> bool:
    """Tell whether whole numbers name classes: they are few, or count the values of a `label`."""
    if _SCORE.search(plain(column)):
        return False
    are_counted = max(numbers) - min(numbers) < len(numbers) and plain(column) in NAMES["label"]
    return len(numbers) <= MOST_GRADES or are_counted


def label_separator(cells: Collection[str]) -> str | None:
    """Return the sign between labels that also occur alone or beside others, if there is one."""
    for sign in _SEPARATORS:
        parts = [_parts(cell, sign) for cell in cells]
        counts, alone = Counter(chain(*parts)), {own[0] for own in parts if len(own) == 1}
        places = Counter(part for part, _ in {x[::-1] for own in parts for x in enumerate(own)})
        for own in (own for own in parts if len(own) > 1):
            if sign in _IN_NAMES:  # as in "very good" and "N/A"
                is_list = alone >= set(own)
            else:  # in FOOD#PRICE, each part keeps its place, and all cells have as many
                is_fixed = len(set(map(len, parts))) == 1 and max(places.values()) == 1
                is_list = not is_fixed and min(counts[part] for part in own) > 1
            if is_list:
                return sign
    return None


def _parts(cell: str, sign: str) -> list[str]:
    parts = (part.strip("[]'\" ") for part in cell.split(sign))
    return list(dict.fromkeys(filter(None, parts)))
