"""Transcripts in OpenAI's and Anthropic's formats, in and out."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel
from scenes import assert_one_result_per_call, outcomes, refunds, results

from agentnb import Agent, Approve, Message, Reject, Store, StoreError
from agentnb.models import call
from agentnb.store import rows
from agentnb.transcripts import files as transcripts_files

USER = {"role": "user", "content": "hi"}


def asks(*ids, arguments='{"order": 1, "amount": 5}'):
    function = {"name": "refund", "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def answers(id, text):
    return {"role": "tool", "tool_call_id": id, "content": text}


def test_results_are_put_in_call_order_though_ids_repeat_or_are_empty():
    messages = [
        *(USER, asks("a", "b"), answers("b", "2"), answers("a", "1")),
        *(asks("a", "a"), answers("a", "3"), answers("a", "4")),
        *(asks("", ""), answers("", "5"), answers(None, "6")),
    ]
    assert [m.text for m in results(Store().import_messages(messages))] == list("123456")


def test_a_call_with_no_result_is_unknown_and_nothing_has_a_time():
    conversation = Store().import_messages([USER, asks("a", "b"), answers("b", ""), USER], "old")
    assert (conversation.label, outcomes(conversation)) == ("old", ["unknown", "ok"])
    assert_one_result_per_call(conversation.messages)
    assert conversation.frames.calls[["started", "duration_s", "attempts"]].isna().all(axis=None)
    assert conversation.frames.runs.duration_s.isna().all()


def test_an_imported_run_is_rewound_and_continued(path):
    messages = [USER, asks("a"), answers("a", "old"), {"role": "assistant", "content": "ok"}]
    id = Store(path).import_messages(messages).id
    run = Store(path).conversation(id).last
    assert (run.status, run.text) == ("completed", "ok")
    assert run.rewind(0).fork(agent=refunds()).resume(Approve()).state == {"refunded": 5.0}


def test_the_transcripts_system_message_is_used_unless_the_agent_has_one():
    class Echo:
        async def complete(self, request):
            return Message("assistant", request.system)

    parts = [{"type": "text", "text": "Be brief."}]
    messages = [{"role": "developer", "content": parts}, {"role": "assistant", "content": "Hello"}]
    conversation = Store().import_messages(messages)
    assert conversation.fork(agent=Agent(Echo())).send("go").text == "Be brief."
    assert conversation.fork(agent=Agent(Echo(), system="Mine")).send("go").text == "Mine"


def test_broken_arguments_are_kept_as_they_were():
    conversation = Store().import_messages([USER, asks("a", arguments='{"order": ')])
    assert conversation.messages[1].calls[0].unparsed == '{"order": '


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("hello", "it is a str"),
        ({"content": "x"}, "role is None"),
        ({"role": "user", "content": 5}, "content is a int"),
        ({"role": "user", "parts": [{"text": "x"}]}, "no content"),
        ({"role": "user", "content": ["x"]}, "part of its content is a str"),
        (asks("a") | {"role": "user"}, "has tool calls"),
        (USER | {"extra": json.loads("[" * 150 + "]" * 150)}, "nested more than 100"),
        ({"role": "assistant", "tool_calls": [{"name": "f"}]}, "no 'function' field"),
        ({"role": "assistant", "tool_calls": [{"function": "f"}]}, "malformed"),
        ({"role": "user", "content": [{"text": "x"}]}, "no 'type' field"),
        ({"messages": [USER]}, "a whole transcript"),
        (asks("a") | {"tool_calls": "[]"}, "tool_calls is a str"),
        (answers("z", "x"), "'z' answers no open call"),
    ],
)
def test_a_broken_message_is_named_and_nothing_is_imported(message, error):
    store = Store()
    with pytest.raises(ValueError, match=f"message 1: .*{error}"):
        store.import_messages([USER, message])
    assert store.conversations == []


CHAT = [USER, asks("a"), answers("a", "é\u2028"), {"role": "assistant", "content": "ok"}]
RECORD = {"task_id": 3, "reward": 1.0, "info": {}, "traj": CHAT}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "s"}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="runs.jsonl"):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return save


def assert_legal(messages):
    ids = [call["id"] for m in messages for call in m.get("tool_calls", ())]
    assert all(ids)
    assert len(set(ids)) == len(ids)
    assert [m["tool_call_id"] for m in messages if m["role"] == "tool"] == ids
    assert len(Store().import_messages(messages).to_messages()) == len(messages)  # none is added


def test_anthropics_blocks_are_read_and_none_is_lost():
    uses = [{"type": "tool_use", "id": id, "name": "look", "input": {"order": 1}} for id in "ab"]
    replies = [
        {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": [IMAGE]},
    ]
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "See"}, IMAGE]},
        {"role": "assistant", "content": [THINKING, *uses]},
        {"role": "user", "content": [*replies, {"type": "text", "text": "Well?"}]},
    ]
    old = Store().import_messages(messages, system=[{"type": "text", "text": "Be brief."}])
    assert [m.text for m in old.messages] == ["See\n[image]", "", "[image]", "No.", "Well?"]
    assert (outcomes(old), old.messages[1].calls[0].args) == (["ok", "error"], {"order": 1})
    system, user, assistant, *_ = written = old.to_messages()
    assert (system["role"], assistant["thinking_blocks"]) == ("system", [THINKING])
    assert user["content"][1]["image_url"] == {"url": "data:image/png;base64,AA=="}
    again = Store().import_messages({"system": None, "messages": written})
    assert (again.messages, again.to_messages()) == (old.messages, written)


def test_an_sdks_objects_are_read_like_dicts():
    class Block(BaseModel):
        type: str
        text: str

    message = {"role": "assistant", "content": [Block(type="text", text="Hello")]}
    assert Store().import_messages([message]).last.text == "Hello"


def test_an_sdks_calls_are_read_inside_a_dict():
    class ToolCall(BaseModel):
        id: str
        type: str
        function: dict

    kept = asks("a") | {"tool_calls": [ToolCall(**asks("a")["tool_calls"][0])]}
    assert Store().import_messages([USER, kept, *CHAT[2:]]).to_messages() == CHAT


@pytest.mark.parametrize("gap", [np.nan, pd.NA])
def test_the_gaps_in_a_dataframes_rows_are_not_values(gap):
    failed = answers("b", "No.") | {"is_error": True, "name": "refund"}
    chat = [USER, asks("a", "b"), answers("a", "1"), failed, {"role": "assistant", "refusal": "No"}]
    table = pd.DataFrame(chat).astype(object)
    rows = [dict(row) for _, row in table.where(table.notna(), gap).iterrows()]
    old = Store().import_messages(rows, system=gap)
    assert old.messages == Store().import_messages(chat).messages
    assert old.to_messages() == [*chat[:4], chat[4] | {"content": None}]


def test_ids_and_lists_are_read_as_a_dataframe_holds_them():
    rows = pd.DataFrame([USER, asks(7), answers(7, "1")]).to_dict("records")
    rows[1]["tool_calls"] = np.array(rows[1]["tool_calls"])
    assert outcomes(Store().import_messages({"messages": np.array(rows)})) == ["ok"]


@pytest.mark.parametrize(
    ("record", "error"),
    [(pd.DataFrame([USER]), "to_dict"), ({"messages": np.nan}, '"messages" is missing')],
)
def test_a_table_or_a_row_with_no_messages_is_refused_with_the_cause(record, error):
    with pytest.raises(ValueError, match=error):
        Store().import_messages(record)


def test_only_a_models_text_parts_run_together():
    parts = [{"type": "text", "text": text} for text in "12"]
    user, reply = ({"role": role, "content": parts} for role in ("user", "assistant"))
    old = Store().import_messages([user, asks("a"), answers("a", parts), reply])
    assert [m.text for m in old.messages] == ["1\n2", "", "1\n2", "12"]


def test_numpys_scalars_are_columns_too():
    record = {"task": np.int64(3), "won": np.bool_(True), "scores": np.ones(2), "messages": CHAT}
    runs = Store().import_messages(record).frames.runs
    assert (runs.task[0], runs.won[0], "scores" in runs) == (3, True, False)


@pytest.mark.parametrize("name", ["runs.json", "runs.jsonl.gz"])
@pytest.mark.parametrize(
    ("text", "count"),
    [
        (json.dumps(CHAT, indent=1), 1),
        (json.dumps(RECORD, indent=1), 1),
        (json.dumps([RECORD, CHAT, {"messages": CHAT}], indent=1), 3),
        (lines(RECORD, CHAT), 2),
        (lines(CHAT, CHAT), 2),
        (lines(*CHAT), 1),
        ("[]", 0),
        (json.dumps([RECORD, RECORD]) * 2, 4),
        (lines([], [CHAT], [], RECORD, CHAT), 3),
    ],
)
def test_every_shape_of_file_is_read_however_it_was_saved(saved, name, text, count):
    for variant in text, "\ufeff\r\n" + text.replace("\n", "\r\n \r\n"):
        imported = Store().import_file(saved(variant, name))
        assert [c.to_messages() for c in imported] == [CHAT] * count
        assert [c.label for c in imported] == [f"runs:{n}" for n in range(count)]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (lines(RECORD) + '\n{"traj": [\n' + lines(RECORD), "line 3: the JSON that starts"),
        (lines(RECORD, {"traj": [USER, 5]}), "line 2, message 1: it is a int"),
        (lines(RECORD, {"turns": []}), "line 2: .*keys .'turns'."),
        (lines({"messages": json.dumps(CHAT)}), 'line 1: its "messages" is a str, not a list'),
        (json.dumps([RECORD, RECORD, None]), "index 2: it is a NoneType"),
        (lines(USER, USER, answers("z", "")), "line 3: its id 'z'"),
        (lines(RECORD).encode() + b'"\xe9"', "line 2: it is not UTF-8"),
        (lines(RECORD) + "[" * 1_000_000, "line 2: it is nested too deeply"),
        ("\n", "it is empty"),
        (lines([RECORD], [RECORD, 5]), "line 2, index 1: it is a int"),
    ],
    ids=range(10),
)
def test_a_broken_record_is_named_and_the_file_adds_nothing(saved, text, error):
    store = Store()
    with pytest.raises(ValueError, match=f"runs.jsonl.*{error}"):
        store.import_file(saved(text))
    assert store.conversations == []


def test_a_huge_file_or_a_cut_archive_is_refused(saved, monkeypatch):
    cut = saved(lines(RECORD), "cut.gz")
    cut.write_bytes(cut.read_bytes()[:-20])
    with pytest.raises(ValueError, match="not a whole gzip file"):
        Store().import_file(cut)
    monkeypatch.setattr(transcripts_files, "MAX_IMPORT", 1000)
    for name in "big.json", "big.json.gz":
        with pytest.raises(ValueError, match="more than 1,000 bytes"):
            Store().import_file(saved(" " * 1001, name))


def test_an_import_that_cannot_be_written_leaves_no_trace(saved, path, monkeypatch):
    def fill_up(database, id, entries, write=rows.write):
        if rows.split_id(id)[0] > 1:
            raise StoreError("The disk is full.")
        write(database, id, entries)

    store = Store(path)
    with monkeypatch.context() as patch:
        patch.setattr(rows, "write", fill_up)
        with pytest.raises(StoreError) as kept:  # its traceback keeps the branches alive
            store.import_file(saved(lines(RECORD, RECORD)))
    assert (store.conversations, str(kept.value)) == ([], "The disk is full.")
    Store(path).import_messages([USER], "new")
    assert [(c.label, len(c.messages)) for c in store.conversations] == [("new", 1)]


def test_a_records_scalars_are_columns_and_never_replace_one(saved):
    clashing = {"status": "won", "record.status": 1, "id": 2**60 + 1, "ok": True, "traj": []}
    store = Store()
    store.import_file(saved(lines(RECORD | {"system": "Be brief."}, clashing)))
    runs = store.frames.runs
    added = ["task_id", "reward", "record.status", "record.record.status", "id", "ok"]
    assert list(runs.columns) == [*Store().frames.runs.columns, *added]
    assert (list(runs.status), runs["record.status"][1]) == (["completed", "cancelled"], "won")
    assert (runs.id[1], runs.ok.dtype) == (2**60 + 1, "boolean")


def test_a_new_ending_is_not_credited_with_the_old_reward():
    store = Store()
    old = store.import_messages(RECORD | {"traj": CHAT * 2})
    rewound = old.last.rewind(0).fork(agent=refunds()).resume(Reject("No."))
    refunds(store=store).conversation(old.id).send("More")
    assert list(old.frames.runs.reward.isna()) == [False, False, True]
    assert "reward" not in rewound.conversation.frames.runs
    assert list(store.frames.runs.dropna(subset="reward").conversation) == [old.id] * 2


def test_an_agents_own_history_is_legal_also_at_a_pause():
    agent = refunds([call("look", order=1), call("refund", order=1, amount=2)], system="Mine")
    paused = agent.run("go")
    written = paused.conversation.to_messages()
    assert written[0] == {"role": "system", "content": "Mine"}
    assert [m["content"] for m in written[3:]] == ["This call has no result yet."] * 2
    assert_legal(written)
    written = paused.resume(Approve()).conversation.to_messages()
    assert [m["content"] for m in written[3:5]] == ["broken", "refunded 2.0"]
    assert_legal(written)


def random_transcript(rng):
    def content():
        texts = ["", "hi", "é\n", "\ud800"]
        return rng.choice([*texts, None, [], [{"type": "text", "text": "a"}, {"type": "file"}]])

    messages = []
    for _ in range(rng.randrange(8)):
        role = rng.choice(["system", "developer", "user", "user", "assistant", "calls", "calls"])
        if role != "calls":
            messages.append(
                {"role": role, "content": content(), **rng.choice([{}, {"n": [2**70]}])}
            )
            continue
        ids = rng.choices(["a", "b", ""], k=rng.randint(1, 4))
        messages.append(asks(*ids, arguments=rng.choice(["", '{ "a":1.50}', "{", {"a": 1}])))
        messages += [answers(id, content()) for id in rng.sample(ids, len(ids))]
    return messages


def test_any_transcript_round_trips_and_is_legal_once_an_agent_has_it():
    rng = random.Random(0)
    store = Store()
    agent = refunds()
    for _ in range(200):
        messages = random_transcript(rng)
        old = store.import_messages(messages)
        assert old.to_messages() == messages
        assert_one_result_per_call(old.messages)
        assert_legal(old.fork(agent=agent).to_messages())
        start = old.fork(turns=rng.randint(0, len(old.runs))).to_messages()
        assert start == messages[: len(start)]
