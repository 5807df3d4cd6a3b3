"""From a task's files to rows, or to a list of all their bad rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from encoderlab import files
from encoderlab.config.schema import SHAPES
from encoderlab.data import parsing
from encoderlab.data.rows import Row
from encoderlab.downloads import pinned_files
from encoderlab.errors import InputError
from encoderlab.io import formats, line_formats
from encoderlab.io.cells import Malformed
from encoderlab.io.decoding import DataFile, read_lines
from encoderlab.io.roles import Roles
from encoderlab.pipeline.stages.data_jobs import Clean, InputFile
from encoderlab.text.units import UNSPACED_LANGUAGES

MAX_PROBLEMS_SHOWN, MAX_PROBLEMS = 50, 100_000


def read(job: Clean) -> list[list[Row]]:
    """The rows of each file. If any is bad, the task's other files are looked through too."""
    problems: list[str] = []
    rows = [list(_rows(job, file, problems)) for file in job.files]
    if problems:
        for file in job.others:
            if file.path.is_file() and file not in job.files:
                list(_rows(job, file, problems))
        raise refusal(problems, job.log.with_suffix(".bad-rows.txt"))
    return rows


def refusal(problems: list[str], full_list: Path | None = None) -> InputError:
    if not full_list or (more := len(problems) - MAX_PROBLEMS_SHOWN) <= 0:
        return InputError("\n".join(problems))
    files.write_lines(full_list, (p.encode(errors="replace").decode() for p in problems))
    closing = f"And {more:,} more. All are listed in {full_list}."
    return InputError("\n".join([*problems[:MAX_PROBLEMS_SHOWN], closing]))


def _rows(job: Clean, file: InputFile, problems: list[str]) -> Iterator[Row]:
    shapes = [("text",)] if job.text_only else SHAPES[job.kind]
    roles = Roles(shapes, job.columns.model_dump(exclude_none=True), file.fields)

    def source(of: InputFile) -> DataFile:
        return DataFile(pinned_files.verified(of), job.language, of.member)

    try:
        if file.beside:
            columns = {str(f.column): read_lines(source(f)) for f in [file, *file.beside]}
            parsed_rows = line_formats.parallel(columns)
        else:
            parsed_rows = formats.parse(source(file), roles)
        for parsed in parsed_rows:
            try:
                if isinstance(parsed, Malformed):
                    raise ValueError(parsed.problem)
                values = roles.values(parsed.cells)
                if job.crawl and values.keys() & {"spans", "tokens"}:
                    raise ValueError(
                        "cleaning would move this row's spans. Remove 'clean' from the task"
                    )
                yield Row(
                    file=file.name, line=parsed.line, **content(values, job.language, job.separator)
                )
            except ValueError as problem:
                problems.append(Malformed(parsed.line, str(problem)).within(file.shown))
                if len(problems) >= MAX_PROBLEMS:
                    raise InputError(f"{file.shown}: the rest of it was not read.") from None
    except InputError as error:
        problems.append(str(error))


def content(
    values: dict[str, Any], language: str, separator: str | list[str] | None = None
) -> dict[str, Any]:
    """A row's text and answer, from the value of each role."""
    if "tokens" in values:
        glue = "" if language in UNSPACED_LANGUAGES else " "
        tokens = parsing.words(values["tokens"], "tokens")
        text = parsing.string(glue.join(tokens), "text")
        tags = parsing.words(values["tags"], "tags") if "tags" in values else None
        return {"text": text} | (
            {} if tags is None else {"spans": parsing.tagged(tokens, tags, glue)}
        )
    text = parsing.string(values["text"], "text")
    if "spans" in values:
        return {"text": text, "spans": parsing.spans(values["spans"], text)}
    if "aspects" in values:
        return {"text": text, "aspects": parsing.aspects(values["aspects"])}
    row = {"text": text, "text_pair": parsing.string(values.get("text_pair"), "text_pair") or None}
    if "label" in values:
        return row | {"label": parsing.label(values["label"])}
    return row | {"targets": parsing.targets(values.get("target"), separator)}
