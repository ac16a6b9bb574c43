"""Messages from outside, a model's or a transcript's, as entries of the log."""

from collections.abc import Sequence

from agentnb.records.limits import MAX_BATCH
from agentnb.records.messages import Call, Message, Usage, packed_args
from agentnb.records.safe_text import storable_text
from agentnb.records.values.packing import pack
from agentnb.store.calls import StoredCall
from agentnb.store.entries import ModelReply


def stored_reply(reply: object) -> ModelReply:
    """Make the entry for a model's reply. Raise if the log could not read it back."""
    if not (
        isinstance(reply, Message)
        and reply.role == "assistant"
        and isinstance(reply.text, str | None)
    ):
        raise TypeError(f'A model returns Message("assistant", text, calls), not {reply!r:.200}.')
    return ModelReply(
        storable_text(reply.text or ""),
        () if reply.cut_off else stored_calls(reply.calls),
        usage=None if reply.usage is None else usage_of(*reply.usage),
        cut_off=storable_text(str(reply.cut_off)) if reply.cut_off else None,
        native=None if reply.native is None else pack(dict(reply.native)),
    )


def stored_calls(calls: Sequence[Call]) -> tuple[StoredCall, ...]:
    """Return one reply's calls as the log keeps them."""
    if len(calls) > MAX_BATCH:
        raise ValueError(f"A batch of {len(calls):,} calls is over the limit of {MAX_BATCH:,}.")
    return tuple(map(_stored_call, calls))


def _stored_call(call: object) -> StoredCall:
    if not (isinstance(call, Call) and isinstance(call.name, str)):
        raise TypeError(f"A message's calls are Call(name, args), not {call!r:.200}.")
    unparsed = None if call.unparsed is None else storable_text(call.unparsed)
    return StoredCall(
        storable_text(call.name), packed_args(call), storable_text(str(call.id or "")), unparsed
    )


def usage_of(input_tokens: int | None, output_tokens: int | None, cost: float | None) -> Usage:
    """Make a `Usage` of plain numbers, which the log can store, from numbers of any type."""
    return Usage(
        None if input_tokens is None else int(input_tokens),
        None if output_tokens is None else int(output_tokens),
        None if cost is None else float(cost),
    )
