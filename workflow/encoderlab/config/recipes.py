"""The recipe that one model has in one table."""

from typing import Any

from encoderlab.config.schema import CHARACTERS, Catalogue, Model, Recipe, Schedule, Table

TUNING_RATES = [1e-5, 2e-5, 5e-5]  # BamiBERT's grid, for a transformer that is tuned
HEAD_RATES = [3e-3]  # for layers that start from random weights


def resolve(catalogue: Catalogue, table: Table, model: Model) -> tuple[Schedule, list[float]]:
    """The keys that the table's recipe sets override the model's own."""
    keys: dict[str, Any] = {}
    for name in filter(None, [model.recipe, table.recipe]):
        keys |= catalogue.recipes[name].model_dump(exclude_unset=True)
    recipe = Recipe(**keys)
    tuned = not model.frozen and model.encoder not in (CHARACTERS, *catalogue.vectors)
    rates = recipe.learning_rates or (TUNING_RATES if tuned else HEAD_RATES)
    return Schedule(**recipe.model_dump(exclude={"learning_rates"})), sorted(rates)
