"""The decision panel's form: a card for each call, and the decisions that filled cards stand for.

`Card` and `FilledCard` in payloads.ts are the shapes of the two.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agentnb.analysis import invisible
from agentnb.engine import gating, pending
from agentnb.engine.config import Config
from agentnb.engine.pauses import WaitingCall
from agentnb.engine.process_log import questions_at
from agentnb.records.decisions import Approve, Decision, Pause, Reject, Reply
from agentnb.records.safe_text import storable_text
from agentnb.records.values.packing import unpack
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.store.reading.answers import Answer
from agentnb.widgets.panel.arguments import edited_arguments, edits_between, fields_of, tool_of
from agentnb.widgets.shared.payloads import Json


class CheckedDecisions(NamedTuple):
    """The decisions that a filled form stands for, and for each call what is wrong, if anything."""

    decisions: list[Decision]
    problems: list[str | None]


class Form:
    """The form for the calls that wait at a pause, or that a retry of a failed turn would run.

    With the `answer` that an approval was given, each card also says what was decided.
    """

    def __init__(self, config: Config | None, stop: Node, answer: Answer | None = None) -> None:
        self.calls = pending.to_decide(config, stop)
        self._questions = questions_at(stop)
        self._verdicts = answer.verdicts if answer and stop.awaits_approval else {}

    def cards(self, start: int = 0, end: int | None = None) -> list[Json]:
        """Return the cards of the calls from `start` to `end`, each with its arguments in full."""
        return [
            _card(waiting) | self._subject_of(waiting) | self._decided(waiting)
            for waiting in self.calls[start:end]
        ]

    def read(self, filled_cards: Sequence[Json]) -> CheckedDecisions:
        """Turn one filled card for each call into decisions, and check them."""
        checked = CheckedDecisions([], [])
        for waiting, filled in zip(self.calls, filled_cards, strict=True):
            decision = _decision(waiting, filled)
            checked.decisions.append(decision)
            checked.problems.append(_problem(waiting, decision))
        return checked

    def decide_all(self, decision: Decision) -> CheckedDecisions:
        """Give every call one decision, and check it."""
        problems = [_problem(waiting, decision) for waiting in self.calls]
        return CheckedDecisions([decision] * len(self.calls), problems)

    def _subject_of(self, waiting: WaitingCall) -> Json:
        """Return the `about=` of a step's `Ask`, which may be all that tells it from the next."""
        question = self._questions[waiting.verdict.position] if self._questions else None
        if question is None or question.data is None:
            return {}
        return {"subject": invisible.spell_out(words.at_length(unpack(question.data)))}

    def _decided(self, waiting: WaitingCall) -> Json:
        made = self._verdicts.get((waiting.batch.id, waiting.verdict.position))
        if made is None:
            return {}
        edits = edits_between(waiting, waiting._replace(verdict=made))
        decided = {"decision": made.decision, "text": made.text or "", "edits": edits}
        return {"decided": decided | {"by": words.attribution(made)}}


def _card(waiting: WaitingCall) -> Json:
    tool = tool_of(waiting)
    position = waiting.verdict.position
    last_attempt = waiting.batch.results.get(position) or waiting.batch.earlier.get(position)
    return {
        "name": invisible.spell_out(waiting.name),
        "about": tool.description if tool else None,
        "asks": bool(tool and tool.asks),
        "problem": waiting.verdict.problem,
        "failure": words.cut(last_attempt.text, 300) if last_attempt else None,
        "fields": fields_of(waiting),
    }


def _decision(waiting: WaitingCall, filled: Json) -> Decision:
    match filled:
        case {"decision": "approve", "edits": edits}:
            return Approve(edited_arguments(waiting, edits) if edits else None)
        case {"decision": "reject", "text": text}:
            return Reject(text or None)
        case {"decision": "reply", "text": text}:
            return Reply(text)
        case {"decision": "pause"}:
            return Pause(waiting.verdict.text)
    raise ValueError(f"The panel sent {filled!r:.100}, which is no decision. Run the cell again.")


def _problem(waiting: WaitingCall, decision: Decision) -> str | None:
    """Say why `resume` would refuse a decision, or that a reply is still empty."""
    if waiting.config is None:
        return "This agent has no such sub-agent."
    try:
        gating.record_decision(
            waiting.config, waiting.batch, waiting.verdict, decision, "reviewer", 0
        )
    except ValueError as error:
        return storable_text(str(error.__cause__ or error))
    return "Write the reply." if decision == Reply("") else None
