"""Read the labels of a text that may have several: as a list, as zeros and ones, or as flags."""

import re
from typing import Any

from encoderlab.data.cells.missing_labels import EXCEL_ERRORS, GAPS
from encoderlab.data.cells.parsing import bare_items, label, labels, parse_literal, targets
from encoderlab.errors import excerpt
from encoderlab.io.cells import NOT_ANNOTATED

SEPARATORS = [*",;|、，；"]
UNKNOWN_MARKS = {"-1", "-1.0", NOT_ANNOTATED.upper(), *EXCEL_ERRORS, *GAPS - {"NA"}}
_NUMBERS, _LITERAL = re.compile(r"\[[\d\s,.]+\]"), re.compile(r"""[\[{]\s*["']|\[\]$""")
_INDICATORS = {"0": False, "1": True, "false": False, "true": True}
_YES, _NO = re.compile(r"(?i)1(\.0)?|true|yes|x"), re.compile(r"(?i)0(\.0)?|false|no|")


def label_list(value: Any, separator: str | list[str]) -> list[str]:
    """Return the labels of a list, a mapping such as spaCy's cats, or a cell with separators."""
    if isinstance(value, str) and _LITERAL.match(value):
        value = value if (parsed := parse_literal(value)) is None else parsed
    elif isinstance(value, str) and _NUMBERS.fullmatch(value):
        return bare_items(value)
    if isinstance(value, dict) and "choices" not in value:
        marks = indicator_vector(list(value.values()))
        if len(marks) < len(value):
            raise ValueError(f"{excerpt(value)} are not labels. Write them as a list")
        return [name for name, is_set in zip(value, marks, strict=True) if is_set]
    return targets(value, separator) if isinstance(value, str) else labels(value)


def indicator_vector(value: Any) -> list[bool]:
    """Return a list of zeros and ones as truth values, and anything else as an empty list."""
    if isinstance(value, str) and _NUMBERS.fullmatch(value):
        value = bare_items(value)
    cells = [str(item).lower() for item in value] if isinstance(value, list) else []
    marks = [_INDICATORS.get(cell.removesuffix(".0").removesuffix(".")) for cell in cells]
    return [] if None in marks else list(map(bool, marks))


def flag(cell: Any) -> bool | None:
    """Return whether a label's own column marks it, or None if that is unknown."""
    if (mark := label(cell)).upper() in UNKNOWN_MARKS:
        return None
    if not (_YES.fullmatch(mark) or _NO.fullmatch(mark)):
        raise ValueError(f"a label's column has {excerpt(cell)}. Write 1 or 0")
    return bool(_YES.fullmatch(mark))
