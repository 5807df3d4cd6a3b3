"""From raw text to a comparison table of text encoders.

The public names are `load`, `read`, `train` and `score`, and the methods of a model. They import
the rest of the package only when they are called, so that every job starts quickly.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from encoderlab.api import load, read, score, train

__version__ = "0.4.0"
__all__ = ["load", "read", "score", "train"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'encoderlab' has no attribute '{name}'")
    return resolve_name(f"encoderlab.api:{name}")
