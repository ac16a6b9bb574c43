"""What a case is: a function that sets a scene of size n, times some work, and checks the result.

    @case("Turn of n rounds", 200, VERBS)
    def long_turn(n, bench):
        agent = agent_of(rounds=n)
        with bench.timed():
            run = bench.do(agent, "run", "Go.")
        assert total(run) == n

It runs in an empty folder. Its stores are files there, with default settings.
"""

import asyncio
import tempfile
from collections.abc import Callable
from contextlib import chdir, nullcontext
from functools import partial
from typing import NamedTuple

VERBS = ("blocking", "async")
FRAMES = ("frames",)
WIDGET = ("widget",)
PLOT = ("plot",)
INTERFACES = (*VERBS, *FRAMES, *WIDGET, *PLOT)


class Bench(NamedTuple):
    """What a case is given.

    Attributes:
        do: `do(target, verb, ...)` calls the verb, or awaits its async twin.
        timed: `with timed():` goes around the work that is measured.
    """

    do: Callable
    timed: Callable


class Case(NamedTuple):
    size: int
    interfaces: tuple[str, ...]
    function: Callable

    def run(self, size, interface, timed=nullcontext):
        with tempfile.TemporaryDirectory() as folder, chdir(folder), asyncio.Runner() as runner:
            do = partial(_await, runner.get_loop()) if interface == "async" else _call
            self.function(size, Bench(do, timed))


CASES: dict[str, Case] = {}


def case(name, size, /, interfaces=("blocking",), **fixed):
    """Add a function to `CASES`, with its usual size. It is also given the `fixed` arguments."""

    def register(function):
        assert name not in CASES, name
        CASES[name] = Case(size, interfaces, partial(function, **fixed))
        return function

    return register


def _call(target, verb, /, *args, **named):
    return getattr(target, verb)(*args, **named)


def _await(loop, target, verb, /, *args, **named):
    return loop.run_until_complete(_call(target, f"a{verb}", *args, **named))
