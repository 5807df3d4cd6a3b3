"""`encoderlab predict` prints one line of JSON for each row of a file of any size."""

import json
import os
import shutil
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from encoderlab.data import reading
from encoderlab.detection.survey import survey_start
from encoderlab.detection.texts import other_texts, text_columns
from encoderlab.errors import InputError
from encoderlab.inference.model_location import locate
from encoderlab.inference.predictor import Predictor
from encoderlab.io import formats
from encoderlab.io.cells import Cells, Malformed
from encoderlab.io.data_file import DataFile
from encoderlab.io.formats import named_file
from encoderlab.io.roles import Roles, listed, plain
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
    columns = text_columns(found, given, pairs=predictor.takes_pairs)
    if (
        predictor.takes_pairs
        and not given
        and "text_pair" not in columns
        and len(others := other_texts(found, columns)) == 1
    ):
        names = [name for name in found.columns if name in (columns.get("text"), others[0])]
        columns = dict(zip(["text", "text_pair"], names, strict=False))
    if predictor.segmented and not given and found.find("segmented"):  # prepared data
        joined = {"text": found.find("segmented"), "text_pair": found.find("segmented_pair")}
        columns = {role: name for role, name in joined.items() if name}
    if predictor.takes_pairs and "text_pair" not in columns:
        raise InputError(
            f"This model reads pairs of texts, and {file} has {listed(found.columns)}. "
            "Name the second text's column with --pair."
        )
    say(f"{file}: {found.rows:,} rows, read from {listed(columns.values())}")
    roles, progress = Roles([tuple(columns)], columns), Progress(str(file), found.rows)
    waiting: deque[dict[str, Any]] = deque()
    bad = 0

    def texts() -> Iterator[tuple[str, str]]:
        nonlocal bad
        for parsed in formats.parse(file, any_columns):
            waiting.append(row := _row(parsed, roles, predictor.language))
            if "error" in row:
                bad += 1
                say(Malformed(parsed.line, row["error"], parsed.member).within(file))
            yield row.get("text", ""), row.get("text_pair", "")

    for prediction in predictor.stream(texts()):
        row = waiting.popleft()
        line = json.dumps(row if "error" in row else row | prediction, ensure_ascii=False)
        sys.stdout.buffer.write(line.translate(_LINE_ENDS).encode(errors="replace") + b"\n")
        progress.advance(1)
    sys.stdout.flush()
    progress.show()
    if bad:
        raise InputError(f"{bad:,} rows of {file} have no answer. See above for each.")


def _row(parsed: Cells | Malformed, roles: Roles, language: str) -> dict[str, Any]:
    if isinstance(parsed, Malformed):
        return {"line": parsed.line, "error": parsed.problem}
    ids = {plain(name): value for name, value in parsed.cells if plain(name) == "id"}
    try:
        content = reading.read_input(roles.values(parsed.cells), language)
    except ValueError as problem:
        return ids | {"line": parsed.line, "error": str(problem)}
    texts = {key: content[key] for key in ("text", "text_pair") if content.get(key) is not None}
    return ids | {"line": parsed.line} | texts
