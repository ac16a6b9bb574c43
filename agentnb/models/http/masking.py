"""Replies and errors, with a model's keys taken out."""

from dataclasses import replace

from agentnb.records.errors import ModelError
from agentnb.records.messages import Call, Message
from agentnb.records.redaction.redactor import Redactor

MAX_ERROR_LENGTH = 600


def masked_reply(reply: Message, redactor: Redactor) -> Message:
    """Copy a reply, with no key in its text, its calls or its `native`."""
    mask = redactor.mask
    calls = [
        Call(mask(call.name), mask(call.args), mask(call.id), mask(call.unparsed))
        for call in reply.calls
    ]
    return replace(
        reply,
        text=mask(reply.text),
        calls=calls,
        cut_off=mask(reply.cut_off),
        native=mask(reply.native),
    )


def masked_error(error: ModelError, redactor: Redactor, source: str) -> ModelError:
    """Copy an error: on one line, with no key, and with its status and where it came from."""
    # Masked before it is shortened, or the cut could leave half a key.
    message = " ".join(redactor.mask_error(str(error)).split())
    if len(message) > MAX_ERROR_LENGTH:
        message = message[:MAX_ERROR_LENGTH] + "..."
    status = f"status {error.status} from " if error.status else ""
    return ModelError(
        f"{message} [{status}{source}]",
        kind=error.kind,
        status=error.status,
        retryable=error.retryable,
        cut_off=redactor.mask(error.cut_off),
    )
