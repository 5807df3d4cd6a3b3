"""From raw text to a comparison table of text encoders."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from encoderlab.inference.predictor import Predictor

__version__ = "0.3.0"


def load(
    run: str | PathLike[str],
    task: str | None = None,
    model: str | None = None,
    device: str | None = None,
) -> "Predictor":
    """The best seed on dev of a run, an exported folder, or the best model on dev of a table.

    `task` and `model` choose among a table's. `device` is `cpu`, `cuda`, `cuda:1` or `mps`;
    without one, the model runs on a GPU if there is one.
    """
    from encoderlab.inference.predictor import Predictor

    return Predictor(Path(run), task, model, device)
