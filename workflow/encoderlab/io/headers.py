"""Find a table's header, which may follow a title or be missing, and name the cells below it."""

import re
from collections.abc import Iterable, Iterator
from statistics import fmean, median_high
from typing import NamedTuple

from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.roles import Roles, plain

HEADER_WITHIN, ROWS_SEEN = 20, 500  # rows that are not empty
# The usual column names for each role, the most likely first.
_NAMES = {
    "text": "text, review, reviews, comment, comments, content, sentence, sentence1, premise, "
    "body, 评论, 评论内容, 评价, 评价内容, 点评, 点评内容, 内容, 文本, 句子, "
    "bình luận, nội dung, văn bản, câu",
    "text_pair": "text pair, sentence2, hypothesis, text2",
    "label": "label, gold label, labels, sentiment, class, category, polarity, topic, intent, "
    "emotion, stance, target, 标签, 情感, 类别, 分类, nhãn, cảm xúc",
    "target": "target, targets, poi, entity, place, 景点, 评价对象, 目标, 实体, địa điểm",
    "spans": "spans, entities",
    "aspects": "aspects",
    "question": "question, query, 问题, câu hỏi",
    "passage": "context, passage, paragraph, 段落, đoạn văn",
    "answers": "answers, answer, answer text, 答案, câu trả lời",
    "tokens": "tokens, words, token, word, form, char, character, 字, 词, từ",
    "tags": "tags, ner tags, ner, tag, labels",
    "split": "split, set, part, partition, subset, fold",
}
NAMES = {role: names.split(", ") for role, names in _NAMES.items()}
_PLAIN_WORDS = {"split", "question", "passage", "answers"}  # their names are no sign of a header
_KNOWN = {
    "id",
    "prediction",
    *(name for role in NAMES.keys() - _PLAIN_WORDS for name in NAMES[role]),
}
_ANSWERS = re.compile(
    r"(y |model )?(pred|preds|predictions?|predicted( \w+)?)|预测(结果|标签)?|dự đoán"
    r"|text|labels?|spans"
)
_NAME = re.compile(r"(?![-\d.]+$)[^。！!]{0,80}(?<!\w{3}\.)(?<! \.)")

Rows = list[list[str]]
NumberedRow = tuple[int, list[str]] | Malformed


class Header(NamedTuple):
    names: list[str]  # numbers from 1, if the table has no header
    at: int  # the index of the header, or else of the first row
    exists: bool
    fit: float  # how well the rows form a table; the best separator or sheet has the highest


def find_header(rows: Rows, roles: Roles, exists: bool | None) -> Header:
    """Return the first row that has the roles' columns, or else the likeliest start of a table."""
    top = rows[:HEADER_WITHIN]
    if exists is not False and roles.has_names:
        matching = [at for at, row in enumerate(top) if roles.match(row)]
        for at in sorted(matching, key=lambda at: len(top[at]) == 1)[:1]:
            return Header(top[at], at, True, 100 * min(2, len(top[at])) - at)
    if exists is not False and (known := _expected_header(rows, roles)) is not None:
        is_table = _filled(top[known]) > 1  # Its names show the right separator.
        return Header(top[known], known, True, 100 * (1 + is_table) - known)
    usual = median_high(map(_filled, top))
    at = next(at for at, row in enumerate(top) if _filled(row) >= min(usual, max(2, usual / 2)))
    full = next((n for n, row in enumerate(top) if _filled(row) >= usual and not _is_note(row)), at)
    at = full if full > at and looks_like_header(rows[full], rows[full + 1 :]) else at
    at = next((at for at, row in enumerate(top) if count_known_names(row) > 1), at)
    first, body, known = rows[at], rows[at + 1 :], count_known_names(rows[at])
    regular = fmean(len(row) == len(first) for row in body) if body else 0
    if _filled(first) < 2 or (regular < 0.3 and not known):
        return _of_one_column(rows, roles, exists)
    if exists or (exists is None and looks_like_header(first, body)):
        return Header(first, at, True, regular + known)
    at = next(at for at, row in enumerate(rows) if len(row) == len(first))
    return Header([str(n) for n in range(1, len(first) + 1)], at, False, regular)


def _expected_header(rows: Rows, roles: Roles) -> int | None:
    """Return the first row with a name that the model's task read, unless that is a mere value."""
    for at, row in enumerate(rows[:HEADER_WITHIN]):
        if roles.expected.keys() & map(plain, row):
            above = [x for x in rows[:at] if _filled(x) >= _filled(row) and not _is_note(x)]
            is_second = any(map(count_known_names, above))
            is_header = not above or (not is_second and looks_like_header(row, rows[at + 1 :]))
            return at if is_header else None
    return None


def _of_one_column(rows: Rows, roles: Roles, exists: bool | None) -> Header:
    lines = [plain("".join(row)) for row in rows[:HEADER_WITHIN]]
    named = [at for at, line in enumerate(lines[:2]) if line in _KNOWN and lines.count(line) == 1]
    if exists is None:
        exists = bool(named) or not roles.bare or names_only_column(lines[0], roles)
    if exists:
        return Header(rows[at := min(named, default=0)], at, True, 0)
    name = "text" if roles.bare else "1"
    return Header([name if cell.strip() else "" for cell in rows[0]], 0, False, 0)


def names_only_column(line: str, roles: Roles) -> bool:
    """Tell whether a first line is the header of a file's only column."""
    if roles.mapped:
        return {plain(line)} == set(map(plain, roles.mapped.values()))
    if roles.bare == "answers":
        return bool(_ANSWERS.fullmatch(plain(line)))
    return plain(line) in (*NAMES["text"], *roles.expected)


def count_known_names(row: list[str], expected: Iterable[str] = ()) -> int:
    return len(_KNOWN.union(expected) & set(map(plain, row)))


def looks_like_header(first: list[str], body: Rows) -> bool:
    """Tell whether a row has usual names, or short cells unlike any in their columns."""
    names = [name.strip() for name in first]
    is_numbered = [name for name in names if name] == list(map(str, range(sum(map(bool, names)))))
    if count_known_names(names) > 1 or {*NAMES["text"]} & set(map(plain, names)) or is_numbered:
        return True
    shapes = [re.sub(r"\d+", "0", name) for name in names]
    recurs = (
        shape and len(cell) < 100 and shape == re.sub(r"\d+", "0", cell.strip())
        for row in body
        if row != first
        for shape, cell in zip(shapes, row, strict=False)
    )
    return all(map(_NAME.fullmatch, names)) and not any(recurs)


def _is_note(row: list[str]) -> bool:
    """Tell whether a row is a note above the table, such as `Author:` and a name."""
    return [cell.rstrip().endswith((":", "：")) for cell in row if cell.strip()] == [True, False]


def _filled(row: list[str]) -> int:
    """Count a row's non-empty cells, and the unnamed pandas index in a row of two."""
    filled = [bool(cell.strip()) for cell in row]
    return len(row) if all(filled[1:]) and any(filled) and len(row) == 2 else sum(filled)


def named_cells(header: Header, line: int, rows: Iterable[NumberedRow], roles: Roles) -> Parsed:
    """Pair each row's cells with the header on `line`. Skip empty rows and repeated headers.

    In a single column of texts to answer, an empty row is an empty text, so that answers line up.
    """
    names, width = header.names, len(header.names)
    if complaint := roles.complaint(names):
        yield Malformed(line, complaint if header.exists else f"there is no header, so {complaint}")
        return
    keeps_spaces, bare_names = roles.keeps_spaces(names), [name.strip() for name in names]
    keeps_all = roles.bare == "texts" and sum(map(bool, bare_names)) == 1
    for row in _without_last_blanks(rows) if keeps_all else rows:
        if isinstance(row, Malformed):
            yield row
            continue
        line, cells = row
        is_filled = any(trimmed := [cell.strip() for cell in cells])
        if not keeps_all and (not is_filled or trimmed == bare_names):
            continue
        if is_filled and "".join([*cells[width:], *names[len(cells) : -1]]).strip():
            remedy = "Give a row all its cells, and quote one with a line break or the separator"
            yield Malformed(line, f"{len(cells)} cells under a header of {width}. {remedy}")
        else:
            padded = (cells if keeps_spaces else trimmed) + [""] * width
            yield Cells(line, list(zip(names, padded, strict=False)))


def _without_last_blanks(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """Leave out the blank lines at the end. A lone cell, even a quoted empty one, is no blank."""
    blanks: list[int] = []
    for row in rows:
        if isinstance(row, Malformed) or len(row[1]) == 1 or any(row[1]):
            yield from ((line, []) for line in blanks)
            yield row
            blanks = []
        else:
            blanks.append(row[0])
