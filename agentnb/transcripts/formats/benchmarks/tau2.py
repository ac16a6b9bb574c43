"""tau2-bench's results: a file of simulations, or a folder with a file for each.

In some domains the simulated user has tools of its own. The agent sees neither those calls nor
their results, so they go in the record.
"""

from collections.abc import Iterator
from typing import Any

from agentnb.models.wire.openai_format import read_call
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.benchmarks.fields import Fields, without
from agentnb.transcripts.formats.benchmarks.tau2_voice import messages_in_ticks
from agentnb.transcripts.formats.chat_content import kept_reasoning
from agentnb.transcripts.formats.token_counts import read_usage
from agentnb.transcripts.timing import read_time
from agentnb.transcripts.transcript import (
    AssistantMessage,
    Format,
    SystemMessage,
    ToolResult,
    Transcript,
    TranscriptMessage,
    UserMessage,
)


def recognises(document: Any) -> bool:
    """Whether this is a file of results, or one simulation."""
    if not isinstance(document, dict):
        return False
    return _is_results(document) or document.keys() >= {
        "task_id",
        "termination_reason",
        "start_time",
    }


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield a transcript for each simulation. The results.json of a folder has none."""
    if not _is_results(document):
        yield _transcript(document, None, {}, cursor)
        return
    tasks = {str(task["id"]): task for task in document.get("tasks") or ()}
    run_info = document.get("info") or {}
    for simulation in cursor.each(document.get("simulations") or (), "simulation"):
        yield _transcript(simulation, tasks.get(str(simulation["task_id"])), run_info, cursor)


def _is_results(document: Fields) -> bool:
    has_simulations = "simulations" in document or "simulation_index" in document
    return has_simulations and ("tasks" in document or "info" in document)


def _transcript(
    simulation: Fields, task: Fields | None, run_info: Fields, cursor: Cursor
) -> Transcript:
    if simulation.get("ticks"):
        messages = messages_in_ticks(cursor.each(simulation["ticks"], "tick"))
    else:
        messages = list(_one_by_one(simulation["messages"] or []))
    of_users_tools = [without(message, "raw_data") for message in messages if _is_users(message)]
    record = without(simulation, "messages", "ticks")
    record |= {"task": task, "run_info": run_info, "user_tool_messages": of_users_tools}
    model = (run_info.get("agent_info") or {}).get("llm")
    columns = without(record, "task", "policy") | {
        "reward": (simulation.get("reward_info") or {}).get("reward"),
        "domain": (run_info.get("environment_info") or {}).get("domain_name"),
        "agent_llm": model,
        "user_llm": (run_info.get("user_info") or {}).get("llm"),
        "n_user_calls": sum(len(message.get("tool_calls") or ()) for message in of_users_tools),
    }
    seen_by_agent = (
        _message(message, model)
        for message in cursor.each(messages, "message")
        if not _is_users(message)
    )
    return Transcript(seen_by_agent, record, columns)


def _one_by_one(messages: list[Fields]) -> Iterator[Fields]:
    """Yield each message, and in place of a bundle of results, each result."""
    for message in messages:
        yield from message.get("tool_messages", [message])


def _is_users(message: Fields) -> bool:
    """Whether this is the user's call to its own tools, or the result of one."""
    if message["role"] == "user":
        return bool(message.get("tool_calls"))
    return message.get("requestor") == "user"


def _message(message: Fields, model: str | None) -> TranscriptMessage:
    text = message.get("content") or ""
    ended = read_time(message.get("timestamp"))
    match message["role"]:
        case "assistant":
            return _reply(message, text, ended, model)
        case "tool":
            return ToolResult(
                text,
                call_id=str(message.get("id") or ""),
                outcome="error" if message.get("error") else "ok",
                ended=ended,
            )
        case "user":
            return UserMessage(text, ended=ended)
        case "system":
            return SystemMessage(text)
        case role:
            raise ValueError(f"its role is {role!r:.100}, not system, user, assistant or tool.")


def _reply(message: Fields, text: str, ended: float | None, model: str | None) -> AssistantMessage:
    calls = [
        read_call(call["name"], call["arguments"], call.get("id"))
        for call in message.get("tool_calls") or ()
    ]
    raw = message.get("raw_data") or {}  # the provider's response, or its first choice
    choice = (raw.get("choices") or [raw])[0]
    is_scripted = message.get("turn_idx") == 0 and not (calls or raw or message.get("usage"))
    return AssistantMessage(
        text,
        calls,
        model=None if is_scripted else model or raw.get("model"),  # no model wrote the greeting
        usage=read_usage(message.get("usage"), message.get("cost")),
        seconds=message.get("generation_time_seconds"),
        ended=ended,
        kept=kept_reasoning((choice.get("message") or {}).get("reasoning_content")),
    )


TAU2_BENCH = Format("tau2-bench", recognises, read)
