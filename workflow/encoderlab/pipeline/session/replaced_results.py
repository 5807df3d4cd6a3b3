"""Results that a run replaces because the code has changed: it names them, and keeps them."""

import glob
import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from encoderlab import files
from encoderlab.pipeline.job import Job, NamedJob
from encoderlab.pipeline.session.lineage import Cause, Lineage
from encoderlab.pipeline.stages.auditing import Audit
from encoderlab.pipeline.stages.pretraining import Pretrain, TrainTokenizer, TrainVectors
from encoderlab.pipeline.stages.tabulating import Tabulate
from encoderlab.pipeline.stages.training import Trial
from encoderlab.runs.provenance import Code
from encoderlab.text.wording import counted

REPLACED = Path("results/replaced")
_TRAININGS = (Trial, Pretrain, TrainTokenizer, TrainVectors)


class Replacement(NamedTuple):
    view: NamedJob
    folder: Path  # where its old files are kept
    certain: bool  # otherwise a changed setting or file may be the cause


class ReplacedResults:
    """What a change of code means for the jobs that are about to run."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._views = sorted((job for job in jobs if isinstance(job, NamedJob)), key=_shown)
        self._trainings = [job for job in jobs if isinstance(job, _TRAININGS)]
        self._lineage = Lineage()
        found = list(filter(None, map(self._replacement, self._views)))
        # An audit's page is kept with the rest of its folder.
        audits = {one.view.folder for one in found if isinstance(one.view, Audit)}
        self.replacements = [
            one for one in found if isinstance(one.view, Audit) or one.view.folder not in audits
        ]

    def notice(self) -> str:
        """Return what to tell the user before any job starts, which may be nothing."""
        repeats = [cause for job in self._trainings if (cause := self._repetition(job))]
        if not self.replacements and Cause.CODE not in repeats:
            return ""
        lines = ["encoderlab has changed since some of these results were made."]
        if self.replacements:
            lines[0] += " This run replaces them, and first keeps the old files:"
        for view, folder, certain in self.replacements:
            doubt = "" if certain else " (unless a changed setting or file is the cause)"
            lines.append(f"  {_shown(view)} -> {folder}/{doubt}")
        if repeats:
            at_most = "at most " if Cause.UNKNOWN in repeats else ""
            lines.append(
                f"It repeats {at_most}{counted(len(repeats), 'training')} in new folders. "
                "Earlier runs stay in results/runs/."
            )
        else:
            lines.append("It repeats no training.")
        return "\n".join([*lines, "CHANGELOG.md says what has changed, and why."])

    def keep_old_results(self) -> None:
        """Give the old files a second name, since Snakemake deletes them when their job starts."""
        for view, folder, _ in self.replacements:
            for path, name in _files(view):
                if not (folder / name).exists():
                    files.link(path, folder / name)
        for view in self._views:
            files.write_lines(_code_stamp(view), [self._code])

    @cached_property
    def _code(self) -> str:
        return Code.running().sha256

    def _replacement(self, view: NamedJob) -> Replacement | None:
        outputs = [Path(path.format(key=view.wildcard)) for path in view.patterns()]
        outputs = [path for path in outputs if path.is_file()]
        if not outputs or (earlier := _read(view.stamp)) == view.key:
            return None
        cause = self._lineage.cause(earlier, view) if earlier else Cause.UNKNOWN
        is_other_code = _read(_code_stamp(view)) != self._code
        certain = Cause.CODE in cause or (is_other_code and not cause)
        if not (certain or (is_other_code and Cause.UNKNOWN in cause)):
            return None
        version = earlier.rpartition("-")[2] if earlier else _digest(outputs)
        area = view.AREA.removeprefix("results/")
        return Replacement(view, REPLACED / area / f"{view.name}-{version}", certain)

    def _repetition(self, job: Job) -> Cause:
        """Return CODE if the same training has finished in another folder, or UNKNOWN if it may."""
        if job.is_finished():
            return Cause.NONE
        name, _, digest = job.key.rpartition("-")
        pattern = f"{glob.escape(name)}-{'?' * len(digest)}/{job.OUTPUTS[0]}"
        keys = [Path(path).parent.as_posix() for path in glob.glob(pattern, root_dir=job.AREA)]
        causes = [self._lineage.cause(key, job) for key in keys]
        if Cause.CODE in causes:
            return Cause.CODE
        is_possible = any(cause and Cause.USER not in cause for cause in causes)
        return Cause.UNKNOWN if is_possible else Cause.NONE


def _files(view: NamedJob) -> Iterator[tuple[Path, Path]]:
    """Yield each file of a view, side files included, with its name among the kept ones."""
    paths = [Path(path.format(key=view.wildcard)) for path in view.patterns()]
    if isinstance(view, Tabulate):
        yield from ((plot, Path("plots", plot.name)) for plot in view.plots.glob("*.pdf"))
    elif isinstance(view, Audit):
        paths = list(view.folder.glob("[!.]*"))
    yield from ((path, Path(path.name)) for path in paths if path.is_file())


def _shown(view: NamedJob) -> str:
    return f"{view.folder}.*" if isinstance(view, Tabulate) else f"{view.folder}/"


def _code_stamp(view: NamedJob) -> Path:
    """Return the file that says which code last set out to write a view."""
    return view.stamp.with_suffix(".code")


def _read(stamp: Path) -> str:
    return stamp.read_text(encoding="utf-8").strip() if stamp.is_file() else ""


def _digest(paths: Sequence[Path]) -> str:
    """Return a name for this state of the files, without reading a whole encoder."""
    states = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:10]
