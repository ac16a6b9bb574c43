"""The quick way through usual chat messages gives just what the general way does."""

import pytest
from msgspec.structs import replace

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
