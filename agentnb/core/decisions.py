"""What a gate or a reviewer can say about a call."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agentnb.core.context import Context
from agentnb.core.records import Call


@dataclass(frozen=True, slots=True)
class Approve:
    """Run the call. `args` replaces all of its arguments."""

    args: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        _require(self.args, Mapping | None, "Approve(args=) takes a dict of arguments")

    def __repr__(self) -> str:
        return "Approve()" if self.args is None else f"Approve(args={dict(self.args)!r})"


@dataclass(frozen=True, slots=True)
class Reject:
    """Do not run the call. The model is told that it was refused, and why."""

    reason: str | None = None

    def __post_init__(self) -> None:
        _require(self.reason, str | None, "Reject takes a reason as text")


@dataclass(frozen=True, slots=True)
class Reply:
    """Do not run the call. `text` is its result."""

    text: str

    def __post_init__(self) -> None:
        _require(self.text, str, "Reply takes text")


@dataclass(frozen=True, slots=True)
class Pause:
    """Hold the whole batch until someone decides."""

    reason: str | None = None

    def __post_init__(self) -> None:
        _require(self.reason, str | None, "Pause takes a reason as text")


@dataclass(frozen=True, slots=True)
class Retry:
    """After a failure or a crash: do again only what did not finish."""


@dataclass(frozen=True, slots=True)
class Proceed:
    """After a failure or a crash: tell the model what happened, and go on."""


Decision = Approve | Reject | Reply | Pause | Retry | Proceed
Gate = Callable[[Call, Context], Decision | Awaitable[Decision]]


@dataclass(frozen=True, slots=True)
class PauseOn:
    """The gate that `pause_on` makes. An agent checks its names against its tools."""

    names: tuple[str, ...]
    reason: str | None = None
    decide: Callable[[Call], Awaitable[Decision]] | None = None  # in place of pausing

    def __call__(self, call: Call, ctx: Context) -> Decision | Awaitable[Decision]:
        if self.names and call.name not in self.names:
            return Approve()
        return (
            self.decide(call)
            if self.decide
            else Pause(self.reason or f"{call.name} needs approval.")
        )


def pause_on(*tools: str | Callable[..., Any], reason: str | None = None) -> PauseOn:
    """Make a gate that pauses on these tools, or on all if none is named, and approves the rest."""
    names: list[Any] = [getattr(t, "name", None) or getattr(t, "__name__", t) for t in tools]
    for name in names:
        _require(name, str, 'pause_on takes tools or their names, as in pause_on("a", "b")')
    return PauseOn(tuple(names), reason)


def _require(value: object, kind: Any, rule: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{rule}, not {value!r}.")
