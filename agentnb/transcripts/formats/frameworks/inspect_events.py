"""The events of an Inspect sample, which hold the times and tokens that its messages lack."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from agentnb.records.messages import Usage
from agentnb.transcripts.timing import UNTIMED, Span, read_time
from agentnb.transcripts.transcript import AssistantMessage

Data = Mapping[str, Any]

_REFERENCES = ("attachment://", "tc://")  # how a reference starts, now and in the first logs


class Events:
    """Finds the event behind each of a sample's messages.

    The events also cover scorers and sub-agents, so their order alone does not say which is which.
    """

    def __init__(self, sample: Data) -> None:
        transcript = sample.get("transcript") or {}  # where the first logs have both
        self._attachments = sample.get("attachments") or transcript.get("content") or {}
        self._pool = (sample.get("events_data") or {}).get("messages") or []
        self._unclaimed: dict[int, Data] = {}  # by position
        self._positions: dict[Hashable, deque[int]] = defaultdict(deque)
        self._approvals: dict[str, list[Data]] = defaultdict(list)  # by their call's id
        self.tool_events: list[Data] = []
        for position, event in enumerate(sample.get("events") or transcript.get("events") or ()):
            self._add(position, event)

    def resolved(self, value: Any) -> Any:
        """Return a value with each reference to an attachment replaced by the attachment."""
        if not self._attachments:
            return value
        if isinstance(value, str) and value.startswith(_REFERENCES):
            return self._attachments.get(value.partition("://")[2], value)
        if isinstance(value, list):
            return [self.resolved(item) for item in value]
        if isinstance(value, dict):
            return {key: self.resolved(item) for key, item in value.items()}
        return value

    def request_of(self, reply: Data, previous_id: str | None) -> AssistantMessage:
        """Return an empty reply with the model, tokens and times of the request that made `reply`.

        Args:
            reply: An assistant's message.
            previous_id: The id of the message before it, which finds a reply that was edited later.
        """
        event = None
        if reply.get("source") != "input":  # which the task's author wrote
            event = self._claim(*self._reply_keys(reply, previous_id))
        if event is None:
            return AssistantMessage("", model=reply.get("model"))
        output = event["output"]
        ended = read_time(event.get("completed"))
        seconds = None if ended else output.get("time")
        # An old event with neither was stamped at its start or at its end, depending on its age.
        is_timed = ended is not None or seconds is not None
        was_cached = event.get("cache") == "read"
        return AssistantMessage(
            "",
            model=reply.get("model") or output.get("model") or event.get("model"),
            usage=_usage(output["usage"]) if output.get("usage") and not was_cached else None,
            started=read_time(event["timestamp"]) if is_timed else None,
            seconds=seconds,
            ended=ended,
        )

    def tool_event(self, call_id: str, result_id: str | None = None) -> Data | None:
        """Return the event of a call, given its id and that of its result's message."""
        return self._claim(("result", result_id), ("call", call_id))

    def arguments_run(self, call: Data, event: Data) -> Data | None:
        """Return the arguments that a call's tool got, or None if they were the model's own."""
        given = call.get("arguments")
        arguments: Data = self.resolved(event["arguments"])
        for approval in self._approvals.get(event["id"], ()):  # older events have the model's own
            if approval.get("modified") and self.resolved(approval["call"]["arguments"]) == given:
                arguments = self.resolved(approval["modified"]["arguments"])
        return None if arguments == given else arguments

    def tool_span(self, event: Data) -> Span:
        """Return when a call's tool ran. The wait for its approval is no part of that."""
        began = read_time(event["timestamp"])
        ended = read_time(event.get("completed"))
        if began is None or ended is None:
            return UNTIMED
        approvals = self._approvals.get(event["id"], ())
        decided = filter(None, (read_time(approval["timestamp"]) for approval in approvals))
        started = max([began, *(moment for moment in decided if moment <= ended)])
        return Span(started, ended - started)

    def _add(self, position: int, event: Data) -> None:
        kind = event.get("event")
        if kind == "model" and event["output"].get("choices") and not event.get("error"):
            reply = event["output"]["choices"][0]["message"]
            self._index(position, event, *self._reply_keys(reply, self._last_input_id(event)))
        elif kind == "tool":
            self._index(position, event, ("result", event.get("message_id")), ("call", event["id"]))
            self._add_tool_event(event)
        elif kind == "approval":
            self._add_approval(event)

    def _add_tool_event(self, event: Data) -> None:
        self.tool_events.append(event)
        for inner in event.get("events") or ():  # older logs nest what happened during a call
            if inner.get("event") == "approval":
                self._add_approval(inner)
            elif inner.get("event") == "tool":
                self._add_tool_event(inner)

    def _add_approval(self, event: Data) -> None:
        self._approvals[event["call"]["id"]].append(event)

    def _reply_keys(self, reply: Data, previous_id: str | None) -> Iterator[tuple[str, Hashable]]:
        """Yield what a reply can be known by, the surest first. Older messages have no ids."""
        yield "reply", reply.get("id")
        yield "after", previous_id
        content = self.resolved(reply.get("content"))
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        call_ids = tuple(call.get("id") for call in reply.get("tool_calls") or ())
        yield "content", (content, call_ids)

    def _last_input_id(self, event: Data) -> str | None:
        """Return the id of the last message that a model read. Newer logs keep them in a pool."""
        messages = event.get("input")
        if event.get("input_refs"):
            _, end = event["input_refs"][-1]
            messages = self._pool[end - 1 : end]
        return messages[-1].get("id") if messages else None

    def _index(self, position: int, event: Data, *keys: tuple[str, Hashable]) -> None:
        self._unclaimed[position] = event
        for key in keys:
            if key[1] is not None:
                self._positions[key].append(position)

    def _claim(self, *keys: tuple[str, Hashable]) -> Data | None:
        """Return the earliest event with the first key that has one. None is returned twice."""
        for key in keys:
            positions = self._positions.get(key)
            while positions:
                event = self._unclaimed.pop(positions.popleft(), None)
                if event is not None:
                    return event
        return None


def _usage(usage: Data) -> Usage:
    """Read a request's tokens.

    Whether the input includes cached tokens, and the output reasoning, depends on the provider and
    on Inspect's version. The total always includes both, so it tells.
    """
    read = usage.get("input_tokens") or 0
    written = usage.get("output_tokens") or 0
    cached = sum(usage.get(f"input_tokens_cache_{use}") or 0 for use in ("read", "write"))
    reasoning = usage.get("reasoning_tokens") or 0
    uncounted = (usage.get("total_tokens") or 0) - read - written
    if uncounted != cached and uncounted in (reasoning, reasoning + cached):
        written += reasoning
        uncounted -= reasoning
    if uncounted or cached > read:
        read += cached
    return Usage(read, written, usage.get("total_cost"))
