"""mini-swe-agent's trajectories.

In version 1 the model writes a command in its text, and the output comes back as a user's message.
Version 2 can do the same, but mostly uses tool calls, and says under each message's "extra" what
happened. Either way, a command becomes a call to `bash`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from agentnb.models.wire.openai_format import read_calls
from agentnb.records.messages import Call
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.benchmarks.fields import Fields, without
from agentnb.transcripts.formats.chat_content import kept_reasoning, text_of
from agentnb.transcripts.formats.providers.responses import read_items
from agentnb.transcripts.formats.token_counts import read_usage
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

_COMMAND = r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```"  # unless the settings have a pattern
# How version 1 shows an output: with the templates that it ships, and with none.
_RETURN_CODE = re.compile(r"(?:\s*<returncode>|Observation: \{'output': .*'returncode': )(-?\d+)")
_SUBMITS = re.compile("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_FROM_A_PERSON = ("Interrupted by user:", "The user added a new task:")
_NOT_EXECUTED = "action was not executed"
_OPENING = 12  # how many messages of a bare list are looked at, to recognise it


def recognises(document: Any) -> bool:
    """Whether this is a saved trajectory, or an agent's bare list of messages."""
    match document:
        case {"trajectory_format": str(name)}:
            return name.startswith("mini-swe-agent")
        case {"messages": list(), "info": {"exit_status": _, "model_stats": _}}:
            return True
        case [{"role": "system"}, *_]:
            return any(map(_is_telltale, document[:_OPENING], document[1:_OPENING]))
    return False


def _is_telltale(reply: Any, following: Any) -> bool:
    """Whether a reply and the message after it can only be mini-swe-agent's."""
    match reply, following:
        case {"extra": {"actions": [{"command": _}, *_]}}, _:
            return True
        case {"role": "assistant", "content": str(text)}, {"role": "user", "content": output}:
            if isinstance(output, list) and output and isinstance(output[0], dict):
                output = output[0].get("text")
            has_code = isinstance(output, str) and _RETURN_CODE.match(output)
            return bool(has_code and re.search(_COMMAND, text, re.DOTALL))
    return False


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the run's one transcript."""
    run = document if isinstance(document, dict) else {"messages": document}
    info = run.get("info") or {}
    reader = _Reader(info.get("config") or {}, cursor)
    for message in cursor.each(run["messages"], "message"):
        reader.add(message)
    info = reader.ending | info
    reader.finish(info.get("exit_status"))
    record = without(run, "messages") | {"info": info}
    columns = record | info | (info.get("model_stats") or {})
    columns["n_format_errors"] = reader.n_format_errors
    yield Transcript(reader.messages, record, columns)


class _Reader:
    """Reads messages in order, since what a user's message is depends on the reply before it.

    Attributes:
        ending: The exit status and the submission, if a message gave them.
        n_format_errors: How many replies were refused for not having a proper command.
    """

    def __init__(self, config: Fields, cursor: Cursor) -> None:
        self.messages: list[TranscriptMessage] = []
        self.ending: dict[str, Any] = {}
        self.n_format_errors = 0
        self._cursor = cursor
        self._command = _command_pattern(config)
        self._model = (config.get("model") or {}).get("model_name")
        self._calls: Sequence[Call] = ()  # of the latest reply
        self._n_results = 0  # that those have so far
        self._last_time: float | None = None  # of the message before

    def add(self, message: Fields) -> None:
        extra = message.get("extra") or {}
        time = _time_of(message)
        if message.get("object") == "response" or message.get("role") == "assistant":
            started = None if time is None else self._last_time
            self._add_reply(replace(self._reply(message, extra), started=started, ended=time))
        elif message.get("type") == "function_call_output":
            self._add_result(text_of({"content": message["output"]}), message["call_id"], message)
        elif message["role"] == "tool":
            self._add_result(text_of(message), message.get("tool_call_id"), message)
        elif message["role"] == "user":
            self._add_from_user(text_of(message), message)
        elif message["role"] == "system":
            self.messages.append(SystemMessage(text_of(message)))
        elif message["role"] == "exit":
            self._add_exit(extra)
        else:
            raise ValueError(
                f"its role is {message['role']!r:.100}, not system, user, assistant, tool or exit."
            )
        self._last_time = time

    def finish(self, exit_status: str | None) -> None:
        """Mark the submission of version 1, which is the last message and looks like any output."""
        last = self.messages[-1] if self.messages else None
        if self.ending or not isinstance(last, ToolResult):
            return
        has_submitted = exit_status == "Submitted"
        if exit_status is None:  # a bare list of messages
            has_submitted = any(map(_submits, self._calls)) and not _RETURN_CODE.match(last.text)
        self._amend(-1, ends_turn=has_submitted)

    def _reply(self, message: Fields, extra: Fields) -> AssistantMessage:
        response = extra.get("response")
        if "output" in message:
            response = message
            reply = _responses_reply(message["output"], self._cursor)
        else:
            text = text_of(message)
            calls = read_calls(message.get("tool_calls")) or self._calls_in_text(text, extra)
            reasoning = message.get("reasoning_content") or message.get("reasoning")
            reply = AssistantMessage(text, calls, kept=kept_reasoning(reasoning))
        if not isinstance(response, dict):
            response = {}
        counts = response.get("usage") or {}
        usage = read_usage(counts, extra.get("cost", counts.get("cost")))
        return replace(reply, model=response.get("model") or self._model, usage=usage)

    def _calls_in_text(self, text: str, extra: Fields) -> list[Call]:
        """Return the call that a reply's text makes. With more than one command, none is run."""
        if "actions" in extra:
            return [Call("bash", {"command": action["command"]}) for action in extra["actions"]]
        commands = self._command.findall(text)
        return [Call("bash", {"command": commands[0].strip()})] if len(commands) == 1 else []

    def _add_reply(self, reply: AssistantMessage) -> None:
        self.messages.append(reply)
        self._calls = reply.calls
        self._n_results = 0

    def _add_result(self, text: str, call_id: str | None, message: Fields) -> None:
        outcome = _outcome(text, message.get("extra") or {})
        # A reply's results are all stamped when the last is in, so only a lone one has a time.
        ended = _time_of(message) if len(self._calls) == 1 else None
        self.messages.append(ToolResult(text, call_id or "", outcome=outcome, ended=ended))
        self._n_results += 1

    def _add_from_user(self, text: str, message: Fields) -> None:
        """Add a message in the user's role, which is a command's output more often than not."""
        extra = message.get("extra") or {}
        interruption = extra.get("interrupt_type")
        if interruption == "FormatError":
            self._add_format_error(text, extra)
            return
        is_persons = interruption or "actions" in extra or text.startswith(_FROM_A_PERSON)
        if self._n_results < len(self._calls) and not is_persons:
            self._add_result(text, None, message)
            return
        if interruption == "UserRejection":
            for index in self._not_executed():
                self._amend(index, outcome="rejected")
        elif not is_persons and self._follows_reply():
            if _RETURN_CODE.match(text):
                raise ValueError(
                    "it is a command's output, but the reply before it does not have exactly one "
                    "command. Put the run's pattern in the file, as info.config.agent.action_regex."
                )
            self.n_format_errors += 1
            self.messages.append(InsertedMessage(text, ended=_time_of(message)))
            return
        self._calls = ()
        if text or not self._follows_output():  # version 1 ends with an empty one at a limit
            self.messages.append(UserMessage(text, ended=_time_of(message)))

    def _add_format_error(self, complaint: str, extra: Fields) -> None:
        """Add the reply that version 2 refused, which it logs inside its complaint."""
        self.n_format_errors += 1
        self._calls = ()
        refused = _refused_reply(extra)
        calls: Sequence[Call] = ()
        if refused is not None:
            reply = self._reply(refused, {**extra, "actions": []})
            self.messages.append(reply)
            calls = reply.calls
        self.messages.extend(ToolResult(complaint, call.id, outcome="error") for call in calls)
        if not calls:
            self.messages.append(InsertedMessage(complaint))

    def _add_exit(self, extra: Fields) -> None:
        """Take in how the run ended. A submission is the output of the command that made it."""
        self.ending = dict(extra)
        if extra.get("exit_status") != "Submitted":
            return
        submission = extra.get("submission") or ""
        if skipped := self._not_executed():  # an interactive agent logs that command as not run
            self._amend(skipped[0], text=submission, outcome="ok", ends_turn=True)
            return
        unanswered = self._calls[self._n_results :]
        for call in unanswered:
            if len(unanswered) == 1 or _submits(call):
                self.messages.append(ToolResult(submission, call.id, ends_turn=True))
                return

    def _not_executed(self) -> list[int]:
        """Return the indexes of the latest reply's results that say that a command did not run."""
        first = len(self.messages) - self._n_results
        return [
            index
            for index, message in enumerate(self.messages[first:], first)
            if isinstance(message, ToolResult) and message.outcome == "cancelled"
        ]

    def _amend(self, index: int, **changes: Any) -> None:
        self.messages[index] = replace(self.messages[index], **changes)

    def _follows_reply(self) -> bool:
        return bool(self.messages) and isinstance(self.messages[-1], AssistantMessage)

    def _follows_output(self) -> bool:
        outputs = (ToolResult, UserMessage, InsertedMessage)
        return bool(self.messages) and isinstance(self.messages[-1], outputs)


def _submits(call: Call) -> bool:
    return bool(_SUBMITS.search(str(call.args.get("command"))))


def _command_pattern(config: Fields) -> re.Pattern[str]:
    pattern = (config.get("agent") or {}).get("action_regex") or _COMMAND
    try:
        return re.compile(pattern, re.DOTALL)
    except re.error as error:
        raise ValueError(f"its action_regex {pattern!r:.100} is broken ({error}).") from None


def _time_of(message: Fields) -> float | None:
    time = (message.get("extra") or {}).get("timestamp", message.get("timestamp"))
    return None if time is None else float(time)


def _refused_reply(extra: Fields) -> Fields | None:
    """Return the reply that a format error is about, if it was logged."""
    match extra:
        case {"response": {"choices": [{"message": dict(message)}, *_]}}:
            return message
        case {"response": {"output": list()} as response}:
            return dict(response)
        case {"model_response": str(text)}:
            return {"role": "assistant", "content": text}
    return None


def _responses_reply(output: Sequence[Fields], cursor: Cursor) -> AssistantMessage:
    """Read the items of one response of OpenAI's Responses API."""
    match list(read_items(output, cursor)):
        case []:
            return AssistantMessage("")
        case [AssistantMessage() as reply]:
            return reply
    raise ValueError("its output is more than one reply, as when a model has tools of its own.")


def _outcome(text: str, extra: Fields) -> Outcome:
    """Work out how a command ended: from "extra" in version 2, and from the text in version 1."""
    if "returncode" in extra:
        problem = extra.get("exception_info") or ""
        if problem == _NOT_EXECUTED:
            return "cancelled"
        if "Timeout" in extra.get("exception_type", "") or " timed out after " in problem:
            return "timeout"
        return "error" if problem or extra["returncode"] else "ok"
    if text.startswith("Command not executed."):
        return "rejected"
    if text.startswith("The last command <command>") and "</command> timed out" in text:
        return "timeout"
    code = _RETURN_CODE.match(text)
    return "error" if code and int(code[1]) else "ok"


MINI_SWE_AGENT = Format("mini-swe-agent", recognises, read)
