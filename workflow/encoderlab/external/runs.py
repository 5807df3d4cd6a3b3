"""Grade TREC runs against their judgements, for `score`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from encoderlab import kinds
from encoderlab.errors import InputError
from encoderlab.external import scores
from encoderlab.io import formats
from encoderlab.io.data_file import DataFile
from encoderlab.io.parsed_rows import Malformed
from encoderlab.io.roles import Roles, plain
from encoderlab.progress import say
from encoderlab.retrieval import judgements, trec
from encoderlab.text.examples import Example

KIND = "retrieval"
_FORMS = "Give TREC's qrels, BEIR's, or a split from results/data"
_BEIR = Roles([shape for shape in judgements.SHAPES if "query_id" in shape], remedy=_FORMS)


def are_meant(kind: str | None, files: Sequence[DataFile]) -> bool:
    """Tell whether the user's option, or the look of any of these files, asks for retrieval."""
    return kind == KIND or any(map(trec.is_run, files))


def score_rows(gold: DataFile, runs: Sequence[DataFile]) -> list[dict[str, Any]]:
    """Return a row for each metric of each run, and say how its queries were matched."""
    queries, notes = _read_judgements(gold)
    systems = []
    for file in runs:
        rankings, more = trec.read_run(file, queries)
        systems.append((str(file), rankings))
        notes += more
    say("\n".join(notes))
    return scores.score_rows(kinds.get(KIND), queries, systems, [])


def _read_judgements(file: DataFile) -> tuple[list[Example], list[str]]:
    """Return each query that has a relevant document, and notes on what was read."""
    if trec.is_run(file):
        raise InputError(f"{file} is a run. Name the judgements first, and then the runs.")
    grades, texts = defaultdict[str, dict[str, float]](dict), {}
    for line, query, text, judged in _judgements(file):
        try:
            for document, cell in judged.items():
                if (grade := judgements.grade_of(cell)) is not None:
                    grades[query][document] = max(grade, grades[query].get(document, 0))
        except ValueError as problem:
            raise InputError(Malformed(line, str(problem)).within(file)) from None
        texts[query] = text
    examples = [
        Example(id=x, text=texts[x], documents=own)
        for x, own in grades.items()
        if any(own.values())
    ]
    if not examples:
        raise InputError(f"{file} judges no document relevant. {_FORMS}.")
    notes = [f"{file}: {len(examples):,} queries"]
    if left := len(grades) - len(examples):
        notes.append(f"{file}: {left:,} more have no relevant document, and are left out")
    return examples, notes


def _judgements(file: DataFile) -> Iterator[tuple[int, str, str, dict[str, object]]]:
    """Yield each row's line, its query's id and any text, and its documents' grades."""
    for row in formats.parse(
        file, Roles([("id", "text", "documents"), *_BEIR.shapes], remedy=_FORMS)
    ):
        if isinstance(row, Malformed):
            raise InputError(row.within(file))
        cells = {plain(name): cell for name, cell in row.cells}
        if isinstance(judged := cells.get("documents"), dict):
            yield row.line, str(cells.get("id")), str(cells.get("text", "")), judged
        elif complaint := _BEIR.complaint([name for name, _ in row.cells]):
            raise InputError(Malformed(row.line, complaint).within(file))
        else:
            yield (
                row.line,
                str(cells["query id"]),
                "",
                {str(cells["corpus id"]): cells.get("score", 1)},
            )
