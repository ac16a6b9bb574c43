"""Which sample of a study the running code belongs to, and what it has spent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from agentnb.core.records import Usage

# Repeats of a study send identical requests and must get separate answers, so whatever keeps
# answers, such as a recording, keys them by this too. It is the same on every rerun.
current_sample: ContextVar[str | None] = ContextVar("current_sample", default=None)

# Every request made on a sample's behalf adds to it: a sub-agent's, a judge's, a simulated user's.
_meter: ContextVar[Callable[[float], object] | None] = ContextVar("meter", default=None)


@contextmanager
def sampling(name: str, meter: Callable[[float], object] | None = None) -> Iterator[None]:
    tokens = current_sample.set(name), _meter.set(meter)
    try:
        yield
    finally:
        current_sample.reset(tokens[0])
        _meter.reset(tokens[1])


def spend(usage: Usage | None) -> None:
    if usage and usage.cost and (meter := _meter.get()):
        meter(usage.cost)
