"""The method that combines the models of other entries, and trains nothing itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from encoderlab import kinds, methods
from encoderlab.config.schema import Catalogue, Model, Table
from encoderlab.errors import InputError
from encoderlab.kinds.base import Kind, Misfit
from encoderlab.methods.base import Method
from encoderlab.models.base import FittedModel
from encoderlab.models.ensemble.config import INPUT, EnsembleConfig
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.text.examples import Example


class EnsembleMethod(Method):
    combines = True

    def check(self, model: Model, catalogue: Catalogue) -> None:
        super().check(model, catalogue)
        if len(model.of or []) < 2:
            raise ValueError("an ensemble needs two or more models. Name them, as in 'of: [a, b]'")
        for name, member in catalogue.models.items():
            if name not in (model.of or []):
                continue
            method = methods.get(methods.name_of(member))
            if method.combines:
                raise ValueError(f"'{name}' is an ensemble itself. Name its members in 'of'")
            if method.runs_elsewhere:
                raise ValueError(
                    f"'{name}' ran elsewhere, and has no answers on dev. Take it out of 'of'"
                )

    def misfits(self, model: Model, kind: Kind) -> Iterator[Misfit]:
        if not kind.voting():
            yield "members whose answers its kind of task cannot combine", "of its own"

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        titles = ", ".join(catalogue.models[name].title or name for name in model.of or [])
        return f"an ensemble of {titles}, with members and weights chosen on dev"

    def recipe(self, model: Model, catalogue: Catalogue, table: Table) -> str | None:
        """Describe the members that have no row of their own."""
        tasks = [catalogue.tasks[name] for name in table.tasks if name in catalogue.tasks]
        used, titles = [kinds.get(task.kind) for task in tasks], defaultdict(list)
        for name in (name for name in model.of or [] if name not in table.models):
            method = methods.get(methods.name_of(member := catalogue.models[name]))
            facts = method.source(member, catalogue, used), method.recipe(member, catalogue, table)
            titles[", ".join(filter(None, facts))].append(member.title or name)
        return " and ".join(f"{' / '.join(own)} ({x})" for x, own in titles.items()) or None

    def fit(
        self, kind: Kind, train: Sequence[Example], dev: Sequence[Example], settings: TrialSettings
    ) -> FittedModel:
        raise InputError("An ensemble needs its members' runs. Use the pipeline for it.")

    def load(
        self, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        if stored["input"] != INPUT:
            return None
        from encoderlab.methods.ensemble.model import Ensemble

        config = EnsembleConfig(**stored)
        members = [methods.load_model(folder / x, project, device) for x in config.folders.values()]
        return Ensemble(config, members)
