"""Find a table's header, which may follow a title or be missing."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, median_high
from typing import NamedTuple

from encoderlab.io.evidence import most, nearly_all, recur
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
    "question": "question, query, 问题, 标准问题, câu hỏi",
    "passage": "context, passage, paragraph, 段落, đoạn văn",
    "answers": "answers, answer, answer text, 答案, 回答, câu trả lời, trả lời",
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
_VALUE = re.compile(r"[A-Za-z]{0,8}[-_#+]?\d[\d\s:/.,T+Z-]*|[0-9a-fA-F-]{16,}|https?://\S+")
_BETWEEN_LABELS = re.compile(r"\s*[;,|；，、]\s*")

Rows = list[list[str]]


class Header(NamedTuple):
    names: list[str]  # numbers from 1, if the table has no header
    at: int  # the index of the header, or else of the first row
    exists: bool
    fit: float  # how well the rows form a table; the best separator or sheet has the highest
    in_doubt: bool = False  # Nothing shows that it is a header, and nothing that it is data.


def find_header(rows: Rows, roles: Roles, exists: bool | None) -> Header:
    """Return the first row that has the roles' columns, or else the likeliest start of a table."""
    numbers = [row[0] for row in rows[1:] if len(row) == len(rows[0]) + 1]
    if (
        len(numbers) == len(rows) - 1 > 1
        and all(x.strip().isdigit() for x in numbers)
        and not recur(numbers)
    ):
        rows = [["", *rows[0]], *rows[1:]]  # R writes no cell above its rows' numbers.
    top = rows[:HEADER_WITHIN]
    if exists is not False and roles.has_names:
        matching = [at for at, row in enumerate(top) if roles.match_header(row)]
        for at in sorted(matching, key=lambda at: len(top[at]) == 1)[:1]:
            return Header(top[at], at, True, 100 * min(2, len(top[at])) - at)
    usual = median_high(map(_filled, top))
    at = next(at for at, row in enumerate(top) if _filled(row) >= min(usual, max(2, usual / 2)))
    full = next((n for n, row in enumerate(top) if _filled(row) >= usual and not _is_note(row)), at)
    at = full if full > at and looks_like_header(rows[full], rows[full + 1 :]) else at
    counts = [count_known_names(row, roles.expected) for row in top]
    at = next((at for at, count in enumerate(counts) if count > 1), at)
    first, body, known = rows[at], rows[at + 1 :], counts[at]
    fit = [len(row) == len(first) for row in body]
    regular = fmean(fit or [0])
    is_table = _filled(first) > 1 and (regular >= 0.3 or known > 0)
    if (lone := _lone_name(top, roles)) is not None:
        # The name heads a single column, unless it is a table's title or one of its values.
        is_prose = first[-1].startswith(" ") and not (nearly_all(fit) or known)  # cut at commas
        is_title = lone <= at and not is_prose
        is_value = lone > at and median_high(map(_filled, top[lone:])) > 1
        is_table &= is_title or is_value
    if not is_table:
        return _of_one_column(rows, roles, exists)
    is_sure = exists or known > 1 or heads_texts(first, body, roles)
    if exists is not False and (is_sure or looks_like_header(first, body)):
        is_sure = is_sure or at > 0 or any(map(_shows_header, first, _columns(first, body)))
        return Header(first, at, True, regular + known, not is_sure)
    at = next(at for at, row in enumerate(rows) if len(row) == len(first))
    return Header([str(n) for n in range(1, len(first) + 1)], at, False, regular)


def heads_texts(row: list[str], body: Rows, roles: Roles) -> bool:
    """Tell whether a row has a name that the model's task read, above a column of texts.

    The same word may be a value among other short ones, or an entry in a list of columns.
    """
    for at, name in enumerate(map(plain, row)):
        if name in roles.expected:
            cells = [x[at].strip() for x in body if x != row and "".join(x[at : at + 1]).strip()]
            are_texts = most(" " in cell or len(cell) > 2 * len(name) for cell in cells)
            if are_texts and name not in map(plain, cells):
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
    if count_known_names(names) > 1 or is_numbered:
        return True
    new = [
        x for x, cells in zip(names, _columns(first, body), strict=True) if not _recurs(x, cells)
    ]
    if {*NAMES["text"]} & set(map(plain, new)):
        return True
    return new == names and all(map(_NAME.fullmatch, names))


def _columns(first: list[str], body: Rows) -> list[list[str]]:
    """Return the filled cells below each cell of a row."""
    rows = [row for row in body if row != first]
    return [
        [x for row in rows if (x := "".join(row[at : at + 1]).strip())] for at in range(len(first))
    ]


def _recurs(name: str, cells: Sequence[str]) -> bool:
    """Tell whether a column has the same value again, or each of its labels, digits aside."""
    own, *others = (re.sub(r"\d+", "0", x) for x in [name, *(x for x in cells if len(x) < 100)])
    labels = _BETWEEN_LABELS.split(own)
    if labels[1:]:
        others = [label for cell in others for label in _BETWEEN_LABELS.split(cell)]
    return bool(name) and {*labels} <= {*others}


def _shows_header(name: str, cells: Sequence[str]) -> bool:
    """Tell whether a cell must be its column's name, since it is no value like those below it."""
    name, words = name.strip(), plain(name).split()
    if not (name and cells) or plain(name) in _KNOWN:
        return True  # A header may leave the index unnamed, and name a column to fill in.
    is_usual = len(words) == 2 and words[-1] in _KNOWN  # as in "Ticket text"
    is_word = len(words) == 1 or " " not in name
    is_short = 2 * len(name) <= (median_high if is_word else min)(map(len, cells))
    is_only_new = 1 not in Counter(cells).values()
    return is_usual or is_short or is_only_new or heads_values(name, cells)


def heads_values(name: str, cells: Iterable[str]) -> bool:
    """Tell whether a column has a word as its name and only numbers, dates, ids or URLs."""
    values = [cell.strip() for cell in cells if cell.strip()]
    return bool(values and all(map(_VALUE.fullmatch, values))) and not _VALUE.fullmatch(name)


def _is_note(row: list[str]) -> bool:
    """Tell whether a row is a note above the table, such as `Author:` and a name."""
    return [cell.rstrip().endswith((":", "：")) for cell in row if cell.strip()] == [True, False]


def _filled(row: list[str]) -> int:
    """Count a row's non-empty cells, and the unnamed pandas index in a row of two."""
    filled = [bool(cell.strip()) for cell in row]
    return len(row) if all(filled[1:]) and any(filled) and len(row) == 2 else sum(filled)
