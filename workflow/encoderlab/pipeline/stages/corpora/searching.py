"""The jobs that search a corpus for dev and test texts, and that stop a training on them."""

from pathlib import Path

from encoderlab import files
from encoderlab.corpora.sightings import seen_rows
from encoderlab.data.quality.findings import is_notable
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.pipeline.job import Inputs, Job
from encoderlab.pipeline.resources import demands
from encoderlab.pipeline.resources.demands import Work
from encoderlab.pipeline.resources.site import Site
from encoderlab.pipeline.stages.corpora.reading import Shard, excluding, sources
from encoderlab.text.examples import Example
from encoderlab.text.wording import listed

SHARDS_PER_SEARCH = 8  # A search is about that much faster than cleaning.


class SearchShards(Job):
    RULE = "search_shards"
    AREA = "results/work/searches"
    OUTPUTS = ("sightings.json",)

    shards: list[Shard]
    exclude: list[Path] = []  # The passages that hold these splits' texts are not learned from.
    splits: dict[str, Path]

    def inputs(self) -> Inputs:
        return {"text": sources(self.shards), "splits": [*self.splits.values(), *self.exclude]}

    def work(self, site: Site) -> Work:
        memory = 1000 + round(40 * demands.megabytes(*self.inputs()["splits"]))
        return Work(memory, 1, demands.SEARCHING * sum(x.megabytes() for x in self.shards))

    def run(self) -> None:
        from encoderlab.corpora import contamination

        passages = (x for shard in self.shards for x in excluding(shard.passages(), self.exclude))
        splits = {name: Example.read_all(path) for name, path in self.splits.items()}
        contamination.search(passages, splits).write(self.output)


class Searched(Record):
    title: str  # of a task or a further test set
    task: str  # that `exclude` would name
    searches: list[Path]


class Guard(Job):
    """An encoder or word vectors wait for this job, which fails if they would learn test texts."""

    RULE = "guard"
    AREA = "results/work/guards"
    OUTPUTS = ("passed.txt",)

    entries: list[str]  # such as encoders.mine, and then any tokenizer of it with the same corpus
    excluded: list[str]
    tasks: list[Searched]

    def inputs(self) -> Inputs:
        return {"searches": [path for task in self.tasks for path in task.searches]}

    def run(self) -> None:
        found = [
            (task, f"{len(seen.rows):,} of the {seen.total:,} {split} texts of {task.title}")
            for task in self.tasks
            for split, seen in seen_rows(task.searches).items()
            if is_notable(len(seen.rows), seen.total)
        ]
        if found:
            names = ", ".join(dict.fromkeys([*self.excluded, *(own.task for own, _ in found)]))
            own, *others = self.entries
            raise InputError(
                f"{own}: its corpora hold {listed([count for _, count in found])}. Give "
                f"{listed(['it', *others])} 'exclude: [{names}]' to leave out those passages. With "
                "'exclude: []' it learns from them, and its tables say so."
            )
        files.write_lines(self.output, [task.title for task in self.tasks])
