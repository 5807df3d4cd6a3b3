"""`encoderlab score` scores any system's predictions, with confidence intervals."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from tabulate import tabulate

from encoderlab.data import dependence
from encoderlab.grading.gold import Gold
from encoderlab.grading.predictions import PredictionFile
from encoderlab.io.data_file import DataFile
from encoderlab.scoring import bootstrap, paired_test
from encoderlab.text.wording import decimals_for


def score_files(
    gold: Gold, predictions: list[DataFile], column: str | None, train: Gold | None, key: str | None
) -> list[dict[str, Any]]:
    """Return a row for each file and metric. Several files are tested against the best of them."""
    training = list(train.examples.values()) if train else []
    trained = set(dependence.texts_of(training))
    by_metric: defaultdict[str, list[bootstrap.Estimate]] = defaultdict(list)
    groups = None
    for file in predictions:
        pairs = PredictionFile(gold, file, column, key, train).pairs()
        examples, predicted = zip(*pairs, strict=True)
        measures = gold.kind.measures(examples, predicted, training)
        groups = groups or dependence.for_resampling(examples, trained).firsts
        estimates = bootstrap.estimates([[one] for one in measures.values()], groups=groups)
        for metric, estimate in zip(measures, estimates, strict=True):
            by_metric[metric].append(estimate)
    p_values = {
        metric: paired_test.p_values(estimates, metric in gold.kind.lower_is_better)
        for metric, estimates in by_metric.items()
    }
    return [
        {"file": str(file), "metric": metric, "value": estimates[at].value}
        | dict(zip(["ci_low", "ci_high"], estimates[at].interval(), strict=True))
        | ({"p_value": p_values[metric][at]} if len(predictions) > 1 else {})
        for at, file in enumerate(predictions)
        for metric, estimates in by_metric.items()
    ]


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
