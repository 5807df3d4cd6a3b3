"""Rank the held-out rows whose gold answer is probably wrong, and list them in a file."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from encoderlab.config.schema import SplitName
from encoderlab.kinds.base import Place
from encoderlab.report.scored_runs import ScoredRun
from encoderlab.text.examples import Example, SavedPrediction
from encoderlab.text.wording import as_spreadsheet_text, grouped

_COLUMNS = ["task", "id", "split", "text", "second_text", "given", "suggested", "doubt", "label"]
_OF_A_SPAN = ["span", "start", "end"]  # These say what a new label is for.


class Suspect(NamedTuple):
    example: Example  # with only that part of its answer which is in doubt
    split: SplitName
    suggested: SavedPrediction
    doubt: float  # the mean over models of the confidence in another answer, or of a score's error
    place: Place | None = None


def find(runs: Sequence[ScoredRun]) -> list[Suspect]:
    """Return the answers or spans that half of the runs' seeds doubt, the surest first."""
    first, found = runs[0], []
    splits: list[SplitName] = ["dev", "test"] if first.split == "test" else ["dev"]
    for split in splits[-1:] if first.folds else splits:
        answers = [run.predictions(split, seed) for run in runs for seed in run.seeds]
        for example, *predictions in zip(first.gold[split], *answers, strict=True):
            every = (x for one in predictions for x in first.kind.disagreements(example, one))
            for place, doubts in grouped((x.place, x) for x in every).items():
                if 2 * len(doubts) >= len(predictions):
                    votes = Counter(str(x.suggested.answer) for x in doubts)
                    usual = max(doubts, key=lambda x: (votes[str(x.suggested.answer)], x.size))
                    doubt = sum(x.size for x in doubts) / len(predictions)
                    found.append(Suspect(usual.given, split, usual.suggested, doubt, place))
    return sorted(found, key=lambda suspect: -suspect.doubt)


def as_csv(tasks: Sequence[tuple[ScoredRun, list[Suspect]]]) -> str:
    """Return a CSV that Excel opens as UTF-8, and in which no cell is a formula."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\r\n")
    of_a_span = _OF_A_SPAN if any(run.kind.has_spans for run, _ in tasks) else []
    writer.writerow([*_COLUMNS, *of_a_span])
    for run, suspects in tasks:
        for example, split, suggested, doubt, place in suspects:
            answers = ("; ".join(run.kind.shown(example, own)) for own in (example, suggested))
            row = [run.entry.task, example.id, split, example.text, example.second_text or ""]
            row += [*answers, f"{doubt:.4g}", ""]
            row += (
                [example.text[slice(*place)], *map(str, place)] if place else [""] * len(of_a_span)
            )
            writer.writerow(map(as_spreadsheet_text, row))
    return "\ufeff" + text.getvalue().removesuffix("\n")
