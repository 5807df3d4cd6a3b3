"""How a model trained, in the words of a caption."""

from encoderlab import kinds, methods
from encoderlab.config import recipes
from encoderlab.config.schema import Catalogue, Model, Table
from encoderlab.text.wording import counted


def recipe(catalogue: Catalogue, table: Table, model: Model) -> str | None:
    if not methods.get(methods.name_of(model)).has_recipe:
        return None
    schedule, rates = recipes.resolve(catalogue, table, model)
    listed = ", ".join(f"{rate:g}" for rate in rates)
    parts = [
        counted(schedule.epochs, "epoch"),
        f"batch {schedule.batch_size}",
        f"learning rate {listed}" if len(rates) == 1 else f"learning rate among {listed}",
    ]
    if schedule.patience:
        parts[0] = f"at most {parts[0]} (patience {schedule.patience})"
    if schedule.overflow == "truncate":
        parts.append("text past the length cut off and its spans counted as missed")
    return ", ".join(parts)


def source(catalogue: Catalogue, table: Table, model: Model) -> str:
    used = {catalogue.tasks[task].kind for task in table.tasks}
    in_order = [kinds.get(name) for name in kinds.KINDS if name in used]
    return methods.get(methods.name_of(model)).source(model, catalogue, in_order)
