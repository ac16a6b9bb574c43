import asyncio
import datetime
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agentnb import (
    Agent,
    Approve,
    Call,
    ChatRequest,
    Message,
    ModelError,
    StoreError,
    Usage,
    pause_on,
    tool,
)
from agentnb.engine.sampling import current_sample
from agentnb.models import Recorded, Scripted, call
from agentnb.models.recorded import keys as recorded_keys

KEY = "sk-not-a-real-key-0123456789"


class Counter:
    """Never gives the same answer twice."""

    name = "counter"

    def __init__(self, identity="counter t=1"):
        self.identity, self.asked = identity, 0

    async def complete(self, request):
        self.asked = number = self.asked + 1
        await asyncio.sleep(0)
        return Message("assistant", f"répond {number}", usage=Usage(3, 4, 0.5))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recordings" / "answers.jsonl"


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def request(text="hi", **options):
    return ChatRequest([Message("user", text)], **options)


def ask(model, text="hi", sample=None, **options):
    async def asking():
        current_sample.set(sample)
        return await model.complete(request(text, **options))

    return asyncio.run(asking())


@tool
def refund(amount: int) -> str:
    return f"refunded {amount}"


def test_arms_replay_with_no_model(path):
    def script(messages):
        return call("refund", amount=8) if len(messages) == 1 else messages[-1].text

    def texts(model):
        paused = Agent(model, [refund], gate=pause_on("refund")).run("Broken.")
        arms = paused.compare(all=Approve(), half=Approve(args={"amount": 4}))
        return [arms[name].text[:10] for name in ("all", "half")]

    assert texts(Recorded(Scripted(script), path)) == ["refunded 8", "refunded 4"]
    assert texts(Recorded(None, path)) == ["refunded 8", "refunded 4"]


def test_a_rerun_cell_and_a_fresh_kernel_get_the_same_answer(path):
    model = Recorded(inner := Counter(), path)
    assert ask(model) == ask(model) == ask(Recorded(inner, path))
    assert inner.asked == 1


def test_samples_stay_distinct_in_any_order(path):
    model = Recorded(Counter(), path)
    first = {sample: ask(model, sample=sample).text for sample in ("a", "b", None)}
    assert len(set(first.values())) == 3
    assert {s: ask(Recorded(None, path), sample=s).text for s in (None, "b", "a")} == first


def test_identical_requests_at_once_are_paid_for_once(path):
    model = Recorded(inner := Counter(), path)

    async def gather_all():
        return await asyncio.gather(*(model.complete(request()) for _ in range(20)))

    assert {reply.text for reply in asyncio.run(gather_all())} == {"répond 1"}
    assert inner.asked == 1


@pytest.mark.parametrize("cancelled", [0, 1])
def test_cancelling_one_request_leaves_its_twin(path, cancelled):
    async def scene():
        go = asyncio.Event()

        async def script(messages):
            await go.wait()
            return "done"

        model = Recorded(Scripted(script), path)
        tasks = [asyncio.create_task(model.complete(request())) for _ in range(2)]
        await asyncio.sleep(0)
        tasks.pop(cancelled).cancel()
        await asyncio.sleep(0)
        go.set()
        return await tasks[0]

    assert asyncio.run(scene()).text == "done"


def test_whatever_the_model_is_shown_is_part_of_the_key(path):
    model = Recorded(inner := Counter(), path)
    for options in ({}, {"text": "ho"}, {"system": "Be brief."}, {"tools": [refund]}):
        ask(model, **options)
    assert inner.asked == 4


def test_changed_settings_do_not_replay(path):
    ask(Recorded(Counter(), path))
    ask(Recorded(colder := Counter("counter t=0"), path))
    assert colder.asked == 1
    with pytest.raises(ValueError, match="several models"):
        Recorded(None, path)
    assert ask(Recorded(None, path, identity="counter t=0")).text == "répond 1"


def test_a_string_replays_with_no_key_and_a_miss_names_the_variable(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("agentnb.models.recorded.model.model_named", lambda text: Counter())
        ask(Recorded("openai:small", path))
    model = Recorded("openai:small", path)
    for each in (model, Recorded(None, path), pickle.loads(pickle.dumps(model))):
        assert (each.name, each.identity, each.has_price) == ("small", "openai:small", True)
        assert Agent(each).run("hi").text == "répond 1"
    with pytest.raises(ModelError, match=r"has no answer.*OPENAI_API_KEY"):
        ask(model, "something new")
    with pytest.raises(ModelError, match="Its answers are from"):
        ask(Recorded("openai:large", path))


def test_a_miss_with_no_model_says_what_to_do(path):
    with pytest.raises(ModelError, match=r"missing or empty.*in place of None"):
        ask(Recorded(None, path))
    assert not path.exists()


@pytest.mark.parametrize(
    "reply",
    [
        Message("assistant", "a\u2028b", usage=Usage(1, None, 0.1), cut_off="length"),
        Message("assistant", "", [Call("f", {"a": [1, 1.0]}, "c1"), Call("g", unparsed="{")]),
        Message("assistant", "", [Call("f", {"on": datetime.date(2020, 1, 2), "n": 2**70})]),
        Message("assistant", native={"blocks": [{"signature": "abc"}]}),
        Message("assistant", native={"raw": b"\xff", "pair": (1, float("inf")), "s": "\ud800"}),
    ],
)
def test_a_reply_survives_exactly(path, reply):
    assert ask(Recorded(Scripted([reply]), path)) == reply
    assert ask(Recorded(None, path)) == reply


def test_keys_reach_neither_the_file_nor_a_pickle(path, monkeypatch):
    inner = Scripted([Message("assistant", KEY, [Call("f", {"k": KEY})], native={KEY: [KEY]})])
    inner.secrets, inner.identity = [KEY], f"at ?key={KEY}"
    ask(Recorded(inner, path), KEY)
    assert KEY not in path.read_text()

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    model = Recorded("openai:small", path)
    assert KEY in model.secrets
    assert KEY.encode() not in pickle.dumps(model)


def test_a_replay_is_streamed(path):
    ask(Recorded(Counter(), path))
    pieces = []
    ask(Recorded(None, path), on_text=pieces.append)
    assert pieces == ["répond 1"]


def test_a_half_line_of_any_length_loses_nothing_else(path):
    ask(Recorded(Counter(), path))
    whole = path.read_bytes()
    for cut in range(len(whole)):
        path.write_bytes(b"\xef\xbb\xbf\r\n" + whole.replace(b"\n", b"\r\n\r\n") + whole[:cut])
        ask(Recorded(Counter(), path), "more")
        model = Recorded(None, path)
        assert [ask(model).text, ask(model, "more").text] == ["répond 1"] * 2


@pytest.mark.parametrize("text", ['\n{"messages": []}\n', '{\n "cells": []\n}', "\n<<<<<<< HEAD"])
def test_another_kind_of_file_is_left_alone(tmp_path, text):
    (other := tmp_path / "other").write_text(text)
    with pytest.raises(StoreError, match="Line 2 of"):
        ask(Recorded(Counter(), other))
    assert other.read_text() == text


def test_a_trailing_comma_is_not_taken_for_a_half_line(path):
    ask(Recorded(Counter(), path))
    path.write_bytes(path.read_bytes().replace(b"\n", b",\n"))
    with pytest.raises(StoreError, match=r"Line 1 of.*text follows"):
        Recorded(None, path)


@pytest.mark.parametrize(
    ("old", "new"), [(b"}\n", b",}\n"), (b"pond", b'"pond"'), ("é".encode(), b"\xe9")]
)
def test_a_line_that_an_edit_broke_is_named_and_not_paid_for_again(path, old, new):
    ask(model := Recorded(counter := Counter(), path))
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(StoreError, match="Line 1 of"):
        ask(model)
    assert counter.asked == 1


def test_a_half_line_is_skipped_whatever_value_it_stops_in(path):
    args = {"a": [True, False, None, -1.5e-20, {}], "b": 'é😀\x01"\\'}
    ask(Recorded(Scripted([call("f", **args)]), path))
    whole = path.read_bytes()
    for cut in range(len(whole)):
        for landed in b"", whole:
            path.write_bytes(whole[:cut] + landed + b"\n" + whole)
            assert ask(Recorded(None, path)).calls[0].args == args


def test_deleting_a_line_or_the_file_records_again(path):
    model = Recorded(Counter(), path)
    ask(model), ask(model, "other")
    path.write_bytes(path.read_bytes().splitlines(keepends=True)[1])
    assert [ask(model).text, ask(model, "other").text] == ["répond 3", "répond 2"]
    path.unlink()
    assert ask(model).text == "répond 4"


WRITER = """
import json, os, sys
from agentnb import Agent
from agentnb.models import Recorded, Scripted
agent = Agent(Recorded(Scripted(lambda messages: str(os.getpid()) * 3000), sys.argv[1]))
print(json.dumps([agent.run(str(n)).text for n in range(40)]))
"""


def test_threads_and_processes_agree_on_each_answer(path):
    def in_a_process(_):
        return json.loads(subprocess.check_output([sys.executable, "-c", WRITER, path]))

    model = Recorded(Scripted(lambda messages: "thread"), path)
    with ThreadPoolExecutor(8) as pool:
        processes = pool.map(in_a_process, range(3))
        threads = list(pool.map(lambda n: ask(model, str(n)).text, range(30, 90)))
        printed = list(processes)
    replayed = [ask(Recorded(None, path), str(n)).text for n in range(90)]
    assert printed == [replayed[:40]] * 3
    assert threads == replayed[30:]


def test_a_lone_writer_does_not_read_its_own_answers_back(path, monkeypatch):
    ask(model := Recorded(Counter(), path))
    reads, read = [], type(path).read_bytes
    monkeypatch.setattr(type(path), "read_bytes", lambda file: reads.append(file) or read(file))
    texts = [ask(model, str(n)).text for n in range(5)]
    assert path not in reads
    assert [ask(Recorded(None, path), str(n)).text for n in range(5)] == texts


def test_only_new_messages_are_hashed(monkeypatch):
    def key(keys, messages):
        return keys.of(ChatRequest(messages), "model", None)

    history = [Message("user", str(n)) for n in range(100)]
    edited = [replace(history[0], text="edited"), *history[1:]]
    fresh = [key(recorded_keys.RequestKeys(), each) for each in (history, edited)]
    key(keys := recorded_keys.RequestKeys(), history[:98])
    hashed, shown = [], recorded_keys._shown
    monkeypatch.setattr(recorded_keys, "_shown", lambda m: hashed.append(m) or shown(m))
    assert key(keys, history) == fresh[0]
    assert hashed == history[98:]
    assert key(keys, edited) == fresh[1] != fresh[0]


def test_an_empty_recording_that_lacks_its_key_does_not_say_that_it_has_no_price(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(ModelError, match="OPENAI_API_KEY"):
        _ = Recorded("openai:gpt-5-mini", tmp_path / "new.jsonl").has_price
    assert not Recorded(None, tmp_path / "new.jsonl").has_price
