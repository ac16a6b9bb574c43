"""ATIF, the Agent Trajectory Interchange Format of Harbor, in all its versions.

A trajectory is a list of steps. An agent's step holds a reply, its calls and their results.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from agentnb.models.frameworks.loaded import loaded_classes
from agentnb.models.wire.openai_format import read_call
from agentnb.records.messages import Call
from agentnb.records.status import Outcome
from agentnb.transcripts.assembling import NO_RESULT
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.benchmarks.fields import Fields, without
from agentnb.transcripts.formats.chat_content import kept_reasoning, text_of
from agentnb.transcripts.formats.token_counts import read_usage
from agentnb.transcripts.timing import read_time
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    InsertedMessage,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)

OWN_EXTRA = "agentnb"  # the key, in any "extra", of what we export and ATIF has no field for

# Stands for what an agent asked for in its text, where a step has results and no calls.
_ACTION: Fields = {"tool_call_id": "", "function_name": "action", "arguments": {}}
_PART_TYPES = ("text", "image", "audio")
_OUTCOMES = get_args(Outcome)
# ATIF has no field for failure. These are the words for it in the "extra" of Harbor's agents.
_ERROR_FLAGS = ("is_error", "isError", "tool_result_is_error")
_STATUSES: dict[str, Outcome] = {
    "error": "error",
    "failed": "error",
    "timeout": "timeout",
    "rejected": "rejected",
    "cancelled": "cancelled",
}


def recognises(document: Any) -> bool:
    """Whether this is a trajectory. Harbor lets one leave out its version."""
    match document:
        case {"schema_version": str(version)} if version.upper().startswith("ATIF"):
            return True
        case {"agent": dict(), "steps": [{"step_id": _, "source": _}, *_]}:
            return True
    return False


def from_objects(value: Any) -> Any:
    """Turn a `Trajectory` of the atif package, or of Harbor, into a document."""
    classes = loaded_classes("atif.Trajectory", "harbor.models.trajectories.Trajectory")
    if isinstance(value, classes):
        return value.model_dump(mode="json", exclude_none=True)
    return None


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the trajectory's one transcript. Its sub-agents' work stays in the record."""
    agent = document.get("agent") or {}
    steps = _with_results_paired(document["steps"], cursor)
    record = without(document, "steps") | {"steps": list(map(_details, document["steps"]))}
    columns = {
        **(document.get("extra") or {}),
        **(document.get("final_metrics") or {}),
        **without(document, "notes", "extra", "final_metrics"),
        "agent_name": agent.get("name"),
        "agent_version": agent.get("version"),
        "n_copied_steps": sum(bool(step.fields.get("is_copied_context")) for step in steps),
    }
    messages = (
        message
        for step in cursor.each(steps, "step")
        for message in _messages(step, agent.get("model_name"))
    )
    yield Transcript(messages, record, without(columns, OWN_EXTRA))


class _Step:
    """A step, with the results that belong to each of its calls.

    Attributes:
        results: For each call, the results that answer it.
        unpaired: The step's results that answer no call.
    """

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self.calls: list[Fields] = list(fields.get("tool_calls") or ())
        self.results: list[list[Fields]] = [[] for _ in self.calls]
        self.unpaired: list[Fields] = []
        if self.calls and fields["source"] != "agent":
            raise ValueError(f"it has calls, and its source is {fields['source']!r}, not 'agent'.")

    def place_unpaired(self) -> None:
        """Give results with no id to the unanswered calls in order, and the rest to the last."""
        if self.fields["source"] != "agent" or not self.unpaired:
            return
        if not self.calls:
            self.calls.append(_ACTION)
            self.results.append([])
        unanswered = (results for results in self.results if not results)
        for result in self.unpaired:
            next(unanswered, self.results[-1]).append(result)


def _with_results_paired(given: Sequence[Fields], cursor: Cursor) -> list[_Step]:
    """Put each result with its call, which may be in an earlier step."""
    steps = []
    latest: dict[str, deque[list[Fields]]] = {}  # by id, the results of the last calls to have it
    for fields in cursor.each(given, "step"):
        step = _Step(fields)
        steps.append(step)
        if _is_sidechain(fields) or not (step.calls or fields.get("observation")):
            continue
        by_id: dict[str, deque[list[Fields]]] = defaultdict(deque)
        for call, results in zip(step.calls, step.results, strict=True):
            by_id[call["tool_call_id"]].append(results)
        latest |= by_id
        for result in _results_in(fields):
            id = result.get("source_call_id")
            if id and id in latest:
                waiting = latest[id]
                results = waiting.popleft() if len(waiting) > 1 else waiting[0]
                results.append(result)
            elif id and step.calls:
                raise ValueError(f"its result for {id!r:.100} answers no call.")
            else:
                step.unpaired.append(result)
        step.place_unpaired()
    return steps


def _results_in(step: Fields) -> Sequence[Fields]:
    return (step.get("observation") or {}).get("results") or ()


def _extra(fields: Fields) -> Fields:
    return fields.get("extra") or {}


def _own_extra(fields: Fields) -> Fields:
    return _extra(fields).get(OWN_EXTRA) or {}


def _is_sidechain(step: Fields) -> bool:
    """Whether a step is a sub-agent's. Harbor puts those of Claude Code among the main agent's."""
    return bool(_extra(step).get("is_sidechain"))


def _details(step: Fields) -> Fields:
    """Return what a step has beyond its messages. For a sub-agent's step, that is all of it."""
    if _is_sidechain(step):
        return step
    details = without(step, "message", "reasoning_content", "tool_calls", "observation")
    if step.get("tool_calls"):
        details["tool_calls"] = [without(call, "arguments") for call in step["tool_calls"]]
    if results := _results_in(step):
        details["observation"] = {"results": [without(result, "content") for result in results]}
    return details


def _messages(step: _Step, default_model: str | None) -> Iterator[TranscriptMessage]:
    fields = step.fields
    if _is_sidechain(fields):
        return
    match fields["source"]:
        case "agent":
            reply = _reply(step, default_model)
            yield reply
            ends_turn = bool(_own_extra(fields).get("ends_turn"))
            for call, given, results in zip(reply.calls, step.calls, step.results, strict=True):
                yield _result(call, results, _stated_outcome(step, given, results), ends_turn)
        case "user":
            kind = InsertedMessage if _own_extra(fields).get("inserted") else UserMessage
            yield kind(_said(step), ended=read_time(fields.get("timestamp")))
        case "system":
            if text := _said(step):
                yield SystemMessage(text)
        case source:
            raise ValueError(f"its source is {source!r:.100}, not system, user or agent.")


def _said(step: _Step) -> str:
    """Return the text of a user's or the system's step, with any output that came with it."""
    return _joined([step.fields.get("message"), *(item.get("content") for item in step.unpaired)])


def _joined(contents: Sequence[str | list[Fields] | None]) -> str:
    return "\n".join([_text(content) for content in contents if content])


def _text(content: str | list[Fields]) -> str:
    if isinstance(content, str):
        return content
    for part in content if isinstance(content, list) else ():
        if part["type"] not in _PART_TYPES:
            raise ValueError(
                f"it has a part of type {part['type']!r:.100}, not one of {', '.join(_PART_TYPES)}."
            )
    return text_of({"content": content})


def _reply(step: _Step, default_model: str | None) -> AssistantMessage:
    fields = step.fields
    # The trajectory that a step was copied from has counted its tokens.
    metrics = {} if fields.get("is_copied_context") else fields.get("metrics") or {}
    no_model_was_asked = fields.get("llm_call_count") == 0
    own = _own_extra(fields)
    return AssistantMessage(
        _text(fields.get("message") or ""),
        list(map(_call, step.calls)),
        model=None if no_model_was_asked else fields.get("model_name") or default_model,
        usage=read_usage(metrics, metrics.get("cost_usd")),
        started=own.get("started"),
        seconds=own.get("seconds"),
        ended=None if "started" in own else read_time(fields.get("timestamp")),
        kept=kept_reasoning(fields.get("reasoning_content")),
    )


def _call(call: Fields) -> Call:
    own = _own_extra(call)
    id = own.get("id", call["tool_call_id"])
    if "unparsed" in own:
        return Call(call["function_name"], id=id, unparsed=own["unparsed"])
    return read_call(call["function_name"], call.get("arguments"), id)


def _result(call: Call, results: Sequence[Fields], outcome: Outcome, ends_turn: bool) -> ToolResult:
    own = _own_extra(results[0]) if results else {}
    if not results or own.get("outcome") == "waiting":
        # Said outright, or a later call with the same id would lose its result to this one.
        return ToolResult(NO_RESULT, call.id, call.name, outcome="unknown")
    return ToolResult(
        _joined([result.get("content") for result in results]),
        call.id,
        call.name,
        outcome=outcome,
        ran_with=own.get("ran_with"),
        started=own.get("started"),
        seconds=own.get("seconds"),
        ends_turn=ends_turn,
    )


def _stated_outcome(step: _Step, call: Fields, results: Sequence[Fields]) -> Outcome:
    """Return how a call ended, by the first "extra" that tells. A step's speaks for a lone call."""
    holders = [*results, call, step.fields] if len(step.calls) == 1 else [*results, call]
    for holder in holders:
        extra = _extra(holder)
        outcome: Outcome = _own_extra(holder).get("outcome", "")
        if outcome in _OUTCOMES:
            return outcome
        if str(extra.get("status")) in _STATUSES:
            return _STATUSES[extra["status"]]
        if any(extra.get(flag) is True for flag in _ERROR_FLAGS):
            return "error"
    return "ok"


ATIF = Format("atif", recognises, read, from_objects)
