"""Independent passes on a CPU, side by side.

Threads that share one small matrix product wait for each other. With a pass each, they do not.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from encoderlab.models import devices

MOST_PASSES = 8  # at a time, since each holds its own activations

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. The function must enter torch's modes itself: each thread has its own."""
    threads = torch.get_num_threads()
    most = min(MOST_PASSES, len(items)) if devices.device().type == "cpu" else 1
    workers = max((count for count in range(1, most + 1) if threads % count == 0), default=1)
    if workers == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(
        workers, initializer=torch.set_num_threads, initargs=(threads // workers,)
    )
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
