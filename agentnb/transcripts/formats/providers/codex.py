"""The rollout logs of Codex CLI.

Each line wraps a "payload": the session's header, an item of the Responses API, or an event. The
oldest logs have a bare header and then bare items, with no times or token counts.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.chat_content import text_of
from agentnb.transcripts.formats.providers.codex_tokens import TokenCounts
from agentnb.transcripts.formats.providers.response_items import (
    Item,
    is_call,
    is_result,
    outcome_of_text,
    result_of,
)
from agentnb.transcripts.formats.providers.responses import ItemReader
from agentnb.transcripts.timing import read_time
from agentnb.transcripts.transcript import Format, SystemMessage, Transcript

_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_ROLE_OF_EVENT = {"user_message": "user", "agent_message": "assistant"}
_NOTABLE_EVENTS = ("error", "turn_aborted", "thread_rolled_back", "context_compacted")

# How the texts begin that Codex sends in the user's name.
_INJECTED = re.compile(
    r"\s*(# AGENTS\.md instructions|<(environment_context|user_instructions|skill|turn_aborted"
    r"|user_shell_command|user_action|subagent_notification|recommended_plugins|goal_context"
    r"|codex_internal_context|hook_prompt|agent_message_board_notification)[\s>])"
)

# A command's exit code, in each of the three forms that its output has had.
_EXIT_CODE = (
    r'(Exit code: |(Chunk ID: .*\n)?Wall time: .*\nProcess exited with code |\{"output":.*'
    r'"metadata": ?\{"exit_code": ?)'
)
_FAILURES: dict[Outcome, re.Pattern[str]] = {
    "rejected": re.compile(
        r"((exec command|patch) )?rejected by user$|user rejected MCP tool call"
    ),
    "cancelled": re.compile(r"aborted$|(Wall time: .*\n)?aborted by user"),
    "timeout": re.compile(rf"{_EXIT_CODE}124\b"),
    "error": re.compile(
        rf"{_EXIT_CODE}-?[1-9]|apply_patch verification failed|failed to parse function arguments"
        r"|unsupported call: |execution error: |failed in sandbox|Script failed\n"
        r"|(exec_command|write_stdin) failed"
    ),
}


def recognises(document: Any) -> bool:
    """Whether this is a list of lines that begins as a rollout does."""
    if not isinstance(document, list) or not document or not isinstance(document[0], dict):
        return False
    first = document[0]
    return _is_bare_header(first) or (first.get("type") in _LINE_TYPES and "payload" in first)


def _is_bare_header(line: Item) -> bool:
    return "type" not in line and line.keys() >= {"id", "timestamp", "instructions"}


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield a log's transcript, or one for each of several logs that were joined."""
    if not isinstance(document, list):
        raise ValueError("it is one record, and a Codex log is a list of lines.")
    roles = {_unwrapped(line)[1].get("role") for line in cursor.each(document, "line")}
    session = _Session(roles)
    for line in cursor.each(document, "line"):
        kind, payload = _unwrapped(line)
        at = _time_of(line)
        if kind == "session_meta" and at is not None and session.is_ended_by(payload):
            yield session.transcript()
            session = _Session(roles)
        session.add(kind, payload, at)
    yield session.transcript()


def _unwrapped(line: Item) -> tuple[str, Item]:
    """Return a line's type and payload, in either layout."""
    if "payload" in line:
        return line["type"], line["payload"]
    if _is_bare_header(line):
        return "session_meta", line
    return ("state" if "record_type" in line else "response_item"), line


def _time_of(line: Item) -> float | None:
    try:
        return read_time(line.get("timestamp"))
    except (TypeError, ValueError):  # changed before the log was shared
        return None


class _Session:
    """Reads the lines of one log.

    Args:
        roles: Those that the log has items of. Events repeat the messages, and stand in for the
            items of any other role.
    """

    def __init__(self, roles: set[str | None]) -> None:
        self._roles = roles
        self._items = ItemReader()
        self._header: Item | None = None
        self._has_items = False
        self._notes: list[Item] = []  # what is no message, and is worth keeping
        self._call_ids: set[str | None] = set()
        self._failed_ids: set[str] = set()
        self._counts = TokenCounts()

    def transcript(self) -> Transcript:
        self._counts.start_over()
        notes = [*self._notes, *self._counts.without_reply]
        return Transcript(self._items.rounds, {**(self._header or {}), "notes": notes})

    def is_ended_by(self, header: Item) -> bool:
        """Whether a header begins another log. A fork has its parent's, before any item."""
        own_id = (self._header or {}).get("id")
        return self._has_items and header.get("id") != own_id

    def add(self, kind: str, payload: Item, at: float | None) -> None:
        match kind:
            case "response_item":
                self._add_item(payload, at)
            case "event_msg":
                self._add_event(payload, at)
            case "turn_context":
                self._items.model = payload.get("model")
            case "session_meta" if self._header is None:
                self._add_header(dict(payload))
            case "compacted":  # the history that it replaces is in the log, and stays
                self._notes.append({"type": kind, "message": payload.get("message")})
                self._counts.start_over()
            case _ if "call_id" in payload:
                raise ValueError(f"its type is {kind!r:.100}, which is not a known type of line.")

    def _add_header(self, header: dict[str, Any]) -> None:
        match header.pop("base_instructions", None):
            case {"text": str(prompt)} | str(prompt):
                self._items.add_message(SystemMessage(prompt))
        self._header = header

    def _add_item(self, item: Item, at: float | None) -> None:
        self._has_items = True
        kind = item.get("type", "message")
        if is_result(kind):
            self._add_result(item, at)
        elif kind == "agent_message":  # from another agent
            self._add_from_program(text_of(item))
        elif item.get("role") == "user":
            self._add_user_message(item, at)
        elif kind != "ghost_snapshot":
            self._add_models_item(item, at)

    def _add_models_item(self, item: Item, at: float | None) -> None:
        self._items.add(item, at)
        reply = self._items.latest
        self._counts.add_reply(reply)
        if reply and is_call(item.get("type", "")):
            self._call_ids.add(item.get("call_id"))
            if self._counts.come_first:  # such a log has a call's line only once the call has run
                reply.ended = None

    def _add_user_message(self, item: Item, at: float | None) -> None:
        text = text_of(item)
        if text.startswith("<turn_aborted>"):  # the event of that name is kept
            return
        if _INJECTED.match(text):
            self._add_from_program(text)
            return
        self._counts.start_over()
        self._items.add(item, at)

    def _add_from_program(self, text: str) -> None:
        self._items.rounds.add_from_program(text)
        self._items.end_reply()

    def _add_result(self, item: Item, at: float | None) -> None:
        match item.get("output"):
            case {"content": str(text), "success": success}:
                item = {**item, "output": text, "error": success is False}
        result = result_of(item, at)
        if result.call_id and not self._items.rounds.is_waiting(result.call_id):
            self._notes.append(item)  # Codex shows the model no result that answers no call
            return
        reported = "error" if result.call_id in self._failed_ids else result.outcome
        outcome = outcome_of_text(result.text, _FAILURES) or reported
        self._items.add_message(replace(result, outcome=outcome))

    def _add_event(self, event: Item, at: float | None) -> None:
        kind = event.get("type", "")
        call_id = event.get("call_id")
        if kind == "token_count":
            if self._counts.add(event.get("info") or {}, self._items.latest):
                self._items.end_reply()
        elif kind in _ROLE_OF_EVENT and _ROLE_OF_EVENT[kind] not in self._roles:
            self._add_item({"role": _ROLE_OF_EVENT[kind], "content": event["message"]}, at)
        elif kind in _NOTABLE_EVENTS or (call_id and call_id not in self._call_ids):
            self._notes.append(event)
        if call_id and _tells_of_failure(event):
            self._failed_ids.add(call_id)
        if kind == "thread_rolled_back":
            self._items.rounds.drop_turns(event["num_turns"])
            self._items.end_reply()


def _tells_of_failure(event: Item) -> bool:
    match event:
        case {"success": False} | {"result": {"Err": _} | {"Ok": {"isError": True}}}:
            return True
    return bool(event.get("exit_code"))


FORMAT = Format("codex", recognises, read)
