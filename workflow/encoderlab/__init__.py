"""From raw text to a comparison table of text encoders."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from encoderlab.predicting import Predictor

__version__ = "0.1.0"


def load(run: str | PathLike[str]) -> "Predictor":
    """The best seed on dev of `run`, a folder that a table's CSV names."""
    from encoderlab.predicting import Predictor

    return Predictor(Path(run))
