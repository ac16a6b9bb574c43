"""What a tool, a gate or a reviewer can see."""

import copy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from agentnb.engine.frozen_env import FrozenEnv
from agentnb.records.decisions import Decision
from agentnb.records.hints import hint
from agentnb.records.messages import Message
from agentnb.records.values.frozen import FrozenDict
from agentnb.records.values.held import Held
from agentnb.state.drafts import draft_of
from agentnb.state.slots import Slots, classes_of, hand_out_state

if TYPE_CHECKING:
    from agentnb.engine.checkouts import Checkouts
    from agentnb.engine.surroundings import Place, Surroundings


class Context:
    """What a tool, a step, a gate or a reviewer can see of the turn.

    A gate or a reviewer is given one as `ctx`. So is any parameter of a tool or a step that has
    this type, and the model is not told of that parameter.

    Attributes:
        messages: The history, ending with the reply that made this call.
        position: The call's index in its batch, from 0.
        attempt: Which try this is, from 1.
        system: The agent's system prompt.
        sub_agent: For a gate or a reviewer that is asked about a sub-agent's call, that
            sub-agent's own Context. The rest then describes the agent above it.

    Examples:
        >>> from agentnb import Agent, Context, Result, Slot
        >>> from agentnb.models import Scripted, call
        >>> def spend(amount: int, ctx: Context) -> Result:
        ...     return Result("Spent.", writes={"balance": ctx.state["balance"] - amount})
        >>> model = Scripted([call("spend", amount=30), "Done."])
        >>> Agent(model, [spend], slots={"balance": Slot(100)}).run("Spend 30.").state
        {'balance': 70}
    """

    __slots__ = (
        "_checkouts",
        "_decisions",
        "_drafts",
        "_env",
        "_own_env",
        "_place",
        "_random",
        "_should_stop",
        "_slots",
        "_snapshot",
        "_state",
        "_surroundings",
        "attempt",
        "messages",
        "position",
        "sub_agent",
        "system",
    )

    def __init__(
        self,
        snapshot: Mapping[str, Held],
        slots: Slots,
        env: Any,
        messages: Sequence[Message],
        system: str | None,
        surroundings: "Surroundings",
        place: "Place",
    ) -> None:
        self.messages = messages
        self.position = place[-1]
        self.attempt = 1
        self.system = system
        self.sub_agent: Context | None = None
        self._snapshot = snapshot
        self._slots = slots
        self._env = env
        self._surroundings = surroundings
        self._place = place
        self._should_stop: Callable[[], bool] = lambda: False
        self._decisions: Sequence[Decision] | None = None
        self._random: Random | None = None
        self._state: Mapping[str, Any] | None = None
        self._own_env: Any = None
        self._drafts: dict[str, Any] = {}
        self._checkouts: Checkouts | None = None

    @property
    def state(self) -> Mapping[str, Any]:
        """Each slot's value as it was when the round began, read-only.

        Every call of a batch sees this same snapshot, and none sees another's writes. In a batch
        with a `serial="fold"` call, each sees instead the state that the calls before it left.
        """
        if self._state is None:
            self._state = hand_out_state(self._snapshot, self._slots)
        return self._state

    @property
    def env(self) -> Any:
        """The agent's `env`: read-only, and never stored. All branches share the objects in it."""
        if self._own_env is None:
            self._own_env = _own_copy(self._env)
        return self._own_env

    @property
    def decisions(self) -> Sequence[Decision]:
        """This branch's decisions so far, oldest first: one for each row of `frames.decisions`.

        Those of the gate, of sub-agents, of this batch and of discarded replies are included. A
        policy that keeps its memory in their `data` forks with the branch.

        Examples:
            >>> from agentnb import Approve, Reject
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> def refuse_once(call, ctx):
            ...     has_refused = any(isinstance(made, Reject) for made in ctx.decisions)
            ...     return Approve() if has_refused else Reject("Ask for a photo first.")
            >>> support_desk().run(COMPLAINT).resume(refuse_once).state["refunded"]
            0.0
        """
        if self._decisions is None:
            self._decisions = self._surroundings.decisions()
        return self._decisions

    @property
    def task(self) -> Any:
        """In a study, the `Task`, with its `name` and its `data`. Elsewhere it is None."""
        return self._surroundings.task

    @property
    def random(self) -> Random:
        """A `random.Random` whose draws are the same in every arm and on every rerun.

        They differ with the task, the repeat, the call's place in the history, the replies
        discarded there, the attempt, and whether a gate, a reviewer or a tool asks. Outside a
        study, the opening message stands for the task.
        """
        if self._random is None:
            self._random = Random(self._surroundings.seed_at(self._place, self.attempt))
        return self._random

    @property
    def cancelled(self) -> bool:
        """Whether the call has timed out or the turn was interrupted.

        A thread cannot be stopped from outside, so a long loop should check this and return.
        """
        return self._should_stop()

    def draft(self, slot: str) -> Any:
        """Return a copy of a slot's value to edit in place.

        Return the copy in `writes`, and only the edits are folded. So calls of one batch can each
        change a different part of one value.

        Args:
            slot: The slot's name.

        Examples:
            >>> from agentnb import Agent, Context, Result, Slot
            >>> from agentnb.models import Scripted, call
            >>> def sell(item: str, ctx: Context) -> Result:
            ...     stock = ctx.draft("stock")
            ...     stock[item] -= 1
            ...     return Result("Sold.", writes={"stock": stock})
            >>> model = Scripted([[call("sell", item="tea"), call("sell", item="jam")], "Done."])
            >>> agent = Agent(model, [sell], slots={"stock": Slot({"tea": 5, "jam": 2})})
            >>> agent.run("Sell one of each.").state["stock"]
            {'tea': 4, 'jam': 1}
        """
        if slot not in self._snapshot:
            raise KeyError(f"There is no slot {slot!r} to draft. {hint(slot, self._snapshot)}")
        if slot not in self._drafts:
            self._drafts[slot] = draft_of(self._snapshot[slot], classes_of(self._slots, slot))
        return self._drafts[slot]

    def folder(self, slot: str) -> Path:
        """Return a private, real directory that holds the files of a `Folder` slot.

        It is for `open`, `sqlite3` or `subprocess`, and is the same throughout one attempt. What
        has changed there when the call succeeds is its write. A gate's changes are thrown away.

        Args:
            slot: The slot's name.
        """
        from agentnb.engine.checkouts import Checkouts  # keeps files out of `import agentnb`

        if self._checkouts is None:
            self._checkouts = Checkouts()
        return self._checkouts.path_of(slot, self._slots, self._snapshot)

    def __repr__(self) -> str:
        return f"Context(position={self.position}, slots={list(self._snapshot)})"


# The rest are for the engine. As methods, they would show in users' Tab completion.


def with_sub_agent(ctx: Context, sub_agent: Context) -> Context:
    """Return a copy of a parent's Context, for a question about a sub-agent's call."""
    copied = copy.copy(ctx)
    copied.sub_agent = sub_agent
    copied._surroundings = sub_agent._surroundings  # noqa: SLF001
    copied._place = (*ctx._place, *sub_agent._place)  # noqa: SLF001
    copied._decisions = None  # noqa: SLF001
    copied._random = None  # noqa: SLF001
    return copied


def for_attempt(
    ctx: Context, number: int, should_stop: Callable[[], bool], checkouts: "Checkouts | None"
) -> Context:
    """Make a new Context that of one attempt of a tool, and return it."""
    ctx.attempt = number
    ctx._should_stop = should_stop  # noqa: SLF001
    ctx._checkouts = checkouts  # noqa: SLF001
    return ctx


def held_state(ctx: Context) -> Mapping[str, Held]:
    """Return a Context's state as the engine holds it, so that no copy is made."""
    return ctx._snapshot  # noqa: SLF001


def saw_arms_differ(ctx: Context) -> bool:
    """Whether this Context was used to read labels on which the arms of its branch differ."""
    return ctx._surroundings.saw_arms_differ  # noqa: SLF001


def gave_draft(ctx: Context, slot: str, value: Any) -> bool:
    """Whether `value` is the copy that `ctx.draft(slot)` gave. A tuple or an object cannot say."""
    drafts = ctx._drafts  # noqa: SLF001
    snapshot = ctx._snapshot  # noqa: SLF001
    return slot in drafts and value is drafts[slot] and value is not snapshot[slot]


def _own_copy(env: Any) -> Any:
    if type(env) is FrozenEnv:
        return env.read()
    if type(env) is FrozenDict:
        return FrozenDict(env)  # eval, for one, writes even in a frozen dict that it is given
    return env
