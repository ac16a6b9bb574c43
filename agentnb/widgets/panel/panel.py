"""What the decision panel is sent, and the rule that it approves only what it has shown.

Calls are sent a page at a time, and a long one is sent cut. A call that is sent whole comes with a
*receipt*, which names that call at that pause. The view hands back the receipts of the calls that
it has drawn. Without its receipt, a call can be given no decision that runs or answers it.
"""

import hashlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import msgspec

from agentnb.engine import pending
from agentnb.engine.config import Config
from agentnb.records.decisions import Halt, Pause, Proceed, Reject, Resample, Retry
from agentnb.records.status import Status
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import still_at
from agentnb.store.reading import words
from agentnb.store.reading.answers import answer_to
from agentnb.widgets.panel.arguments import tool_of
from agentnb.widgets.panel.form import CheckedDecisions, Form
from agentnb.widgets.panel.redefined import is_redefined
from agentnb.widgets.shared.payloads import Json

FIRST_PAGE_CALLS = 10
PAGE_GROWTH = 5  # each further page multiplies the number of calls shown by this


class PanelSize(NamedTuple):
    characters: int
    lines: int

    def fits(self, limit: "PanelSize") -> bool:
        return self.characters <= limit.characters and self.lines <= limit.lines


MAX_UNCUT = PanelSize(3_000, 40)  # a larger call is cut until the user asks for all of it
MAX_SHOWABLE = PanelSize(1_000_000, 100_000)  # a browser stalls on a larger one
EXCERPT = PanelSize(300, 5)  # of each field of a call that is cut
EXCERPT_FIELDS = 8


class FilledForm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the view sends back. payloads.ts describes the fields."""

    receipts: frozenset[str]
    calls: Sequence[Json] = ()
    rest: Literal["pause", "reject"] = "pause"
    batch: Literal["resample", "halt"] | None = None
    reason: str = ""
    recovery: Literal["retry", "proceed"] | None = None


def has_panel(checkpoint: Checkpoint) -> bool:
    """Did a turn pause or fail here, so that there is something to decide?"""
    node = checkpoint.node
    return node.is_stop and node.stop.status in (Status.PAUSED, Status.ERROR)


class Panel:
    """The panel of a run that is paused or has failed.

    Args:
        config: The agent that would go on.
        checkpoint: Where the run stopped.
        end: Its branch's newest moment. Only with this does the panel say what was decided.
    """

    def __init__(
        self, config: Config | None, checkpoint: Checkpoint, end: Checkpoint | None = None
    ) -> None:
        self._checkpoint = checkpoint
        self._is_taken = end is not None and not still_at(end.node, checkpoint.node)
        self._answer = None if end is None else answer_to(checkpoint.node, end)
        self._form = Form(config, checkpoint.node, self._answer)
        self._kind = checkpoint.node.stop.pause_kind or "error"
        # The log fixes the calls, but other tools could read the same arguments in another way.
        tools = map(tool_of, self._form.calls)
        checksums = [tool.checksum if tool else None for tool in tools]
        self._version = _digest(checkpoint.branch.id, checkpoint.node.id, checksums)

    def describe(self) -> Json:
        """Return what the view needs to draw the panel, with the first page of calls."""
        node = self._checkpoint.node
        return {
            "id": self._checkpoint.id,
            "version": self._version,
            "kind": self._kind,
            "reason": words.cut(node.stop.reason or "", 300),
            "count": len(self._form.calls),
            "calls": self.cards(0, FIRST_PAGE_CALLS),
            "alreadyApproved": words.tally(pending.already_approved(node)),
            "canResample": all(each.config and each.config.has_model for each in self._form.calls),
            "isInSubAgent": any(each.agents for each in self._form.calls),
            "taken": self._is_taken,
            "answer": None if self._answer is None else self._answer.recovery or "decided",
            "redefined": self._redefined_tools(),
        }

    def cards(self, start: int, end: int | None = None) -> list[Json]:
        """Return the cards from `start` to `end`, with the long ones cut."""
        cards = enumerate(self._form.cards(start, end), start)
        return [self._whole_or_cut(card, index, MAX_UNCUT) for index, card in cards]

    def next_page(self, shown_count: int) -> list[Json]:
        return self.cards(shown_count, shown_count * PAGE_GROWTH)

    def whole_card(self, index: int) -> Json:
        """Return one card uncut, unless it is too large for a browser."""
        [card] = self._form.cards(index, index + 1)
        return self._whole_or_cut(card, index, MAX_SHOWABLE)

    def read(self, sent: Json) -> CheckedDecisions:
        """Turn what the view sent into decisions, and check them."""
        filled = msgspec.convert(sent, FilledForm)
        if self._kind == "approval":
            return self._read_approval(filled)
        if filled.recovery is None:
            raise ValueError("Here the choice is Retry or Proceed. Run the cell again.")
        if filled.recovery == "proceed":
            return CheckedDecisions([Proceed()], [])
        problems = [self._unshown_problem(index, filled) for index in range(len(self._form.calls))]
        return CheckedDecisions([Retry()], problems)

    def _redefined_tools(self) -> list[str]:
        tools = {each.name: tool_of(each) for each in self._form.calls}
        return [words.line(name) for name, tool in tools.items() if tool and is_redefined(tool)]

    def _read_approval(self, filled: FilledForm) -> CheckedDecisions:
        if filled.batch is not None:  # nothing runs, so nothing needs to have been shown
            decision = Resample() if filled.batch == "resample" else Halt(filled.reason or None)
            return self._form.decide_all(decision)
        undrawn_count = len(self._form.calls) - len(filled.calls)
        undrawn = [{"decision": filled.rest, "text": ""}] * undrawn_count
        decisions, problems = self._form.read([*filled.calls, *undrawn])
        for index, made in enumerate(decisions):
            if not isinstance(made, Reject | Pause):
                problems[index] = self._unshown_problem(index, filled) or problems[index]
        return CheckedDecisions(decisions, problems)

    def _unshown_problem(self, index: int, filled: FilledForm) -> str | None:
        """Say that a call has not been shown, unless the form has its receipt."""
        if self._receipt(index) in filled.receipts:
            return None
        name = words.line(self._form.calls[index].name, 60)
        return (
            f"Call {index + 1:,} of {len(self._form.calls):,}, to {name}, has not been shown in "
            "full as it now stands. Show all of it first."
        )

    def _whole_or_cut(self, card: Json, index: int, limit: PanelSize) -> Json:
        """Return a card with its receipt or, if it is over the limit, its beginning with none."""
        size = _size_of(card)
        if size.fits(limit):
            return card | {"receipt": self._receipt(index)}
        cut = {"characters": size.characters, "canShow": size.fits(MAX_SHOWABLE)}
        fields = [_excerpt(field) for field in card["fields"][:EXCERPT_FIELDS]]
        return card | {"fields": fields, "cut": cut}

    def _receipt(self, index: int) -> str:
        return _digest(self._version, index)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _size_of(card: Json) -> PanelSize:
    fields = card["fields"]
    texts = [field[part] or "" for field in fields for part in ("name", "text", "validated")]
    texts += card["decided"]["edits"].values() if "decided" in card else []
    line_breaks = sum(text.count("\n") for text in texts)
    return PanelSize(characters=sum(map(len, texts)), lines=len(fields) + line_breaks)


def _excerpt(field: Json) -> Json:
    return field | {
        "name": _beginning(field["name"]),
        "text": _beginning(field["text"]),
        "validated": None,
        "options": [],
    }


def _beginning(text: str) -> str:
    lines = text[: EXCERPT.characters].split("\n")
    kept = "\n".join(lines[: EXCERPT.lines])
    return kept if kept == text else f"{kept}…"
