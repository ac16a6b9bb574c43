"""Answering a pause once, for several arms whose verdicts agree."""

import os
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from agentnb.engine.pauses import CheckedDecisions
from agentnb.records.values.packing import to_bytes
from agentnb.store.calls import Attribution, Verdict
from agentnb.store.entries import ArmsDecided


def decided(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Return the verdicts that someone made. Nobody is asked about a call that is not valid."""
    return [verdict for verdict in verdicts if verdict.by]


def agree(some: Sequence[Verdict], others: Sequence[Verdict]) -> bool:
    """Whether two answers to one pause are the same to the agent: in kind, arguments and text."""
    return effects(some) == effects(others)


def effects(verdicts: Sequence[Verdict]) -> Hashable:
    """Return all that the agent can tell of an answer, as a key to group answers by."""
    return tuple(map(_effect, decided(verdicts)))


def with_keys(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Give each verdict a new key, under which any arm can keep its own part in it."""
    return [replace(verdict, key=int.from_bytes(os.urandom(7)) + 1) for verdict in verdicts]


def without_attribution(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Return only what arms that agree have in common."""
    return [verdict.with_attribution(Attribution()) for verdict in verdicts]


def with_attributions(
    answer: CheckedDecisions, by_arm: dict[str, dict[int, Attribution]]
) -> CheckedDecisions:
    """Add each arm's own part to an answer, so that one commit stores both."""
    return CheckedDecisions([*answer.entries, ArmsDecided(by_arm)])


def has_same_effect(one: Verdict, other: Verdict) -> bool:
    """Whether the agent could not tell two verdicts apart."""
    return _effect(one) == _effect(other)


def _effect(verdict: Verdict) -> Hashable:
    return verdict.position, verdict.decision, verdict.text, to_bytes(verdict.edited_args)
