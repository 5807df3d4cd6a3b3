"""Find the pretrained entries behind a model, and the tasks that tables pair with each of them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from encoderlab import methods
from encoderlab.config.schema import Catalogue, Pretrained, SplitName
from encoderlab.errors import InputError
from encoderlab.methods.catalogue import with_members
from encoderlab.pipeline.planning.data.tasks import TaskPlanner
from encoderlab.pipeline.planning.input_files import Locator

SCORED_SPLITS: tuple[SplitName, ...] = ("dev", "test")


class EntryName(NamedTuple):
    section: str  # vectors, tokenizers or encoders
    name: str

    def __str__(self) -> str:
        return f"{self.section}.{self.name}"

    def within(self, catalogue: Catalogue) -> Pretrained:
        entry: Pretrained = getattr(catalogue, self.section)[self.name]
        return entry


def entries_behind(
    catalogue: Catalogue, first: str | None, among: Sequence[str] = ("vectors", "encoders")
) -> list[EntryName]:
    """Return the entry of this name in one of the sections, and those that it is built from."""

    def named(name: str | None, *sections: str) -> list[EntryName]:
        return [EntryName(x, name) for x in sections if name and name in getattr(catalogue, x)][:1]

    found = named(first, *among)
    for one in found:
        entry = one.within(catalogue)
        own = ["tokenizers"] * (one.section == "tokenizers")
        more = named(getattr(entry, "base", None), *own, "encoders")
        more += named(getattr(entry, "tokenizer", None), "tokenizers", "encoders")
        found += [other for other in dict.fromkeys(more) if other not in found]
    return found


def entries_of_model(catalogue: Catalogue, model: str, task: str) -> list[EntryName]:
    """Return the entries behind a model, and behind any members of it."""
    encoders = (
        methods.of(catalogue, x).needs.encoder for x in with_members(catalogue, [model], task)
    )
    return list(dict.fromkeys(one for name in encoders for one in entries_behind(catalogue, name)))


class Pairings:
    """A task that only another table names is searched for if its files are at hand.

    One table can therefore be built without the downloads of all others.
    """

    def __init__(self, catalogue: Catalogue, home: Path) -> None:
        self._catalogue = catalogue
        # What this one finds missing stops no run.
        self._probe = TaskPlanner(catalogue, Locator(catalogue, home))
        self.asked: set[str] = set()  # the tables of this run
        self.may_download = False  # An encoder that is asked for alone is meant for all its tables.

    def splits(self, entry: EntryName, only: str | None) -> dict[str, list[SplitName]]:
        """Return the splits to search for, by task or further test set. `only` is one task."""
        needed: dict[tuple[str, SplitName], bool] = {}
        for name, table in self._catalogue.tables.items():
            for task in self._tasks(name, entry, [only] if only else table.tasks):
                for own, split in scored_splits(self._probe, task):
                    is_read = name in self.asked and split in ("dev", table.split)
                    needed[own, split] = needed.get((own, split), False) or is_read
        found: dict[str, list[SplitName]] = {}
        for (task, split), is_read in needed.items():
            if is_read or self._can_be_had(task, split):
                found.setdefault(task, []).append(split)
        return found

    def _tasks(self, name: str, entry: EntryName, among: Collection[str]) -> Iterator[str]:
        catalogue, table = self._catalogue, self._catalogue.tables[name]
        for task in (x for x in table.tasks if x in among and x not in catalogue.without):
            if any(
                entry in entries_of_model(catalogue, x, task) for x in table.for_task(task).models
            ):
                yield task

    def _can_be_had(self, task: str, split: SplitName) -> bool:
        with suppress(InputError):
            part = self._probe.part(task, split)
            return part.split.is_finished() or all(
                file.path.exists() or (self.may_download and (file.fetch or file.split))
                for file in part.files
            )
        return False


def scored_splits(tasks: TaskPlanner, task: str) -> list[tuple[str, SplitName]]:
    """Return a task's dev and test, and its further test sets."""
    further = [name for name, own in tasks.further.items() if own.trained_on == task]
    return [*((task, split) for split in SCORED_SPLITS), *((x, SCORED_SPLITS[1]) for x in further)]
