"""Inspect AI's logs. One evaluation runs for real, on Inspect's mock model."""

import json
import subprocess
import sys
import zipfile

import pytest
import zstandard

from agentnb import Store

EVALUATION = """
from inspect_ai import Task, eval
from inspect_ai.agent import react
from inspect_ai.approval import Approval, ApprovalPolicy, approver
from inspect_ai.dataset import Sample
from inspect_ai.log import write_eval_log
from inspect_ai.model import ChatMessageAssistant, ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.tool import ToolCall, ToolError, tool

from agentnb import Store


@tool
def pay():
    async def execute(amount: int, note: str):
        '''Pay.

        Args:
            amount: How much.
            note: Why.
        '''
        if amount == 0:
            raise ToolError("Nothing to pay.")
        if amount == 1:
            raise TimeoutError
        if amount == 2:
            raise RuntimeError("The bank is down.")
        return f"Paid {amount}."

    return execute


@approver
def careful():
    async def approve(message, call, view, history):
        amount = call.arguments.get("amount")
        if amount == 1000:
            return Approval(decision="reject", explanation="Too much.")
        if amount == 100:
            edited = ToolCall(call.id, "pay", call.arguments | {"amount": 50})
            return Approval(decision="modify", modified=edited)
        return Approval(decision="approve")

    return approve


def answer(input, tools, tool_choice, config):
    if input[-1].role == "tool":
        calls = [ToolCall("end", "submit", {"answer": "done"})]
    else:
        amounts = [2] if input[-1].text == "Crash." else [5, 0, 1, 1000, 100]
        calls = [ToolCall(f"c{n}", "pay", {"amount": n, "note": "rent " * 40}) for n in amounts]
    output = ModelOutput.from_message(ChatMessageAssistant(content="", tool_calls=calls))
    output.usage = ModelUsage(
        input_tokens=10, input_tokens_cache_read=20, output_tokens=3, total_tokens=33
    )
    return output


samples = [
    Sample("Pay.", target="done", metadata={"level": "easy"}),
    Sample("Pay.", target="other"),
    Sample("Pay.", target="done"),
    Sample("Crash.", target="done"),
]
task = Task(samples, solver=react(tools=[pay()]), scorer=includes(), epochs=2, name="bills")
(log,) = eval(
    task,
    model=get_model("mockllm/model", custom_outputs=answer),
    approval=[ApprovalPolicy(careful(), "*")],
    fail_on_error=False,
    log_dir="logs",
    display="none",
)
with Store("objects.store") as store:
    store.import_messages(log.samples[0], label="sample")
    store.import_messages(log.samples[0].messages, label="messages")
    store.import_messages(log.model_copy(update={"samples": [log.samples[0]]}), label="log")
write_eval_log(log, "bills.json")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the evaluation ran, in a process of its own, since Inspect patches `zipfile`."""
    folder = tmp_path_factory.mktemp("inspect")
    (folder / "evaluation.py").write_text(EVALUATION)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder))
        subprocess.run([sys.executable, "evaluation.py"], cwd=folder, check=True)
    next(folder.glob("logs/*.eval")).rename(folder / "bills.eval")
    return folder


def test_an_evaluation_is_read_alike_from_both_files_and_from_objects(folder):
    outcomes = ["ok", "error", "timeout", "rejected", "ok"]
    metrics = json.loads((folder / "bills.json").read_text())["results"]["scores"][0]["metrics"]
    for name in ("bills.eval", "bills.json"):
        store = Store()
        first, *_ = store.import_file(folder / name)
        runs = store.frames.runs
        assert list(runs.epoch) == [1] * 4 + [2] * 4
        assert runs.score_includes.mean() == pytest.approx(metrics["accuracy"]["value"])
        assert runs.score_includes.mean() == pytest.approx(2 / 3)
        assert list(runs.other_calls) == [1, 1, 1, 0] * 2  # react() takes out the call to submit
        assert runs.metadata_level[0] == "easy"
        assert first.record["scores"]["includes"]["value"] == "C"
        assert first.record["other_calls"][0]["arguments"] == {"answer": "done"}

        calls = store.frames.calls
        assert list(calls.outcome) == (outcomes * 3 + ["error"]) * 2
        assert calls.duration_s[:5].notna().all()
        assert list(calls.args[:5].map(lambda args: args["amount"])) == [5, 0, 1, 1000, 50]
        assert calls.args[0]["note"] == "rent " * 40
        assert first.messages[1].calls[4].args["amount"] == 100
        assert [first.messages[n].text for n in (3, 6)] == ["Nothing to pay.", "Paid 50."]

        requests = store.frames.requests
        assert list(requests.input_tokens) == [30] * 14
        assert requests.duration_s.notna().all()

    with Store(folder / "objects.store") as objects:
        assert list(objects.frames.calls.outcome) == outcomes * 3
        assert objects.frames.runs.score_includes.count() == 2


HEADER = {"version": 2, "eval": {"task": "t", "model": "m"}}
QUESTION = {"role": "user", "content": "Hello."}


def sample(*messages, **fields):
    base = {"id": 1, "epoch": 1, "input": "Hello.", "target": ""}
    return base | {"messages": [QUESTION, *messages]} | fields


def model_event(text, **usage):
    output = {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": usage}
    return {"event": "model", "timestamp": "2025-01-01T00:00:00Z", "model": "m", "output": output}


def write_archive(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in entries:
            archive.writestr(name, json.dumps(value))
    return path


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_unfinished_archive_gives_the_last_try_of_each_sample_in_order(tmp_path):
    entries = [
        ("_journal/start.json", HEADER),
        ("samples/10_epoch_1.json", sample(id=10, target="first try")),
        ("samples/9_epoch_1.json", sample(id=9)),
        ("samples/10_epoch_1.json", sample(id=10, target="second try")),
    ]
    nine, ten = Store().import_file(write_archive(tmp_path / "a.eval", entries))
    assert nine.record["log"]["status"] == "started"
    assert ten.record["target"] == "second try"


def test_a_zstd_entry_may_have_several_frames_and_is_checked(tmp_path):
    content = json.dumps(HEADER).encode()
    frames = zstandard.compress(content[:9]) + zstandard.compress(content[9:])

    def write(checksum):
        with zipfile.ZipFile(tmp_path / "a.eval", "w") as archive:
            archive.writestr("samples/1_epoch_1.json", json.dumps(sample()))
            archive.writestr("header.json", frames)
            entry = archive.getinfo("header.json")
            entry.compress_type = 93
            entry.file_size = len(content)
            entry.CRC = checksum
        return tmp_path / "a.eval"

    assert Store().import_file(write(zipfile.crc32(content)))[0].record["log"]["version"] == 2
    with pytest.raises(ValueError, match=r"header\.json: .*checksum"):
        Store().import_file(write(0))


def test_an_archive_counts_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr("agentnb.transcripts.formats.frameworks.inspect_archive.MAX_IMPORT", 5000)
    entries = [("header.json", HEADER), ("samples/1_epoch_1.json", sample(target="x" * 5000))]
    with pytest.raises(ValueError, match="more than 5,000 bytes"):
        Store().import_file(write_archive(tmp_path / "a.eval", entries))


def test_a_log_with_no_samples_says_why():
    with pytest.raises(ValueError, match="no samples"):
        Store().import_messages(HEADER)


def test_a_record_has_no_keys_and_no_list_of_all_samples():
    spec = HEADER["eval"] | {"model_args": {"token": "secret"}, "dataset": {"sample_ids": [1]}}
    plan = {"config": {"extra_headers": {"Authorization": "secret"}}}
    record = Store().import_messages({"eval": spec, "plan": plan, "samples": [sample()]}).record
    assert record["log"] == {"eval": HEADER["eval"] | {"dataset": {}}, "plan": {"config": {}}}


@pytest.mark.parametrize(
    ("value", "number"),
    [("C", 1), ("P", 0.5), ("I", 0), ("N", 0), ("Yes", 1), (False, 0), ("0.25", 0.25), ("B", "B")],
)
def test_a_score_is_the_number_that_inspects_metrics_use(value, number):
    store = Store()
    store.import_messages(sample(scores={"a": {"value": value}, "b": {"value": {"x": value}}}))
    assert store.frames.runs.score_a[0] == number
    assert store.frames.runs.score_b_x[0] == number


@pytest.mark.parametrize(
    ("read", "written"),
    [(100, 30), (40, 30), (100, 10), (40, 10)],
    ids=["both included", "cache apart", "reasoning apart", "both apart"],
)
def test_cached_and_reasoning_tokens_count_once_and_a_graders_not_at_all(read, written):
    apart = {"input_tokens_cache_read": 60, "reasoning_tokens": 20, "total_tokens": 130}
    events = [
        model_event("GRADE: C", input_tokens=7, output_tokens=7, total_tokens=14),
        model_event("tc://1", input_tokens=read, output_tokens=written, **apart),
    ]
    old = sample(
        {"role": "assistant", "content": "Hi."},
        transcript={"events": events, "content": {"1": "Hi."}},
    )
    assert Store().import_messages(old).messages[1].usage == (100, 30, None)


def test_a_tool_that_the_provider_ran_is_a_call():
    search = {"type": "tool_use", "id": "s", "name": "search", "arguments": '{"q": "x"}'}
    content = [
        {"type": "reasoning", "reasoning": "cipher", "redacted": True, "summary": "Look it up."},
        search | {"result": "", "error": "Too many searches."},
        {"type": "text", "text": "I cannot say."},
    ]
    imported = Store().import_messages(sample({"role": "assistant", "content": content}))
    _, call, result, answer = imported.messages
    assert call.calls[0].args == {"q": "x"}
    assert (result.outcome, result.text) == ("error", "Too many searches.")
    assert answer.text == "I cannot say."
    assert imported.to_messages()[1]["reasoning_content"] == "Look it up."


def test_a_result_that_comes_after_a_handoff_is_put_in_place():
    calls = [{"id": id, "function": "f", "arguments": {}} for id in "ab"]
    imported = Store().import_messages(
        sample(
            {"role": "assistant", "content": "", "tool_calls": calls},
            {"role": "tool", "content": "Transferred.", "tool_call_id": "a"},
            {"role": "assistant", "content": "[other] Hi."},
            {"role": "tool", "content": "Late.", "tool_call_id": "b"},
        )
    )
    assert [m.text for m in imported.messages[2:]] == ["Transferred.", "Late.", "[other] Hi."]


def test_an_unknown_part_that_may_be_a_call_is_refused():
    reply = {"role": "assistant", "content": [{"type": "remote_call"}]}
    with pytest.raises(ValueError, match=r"sample 0, message 1: .*'remote_call'"):
        Store().import_messages(HEADER | {"samples": [sample(reply)]})


def test_openais_messages_with_a_source_are_not_taken_for_inspects():
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    reply = {"role": "assistant", "content": None, "tool_calls": [call]}
    messages = [QUESTION | {"source": "input"}, reply]
    assert Store().import_messages(messages).messages[1].calls[0].args == {"x": 1}
    with pytest.raises(ValueError, match="function is not a name"):
        Store().import_messages(messages, format="inspect")


def test_a_damaged_archive_is_refused(tmp_path):
    path = write_archive(tmp_path / "a.eval", [("header.json", HEADER)])
    whole = path.read_bytes()
    too_new = bytearray(whole)
    too_new[whole.index(b"PK\x01\x02") + 6] = 200  # the version that is needed to unpack it
    for damaged in whole[:-30], too_new:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="not a whole zip archive"):
            Store().import_file(path)


def test_an_agents_urging_opens_no_turn_and_a_kept_submit_completes_it():
    submit = {"id": "s", "function": "submit", "arguments": {"answer": "1"}, "type": "function"}
    document = sample(
        {"role": "assistant", "content": "Hm."},
        {"role": "user", "content": "\nPlease proceed to the next step using your best judgement."},
        {"role": "assistant", "content": "", "tool_calls": [submit]},
        {"role": "tool", "content": "1", "tool_call_id": "s", "function": "submit"},
    )
    assert [run.status for run in Store().import_messages(document).runs] == ["completed"]
