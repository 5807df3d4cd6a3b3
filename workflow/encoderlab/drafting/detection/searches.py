"""Detect BEIR's layout, and the columns of a sheet of questions with their answers or passages."""

from collections.abc import Mapping
from pathlib import Path

from encoderlab.data.splits.split_names import split_in
from encoderlab.drafting.detection.survey import Survey, spread
from encoderlab.drafting.detection.texts import possible_texts
from encoderlab.drafting.inputs import entries
from encoderlab.errors import InputError
from encoderlab.io.evidence import most
from encoderlab.io.roles import listed
from encoderlab.text.units import UNSPACED_LANGUAGES, unit_splitter

KIND = "retrieval"
LEAST_WORDS, LEAST_CHARACTERS = 4, 8  # of an answer that is a passage, and not a class's name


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


def sheet_columns(
    found: Survey, given: Mapping[str, str], is_sure: bool, language: str
) -> dict[str, str] | None:
    """Return the columns of the queries and of their documents.

    Unless the user `is_sure`, their names must show it, and nothing else may look like an answer.
    """
    query = found.column(given["question"]) if "question" in given else found.named("question")
    named = [found.column(given[role]) for role in ("text", "answers") if role in given]
    usual = map(found.named, ["passage", "text", "answers"])
    texts = named or [name for name in dict.fromkeys(usual) if name and name != query]
    grade = found.column(given["label"]) if "label" in given else found.find("score")
    if is_sure and query and not texts:
        texts = [name for name in possible_texts(found) if name != query][:2]
        texts = [] if texts[1:] else texts
    if is_sure and not (query and texts):
        raise InputError(
            f"Retrieval needs questions and their answers or passages, and {found.file} has "
            f"{listed(found.columns)}. Name their columns with --question and --text."
        )
    if (
        is_sure
        and "label" not in given
        and {*found.strings(found.named("label") or texts[0])} == {"0", "1"}
    ):
        grade = found.named("label")
    if not is_sure and (
        given or grade or found.named("label") or not _are_passages(found, texts, language)
    ):
        return None
    if not query:
        return None
    placing = {role: found.column(given[role]) for role in ("split", "group") if role in given}
    return {"query": query, "text": texts[0]} | ({"score": grade} if grade else {}) | placing


def _are_passages(found: Survey, columns: list[str], language: str) -> bool:
    """Tell whether there is one such column, with sentences, and no other that may hold answers."""
    if (
        len(columns) != 1
        or found.file.tool
        or any(isinstance(x, list | dict) for own in found.columns.values() for x in own[:50])
    ):
        return False
    least = LEAST_CHARACTERS if language in UNSPACED_LANGUAGES else LEAST_WORDS
    split = unit_splitter(language)
    return most(len(split(text[:200])) >= least for text in spread(found.strings(columns[0])))
