"""The threshold for accepting answers unread keeps its promise, and is given where it can be."""

import random
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from encoderlab.report.advice import acceptance
from encoderlab.scoring.threshold import Thresholds
from support import jsonl

RANKS = (np.arange(1000) + 0.5) / 1000  # of equally likely kinds of text, from the surest


def population(shape, accuracy):
    """The confidence and the chance of an error for each kind of text."""
    rate = 1 - accuracy
    rising = 0.9 * RANKS ** (0.9 / rate - 1)
    return {
        "calibrated": (np.round(1 - rising, 4), rising),
        "tied": (np.round(1 - rising, 1), rising),
        "overconfident": (1 - RANKS / 100, 0.6 * rate + 0.4 * rising),
        "uninformative": (1 - RANKS / 2, np.full_like(RANKS, rate)),
        "surest are wrong": (1 - RANKS / 2, np.where(RANKS < 0.05, 3 * rate, 0.85 * rising)),
    }[shape]


def simulated(shape, accuracy, sizes, runs=200, tell_groups=True):
    """The shares of runs that get a threshold, and that get one below 95% in the population."""
    rng, (confidences, errors) = np.random.default_rng(0), population(shape, accuracy)
    groups, given, missed = np.repeat(np.arange(len(sizes)), sizes), 0, 0
    for _ in range(runs):
        texts = rng.integers(len(RANKS), size=len(sizes))
        are_right = rng.random(len(sizes)) >= errors[texts]
        told = groups if tell_groups else np.arange(len(groups))
        found = Thresholds.of(confidences[texts][groups], are_right[groups], told).lowest(0.95, 0.1)
        if found is not None:
            given += 1
            missed += errors[confidences >= found].mean() > 0.05
    return given / runs, missed / runs


SHAPES = ["calibrated", "tied", "overconfident", "uninformative", "surest are wrong"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rows", [50, 300, 3000])
def test_at_most_one_run_in_ten_gets_a_threshold_that_misses(shape, rows):
    for accuracy in (0.7, 0.9, 0.945):
        assert simulated(shape, accuracy, [1] * rows)[1] <= 0.1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_of_97_percent_gets_a_threshold_from_a_thousand_rows(shape):
    assert simulated(shape, 0.97, [1] * 1000)[0] >= 0.9


@pytest.mark.parametrize("sizes", [[8] * 300, [50] * 60, [1] * 500 + [8] * 60 + [50] * 10])
def test_rows_that_err_together_count_once(sizes):
    assert simulated("uninformative", 0.945, sizes)[1] <= 0.1
    assert simulated("uninformative", 0.945, sizes, tell_groups=False)[1] > 0.15


@pytest.mark.parametrize("count", [44, 45, 76, 77, 300, 1000])
@pytest.mark.parametrize("size", [1, 8])
def test_with_one_confidence_it_is_the_exact_binomial_test(count, size):
    for errors in range(count // 15):
        groups = np.arange(count * size) % count
        found = Thresholds.of([0.9] * len(groups), groups >= errors, groups).lowest(0.95, 0.1)
        p_value = stats.binomtest(errors, count, 0.05, alternative="less").pvalue
        assert found == (0.9 if p_value <= 0.1 else None)


def test_a_few_sure_errors_do_not_hide_a_lower_threshold():
    confidences, are_right = np.linspace(1, 0.5, 1000), np.arange(1000) >= 10
    assert Thresholds.of(confidences, are_right, range(1000)).lowest(0.95, 0.1) == 0.5


def test_without_a_threshold_it_says_what_would_help():
    def verdict(hundreds, errors):
        are_right = ([False] * errors + [True] * (100 - errors)) * hundreds
        return acceptance.verdict([0.9] * len(are_right), are_right, range(len(are_right)))

    more = int(re.search(r"about (\d+) more", verdict(1, 3))[1])
    assert 100 < more <= 200
    assert "too few" in verdict(2, 3)
    assert "from a confidence of 0.9, which takes 100% of the 300 test rows" in verdict(3, 3)
    assert "too few to tell" in verdict(1, 6)
    assert "more rows is unlikely to help" in verdict(1, 10)
    assert "more rows is unlikely to help" in verdict(20, 6)


def topics(count, seed, noise=0.0):
    rng = random.Random(seed)
    return [
        {
            "text": " ".join(f"t{at % 2}w{n}" for n in rng.sample(range(30), 6)),
            "label": ["billing", "login"][(at + (rng.random() < noise)) % 2],
        }
        for at in range(count)
    ]


def advice(project, **files):
    names = {key: project.write(f"{key}.jsonl", rows).name for key, rows in files.items()}
    project.task(kind="classification", language="en", **names)
    run = project.set(tables={"x": {"tasks": "t", "models": ["baseline"]}}).table()[0]["run"]
    page = Path("results/tables/x.html").read_text(encoding="utf-8")
    return re.search(r"accept unread\?</dt>\s*<dd>(.*?)</dd>", page)[1], run


def test_the_rows_that_chose_the_model_do_not_vouch_for_it(project):
    text, _ = advice(project, train=topics(100, 0), dev=topics(200, 1), test=topics(200, 2, 0.3))
    assert text.startswith("Read them all: on the 200 test rows")


def test_with_folds_every_row_is_evidence(project):
    text, run = advice(project.task(folds=5), files=topics(60, 0))
    known = [x["confidence"] for x in jsonl(f"{run}/seed0/predictions.jsonl") if x["familiar"]]
    assert 55 < len(known) < 60
    assert f"from a confidence of {min(known):g} if they are `familiar`" in text
    assert f"which takes {len(known) / 60:.0%} of the 60 labelled rows" in text
    assert "only for texts like the labelled ones" in text


def test_with_folds_the_risk_is_shared_among_the_models_that_the_rows_chose_from(project):
    project.set(models={"twin": {"method": "baseline"}})
    advice(project.task(folds=5), files=topics(50, 0))  # 0.95 ** 50 is between 5% and 10%.
    assert "Accept answers unread" in Path("results/tables/x.html").read_text(encoding="utf-8")
    project.set(tables={"x": {"models": ["baseline", "twin"]}}).table()
    assert "are too few" in Path("results/tables/x.html").read_text(encoding="utf-8")
