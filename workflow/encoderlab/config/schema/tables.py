"""Define the keys of a table."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from encoderlab.config.schema.fields import ANY_NUMBER, ONE_OR_MORE, Entry, Text, Texts


class TaskInTable(Entry):
    """These keys replace a table's own for one of its tasks."""

    models: Texts | None = None
    """This task's own models, with `layout: replications`."""
    recipe: Text | None = None
    """This task's own recipe."""


Layout = Literal[
    "models-down", "models-across", "tasks-across", "replications", "sizes", "tokenizers"
]


class Table(Entry):
    tasks: Annotated[list[Text], *ANY_NUMBER] = []
    """The tasks, in the printed order."""
    models: Annotated[list[Text], *ANY_NUMBER] = []
    """The models, in the printed order."""
    tokenizers: Texts | None = None
    """The rows of `layout: tokenizers`: entries of `tokenizers` or `encoders`, or Hub models."""
    corpora: Texts | None = None
    """The corpora on which those are measured, beside the dev texts of any `tasks`."""
    seq_lens: Annotated[list[Annotated[int, Field(ge=4)]], *ONE_OR_MORE] = [128]
    """How many tokens a model sees at once, without special ones. Each length gets its own runs."""
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], *ONE_OR_MORE] = [0]
    """Each model is trained once with each seed."""
    train_sizes: Annotated[list[Annotated[int, Field(ge=2)]], *ANY_NUMBER] = []
    """Numbers of training rows at which each model is trained again, for a learning curve."""
    recipe: Text | None = None
    """An entry of `recipes`, whose keys override each model's own."""
    per_task: dict[str, TaskInTable] = {}
    """The keys that differ for single tasks, as in `{mrpc: {recipe: longer}}`."""
    layout: Layout = "models-down"
    """How tasks and models are arranged."""
    show: Annotated[list[Literal["average", "parameters", "speed"]], *ANY_NUMBER] | None = None
    """What to print beside the scores. `tasks-across` has the average by default."""
    details: bool = True
    """Whether the method's details are printed below each grid."""
    split: Literal["test", "dev"] = "test"
    """The split to score. With `dev`, nothing is encoded, predicted or scored on `test`."""
    long_texts: Literal["whole", "start"] = "whole"
    """Whether a text that has one answer is read `whole`, in windows, or only at its `start`."""
    cost: bool = False
    """Whether to print the minutes that one seed took to train."""
    caption: Text | None = None
    """Your own text, which stands before the generated caption."""

    @model_validator(mode="after")
    def _has_models(self) -> Self:
        if self.layout != "tokenizers":
            self.forbid({"tokenizers", "corpora"}, "needs 'layout: tokenizers'")
            if not self.tasks:
                raise ValueError("'tasks' is missing. Name at least one")
        elif not (self.tokenizers and (self.corpora or self.tasks)):
            raise ValueError("name its 'tokenizers', and 'corpora' or 'tasks' to measure them on")
        if self.layout in ("sizes", "tokenizers"):
            unused = {"models", "per_task", "cost", "show", "details", "train_sizes"}
            self.forbid(unused, f"is of no use with 'layout: {self.layout}'")
        elif self.layout == "replications":
            unused = {"split", "cost", "show", "details"}
            self.forbid(unused, "cannot be changed with 'layout: replications'")
            if bare := [task for task in self.tasks if not self.for_task(task).models]:
                raise ValueError(
                    f"'{bare[0]}' has no model. Name one in 'models' or 'per_task.{bare[0]}.models'"
                )
        elif own := [task for task, keys in self.per_task.items() if keys.models]:
            raise ValueError(
                f"'per_task.{own[0]}.models' needs 'layout: replications', since other layouts "
                "have every model on every task. Name the models in 'models'"
            )
        elif not self.models:
            raise ValueError("'models' is missing. Name at least one")
        elif self.layout == "models-down" and "average" in self.shown:
            raise ValueError(
                "'average' needs the tasks in one grid. Set 'layout: tasks-across', or take it "
                "out of 'show'"
            )
        return self

    def for_task(self, task: str) -> Self:
        """Return the table with the models and the recipe that it has for one task."""
        own = self.per_task.get(task, TaskInTable())
        return self.model_copy(update=own.model_dump(exclude_none=True))

    @property
    def shown(self) -> Sequence[str]:
        """Return what the table shows beside its tasks' scores."""
        if self.show is None:
            return ["average"] if self.layout == "tasks-across" else []
        return self.show
