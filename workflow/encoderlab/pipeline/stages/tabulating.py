"""The job that writes a table."""

from pathlib import Path

from encoderlab.pipeline.job import Inputs, NamedJob
from encoderlab.progress import say
from encoderlab.report.spec import FORMATS, RunEntry, SmallerRun, TableSpec
from encoderlab.runs.table_index import TABLES


class Tabulate(NamedJob, TableSpec):
    RULE = "table"
    AREA = TABLES.as_posix()
    OUTPUTS = FORMATS
    VERSION = 4

    views: list[Path]  # prepared data and vectors, which are built along with the table
    provisional: bool = False  # written after a job failed, so the next run writes it again

    @classmethod
    def patterns(cls) -> list[str]:
        return [f"{cls.AREA}/{{key}}.{suffix}" for suffix in cls.OUTPUTS]

    def inputs(self) -> Inputs:
        readers = [run.reader for run in self.runs if run.reader]
        smaller = [own for run in self.runs for own in run.smaller]
        runs: list[RunEntry | SmallerRun] = [*self.runs, *smaller]
        return {
            "splits": [path for task in self.tasks for path in task.splits.values()],
            "runs": [path for run in runs for path in [run.selection, *run.scores]],
            "timings": [run.speed for run in self.runs if run.speed],
            "checks": [task.check for task in self.tasks if task.check],
            "statistics": [reader.measurement for reader in readers if reader.measurement],
            "published": self.views,
        }

    def is_current(self) -> bool:
        """Tell whether the table was written for this plan, and what it rests on is there."""
        inputs = self.inputs()
        needed = [*inputs["runs"], *inputs["timings"], self.record, self.summary]
        has_files = all(map(Path.is_file, needed))
        return super().is_current() and self.plots.is_dir() and has_files

    def print_cautions(self) -> None:
        if self.findings.is_file() and (lines := self.findings.read_text("utf-8").splitlines()):
            say(f"\nRead {self.path('md')} with caution:")
            for line in lines:
                say(f"  - {line}")

    def run(self) -> None:
        from encoderlab.report.writing import write_table

        write_table(self)
