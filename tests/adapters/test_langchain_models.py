"""LangChain's wrappers and test doubles."""

import pytest
from framework_models import Server, answer, build, weather
from langchain_core.language_models import (
    BaseChatModel,
    FakeListChatModel,
    FakeListLLM,
    FakeMessagesListChatModel,
)
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import ConfigurableField
from scenes import outcomes

from agentnb import Agent, Approve, RunError, pause_on

KIND = "langchain-chat"


@pytest.fixture
def server():
    with Server() as running:
        running.answers = [answer(KIND, "Hi")]
        yield running


def asking_about(city, content=""):
    return AIMessage(content, tool_calls=[{"name": "weather", "args": {"city": city}, "id": "t1"}])


class Listening(BaseChatModel):
    """Gives its first reply to the user, and "Done." to results. It keeps what it was sent."""

    model: str = "claude-test"
    first: AIMessage
    _sent: list

    @property
    def _llm_type(self):
        return "listening"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self._sent = messages
        reply = AIMessage("Done.") if messages[-1].type == "tool" else self.first
        return ChatResult(generations=[ChatGeneration(message=reply)])


def test_a_fake_model_plays_its_script_and_keeps_its_identity():
    model = FakeMessagesListChatModel(
        responses=[asking_about("Paris"), AIMessage("Sunny."), AIMessage("")]
    )
    agent = Agent(model, [weather])
    before = agent.model.identity
    assert [message.text for message in agent.run("Hi").messages] == ["Hi", "", "sunny", "Sunny."]
    assert agent.model.identity == before
    scripts = [Agent(FakeListChatModel(responses=[text])).model.identity for text in "aab"]
    assert scripts[0] == scripts[1] != scripts[2]


def test_a_failed_call_is_marked_as_an_error():
    model = Listening(first=asking_about("Atlantis"))
    assert outcomes(Agent(model, [weather]).run("Hi")) == ["error"]
    assert model._sent[-1].status == "error"


def test_claudes_thinking_goes_back_only_after_the_same_prompt():
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "signed"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "t1", "name": "weather", "input": {"city": "Paris"}},
    ]
    model = Listening(first=asking_about("Paris", blocks))
    agent = Agent(model, [weather], gate=pause_on("weather"))
    paused = agent.run("Hi")
    paused.fork(agent=agent.replace(system="Be brief.")).resume(Approve())
    assert model._sent[-2].content == "Looking."
    paused.resume(Approve())
    assert model._sent[-2].content == blocks


def test_bound_settings_are_sent_with_the_tools_and_count_in_the_identity(server):
    model = build(KIND, server.url)
    bound = model.bind(temperature=0.25, parallel_tool_calls=False).with_config(tags=["a"])
    Agent(bound, [weather]).run("Hi")
    Agent(bound).run("Hi")
    with_tools, without = server.requests
    assert (with_tools["temperature"], with_tools["parallel_tool_calls"]) == (0.25, False)
    assert len(with_tools["tools"]) == 1
    assert not {"tools", "parallel_tool_calls"} & set(without)
    assert Agent(bound).model.identity != Agent(model).model.identity
    assert (
        Agent(model.with_config(tags=["a"]).with_retry()).model.identity
        == Agent(model).model.identity
    )


@pytest.mark.parametrize("second", ["m", "spare"])
def test_retries_and_fallbacks_are_kept_and_get_the_tools(server, second):
    server.answers.insert(0, (500, {"error": {"message": "Oops."}}))
    model = build(KIND, server.url)
    if second == "m":
        model = model.with_retry(wait_exponential_jitter=False)
    else:
        model = model.with_fallbacks([build(KIND, server.url, second)])
    assert Agent(model, [weather]).run("Hi").text == "Hi"
    sent = [(body["model"], len(body["tools"])) for body in server.requests]
    assert sent == [("m", 1), (second, 1)]


def test_a_configurable_model_is_the_one_that_its_configuration_picks(server):
    model = build(KIND, server.url).configurable_fields(model_name=ConfigurableField("name"))
    agent = Agent(model.with_config(configurable={"name": "picked"}), [weather])
    agent.run("Hi")
    assert agent.model.name == server.requests[0]["model"] == "picked"


def test_what_is_not_a_chat_model_is_refused(server):
    model = build(KIND, server.url)
    for given, message in [
        (model | StrOutputParser(), "RunnableSequence is not a chat model"),
        (FakeListLLM(responses=["Hi"]), "FakeListLLM is not a chat model"),
        (model.bind_tools([weather]), "from before bind_tools"),
    ]:
        with pytest.raises(TypeError, match=message):
            Agent(given)


def test_a_model_that_cannot_bind_tools_says_so():
    class Plain(Listening):
        bind_tools = BaseChatModel.bind_tools

    assert Agent(Plain(first=AIMessage("Hi"))).run("Hi").text == "Hi"
    with pytest.raises(RunError, match="Plain has no bind_tools"):
        Agent(Plain(first=AIMessage("Hi")), [weather]).run("Hi")
