"""The method that fits each kind's own baseline. It runs on the CPU, whatever the device."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from encoderlab import kinds
from encoderlab.config.schema import Catalogue, Model
from encoderlab.kinds.base import Kind
from encoderlab.methods.base import Method
from encoderlab.models.base import DevChoices, FittedModel
from encoderlab.models.trial_settings import TrialSettings
from encoderlab.text.examples import Example


class BaselineMethod(Method):
    def settings(self, kind: Kind, model: Model) -> dict[str, Any]:
        return kind.baseline_settings

    def source(self, model: Model, catalogue: Catalogue, kinds: Sequence[Kind]) -> str:
        return ", or ".join(dict.fromkeys(kind.baseline_title for kind in kinds))

    def fit(
        self, kind: Kind, train: Sequence[Example], dev: Sequence[Example], settings: TrialSettings
    ) -> FittedModel:
        own = settings.model_extra or {}
        return kind.baseline().fit(train, dev, settings.reading, settings.seed, **own)

    def refit(
        self, kind: Kind, examples: Sequence[Example], choices: DevChoices, settings: TrialSettings
    ) -> FittedModel:
        """Fit with one row standing in for dev, whose choices are then replaced."""
        given = {name: choices[name] for name in getattr(kind.baseline(), "FITS_WITH", ())}
        model: Any = self.fit(kind, examples, examples[:1], settings.model_copy(update=given))
        model.description = model.description.with_choices(choices)
        return model  # type: ignore[no-any-return]

    def load(
        self, stored: dict[str, Any], folder: Path, project: Path, device: str | None
    ) -> FittedModel | None:
        for kind in map(kinds.get, kinds.KINDS):
            if kind.baseline_input == stored["input"]:
                return kind.baseline().load(stored, folder)
        return None
