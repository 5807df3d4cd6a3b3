"""The method for a system that ran elsewhere, of which only its answers on test are known."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from encoderlab.config.schema import Catalogue, Model, Table
from encoderlab.errors import InputError
from encoderlab.files import WILDCARD
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Method
from encoderlab.models.base import FittedModel
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.text.examples import Example

TASK, SEED = "{task}", "{seed}"  # in the path of its answers


def answer_paths(model: Model, table: Table, task: str) -> dict[int, str]:
    """Return the path of each seed's answers. A path without a seed is one run, called seed 0."""
    path = str(model.files)
    seeds = sorted(table.seeds) if SEED in path else [0]
    return {seed: path.replace(SEED, str(seed)).replace(TASK, task) for seed in seeds}


class Predictions(Method):
    runs_elsewhere = True

    def check(self, model: Model, catalogue: Catalogue) -> None:
        super().check(model, catalogue)
        if not model.files:
            raise ValueError(f"'files' is missing. Name the answers, as in answers/{TASK}.csv")
        if others := [x for x in WILDCARD.findall(model.files) if x not in (TASK, SEED)]:
            raise ValueError(
                f"'files' has {others[0]}, but names one file for each test. Use only {TASK} "
                f"and {SEED}"
            )

    def table_mistakes(self, model: Model, table: Table, tasks: Sequence[str]) -> Iterator[str]:
        if table.split != "test":
            yield "ran elsewhere and has no answers on dev. Take it out, or set 'split: test'"
        elif len(tasks) > 1 and TASK not in str(model.files):
            yield f"has one file for {', '.join(tasks)}. Put {TASK} into its 'files'"

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        runs = "for each seed" if SEED in str(model.files) else "once"
        return f"ran elsewhere ({runs}), and only its test answers are scored here"

    def fit(
        self, kind: Kind, train: Sequence[Example], dev: Sequence[Example], settings: TrialSettings
    ) -> FittedModel:
        raise InputError(
            "'method: predictions' has nothing to train. Grade its file with `encoderlab score`."
        )

    def load(
        self, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        return None
