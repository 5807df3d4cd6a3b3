"""Rank the held-out rows whose gold answer is probably wrong, and list them in a file."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from encoderlab.config.schema import SplitName
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.examples import Example, SavedPrediction
from encoderlab.text.wording import as_spreadsheet_text

_COLUMNS = ["task", "id", "split", "text", "second_text", "given", "suggested", "doubt"]


class Suspect(NamedTuple):
    example: Example
    split: SplitName
    suggested: SavedPrediction
    doubt: float  # the mean over models of the confidence in another answer, or of a score's error


def find(runs: Sequence[ScoredRun]) -> list[Suspect]:
    """Return the rows that at least half of these runs' seeds get wrong, the surest first."""
    first, found = runs[0], []
    splits: list[SplitName] = ["dev", "test"] if first.split == "test" else ["dev"]
    for split in splits[-1:] if first.folds else splits:
        answers = [run.predictions(split, seed) for run in runs for seed in run.seeds]
        for example, *predictions in zip(first.gold[split], *answers, strict=True):
            errors = [(first.kind.error(example, one), one) for one in predictions]
            wrong = [(size, one) for size, one in errors if size is not None]
            if 2 * len(wrong) >= len(errors):
                votes = Counter(str(one.answer) for _, one in wrong)
                _, suggested = max(wrong, key=lambda own: (votes[str(own[1].answer)], own[0]))
                doubt = sum(size for size, _ in wrong) / len(errors)
                found.append(Suspect(example, split, suggested, doubt))
    return sorted(found, key=lambda suspect: -suspect.doubt)


def as_csv(tasks: Iterable[tuple[ScoredRun, list[Suspect]]]) -> str:
    """Return a CSV that Excel opens as UTF-8, and in which no cell is a formula."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\r\n")
    writer.writerow(_COLUMNS)
    for run, suspects in tasks:
        for example, split, suggested, doubt in suspects:
            answers = ("; ".join(run.kind.shown(example, own)) for own in (example, suggested))
            row = [run.entry.task, example.id, split, example.text, example.second_text or ""]
            writer.writerow(map(as_spreadsheet_text, [*row, *answers, f"{doubt:.4g}"]))
    return "\ufeff" + text.getvalue().removesuffix("\n")
