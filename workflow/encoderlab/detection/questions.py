"""Detect the columns of questions on passages, and of their answers."""

from collections.abc import Mapping
from contextlib import suppress

from encoderlab.config.schema import PLACING_ROLES
from encoderlab.data.cells.answer_cells import GivenAnswer, given_answers, located
from encoderlab.detection.columns import KINDS, DetectedColumns
from encoderlab.detection.roles import holds
from encoderlab.detection.survey import Survey, spread
from encoderlab.detection.texts import question_columns

_VERDICTS = {"yes", "no", "true", "false", "0", "1", "a", "b", "c", "d"}  # no parts of a passage


def detect_questions(
    found: Survey, given: Mapping[str, str], is_sure: bool
) -> DetectedColumns | None:
    """Return the columns of questions, passages and answers, if the passages hold the answers."""
    columns = question_columns(found, given)
    if not columns or given.keys() & KINDS.keys() - {"answers", "tags"}:
        return None
    is_sure = is_sure or bool(given.keys() & {"question", "answers"})
    if not is_sure and found.named("answers") and found.find("label"):
        return None  # the label judges the answer
    placing = {role: found.column(given[role]) for role in PLACING_ROLES if role in given}
    name = found.column(given["answers"]) if "answers" in given else found.named("answers")
    if name and "tags" not in given:
        rows = spread(list(zip(found.columns[name], found.strings(columns["text"]), strict=True)))
        with suppress(ValueError):
            answers = ((x, passage) for cell, passage in rows for x in given_answers(cell))
            inside = [_is_part(*one) for one in answers]
            is_sure = is_sure or 2 * sum(inside) > len(inside)
        if start := found.find("answer start"):
            columns["answer_start"] = start
        return DetectedColumns("qa", columns | {"answers": name} | placing) if is_sure else None
    tagged = (
        x for x in found.columns if x not in columns.values() and holds("tags", found.columns[x])
    )
    if not (name := found.column(given["tags"]) if "tags" in given else next(tagged, None)):
        return None
    own = {"tokens": columns["text"], "question": columns["question"], "tags": name}
    return DetectedColumns("qa", own | placing)


def _is_part(answer: GivenAnswer, passage: str) -> bool:
    is_verdict = str(answer.text).lower() in _VERDICTS
    return not is_verdict and bool(located(answer, passage, "und"))
