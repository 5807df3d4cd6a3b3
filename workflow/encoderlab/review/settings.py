"""These are the names in a sheet, and the keys of a task that say how its sheets are read."""

from typing import Self

from encoderlab import kinds
from encoderlab.config.schema import Task
from encoderlab.data.labelling import LabellingSettings
from encoderlab.data.reading import ReadingSettings
from encoderlab.files import Record

ANSWER, SUGGESTION, DRAWN = "label", "suggestion", "drawn"  # the columns beside a sheet's texts
KEY, GROUP = "key", "group"
AT_RANDOM, PICKED = "at random", "picked"  # under `drawn`
ONE_RANDOM_IN = 5  # rows of a sheet


class SheetSettings(Record):
    task: str  # A file of suspects may have the rows of other tasks too.
    reading: ReadingSettings
    gold: LabellingSettings

    @classmethod
    def of(cls, name: str, task: Task) -> Self:
        """Leave out the keys that describe the task's own files, since a sheet has its own form."""
        own = task.model_dump(include={"language", "kind", "segmented", "overlaps"})
        if task.clean and not kinds.get(task.kind).token_level:  # Offsets would move.
            own |= {"crawl": True, "boilerplate": task.boilerplate or []}
        # A sheet shows the names that labels are mapped to, so those win over the file's own.
        names = task.labels and task.labels | {name: name for name in task.labels.values()}
        gold = LabellingSettings.of(task, keep_empty=False, labels=names)
        return cls(task=name, reading=ReadingSettings(**own, composed=True), gold=gold)
