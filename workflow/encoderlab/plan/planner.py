"""What the Snakefile asks: which jobs lie behind a table, a task's data or word vectors."""

from collections.abc import Callable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from encoderlab.catalogue.entries import SPLITS, TASK_CORPUS
from encoderlab.catalogue.validation import validate
from encoderlab.errors import InputError, nearest
from encoderlab.plan import wording
from encoderlab.plan.data_jobs import Audit, PublishVectors
from encoderlab.plan.keys import View
from encoderlab.plan.locating import Locator
from encoderlab.plan.published import Published
from encoderlab.plan.runs import RunPlanner
from encoderlab.plan.table_jobs import RunEntry, Tabulate, TaskColumn
from encoderlab.plan.tasks import TaskPlanner


class Planner:
    """Plans only what is asked for, so an entry's files matter only to those who use it."""

    def __init__(self, config: Mapping[str, Any], home: Path) -> None:
        """`home` is the Snakefile's folder."""
        self.catalogue = validate(config)
        self._tasks = TaskPlanner(self.catalogue, Locator(self.catalogue, home))
        self._published = Published(self.catalogue, home)

    def view(self, kind: type[View], name: str) -> View:
        plans: dict[type[View], Callable[[str], View]] = {
            Audit: self.data,
            PublishVectors: self.vectors,
            Tabulate: self.table,
        }
        return plans[kind](name)

    def data(self, name: str) -> Audit:
        self._require("tasks", name)
        return self._tasks.audit(name)

    def vectors(self, path: str) -> PublishVectors:
        """`path` is NAME, or NAME/TASK for vectors that read the task's text."""
        name, _, task = path.partition("/")
        self._require("vectors", name)
        per_task = TASK_CORPUS in self.catalogue.vectors[name].corpora
        if per_task != bool(task):
            right = f"{name}/TASK" if per_task else name
            raise InputError(f"Ask for {PublishVectors.AREA}/{right}/vectors.bin instead.")
        if task:
            self._require("tasks", task)
        return self._tasks.vectors(name, task or None)

    def table(self, name: str) -> Tabulate:
        self._require("tables", name)
        catalogue, table = self.catalogue, self.catalogue.tables[name]
        tested = table.split == "test"
        runs = []
        for task, seq_len, model in product(table.tasks, table.seq_lens, table.models):
            entry = catalogue.models[model]
            run = RunPlanner(catalogue, self._tasks, table, task, model, seq_len).plan()
            runs.append(
                RunEntry(
                    task=task,
                    model=model,
                    title=entry.title or model,
                    seq_len=seq_len,
                    selection=run.select.output,
                    scores=[test.output for test in run.tests],
                    source=wording.source(catalogue, entry),
                    recipe=wording.recipe(catalogue, table, entry),
                    published=self._published.figures(task, model, seq_len) if tested else {},
                )
            )
        encoders = [catalogue.models[model].encoder for model in table.models]
        views = [self.data(task).output for task in table.tasks if tested] + [
            self._tasks.vectors(encoder, task).output
            for task, encoder in product(table.tasks, encoders)
            if encoder in catalogue.vectors
        ]
        studies = [self._published.study(run.task) for run in runs if run.published]
        return Tabulate(
            name=name,
            table=table,
            tasks=[self._column(task, tested) for task in table.tasks],
            runs=runs,
            studies=list(dict.fromkeys(study.summary for study in studies if study)),
            views=views,
        )

    def _column(self, name: str, tested: bool) -> TaskColumn:
        task = self.catalogue.tasks[name]
        splits = [split for split in SPLITS if tested or split != "test"]
        return TaskColumn(
            name=name,
            title=task.title or name,
            note=task.note,
            splits={split: self._tasks.examples(name, split) for split in splits},
        )

    def _require(self, section: str, name: str) -> None:
        if name not in (known := getattr(self.catalogue, section)):
            raise InputError(f"'{name}' is not declared under '{section}'. {nearest(name, known)}")
