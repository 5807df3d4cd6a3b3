"""Predict each row of a file as it is read, and write the answers beside the rows' cells."""

import sys
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from encoderlab.data import reading
from encoderlab.data.cells import parsing
from encoderlab.drafting.detection.model_columns import described, inputs, model_columns
from encoderlab.drafting.detection.survey import Survey, refuse_doubtful_header, survey_start
from encoderlab.errors import InputError
from encoderlab.inference import answer_files
from encoderlab.inference.predictor import Predictor
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.declarations import NOTHING_SELECTED
from encoderlab.io.headers import count_known_names
from encoderlab.io.parsed_rows import Cells, Malformed, Parsed, as_text
from encoderlab.io.paths import is_path
from encoderlab.io.roles import Roles, plain
from encoderlab.models.base import PAIR, QUESTION, TOKENS
from encoderlab.progress import Progress, say
from encoderlab.text.wording import counted


def predict_file(
    predictor: Predictor,
    file: DataFile,
    given: Mapping[str, str],
    output: Path | None = None,
    probabilities: bool = False,
) -> None:
    """Write each row's prediction. A bad row gets an `error`, and fails the command at the end."""
    known = [item for own in predictor.columns for item in inputs(own).items()]
    expected = {plain(name): role for role, name in known if not name.isdigit()}
    any_columns = Roles(mapped=given, exact=True, bare="texts", typed=True, expected=expected)
    file = _with_the_tasks_file_keys(file, any_columns, predictor)
    if not (found := _survey(file, any_columns, predictor)).rows:
        if file.where:
            raise InputError(NOTHING_SELECTED.format(file))
        if output:
            raise InputError(f"{file} has no rows, so {output} is not written.")
        return
    if output:
        answer_files.check_target(output, found.rows)
    known_paths = [name for _, name in known if is_path(name)]
    wide = found.with_columns_at(known_paths)
    columns = model_columns(wide, predictor.model.description, predictor.columns, given)
    say(f"{file}: {found.rows:,} rows, read from {described(columns)}")
    # The task's own paths were not known when the file was surveyed.
    any_columns = replace(
        any_columns, paths=[x for x in columns.values() if x not in found.columns]
    )
    roles, progress = Roles([tuple(columns)], columns), Progress(str(file), found.rows)
    waiting: deque[tuple[Cells | Malformed, dict[str, Any]]] = deque()
    unanswered: Counter[str] = Counter()

    def texts() -> Iterator[Sequence[str]]:
        for parsed in _rows(file, any_columns):
            waiting.append((parsed, row := _row(parsed, roles, predictor)))
            if "error" in row:
                unanswered["bad"] += 1
                say(Malformed(parsed.line, row["error"], parsed.member).within(file))
            if predictor.roles == TOKENS:
                yield row.get("tokens", row.get("text", ""))
            else:
                yield [row.get(role, "") for role in (QUESTION if "question" in columns else PAIR)]

    def answered() -> Iterator[answer_files.Row]:
        for prediction in predictor.stream(texts(), probabilities):
            parsed, row = waiting.popleft()
            cells = (parsed.written or parsed.cells) if isinstance(parsed, Cells) else []
            if "error" in row and not cells and output:  # Only its line leads back to it.
                row["error"] = f"line {parsed.line}: {row['error']}"
            unanswered["empty"] += "empty" in prediction and "error" not in row
            yield cells, row if "error" in row else row | prediction
            progress.advance(1)

    if output:
        answer_files.write_answers(output, answered(), file.format in formats.TYPED)
    else:
        for _, result in answered():
            sys.stdout.buffer.write(answer_files.json_line(result).encode(errors="replace"))
        sys.stdout.flush()
    progress.show(f"wrote {output}" if output else "")
    if empty := unanswered["empty"]:
        say(f"{file}: no answer for {counted(empty, 'empty text')}.")
    if bad := unanswered["bad"]:
        raise InputError(f"{bad:,} rows of {file} have no answer. See above for each.")


def _with_the_tasks_file_keys(file: DataFile, roles: Roles, predictor: Predictor) -> DataFile:
    """Return the file with the task's `rows`, `delimiter` and `quote`, if they find its text."""
    own: dict[str, Any] = {key: getattr(file, key) or x for key, x in predictor.file_keys.items()}
    names = [name for columns in predictor.columns[:1] for name in inputs(columns).values()]
    names = [*roles.mapped.values()] or names
    with suppress(InputError):
        if own:
            tried = replace(deepcopy(file), **own, where=None)
            found = survey_start(tried, _rows(tried, roles))
            wide = found.with_columns_at(filter(is_path, names))
            if found.rows and all(map(wide.find, names or ["text"])):
                return replace(file, **own)
    return file


def _rows(file: DataFile, roles: Roles) -> Parsed:
    """Yield the rows that `where` picks. Rows that nobody has annotated are answered too."""
    rows = formats.parse(file, roles)
    return (row for row in rows if isinstance(row, Malformed) or row.left_out != "not_selected")


def _survey(file: DataFile, roles: Roles, predictor: Predictor) -> Survey:
    """Read the start of a file, and read it again if its supposed header is a row to answer."""
    is_guess = file.header is None and not roles.mapped
    found = survey_start(file, _rows(file, roles))
    names = set(map(plain, found.columns))
    if is_guess and file.header and not count_known_names([*names], roles.expected):
        if names & set(map(plain, predictor.classes)):
            file.header = False
            return survey_start(file, _rows(file, roles))
        refuse_doubtful_header(file, found)
    return found


def _row(parsed: Cells | Malformed, roles: Roles, predictor: Predictor) -> dict[str, Any]:
    if isinstance(parsed, Malformed):
        return {"line": parsed.line, "error": parsed.problem}
    ids = {plain(name): value for name, value in parsed.cells if plain(name) == "id"}
    try:
        content = reading.read_input(values := roles.values(parsed.cells), predictor.language)
        if predictor.roles == TOKENS and "tokens" in values:
            content["tokens"] = parsing.words(values["tokens"], "tokens")
    except ValueError as problem:
        return ids | {"line": parsed.line, "error": str(problem)}
    texts = {key: as_text(value) for key, value in content.items() if value is not None}
    return ids | {"line": parsed.line} | texts
