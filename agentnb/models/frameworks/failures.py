"""Classifying the exceptions of frameworks and of providers' clients, as our own models do."""

from collections.abc import Iterator
from typing import Any

from agentnb.models.frameworks.loaded import loaded_classes
from agentnb.models.http.certificates import certificate_failure
from agentnb.models.http.failures import ReportedError, error_body
from agentnb.records.errors import ModelError

_NETWORK_ERRORS = (
    "builtins.ConnectionError",
    "builtins.TimeoutError",
    "httpx.TransportError",
    "httpx2.TransportError",
    "aiohttp.ClientConnectionError",
    "botocore.exceptions.ConnectionError",
    "botocore.exceptions.HTTPClientError",
)


def as_model_error(error: BaseException) -> ModelError | None:
    """The failure of a server or of the network that led to an error, or None if there was none."""
    if isinstance(error, ModelError):
        return error
    chain = list(_with_causes(error))
    for link in reversed(chain):  # the provider's own client knows most
        if reported := _reported(link):
            return reported
    network_errors = loaded_classes(*_NETWORK_ERRORS)
    for link in chain:
        if isinstance(link, network_errors):
            cause = f"{type(link).__name__}: {link}".rstrip(":. ")
            message = f"The connection failed ({cause}). Check the address, and the server."
            return ModelError(message, kind="network", retryable=not certificate_failure(link))
    return None


def agents_doing(error: Exception, cut_off: str) -> ModelError:
    """Make the error for a failure that came of what the model read or wrote."""
    status = getattr(error, "status_code", None)
    return ModelError(str(error), kind="bad_request", status=status, cut_off=cut_off)


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    seen = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        yield link
        link = link.__cause__


def _reported(error: Any) -> ModelError | None:
    """What a server said, if this exception carries it."""
    if isinstance(error, loaded_classes("botocore.exceptions.ClientError")):
        return _aws_error(error.response)
    if isinstance(error, loaded_classes("google.genai.errors.APIError")):
        return ReportedError(error.details, error.code)
    if isinstance(error, loaded_classes("httpx.HTTPStatusError", "httpx2.HTTPStatusError")):
        return _status_error(error)
    status = getattr(error, "status_code", None)
    status = status if isinstance(status, int) and status >= 400 else None
    body = getattr(error, "body", None)
    if isinstance(body, str):
        body = error_body(body)
    if status or (isinstance(body, dict) and body):  # an error within a stream has no status
        return ReportedError(body or str(error), status)
    return None


def _aws_error(response: dict[str, Any]) -> ModelError:
    details = response.get("Error", {})
    body = {"code": details.get("Code"), "message": details.get("Message")}
    return ReportedError(body, response.get("ResponseMetadata", {}).get("HTTPStatusCode"))


def _status_error(error: Any) -> ModelError:
    response = error.response
    was_read = response.is_stream_consumed and response.is_closed
    return ReportedError(
        error_body(response.text) if was_read else str(error), response.status_code
    )
