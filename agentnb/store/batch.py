"""Batch: the calls of one model reply, from the reply until their results join the history."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from agentnb.records.values.frozen import EMPTY
from agentnb.records.values.packing import Packed
from agentnb.store.by_position import ByPosition
from agentnb.store.calls import CallResult, StoredCall, Verdict
from agentnb.store.entries import BatchSuspended

if TYPE_CHECKING:
    from agentnb.store.nodes import Node

_NO_SUB_AGENTS: "ByPosition[Node]" = ByPosition()


# A batch is never part of a cycle, so the garbage collector need not track it.
class Batch(msgspec.Struct, frozen=True, gc=False):
    """How far the calls of one reply have come. Each mapping is by a call's position in `calls`.

    A batch is *suspended* when it has begun to run and cannot close yet: a call's environment
    failed, a sub-agent paused, or the turn was interrupted.

    Attributes:
        id: That of the reply's node, so forks of one pause share it.
        round: Its number within its turn, from 0.
        verdicts: The latest verdict on each call.
        results: The results that stand so far. There are none until the batch is suspended.
        earlier: The previous results of calls that are to run again, or to go on.
        sub_agents: The newest node of each sub-agent that a call has started.
        suspension: The entry that last suspended it, if any did.
        halt: The first `Halt()` on one of its calls, or on a call of one of its sub-agents.
        has_resample: Whether some call was answered with `Resample()`.
        folding_since: When it began to run with a fold after each call, if it runs that way.
    """

    id: int
    round: int
    calls: tuple[StoredCall, ...]
    verdicts: Mapping[int, Verdict]
    results: Mapping[int, CallResult]
    earlier: Mapping[int, CallResult]
    sub_agents: "ByPosition[Node]" = _NO_SUB_AGENTS
    suspension: BatchSuspended | None = None
    halt: Verdict | None = None
    has_resample: bool = False
    folding_since: float | None = None

    @classmethod
    def opened(cls, id: int, round: int, calls: tuple[StoredCall, ...]) -> "Batch":
        """Make a batch in which nothing has been decided."""
        return cls(id, round, calls, verdicts=EMPTY, results=EMPTY, earlier=EMPTY)

    @property
    def needs_gate(self) -> bool:
        """Whether some call has no verdict yet."""
        return len(self.verdicts) < len(self.calls)

    @property
    def has_no_verdicts(self) -> bool:
        """Whether no call has a verdict yet."""
        return not self.verdicts

    @property
    def folds_each_call(self) -> bool:
        """Whether it has begun to run as `serial="fold"` asks. It then does so to its end."""
        return self.folding_since is not None

    @property
    def waiting(self) -> list[int]:
        """The positions of the calls that wait for a reviewer."""
        return [
            position for position, verdict in self.verdicts.items() if verdict.decision == "pause"
        ]

    @property
    def due(self) -> list[int]:
        """The positions of the calls that are to run now: none, until all have been decided."""
        if self.needs_gate or self.waiting or self.halt or self.has_resample:
            return []
        paused = {
            position
            for position in self.sub_agents
            if position not in self.results and self.sub_agents[position].is_paused
        }
        due = [
            position
            for position, verdict in self.verdicts.items()
            if verdict.decision == "approve" and verdict.problem is None
            if position not in self.results and position not in paused
        ]
        if blocking := self._not_to_overtake(paused):
            first_blocking = min(blocking)
            return [position for position in due if position < first_blocking]
        return due

    def _not_to_overtake(self, paused: set[int]) -> set[int]:
        """Return the calls that hold up all later ones, given the sub-agents that are paused."""
        if self.folds_each_call:
            failed = {position for position, result in self.results.items() if result.is_retryable}
            return paused | failed
        return paused if self.suspension and self.suspension.serial else set()

    def proposed_args(self, verdict: Verdict) -> Packed:
        """Return the arguments as the model gave them, validated."""
        return (
            self.calls[verdict.position].args
            if verdict.validated_args is None
            else verdict.validated_args
        )

    def args_after_edit(self, verdict: Verdict) -> Packed:
        """Return the arguments that the tool gets under this verdict, with any edit."""
        return self.proposed_args(verdict) if verdict.edited_args is None else verdict.edited_args

    def current_args(self, position: int) -> Packed:
        """Return a call's arguments as they now stand."""
        verdict = self.verdicts.get(position)
        return self.calls[position].args if verdict is None else self.args_after_edit(verdict)

    def decided(self, new_verdicts: list[Verdict]) -> "Batch":
        """Return the batch after some verdicts."""
        verdicts = dict(self.verdicts)
        results = dict(self.results)
        earlier = dict(self.earlier)
        halt = self.halt
        has_resample = self.has_resample
        for verdict in new_verdicts:
            position = verdict.position
            if verdict.decision == "proceed" and position in results:
                results[position] = replace(results[position], is_retryable=False)
            elif verdict.decision == "retry":
                earlier[position] = results.pop(position)
            else:
                verdicts[position] = verdict
                if verdict.decision == "halt":
                    halt = halt or verdict
                elif verdict.decision == "resample":
                    has_resample = True
        return replace(
            self,
            verdicts=verdicts,
            results=results,
            earlier=earlier,
            halt=halt,
            has_resample=has_resample,
        )

    def folding_from(self, at: float) -> "Batch":
        """Return the batch as it begins to run with a fold after each call."""
        return replace(self, folding_since=at)

    def suspended(self, suspension: BatchSuspended) -> "Batch":
        """Return the batch after it has run as far as it could, and stayed open."""
        earlier = {**self.earlier, **suspension.delegated}
        return replace(self, results=suspension.results, earlier=earlier, suspension=suspension)

    def with_sub_agent(self, position: int, child: "Node") -> "Batch":
        """Return the batch after one of its sub-agents has come as far as `child`."""
        halt = self.halt or (child.batch.halt if child.batch else None)
        return replace(self, sub_agents=self.sub_agents.with_item(position, child), halt=halt)
