"""Recognise answers that are not classes or spans, and refuse them by the name of their kind."""

import re
import shlex
from collections import Counter
from collections.abc import Collection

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
_BETWEEN_LABELS = re.compile(r"""['"]?\s*[,;|#、，；+]\s*['"]?|['"] ['"]""")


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
    return bool(_SCORE.search(name)) or (name.isdigit() and any("." in value for value in values))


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
    try:
        rows = [parsing.labels(value) for value in found.columns[column]]
    except ValueError:
        return  # reading the row reports it
    cells = {";".join(labels) for labels in rows if labels}
    cells = {cell for cell in cells if cell.upper() not in GAPS | EXCEL_ERRORS}
    start, remedy = f"{found.file}: '{column}'", "If they are classes, add --kind classification."
    if any(len(labels) > 1 for labels in rows):
        raise unsupported(f"{start} gives some texts several labels", "multilabel")
    has_decimal_commas = all(re.fullmatch(r"-?\d+(,\d+)?", x) for x in cells) and _SCORE.search(
        plain(column)
    )
    if (several := _with_several_labels(cells)) and not has_decimal_commas:
        raise unsupported(f"{start} has cells such as {excerpt(several)}", "multilabel", remedy)
    if len(cells) > 2 and all(map(_NUMBER.fullmatch, cells)):
        numbers = {float(cell.replace(",", ".")) for cell in cells}
        if not all(map(float.is_integer, numbers)) or not (
            is_given or _are_classes(column, numbers)
        ):
            span = f"{len(numbers):,} numbers from {min(numbers):g} to {max(numbers):g}"
            raise unsupported(f"{start} holds scores, {span}", "regression", remedy)


def _are_classes(column: str, numbers: set[float]) -> bool:
    """Tell whether whole numbers name classes: they are few, or count the values of a `label`."""
    if _SCORE.search(plain(column)):
        return False
    are_counted = max(numbers) - min(numbers) < len(numbers) and plain(column) in NAMES["label"]
    return len(numbers) <= MOST_GRADES or are_counted


def _with_several_labels(cells: set[str]) -> str | None:
    """Return a cell that lists labels which also occur alone or beside others, if there is one."""
    parts = {
        cell: set(_BETWEEN_LABELS.split(cell.strip("[]'\" "))) - {""} for cell in sorted(cells)
    }
    counts = Counter(part for own in parts.values() for part in own)
    if len({len(own) for own in parts.values()} - {0}) < 2:  # as in FOOD#PRICE, all have two parts
        return None
    return next(
        (x for x, own in parts.items() if len(own) > 1 and min(counts[p] for p in own) > 1), None
    )
