"""Writing a conversation as a trajectory in ATIF, the interchange format of Harbor."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from agentnb.models.wire.encoding import to_json
from agentnb.models.wire.identifiers import CallIds
from agentnb.records.messages import Call, Message, Usage, read_mapping
from agentnb.records.status import Status
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.imports import imported_fields, imported_messages, imported_record
from agentnb.store.nodes import ROOT, Node
from agentnb.store.reading.batches import CallRecord
from agentnb.store.reading.records import RequestRecord
from agentnb.store.reading.sources import sources_of
from agentnb.transcripts.assembling import NO_RESULT
from agentnb.transcripts.export import system_prompt
from agentnb.transcripts.formats.benchmarks.atif import OWN_EXTRA
from agentnb.transcripts.timing import Span

SCHEMA_VERSION = "ATIF-v1.7"  # the first in which sub-agents are embedded and results have "extra"

_Json = dict[str, Any]
_METRICS = ("prompt_tokens", "completion_tokens", "cost_usd")  # ATIF's names for `Usage`'s fields


def as_atif(end: Checkpoint, name: str, system: str | None) -> _Json:
    """Return a conversation as JSON data.

    Args:
        end: The end of the conversation.
        name: What the trajectory is called.
        system: The agent's system prompt, for a history in which no request has logged one.
    """
    trajectory = _Writer(end.node, name, name).trajectory(system)
    trajectory["agent"] |= _recorded_agent(imported_record(end), end.node)
    trajectory["extra"] = {**imported_fields(end), **trajectory["extra"]}
    data: _Json = json.loads(to_json(trajectory))
    return data


def _recorded_agent(record: Mapping[str, Any], head: Node) -> _Json:
    """Return what an import's record says of its agent, unless one of ours has taken over."""
    if head.prompt is not None:
        return {}
    agent: _Json = {}
    match record:
        case {"agent": {"name": str(name), "version": str(its_version)}}:
            agent = {"name": name, "version": its_version}
    match record:
        case {"agent": {"tool_definitions": list(tools)}} | {"tools": list(tools)}:
            if all(isinstance(tool, dict) for tool in tools):
                agent["tool_definitions"] = tools
    return agent


class _Writer:
    """Writes one agent's history. Each of its sub-agents gets a writer of its own."""

    def __init__(self, head: Node, session_id: str, trajectory_id: str) -> None:
        self._head = head
        self._session_id = session_id
        self._trajectory_id = trajectory_id
        self._sources = sources_of(head)
        self._kept = {message.number: message.kept for message in imported_messages(head) or ()}
        self._call_ids = CallIds()
        self._sub_agents: list[_Json] = []

    def trajectory(self, system: str | None = None) -> _Json:
        # Harbor wants at least one step, and an empty prompt is none to a reader.
        steps = list(self._steps(system)) or [{"source": "system", "message": ""}]
        return _known(
            schema_version=SCHEMA_VERSION,
            session_id=self._session_id,
            trajectory_id=self._trajectory_id,
            agent=self._agent(steps),
            steps=[{"step_id": number, **step} for number, step in enumerate(steps, 1)],
            final_metrics=_totals(steps),
            subagent_trajectories=self._sub_agents or None,
            extra={OWN_EXTRA: {"status": self._head.status}},
        )

    def _agent(self, steps: Sequence[_Json]) -> _Json:
        prompt = self._head.prompt
        schemas = () if prompt is None else prompt.tool_schemas()
        # The model named here stands for that of any step which names none.
        models = {step.get("model_name") for step in steps if step["source"] == "agent"}
        return _known(
            name="unknown" if self._kept else "agentnb",  # only an import has anything kept
            version="unknown",  # ATIF requires one, and the log does not say which ran
            model_name=models.pop() if len(models) == 1 else None,
            tool_definitions=[{"type": "function", "function": tool} for tool in schemas] or None,
        )

    def _steps(self, system: str | None) -> Iterator[_Json]:
        if prompt := system_prompt(self._head, system):
            yield {"source": "system", "message": prompt}
        history = list(self._head.history)
        turn_ends = _turn_ends(self._head)
        for number, message in enumerate(history):
            if message.role == "user":
                sent = _timestamp(self._sources.sent.get(number))
                step = _known(source="user", message=message.text, timestamp=sent)
                opens_turn = number == 0 or number in turn_ends
                yield step if opens_turn else _flagged(step, "inserted")
            elif message.role == "assistant":
                end = number + 1 + len(message.calls)
                results = history[number + 1 : end]
                step = self._reply(number, message) | self._batch(number, message.calls, results)
                gave_answer = results and turn_ends.get(end) == Status.COMPLETED
                yield _flagged(step, "ends_turn") if gave_answer else step

    def _reply(self, number: int, reply: Message) -> _Json:
        step = {"source": "agent", "message": reply.text}
        request = self._sources.requests.get(number)
        if request is None or request.scheduled:  # a filter or a process wrote it
            return step | {"llm_call_count": 0}
        reasoning = self._kept.get(number, {}).get("reasoning_content")
        return step | _known(
            model_name=request.model,
            reasoning_content=reasoning if isinstance(reasoning, str) else None,
            metrics=_known(**dict(zip(_METRICS, reply.usage or Usage(), strict=True))) or None,
            **_times(request),
        )

    def _batch(self, number: int, calls: Sequence[Call], results: Sequence[Message]) -> _Json:
        """Return a reply's calls and their results. At a pause, some have none yet."""
        if not calls:
            return {}
        written_calls = []
        written_results = []
        for call, ran in zip(calls, self._sources.batches[number].calls(), strict=True):
            id = self._call_ids.assign(call.id, trusted=True)
            written_calls.append(_call(call, id))
            text = results[ran.position].text if results else ran.text
            is_unanswered = text is None or (ran.outcome == "unknown" and text == NO_RESULT)
            if not is_unanswered or ran.sub_agent is not None:
                written_results.append(self._result(ran, id, text))
        observation = {"results": written_results} if written_results else None
        return _known(tool_calls=written_calls, observation=observation)

    def _result(self, call: CallRecord, id: str, text: str | None) -> _Json:
        proposed = read_mapping(call.batch.calls[call.position].args)
        ran_with = read_mapping(call.args)
        own = _known(
            outcome=call.outcome,
            ran_with=None if to_json(ran_with) == to_json(proposed) else ran_with,
            started=call.timing().started,
            seconds=call.seconds,
        )
        return _known(
            source_call_id=id,
            content=text,
            subagent_trajectory_ref=call.sub_agent and [self._embed(call.sub_agent, id)],
            extra={"is_error": call.outcome in ("error", "timeout", "rejected"), OWN_EXTRA: own},
        )

    def _embed(self, sub_agent: Node, call_id: str) -> _Json:
        """Write a sub-agent's trajectory, and return the reference to it."""
        id = f"{self._trajectory_id}/{call_id}"
        self._sub_agents.append(_Writer(sub_agent, self._session_id, id).trajectory())
        return {"trajectory_id": id}


def _turn_ends(head: Node) -> dict[int, str]:
    """Return each turn's status, by the length of the history at its end."""
    ends = [node.parent for node in head.since(ROOT) if node.turn != node.parent.turn]
    # Of turns that end at one length, only the first added a message.
    return {len(end.history): end.status for end in reversed([*ends, head])}


def _flagged(step: _Json, flag: str) -> _Json:
    """Return a step with a flag among the fields that ATIF has no place for."""
    own = step.get("extra", {}).get(OWN_EXTRA, {})
    return step | {"extra": {OWN_EXTRA: own | {flag: True}}}


def _call(call: Call, id: str) -> _Json:
    own = _known(id=None if call.id == id else call.id, unparsed=call.unparsed)
    return _known(
        tool_call_id=id,
        function_name=call.name,
        arguments=call.args,
        extra={OWN_EXTRA: own} if own else None,
    )


def _times(request: RequestRecord) -> _Json:
    """Return a reply's times. ATIF has a field for one, which is when the reply was complete."""
    span = Span(request.started, request.seconds)
    own = _known(started=span.started, seconds=span.seconds)
    return {
        "timestamp": _timestamp(span.ended or span.started),
        "extra": {OWN_EXTRA: own} if own else None,
    }


def _timestamp(time: float | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).isoformat()


def _totals(steps: Sequence[_Json]) -> _Json:
    totals = {"total_steps": len(steps)}
    for name in _METRICS:
        amounts = [step["metrics"][name] for step in steps if name in step.get("metrics", ())]
        if amounts:
            totals[f"total_{name}"] = sum(amounts)
    return totals


def _known(**fields: Any) -> _Json:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}
