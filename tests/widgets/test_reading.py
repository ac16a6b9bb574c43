"""What the kernel gives a timeline: its outline, its pages, its search and its annotations."""

import json

import msgspec
import pytest
from scenes import batches
from views import Clicks, page_data

from agentnb import Agent, Resample, Store, pause_on
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call
from agentnb.widgets.timeline.annotating import read_values


def look(n: int):
    if n == 2:
        raise ValueError("No such page.")
    return f"Straße {n}"


def five_rounds():
    model = Scripted([*(call("look", n=n) for n in range(4)), "Done.", "Bye."])
    return Agent(model, [look]).run("Read on.").conversation


def test_the_outline_says_where_each_round_begins_and_which_failed():
    chat = five_rounds()
    chat.send("Thanks.")
    first, second = Clicks(chat).ask("outline")
    assert [(turn["title"], turn["firstMessage"]) for turn in (first, second)] == [
        ("Read on.", 0),
        ("Thanks.", 10),
    ]
    assert [tuple(round.values()) for round in first["rounds"]] == [
        (1, 0, "look 0", False),
        (3, 1, "look 1", False),
        (5, 2, "look 2", True),
        (7, 3, "look 3", False),
        (9, None, "Done.", False),
    ]


def test_the_outline_has_the_rounds_that_are_drawn_after_a_resample_or_an_edit():
    model = Scripted([call("look", n=0), "Done."])
    paused = Agent(model, [look], gate=pause_on()).run("Go.").resume(Resample())
    edited = paused.conversation.edit(1, "Never mind.", calls=[])
    for shown, last_title in (paused, "look 0"), (edited, "Never mind."):
        clicks = Clicks(shown)
        [outline] = clicks.ask("outline")
        [turn] = clicks.ask("turns", 1)
        assert len(outline["rounds"]) == len(turn["rounds"]) == 2
        assert outline["rounds"][-1]["title"] == last_title


def test_a_page_has_only_its_own_rounds_with_their_message_numbers():
    chat = five_rounds()
    chat.send("Thanks.")
    clicks = Clicks(chat)
    [part] = clicks.ask("turns", 1, {"lastTurn": 0, "firstRound": 1, "endRound": 3})
    assert [round["lanes"][0]["call"] for round in part["rounds"]] == ["look(n=1)", "look(n=2)"]
    assert [round["reply"] for round in part["numbers"]["rounds"]] == [3, 5]
    assert part["goesOn"]
    rest = clicks.ask("turns", 2, {"lastTurn": 1, "firstRound": 3, "endRound": None})
    assert [(len(turn["rounds"]), turn["goesOn"]) for turn in rest] == [(2, False), (1, False)]


@pytest.mark.parametrize("text", ["STRASSE", "e.", "look", " ", "no such PAGE"])
def test_the_timeline_finds_what_store_search_finds(text):
    chat = five_rounds()
    assert Clicks(chat).ask("find", text) == list(chat.store.search(text).number)


def test_nested_arguments_are_sent_whole_as_json():
    def save(rows: list[dict[str, int | None]]):
        return "Saved."

    rows = [{"n": n, "next": None} for n in range(60)]
    clicks = Clicks(Agent(batches([call("save", rows=rows)]), [save]).run("Go."))
    round = clicks.ask("turns", 1)[0]["rounds"][0]
    [[_, text]] = clicks.requests["call"](round["node"], 0)["args"]
    assert json.loads(text) == rows


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("wrong=True", {"wrong": True}),
        (' score = -0.5, note="a, b=c"', {"score": -0.5, "note": "a, b=c"}),
        ("wrong=None", {"wrong": None}),
        (" It's 2 + 2 = 5. ", {"note": "It's 2 + 2 = 5."}),
    ],
)
def test_an_annotation_is_typed_as_values_or_as_a_note(typed, values):
    assert read_values(typed) == values


@pytest.mark.parametrize(
    "typed",
    ["", "wrong=true", "a=print(1)", "a=1, a=2", "by='x'", "a=1)(b=2", "a=1, **{}", "a=1e999"],
)
def test_what_is_no_literal_value_is_refused(typed):
    with pytest.raises(ValueError, match=r"wrong=True|another name"):
        read_values(typed)


def test_an_annotation_is_stored_as_its_line_of_python_stores_it():
    clicked = five_rounds()
    typed = five_rounds()
    line = Clicks(clicked).ask("annotate", 6, " me ", "wrong=True, tags=['a']")
    assert line.endswith(".annotate(by='me', message=6, wrong=True, tags=['a'])")
    eval(line, {"run": typed})
    columns = ["by", "message", "wrong", "tags"]
    assert clicked.frames.annotations[columns].equals(typed.frames.annotations[columns])
    [shown] = Clicks(clicked).ask("annotations")
    assert shown["values"] == [["wrong", "True"], ["tags", "['a']"]]


def test_a_message_that_was_rolled_back_is_not_confused_with_the_one_that_has_its_number():
    chat = Agent(Scripted(["One.", "Two."])).run("First.").conversation
    old = Clicks(chat.last)
    chat.rollback(0).send("Second.")
    chat.annotate(by="me", message=1, wrong=True)
    assert old.ask("annotations") == []
    with pytest.raises(ValueError, match="no longer in conversation"):
        old.ask("annotate", 1, "me", "wrong=False")
    assert list(chat.frames.annotations.wrong) == [True]


def test_annotations_are_in_no_other_response_and_in_no_saved_page(tmp_path):
    chat = support_desk(store=Store()).run(COMPLAINT).conversation
    chat.annotate(by="the judge", message=0, verdict="secret")
    clicks = Clicks(chat)
    responses = [clicks.ask("outline"), clicks.ask("turns", 1), clicks.pause]
    responses.append(page_data(chat.to_html(tmp_path / "page.html")))
    assert b"secret" in msgspec.json.encode(clicks.ask("annotations"))
    assert b"secret" not in msgspec.json.encode(responses)
