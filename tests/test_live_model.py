"""The main job on a real model. Set AGENTNB_TEST_SERVER, and AGENTNB_TEST_MODEL, to run it."""

import os

import pytest
from scenes import assert_one_result_per_call, refunds

from agentnb import Approve, Reject
from agentnb.models import OpenAIChat

SERVER = os.environ.get("AGENTNB_TEST_SERVER")
pytestmark = pytest.mark.skipif(not SERVER, reason="AGENTNB_TEST_SERVER is not set")


@pytest.mark.parametrize("stream", [False, True])
def test_a_real_model_pauses_on_its_own_call_and_three_arms_finish(stream):
    name = os.environ.get("AGENTNB_TEST_MODEL", "granite")
    agent = refunds()
    agent = agent.replace(
        model=OpenAIChat(name, base_url=SERVER, stream=stream, temperature=0), tools=agent.tools[:1]
    )
    paused = agent.run("Order 42 arrived broken.")
    [call] = paused.pause.calls
    assert (call.name, call.args["order"]) == ("refund", 42)
    arms = paused.compare(
        approve=Approve(),
        half=Approve(args={"order": 42, "amount": 40}),
        reject=Reject("Ask for a photo first."),
    )
    assert [run.status for run in arms.values()] == ["completed"] * 3
    assert [run.state["refunded"] for run in arms.values()] == [call.args["amount"], 40.0, 0.0]
    assert (arms.frames.requests.output_tokens > 0).all()
    for run in arms.values():
        assert_one_result_per_call(run.messages)
