"""Name and keep the results with fixed paths that other code wrote, before a run replaces them."""

import glob
from collections.abc import Iterable
from pathlib import Path

from encoderlab import files
from encoderlab.pipeline.invocation.backlog import Backlog
from encoderlab.pipeline.job import Job, NamedJob, short_hash
from encoderlab.pipeline.stages.data.auditing import Audit
from encoderlab.pipeline.stages.pretrained.pretraining import Pretrain, TrainTokenizer, TrainVectors
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.stages.training import Trial
from encoderlab.runs.table_index import index_of
from encoderlab.text.wording import counted

REPLACED = Path("results/replaced")
_TRAININGS = (Trial, Pretrain, TrainTokenizer, TrainVectors)


class ReplacedResults:
    """Find the jobs that will overwrite a result which another version of the code wrote."""

    def __init__(self, jobs: Iterable[Job], backlog: Backlog) -> None:
        self._backlog = backlog
        replaced = [
            job
            for job in sorted((job for job in jobs if isinstance(job, NamedJob)), key=_label)
            if _files(job) and files.text_of(job.stamp) != job.key and not job.is_by_this_code()
        ]
        # An audit's page is kept with the rest of its folder.
        audits = {job.folder for job in replaced if isinstance(job, Audit)}
        self.jobs = [job for job in replaced if isinstance(job, Audit) or job.folder not in audits]

    def notice(self) -> str:
        """Return what to tell the user before any job starts, which may be nothing."""
        if not self.jobs:
            return ""
        lines = [
            "encoderlab has changed since some of these results were made. "
            "This run replaces them, and first keeps the old files:",
            *(f"  {_label(job)} -> {_destination(job)}/" for job in self.jobs),
        ]
        pending = self._backlog.jobs(*(path for job in self.jobs for path in job.needs()))
        owners = [job.on_behalf_of() or job for job in pending.values()]
        if repeats := len({job.folder for job in owners if _may_repeat_a_training(job)}):
            lines.append(
                f"It repeats at most {counted(repeats, 'training')} in new folders. "
                "Earlier runs stay in results/runs/."
            )
        else:
            lines.append("It repeats no training.")
        return "\n".join([*lines, "CHANGELOG.md says what has changed, and why."])

    def keep_old_results(self) -> None:
        """Hard-link the old files, since Snakemake deletes them when their job starts."""
        for job in self.jobs:
            folder = _destination(job)
            for name, path in _files(job).items():
                if not (folder / name).exists():
                    files.link(path, folder / name)


def _may_repeat_a_training(job: Job) -> bool:
    """Return whether a training of the same name has finished under another hash."""
    name, _, digest = job.key.rpartition("-")
    pattern = f"{glob.escape(name)}-{'?' * len(digest)}/{job.OUTPUTS[0]}"
    is_pending = isinstance(job, _TRAININGS) and not job.is_finished()
    return is_pending and bool(glob.glob(pattern, root_dir=job.AREA))


def _files(job: NamedJob) -> dict[str, Path]:
    """Map each backup file name to a result's file, or return {} if it has no outputs yet."""
    found = {path.name: path for path in job.outputs if path.is_file()}
    if found and isinstance(job, Tabulate):
        found |= {f"plots/{plot.name}": plot for plot in job.plots.glob("*.pdf")}
        if (index := index_of(job.path("csv"))).is_file():
            found[index.name] = index
    elif found and isinstance(job, Audit):
        found |= {path.name: path for path in job.folder.glob("[!.]*") if path.is_file()}
    return found


def _destination(job: NamedJob) -> Path:
    """Return a result's backup folder, named by its old hash or else by its files' mtimes."""
    if not (version := files.text_of(job.stamp).rpartition("-")[2]):
        states = [(name, path.stat().st_mtime_ns) for name, path in sorted(_files(job).items())]
        version = short_hash(states)
    return REPLACED / job.AREA.removeprefix("results/") / f"{job.name}-{version}"


def _label(job: NamedJob) -> str:
    return f"{job.folder}.*" if isinstance(job, Tabulate) else f"{job.folder}/"
