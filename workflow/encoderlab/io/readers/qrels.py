"""Read TREC's judgements, whose lines are: a query, an unused field, a document and a grade."""

import re
from collections.abc import Sequence

from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Cells, Malformed, Parsed
from encoderlab.io.roles import Roles

_LINE = re.compile(r"\s*\S+\s+(Q0|[\d.]+)\s+\S+\s+-?\d+\s*", re.I)


def fits(lines: Sequence[str], roles: Roles) -> bool:
    """Tell whether these first lines are such judgements, and judgements by id are wanted."""
    is_wanted = not roles.mapped and any("query_id" in shape for shape in roles.shapes)
    return is_wanted and bool(_LINE.fullmatch(lines[0]))


def rows(file: DataFile, roles: Roles) -> Parsed:
    for number, fields in enumerate(map(str.split, file.lines()), 1):
        if len(fields) == 4:
            query, _, document, grade = fields
            yield Cells(number, [("query_id", query), ("corpus_id", document), ("score", grade)])
        elif fields:
            yield Malformed(number, f"{len(fields)} fields. Write: query 0 document grade")
