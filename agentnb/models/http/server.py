"""The one HTTP layer: post a body, retry what is worth retrying, and let no key out.

It knows no protocol. A model supplies the path, the body and a function that reads a response,
whatever its status.
"""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field

import httpx
import tenacity

from agentnb.models.http.clients import keep_alive, lease
from agentnb.models.http.endpoint import Endpoint
from agentnb.models.http.failures import ReportedError, network_error
from agentnb.models.http.live_text import LiveText
from agentnb.models.http.masking import masked_error, masked_reply
from agentnb.records.errors import ModelError
from agentnb.records.messages import Message
from agentnb.records.redaction.logs import private_urls

OnText = Callable[[str], None]
ReadResponse = Callable[[httpx.Response, OnText], Awaitable[Message]]

CONNECT_TIMEOUT_S = 10.0
MAX_WAIT_S = 120.0  # asked to wait longer, a notebook is better off being told

_HEADERS = {"content-type": "application/json", "user-agent": "agentnb"}
_backoff = tenacity.wait_exponential(0.5, max=8) + tenacity.wait_random(0, 0.25)


@dataclass(frozen=True, slots=True)
class _Failure:
    """A failed attempt. It is returned, not raised, so that no unmasked exception is chained."""

    error: ModelError
    text_shown: bool

    @property
    def wait(self) -> float | None:
        return self.error.wait if isinstance(self.error, ReportedError) else None

    @property
    def worth_retrying(self) -> bool:
        # A second attempt would show its text after the first one's.
        return self.error.retryable and not self.text_shown and (self.wait or 0) <= MAX_WAIT_S


@dataclass(frozen=True, slots=True)
class Server:
    """One path on one endpoint. It holds no connections, so any loop or thread may use it."""

    endpoint: Endpoint
    path: str
    transport: httpx.AsyncBaseTransport | None = field(repr=False)
    timeout: float | None
    max_retries: int
    sleep: Callable[[float], Awaitable[None]]

    def __post_init__(self) -> None:
        if not isinstance(self.transport, httpx.AsyncBaseTransport | None):
            raise TypeError("transport must be an async httpx transport.")
        is_seconds = isinstance(self.timeout, int | float) and self.timeout > 0
        if not (is_seconds or self.timeout is None):
            raise ValueError(f"timeout is {self.timeout!r}. Give seconds above 0, or None.")
        if not (isinstance(self.max_retries, int) and self.max_retries >= 0):
            raise ValueError(f"max_retries is {self.max_retries!r}. Give a whole number from 0.")

    async def post(self, body: bytes, read: ReadResponse, on_text: OnText | None) -> Message:
        """Post a body, with retries, and return what `read` makes of the response, masked."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(_is_worth_retrying),
            stop=tenacity.stop_after_attempt(1 + self.max_retries),
            wait=_next_wait,
            sleep=self.sleep,
            retry_error_callback=_last_outcome,
        )
        with private_urls():
            outcome: Message | _Failure = await retrying(self._attempt, body, read, on_text)
        if isinstance(outcome, _Failure):
            raise self._masked_error(outcome)
        return outcome

    async def _attempt(
        self, body: bytes, read: ReadResponse, on_text: OnText | None
    ) -> Message | _Failure:
        text = LiveText(self.endpoint.redactor, on_text)
        try:
            async with (
                lease(self.transport) as client,
                aclosing(await client.send(self._request(body), stream=True)) as response,
            ):
                reply = await read(response, text.write)
        except httpx.RequestError as error:
            return _Failure(network_error(error), text.shown)
        except ModelError as error:
            return _Failure(error, text.shown)
        text.finish()
        return masked_reply(reply, self.endpoint.redactor)

    def _request(self, body: bytes) -> httpx.Request:
        # Not client.build_request, which would add cookies from other models' requests.
        connect = min(self.timeout or CONNECT_TIMEOUT_S, CONNECT_TIMEOUT_S)
        timeout = httpx.Timeout(self.timeout, connect=connect)
        return httpx.Request(
            "POST",
            self.endpoint.url(self.path),
            headers={**_HEADERS, **self.endpoint.headers},
            content=body,
            extensions={"timeout": timeout.as_dict(), "trace": keep_alive},
        )

    def _masked_error(self, failure: _Failure) -> ModelError:
        wait = f"; retry after {failure.wait:.0f} s" if failure.wait else ""
        source = f"{self.endpoint.base_url}{self.path}{wait}"
        return masked_error(failure.error, self.endpoint.redactor, source)


def _is_worth_retrying(outcome: Message | _Failure) -> bool:
    return isinstance(outcome, _Failure) and outcome.worth_retrying


def _last_outcome(state: tenacity.RetryCallState) -> _Failure:
    assert state.outcome is not None
    failure: _Failure = state.outcome.result()
    return failure


def _next_wait(state: tenacity.RetryCallState) -> float:
    return _last_outcome(state).wait or _backoff(state)
