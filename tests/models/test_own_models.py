"""The errors that a user's own model class gets."""

import functools

import pytest

from agentnb import Agent, Call, Message, RunError
from agentnb.models import ModelReviewer, Recorded, SimulatedUser


@pytest.mark.parametrize(
    "take",
    [
        Agent,
        lambda model: Recorded(model, "unused.jsonl"),
        lambda model: SimulatedUser(model, "Ask."),
        lambda model: ModelReviewer(model, "Judge."),
    ],
)
def test_a_complete_that_is_not_async_is_refused_at_once(take):
    class Blocking:
        def complete(self, request):
            return Message("assistant", "Hi")

    with pytest.raises(TypeError, match=r"Blocking\.complete is not async\. Write `async def"):
        take(Blocking())
    with pytest.raises(TypeError, match=r"not a class\. Write Blocking\(\.\.\.\)"):
        take(Blocking)


def test_an_async_complete_may_be_under_a_plain_decorator():
    def logged(function):
        return functools.wraps(function)(lambda *args: function(*args))

    class Decorated:
        @logged
        async def complete(self, request):
            return Message("assistant", "Hi")

    assert Agent(Decorated()).run("Hi").text == "Hi"


def test_arguments_given_as_json_text_are_refused():
    class Careless:
        async def complete(self, request):
            return Message("assistant", calls=[Call("f", '{"a": 1}')])

    with pytest.raises(RunError, match=r"call to 'f' are text, and must be a dict\. Pass json"):
        Agent(Careless()).run("Hi")
