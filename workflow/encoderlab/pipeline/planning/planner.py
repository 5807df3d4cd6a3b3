"""What the Snakefile asks: which jobs lie behind a table, a task's data or a pretrained entry."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

from encoderlab.config.schema import SPLITS, SplitName
from encoderlab.errors import InputError, nearest
from encoderlab.methods.validation import check_table, load_catalogue
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.planning import wording
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.planning.model_inputs import ModelInputPlanner
from encoderlab.pipeline.planning.pretrained import PretrainedPlanner
from encoderlab.pipeline.planning.published import Published
from encoderlab.pipeline.planning.runs import Run, RunPlanner
from encoderlab.pipeline.planning.tasks import TaskPlanner
from encoderlab.pipeline.stages.auditing import Audit, AuditPage, MeasureTokens
from encoderlab.pipeline.stages.pretraining import Publish
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.stages.training import Train
from encoderlab.report.spec import ModelInput, RunEntry, TaskColumn
from encoderlab.text.segmenters import SEGMENTERS


class Planner:
    """Plans only what is asked for, so an entry's files matter only to those who use it."""

    def __init__(
        self, config: Mapping[str, Any], home: Path, wait_for: Callable[[Path], None] | None = None
    ) -> None:
        """`home` is the Snakefile's folder. `wait_for` gets each named file before it is read."""
        self.catalogue = load_catalogue(config)
        self._locator = Locator(self.catalogue, home, wait_for)
        self._tasks = TaskPlanner(self.catalogue, self._locator)
        self._pretrained = PretrainedPlanner(self.catalogue, self._locator, self._tasks)
        self._published = Published(self.catalogue, home)
        self._segmenting: set[str] = set()  # models with work left that need a segmenter
        self._gates: dict[Path, Path] = {}  # the check that a job waits for, by the job's folder

    def view(self, kind: type[NamedJob], name: str, targets: Iterable[str] = ()) -> NamedJob:
        """`targets` are all that Snakemake was asked for."""
        if issubclass(kind, Publish):
            return self.pretrained(kind, name)
        if kind is AuditPage:
            tables = [path.stem for path in map(Path, targets) if path.parent.name == "tables"]
            return self.audit_page(name, tables)
        return self.data(name) if kind is Audit else self.table(name)

    def audit_page(self, name: str, tables: Sequence[str] = ()) -> AuditPage:
        audit = self.data(name)
        readers = self._readers(name, tables, audit.splits)
        return AuditPage(name=name, kind=audit.kind, audit=audit.key, readers=readers)

    def data(self, name: str) -> Audit:
        self._require("tasks", name)
        return self._tasks.audit(name)

    def gates(self, job: Job) -> list[Path]:
        """Return what a job waits for without reading it: the check of its task's data."""
        return [self._gates[job.folder]] if job.folder in self._gates else []

    def pretrained(self, kind: type[Publish], path: str) -> Publish:
        """`path` is NAME, or NAME/TASK for what reads a task's text."""
        name, _, task = path.partition("/")
        section = kind.AREA.removeprefix("results/")
        self._require(section, name)
        if task:
            self._require("tasks", task)
        planner = self._pretrained
        plan = {"vectors": planner.vectors, "tokenizers": planner.tokenizer}.get(section)
        job = (plan or planner.encoder)(name, task or None)
        if job.name != path:
            raise InputError(f"{section}.{name} reads no task's text. Ask for {kind.AREA}/{name}/.")
        return kind(name=path, source=job.folder)

    def obstacles(self) -> str:
        """What the user must see to before all that was planned can run."""
        notices = [self.missing_files()]
        for name, segmenter in SEGMENTERS.items():
            models = sorted(
                m for m in self._segmenting if self.catalogue.models[m].segmenter == name
            )
            if models and not find_spec(segmenter.package):
                users = ", ".join(models)
                notices += [f"{segmenter.title} is missing, for {users}. {segmenter.remedy}"]
        return "\n".join(filter(None, notices))

    def missing_files(self) -> str | None:
        """A notice of every file that must be obtained by hand."""
        if not (missing := self._locator.missing):
            return None
        lines = ["Some files cannot be downloaded for you."]
        for instructions in dict.fromkeys(file.instructions for file in missing.values()):
            lines += [f"{instructions} Put them at:"]
            lines += [f"  {path}" for path, f in missing.items() if f.instructions == instructions]
        entries = {file.entry.rpartition(".")[0] for file in missing.values()}
        if tasks := [name for name in self.catalogue.tasks if f"tasks.{name}" in entries]:
            left_out = ", ".join([*self.catalogue.without, *tasks])
            lines += [
                f"To go on without these tasks, add this to your config: without: [{left_out}]"
            ]
        return "\n".join(lines)

    def table(self, name: str) -> Tabulate:
        self._require("tables", name)
        check_table(self.catalogue, name)
        catalogue, table = self.catalogue, self.catalogue.tables[name]
        if not (tasks := [task for task in table.tasks if task not in catalogue.without]):
            raise InputError(f"tables.{name}: 'without' leaves it no task. Take one off that list.")
        table, tested = table.model_copy(update={"tasks": tasks}), table.split == "test"
        self._pretrained.views.clear()
        columns = {task: self._column(task, tested, bool(table.models)) for task in tasks}
        readers = {task: self._readers_by_model(name, columns[task]) for task in tasks}
        runs = []
        for task, seq_len, model in product(table.tasks, table.seq_lens, table.models):
            entry = catalogue.models[model]
            run = RunPlanner(
                catalogue, self._tasks, self._pretrained, table, task, model, seq_len
            ).plan()
            self._hold_back(run, columns[task])
            if entry.segmenter and not all(job.is_finished() for job in [run.select, *run.tests]):
                self._segmenting.add(model)
            runs.append(
                RunEntry(
                    task=task,
                    model=model,
                    title=entry.title or model,
                    seq_len=seq_len,
                    reader=readers[task].get(model),
                    selection=run.select.output,
                    preparation=run.select.preparation,
                    scores=[test.output for test in run.tests],
                    source=wording.source(catalogue, table, entry),
                    recipe=wording.recipe(catalogue, table, entry),
                    published=self._published.figures(task, model, seq_len) if tested else {},
                )
            )
        audits = [self.data(task).output for task in tasks if tested]
        pages = [path.with_name(AuditPage.OUTPUTS[0]) for path in audits]
        studies = [self._published.study(run.task) for run in runs if run.published]
        return Tabulate(
            name=name,
            table=table,
            tasks=list(columns.values()),
            runs=runs,
            studies=list(dict.fromkeys(study.summary for study in studies if study)),
            views=[*audits, *pages, *self._pretrained.views],
        )

    def _column(self, name: str, tested: bool, scored: bool) -> TaskColumn:
        task = self.catalogue.tasks[name]
        splits = {s: self._tasks.examples(name, s) for s in SPLITS if tested or s != "test"}
        return TaskColumn(
            name=name,
            kind=task.kind,
            title=task.title or name,
            note=task.note,
            splits=splits,
            check=job_store.post(self._tasks.check(name, splits)).output if scored else None,
        )

    def _hold_back(self, run: Run, task: TaskColumn) -> None:
        """Keep a run's trials and encodings from starting before its task is checked."""
        trials = run.select.trials
        features = [job for t in trials if isinstance(t, Train) for job in t.features.values()]
        for job in [*trials, *features, *(test.features for test in run.tests)]:
            if job and task.check:
                self._gates.setdefault(job.folder, task.check)

    def _readers(
        self, task: str, tables: Sequence[str], splits: dict[SplitName, Path]
    ) -> list[ModelInput]:
        """Return the task's readers. Each that is waited for gets a job that measures it."""
        planner = ModelInputPlanner(self.catalogue, self._tasks, self._pretrained)
        return [
            reader.model_copy(
                update={
                    "measurement": job_store.post(MeasureTokens.of(task, reader, splits)).output
                }
            )
            if reader.awaited and not reader.obstacle
            else reader
            for reader in planner.readers(task, tables)
        ]

    def _readers_by_model(self, table: str, task: TaskColumn) -> dict[str, ModelInput]:
        entries = {
            name: self.catalogue.models[name] for name in self.catalogue.tables[table].models
        }
        models = [name for name, entry in entries.items() if entry.encoder]
        return dict(zip(models, self._readers(task.name, [table], task.splits), strict=True))

    def _require(self, section: str, name: str) -> None:
        if name not in (known := getattr(self.catalogue, section)):
            raise InputError(f"'{name}' is not declared under '{section}'. {nearest(name, known)}")
