"""Reading what went wrong, from a status, an error body or a broken connection."""

import html
import json
import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from agentnb.models.http import causes
from agentnb.models.http.certificates import CERTIFICATE_ADVICE, certificate_failure
from agentnb.records.errors import ModelError, ModelErrorKind

CHECK_URL = "Check base_url: it usually ends in /v1."
CHECK_KEY = "A key is read when its model is built, so after changing it, build the agent again."

_KINDS: dict[int, ModelErrorKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    408: "network",
    409: "server",
    429: "rate_limit",
}
# An error under HTTP 200 may have only a name to say which status it stands for.
_STATUSES = {
    "authentication_error": 401,
    "billing_error": 402,
    "context_length_exceeded": 400,
    "insufficient_quota": 429,
    "invalid_api_key": 401,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "not_found_error": 404,
    "overloaded_error": 529,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "request_too_large": 413,
}


class ReportedError(ModelError):
    """A failure that a provider described in an error object.

    Args:
        body: The object, or whatever came in its place.
        status: The response's HTTP status. Without one, it has the status that the object names.

    Attributes:
        details: The error object, unwrapped.
        wait: The seconds that the server asks to wait before another attempt, or None.
    """

    def __init__(self, body: Any, status: int | None = None) -> None:
        self.details = _details(body)
        message = _message(self.details)
        self.wait = causes.wait_in(self.details, message)
        status = status or _status_in_codes(causes.codes_of(self.details))
        # A limit on tokens per minute can be worded much like a full context.
        cut_off = None if status == 429 else causes.cut_off_in(self.details, message)
        kind = _kind(status)
        if cut_off:
            kind = "server" if status and status >= 500 else "bad_request"
        elif causes.is_quota(self.details, message):
            kind = "quota"
        elif "API key not valid" in message:  # Gemini's comes with status 400
            kind = "auth"
        retryable = kind in ("network", "rate_limit", "server")
        super().__init__(message, kind=kind, status=status, retryable=retryable, cut_off=cut_off)


def status_error(response: httpx.Response) -> ModelError:
    """Explain a response that is not a success. Its body must have been read."""
    status = response.status_code
    if status < 400:
        target = response.headers.get("location", "another address").partition("?")[0]
        message = f"The server redirects to {target}. Redirects are not followed: change base_url."
        return ModelError(message, kind="bad_request", status=status)
    error = ReportedError(error_body(response.text), status)
    error.wait = _requested_wait(response.headers) or error.wait
    if status in (404, 405):
        error.args = (f"{str(error).rstrip('.')}. {CHECK_URL} Check the model's name too.",)
    elif status == 401:
        error.args = (f"{str(error).rstrip('.')}. {CHECK_KEY}",)
    advice = response.headers.get("x-should-retry")
    if advice in ("true", "false") and error.kind != "quota":
        error.retryable = advice == "true"
    return error


def error_body(text: str) -> Any:
    """An error's body as parsed JSON, or else as a sentence."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return describe(text)


def network_error(error: httpx.RequestError) -> ModelError:
    """Explain a request that got no response, or only part of one."""
    if reason := certificate_failure(error):
        message = f"The server's certificate is not trusted ({reason}). {CERTIFICATE_ADVICE}"
        return ModelError(message, kind="network")
    cause = type(error).__name__
    if detail := str(error).rstrip("."):
        cause += f": {detail}"
    match error:
        case httpx.ConnectError() | httpx.ConnectTimeout():
            message = (
                f"Cannot connect ({cause}). Check that the server, such as Ollama, is running at "
                "this address. base_url= sets another."
            )
        case httpx.TimeoutException():
            message = f"The request timed out ({cause}). If the model is slow, raise timeout=."
        case _:
            message = f"The connection failed ({cause})."
    return ModelError(message, kind="network", retryable=True)


def describe(body: str) -> str:
    """Say what a body that is not JSON holds, without a page of markup."""
    if not body.lstrip().startswith("<"):
        return body.strip() or "The server sent an empty body."
    title = re.search("<title[^<>]*>([^<]+)<", body, re.IGNORECASE)
    if title:
        return f"The server sent an HTML page ({html.unescape(title[1])})."
    return "The server sent an HTML page."


def _requested_wait(headers: httpx.Headers) -> float | None:
    """The seconds that the headers ask to wait, given as a number or as a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) / per_second
            if seconds >= 0:
                return seconds
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(0.0, mktime_tz(date) - time.time())
    return None


def _details(body: Any) -> dict[str, Any]:
    match body:
        case [only]:  # Gemini wraps its error in a list
            return _details(only)
        case {"error": dict(inner)}:
            return inner
        case dict():
            return body
    return {"message": body}


def _message(details: dict[str, Any]) -> str:
    message = details.get("message") or details.get("error") or details.get("detail") or details
    match details:
        case {"metadata": {"raw": raw}} if raw:  # OpenRouter's own message says next to nothing
            return f"{message}: {raw}"
    return str(message)


def _status_in_codes(codes: list[str]) -> int | None:
    for code in codes:
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
        if code in _STATUSES:
            return _STATUSES[code]
    return None


def _kind(status: int | None) -> ModelErrorKind:
    if status is None or status >= 500:
        return "server"
    return _KINDS.get(status, "bad_request")
