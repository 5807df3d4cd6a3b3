"""Simulate the loop of labelling on cached vectors, and see how often the interval is right.

The picks, the folds and the interval are the pipeline's. Ridge regression stands in for the probe.
"""

import argparse
import os
from collections.abc import Sequence
from contextlib import chdir
from statistics import fmean
from typing import Any

import numpy as np

import encoderlab
from encoderlab import kinds
from encoderlab.data.rows import PlacedExample
from encoderlab.data.splits import folds
from encoderlab.models.base import ModelConfig
from encoderlab.models.label_set import LabelSet
from encoderlab.review import picking
from encoderlab.scoring import bootstrap
from encoderlab.text.examples import Example, Input, Prediction
from labelling import TASKS, splits
from predicting import MINILM
from works import FOLDER

SIMULATIONS, POOL, ROUNDS, ROWS, FOLDS = 100, 2000, 6, 100, 5
KIND = kinds.get("classification", "accuracy")


class Ridge:
    description = ModelConfig(input="ridge")

    def __init__(self, vectors: dict[str, Any], train: Sequence[Example]) -> None:
        self._vectors, self._labels = vectors, LabelSet.of(train)
        rows = self.vectors(train)
        gold = np.eye(len(self._labels.labels))[[self._labels.encode(x)[0] for x in train]]
        self._weights = rows.T @ np.linalg.solve(rows @ rows.T + np.eye(len(rows)) / 2, gold)

    def vectors(self, inputs: Sequence[Input]) -> Any:
        return np.stack([self._vectors[one.text] for one in inputs])

    def predict(self, inputs: Sequence[Input]) -> list[Prediction]:
        return self._labels.decode_all([10 * self.vectors(inputs) @ self._weights])


def simulated(gold: dict[str, str], vectors: dict[str, Any], seed: int) -> tuple[bool, float]:
    """Tell whether the interval holds the folds' accuracy on new texts, and return its error."""
    texts = np.random.default_rng(seed).permutation(sorted(gold)).tolist()
    pool, rows = [Input(text=text) for text in texts[:POOL]], list[PlacedExample]()
    new = [Example(id=text, text=text, label=gold[text]) for text in texts[POOL:][:2000]]
    for _ in range(ROUNDS):
        model: Any = Ridge(vectors, [row for row in rows if row.picked] or new[:9])
        judge = picking.Judge(model if rows else None, bool(rows), model.vectors)
        for offer in picking.choose(pool, ROWS, seed, judge):
            text, picked = offer.text.text, not offer.is_random
            rows.append(PlacedExample(id=text, text=text, label=gold[text], picked=picked))
        taken = {row.text for row in rows}
        pool = [one for one in pool if one.text not in taken]
    places = list(zip(rows, folds.assign(rows, FOLDS, split_twins=False), strict=True))
    tested, found, truths = list[Example](), list[Prediction](), []
    for fold in range(1, FOLDS + 1):
        model = Ridge(vectors, [row for row, own in places if own.split_in(fold) == "train"])
        tested += (test := [row for row, own in places if own.split_in(fold) == "test"])
        found += model.predict(test)
        truths.append(KIND.score(new, model.predict(new))["accuracy"])
    [estimate] = bootstrap.estimates([[KIND.measures(tested, found)["accuracy"]]])
    low, high = estimate.interval()
    return low <= fmean(truths) <= high, estimate.value - fmean(truths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mirror", type=os.path.abspath, default="data/raw")
    mirror = parser.parse_args().mirror
    (FOLDER / "coverage").mkdir(parents=True, exist_ok=True)
    for task in TASKS:
        with chdir(FOLDER / "coverage"):
            gold, _ = splits(task, mirror)
        vectors = dict(zip(gold, encoderlab.encode([*gold], MINILM["encoder"]), strict=True))
        covers, errors = zip(
            *(simulated(gold, vectors, x) for x in range(SIMULATIONS)), strict=True
        )
        print(
            f"{task}: {sum(covers)} of {SIMULATIONS} cover; mean error {fmean(errors):+.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
