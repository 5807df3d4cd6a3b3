"""Turn the cells of a file into rows, or into an error that lists all of its bad rows."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from encoderlab import files
from encoderlab.data import parsing
from encoderlab.data.rows import Row
from encoderlab.errors import InputError
from encoderlab.io.cells import Cells, Malformed, Parsed
from encoderlab.io.survey import MAX_PROBLEMS_SHOWN
from encoderlab.text.units import UNSPACED_LANGUAGES

MAX_PROBLEMS = 100_000


def read_rows(
    parsed_rows: Parsed,
    read: Callable[[Cells], dict[str, Any]],
    name: str,
    shown: str,
    problems: list[str],
) -> Iterator[Row]:
    """Yield the good rows of the file `name`, and append a message to `problems` for each bad one.

    `read` gives a row's fields or raises a ValueError. Messages call the file `shown`.
    """
    try:
        for parsed in parsed_rows:
            try:
                if isinstance(parsed, Malformed):
                    raise ValueError(parsed.problem)
                yield Row(file=name, line=parsed.line, **read(parsed))
            except ValueError as problem:
                problems.append(Malformed(parsed.line, str(problem)).within(shown))
                if len(problems) >= MAX_PROBLEMS:
                    raise InputError(f"{shown}: the rest of it was not read.") from None
    except InputError as error:
        problems.append(str(error))


def refusal(problems: list[str], full_list: Path | None = None) -> InputError:
    """Return the error that lists bad rows. If they are many, all are written to `full_list`."""
    if not full_list or (more := len(problems) - MAX_PROBLEMS_SHOWN) <= 0:
        return InputError("\n".join(problems))
    files.write_lines(full_list, (p.encode(errors="replace").decode() for p in problems))
    closing = f"And {more:,} more. All are listed in {full_list}."
    return InputError("\n".join([*problems[:MAX_PROBLEMS_SHOWN], closing]))


def read_input(values: dict[str, Any], language: str) -> dict[str, Any]:
    """Return a row's text and any second text, from the cell of each role."""
    if "tokens" in values:
        tokens = parsing.words(values["tokens"], "tokens")
        return {"text": parsing.string(token_separator(language).join(tokens), "text")}
    text, pair = (parsing.string(values.get(role), role) for role in ("text", "text_pair"))
    return {"text": text, "text_pair": pair or None}


def token_separator(language: str) -> str:
    return "" if language in UNSPACED_LANGUAGES else " "
