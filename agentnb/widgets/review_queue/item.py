"""One pause as a participant meets it: what they are sent, and what their answer stands for."""

import hashlib
from collections.abc import Sequence
from typing import Literal, get_args

import msgspec

from agentnb.api.internals import node_of, required_config
from agentnb.api.run import Run
from agentnb.engine.pauses import WaitingCall
from agentnb.engine.replay.guard import check_fork
from agentnb.records.decisions import Halt, Resample
from agentnb.store.moments import ForkPlan
from agentnb.widgets.panel.arguments import tool_of
from agentnb.widgets.panel.form import CheckedDecisions, Form
from agentnb.widgets.review_queue.history import histories
from agentnb.widgets.shared.payloads import Json

Choice = Literal["approve", "edit", "reject", "reply", "resample", "halt"]
CHOICES: tuple[Choice, ...] = get_args(Choice)


class Answer(msgspec.Struct, frozen=True):
    """What a participant filled in for one call. payloads.ts describes the fields."""

    choice: Choice
    text: str
    edits: dict[str, str]


class Item:
    """One pause of a queue.

    Attributes:
        pause: The paused run.
        key: Names it for this participant in any kernel, and tells the browser nothing about it.
    """

    def __init__(self, pause: Run, participant: str, offered: Sequence[Choice]) -> None:
        self.pause = pause
        config = required_config(pause.conversation)
        node = node_of(pause)
        check_fork(config, ForkPlan(node))
        identity = (participant, node.id, node.stop.at)
        self.key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
        self._form = Form(config, node)
        self._choices = [_choices_for(call, offered) for call in self._form.calls]

    def describe(self) -> Json:
        """Return all that the browser gets. The gate's reason is left out: it may be a score."""
        cards = zip(self._form.cards(), self._choices, strict=True)
        return {
            "key": self.key,
            "histories": histories(node_of(self.pause), self._form.calls),
            "calls": [
                {name: card[name] for name in ("name", "about", "fields")} | {"choices": choices}
                for card, choices in cards
            ],
        }

    def read(self, answers: Sequence[Answer]) -> CheckedDecisions:
        """Turn one answer for each call into decisions, and check them."""
        decisions, problems = self._form.read(list(map(_as_filled_card, answers)))
        for index, answer in enumerate(answers):
            if answer.choice not in self._choices[index]:
                problems[index] = f"The choices here are {', '.join(self._choices[index])}."
            elif answer.choice == "edit" and not answer.edits:
                problems[index] = "Change an argument, or choose something else."
            elif answer.choice == "halt":
                decisions[index] = Halt(answer.text or None)
            elif answer.choice == "resample":
                decisions[index] = Resample()
        return CheckedDecisions(decisions, problems)


def _choices_for(call: WaitingCall, offered: Sequence[Choice]) -> list[Choice]:
    """Return those of the offered choices that a call can take, or raise if there are none."""
    if call.config is None:
        raise ValueError(f"The call {call.name!r} waits in a sub-agent that this agent lacks.")
    tool = tool_of(call)
    unfit = set()
    if tool and tool.asks:
        unfit |= {"approve", "edit"}
    if not call.config.has_model:
        unfit.add("resample")
    choices = [choice for choice in offered if choice not in unfit]
    if not choices:
        raise ValueError(
            f"The call {call.name!r} takes none of decisions={list(offered)}. Add 'reply'."
        )
    return choices


def _as_filled_card(answer: Answer) -> Json:
    """Return an answer as the panel's form reads it. That has no card for Halt or Resample."""
    match answer.choice:
        case "approve":
            return {"decision": "approve", "edits": {}}
        case "edit":
            return {"decision": "approve", "edits": answer.edits}
        case "reject" | "reply":
            return {"decision": answer.choice, "text": answer.text}
        case "halt" | "resample":
            return {"decision": "pause"}
