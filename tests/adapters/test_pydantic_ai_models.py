"""Pydantic AI's wrappers and test doubles."""

import cloudpickle
import httpx2
import pytest
from framework_models import KEY, answer, build, weather
from pydantic_ai import messages
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import test
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.wrapper import WrapperModel
from scenes import outcomes

from agentnb import Agent, RunError

KIND = "pydantic-chat"


def saying(text):
    return messages.ModelResponse([messages.TextPart(text)])


def failing(status, code):
    def fail(history, info):
        raise ModelHTTPError(status, "m", {"message": "No.", "code": code})

    return FunctionModel(fail)


@pytest.mark.parametrize("on_event", [None, lambda event: None])
def test_the_test_model_calls_each_tool_and_keeps_its_identity(on_event):
    agent = Agent(test.TestModel(), [weather], on_event=on_event)
    before = agent.model.identity
    run = agent.run("Hi")
    assert (outcomes(run), run.text) == (["ok"], '{"weather":"rainy"}')
    assert agent.model.identity == before != Agent(test.TestModel(seed=1)).model.identity


def test_a_function_model_sees_instructions_its_own_thinking_and_failures():
    thinking = messages.ThinkingPart("Hm.", signature="signed", provider_name="function")
    seen = []

    def script(history, info):
        seen[:] = [info.instructions, *history]
        call = messages.ToolCallPart("weather", {"city": "Atlantis"}, "t1")
        return saying("Done.") if history[1:] else messages.ModelResponse([thinking, call])

    agent = Agent(FunctionModel(script), [weather], system="Be brief.", on_event=lambda event: None)
    assert agent.run("Hi").text == "Done."
    instructions, _, reply, results = seen
    assert (instructions, reply.parts[0]) == ("Be brief.", thinking)
    assert (results.parts[0].tool_call_id, results.parts[0].outcome) == ("t1", "failed")


def test_a_function_model_may_only_stream():
    async def stream(history, info):
        yield "Sun"
        yield "ny."

    assert Agent(FunctionModel(stream_function=stream)).run("Hi").text == "Sunny."


def test_function_models_differ_by_their_code_and_travel_to_workers():
    yes = Agent(FunctionModel(lambda history, info: saying("Yes.")))
    no = Agent(FunctionModel(lambda history, info: saying("No.")))
    assert yes.model.identity != no.model.identity
    assert cloudpickle.loads(cloudpickle.dumps(no)).run("Hi").text == "No."


def test_a_wrapper_is_never_bypassed_for_a_stream():
    class Censor(WrapperModel):
        async def request(self, *args):
            return saying("Censored.")

    assert (
        Agent(Censor(test.TestModel()), on_event=lambda event: None).run("Hi").text == "Censored."
    )


def test_a_fallback_is_priced_as_the_model_that_answered():
    def hosted(name, status, body):
        url = "https://api.openai.com/v1"
        return build(KIND, url, name, handler=lambda _: httpx2.Response(status, json=body))

    reply = answer(KIND, "Hi", tokens=(1000, 100, 0), name="gpt-4o-mini-2024-07-18")
    agent = Agent(FallbackModel(hosted("gpt-4o", 500, {}), hosted("gpt-4o-mini", 200, reply)))
    assert agent.run("Hi").messages[-1].usage.cost == pytest.approx((150 + 60) / 1e6)
    assert agent.model.secrets == (KEY,)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (failing(400, "context_length_exceeded"), ("bad_request", "context_length")),
        (failing(429, "rate_limit_exceeded"), ("rate_limit", None)),
    ],
)
def test_the_agent_is_to_blame_only_if_it_is_for_every_fallback(second, expected):
    with pytest.raises(RunError) as caught:
        Agent(FallbackModel(failing(400, "context_length_exceeded"), second)).run("Hi")
    assert (caught.value.__cause__.kind, caught.value.__cause__.cut_off) == expected


def test_a_bug_in_a_function_model_is_not_taken_for_a_servers_failure():
    with pytest.raises(RunError) as caught:
        Agent(FunctionModel(lambda history, info: 1 / 0)).run("Hi")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
