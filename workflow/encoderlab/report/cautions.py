"""All that weakens a table's numbers: its gaps, its data, and how its models read and trained."""

from collections import defaultdict
from collections.abc import Iterator

from encoderlab.data.findings import MANY, RISE, Finding, TokenStatistics, is_notable
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.report.spec import TableSpec
from encoderlab.runs.results import Evaluation
from encoderlab.scoring.outcomes import Outcome
from encoderlab.text.wording import agreeing


def findings(spec: TableSpec, runs: list[ScoredRun]) -> list[Finding]:
    """Gaps come first. Models of which the same holds share a sentence."""
    gaps, of_models = _Sentences(), _Sentences()
    for run in spec.runs:
        if run.failure:
            at = f" at length {run.seq_len}" if len(spec.table.seq_lens) > 1 else ""
            gap = Finding(task=run.task, text=f"failed{at}", quoted=run.failure)
            gaps.add(run.title, gap.model_copy(update={"seq_len": run.seq_len}))
    for graded in runs:
        for finding in _of_run(spec, graded):
            of_models.add(graded.run.title, finding)
    checks = [task.check for task in spec.tasks if task.check and task.check.is_file()]
    return [*gaps, *(found for path in checks for found in Finding.read_all(path)), *of_models]


def titled(spec: TableSpec, found: list[Finding]) -> list[Finding]:
    """Start each finding with its task's title, if the table has several tasks."""
    titles = {task.name: f"{task.title}: " if len(spec.tasks) > 1 else "" for task in spec.tasks}
    return [one.model_copy(update={"text": titles[one.task] + one.text}) for one in found]


class _Sentences:
    """Findings that lack their subject, and the models that each is about."""

    def __init__(self) -> None:
        self._titles: defaultdict[Finding, dict[str, None]] = defaultdict(dict)

    def add(self, title: str, finding: Finding) -> None:
        self._titles[finding][title] = None

    def __iter__(self) -> Iterator[Finding]:
        for finding, titles in self._titles.items():
            yield finding.model_copy(update={"text": f"{' / '.join(titles)} {finding.text}"})


def _of_run(spec: TableSpec, graded: ScoredRun) -> Iterator[Finding]:
    run, measured = graded.run, TokenStatistics()
    if reader := run.reader:
        path = reader.measurement
        measured = TokenStatistics.read(path) if path and path.is_file() else measured
        for text in _vocabulary(measured, spec.table.split):
            yield Finding(task=run.task, text=text)
    seq_len = run.seq_len if reader and reader.seq_lens else None
    at = f" at length {seq_len}" if seq_len and len(spec.table.seq_lens) > 1 else ""
    for sentence in filter(None, [_cut(graded, measured), _rising(graded.selection.chosen, at)]):
        yield Finding(task=run.task, text=sentence, seq_len=seq_len)


def _vocabulary(measured: TokenStatistics, split: str) -> Iterator[str]:
    if not (read := measured.splits.get(split)):
        yield "could not be checked for unknown tokens and cut texts"
        return
    if is_notable(read.unknown, read.tokens, MANY):
        yield f"did not know {read.unknown:,} of {read.tokens:,} {split} tokens"
    if is_notable(read.inexpressible, read.spans):
        yield f"could not express {read.inexpressible:,} of {read.spans:,} {split} spans"


def _cut(graded: ScoredRun, measured: TokenStatistics) -> str | None:
    """Name the first of test, dev and train in which many texts were cut."""
    run, counts = graded.run, {}
    if not (reader := run.reader):
        return None
    length = run.seq_len if reader.seq_lens else reader.reading.window
    if run.scores:
        tested = Evaluation.read(run.scores[0])
        counts["test"] = (tested.truncated, tested.examples)
    for split in ("dev", "train"):
        if reader.cuts_off and (read := measured.splits.get(split)):
            counts[split] = (read.longer_than(length), read.texts)
    for split, (cut, total) in counts.items():
        if is_notable(cut, total):
            return f"cut off {cut:,} of {total:,} {split} texts at length {length}"
    return None


def _rising(trials: list[Outcome], at: str) -> str | None:
    if not (rising := [trial for trial in trials if _still_rising(trial)]):
        return None
    seeds = agreeing(len(trials), "", f", in {len(rising)} of {len(trials)} seeds")
    return f"still improved on dev in the last of {len(rising[0].epochs)} epochs{at}{seeds}"


def _still_rising(trial: Outcome) -> bool:
    """Return whether the last epoch was the best, by RISE over all before the last fifth."""
    scores = [trial.merit(epoch.dev) for epoch in trial.epochs]
    earlier = scores[: -max(1, len(scores) // 5)]
    return bool(earlier) and trial.best_epoch == len(scores) and scores[-1] >= max(earlier) + RISE
