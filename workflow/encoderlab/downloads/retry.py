"""Retry downloads that fail with a transient error."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TypeVar

import requests
import tenacity
import urllib3
from huggingface_hub.utils import httpx, parse_ratelimit_headers  # type: ignore[attr-defined]

from encoderlab.errors import causes, first_line
from encoderlab.progress import say

MOST_ATTEMPTS = 6
MOST_SECONDS_WAITED = 600  # in total; the Hub's rate limits last up to 300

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
_UNREACHED = (httpx.ConnectError, httpx.ConnectTimeout, requests.ConnectionError)

Result = TypeVar("Result")


def with_retries(subject: object, download: Callable[[], Result]) -> Result:
    """Return what `download` returns, or raise its last error. Messages name `subject`."""
    return _policy(subject)(download)


def stream_with_retries(subject: object, start: Callable[[], Iterator[Result]]) -> Iterator[Result]:
    """Yield a stream's items, and retry each item up to the full number of attempts.

    After a failure, `start` must return a stream that continues after the last item yielded.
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
        retry=_is_transient, wait=_pause, stop=_should_give_up, before_sleep=announce, reraise=True
    )


def _is_transient(state: tenacity.RetryCallState) -> bool:
    """Return whether to retry. An unreachable server is retried only if it was reached before."""
    if (response := _response(state)) is not None:
        return response.status_code in _BUSY
    transient = _DROPPED + _UNREACHED if state.attempt_number > 1 else _DROPPED
    return any(isinstance(error, transient) for error in _errors(state))


def _pause(state: tenacity.RetryCallState) -> float:
    """Return the seconds to wait: exponential backoff, or longer if the server asks for it."""
    pauses = [2.0**state.attempt_number]
    if (response := _response(state)) is not None:
        with suppress(urllib3.exceptions.InvalidHeader):
            retry_after = response.headers.get("Retry-After", "")
            pauses.append(urllib3.Retry().parse_retry_after(retry_after))
        if (limit := parse_ratelimit_headers(response.headers)) and not limit.remaining:
            pauses.append(limit.reset_in_seconds)
    return max(pauses)


def _should_give_up(state: tenacity.RetryCallState) -> bool:
    waited = state.idle_for + state.upcoming_sleep
    return state.attempt_number >= MOST_ATTEMPTS or waited > MOST_SECONDS_WAITED


def _errors(state: tenacity.RetryCallState) -> list[Exception]:
    return causes(state.outcome.exception() if state.outcome else None)


def _response(state: tenacity.RetryCallState) -> "httpx.Response | requests.Response | None":
    responses = (getattr(error, "response", None) for error in _errors(state))
    return next((response for response in responses if response is not None), None)
