"""These modules speed up training and prediction on a CPU. One variable turns them all off."""

import os

from encoderlab.errors import InputError

SWITCH = "ENCODERLAB_FAST_CPU"


def enabled() -> bool:
    """Return whether the fast paths are on, as they are by default."""
    return is_on(SWITCH)


def is_on(switch: str) -> bool:
    value = os.environ.get(switch) or "1"
    if value not in ("0", "1"):
        raise InputError(f"{switch} is '{value}'. Set it to 0 to turn the fast paths off, or to 1.")
    return value == "1"
