"""SWE-agent's trajectories.

A file tells its run twice. "history" has the messages as the model read them. "trajectory" has a
step for each reply, with its command's time, and also the replies that SWE-agent threw away before
it asked again. The messages come from the first, and what they lack from the second.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from agentnb.models.wire.openai_format import read_calls
from agentnb.records.messages import Call
from agentnb.records.status import Outcome
from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.benchmarks.fields import Fields, without
from agentnb.transcripts.formats.chat_content import kept_reasoning, text_of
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

_HISTORY_COPIES = ("query", "messages")  # the fields in which a step repeats the history so far
_EXIT_ACTIONS = ("exit_api", "exit_context", "exit_cost", "exit_error", "exit_format")
_EXIT_NOTICES = ("Exit due to ", "Exiting due to ")
_TIMED_OUT = re.compile(
    r"\AThe command '.*' was cancelled because it took more than |\nEXECUTION TIMED OUT", re.DOTALL
)


def recognises(document: Any) -> bool:
    """Whether this is a trajectory, or the attempts of an agent that tries several times."""
    match document:
        case {"history": list(), "trajectory": list()}:
            return True
        case {"history": [{"role": _, "agent": _}, *_]}:
            return True
        case {"trajectory": [{"action": _, "observation": _, "response": _}, *_]}:
            return True
        case {"attempts": [{"history": _, "trajectory": _}, *_]}:
            return True
    return False


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield the run's transcript, or one for each attempt."""
    if not document.get("attempts"):
        yield _transcript(document, cursor)
        return
    # Beside the attempts is a copy of the best one, whose "info" has the totals of all.
    overall = document.get("info") or {}
    for number, attempt in enumerate(cursor.each(document["attempts"], "attempt")):
        place = {"attempt": number, "best_attempt": overall.get("best_attempt_idx")}
        yield _transcript({**attempt, **place, "overall_info": overall}, cursor)


def _transcript(run: Fields, cursor: Cursor) -> Transcript:
    steps = _Steps(run.get("trajectory") or [])
    history = run.get("history") or []
    reader = _HistoryReader(steps, _main_agent(history))
    for entry in cursor.each(history, "message"):
        reader.add(entry)
    info = run.get("info") or {}
    reader.finish(info.get("exit_status"))
    discarded = steps.unclaimed()
    record = without(run, "history", "trajectory") | {
        "demonstrations": reader.demonstrations,
        "sub_agent_messages": reader.of_sub_agents,
        "steps": steps.details,
        "discarded_steps": discarded,
    }
    columns = without(record, "replay_config") | (info.get("model_stats") or {})
    columns |= {name: info.get(name) for name in ("exit_status", "submission")}
    columns["n_discarded_steps"] = len(discarded)
    return Transcript(reader.messages, record, columns)


def _main_agent(history: Sequence[Fields]) -> str | None:
    """Return the name of the agent that replies first, since only it can start another."""
    own = [entry for entry in history if not entry.get("is_demo")]
    replies = [entry for entry in own if entry.get("role") == "assistant"]
    return next((entry.get("agent") for entry in replies or own), None)


def _action_of(entry: Fields) -> str:
    action: str = entry.get("action") or ""
    return action.strip()


class _Steps:
    """A trajectory's steps, which the history's replies claim by their actions.

    Attributes:
        details: What each claimed step has beyond the messages, such as the open file.
    """

    def __init__(self, steps: Sequence[Fields]) -> None:
        self.details: list[Fields] = []
        self._unclaimed = dict(enumerate(steps))
        self._last_claimed = -1
        self._by_action: dict[str, deque[int]] = defaultdict(deque)
        for number, step in enumerate(steps):
            self._by_action[_action_of(step)].append(number)

    def claim(self, reply: Fields) -> Fields:
        """Return the next step with a reply's action, or an empty one if there is none."""
        numbers = self._by_action[_action_of(reply)]
        while numbers:
            number = numbers.popleft()
            if number > self._last_claimed:
                self._last_claimed = number
                step = self._unclaimed.pop(number)
                told = ("action", "observation", "response", "thought")
                self.details.append(without(step, *told, *_HISTORY_COPIES))
                return step
        return {}

    def after_last_claimed(self) -> list[Fields]:
        """Return the steps that come after all that the history has."""
        return [step for number, step in self._unclaimed.items() if number > self._last_claimed]

    def unclaimed(self) -> list[Fields]:
        """Return the steps that are not in the history, but for the notice that ends a run."""
        return [
            without(step, *_HISTORY_COPIES)
            for step in self._unclaimed.values()
            if not _is_exit_notice(step, step.get("response") or "")
        ]


def _is_exit_notice(entry: Fields, text: str) -> bool:
    """Whether SWE-agent wrote this reply in the model's name, to say why it stopped."""
    action = _action_of(entry)
    return action in _EXIT_ACTIONS or (not action and text.startswith(_EXIT_NOTICES))


class _HistoryReader:
    """Sorts a history's entries into the run's messages, demonstrations and sub-agents' work."""

    def __init__(self, steps: _Steps, main_agent: str | None) -> None:
        self.messages: list[TranscriptMessage] = []
        self.demonstrations: list[Fields] = []
        self.of_sub_agents: list[Fields] = []
        self._steps = steps
        self._main_agent = main_agent
        self._unanswered: Fields | None = None  # the step of a command that has no result yet
        self._has_exited = False
        self._latest_action: str | None = None  # None until the model has replied

    def add(self, entry: Fields) -> None:
        if entry.get("is_demo"):
            self.demonstrations.append(entry)
        elif entry.get("agent", self._main_agent) != self._main_agent:
            self.of_sub_agents.append(entry)
        else:
            self._add_own(entry, text_of(entry))

    def finish(self, exit_status: str | None) -> None:
        """Add the steps that the history stops short of. With no history, that is all of them."""
        if not self._has_exited:
            for step in self._steps.after_last_claimed():
                self._add_own({"role": "assistant", "action": step["action"]}, step["response"])
        self._answer_from_step()
        if self._has_submitted(exit_status) and isinstance(self.messages[-1], ToolResult):
            self.messages[-1] = replace(self.messages[-1], ends_turn=True)

    def _has_submitted(self, exit_status: str | None) -> bool:
        """Whether the model ended the run. In "submitted (exit_cost)", SWE-agent did so for it."""
        if self._latest_action is None or self._has_exited:
            return False
        if exit_status is None:
            return self._latest_action.split()[:1] == ["submit"]
        return exit_status == "submitted"

    def _answer_from_step(self) -> None:
        """Give the latest command its step's result. An older history ends before the last one."""
        if self._unanswered and "observation" in self._unanswered:
            self._add_result(self._unanswered["observation"] or "")
        self._unanswered = None

    def _add_own(self, entry: Fields, text: str) -> None:
        match entry["role"]:
            case "assistant":
                self._answer_from_step()
                self._has_exited = _is_exit_notice(entry, text)
                if not self._has_exited:
                    self._add_reply(entry, text)
            case "tool":
                ids = entry.get("tool_call_ids") or [entry.get("tool_call_id")]
                self._add_result(text, str(ids[0] or ""))
            case "user" if self._unanswered is not None:
                self._add_result(text)
            case "user" if self._has_exited:  # no model read what follows the notice
                pass
            case "user" if self._latest_action is None:
                self.messages.append(UserMessage(text))
            case "user":  # no person takes part, so it is a complaint about a reply
                self.messages.append(InsertedMessage(text))
            case "system":
                self.messages.append(SystemMessage(text))
            case role:
                raise ValueError(f"its role is {role!r:.100}, not system, user, assistant or tool.")

    def _add_reply(self, entry: Fields, text: str) -> None:
        step = self._steps.claim(entry)
        self._latest_action = _action_of(entry)
        calls = read_calls(entry.get("tool_calls"))
        if not calls and _action_of(entry):
            calls = [Call("bash", {"command": _action_of(entry)})]
        thoughts = [block.get("thinking", "") for block in entry.get("thinking_blocks") or ()]
        reasoning = entry.get("reasoning_content") or "\n".join(filter(None, thoughts))
        self.messages.append(AssistantMessage(text, calls, kept=kept_reasoning(reasoning)))
        self._unanswered = step if calls else None

    def _add_result(self, text: str, call_id: str = "") -> None:
        step = self._unanswered or {}
        timed_out = _TIMED_OUT.search(step.get("observation") or text)
        outcome: Outcome = "timeout" if timed_out else "ok"
        seconds = step.get("execution_time")
        self.messages.append(ToolResult(text, call_id, outcome=outcome, seconds=seconds))
        self._unanswered = None


SWE_AGENT = Format("swe-agent", recognises, read)
