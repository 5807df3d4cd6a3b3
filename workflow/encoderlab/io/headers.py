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
_NOTE = re.compile(r"#|\w+( \w+)?[:：=]")  # the start of a comment, or of `Source: our shop`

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
    usual = median_high(map(_filled, top))
    at = next(at for at, row in enumerate(top) if _filled(row) >= min(usual, max(2, usual / 2)))
    full = next((n for n, row in enumerate(top) if _filled(row) >= usual and not _is_note(row)), at)
    at = full if full > at and looks_like_header(rows[full], rows[full + 1 :]) else at
    counts = [count_known_names(row, roles.expected) for row in top]
    at = next((at for at, count in enumerate(counts) if count > 1), at)
    first, body, known = rows[at], rows[at + 1 :], counts[at]
    regular = fmean(len(row) == len(first) for row in body) if body else 0
    is_table = _filled(first) > 1 and (regular >= 0.3 or known > 0)
    if (lone := _lone_name(top, roles)) is not None:
        # The name heads a single column, unless it is a table's title or one of its values.
        is_prose = first[-1].startswith(" ") and regular < 0.8 and not known  # cut at its commas
        is_title = lone <= at and not is_prose
        is_value = lone > at and median_high(map(_filled, top[lone:])) > 1
        is_table &= is_title or is_value
    if not is_table:
        return _of_one_column(rows, roles, exists)
    has_names = known > 1 or heads_texts(first, body, roles) or looks_like_header(first, body)
    if exists or (exists is None and has_names):
        return Header(first, at, True, regular + known)
    at = next(at for at, row in enumerate(rows) if len(row) == len(first))
    return Header([str(n) for n in range(1, len(first) + 1)], at, False, regular)


def heads_texts(row: list[str], body: Rows, roles: Roles) -> bool:
    """Tell whether a row has a name that the model's task read, above a column of texts.

    The same word may be a value among other short ones, or an entry in a list of columns.
    """
    for at, name in enumerate(map(plain, row)):
        if name in roles.expected:
            cells = [x[at].strip() for x in body if x != row and "".join(x[at : at + 1]).strip()]
            texts = sum(" " in cell or len(cell) > 2 * len(name) for cell in cells)
            if 2 * texts > len(cells) and name not in map(plain, cells):
                return True
    return False


def _lone_name(top: Rows, roles: Roles) -> int | None:
    """Return the row that holds only the name of the task's column, below any title and notes."""
    lines = [plain("".join(row)) for row in top]
    at = next((at for at, line in enumerate(lines) if line in roles.expected), None)
    is_only = at is not None and lines.count(lines[at]) == 1
    return at if is_only and _is_preamble(top[:at]) else None


def _is_preamble(rows: Rows) -> bool:
    """Tell whether rows are a title, or titles and notes such as a date, and so are no texts."""
    lines = [" ".join(row).strip() for row in rows]
    has_notes = any(re.search(r"[:：\d]", line) for line in lines)
    are_captions = all(
        _NOTE.match(line) or (_NAME.fullmatch(line) and not line[:1].islower()) for line in lines
    )
    return are_captions and (has_notes or sum(map(_filled, rows)) < 2)


def _of_one_column(rows: Rows, roles: Roles, exists: bool | None) -> Header:
    lines = [plain("".join(row)) for row in rows[:HEADER_WITHIN]]
    named = [at for at, line in enumerate(lines[:2]) if line in _KNOWN and lines.count(line) == 1]
    if not named and (lone := _lone_name(rows[:HEADER_WITHIN], roles)) is not None:
        named = [lone]
    if exists is None:
        exists = bool(named) or not roles.bare or names_only_column(lines[0], roles)
    if exists:
        at = min(named, default=0)
        # The texts of a single column may hold any separator, so the best one cuts none of them.
        is_single = bool(named) and roles.bare == "texts" and len(rows[at]) == 1
        fit = -fmean(len(row) > 1 for row in rows[at:]) if is_single else 0
        return Header(rows[at], at, True, fit)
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
