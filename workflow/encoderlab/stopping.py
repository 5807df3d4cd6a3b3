"""Turn SIGTERM and Ctrl-C into an exception, so that a process can save or tidy up first."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class Stopped(BaseException):
    """The job was asked to stop. As a BaseException, it passes a library's `except Exception`."""


@dataclass
class _Request:
    made: bool = False
    deferrals: int = 0


_request = _Request()


def install_signal_handlers() -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: request())


@contextmanager
def exiting_cleanly() -> Iterator[None]:
    """Unwind a command on SIGTERM or a closed terminal, which deletes its scratch files."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    fatal = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:  # One that is ignored, as under nohup, stays so.
        signal.signal(number, lambda *_: request())
    try:
        yield
    except Stopped:
        sys.exit(128 + signal.SIGTERM)
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def request() -> None:
    """Ask to stop. Repeats are ignored: SLURM signals twice, which would interrupt the saving."""
    if not _request.made:
        _request.made = True
        _raise_if_requested()


def clear_request() -> None:
    """Clear a handled request to stop, so that the process can go on to other work."""
    _request.made = False


def requested() -> bool:
    return _request.made


@contextmanager
def deferred() -> Iterator[None]:
    """Delay any request to stop until the block ends, so that a change of state is atomic."""
    _request.deferrals += 1
    try:
        yield
    finally:
        _request.deferrals -= 1
    _raise_if_requested()


def _raise_if_requested() -> None:
    if _request.made and not _request.deferrals:
        raise Stopped
