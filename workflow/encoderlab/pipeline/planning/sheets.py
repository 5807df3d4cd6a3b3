"""Find the sheets in a task's `reviewed` folder, and see whether they allow a score yet."""

from pathlib import Path
from typing import NamedTuple

from encoderlab import files
from encoderlab.config.schema import Task
from encoderlab.data.splits.folds import FEWEST_GROUPS_PER_FOLD
from encoderlab.pipeline.planning.input_files import checksum
from encoderlab.pipeline.stages.downloading import InputFile
from encoderlab.progress import say
from encoderlab.review.settings import SheetSettings
from encoderlab.runs import suspect_files


class Sheets(NamedTuple):
    filled: list[InputFile] = []  # An empty one changes no result, so it is in no job's hash.
    texts: frozenset[tuple[str, str]] = frozenset()  # of all of them, answered or not
    lacking: int = 0  # answers to random rows, before there can be a score


def sheets_of(name: str, task: Task) -> Sheets:
    needed = FEWEST_GROUPS_PER_FOLD * (task.folds or 0) if task.starts_unlabelled else 0
    if not task.reviewed:
        return Sheets(lacking=needed)
    from encoderlab.review.sheets import key_of, read_sheet, sheets_in

    filled, texts, drawn, folder = [], set(), set(), Path(task.reviewed).expanduser()
    for path, member in sheets_in(folder):
        sheet = read_sheet(path, member, SheetSettings.of(name, task))
        texts |= sheet.texts
        drawn |= {key_of(review.row) for review in sheet.reviews if review.is_random}
        if sheet.reviews or sheet.unread:
            shown = (path.relative_to(folder) / (member or "")).as_posix()
            filled.append(InputFile(name=shown, path=path, sha256=checksum(path), member=member))
    return Sheets(filled, frozenset(texts), max(0, needed - len(drawn)))


def adopt_corrected_suspects(table: str, task: Task) -> None:
    """Copy a table's suspects among a task's sheets, if someone has corrected them in place."""
    if task.reviewed and (name := suspect_files.changed_name(table)):
        copy, source = Path(task.reviewed).expanduser() / name, suspect_files.path_of(table)
        if not copy.exists():
            files.copy(source, copy)
            say(f"{source} was changed, so it is now among the sheets, as {copy}.")
