"""Each framework's model on a real server. Set AGENTNB_TEST_SERVER to run it."""

import os

import pytest
from framework_models import build, each_kind, weather
from scenes import outcomes

from agentnb import Agent, Approve, Reject, pause_on
from agentnb.models import Recorded

SERVER = os.environ.get("AGENTNB_TEST_SERVER")
pytestmark = pytest.mark.skipif(not SERVER, reason="AGENTNB_TEST_SERVER is not set")


def both_arms(model):
    paused = Agent(model, [weather], gate=pause_on("weather")).run("What is the weather in Paris?")
    refused = paused.fork().resume(Reject("Paris is not covered."))
    return paused.resume(Approve()), refused


@each_kind
def test_it_pauses_forks_and_replays(kind, tmp_path):
    name = os.environ.get("AGENTNB_TEST_MODEL", "granite")
    model = build(kind, SERVER, name, temperature=0, max_tokens=120)
    approved, refused = both_arms(Recorded(model, tmp_path / "answers.jsonl"))
    assert (outcomes(approved), outcomes(refused)) == (["ok"], ["rejected"])
    assert "sunny" in approved.text.lower()
    assert "sunny" not in refused.text.lower()
    assert (approved.frames.requests.output_tokens > 0).all()
    replays = both_arms(Recorded(None, tmp_path / "answers.jsonl"))
    assert [run.messages for run in replays] == [approved.messages, refused.messages]
