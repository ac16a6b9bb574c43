"""An import whose log stops before an answer is not shown as a failure."""

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from scenes import refunds
from views import PlainHtml, page_data

from agentnb import Store
from agentnb.analysis import plot_tree

OPENING = [{"role": "user", "content": "A refund?"}, {"role": "assistant", "content": "No."}]
GOODBYE = [{"role": "user", "content": "Bye."}]
TRANSFER_CALL = {"id": "1", "type": "function", "function": {"name": "transfer", "arguments": "{}"}}
TRANSFER = [
    {"role": "user", "content": "A person, please."},
    {"role": "assistant", "content": None, "tool_calls": [TRANSFER_CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "Transferred."},
]


def words_in(plot, shown):
    figure = Figure()
    plot(shown, ax=figure.subplots())
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("ending", [GOODBYE, TRANSFER], ids=["goodbye", "transfer"])
def test_an_import_with_no_last_answer_reads_ended_and_keeps_its_status(ending, tmp_path):
    chat = Store().import_messages(OPENING + ending)
    shown = [
        repr(chat),
        repr(chat.last),
        repr(chat.fork()),
        PlainHtml(chat).text,
        PlainHtml(chat.last).text,
        PlainHtml(chat.store).text,
        str(page_data(chat.to_html(tmp_path / "chat.html"))),
        words_in(plot_tree, chat),
    ]
    for text in shown:
        assert "ended" in text
        assert "cancelled" not in text
    assert chat.last.status == "cancelled"
    assert chat.frames.runs.status.tolist() == ["completed", "cancelled"]


def test_a_turn_that_was_really_cancelled_still_says_so():
    chat = refunds().run("go").conversation
    chat.send("Never mind.")
    assert repr(chat.runs[0]).startswith("<Run cancelled")
