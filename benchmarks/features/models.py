"""Requests in each protocol, and recordings."""

import httpx

from agentnb.models import Anthropic, OpenAIChat, OpenAIResponses, Recorded
from features.cases import VERBS, case
from features.scenes import agent_of, continued, total

ANSWER = {  # each protocol finds its own part
    "choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}],
    "output": [{"type": "message", "content": [{"type": "output_text", "text": "Done."}]}],
    "content": [{"type": "text", "text": "Done."}],
}


@case("Anthropic request of n messages", 1000, VERBS, protocol=Anthropic)
@case("OpenAIResponses request of n messages", 1000, VERBS, protocol=OpenAIResponses)
@case("OpenAIChat request of n messages", 1000, VERBS, protocol=OpenAIChat)
def request(n, bench, protocol):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=ANSWER))
    model = protocol("m", base_url="http://models.test/v1", transport=transport)
    conversation = continued(n, agent_of().replace(model=model)).conversation
    with bench.timed():
        run = bench.do(conversation, "send", "Go.")
    assert run.text == "Done."


@case("Turn of n rounds from a recording", 200, VERBS)
def recording(n, bench):
    agent = agent_of(rounds=n)
    agent.replace(model=Recorded(agent.model, "answers.jsonl")).run("Go.")
    with bench.timed():
        run = bench.do(agent.replace(model=Recorded(None, "answers.jsonl")), "run", "Go.")
    assert total(run) == n
