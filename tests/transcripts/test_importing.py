"""What importing does whatever the format: folders, encodings, records, times and keys."""

import gzip
import io
import json
import zipfile
from datetime import date

import numpy as np
import pytest
from matplotlib.figure import Figure
from scenes import outcomes

from agentnb import Call, Store, Usage
from agentnb.analysis import plot_timeline
from agentnb.api.internals import log_of
from agentnb.transcripts.assembling import assemble
from agentnb.transcripts.formats import NAMES
from agentnb.transcripts.transcript import (
    AssistantMessage,
    InsertedMessage,
    ToolResult,
    Transcript,
    UserMessage,
)

CHAT = [{"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Oui."}]
KEY = "sk-a8Fj29dKq0Zx7LmB4tRw"


def write(folder, files):
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return folder


def test_a_folder_is_read_at_any_depth_without_hidden_files(tmp_path):
    files = {
        "b.json": [CHAT, CHAT],
        "a/run.jsonl.gz": gzip.compress(json.dumps(CHAT).encode()),
        ".ipynb_checkpoints/b-checkpoint.json": CHAT,
        "._b.json": b"\x00\x05",
        "just-begun.jsonl": b"",
        "notes.md": b"# Notes",
    }
    imported = Store().import_file(write(tmp_path, files))
    assert [each.label for each in imported] == ["a/run:0", "b:0", "b:1"]


def test_bad_files_in_a_folder_name_themselves_and_nothing_is_added(tmp_path):
    write(tmp_path, {"a.traj.json": CHAT, "sub/cut.json": b'[{"role', "config.json": {"seed": 1}})
    store = Store()
    with pytest.raises(
        ValueError, match=r"(?s)2 of its 3.*config.json.*seed.*sub/cut.json, line 1"
    ):
        store.import_file(tmp_path)
    assert store.conversations == []
    assert len(store.import_file(tmp_path, pattern="*.traj.json")) == 1
    with pytest.raises(ValueError, match="no file's name there matches"):
        store.import_file(tmp_path, pattern="*.log")
    with pytest.raises(ValueError, match="is no folder"):
        store.import_file(tmp_path / "a.traj.json", pattern="*")


def test_a_folder_shows_progress_to_someone_who_can_see_it(tmp_path, monkeypatch, capsys):
    write(tmp_path, {"a.json": CHAT, "b.json": CHAT})
    Store().import_file(tmp_path)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    Store().import_file(tmp_path)
    assert "0/2" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_any_encoding_of_unicode_is_read(tmp_path, encoding):
    text = "".join(json.dumps(message, ensure_ascii=False) + "\r\n" for message in CHAT)
    write(tmp_path, {"run.jsonl": text.encode(encoding)})
    assert Store().import_file(tmp_path / "run.jsonl")[0].to_messages() == CHAT


def zipped():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("run.json", json.dumps(CHAT))
    return data.getvalue()


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (zipped(), "a zip archive. Unpack it"),
        (gzip.compress(b"[]"), "gzipped"),
        (json.dumps(CHAT, ensure_ascii=False).encode("cp1252"), "line 1: it is not UTF-8 text"),
        ({"contents": []}, "keys .'contents'.*formats that are read are .*openai-chat"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_transcript_is_told_what_it_is(tmp_path, content, error):
    with pytest.raises(ValueError, match=error):
        Store().import_file(write(tmp_path, {"runs.json": content}) / "runs.json")


def test_a_named_format_is_checked_and_used():
    assert Store().import_messages(CHAT, format="openai-chat").last.text == "Oui."
    with pytest.raises(ValueError, match="Did you mean 'anthropic'"):
        Store().import_messages(CHAT, format="antropic")
    with pytest.raises(ValueError, match=r'no "messages".*It was read as anthropic'):
        Store().import_messages({"turns": CHAT}, format="anthropic")
    with pytest.raises(TypeError, match="is_error= is a function"):
        Store().import_messages(CHAT, is_error="Error")


@pytest.mark.parametrize("format", NAMES)
def test_a_wrong_format_reads_the_messages_or_refuses_them(format):
    try:
        texts = [
            m.text for m in Store().import_messages({"messages": CHAT}, format=format).messages
        ]
    except ValueError as error:
        texts = f"It was read as {format}" in str(error)
    assert texts in (["Café?", "Oui."], True)


def test_the_whole_record_is_kept_for_the_import_alone(path):
    info = {"task": {"actions": [{"n": 2**70}]}, "day": date(2024, 5, 1), "mask": np.ones(2)}
    id = Store(path).import_messages({"reward": 0.5, "info": info, "messages": CHAT}).id
    imported = Store(path).conversation(id)
    imported.record["info"].clear()
    as_json = {"task": info["task"], "day": "2024-05-01", "mask": [1.0, 1.0]}
    assert imported.record == {"reward": 0.5, "info": as_json}
    assert imported.fork().record == {}


def test_keys_in_a_log_do_not_reach_the_store(path, monkeypatch):
    own_key = "Zq81hTT0a7Pw3LxxV92kd"
    monkeypatch.setenv("MAPS_API_KEY", own_key)
    settings = {
        "api_key": KEY,
        "headers": {"Authorization": f"Bearer {KEY}"},
        "sort_key": KEY[::-1],
    }
    chat = [{"role": "user", "content": [{"type": "text", "text": f"env says {own_key}"}]}]
    with Store(path) as store:
        imported = store.import_messages({"api_key": KEY, "model": settings, "messages": chat})
        shown = repr([imported.record, imported.to_messages(), imported.frames.runs.to_dict()])
        assert imported.messages[0].text == "env says [redacted]"
    assert (KEY in shown, own_key in shown, KEY[::-1] in shown) == (False, False, True)


def conversation_of(*messages, **options):
    store = Store()
    branch = log_of(store).create(beginning=assemble(Transcript(messages, {}), **options))
    return store.conversation(branch.id)


def test_with_one_time_for_each_message_a_duration_is_the_gap_before_it():
    frames = conversation_of(
        UserMessage("Go.", ended=100),
        AssistantMessage("", [Call("a"), Call("b")], "big", Usage(7, 2), ended=103),
        ToolResult("B", tool="b", ended=104),
        ToolResult("A", tool="a", ended=108),
        AssistantMessage("Done.", ended=110),
    ).frames
    assert list(frames.requests.duration_s) == [3, 2]
    assert (frames.requests.model[0], frames.requests.input_tokens[0]) == ("big", 7)
    assert (list(frames.calls.duration_s), list(frames.calls.barrier_wait_s)) == ([5, 1], [0, 4])
    assert (frames.calls.started[0].timestamp(), frames.runs.duration_s[0]) == (103, 10)


def test_no_duration_is_made_up_across_a_message_with_no_time():
    frames = conversation_of(
        UserMessage("Go.", ended=100),
        AssistantMessage("", [Call("a")], ended=103),
        ToolResult("A"),
        AssistantMessage("", [Call("a")], ended=110),
        AssistantMessage("", [Call("a")]),
        ToolResult("A", seconds=2),
    ).frames
    assert list(frames.requests.duration_s.fillna(-1)) == [3, -1, -1]
    assert list(frames.calls.duration_s.fillna(-1)) == [-1, -1, 2]
    assert frames.runs.duration_s.isna().all()


def test_an_imported_failure_is_drawn_as_having_run():
    imported = conversation_of(
        AssistantMessage("", [Call("a")]), ToolResult("No.", outcome="error")
    )
    legend = plot_timeline(imported.last, ax=Figure().subplots()).get_legend()
    assert "error" in [text.get_text() for text in legend.get_texts()]


def test_a_programs_message_opens_no_turn_and_a_call_can_give_the_answer():
    imported = conversation_of(
        UserMessage("Go."),
        AssistantMessage("Hm."),
        InsertedMessage("Use a tool."),
        AssistantMessage("", [Call("submit")]),
        ToolResult("Taken.", ends_turn=True),
    )
    assert [run.status for run in imported.runs] == ["completed"]
    assert imported.to_messages()[2] == {"role": "user", "content": "Use a tool."}
    assert imported.at(3).pause.kind == "checkpoint"


def test_a_call_with_no_result_is_still_unknown_after_an_export():
    exported = conversation_of(AssistantMessage("", [Call("a")])).to_messages()
    assert outcomes(Store().import_messages(exported)) == ["unknown"]


def test_is_error_adds_to_the_failures_that_a_log_records():
    imported = conversation_of(
        AssistantMessage("", [Call("a", id=id) for id in "xyz"]),
        ToolResult("Error: no", "x"),
        ToolResult("fine", "y"),
        ToolResult("Error: refused", "z", outcome="rejected"),
        is_error=lambda text: text.startswith("Error"),
    )
    assert outcomes(imported) == ["error", "ok", "rejected"]
    assert [m.get("is_error") for m in imported.to_messages()] == [None, True, None, True]


def test_a_folders_links_are_followed_and_no_run_is_counted_twice(tmp_path):
    write(tmp_path, {"runs/3/log.json": CHAT, "other-disk/log.json": CHAT})
    runs = tmp_path / "runs"
    (runs / "4").symlink_to(tmp_path / "other-disk")
    (runs / "latest").symlink_to("3")
    (runs / "latest.json").symlink_to("3/log.json")
    (runs / "3/up").symlink_to("../..")
    for pattern in None, "log.json":
        imported = Store().import_file(runs, pattern=pattern)
        assert [each.label for each in imported] == ["3/log:0", "4/log:0"]
    (runs / "5.json").symlink_to("gone.json")
    with pytest.raises(FileNotFoundError, match=r"5\.json"):
        Store().import_file(runs)


def test_an_unknown_format_is_refused_without_its_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ValueError, match="formats that are read") as raised:
        Store().import_messages({KEY: "quota"})
    assert KEY not in str(raised.value)


def test_a_records_keys_that_json_lacks_become_text():
    record = {"counts": {np.int64(1): 2, (1, 2): {date(2020, 1, 2): np.arange(2)}}}
    imported = Store().import_messages({"messages": CHAT, **record})
    assert imported.record == {"counts": {"1": 2, "(1, 2)": {"2020-01-02": [0, 1]}}}


def test_an_async_is_error_is_refused_and_does_not_fail_every_call():
    async def is_error(text):
        return False

    with pytest.raises(TypeError, match="not async def"):
        Store().import_messages(CHAT, is_error=is_error)


def test_is_error_leaves_chat_messages_as_they_were_written():
    calls = [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
    log = [
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "name": "f", "content": "Error"},
    ]
    imported = Store().import_messages(log, is_error=bool)
    assert (outcomes(imported), imported.to_messages()) == (["error"], log)
