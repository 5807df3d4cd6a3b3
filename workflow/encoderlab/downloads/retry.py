"""Trying a download again after a failure that may pass."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import requests
import tenacity
import urllib3
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]

from encoderlab.errors import first_line
from encoderlab.progress import say

MOST_ATTEMPTS = 6
MOST_SECONDS_WAITED = 600  # between all attempts together; the Hub's rate limits last up to 300

_BUSY = {408, 429, *range(500, 600)}
_DROPPED = (
    ConnectionResetError,
    ssl.SSLEOFError,
    httpx.ReadError,
    httpx.ReadTimeout,
    httpx.RemoteProtocolError,
    httpx.WriteError,
    urllib3.exceptions.ProtocolError,
    urllib3.exceptions.ReadTimeoutError,
)
_UNREACHED = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    requests.ConnectionError,
)

Result = TypeVar("Result")


def retried(subject: object, download: Callable[[], Result]) -> Result:
    """Return what `download` returns, or raise its last error. Messages name `subject`."""
    return _policy(subject)(download)


def resumed(subject: object, start: Callable[[], Iterator[Result]]) -> Iterator[Result]:
    """Yield a stream's items, with a full allowance of attempts for each.

    After a failure, `start` must return a stream that goes on after the last item yielded.
    """
    stream = start()
    while True:
        for attempt in _policy(subject):
            with attempt:
                if attempt.retry_state.attempt_number > 1:
                    stream = start()
                item = next(stream, None)
        if item is None:
            return
        yield item


def _policy(subject: object) -> tenacity.Retrying:
    def announce(state: tenacity.RetryCallState) -> None:
        say(
            f"{subject}: the download failed ({first_line(_errors(state)[0])}). Retrying in "
            f"{state.upcoming_sleep:.0f} s, attempt {state.attempt_number + 1} of {MOST_ATTEMPTS}."
        )

    return tenacity.Retrying(
        retry=_may_pass, wait=_pause, stop=_is_spent, before_sleep=announce, reraise=True
    )


def _may_pass(state: tenacity.RetryCallState) -> bool:
    """A server that is out of reach is waited for only if an earlier attempt reached it."""
    errors = _errors(state)
    if (response := _response(errors)) is not None:
        return response.status_code in _BUSY
    passing = _DROPPED + _UNREACHED if state.attempt_number > 1 else _DROPPED
    return any(isinstance(error, passing) for error in errors)


def _pause(state: tenacity.RetryCallState) -> float:
    """The pauses double, unless the server asks for a longer one."""
    pauses = [2.0**state.attempt_number]
    if (response := _response(_errors(state))) is not None:
        with suppress(urllib3.exceptions.InvalidHeader):
            pauses.append(
                urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", ""))
            )
        if (limit := parse_ratelimit_headers(response.headers)) and not limit.remaining:
            pauses.append(limit.reset_in_seconds)
    return max(pauses)


def _is_spent(state: tenacity.RetryCallState) -> bool:
    waited = state.idle_for + state.upcoming_sleep
    return state.attempt_number >= MOST_ATTEMPTS or waited > MOST_SECONDS_WAITED


def _errors(state: tenacity.RetryCallState) -> list[BaseException]:
    """Return the last attempt's error and its causes, since each library wraps those below it."""
    errors: list[BaseException] = []
    error = state.outcome.exception() if state.outcome else None
    while isinstance(error, Exception) and error not in errors:
        errors.append(error)
        error = error.__cause__ or error.__context__
    return errors


def _response(errors: list[BaseException]) -> "httpx.Response | requests.Response | None":
    refusals = (getattr(error, "response", None) for error in errors)
    return next((response for response in refusals if response is not None), None)
