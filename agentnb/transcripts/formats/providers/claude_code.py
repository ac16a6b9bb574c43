"""The session logs of Claude Code, and what it prints with `--output-format stream-json`.

A line holds one of Anthropic's messages, or bookkeeping. A reply has a line for each of its blocks,
all with the reply's id and its usage, and results may come between them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from agentnb.models.wire.openai_format import read_call
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.chat_content import (
    CALLS,
    as_openai,
    check_part,
    kept_media,
    result_message,
    text_of,
)
from agentnb.transcripts.formats.providers.claude_code_tree import (
    INTERRUPTION,
    SPEAKERS,
    Line,
    Tree,
    blocks_of,
    is_prompt,
    is_reply,
    is_sidechain,
)
from agentnb.transcripts.formats.providers.response_items import outcome_of_text
from agentnb.transcripts.formats.rounds import Round, Rounds
from agentnb.transcripts.formats.server_tools import as_client_result, is_server_result
from agentnb.transcripts.formats.token_counts import read_usage
from agentnb.transcripts.timing import read_time
from agentnb.transcripts.transcript import (
    Format,
    ToolResult,
    Transcript,
    UserMessage,
)

_SESSION_FIELDS = ("sessionId", "session_id", "agentId", "cwd", "gitBranch", "version")
_RESULT_FIELDS = ("total_cost_usd", "is_error")  # of the last line that `claude -p` prints
_BULKY = ("progress", "file-history-snapshot", "stream_event", "attachment")  # and so not kept

# Claude Code's words for why a call failed.
_FAILURES: dict[Outcome, re.Pattern[str]] = {
    "cancelled": re.compile(
        r"\[Request interrupted by user|Interrupted by user|The user doesn't want to take this"
        r"|The user doesn't want to proceed.*this call was stopped while running"
        r"|<tool_use_error>(Cancelled: |Sibling tool call errored)"
    ),
    "rejected": re.compile(
        r"The user doesn't want to proceed with this tool use|The agent proposed a plan that was"
        r"|Permission (for this (tool use|action)|to use (?s:.*)) (was|has been) denied"
        r"|Claude requested permissions to .* but you haven't granted it"
        r"|This command requires approval"
    ),
    "timeout": re.compile(r"(Exit code \d+\n)?Command timed out after"),
}


def recognises(document: Any) -> bool:
    """Whether this is a list of lines, whose first message is in Claude Code's form."""
    if not isinstance(document, list):
        return False
    for line in document:
        if not isinstance(line, dict) or "role" in line or "type" not in line:
            return False
        if line["type"] in SPEAKERS:
            message = line.get("message")
            return isinstance(message, dict) and "content" in message
    return any(map(_is_bookkeeping, document))  # of a session in which nothing was said


def _is_bookkeeping(line: Line) -> bool:
    match line:
        case {"type": "summary", "leafUuid": _} | {"type": "file-history-snapshot"}:
            return True
        case {"type": "system" | "queue-operation" | "progress", "sessionId": _}:
            return True
    return False


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield each conversation in a log. Most logs have one, and some only bookkeeping."""
    if not recognises(document):
        raise ValueError('it is not a list of lines with "user" or "assistant" messages in them.')
    places = list(_places(document, cursor))
    sessions = {tree: _Session(tree) for tree in dict.fromkeys(place.tree for place in places)}
    for line, place in zip(cursor.each(document, "line"), places, strict=True):
        if place.position is not None:
            sessions[place.tree].add(line, place.position)
        elif is_sidechain(line):
            sessions[place.tree].set_aside["sidechains"].append(line)
    for tree, session in sessions.items():
        if any(line["type"] in SPEAKERS for line in tree.lines):
            yield Transcript(session.rounds, session.record())


class _Place(NamedTuple):
    """Where a line belongs. One that is a sub-agent's, or is repeated, has no position."""

    tree: Tree
    position: int | None


def _places(lines: list[Line], cursor: Cursor) -> Iterator[_Place]:
    # A sub-agent may have a log of its own, in which it is the conversation.
    has_main_agent = any(
        isinstance(line, dict) and line.get("type") in SPEAKERS and not is_sidechain(line)
        for line in lines
    )
    tree = Tree()
    for line in cursor.each(lines, "line"):
        if (has_main_agent and is_sidechain(line)) or tree.has(line):
            yield _Place(tree, None)
            continue
        if tree.is_ended_by(line):
            tree = Tree()
        yield _Place(tree, len(tree.lines))
        tree.add(line)


class _Session:
    """Reads the lines of one conversation."""

    def __init__(self, tree: Tree) -> None:
        self.rounds = Rounds()
        self._abandoned = tree.abandoned()
        self._prompts = tree.prompts()
        self._retracted = {
            uuid for line in tree.lines for uuid in line.get("retractedMessageUuids") or ()
        }
        self._fields: dict[str, Any] = {}
        self.set_aside: dict[str, list[Line]] = defaultdict(list)
        self._replies: dict[str, Round] = {}  # by the id of the message, in this turn
        self._follows_server_result = False  # what the model then writes is a new reply
        self._callers: dict[str, Round] = {}  # by the id of the call

    def record(self) -> dict[str, Any]:
        return self._fields | self.set_aside

    def add(self, line: Line, position: int) -> None:
        if position in self._abandoned or line.get("uuid") in self._retracted:
            self.set_aside["abandoned"].append(line)
            return
        for name in _SESSION_FIELDS:
            if name in line:
                self._fields.setdefault(name, line[name])
        kind = line["type"]
        if is_reply(line):
            self._add_reply(line)
        elif kind == "user":
            self._add_user_line(line, position in self._prompts)
        elif kind == "attachment":
            self._add_attachment(line)
        elif kind in ("tool_use", "tool_result") or (kind != "assistant" and _has_message(line)):
            raise ValueError(f"its type is {kind!r:.100}, which is not a known type of line.")
        elif kind not in _BULKY:
            self.set_aside["notes"].append(line)
            if kind == "result":
                self._fields |= {name: line[name] for name in _RESULT_FIELDS if name in line}

    def _add_reply(self, line: Line) -> None:
        message = line["message"]
        key = message.get("id") or line.get("requestId") or ""
        reply = self._replies.get(key) if key else None
        usage = read_usage(message.get("usage"))  # each line has it, and the last has it whole
        if reply and usage:
            reply.usage = None
        for block in blocks_of(line):
            if is_server_result(block):
                self._add_result(as_client_result(block), line)
                self._follows_server_result = True
                continue
            if reply is None or self._follows_server_result:
                reply = self.rounds.begin()
                self._follows_server_result = False
            reply.model = message.get("model")
            reply.ended = read_time(line.get("timestamp"))
            self._add_block(reply, block)
        if reply:
            reply.usage = usage or reply.usage
            self._replies[key] = reply

    def _add_block(self, reply: Round, block: Line) -> None:
        if block["type"] in CALLS:
            call = read_call(block["name"], block.get("input"), block.get("id"))
            if not call.id or self._callers.get(call.id) is not reply:
                self._callers[call.id] = reply
                self.rounds.add_call(reply, call)
        elif block["type"] == "thinking":
            reply.reasoning.append(block["thinking"])
        else:
            check_part(block)
            reply.texts.append(text_of({"content": [block]}))

    def _add_user_line(self, line: Line, is_from_person: bool) -> None:
        others = []
        for block in blocks_of(line):
            if block["type"] == "tool_result":
                self._add_result(block, line)
            else:
                others.append(block)
        if not others:
            return
        (message,) = as_openai({"role": "user", "content": others})
        text = text_of(message)
        if is_from_person:
            self._replies.clear()
            kept = kept_media(message["content"])
            ended = read_time(line.get("timestamp"))
            self.rounds.add(UserMessage(text, ended=ended, kept=kept))
        elif text.startswith(INTERRUPTION):
            self.set_aside["notes"].append(line)
        else:
            self.rounds.add_from_program(text)

    def _add_attachment(self, line: Line) -> None:
        """Add what the user typed while the agent was at work."""
        match line.get("attachment"):
            case {"type": "queued_command", "prompt": prompt}:
                queued = {**line, "type": "user", "message": {"content": prompt}}
                self._add_user_line(queued, is_prompt(queued))

    def _add_result(self, block: Line, line: Line) -> None:
        call_id = block.get("tool_use_id") or ""
        if call_id and not self.rounds.is_waiting(call_id):
            self.set_aside["notes"].append(line)  # its call is in another log, or has a result
            return
        message = result_message(block)
        text = text_of(message)
        outcome: Outcome = "ok"
        if block.get("is_error"):
            outcome = outcome_of_text(text, _FAILURES) or "error"
        caller = self._callers.get(call_id)
        result = ToolResult(
            text,
            call_id,
            outcome=outcome,
            started=caller.ended if caller else None,  # the reply may go on while the call runs
            ended=read_time(line.get("timestamp")),
            kept=kept_media(message["content"]),
        )
        self.rounds.add(result)


def _has_message(line: Line) -> bool:
    return isinstance(line.get("message"), dict) and "content" in line["message"]


FORMAT = Format("claude-code", recognises, read)
