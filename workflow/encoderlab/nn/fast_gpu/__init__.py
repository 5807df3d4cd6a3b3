"""These modules are meant to speed up training on an NVIDIA GPU. One variable turns them on."""

from encoderlab.nn.fast_cpu import is_on

SWITCH = "ENCODERLAB_FAST_GPU"


def enabled() -> bool:
    """Return whether the fast paths are on. They are off by default, since no GPU has run them."""
    return is_on(SWITCH, default="0")
