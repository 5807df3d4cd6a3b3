"""The job that writes a table."""

from pathlib import Path

from encoderlab.errors import InputError
from encoderlab.files import sha256, text_of
from encoderlab.pipeline.job import Inputs, NamedJob
from encoderlab.progress import say
from encoderlab.report.spec import (
    FORMATS,
    ModelInput,
    RunEntry,
    SmallerRun,
    TableSpec,
    TokenizerCell,
)
from encoderlab.report.unscored import Unscored
from encoderlab.runs import suspect_files
from encoderlab.runs.results import data_read
from encoderlab.runs.table_index import TABLES


class Tabulate(NamedJob, TableSpec):
    RULE = "table"
    AREA = TABLES.as_posix()
    OUTPUTS = FORMATS
    VERSION = 4

    views: list[Path]  # prepared data and vectors, which are built along with the table
    unscored: Unscored | None = None  # its only task, if that has too few labels
    provisional: bool = False  # written after a job failed, so the next run writes it again

    @classmethod
    def patterns(cls) -> list[str]:
        return [f"{cls.AREA}/{{key}}.{suffix}" for suffix in cls.OUTPUTS]

    def inputs(self) -> Inputs:
        members = [member.reader for run in self.runs for member in run.unlisted.values()]
        readers = [*filter(None, [*(run.reader for run in self.runs), *members])]
        smaller = [own for run in self.runs for own in run.smaller]
        runs: list[RunEntry | SmallerRun] = [*self.runs, *smaller]
        measured: list[ModelInput | TokenizerCell] = [*readers, *self.tokenizers]
        sources = [source for run in self.runs for source in run.pretrained]
        pretrained = (x for own in sources for x in [own.report, own.validation, *own.searches])
        return {
            "splits": [path for task in self.tasks for path in task.splits.values()],
            "runs": [path for run in runs for path in [run.selection, *run.scores]]
            + [*(self.unscored.runs.values() if self.unscored else [])],
            "timings": [run.speed for run in self.runs if run.speed],
            "checks": [path for task in self.tasks for path in [task.check, task.groups] if path],
            "statistics": [x.measurement for x in measured if x.measurement],
            "pretrained": list(dict.fromkeys(filter(None, pretrained))),
            "published": self.views,
        }

    def is_current(self) -> bool:
        """Tell whether the table was written for this plan, and what it rests on is there."""
        inputs = self.inputs()
        needed = [*inputs["runs"], *inputs["timings"], self.record, self.summary]
        has_files = all(map(Path.is_file, needed))
        return super().is_current() and self.plots.is_dir() and has_files

    def print_cautions(self) -> None:
        if lines := text_of(self.findings).splitlines():
            say(f"\nRead {self.path('md')} with caution:")
            for line in lines:
                say(f"  - {line}")
        for path in suspect_files.unread(self.name):
            say(f"\nYour changes in {path} are read once its task has a folder under 'reviewed'.")

    def run(self) -> None:
        if self.unscored:
            self.unscored.write_table(self)
            return
        from encoderlab.report.writing import write_table

        self._refuse_runs_on_other_rows()
        write_table(self)

    def _refuse_runs_on_other_rows(self) -> None:
        """Check what planning could not, if both a task's splits and its downloads were gone."""
        for task in self.tasks:
            ours = {split: sha256(path) for split, path in task.splits.items() if path.is_file()}
            for run in (run for run in self.runs if run.task == task.name and not run.failure):
                theirs = data_read(run.selection.parent).splits
                if any(ours[split] != theirs[split] for split in ours.keys() & theirs):
                    raise InputError(
                        f"tasks.{task.name} now gives other rows than {run.selection.parent} has "
                        "read. Run the same command, which trains its models again."
                    )
