"""From a file to rows, or to a message that lists its bad rows."""

import json
import re
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from encoderlab.data import formats
from encoderlab.data.decoding import MAX_TEXT_CHARACTERS, read_lines
from encoderlab.data.roles import Roles
from encoderlab.data.rows import Row
from encoderlab.errors import InputError, excerpt
from encoderlab.plan.data_jobs import Clean, InputFile
from encoderlab.text.spans import TARGET, Span
from encoderlab.text.units import UNSPACED_LANGUAGES

MAX_PROBLEMS_SHOWN = 20
_TAG = re.compile(r"O|[BIES](-.+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read(job: Clean, file: InputFile, path: Path) -> list[Row]:
    roles = Roles(job.columns, file.fields, job.text_only)
    rows, problems = [], []
    for parsed in formats.parse(path, read_lines(path, job.language), roles):
        try:
            if isinstance(parsed, formats.Malformed):
                raise ValueError(parsed.problem)
            content = _content(job, roles.values(parsed.cells))
            rows.append(Row(file=file.name, line=parsed.line, **content))
        except ValueError as problem:
            problems.append(f"{path}, line {parsed.line}: {problem}.")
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
        tokens, tags = _words(values["tokens"], "tokens"), _words(values["tags"], "tags")
        return {"text": _string(glue.join(tokens), "text"), "spans": _tagged(tokens, tags, glue)}
    text = _string(values["text"], "text")
    if "spans" in values:
        return {"text": text, "spans": _spans(values["spans"], text)}
    return {"text": text, "targets": _targets(values.get("target"), job.separator)}


def _string(value: Any, role: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise ValueError(f"the {role} is {excerpt(value)}. Write it as a string")
    if len(value) > MAX_TEXT_CHARACTERS:
        raise ValueError(
            f"the {role} has {len(value):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. "
            "Cut it into several rows"
        )
    if _SURROGATE.search(value):
        raise ValueError(f"the {role} holds half of an escaped character. Delete that escape")
    return value


def _list(value: Any, role: str) -> list[Any]:
    """A list, which a sheet's cell holds as JSON."""
    if isinstance(value, str):
        try:
            value = json.loads(value or "[]")
        except (ValueError, RecursionError):
            value = None
    if not isinstance(value, list):
        raise ValueError(f"the {role} are no list. Write them as a JSON list")
    return value


def _words(value: Any, role: str) -> list[str]:
    if isinstance(value, str) and not value.startswith('["'):
        return value.split()
    return [_string(item, role[:-1]) for item in _list(value, role)]


def _targets(value: Any, separator: str | None) -> list[str]:
    if isinstance(value, str) and value.startswith(('["', "[]")):
        value = _list(value, "targets")
    cells = [_string(cell, "target") for cell in (value if isinstance(value, list) else [value])]
    names = [name for cell in cells for name in (cell.split(separator) if separator else [cell])]
    return [name.strip() for name in names if name.strip()]


def _spans(value: Any, text: str) -> list[Span]:
    spans = []
    for item in _list([] if value is None else value, "spans"):
        try:
            span = Span(start=item["start"], end=item["end"], label=item.get("label", TARGET))
        except (ValueError, TypeError, KeyError):
            raise ValueError(
                f'{excerpt(item)} is no span. Write each as {{"start": 0, "end": 2, "label": …}}'
            ) from None
        if span.end > len(text) or not (inner := span.of(text).strip()):
            raise ValueError(
                f"the span {span.start}–{span.end} is empty or outside a text of {len(text)} "
                "characters. Count code points from 0, the end exclusive"
            )
        start = text.index(inner, span.start)
        spans.append(Span(start=start, end=start + len(inner), label=span.label))
    spans.sort(key=lambda span: span.start)
    for left, right in pairwise(spans):
        if right.start < left.end:
            raise ValueError(f"the spans at {left.start} and {right.start} overlap. Keep one")
    return spans


def _tagged(tokens: list[str], tags: list[str], glue: str) -> list[Span]:
    """Reads IOB1, IOB2 and BIOES alike."""
    from seqeval.metrics.sequence_labeling import get_entities  # slow: it imports scikit-learn

    if len(tokens) != len(tags):
        raise ValueError(f"{len(tokens)} tokens have {len(tags)} tags. Give one tag a token")
    if bad := [tag for tag in tags if not _TAG.fullmatch(tag)]:
        raise ValueError(f"{excerpt(bad[0])} is no tag. Write O, B-LABEL or I-LABEL")
    typed = [tag if tag == "O" or "-" in tag else f"{tag}-{TARGET}" for tag in tags]
    starts = [0, *accumulate(len(token) + len(glue) for token in tokens)]
    return [
        Span(start=starts[first], end=starts[last] + len(tokens[last]), label=label)
        for label, first, last in get_entities(typed)
    ]
