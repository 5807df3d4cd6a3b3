"""Run independent forward passes side by side, each in its own thread.

Threads that share one small matrix product wait for each other. With a pass each, they do not.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from encoderlab.nn.devices import Device

MOST_PASSES = 8  # at a time, since each holds its own activations

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(
    device: Device, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map a function over items in threads. It must set no_grad or autocast itself.

    Each call's thread count is independent of the number of items, since it affects rounding.
    """
    threads, main = torch.get_num_threads(), threading.main_thread()
    # A program with threads of its own shares torch's count among them, and may be exiting.
    is_main = threading.current_thread() is main and main.is_alive()
    if threads == 1 or not device.uses_fast_cpu or not is_main:
        yield from map(function, items)
        return
    each = math.ceil(threads / MOST_PASSES)
    pool = ThreadPoolExecutor(threads // each, initializer=torch.set_num_threads, initargs=(each,))
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
