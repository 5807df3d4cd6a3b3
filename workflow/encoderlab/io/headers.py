"""Find the header row of a table whose columns the config does not declare."""

import re
from collections.abc import Iterable
from statistics import fmean, median_high

from encoderlab.io.roles import Header, Roles, listed, plain

# The usual column names for each role, the most likely first.
_NAMES = {
    "text": "text, review, reviews, comment, comments, content, sentence, sentence1, premise, "
    "body, 评论, 评论内容, 评价, 评价内容, 点评, 点评内容, 内容, 文本, 句子, "
    "bình luận, nội dung, văn bản, câu",
    "text_pair": "text pair, sentence2, hypothesis, text2",
    "label": "label, gold label, sentiment, class, category, polarity, target, "
    "标签, 情感, 类别, 分类, nhãn, cảm xúc",
    "target": "target, targets, poi, entity, place, 景点, 评价对象, 目标, 实体, địa điểm",
    "spans": "spans, entities",
    "aspects": "aspects",
    "tokens": "tokens, words",
    "tags": "tags, ner tags, ner, labels",
}
NAMES = {role: names.split(", ") for role, names in _NAMES.items()}
_KNOWN = {"id", "prediction", *(name for names in NAMES.values() for name in names)}
PREDICTED = re.compile(r"\bpred|预测|dự đoán")  # in a column's name
_ANSWERS = re.compile(
    r"(y |model )?(pred|preds|predictions?|predicted( \w+)?)|预测(结果|标签)?|dự đoán"
)
_NAME = re.compile(r"(?![\d.]+$)[^。！!]{0,80}(?<!\w{3}\.)(?<! \.)")

Rows = list[list[str]]


class AnyColumns(Roles):
    """These roles accept every column. Only lines narrower than the table count as a title."""

    min_sheet_share = 0.2

    def __init__(
        self,
        named: Iterable[str] = (),
        exact: bool = False,
        bare: bool = False,
        of_answers: bool = False,
    ) -> None:
        """Expect the columns in `named`. With `exact`, cells keep their surrounding spaces.

        With `bare`, a single column needs no header. With `of_answers`, the file holds predictions
        and may lack the texts.
        """
        super().__init__([], {})
        self.named, self._exact, self.bare = set(map(plain, named)), exact, bare
        self.of_answers = of_answers

    def is_single_column_header(self, line: str) -> bool:
        """Return whether a first line is the header of a file's only column."""
        name = plain(line)
        if self.named:
            return {name} == self.named
        if self.of_answers:
            return name in ("text", "label", "labels", "spans") or bool(_ANSWERS.fullmatch(name))
        return name in NAMES["text"]

    def needed(self, names: list[str]) -> list[str]:
        return names

    def counts_offsets(self, names: list[str]) -> bool:
        return self._exact

    def complaint(self, names: list[str]) -> str | None:
        missing = sorted(self.named - set(map(plain, names)))
        return f"no column '{missing[0]}'; it has {listed(names)}" if missing else None

    def header(self, cuts: list[Rows], sure: bool = True) -> Header:
        for cut, rows in enumerate(cuts):
            for at, row in enumerate(rows):
                if self.named and len(row) > 1 and not self.complaint(row):
                    return Header(cut, at)
        starts = [_header_row(rows) for rows in cuts]
        scores = [
            _table_score(rows[at], rows[at + 1 :], sure)
            for rows, at in zip(cuts, starts, strict=True)
        ]
        cut = scores.index(max(scores))
        if not max(scores):
            return self._of_one_column(cuts[0])
        header, *body = cuts[cut][starts[cut] :]
        if count_known_names(header) < 2 and not looks_like_header(header, body):
            return Header(
                cut, starts[cut], "there is no header. Add a first row that names the columns"
            )
        return Header(cut, starts[cut], self.complaint(header))

    def _of_one_column(self, rows: Rows) -> Header:
        lines = [plain("".join(row)) for row in rows]
        if self.of_answers and self.is_single_column_header(lines[0]):
            return Header(0, 0)
        for at, line in enumerate(lines[:2]):
            if line in (self.named or _KNOWN) and lines.count(line) == 1:
                return Header(0, at)
        return Header(0, None if self.bare and not self.named else 0, self.complaint(rows[0]))


def count_known_names(row: list[str]) -> int:
    return len(_KNOWN & set(map(plain, row)))


def _filled(row: list[str]) -> int:
    """Count a row's non-empty cells, and the unnamed pandas index in a row of two."""
    filled = [bool(cell.strip()) for cell in row]
    return len(row) if all(filled[1:]) and any(filled) and len(row) == 2 else sum(filled)


def _header_row(rows: Rows) -> int:
    """Return the index of the first row with two known names, or else the first wide row."""
    usual = median_high(map(_filled, rows))
    first = next(at for at, row in enumerate(rows) if _filled(row) >= min(usual, max(2, usual / 2)))
    return next((at for at, row in enumerate(rows) if count_known_names(row) > 1), first)


def _table_score(header: list[str], body: Rows, sure: bool) -> float:
    """Score how well one delimiter splits the lines into a table; 0 means not at all."""
    if _filled(header) < 2:
        return 0
    regular = fmean(len(row) == len(header) for row in body) if body else 0
    if sure:
        return (
            regular + count_known_names(header)
            if regular >= 0.3 or count_known_names(header)
            else 0
        )
    prose = any(cell.startswith(" ") for cell in header) or not looks_like_header(header, body)
    return (
        regular + count_known_names(header)
        if count_known_names(header) > 1 or (regular >= 0.8 and not prose)
        else 0
    )


def looks_like_header(header: list[str], body: Rows) -> bool:
    """Return whether a row looks like a header: short cells that do not recur in their columns."""
    repeats = (
        name.strip() and name == cell
        for row in body
        if row != header
        for name, cell in zip(header, row, strict=False)
    )
    return all(_NAME.fullmatch(name.strip()) for name in header) and not any(repeats)
