"""These modules speed up training on an NVIDIA GPU. One variable turns them all off."""

from encoderlab.nn.fast_cpu import is_on

SWITCH = "ENCODERLAB_FAST_GPU"


def enabled() -> bool:
    return is_on(SWITCH)
