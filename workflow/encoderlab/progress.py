"""Report progress in whole lines, which stay readable in logs and beside other jobs' output."""

import sys
import time

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Progress:
    """A progress meter prints the percentage done, and the time left at its average speed."""

    def __init__(self, title: str, total: int, done: int = 0) -> None:
        self.title, self.total = title, total
        self.done = self.done_before = done
        self.started = self.shown = time.monotonic()

    def advance(self, amount: int) -> None:
        self.done += amount
        if time.monotonic() - self.shown >= SECONDS_BETWEEN_LINES:
            self.show()

    def show(self, note: str = "") -> None:
        self.shown = time.monotonic()
        meter = tqdm.format_meter(
            self.done,
            self.total,
            self.shown - self.started,
            initial=self.done_before,
            bar_format="{percentage:.0f}%, {elapsed} spent, {remaining} left",
        )
        say(f"{self.title}: {meter}" + (f"; {note}" if note else ""))
