"""Fit a model for each fold and answer its test rows, then fit one on all rows."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from encoderlab import methods, stopping
from encoderlab.data.splits.folds import splits_of
from encoderlab.kinds.base import Kind
from encoderlab.methods.fitting import Examples, Fitted, Part
from encoderlab.progress import Progress
from encoderlab.runs.results import FOLD_RESULTS, FoldResult
from encoderlab.text.examples import SavedPrediction

FitPart = Callable[[Part], Fitted]


def cross_validate(
    fit: FitPart, kind: Kind, rows: Examples, dev: Examples, folds: Path, folder: Path, name: str
) -> Fitted:
    """Fit each fold and then all rows, and leave the folds' results in `folder`."""
    every, results = splits_of(list(rows), folds), []
    saved = [folder / f"fold{number}.json" for number in range(1, len(every) + 1)]
    progress = Progress(name, len(every) + 1)
    for number, (splits, path) in enumerate(zip(every, saved, strict=True), 1):
        part = Part(splits["train"], splits["dev"], f", fold {number} of {len(every)}", number - 1)
        results.append(_fit_fold(fit, part, splits["test"], path))
        progress.done += 1
        progress.show(f"fold {number} is tested")
    fitted = _fit_all_rows(fit, kind, rows, dev, results)
    FoldResult.write_all(folder / FOLD_RESULTS, results)
    for path in saved:
        path.unlink()
    return fitted


def _fit_fold(fit: FitPart, part: Part, tested: Examples, saved: Path) -> FoldResult:
    """Return a fold's result, which is kept at `saved`, so that a stopped job goes on from it."""
    if saved.is_file():
        return FoldResult.read(saved)
    started, fitted = time.monotonic(), fit(part)
    predictions = list(methods.predict_in_chunks(fitted.model, tested)) if fitted.model else []
    result = FoldResult(
        outcome=fitted.outcome,
        choices=fitted.choices,
        dev=fitted.dev_predictions,
        test=list(map(SavedPrediction.of, tested, predictions)),
        truncated=sum(prediction.truncated for prediction in predictions),
        seconds=time.monotonic() - started,
    )
    with stopping.deferred():
        result.write(saved)
    return result


def _fit_all_rows(
    fit: FitPart, kind: Kind, rows: Examples, dev: Examples, folds: Sequence[FoldResult]
) -> Fitted:
    """Fit the model that predicts, with the median of what the folds chose on their dev rows.

    Its dev scores and predictions are the folds'. `dev` holds the dev rows of them all.
    """
    if any(fold.outcome.diverged for fold in folds):
        lost = folds[0].outcome.model_copy(update={"diverged": True, "dev": {}, "epochs": []})
        return Fitted(None, lost, [], {}, sum(fold.seconds for fold in folds))
    keys = {key for fold in folds for key in fold.choices}
    chosen = {
        x: median(fold.choices[x] for fold in folds if x in fold.choices) for x in sorted(keys)
    }
    fitted = fit(Part(rows, [], ", all rows", choices=chosen))
    by_id = {prediction.id: prediction for fold in folds for prediction in fold.dev}
    predictions = [by_id[example.id] for example in dev]
    scores = {"dev": kind.score(dev, predictions), "folds": [fold.outcome.dev for fold in folds]}
    return fitted._replace(
        outcome=fitted.outcome.model_copy(update={} if fitted.outcome.diverged else scores),
        dev_predictions=predictions,
        seconds=(fitted.seconds or 0) + sum(fold.seconds for fold in folds),
    )
