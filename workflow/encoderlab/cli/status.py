"""Where each cell of a table stands."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config
from snakemake_interface_common.exceptions import WorkflowError
from tabulate import tabulate

from encoderlab.errors import InputError
from encoderlab.home import HOME
from encoderlab.pipeline import attempts, job_store
from encoderlab.pipeline.attempts import State
from encoderlab.pipeline.job import Job
from encoderlab.pipeline.planning.planner import Planner
from encoderlab.pipeline.session import presence
from encoderlab.pipeline.session.last_config import Asked
from encoderlab.pipeline.stages.selecting import Select
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.report.spec import RunEntry
from encoderlab.runs.results import Evaluation
from encoderlab.scoring.counts import selecting
from encoderlab.scoring.outcomes import mean_dev

_BY_URGENCY: list[State] = ["failed", "running", "stopped", "pending", "finished"]


class CellStatus(NamedTuple):
    task: str
    model: str
    seq_len: int
    state: State
    trials: str
    dev: float | None  # of the best rate so far
    test: float | None


def report(table: str, configfiles: list[Path]) -> Iterator[str]:
    name = Path(table).stem if "/" in table else table
    if running := presence.is_anyone_there():
        job_store.share()
    planner = Planner(
        _config(Asked(configfiles=configfiles) if configfiles else Asked.recall(name)), HOME
    )
    job, backlog = planner.table(name), _Backlog()
    backlog.behind(job.needs())
    cells = [_cell(run, backlog) for run in job.runs]
    counts = Counter(cell.state for cell in cells)
    summary = ", ".join(f"{counts[state]} {state}" for state in _BY_URGENCY[::-1] if counts[state])
    yield f"{name}: {summary or 'no cells'}. {_outlook(job, running)}"
    if cells:
        headers = [*CellStatus._fields[:-2], "dev F1", "test F1"]
        yield ""
        yield tabulate(cells, headers, floatfmt=".2f", disable_numparse=[0, 1])
    for other, state in [*backlog.states.values(), (job, attempts.state(job))]:
        if state not in ("pending", "finished"):
            yield ""
            yield f"{state.capitalize()}: {other.RULE} {other.name}"
            yield f"  {_last_words(other.log, state)}"
            yield f"  Log: {other.log}"
    if notice := planner.obstacles():
        yield ""
        yield notice


def _config(asked: Asked) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in [HOME / "config.yaml", *asked.configfiles]:
        try:
            update_config(config, load_configfile(path))
        except (WorkflowError, FileNotFoundError) as error:
            raise InputError(
                f"{path} cannot be read ({error}). Mend it, or name another with --configfile."
            ) from None
    update_config(config, asked.config)
    return config


class _Backlog:
    """The unfinished jobs behind a table. Each file is traced once, however many jobs need it."""

    def __init__(self) -> None:
        self.states: dict[Path, tuple[Job, State]] = {}  # by folder, in the order met
        self._behind: dict[Path, frozenset[State]] = {}

    def behind(self, paths: Iterable[Path]) -> frozenset[State]:
        """Return the states of the jobs that must run before `paths` exist."""
        return frozenset(state for path in paths for state in self._before(path))

    def _before(self, path: Path) -> frozenset[State]:
        if path not in self._behind:
            self._behind[path] = frozenset()
            if not path.exists() and (job := job_store.writer_of(path)):
                state = attempts.state(job)
                self.states.setdefault(job.folder, (job, state))
                self._behind[path] = self.behind(job.needs()) | {state}
        return self._behind[path]


def _cell(run: RunEntry, backlog: _Backlog) -> CellStatus:
    states = backlog.behind([run.selection, *run.scores]) or {"finished"}
    select = job_store.writer_of(run.selection)
    assert isinstance(select, Select)
    outcomes = [trial.outcome() for trial in select.trials if trial.is_finished()]
    tests = [selecting(Evaluation.read(path).scores) for path in run.scores if path.is_file()]
    return CellStatus(
        task=run.task,
        model=run.model,
        seq_len=run.seq_len,
        state=next(state for state in _BY_URGENCY if state in states),
        trials=f"{len(outcomes)}/{len(select.trials)}",
        dev=max(mean_dev(outcomes).values(), default=None),
        test=fmean(tests) if tests else None,
    )


def _outlook(job: Tabulate, running: bool) -> str:
    if job.is_finished() and job.is_current():
        return f"{job.path('md')} is up to date."
    return f"Snakemake is {'running' if running else 'not running'} in this folder."


def _last_words(log: Path, state: State) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines() if log.is_file() else []
    errors = [line for line in lines if line.startswith("Error: ")]
    if state == "failed" and not errors and not any("Traceback" in line for line in lines):
        return "It was killed without a word, as happens when memory runs out or a node fails."
    return (errors or lines or ["No output yet."])[-1]
