"""200 published gpt-4o runs (tau-bench, by Sierra), replayed through the engine."""

import gzip
import json
import tarfile

import pytest
from scenes import assert_one_result_per_call, results, shared_data

from agentnb import Agent, Approve, Context, Reject, Store, Tool, pause_on
from agentnb.models import Scripted

CHANGES_A_BOOKING = [
    "book_reservation",
    "cancel_reservation",
    "send_certificate",
    "update_reservation_baggages",
    "update_reservation_flights",
    "update_reservation_passengers",
]


@pytest.fixture(scope="module")
def transcripts():
    runs = json.loads(gzip.decompress(shared_data("tau-bench/gpt-4o-airline.json.gz").read_bytes()))
    return [run["traj"] for run in runs]


@pytest.fixture(scope="module")
def tools():
    def recorded(ctx: Context, **args):
        return ctx.env["recording"][len(ctx.messages) + ctx.position].text

    with tarfile.open(shared_data("tau-bench/airline-data.tar.gz")) as archive:
        schemas = json.load(archive.extractfile("airline/tool-schemas.json"))
    return [Tool.from_schema(**schema["function"], function=recorded) for schema in schemas]


def replaying(recording):
    def script(messages):
        off_script = messages[-1].outcome == "rejected" or len(messages) == len(recording)
        return "Goodbye." if off_script else recording[len(messages)]

    return Scripted(script)


def test_every_result_comes_back_in_order_and_no_fork_changes_its_original(
    transcripts, tools, path
):
    store, pauses, replayed = Store(path), 0, []
    for transcript in transcripts:
        recording = Store().import_messages(transcript).messages
        agent = Agent(
            replaying(recording),
            tools,
            gate=pause_on(*CHANGES_A_BOOKING),
            env={"recording": recording},
            store=store,
            max_rounds=50,
        )
        conversation = agent.conversation()
        for message in transcript:
            run = conversation.send(message["content"]) if message["role"] == "user" else None
            while run and run.status == "paused":
                pauses += 1
                before = list(run.messages)
                rejected = run.fork().resume(Reject("No."))
                assert (rejected.messages[-2].outcome, rejected.text) == ("rejected", "Goodbye.")
                assert (conversation.last, conversation.messages) == (run, before)
                run = run.resume(Approve())
        replayed.append(conversation.id)
    store.close()
    store = Store(path)
    got = [[m.text for m in results(store.conversation(id))] for id in replayed]
    assert got == [[m["content"] for m in t if m["role"] == "tool"] for t in transcripts]
    assert (sum(map(len, got)), pauses) == (1164, 250)
    assert store.frames.calls.outcome.value_counts().to_dict() == {"ok": 1164, "rejected": 250}
    for conversation in store.conversations:
        assert_one_result_per_call(conversation.messages)


def test_the_runs_import_with_their_published_counts(transcripts):
    expected = json.loads(shared_data("tau-bench/gpt-4o-airline.expected.json").read_text())
    store = Store()
    imported = [store.import_messages(transcript) for transcript in transcripts]
    ids = [
        [call.id for m in conversation.messages for call in m.calls] for conversation in imported
    ]
    assert sum(len(set(run)) < len(run) for run in ids) == expected["runs_reusing_a_call_id"]
    assert store.frames.calls.tool.value_counts().to_dict() == expected["calls_by_tool"]
    assert len(store.frames.runs) == expected["user_turns"]
