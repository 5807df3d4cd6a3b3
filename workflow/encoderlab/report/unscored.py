"""Until a task has labels, its table has no score, and says how to get one."""

import shlex
from pathlib import Path

from encoderlab.files import Record, write_lines
from encoderlab.report.spec import TableRecord, TableSpec
from encoderlab.review.settings import ANSWER
from encoderlab.runs.table_index import IndexedRun, write_index
from encoderlab.text.wording import counted, escape_markdown, listed

_SCORED = "Those marked 'at random' count. A random sample of your own goes under 'files'."


class Unscored(Record):
    task: str
    runs: dict[str, Path]  # the selection of each model that needs no labels
    answers: int  # in its sheets
    lacking: int  # answers to rows that were drawn at random
    to_pick: int  # texts, so that a sheet has those rows
    reviewed: str | None

    def sentences(self, table: str) -> list[str]:
        lacking = counted(self.lacking, "more row")
        said = [f"{self.task} has no score yet: that takes answers to {lacking} drawn at random."]
        if self.answers:
            said.append(f"Its sheets have {counted(self.answers, 'answer')}. {_SCORED}")
        if self.runs:
            use = f"`encoderlab predict {shlex.quote(table)} FILE`"
            said.append(f"{listed([*self.runs])} can predict from the classes' names: {use}.")
        first = "" if self.reviewed else f"give the task 'reviewed: {self.task}-reviewed', "
        pick = f"`encoderlab pick {shlex.quote(self.task)} -n {self.to_pick}`"
        return [*said, f"To get a score, {first}run {pick}, fill in its '{ANSWER}', and run again."]

    def write_table(self, spec: TableSpec) -> None:
        from encoderlab.report import html

        said = self.sentences(spec.name)
        write_lines(spec.path("csv"), ["task,model,metric,value"])
        write_lines(spec.path("tex"), [r"\emph{This table has no score yet.}"])
        write_lines(spec.path("md"), map(escape_markdown, said))
        write_lines(spec.path("html"), [html.render("unscored.html", spec=spec, sentences=said)])
        write_lines(spec.summary, said)
        write_lines(spec.findings, [])
        runs = [
            IndexedRun(task=self.task, model=x, folder=at.parent) for x, at in self.runs.items()
        ]
        waiting = IndexedRun(
            task=self.task,
            model=spec.table.for_task(self.task).models[0],
            folder=None,
            failure="it needs labels",
        )
        write_index(spec.path("csv"), runs or [waiting])
        spec.plots.mkdir(parents=True, exist_ok=True)
        TableRecord.of(spec, []).write(spec.record)
