"""Give a new folder to each result of an earlier release that was wrong.

That shows only in the files of a checkpoint or a task, so it is judged where such a result
exists, by `old_results`. The old folder always stays as it is.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from encoderlab import files
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import RESUME_STATE, Correctable, Job
from encoderlab.pipeline.planning import old_results
from encoderlab.pipeline.stages.preparing import Clean, Label, Split
from encoderlab.pipeline.stages.selecting import Select

SIGNATURE = "conventions.txt"  # in the folder of a job that no earlier release has worked in

J = TypeVar("J", bound=Job)
_JUDGES: dict[type[Job], Callable[..., bool | None]] = {
    Clean: old_results.misread_rows,
    Label: old_results.mislabelled,
}


def sign(job: Job) -> None:
    """Mark a job's folder as the work of this release, before the job starts."""
    if isinstance(job, Correctable | Select):
        files.write_lines(job.folder / SIGNATURE, ["Follows its encoder's own conventions."])


def current(job: J) -> J:
    """Return the job, or a copy with a new folder if an earlier release misread its input.

    The folder's hash cannot cover a Hub model's files, which are downloaded after planning.
    """
    corrected, judge = _corrected(job), _JUDGES.get(type(job), old_results.misread_checkpoint)
    is_wrong = corrected.output.is_file() or (_is_old(job) and _verdict(judge, job))
    return corrected if is_wrong else job


def notes_of(job: Clean) -> list[str]:
    """Return what reading its files would now note, if an earlier release has read them."""
    return list((_is_old(job) and _remembered(old_results.reading_notes, job)) or [])


def needs_no_repair(split: Split) -> bool:
    """Tell whether a split from an earlier release is known to need no repair."""
    return _verdict(old_results.needs_repair, split) is False


def read_whole_texts(run: Select, test: Path | None) -> bool:
    """Tell whether an earlier release has trained this classifier without truncating a text."""
    jobs = [job for job in [run, *run.trials] if _is_old(job)]
    is_right = jobs and all(current(job) is job for job in jobs)
    return bool(is_right) and _verdict(old_results.cut_a_text, run, test) is False


def tagged_whole_words(run: Select, test: Path | None) -> bool:
    """Tell whether an earlier release has trained this Korean tagger on spans of whole words."""
    jobs = [job for job in [run, *run.trials] if _is_old(job)]
    return bool(jobs) and not _verdict(old_results.cut_a_word, run, test)


def _corrected(job: J) -> J:
    """Return a copy of the job with a new hash. For a run, mark its trials as corrected."""
    if isinstance(job, Select):
        trials = [_corrected(t) if isinstance(t, Correctable) else t for t in job.trials]
        return job if trials == job.trials else job.changed(trials=trials)
    return job.changed(corrected=True)


def _is_old(job: Job) -> bool:
    has_results = job.output.is_file() or (job.folder / RESUME_STATE).is_file()
    return has_results and not (job.folder / SIGNATURE).is_file()


def _verdict(judge: Callable[..., bool | None], job: Job, *more: object) -> bool | None:
    answer = _remembered(judge, job, *more)
    return None if answer is None else bool(answer)


def _remembered(judge: Callable[..., Any], job: Job, *more: object) -> Any:
    """Return the judge's answer, or None while the files that would tell are missing.

    The answer is remembered, since reaching it may read a task or import transformers.
    """
    memo = job_store.STATE / "corrections" / judge.__name__ / job.RULE / f"{job.key}.json"
    if not memo.is_file():
        if (answer := judge(job, *more)) is None:
            return None
        files.write_lines(memo, [json.dumps(answer)], durable=False)
    return json.loads(memo.read_bytes())
