"""The widget that a participant works in."""

import asyncio
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Annotated, Any

import msgspec

from agentnb.api.bridge import block
from agentnb.api.run import Run
from agentnb.engine.pauses import one_for_each_call
from agentnb.records.checks import check_name, check_type
from agentnb.records.decisions import Decision, Pause
from agentnb.records.errors import AlreadyResumed
from agentnb.widgets.review_queue import forks
from agentnb.widgets.review_queue.item import CHOICES, Answer, Choice, Item
from agentnb.widgets.shared.markup import StaticForms, section
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests, RequestWidget

_NEEDS_KERNEL = "It shows its pauses only while its kernel runs."


class _Timing(msgspec.Struct, frozen=True):
    """What the view's clock measured. payloads.ts describes the fields."""

    seconds: Annotated[float, msgspec.Meta(ge=0)]
    interruptions: Annotated[int, msgspec.Meta(ge=0)]


class ReviewQueue(RequestWidget):
    """Pauses for one participant of a study to decide, one at a time and blind to their outcomes.

    Each is decided on a new branch, with `by=participant` and with `data["seconds"]`, the time for
    which it was on screen. The pauses themselves keep waiting. Progress is read from the store, so
    a new queue goes on where an earlier one stopped. `review_results` gives what was decided.

    Args:
        pauses: Runs that wait for approval, in the order to show them. They need their agent.
        participant: Who decides, such as "P07".
        decisions: What is on offer, out of "approve", "edit", "reject", "reply", "resample" and
            "halt". A question is never offered the first two.
        **traits: Passed on to ipywidgets, such as `layout`.

    Examples:
        >>> from agentnb import Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> from agentnb.widgets import ReviewQueue, review_results
        >>> agent = support_desk()
        >>> pauses = [agent.run(COMPLAINT), agent.run(COMPLAINT)]
        >>> queue = ReviewQueue(pauses, participant="P07")  # end a cell with `queue` to show it
        >>> queue.decide(pauses[0], Reject())  # as the Submit button does
        >>> queue
        <ReviewQueue of 'P07', 1 of 2 decided>
        >>> review_results(pauses)[["pause", "reviewer", "decision"]]
           pause reviewer decision
        0      0      P07   reject
    """

    def __init__(
        self,
        pauses: Iterable[Run],
        participant: str,
        *,
        decisions: Sequence[Choice] = ("approve", "edit", "reject", "reply"),
        **traits: Any,
    ) -> None:
        check_type(participant, str, 'participant is an id, such as "P07"')
        check_name(participant, "participant's id")
        if not decisions or any(choice not in CHOICES for choice in decisions):
            raise ValueError(f"decisions is a list out of {list(CHOICES)}, not {decisions!r:.100}.")
        offered = list(dict.fromkeys(decisions))
        self._participant = participant
        items = [Item(pause, participant, offered) for pause in forks.checked_pauses(pauses)]
        self._items = {item.key: item for item in items}
        self._pauses = {item.pause for item in items}
        super().__init__("review-queue", **traits)

    @property
    def remaining(self) -> list[Run]:
        """The pauses that this participant has yet to decide, as the store stands now."""
        return [item.pause for item in self._undecided()]

    def decide(self, pause: Run, decision: Decision | Sequence[Decision]) -> None:
        """Decide a pause as this participant. It returns before the agent has gone on.

        Args:
            pause: One of the queue's pauses.
            decision: One decision for all the waiting calls, or a list with one for each.

        Raises:
            AlreadyResumed: The participant has decided it before.
        """
        if not isinstance(pause, Run) or pause not in self._pauses:
            raise ValueError("That run is not in this queue. Give one of queue.remaining.")
        assert pause.pause is not None
        decisions = one_for_each_call(decision, len(pause.pause.calls))
        for each in decisions:
            check_type(each, Decision, "decide takes a decision, such as Approve()")
            if isinstance(each, Pause):
                raise ValueError("Pause() decides nothing, and a pause is decided only once here.")
        signed = [replace(each, by=self._participant) for each in decisions]
        block(self._decide(pause, signed), "run.aresume")

    def __repr__(self) -> str:
        template = "<ReviewQueue of {participant!r}, {decided:,} of {total:,} decided>"
        return template.format_map(self._progress())

    async def _decide(self, pause: Run, decisions: Sequence[Decision]) -> None:
        if not await asyncio.wrap_future(forks.decide(pause, self._participant, decisions)):
            raise AlreadyResumed(
                f"{self._participant!r} has already decided this pause, and that decision stands. "
                "queue.remaining lists the others."
            )

    def _undecided(self) -> list[Item]:
        items = self._items.values()
        decided = forks.decided([item.pause for item in items], self._participant)
        return [item for item, is_decided in zip(items, decided, strict=True) if not is_decided]

    def _requests(self) -> Requests:
        """Return the handler of each of `QueueRequests` in payloads.ts."""
        return {"progress": self._progress, "next": self._next, "submit": self._submit}

    def _progress(self) -> Json:
        return self._progress_with(self._undecided())

    def _progress_with(self, undecided: Sequence[Item]) -> Json:
        total = len(self._items)
        decided = total - len(undecided)
        return {"participant": self._participant, "decided": decided, "total": total}

    def _next(self) -> Json:
        undecided = self._undecided()
        item = undecided[0].describe() if undecided else None
        return self._progress_with(undecided) | {"item": item}

    def _submit(
        self, key: str, answers: list[Json], timing: Json
    ) -> list[str | None] | Future[bool]:
        """Return each call's problem if any has one, or else what `forks.decide` does."""
        item = self._items[key]
        decisions, problems = item.read(msgspec.convert(answers, list[Answer]))
        if any(problems):
            return problems
        data = msgspec.structs.asdict(msgspec.convert(timing, _Timing))
        signed = [replace(each, by=self._participant, data=data) for each in decisions]
        return forks.decide(item.pause, self._participant, signed)

    def _static(self) -> StaticForms:
        """Return forms that hold nothing of the pauses, since a saved notebook gets passed on."""
        html = section(f"<b>Review queue.</b> {_NEEDS_KERNEL}", "")
        return StaticForms(f"Review queue. {_NEEDS_KERNEL}", html)
