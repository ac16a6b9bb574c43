"""The quick way through usual chat messages gives just what the general way does."""

import gc
import json

import pytest
from msgspec.structs import replace

from agentnb import Store
from agentnb.transcripts.formats import chat
from agentnb.transcripts.formats.chat_content import as_openai
from agentnb.transcripts.formats.chat_plain import read_plain


@pytest.mark.parametrize("text", ["", "Hi.", " two\nlines ", "thé"])
def test_one_text_part_and_a_result_without_a_name_are_read_as_in_the_general_way(text):
    parts = [{"type": "text", "text": text}]
    messages = [{"role": role, "content": parts} for role in ("system", "user", "assistant")]
    messages.append({"role": "tool", "tool_call_id": "a", "content": text})
    for message in messages:
        [general] = map(chat._typed, as_openai(message))
        if message["role"] == "assistant":
            assert general.calls == []
            general = replace(general, calls=())
        assert read_plain(message) == general


def test_the_collector_rests_during_an_import_and_runs_again_after_one_that_fails(tmp_path):
    calls = [{"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}]
    log = [
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "ok"},
        {"role": "tool", "tool_call_id": "b", "content": "answers nothing"},
    ]
    (tmp_path / "run.json").write_text(json.dumps(log))
    was_running = []
    with pytest.raises(ValueError, match="answers no open call"):
        Store().import_file(
            tmp_path / "run.json", is_error=lambda text: was_running.append(gc.isenabled())
        )
    assert was_running == [False]
    assert gc.isenabled()
