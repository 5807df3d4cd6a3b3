"""Looking at a file whose columns nobody has declared."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab.data import formats
from encoderlab.data.cells import Cells, Malformed
from encoderlab.data.decoding import DataFile
from encoderlab.data.reading import MAX_PROBLEMS_SHOWN
from encoderlab.data.roles import Roles, plain
from encoderlab.errors import InputError
from encoderlab.plan.locating import split_member

ROWS_SAMPLED, CHARACTERS_SAMPLED = 2000, 2_000_000

# What people call each role's column, the likeliest first.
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
_NAME = re.compile(r"(?!\d+$)[^\t,;|。，！？.!?]{1,30}")


class AnyColumns(Roles):
    """Takes every column, under the line that looks most like a header."""

    def __init__(self, named: Iterable[str] = (), exact: bool = False, bare: bool = False) -> None:
        """With `exact`, cells keep their spaces. With `bare`, a file may be one text a line."""
        super().__init__([], {})
        self._named, self._exact, self._bare = set(map(plain, named)), exact, bare

    def header(self, candidates: list[list[str]]) -> int:
        def merit(at: int) -> tuple[int, int]:
            cells = [plain(cell) for cell in candidates[at] if cell.strip()]
            known = sum(2 * (cell in self._named) or cell in _KNOWN for cell in set(cells))
            return known, len(cells) * all(map(_NAME.fullmatch, cells))

        return max(range(len(candidates)), key=merit)

    def fits(self, names: list[str]) -> bool:
        return bool((self._named or _KNOWN) & set(map(plain, names)))

    def needed(self, names: list[str]) -> list[str]:
        return names

    def counts_offsets(self, names: list[str]) -> bool:
        return self._exact

    def takes_bare_lines(self, first: str) -> bool:
        return (
            self._bare and not self._named and "\t" not in first and not self.fits(first.split(","))
        )

    def complaint(self, names: list[str]) -> str | None:
        if self.fits(names) or all(_NAME.fullmatch(plain(name)) for name in names if name.strip()):
            return None
        return "there is no header. Add a first row that names the columns"


class Survey(NamedTuple):
    file: DataFile
    columns: dict[str, list[Any]]  # the first rows' values, under each name as it was typed
    rows: int
    problems: list[str]  # the first of them

    def find(self, name: str) -> str | None:
        return next((column for column in self.columns if plain(column) == plain(name)), None)

    def named(self, role: str) -> str | None:
        return next(filter(None, map(self.find, NAMES[role])), None)


def named_file(path: str, language: str | None) -> DataFile:
    """From a command line. Until its language is known, it may be Chinese in GB18030."""
    name, member = split_member(path)
    if not Path(name).is_file():
        raise InputError(f"There is no file {name}. Correct the path.")
    return DataFile(Path(name), language or "zh", member)


def survey(file: DataFile, roles: AnyColumns) -> Survey:
    sample: list[dict[str, Any]] = []
    problems: list[str] = []
    rows = size = 0
    for parsed in formats.parse(file, roles):
        rows += 1
        if isinstance(parsed, Malformed):
            problems += [described(file, parsed)][: MAX_PROBLEMS_SHOWN - len(problems)]
        elif len(sample) < ROWS_SAMPLED and size < CHARACTERS_SAMPLED:
            sample.append(by_name(parsed))
            size += len(repr(parsed.cells))
    if problems and not sample:
        raise InputError("\n".join(problems))
    names = {plain(name): name for row in reversed(sample) for name in row if name.strip()}
    plainly = [{plain(name): value for name, value in row.items()} for row in sample]
    columns = {name.strip(): [row.get(key) for row in plainly] for key, name in names.items()}
    return Survey(file, columns, rows, problems)


def by_name(row: Cells) -> dict[str, Any]:
    """Of two columns with one name, the first."""
    found: dict[str, Any] = {}
    for name, value in row.cells:
        found.setdefault(name, value)
    return found


def described(file: DataFile, row: Malformed) -> str:
    return f"{file}, line {row.line}: {row.problem}."
