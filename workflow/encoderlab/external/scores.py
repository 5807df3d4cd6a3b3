"""Score systems with confidence intervals, test them against the best, and print the result."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from encoderlab.data.quality.training_rows import caution
from encoderlab.data.splits import dependence
from encoderlab.external.gold import Gold
from encoderlab.kinds.base import Kind
from encoderlab.runs.results import RUNS
from encoderlab.scoring import bootstrap, paired_test
from encoderlab.text.examples import Answer, Example
from encoderlab.text.wording import decimals_for


def score_rows(
    kind: Kind,
    examples: list[Example],
    systems: Sequence[tuple[str, Sequence[Answer]]],
    training: list[Example],
) -> list[dict[str, Any]]:
    """Return a row for each metric of each system, which is a file's name with its answers."""
    groups: Sequence[int] = range(len(examples))
    if any(example.text for example in examples):
        groups = dependence.for_resampling(examples, set(dependence.texts_of(training))).firsts
    by_metric: defaultdict[str, list[bootstrap.Estimate]] = defaultdict(list)
    for _, answers in systems:
        measures = kind.measures(examples, answers, training)
        estimates = bootstrap.estimates([[one] for one in measures.values()], groups=groups)
        for metric, estimate in zip(measures, estimates, strict=True):
            by_metric[metric].append(estimate)
    p_values = {
        metric: paired_test.p_values(estimates, metric in kind.lower_is_better)
        for metric, estimates in by_metric.items()
    }
    return [
        {"file": name, "metric": metric, "value": estimates[at].value}
        | dict(zip(["ci_low", "ci_high"], estimates[at].interval(), strict=True))
        | ({"p_value": p_values[metric][at]} if len(systems) > 1 else {})
        for at, (name, _) in enumerate(systems)
        for metric, estimates in by_metric.items()
    ]


def seen_in_training(gold: Gold, training: list[Example], predictions: list[Path]) -> Iterator[str]:
    """Return a caution for `training`, and for each task in results/, that has the gold's rows.

    A run's own predictions are left alone, since with folds each is of a held-out row.
    """
    scored = list(gold.examples.values())
    found = [caution(scored, training, "--train")]
    if not all(path.resolve().is_relative_to(Path(RUNS).resolve()) for path in predictions):
        for path in sorted(Path("results/data").glob("*/train.jsonl")):
            found.append(caution(scored, Example.read_all(path), f"the task '{path.parent.name}'"))
    return filter(None, found)


def printed(rows: list[dict[str, Any]], as_json: bool, own_units: Collection[str]) -> str:
    if as_json:
        return "\n".join(json.dumps(_rounded(row), ensure_ascii=False) for row in rows)
    small = (decimals_for(row["value"]) for row in rows if row["metric"] in own_units)
    formats = ["", "", *[f".{max([2, *small])}f"] * 3, ".4f"]
    return str(tabulate(rows, "keys", floatfmt=formats, disable_numparse=[0]))


def _rounded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: round(value, max(4, decimals_for(value))) if isinstance(value, float) else value
        for key, value in row.items()
    }
