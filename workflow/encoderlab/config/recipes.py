"""Work out the training recipe that one model has in one table."""

from typing import Any

from encoderlab.config.schema import Catalogue, Model, Recipe, Schedule, Table

TUNING_RATES = [1e-5, 2e-5, 5e-5]  # BamiBERT's grid, for a transformer that is tuned
HEAD_RATES = [3e-3]  # for layers that start from random weights


def resolve(catalogue: Catalogue, table: Table, model: Model) -> tuple[Schedule, list[float]]:
    """Return the schedule and the learning rates. The table's recipe overrides the model's."""
    keys: dict[str, Any] = {}
    for name in filter(None, [model.recipe, table.recipe]):
        keys |= catalogue.recipes[name].model_dump(exclude_unset=True)
    input_type = catalogue.input_type(model)
    if input_type == "characters":  # It has no length to truncate at.
        keys["overflow"] = "windows"
    recipe = Recipe(**keys)
    tuned = input_type == "transformer" and not model.frozen
    rates = recipe.learning_rates or (TUNING_RATES if tuned else HEAD_RATES)
    return Schedule(**recipe.model_dump(exclude={"learning_rates"})), sorted(rates)
