"""`encoderlab predict` answers each row of a file of any size, on standard output or in a file."""

import os
import shutil
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from encoderlab.data import reading
from encoderlab.data.cells import parsing
from encoderlab.detection.survey import Survey, survey_start
from encoderlab.detection.texts import other_texts, question_columns, text_columns
from encoderlab.errors import InputError
from encoderlab.inference import answer_files
from encoderlab.inference.model_location import locate
from encoderlab.inference.predictor import Predictor
from encoderlab.io import formats
from encoderlab.io.cells import Cells, Malformed
from encoderlab.io.data_file import DataFile
from encoderlab.io.formats import named_file
from encoderlab.io.roles import Roles, listed, plain
from encoderlab.models.base import PAIR, QUESTION, TOKENS
from encoderlab.nn.fast_cpu import memory
from encoderlab.progress import Progress, say


def predict(
    run: Path,
    file: str,
    task: str | None,
    model: str | None,
    given: Mapping[str, str],
    device: str | None,
    file_settings: Mapping[str, Any],
    output: Path | None = None,
    probabilities: bool = False,
) -> None:
    """Load the model that the user names, and predict a file, or standard input for `-`."""
    memory.tune()
    if output:
        answer_files.check_target(output)
    with ExitStack() as stack:
        if file == "-":  # it is read twice
            folder = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            file = os.path.join(folder, "stdin")
            with open(file, "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        source, location = (
            named_file(file, **file_settings, streamed=True),
            locate(run, task, model),
        )
        predictor = Predictor.load(location, device)
        say(f"Model: {os.path.relpath(location.model)}")
        source.language = predictor.language
        predict_file(predictor, source, given, output, probabilities)


def predict_file(
    predictor: Predictor,
    file: DataFile,
    given: Mapping[str, str],
    output: Path | None = None,
    probabilities: bool = False,
) -> None:
    """Write each row's prediction. A bad row gets an `error`, and fails the command at the end."""
    any_columns = Roles(mapped=given, exact=True, bare="texts")
    if not (found := survey_start(file, formats.parse(file, any_columns))).rows:
        if output:
            raise InputError(f"{file} has no rows, so {output} is not written.")
        return
    if output:
        answer_files.check_target(output, found.rows)
    columns = _columns(predictor, found, given)
    say(f"{file}: {found.rows:,} rows, read from {listed(columns.values())}")
    roles, progress = Roles([tuple(columns)], columns), Progress(str(file), found.rows)
    waiting: deque[tuple[Cells | Malformed, dict[str, Any]]] = deque()
    bad = 0

    def texts() -> Iterator[Sequence[str]]:
        nonlocal bad
        for parsed in formats.parse(file, any_columns):
            waiting.append((parsed, row := _row(parsed, roles, predictor)))
            if "error" in row:
                bad += 1
                say(Malformed(parsed.line, row["error"], parsed.member).within(file))
            if predictor.roles == TOKENS:
                yield row.get("tokens", row.get("text", ""))
            else:
                yield [row.get(role, "") for role in (QUESTION if "question" in columns else PAIR)]

    def answered() -> Iterator[answer_files.Row]:
        for prediction in predictor.stream(texts(), probabilities):
            parsed, row = waiting.popleft()
            cells = parsed.cells if isinstance(parsed, Cells) else []
            if "error" in row and not cells and output:  # Only its line leads back to it.
                row["error"] = f"line {parsed.line}: {row['error']}"
            yield cells, row if "error" in row else row | prediction
            progress.advance(1)

    if output:
        answer_files.write_answers(output, answered())
    else:
        for _, result in answered():
            sys.stdout.buffer.write(answer_files.json_line(result).encode(errors="replace"))
        sys.stdout.flush()
    progress.show(f"wrote {output}" if output else "")
    if bad:
        raise InputError(f"{bad:,} rows of {file} have no answer. See above for each.")


def _columns(predictor: Predictor, found: Survey, given: Mapping[str, str]) -> dict[str, str]:
    """Return the column of each role that the model reads."""
    if predictor.roles == QUESTION:
        if columns := question_columns(found, given):
            return columns
        raise InputError(
            f"This model answers questions on passages, and {found.file} has "
            f"{listed(found.columns)}. Name their columns with --question and --text."
        )
    if "question" in given:
        raise InputError("This model answers no questions. Remove --question.")
    takes_pairs = predictor.roles == PAIR
    columns = text_columns(found, given, pairs=takes_pairs)
    if predictor.roles == TOKENS:
        tokens = columns.get("tokens") or (not given and found.find("tokens"))
        return {"tokens": tokens} if tokens else {"text": columns["text"]}
    if takes_pairs and not given and "text_pair" not in columns:
        others = other_texts(found, columns)
        names = [name for name in found.columns if name in (columns.get("text"), *others)]
        columns = dict(zip(PAIR, names, strict=False)) if len(others) == 1 else columns
    if predictor.segmented and not given and found.find("segmented"):  # prepared data
        joined = {"text": found.find("segmented"), "text_pair": found.find("segmented_pair")}
        columns = {role: name for role, name in joined.items() if name}
    if takes_pairs and "text_pair" not in columns:
        raise InputError(
            f"This model reads pairs of texts, and {found.file} has {listed(found.columns)}. "
            "Name the second text's column with --pair."
        )
    return columns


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
    texts = {key: value for key, value in content.items() if value is not None}
    return ids | {"line": parsed.line} | texts
