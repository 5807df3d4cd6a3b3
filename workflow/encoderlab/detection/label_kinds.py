"""Tell whether a column of labels holds classes, scores, or several labels in a cell."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from itertools import chain
from unicodedata import normalize

from encoderlab.data.cells import numbers
from encoderlab.data.cells.label_lists import label_list
from encoderlab.data.cells.missing_labels import EXCEL_ERRORS, GAPS
from encoderlab.data.cells.numbers import NUMBER
from encoderlab.detection.survey import Survey
from encoderlab.errors import InputError
from encoderlab.io.headers import NAMES
from encoderlab.io.roles import plain

LABEL_KINDS = ("classification", "multilabel", "regression")
MOST_GRADES = 20  # more whole numbers than this may be scores
_SCORE = re.compile(
    r"\b(scores?|ratings?|stars?|grade|similarity|relatedness|điểm)\b|评分|星级|分数"
)
_SEPARATORS, _IN_NAMES = ";；|,，、#+/ ", "/ "
_FLAGS = {"0", "1", "0.0", "1.0", "", "true", "false", "yes", "no", "x"}


def may_be_scores(name: str, values: Collection[str]) -> bool:
    """Tell whether a column holds numbers that are named as scores, or that have decimals."""
    return _are_numbers(values) and (bool(_SCORE.search(name)) or _have_decimals(values))


def _are_numbers(values: Collection[str]) -> bool:
    """Tell whether most values are numbers. Reading names the rows of any others."""
    own = [value for value in values if value.upper() not in GAPS | EXCEL_ERRORS]
    found = list(filter(NUMBER.fullmatch, own))
    return len(found) > max(1, len(own) / 2 if _have_decimals(found) else len(own) - 1)


def are_named_scores(name: str, values: Collection[str]) -> bool:
    return bool(_SCORE.search(name)) and may_be_scores(name, values) and _have_decimals(values)


def _have_decimals(numbers: Collection[str]) -> bool:
    return any(re.search(r"\.0*[1-9]", number) for number in numbers)


def flag_columns(found: Survey, taken: Collection[str]) -> list[str]:
    """Return the columns that each mark one label, with 1 and 0 or the like."""
    values = {name: {x.lower() for x in found.strings(name)} for name in found.columns}
    return [x for x in values if x not in taken and len(values[x]) > 1 and values[x] <= _FLAGS]


def kind_of(found: Survey, column: str) -> str:
    """Return the kind of task whose answers a column holds, or raise an error that asks for it."""
    if len(readings := readings_of(found, column)) == 1:
        return readings[0]
    raise InputError(
        f"{found.file}: the whole numbers in {shlex.quote(column)} can be read in two ways. "
        "Choose one:\n  --kind regression: they are scores, and a near miss is better than a far "
        "one\n  --kind classification: each is a class"
    )


def readings_of(found: Survey, column: str) -> list[str]:
    """Return the kinds of task whose answers a column may hold."""
    values = found.columns[column]
    try:
        if any(len(label_list(value, [])) > 1 for value in values if value):
            return ["multilabel"]
    except ValueError:
        return ["classification"]  # reading the row reports it
    cells = distinct_cells(found, column)
    are_numbers = len(cells) > 2 and _are_numbers(cells)
    if label_separator(cells) and not (are_numbers and _SCORE.search(plain(column))):
        return ["multilabel"]
    if not are_numbers:
        return ["classification"]
    if any(re.search(r"[.,]0*[1-9]|%", cell) for cell in cells):
        return ["regression"]
    whole = {float(numbers.with_point(x.replace(",", "."), ".").replace("−", "-")) for x in cells}
    if _are_classes(column, whole):
        return ["classification"]
    is_scale = _SCORE.search(plain(column)) and len(whole) > MOST_GRADES
    return ["regression"] if is_scale else ["regression", "classification"]


def distinct_cells(found: Survey, column: str) -> set[str]:
    """Return a column's values that are written as strings, without the marks of missing ones."""
    cells = {cell.strip() for cell in found.columns[column] if isinstance(cell, str)}
    cells = {
        x if NUMBER.fullmatch(x) else cell for cell in cells for x in [normalize("NFKC", cell)]
    }
    return {cell for cell in cells if cell.upper() not in {"", *GAPS, *EXCEL_ERRORS}}


def single_labels(cells: Collection[str]) -> set[str]:
    """Return the labels of cells that may each list several."""
    sign = label_separator(cells)
    return {part for cell in cells for part in _parts(cell, sign)} if sign else set(cells)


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
        # In FOOD#PRICE, each part keeps its place, and all cells have as many parts.
        is_fixed = len(set(map(len, parts))) == 1 and set(places.values()) == {1}
        for own in (own for own in parts if len(own) > 1):
            if sign in _IN_NAMES:  # as in "very good" and "N/A"
                is_list = alone >= set(own)
            else:
                is_list = not is_fixed and min(counts[part] for part in own) > 1
            if is_list:
                return sign
    return None


def _parts(cell: str, sign: str) -> list[str]:
    parts = (part.strip("[]'\" ") for part in cell.split(sign))
    return list(dict.fromkeys(filter(None, parts)))
