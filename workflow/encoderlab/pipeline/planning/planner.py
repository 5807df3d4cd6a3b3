"""Find the jobs behind a table, a task's data or a pretrained entry."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from encoderlab import kinds, methods
from encoderlab.config.schema import SPLITS, Table
from encoderlab.errors import InputError, nearest
from encoderlab.methods.base import AnswerFiles
from encoderlab.methods.catalogue import all_runs_read, check_table, load_catalogue, with_members
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.planning.data.picks import plan_pick
from encoderlab.pipeline.planning.data.sheets import adopt_corrected_suspects
from encoderlab.pipeline.planning.data.tasks import Outdated, TaskPlanner
from encoderlab.pipeline.planning.external import plan_external
from encoderlab.pipeline.planning.input_files import Locator
from encoderlab.pipeline.planning.model_inputs import model_inputs
from encoderlab.pipeline.planning.pretraining.corpora import CorpusPlanner
from encoderlab.pipeline.planning.pretraining.pairings import Pairings
from encoderlab.pipeline.planning.pretraining.pretrained import PretrainedPlanner
from encoderlab.pipeline.planning.pretraining.pretrained_sources import pretrained_sources
from encoderlab.pipeline.planning.pretraining.tokenizer_tables import tokenizer_cells
from encoderlab.pipeline.planning.published import Published
from encoderlab.pipeline.planning.runs import Cell, PlannedRun, RunPlanner
from encoderlab.pipeline.stages.corpora.cleaning import PublishCorpus
from encoderlab.pipeline.stages.data.auditing import Audit, AuditPage
from encoderlab.pipeline.stages.data.picking import Pick
from encoderlab.pipeline.stages.pretrained.publishing import Publish, PublishEncoder, PublishVectors
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.stages.timing import Time
from encoderlab.pipeline.stages.training import Train
from encoderlab.report.spec import PublishedFigure, RunEntry, SmallerRun, TaskColumn, UnlistedMember
from encoderlab.report.unscored import Unscored
from encoderlab.review.settings import ONE_RANDOM_IN
from encoderlab.text.preparation import Preparation
from encoderlab.text.segmenters import SEGMENTERS


class _Results(NamedTuple):
    """These fields of a RunEntry follow from the run's jobs."""

    selection: Path
    scores: list[Path]
    preparation: Preparation
    published: dict[str, PublishedFigure]
    speed: Path | None = None
    smaller: list[SmallerRun] = []


class Planner:
    """The planner plans only what is asked for, so unused entries may lack their files."""

    def __init__(
        self, config: Mapping[str, Any], home: Path, wait_for: Callable[[Path], None] | None = None
    ) -> None:
        """`home` is the Snakefile's folder. `wait_for` gets each named file before it is read."""
        self.catalogue = load_catalogue(config)
        self._locator = Locator(self.catalogue, home, wait_for)
        self._tasks = TaskPlanner(self.catalogue, self._locator)
        self._corpora = CorpusPlanner(self.catalogue, self._locator)
        self._pairings = Pairings(self.catalogue, home)
        self._pretrained = PretrainedPlanner(
            self.catalogue, self._tasks, self._corpora, self._pairings
        )
        self._published = Published(self.catalogue, home)
        self._segmenting: dict[str, set[str]] = {}  # the unfinished models of each segmenter
        self._gates: dict[Path, list[Path]] = {}  # what a job waits for, by the job's folder

    def named_job(self, stage: type[NamedJob], name: str, targets: Iterable[str] = ()) -> NamedJob:
        """Plan a result with a fixed path. `targets` are all that Snakemake was asked for."""
        paths = [path for path in map(Path, targets) if path.suffix]
        tables = [path.stem for path in paths if path.parent.name == "tables"]
        self._pairings.asked |= {*(tables if paths else self.catalogue.default)}
        built = (Path(own.AREA) for own in (PublishEncoder, PublishVectors))
        self._pairings.may_download = any(x in path.parents for x in built for path in paths)
        if issubclass(stage, Publish):
            return self.pretrained(stage, name)
        if stage is PublishCorpus:
            self._require("corpora", name)
            return self._corpora.view(name)
        if stage is AuditPage:
            return self.audit_page(name, tables)
        return self.data(name) if stage is Audit else self.table(name)

    def audit_page(self, name: str, tables: Sequence[str] = ()) -> AuditPage:
        audit = self.data(name)
        readers = [one for _, one in model_inputs(self._pretrained, name, tables, audit.splits)]
        return AuditPage(name=name, kind=audit.kind, audit=audit.key, readers=readers)

    def data(self, name: str) -> Audit:
        if name not in self._tasks.further:
            self._require("tasks", name)
        if self._tasks.sheets(name).lacking:
            raise InputError(
                f"tasks.{name} has too few labels to split. Run `encoderlab pick {name}`."
            )
        return self._tasks.audit(name)

    def gates(self, job: Job) -> list[Path]:
        """Return what a job waits for without reading it: a check of its task or of its corpora."""
        guards = dict.fromkeys(self._pretrained.guards.get(job.folder, {}).values())
        return [*self._gates.get(job.folder, []), *guards]

    def pretrained(self, stage: type[Publish], path: str) -> Publish:
        """Plan a pretrained entry. `path` is NAME, or NAME/TASK if it reads a task's text."""
        name, _, task = path.partition("/")
        section = stage.AREA.removeprefix("results/")
        self._require(section, name)
        if task:
            self._require("tasks", task)
        planner = self._pretrained
        planner.published.clear()
        plan = {"vectors": planner.vectors, "tokenizers": planner.tokenizer}.get(section)
        job = (plan or planner.encoder)(name, task or None)
        if task and "/" not in job.name:
            raise InputError(
                f"{section}.{name} reads no task's text. Ask for {stage.AREA}/{name}/."
            )
        views = planner.published.values()
        view = next(own for own in views if isinstance(own, stage) and own.name == path)
        self._gates[view.folder] = [own.output for own in views if isinstance(own, PublishCorpus)]
        return view

    def obstacles(self) -> str:
        """Say which files and packages the user must get before the planned jobs can run."""
        notices = [self.missing_files()]
        for name, segmenter in SEGMENTERS.items():
            if name in self._segmenting and not find_spec(segmenter.package):
                users = ", ".join(sorted(self._segmenting[name]))
                notices += [f"{segmenter.title} is missing, for {users}. {segmenter.remedy}"]
        return "\n".join(filter(None, notices))

    def missing_files(self) -> str | None:
        """List every file that must be obtained by hand."""
        if not (missing := self._locator.missing):
            return None
        lines = ["Some files cannot be downloaded for you."]
        for instructions in dict.fromkeys(file.instructions for file in missing.values()):
            lines += [f"{instructions} Put them at:"]
            lines += [f"  {path}" for path, f in missing.items() if f.instructions == instructions]
        places = (file.entry.partition(".also_test.") for file in missing.values())
        entries = {task if key else task.rpartition(".")[0] for task, _, key in places}
        if tasks := [name for name in self.catalogue.tasks if f"tasks.{name}" in entries]:
            left_out = ", ".join([*self.catalogue.without, *tasks])
            lines += [
                f"To go on without these tasks, add this to your config: without: [{left_out}]"
            ]
        return "\n".join(lines)

    def table(self, name: str) -> Tabulate:
        while True:
            with suppress(Outdated):
                return self._table(name)

    def _table(self, name: str) -> Tabulate:
        self._require("tables", name)
        check_table(self.catalogue, name)
        self._pairings.asked.add(name)
        catalogue, table = self.catalogue, self.catalogue.tables[name]
        tasks = [task for task in table.tasks if task not in catalogue.without]
        if not (tasks or table.corpora):
            raise InputError(f"tables.{name}: 'without' leaves it no task. Take one off that list.")
        if bare := [x for x in tasks if catalogue.tasks[x].is_test_only and table.split == "dev"]:
            raise InputError(f"tables.{name}: '{bare[0]}' has no dev split. Set 'split: test'.")
        if table.tokenizers:
            return self._tokenizer_table(name, table.model_copy(update={"tasks": tasks}))
        adopt_corrected_suspects(name, (catalogue.tasks[task] for task in tasks))
        if waiting := [task for task in tasks if self._tasks.sheets(task).lacking]:
            return self._unscored_table(name, table, tasks, waiting[0])
        if tested := table.split == "test":
            tasks = [own for task in tasks for own in [task, *self._further_tests(task)]]
        table = table.model_copy(update={"tasks": tasks})
        self._pretrained.published.clear()
        columns = [self._column(task, table) for task in tasks]
        runs = [run for column in columns for run in self._runs(name, table, column)]
        audits = [self.data(task).output for task in tasks if tested]
        pages = [path.with_name(AuditPage.OUTPUTS[0]) for path in audits]
        studies = [self._published.study(run.task) for run in runs if run.published]
        return Tabulate(
            name=name,
            table=table,
            tasks=columns,
            runs=runs,
            studies=list(dict.fromkeys(study.summary for study in studies if study)),
            views=[*audits, *pages, *self._pretrained.published],
        )

    def _unscored_table(self, name: str, table: Table, tasks: list[str], task: str) -> Tabulate:
        """Plan the models that need no labels, for a task that has too few for a score."""
        if tasks[1:]:
            raise InputError(
                f"tables.{name}: '{task}' has too few labels for a score. Give it its own table."
            )
        entry, on_dev = self._tasks.entry(task), table.model_copy(update={"split": "dev"})
        runs = {
            model: self._run(Cell(on_dev, task, model, entry.lengths(table)[0]), None).shown.output
            for model in table.for_task(task).models
            if not methods.of(self.catalogue, model).needs.labels
        }
        sheets, is_all_random = self._tasks.sheets(task), kinds.get(entry.kind).token_level
        unscored = Unscored(
            task=task,
            runs=runs,
            answers=sheets.answers,
            lacking=sheets.lacking,
            to_pick=sheets.lacking * (1 if is_all_random else ONE_RANDOM_IN),
            reviewed=entry.reviewed,
        )
        return Tabulate(
            name=name, table=table, tasks=[], runs=[], studies=[], views=[], unscored=unscored
        )

    def pick(self, task: str, count: int, seed: int) -> Pick:
        """Plan the choice of texts to label, with the models of a table that has the task."""
        self._require("tasks", task)
        names = (x for x in [task, *self.catalogue.tables] if x in self.catalogue.tables)
        if not (name := next((x for x in names if task in self.catalogue.tables[x].tasks), None)):
            raise InputError(f"No table has the task '{task}', so no model can pick. Add one.")
        tasks = (self.catalogue.tasks[x] for x in self.catalogue.tables[name].tasks)
        adopt_corrected_suspects(name, tasks)
        return plan_pick(self._pretrained, name, task, count, seed)

    def _tokenizer_table(self, name: str, table: Table) -> Tabulate:
        self._pretrained.published.clear()
        cells = list(tokenizer_cells(self._pretrained, name, table))
        views = [*self._pretrained.published]
        return Tabulate(
            name=name, table=table, tasks=[], runs=[], studies=[], tokenizers=cells, views=views
        )

    def _further_tests(self, task: str) -> list[str]:
        return [name for name, own in self._tasks.further.items() if own.trained_on == task]

    def _column(self, name: str, table: Table) -> TaskColumn:
        task, trained_on = self._tasks.entry(name), self._tasks.trained_on(name)
        models = with_members(self.catalogue, table.for_task(trained_on).models, trained_on)
        read = (other for x in models for _, other in all_runs_read(self.catalogue, x, trained_on))
        splits = SPLITS if table.split == "test" else SPLITS[:2]
        check = job_store.post(
            self._tasks.check(name, splits, [x for x in read if x != trained_on])
        )
        return TaskColumn(
            name=name,
            kind=task.kind,
            language=task.language,
            metric=kinds.chosen_metric(task),
            title=task.title or name,
            note=task.note,
            splits=check.splits,
            check=check.output if models else None,
            seq_len=task.seq_len,
            folds=task.folds,
            shots=task.shots,
            trained_on=None if trained_on == name else trained_on,
        )

    def _runs(self, name: str, table: Table, task: TaskColumn) -> Iterator[RunEntry]:
        """Plan each model of a table on one task, at each length."""
        catalogue, own = self.catalogue, table.for_task(task.trained_on or task.name)
        if not own.models:
            return
        readers = dict(model_inputs(self._pretrained, task.name, [name], task.splits))
        used = {self._tasks.entry(other).kind for other in table.tasks}
        table_kinds = [kinds.get(kind) for kind in kinds.KINDS if kind in used]
        for seq_len, model in product(self._tasks.entry(task.name).lengths(table), own.models):
            method = methods.of(catalogue, model, task.kind)
            cell = Cell(table, task.name, model, seq_len)
            members: Sequence[PlannedRun] = []
            if answers := method.needs.answers:
                results = self._external(cell, answers, task)
            else:
                run = self._run(cell, task.check)
                members, results = run.members, self._trained(run, task)
            shown = {member.cell.model: member.shown.output for member in members}
            yield RunEntry(
                task=task.name,
                model=model,
                title=method.title or model,
                seq_len=seq_len,
                reader=readers.get(model),
                source=method.source(catalogue, table_kinds),
                recipe=method.training(catalogue, own),
                member_titles={x: catalogue.models[x].title or x for x in shown},
                unlisted={
                    name: UnlistedMember(reader=readers.get(name), selection=shown[name])
                    for name in shown
                    if name not in own.models
                },
                pretrained=pretrained_sources(self._pretrained, model, task),
                **results._asdict(),
            )

    def _trained(self, run: PlannedRun, task: TaskColumn) -> _Results:
        cell, published = run.cell, {}
        if run.tests and not task.trained_on:
            published = self._published.figures(task.name, cell.model, cell.seq_len)
        sizes = [] if task.trained_on else sorted(cell.table.train_sizes)
        smaller = {size: self._run(cell._replace(train_size=size), task.check) for size in sizes}
        jobs = [job for own in [run, *smaller.values()] for job in [own.shown, *own.tests]]
        for own in [] if all(job.is_finished() for job in jobs) else [run, *run.members]:
            if segmenter := own.trained.trials[0].reading.segmenter:
                self._segmenting.setdefault(segmenter, set()).add(own.cell.model)
        return _Results(
            selection=run.shown.output,
            scores=[test.output for test in run.tests],
            preparation=run.shown.preparation,
            published=published,
            speed=self._timing(run, task.splits["dev"]),
            smaller=[
                SmallerRun(
                    train_size=size,
                    selection=own.shown.output,
                    scores=[test.output for test in own.tests],
                )
                for size, own in smaller.items()
            ],
        )

    def _timing(self, run: PlannedRun, dev: Path) -> Path | None:
        """Plan the job that counts a run's parameters and times it, if the table shows either."""
        if not (shown := {"parameters", "speed"}.intersection(run.cell.table.shown)):
            return None
        trial, *others = (own.trained.trials[0] for own in [run, *run.members])
        job = Time(
            name=run.trained.name,
            selection=run.trained.output,
            examples=dev if "speed" in shown else None,
            checkpoint=trial.checkpoint,
            member_checkpoints=[other.checkpoint for other in others if other.checkpoint],
            is_network=any(own.RULE == Train.RULE for own in [trial, *others]),
        )
        return job_store.post(job).output

    def _run(self, cell: Cell, check: Path | None) -> PlannedRun:
        """Plan a cell, whose jobs wait for the `check` of its task."""
        waiting = [(run := RunPlanner(self._pretrained, cell).plan(), check)]
        for own, gate in waiting:
            self._gate(own.jobs, gate)
            waiting += [(member, gate) for member in own.members]
            for other in own.earlier:
                first = job_store.post(self._tasks.check(other.cell.task, SPLITS[:2]))
                waiting.append((other, first.output))
        return run

    def _external(self, cell: Cell, answers: AnswerFiles, task: TaskColumn) -> _Results:
        register, grades = plan_external(
            self._tasks, self._locator, cell.table, cell.task, cell.model, answers
        )
        self._tasks.confirm(task.name, register.folder)
        self._gate(grades, task.check)
        return _Results(register.output, [grade.output for grade in grades], Preparation(), {})

    def _gate(self, jobs: Sequence[Job], check: Path | None) -> None:
        """Keep jobs from starting before their task's data is checked."""
        for job in jobs:
            if check:
                self._gates.setdefault(job.folder, [check])

    def _require(self, section: str, name: str) -> None:
        if name not in (known := getattr(self.catalogue, section)):
            raise InputError(f"'{name}' is not declared under '{section}'. {nearest(name, known)}")
