"""Detect BEIR's layout, and the columns of a sheet of questions with their answers or passages."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from encoderlab.data.splits.split_names import name_splits, split_in
from encoderlab.drafting.detection.survey import Survey, spread
from encoderlab.drafting.detection.texts import possible_texts
from encoderlab.drafting.inputs import entries
from encoderlab.errors import Choice, InputError, Undecided
from encoderlab.io.evidence import most, recur
from encoderlab.io.roles import listed, plain
from encoderlab.retrieval.judgements import grade_of
from encoderlab.text.units import UNSPACED_LANGUAGES, unit_splitter

KIND = "retrieval"
LEAST_WORDS, LEAST_CHARACTERS = 4, 8  # of an answer that is a passage, and not a class's name
_GRADE_NAME = re.compile(r"\b(label|score|grade|rel|relevan\w+|correct|match\w*|相关性?|标签)\b")
CHOICE = Choice("Each question is to find its answer among all the answers", {"kind": KIND})


def beir_layout(folder: Path) -> dict[str, list[str]] | None:
    """Return the files under `documents`, `queries` and each split, if a folder or zip has them."""
    inside = {entry.name.partition(".")[0].lower(): entry for entry in entries(folder)}
    if not inside.keys() >= {"corpus", "queries", "qrels"}:
        return beir_layout(*inside.values()) if len(inside) == 1 else None
    found = {"documents": entries(inside["corpus"]) or [inside["corpus"]]}
    found["queries"] = entries(inside["queries"]) or [inside["queries"]]
    for path in entries(inside["qrels"]) or [inside["qrels"]]:
        found.setdefault(split_in(path.name) or "files", []).append(path)
    return {key: [path.as_posix() for path in paths] for key, paths in found.items()}


def sheet_columns(found: Survey, given: Mapping[str, str]) -> dict[str, str]:
    """Return the columns of the queries, of their documents and of any grades, or raise."""
    query = found.column(given["question"]) if "question" in given else found.named("question")
    named = [found.column(given[role]) for role in ("text", "answers") if role in given]
    texts = named or _named_texts(found, query)
    if not texts and len(others := [x for x in possible_texts(found) if x != query]) == 1:
        texts = others
    if not (query and texts):
        raise InputError(
            f"Retrieval needs questions and their answers or passages, and {found.file} has "
            f"{listed(found.columns)}. Name their columns with --question and --text."
        )
    columns = {"query": query, "text": texts[0]}
    columns |= {role: found.column(given[role]) for role in ("split", "group") if role in given}
    unused = [name for name in found.columns if name not in columns.values()]
    grades = [x for x in unused if _GRADE_NAME.search(plain(x)) and _holds_grades(found, x)]
    grades = [found.column(given["label"])] if "label" in given else grades
    if grades[1:]:
        choices = (Choice(f"The grades are in {name}", {"label": name}) for name in grades)
        raise Undecided(f"Several columns of {found.file} could say what is relevant.", choices)
    return columns | ({"score": grades[0]} if grades else {})


def is_sheet(found: Survey, language: str) -> bool:
    """Tell whether a file has questions beside sentences, and nothing that may be a label."""
    query = found.named("question")
    if not query or len(texts := _named_texts(found, query)) != 1 or found.file.tool:
        return False
    for name, cells in found.columns.items():
        if any(isinstance(cell, list | dict) for cell in cells):
            return False
        is_unused = name not in (query, *texts) and not name_splits(cells)
        filled = list(filter(None, found.strings(name)))
        if is_unused and filled and (recur(filled) or _GRADE_NAME.search(plain(name))):
            return False
    least = LEAST_CHARACTERS if language in UNSPACED_LANGUAGES else LEAST_WORDS
    answers = spread(list(filter(None, found.strings(texts[0]))))
    return most(len(unit_splitter(language)(text[:200])) >= least for text in answers)


def _named_texts(found: Survey, query: str | None) -> list[str]:
    usual = dict.fromkeys(map(found.named, ["passage", "text", "answers"]))
    return [name for name in usual if name and name != query]


def _holds_grades(found: Survey, name: str) -> bool:
    with suppress(ValueError):
        return bool({*map(grade_of, found.columns[name])} - {None})
    return False
