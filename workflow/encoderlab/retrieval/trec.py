"""Write and read rankings and judgements in the formats of trec_eval."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote

from encoderlab.errors import InputError, excerpt
from encoderlab.io.data_file import DataFile
from encoderlab.scoring.ranking import ranked
from encoderlab.text.examples import Answer, Example, SavedPrediction
from encoderlab.text.wording import agreeing

RUN = "run.trec"
_CHARACTERS_SEEN = 4096
_START = re.compile(  # Without Q0, the name of the run must tell it from a row of numbers.
    r"\ufeff?\s*\S+[ \t]+(Q0[ \t]+\S+[ \t]+\S+[ \t]+\S+[ \t]+\S+"
    r"|0[ \t]+\S+[ \t]+\d+[ \t]+[-+.\de]+[ \t]+[^\d\s]\S*)[ \t]*(\r|$)",
    re.I | re.M,
)
_SPACE = re.compile(r"\s")
_FORM = "Write each line as: query Q0 document rank score name"


def _field(key: str) -> str:
    """Return an id without white space, which parts a line's fields."""
    return _SPACE.sub(lambda space: quote(space[0]), key)


def run_lines(examples: Sequence[Example], answers: Sequence[Answer]) -> Iterator[str]:
    for example, answer in zip(examples, answers, strict=True):
        for rank, (key, score) in enumerate(ranked(answer.documents or {}).items(), 1):
            yield f"{_field(example.id)} Q0 {_field(key)} {rank} {score} encoderlab"


def qrels_lines(examples: Sequence[Example]) -> Iterator[str]:
    for example in examples:
        for key, grade in (example.documents or {}).items():
            yield f"{_field(example.id)} 0 {_field(key)} {grade:.0f}"


def is_run(file: DataFile) -> bool:
    """Tell whether a file starts as a run does."""
    with suppress(InputError, OSError), replace(file).text() as text:
        return bool(_START.match(text.read(_CHARACTERS_SEEN)))
    return False


def read_run(
    file: DataFile, examples: Sequence[Example]
) -> tuple[list[SavedPrediction], list[str]]:
    """Return each query's ranking, and notes on the match. Scores decide it, and ranks do not.

    A query that the run lacks has an empty ranking, as with `trec_eval -c`.
    """
    queries = {_field(example.id): example.id for example in examples}
    judged = {_field(key): key for example in examples for key in example.documents or {}}
    found, others = defaultdict[str, dict[str, float]](dict), set[str]()
    for number, line in enumerate(file.lines(), 1):
        if not (fields := line.split()):
            continue
        try:
            query, _, document, _, typed, _ = fields
            if not math.isfinite(score := float(typed)):
                raise ValueError
        except ValueError:
            problem = f"{excerpt(line.strip())} is no line of a TREC run"
            raise InputError(f"{file}, line {number}: {problem}. {_FORM}.") from None
        if query not in queries:
            others.add(query)
        elif (key := judged.get(document, document)) in found[queries[query]]:
            raise InputError(
                f"{file}, line {number}: the query {excerpt(query)} has the document "
                f"{excerpt(document)} twice. Keep one."
            )
        else:
            found[queries[query]][key] = score
    if not found:
        raise InputError(
            f"{file} ranks nothing for any of the {len(queries):,} queries, whose ids are such as "
            f"{excerpt(min(queries))}. Use those ids."
        )
    if all(own.keys().isdisjoint(judged.values()) for own in found.values()):
        raise InputError(
            f"{file} names none of the judged documents, whose ids are such as "
            f"{excerpt(min(judged))}. Use those ids."
        )
    notes = [f"{file} ranks documents for {len(found):,} of {len(queries):,} queries"]
    notes[0] += ", and the others score 0" if len(found) < len(queries) else ""
    if count := len(others):
        notes += [f"{count:,} more of its queries {agreeing(count, 'is', 'are')} not scored"]
    return [SavedPrediction(id=x.id, documents=ranked(found[x.id])) for x in examples], notes
