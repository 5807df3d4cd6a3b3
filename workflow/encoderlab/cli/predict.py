"""`encoderlab predict` prints one line of JSON for each row of a file of any size."""

import json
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

_LINE_ENDS = {ord(mark): f"\\u{ord(mark):04x}" for mark in "\x85\u2028\u2029"}


def predict(
    run: Path,
    file: str,
    task: str | None,
    model: str | None,
    given: Mapping[str, str],
    device: str | None,
    file_settings: Mapping[str, Any],
) -> None:
    """Load the model that the user names, and predict a file, or standard input for `-`."""
    memory.tune()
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
        predict_file(predictor, source, given)


def predict_file(predictor: Predictor, file: DataFile, given: Mapping[str, str]) -> None:
    """Print each row's prediction. A bad row gets an `error`, and fails the command at the end."""
    any_columns = Roles(mapped=given, exact=True, bare="texts")
    if not (found := survey_start(file, formats.parse(file, any_columns))).rows:
        return
    columns = _columns(predictor, found, given)
    say(f"{file}: {found.rows:,} rows, read from {listed(columns.values())}")
    roles, progress = Roles([tuple(columns)], columns), Progress(str(file), found.rows)
    waiting: deque[dict[str, Any]] = deque()
    bad = 0

    def texts() -> Iterator[Sequence[str]]:
        nonlocal bad
        for parsed in formats.parse(file, any_columns):
            waiting.append(row := _row(parsed, roles, predictor))
            if "error" in row:
                bad += 1
                say(Malformed(parsed.line, row["error"], parsed.member).within(file))
            if predictor.roles == TOKENS:
                yield row.get("tokens", row.get("text", ""))
            else:
                yield [row.get(role, "") for role in (QUESTION if "question" in columns else PAIR)]

    for prediction in predictor.stream(texts()):
        row = waiting.popleft()
        line = json.dumps(row if "error" in row else row | prediction, ensure_ascii=False)
        sys.stdout.buffer.write(line.translate(_LINE_ENDS).encode(errors="replace") + b"\n")
        progress.advance(1)
    sys.stdout.flush()
    progress.show()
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
