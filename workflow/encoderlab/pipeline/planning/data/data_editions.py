"""After an upgrade, prepare a task again, and see whether its stored results still hold.

A folder's hash covers a job's settings, and not the code. So rows that other code has prepared are
prepared once more in a scratch folder. If the splits come out the same, all that was built on them
stays. Otherwise they are a new edition with a folder of its own, and so is all that reads them.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from encoderlab import files
from encoderlab.errors import InputError
from encoderlab.files import Record
from encoderlab.pipeline import job_store
from encoderlab.pipeline.job import short_hash
from encoderlab.pipeline.planning.input_files import checksum
from encoderlab.pipeline.stages.data.preparing import Clean, Label, Preparing, Review, Split
from encoderlab.progress import say
from encoderlab.runs.provenance import source_digest

Checksums = dict[str, str]  # of a job's files, by name
P = TypeVar("P", bound=Preparing)


class _Rehearsal(Record):
    code: str
    checksums: dict[str, Checksums]  # by rule


class Chain(NamedTuple):
    """These jobs turn some of a task's files into splits."""

    clean: Clean
    label: Label
    split: Split
    training: Clean | None = None  # whose spelling of a label holds
    review: Review | None = None

    def renewed(self, has_other_run: bool = False) -> "Chain":
        """Return the jobs that give today's rows. `has_other_run` says that a run read others."""
        split, edition = self.split, files.text_of(self.split.edition_file)
        jobs = (self.clean, self.label, self.review, split)
        stored = [job for job in jobs if job and job.is_finished()]
        if not (edition or has_other_run) and all(job.is_by_this_code() for job in stored):
            return self
        if (today := self.rehearsed()) is None:
            return self._replace(split=split.changed(edition=edition))
        if edition or has_other_run or _differs(split, today):
            split = split.changed(edition=short_hash(today.get(split.RULE)))
        clean, label = (_marked(self.clean, today), _marked(self.label, today))
        return Chain(
            clean, label, split, self.training, self.review and _marked(self.review, today)
        )

    def rehearsed(self) -> dict[str, Checksums] | None:
        """Return the checksums of what each job would write now, by its rule.

        A job that refuses its input is left out, so that it runs again and says why. While a
        download is gone, the last answer holds, if there is one.
        """
        memo = (
            job_store.STATE
            / "editions"
            / f"{self.split.key}{'-repaired' * self.split.may_repair}.json"
        )
        last = _Rehearsal.read(memo) if memo.is_file() else None
        jobs = [self.clean, self.label, *filter(None, [self.training, self.review])]
        has_sources = all(path.exists() for job in jobs for path in job.sources())
        if not has_sources or (last and last.code == source_digest()):
            return last.checksums if last else None
        say(f"{self.split.name}: encoderlab has changed, so its stored rows are checked")
        found = {}
        job_store.STATE.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=job_store.STATE) as scratch:

            def run(job: P, **inputs: Path | None) -> P:
                job = job.changed(scratch=Path(scratch), **inputs)
                job.run()
                found[job.RULE] = {path.name: files.sha256(path) for path in job.written()}
                return job

            try:
                training_rows = run(self.training).output if self.training else None
                found.clear()
                rows = run(self.clean).output
                examples = run(self.label, rows=rows, training_rows=training_rows).output
                if self.review:
                    ledger = rows.with_name(self.review.ledger.name)
                    examples = run(self.review, examples=examples, ledger=ledger).output
                run(self.split, examples=examples)
            except InputError:
                return found
        _Rehearsal(code=source_digest(), checksums=found).write(memo)
        return found


def _differs(job: Preparing, today: dict[str, Checksums]) -> bool:
    """Tell whether a job has stored other files than it would write now."""
    stored = {path.name: checksum(path) for path in job.written()}
    return job.is_finished() and stored != today.get(job.RULE)


def _marked(job: P, today: dict[str, Checksums]) -> P:
    """Have a job write its files again where they differ. No training reads them."""
    return job.changed(has_changed=True) if _differs(job, today) else job
