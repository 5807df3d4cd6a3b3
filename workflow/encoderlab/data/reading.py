"""From a file to rows, or to a message that lists its bad rows."""

from typing import Any

from encoderlab.data import answers, formats, sources
from encoderlab.data.decoding import read_lines
from encoderlab.data.roles import Roles
from encoderlab.data.rows import Row
from encoderlab.errors import InputError
from encoderlab.plan.data_jobs import Clean, InputFile
from encoderlab.text.units import UNSPACED_LANGUAGES

MAX_PROBLEMS_SHOWN = 20


def read(job: Clean, file: InputFile) -> list[Row]:
    roles = Roles(job.kind, job.columns, file.fields, job.text_only)

    def lines(of: InputFile) -> list[str]:
        return read_lines(sources.verified(of), job.language, of.member)

    if file.beside:
        parsed_rows = formats.parallel({str(f.column): lines(f) for f in [file, *file.beside]})
    else:
        parsed_rows = formats.parse(file.whole_path, lines(file), roles)
    rows, problems = [], []
    for parsed in parsed_rows:
        try:
            if isinstance(parsed, formats.Malformed):
                raise ValueError(parsed.problem)
            content = _content(job, roles.values(parsed.cells))
            rows.append(Row(file=file.name, line=parsed.line, **content))
        except ValueError as problem:
            problems.append(f"{file.whole_path}, line {parsed.line}: {problem}.")
    if problems:
        more = len(problems) - MAX_PROBLEMS_SHOWN
        shown = problems[:MAX_PROBLEMS_SHOWN] + ([f"And {more:,} more."] if more > 0 else [])
        raise InputError("\n".join(shown))
    return rows


def _content(job: Clean, values: dict[str, Any]) -> dict[str, Any]:
    if job.crawl and values.keys() & {"spans", "tokens"}:
        raise ValueError("cleaning would move this row's spans. Remove 'clean' from the task")
    if "tokens" in values:
        glue = "" if job.language in UNSPACED_LANGUAGES else " "
        tokens, tags = (answers.words(values[role], role) for role in ("tokens", "tags"))
        text = answers.string(glue.join(tokens), "text")
        return {"text": text, "spans": answers.tagged(tokens, tags, glue)}
    text = answers.string(values["text"], "text")
    if "spans" in values:
        return {"text": text, "spans": answers.spans(values["spans"], text)}
    if "aspects" in values:
        return {"text": text, "aspects": answers.aspects(values["aspects"])}
    if "label" in values:
        pair = answers.string(values.get("text_pair"), "text_pair") or None
        return {"text": text, "text_pair": pair, "label": answers.label(values["label"])}
    return {"text": text, "targets": answers.targets(values.get("target"), job.separator)}
