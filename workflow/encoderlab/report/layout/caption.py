"""A caption says what a grid shows and how to read it. The user's own words come first."""

from collections.abc import Iterable

from encoderlab.corpora.sightings import LEAST_WORDS
from encoderlab.report.layout.grid import Panel
from encoderlab.report.layout.series import CLEAN
from encoderlab.report.spec import TableSpec
from encoderlab.text.wording import listed

_MOST_NAMED = 3  # tasks; more are counted instead
_MARKS = "Best in bold, second underlined; ↓ is worse than the best in a paired test (p < 0.05)"


def caption(panel: Panel) -> str:
    """Return two or three sentences, and the tasks' notes. The method is left to the details."""
    spec, tasks = panel.spec, panel.tasks
    kinds = [spec.kind_of(task.name) for task in tasks]
    scores = shared((kind.scores_title for kind in kinds), "Scores")
    unit = shared((kind.score_unit for kind in kinds), "")
    names = listed([t.title for t in tasks]) if len(tasks) <= _MOST_NAMED else f"{len(tasks)} tasks"
    count = len(spec.table.seeds)
    seeds = f"as mean ± standard deviation over {count} seeds" if count > 1 else "from 1 seed"
    marks = [_MARKS] if panel.compares_models else []
    if any(score.quoted for score in panel.scores):
        marks.append("† marks published figures that the study quotes")
    sentences = [
        spec.table.caption,
        f"{scores}{unit} {_rows_scored(panel, names)} at {_lengths(panel)}, {seeds}",
        "; ".join(marks),
        *(f"On {t.title}, each seed trains on {t.shots} rows a class" for t in tasks if t.shots),
        _without_seen_rows(panel),
        _unlike_the_others(panel),
        _raced(panel),
        _not_averaged(spec),
        *dict.fromkeys(task.note for task in tasks),
    ]
    return paragraph(sentences)


def shared(words: Iterable[str], otherwise: str) -> str:
    """Return the wording that all of a table's kinds of task agree on."""
    first, *others = set(words)
    return otherwise if others else first


def paragraph(sentences: Iterable[str | None]) -> str:
    texts = (" ".join(text.split()) for text in sentences if text and text.strip())
    return " ".join(text if text[-1] in ".!?。！？" else text + "." for text in texts)


def _rows_scored(panel: Panel, names: str) -> str:
    split, folds = panel.spec.table.split, {task.folds for task in panel.tasks}
    if len(folds) == 1 and (count := folds.pop()):
        rows = "all rows" if split == "test" else "the folds' dev rows"
        if split == "test" and any(run.picked for run in panel.runs):
            rows = "all but the picked rows"
        return f"on {rows} of {names} in {count}-fold cross-validation,"
    own = [
        f"{task.title}: {task.folds}-fold cross-validation" for task in panel.tasks if task.folds
    ]
    return f"on the {split} split of {names}" + (f" ({'; '.join(own)})" if own else "")


def _lengths(panel: Panel) -> str:
    lengths = {task.length(panel.seq_len) for task in panel.tasks}
    if len(lengths) == 1:
        return f"length {lengths.pop()}"
    if all(task.seq_len for task in panel.tasks):
        return "each task's own length"
    others = [task for task in panel.tasks if task.length(panel.seq_len) != panel.seq_len]
    if len(others) > _MOST_NAMED:
        return f"length {panel.seq_len} unless a task has its own"
    return f"length {panel.seq_len} ({'; '.join(f'{t.title}: {t.seq_len}' for t in others)})"


def _without_seen_rows(panel: Panel) -> str | None:
    if all(score.contaminated is None for score in panel.scores):
        return None
    return (
        f"'{CLEAN}' is the score without the texts that were found in any of these models' "
        f"corpora, where texts of under {LEAST_WORDS} words are not looked for"
    )


def _unlike_the_others(panel: Panel) -> str:
    """Name the rows that ran elsewhere, or had more data or help, which the details may not."""
    titles, facts = {task.name: task.title for task in panel.spec.tasks}, []
    for run in panel.runs:
        if run.selection.elsewhere:
            facts.append(f"{run.entry.title} ran elsewhere")
        elif first := run.records.provenance.settings.get("first"):
            facts.append(f"{run.entry.title} was tuned on {titles.get(first, first)} first")
        if share := run.records.provenance.settings.get("asks_teacher"):
            task = f" on {titles[run.entry.task]}" if panel.tasks[1:] else ""
            facts.append(f"{run.entry.title} asked its teacher for {share:.0%} of dev{task}")
        for name, first in run.records.provenance.settings.get("members_first", {}).items():
            member = f"{run.entry.member_titles[name]} in {run.entry.title}"
            facts.append(f"{member} was tuned on {titles.get(first, first)} first")
    return "; ".join(dict.fromkeys(facts))


def _raced(panel: Panel) -> str | None:
    titles = list(dict.fromkeys(run.entry.title for run in panel.runs if run.selection.raced))
    if not titles:
        return None
    return f"The settings of {listed(titles)} raced on one seed, and those that fell behind stopped"


def _not_averaged(spec: TableSpec) -> str | None:
    """Say which tasks the average lacks, or why there is none."""
    others = [task for task in spec.tasks if not task.can_be_averaged]
    if "average" not in spec.table.shown or not others or len(spec.tasks) == 1:
        return None
    names = listed([f"{task.title} ({spec.kind_of(task.name).score_name})" for task in others])
    reason = "only percentages for which higher is better can be averaged"
    if spec.averaged:
        return f"The average leaves out {names}, since {reason}"
    return f"There is no average, since {reason}, which rules out {names}"
