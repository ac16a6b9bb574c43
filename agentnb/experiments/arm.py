"""Arm: one way for an experiment to go on."""

from __future__ import annotations  # so that help() shows types by their short names

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

from agentnb.api.agent import Agent
from agentnb.api.run import Run
from agentnb.engine.config_checks import check_watched_tools
from agentnb.engine.pauses import Policy, Review, is_reviewer
from agentnb.records.checks import check_type
from agentnb.records.decisions import Decision
from agentnb.records.hints import mistaken


@dataclass(frozen=True)
class Arm:
    """One condition of `compare` or of a `Study`. A bare decision or reviewer `x` means `Arm(x)`.

    Arms that have only a `policy` run as one for as long as their decisions are equal, and fork at
    the first difference. Each still has a conversation and decisions of its own.

    Args:
        first: Answers the pause at the fork. It is anything that `resume` takes.
        policy: A decision or a reviewer that answers every other approval pause, to the end of the
            episode. The default is the experiment's `then=`.
        agent: Runs this arm. In a study, it runs a task that is a prompt from the start.
        change: `change(run)` is given the run at the fork, and returns the one to go on from, as
            from `run.conversation.edit(...)` or `run.fork(state=...)`.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> def careful(call, ctx):
        ...     return Approve() if call.args["amount"] <= 50 else Reject("Too much.")
        >>> paused = support_desk().run(COMPLAINT)
        >>> comparison = paused.compare(none=Arm(policy=Approve()), careful=Arm(policy=careful))
        >>> comparison["none"].state["refunded"]
        80.0
    """

    first: Review | None = None
    _: KW_ONLY
    policy: Policy | None = None
    agent: Agent | None = None
    change: Callable[[Run], Run] | None = None

    def __post_init__(self) -> None:
        if not (self.first is None or _is_review(self.first)):
            raise TypeError(
                "An arm's first answer is a decision, a list of them or a function of (call, ctx), "
                f"not {mistaken(self.first)}."
            )
        if not (isinstance(self.policy, Decision | None) or is_reviewer(self.policy)):
            raise TypeError(
                "policy= is one decision or a function of (call, ctx), not "
                f"{mistaken(self.policy)}."
            )
        if self.agent is not None:
            check_type(self.agent, Agent, "An arm's agent= is an Agent")
        if self.change is not None:
            check_type(self.change, Callable, "change= is a function from a Run to a Run")


def as_arm(label: str, given: Arm | Review, then: Policy | None) -> Arm:
    """Return what was given for an arm as an `Arm`, whose policy defaults to `then`."""
    if isinstance(given, Arm):
        return given if given.policy is not None else replace(given, policy=then)
    if not _is_review(given):
        raise TypeError(
            f"Arm {label!r} is a decision, a function of (call, ctx) or an Arm, not "
            f"{mistaken(given)}. A decision is Approve() or Reject(), say."
        )
    return Arm(given, policy=then)


def check_arm_tools(arm: Arm, tool_names: set[str]) -> None:
    """Raise if one of an arm's reviewers watches a tool that the experiment does not have."""
    check_watched_tools(arm.first, tool_names)
    check_watched_tools(arm.policy, tool_names)


def has_only_policy(arm: Arm) -> bool:
    """Whether an arm differs from others in its policy alone, so that it can share a branch."""
    has_more = any(part is not None for part in (arm.first, arm.agent, arm.change))
    return arm.policy is not None and not has_more


def _is_review(value: object) -> bool:
    return isinstance(value, Decision | list | tuple) or is_reviewer(value)
