"""Find the sheets in a task's `reviewed` folder, and see whether they allow a score yet."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from encoderlab.config.schema import Task
from encoderlab.data import labelling
from encoderlab.data.splits.dependence import groups_of
from encoderlab.data.splits.folds import FEWEST_GROUPS_PER_FOLD
from encoderlab.pipeline.planning.input_files import checksum
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.progress import say
from encoderlab.review.row_keys import key_of
from encoderlab.review.settings import SheetSettings
from encoderlab.runs import suspect_files


class Sheets(NamedTuple):
    filled: list[InputFile] = []  # An empty one changes no result, so it is in no job's hash.
    texts: frozenset[tuple[str, str]] = frozenset()  # of all of them, answered or not
    drawn: frozenset[tuple[str, str]] = frozenset()  # the answered ones that were drawn at random
    answers: int = 0
    lacking: int = 0  # answers to random rows, before there can be a score


def sheets_of(name: str, task: Task) -> Sheets:
    needed = FEWEST_GROUPS_PER_FOLD * (task.folds or 0) if task.starts_unlabelled else 0
    if not task.reviewed:
        return Sheets(lacking=needed)
    from encoderlab.review.sheets import sheets_in

    folder = Path(task.reviewed).expanduser()
    found = list(sheets_in(folder, SheetSettings.of(name, task)))
    filled = [
        InputFile(
            name=(sheet.path.relative_to(folder) / (sheet.member or "")).as_posix(),
            path=sheet.path,
            sha256=checksum(sheet.path),
            member=sheet.member,
        )
        for sheet in found
        if sheet.reviews or sheet.unread
    ]
    reviews = [review for sheet in found for review in sheet.reviews]
    drawn = list(labelling.examples_of(x.row for x in reviews if x.is_random))
    # Twins count as one row. Among many rows they cannot matter, and finding them takes time.
    count = len(groups_of(drawn).sizes) if 0 < len(drawn) < 10 * needed else len(drawn)
    texts = frozenset(text for sheet in found for text in sheet.texts)
    return Sheets(
        filled, texts, frozenset(map(key_of, drawn)), len(reviews), max(0, needed - count)
    )


def adopt_corrected_suspects(table: str, tasks: Iterable[Task]) -> None:
    """Copy a table's suspects among its tasks' sheets, if someone has corrected them in place."""
    folders = {Path(task.reviewed).expanduser() for task in tasks if task.reviewed}
    for copy in suspect_files.hand_over(table, sorted(folders)) if folders else []:
        say(f"The corrected suspects of {table} are now among the sheets, as {copy}.")
