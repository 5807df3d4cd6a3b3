"""Read rows from JSON Lines, from a JSON list, or from a table that pandas wrote as JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.decoding import MAX_ROW_CHARACTERS, DataFile

OPENING = re.compile(r'(\[\s*)?\{\s*"')
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_READ_AT_ONCE = 65_536
# Numbers stay as they were typed. Python writes NaN for an empty cell.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)

_Values = Iterator[tuple[int, Any] | Malformed]


def json_lines(file: DataFile, lines: Iterable[str]) -> Parsed:
    return _rows(file, (_line(n, line) for n, line in enumerate(lines, 1) if line.strip()))


def document(file: DataFile, text: IO[str], on_one_line: bool) -> Parsed:
    """Yield the rows of a JSON document. If it has one line, item numbers replace line numbers."""
    for number, row in enumerate(_rows(file, _values(file, text)), 1):
        yield row._replace(line=number) if on_one_line else row


def _line(number: int, line: str) -> tuple[int, Any] | Malformed:
    try:
        return number, _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        return _invalid(number, error, "Write one object a line")


def _invalid(line: int, error: Exception, remedy: str) -> Malformed:
    return Malformed(
        line, f"not valid JSON ({getattr(error, 'msg', 'nested too deeply')}). {remedy}"
    )


def _values(file: DataFile, text: IO[str]) -> _Values:
    """Yield each item of a JSON list with its line number, without loading the whole list."""
    buffer, at, line, depth, ended = "", 0, 1, 0, False
    while True:
        gap = _BETWEEN.match(buffer, at)
        assert gap
        at, line = gap.end(), line + gap[0].count("\n")
        depth += gap[0].count("[") - gap[0].count("]")
        try:
            value, end = _DECODER.raw_decode(buffer, at)
        except (ValueError, RecursionError) as error:
            position = getattr(error, "pos", at)
            cut_off = "Unterminated" in str(error) or len(buffer) - position < 10
            if ended or not cut_off:
                if depth or at < len(buffer):
                    yield _invalid(line + buffer.count("\n", at, position), error, "Correct it")
                return
            if len(buffer) - at > MAX_ROW_CHARACTERS:
                raise file.row_too_long(line) from None
            more = text.read(max(_READ_AT_ONCE, (len(buffer) - at) // 2))
            buffer, at, ended = buffer[at:] + more, 0, not more
        else:
            yield line, value
            at, line = end, line + buffer.count("\n", at, end)


def _rows(file: DataFile, values: _Values) -> Parsed:
    first = list(islice(values, 2))
    if file.suffix == ".json" and len(first) == 1 and not isinstance(only := first[0], Malformed):
        first = list(enumerate(table, 1)) if (table := _table(only[1])) else first
    for item in chain(first, values):
        if isinstance(item, Malformed):
            yield item
        elif isinstance(item[1], dict):
            yield Cells(item[0], list(item[1].items()))
        else:
            yield Malformed(item[0], 'this is not a JSON object. Write each row as {"text": …}')


def _table(value: Any) -> list[Any] | None:
    """Return the rows that one object holds by column, by index or in a list, or else None."""
    match value:
        case {"columns": list(names), "data": list(rows)} if all(type(r) is list for r in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case dict() if value and all(isinstance(inner, dict) for inner in value.values()):
            if all(key.isdigit() for key in value):
                return list(value.values())
            indices = dict.fromkeys(index for column in value.values() for index in column)
            return [{name: column.get(at) for name, column in value.items()} for at in indices]
        case dict() if "text" not in value:
            lists = [v for v in value.values() if v and type(v) is list and type(v[0]) is dict]
            return lists[0] if len(lists) == 1 and "start" not in lists[0][0] else None
    return None
