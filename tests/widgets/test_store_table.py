"""A store's table, from Python and through the requests that its view makes."""

import json
from unittest import mock

import pytest
from payment_study import finished_study
from scenes import batches, refunds
from views import NASTY, PlainHtml, page_data

from agentnb import Agent, Approve, Reject, RunError, Store
from agentnb.analysis.listing import index
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call
from agentnb.widgets import StoreTable

CHOICES = {"picked": [], "tab": "timeline", "layout": None}


def record(*texts, **fields):
    roles = ["user", "assistant"] * len(texts)
    said = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]
    return {"messages": said, **fields}


@pytest.fixture
def store():
    store = Store()
    store.import_messages(record("A refund?", "No.", "Bye.", reward=0.0, task="12"), "run 10")
    store.import_messages(record("My bag?", "In Hauptstraße 5.", reward=1.0, task="7"), "run 9")
    store.import_messages(record("Hello.", "A REFUND?", reward=float("nan"), status="x"), "odd")
    return store


def labels(table):
    return [conversation.label for conversation in table.conversations]


def ask(table, name, *args):
    return table._requests()[name](*args)


def on_screen(table, column="label"):
    page = ask(table, "screen")["page"]
    return [row["cells"][page["columns"].index(column)] for row in page["rows"]]


def test_a_row_has_the_opening_the_status_and_the_records_fields(store):
    frame = StoreTable(store).to_frame()
    assert frame.opening.tolist() == ["A refund?", "My bag?", "Hello."]
    assert frame.status.tolist() == ["ended", "completed", "completed"]
    assert frame.reward.tolist()[:2] == [0, 1]
    assert frame["record.status"].tolist()[2] == "x"
    assert frame.conversation.tolist() == [each.id for each in store.conversations]


def test_calls_and_errors_count_sub_agents_and_failed_turns():
    def broken():
        raise ValueError("No.")

    store = Store()
    tools = [support_desk(gate=None).as_tool("desk", ""), broken]
    script = batches([call("desk", task=COMPLAINT), call("broken")])
    run = Agent(script, tools, store=store).run("go")
    with pytest.raises(RunError):
        Agent(Scripted([]), store=store).run("The script has no answer.")
    table = StoreTable(store)
    assert table.to_frame().calls.tolist() == [len(run.frames.calls), 0] == [7, 0]
    assert table.to_frame().errors.tolist() == [1, 1]
    table.search = "glass teapot"
    [row] = ask(table, "screen")["page"]["rows"]
    assert (row["hit"]["where"], row["hit"]["message"]) == ("sub-agent", None)


@pytest.mark.parametrize("text", ["refund", "STRASSE", "?", "no such thing", ".*"])
def test_the_search_finds_what_the_stores_search_finds(store, text):
    assert labels(StoreTable(store, search=text)) == list(store.search(text).branch.unique())


def test_a_hit_is_shown_in_its_place_even_where_folding_lengthens_a_letter(store):
    table = StoreTable(store, search="SSE 5")
    screen = ask(table, "screen")
    assert screen["page"]["rows"][0]["hit"]["pieces"] == ("In Hauptstra", "ße 5", ".")
    assert screen["opened"]["message"] == 1
    table.search = "RUN 1"
    assert ask(table, "screen")["page"]["rows"][0]["hit"]["where"] == "label"


@pytest.mark.parametrize(
    ("column", "operator", "typed", "value", "found"),
    [
        ("reward", "=", "0", 0, ["run 10"]),
        ("reward", "!=", "0", 0, ["run 9"]),
        ("reward", ">=", " 0.5", 0.5, ["run 9"]),
        ("reward", "<", "many", "many", []),
        ("reward", "=", "", None, ["odd"]),
        ("task", "=", "12", "12", ["run 10"]),
        ("opening", "contains", "BAG", "BAG", ["run 9"]),
        ("me:wrong", "=", "false", False, ["odd"]),
        ("me:wrong", "=", "", None, ["run 10", "run 9"]),
        ("me:message:tag", "=", "rude", "rude", ["run 10"]),
    ],
)
def test_a_filter_is_the_same_typed_or_set(store, column, operator, typed, value, found):
    store.conversation("odd").annotate(by="me", wrong=False)
    store.conversation("run 10").annotate(by="me", message=0, tag="fine")
    store.conversation("run 10").annotate(by="me", message=1, tag="rude")
    table = StoreTable(store)
    ask(table, "addFilter", column, operator, typed)
    assert table.filters == ((column, operator, value),)
    assert labels(table) == on_screen(table) == found
    imports, expression = ask(table, "screen")["line"].splitlines()
    names = {"store": store}
    exec(imports, names)
    assert eval(expression, names) == table.conversations


def test_a_sort_counts_within_labels_and_puts_missing_values_last(store):
    assert labels(StoreTable(store, sort="label")) == ["odd", "run 9", "run 10"]
    assert labels(StoreTable(store, sort="reward")) == ["run 10", "run 9", "odd"]
    assert labels(StoreTable(store, sort="reward", descending=True)) == ["run 9", "run 10", "odd"]
    assert labels(StoreTable(store, descending=True)) == ["odd", "run 9", "run 10"]


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ({"sort": "rewad"}, "Did you mean 'reward'"),
        ({"filters": [("rewad", "=", 0)]}, "Did you mean 'reward'"),
        ({"filters": "reward = 0"}, "a list of"),
        ({"filters": ("reward", "=", 0)}, "a list of"),
        ({"filters": [("reward", "~", 0)]}, "operator is one of"),
        ({"filters": [("reward", ">", None)]}, "needs a value"),
        ({"filters": [("reward", "=", [0])]}, "a text, a number or None"),
        ({"selected": Store().import_messages(record("Hi."))}, "another store"),
        ({"picked": ["run 9"]}, "is a Conversation"),
        ({"filter": []}, "Did you mean 'filters'"),
    ],
)
def test_a_wrong_setting_says_what_is_wrong(store, setting, why):
    with pytest.raises((ValueError, TypeError), match=why):
        StoreTable(store, **setting)


def test_forks_and_samples_stay_out_of_the_way_and_can_be_found():
    run = finished_study().sample("1", 0).origin
    store = run.conversation.store
    assert StoreTable(store).group == "studies"
    paused = support_desk(store=store).conversation("desk").send(COMPLAINT)
    paused.compare(yes=Approve(), no=Reject("A photo first."))
    table = StoreTable(store)
    assert (labels(table), on_screen(table, "branches")) == (["desk"], ["3"])
    table.search = "a photo first"
    counts = {"originals": 0, "forks": 1, "studies": 0, "all": 1}
    assert (ask(table, "screen")["page"]["counts"], table.selected) == (counts, None)
    table.group = "forks"
    assert table.selected.label == "no"
    found = StoreTable(store, group="studies", search=run.conversation.id).conversations
    assert found == [run.conversation, *run.conversation.children]


def test_the_selection_follows_the_explorer_and_turns_the_page(store):
    fork = store.conversation("odd").fork(label="mine")
    table = StoreTable(store, page_size=2)
    table.selected = fork.parent
    assert (table.page, on_screen(table)) == (1, ["odd"])
    opened = ask(table, "screen")["opened"]
    ask(table, "initialView", opened["key"])
    [end] = [row for row in ask(table, "explore", opened["key"], "tree", []) if row.label == "mine"]
    ask(table, "explorerDrawn", opened["visit"], end.id, CHOICES)
    assert table.selected == fork
    ask(table, "open", opened["key"], 0)
    ask(table, "explorerDrawn", opened["visit"], end.id, CHOICES)  # which was still on its way
    assert table.selected == fork.parent


def test_a_conversation_has_the_agent_that_was_given_or_that_the_store_knows():
    agent = refunds()
    paused = agent.run("go")
    with pytest.raises(ValueError, match="no agent"):
        StoreTable(agent.store).selected.last.resume(Approve())
    paused.fork("other", agent=refunds(store=agent.store))
    assert StoreTable(agent.store, group="forks").selected.last.resume(Approve()).text
    agent = refunds()
    agent.run("go")
    assert StoreTable(agent.store, agent=agent).selected.last.resume(Approve()).text


def test_it_keeps_up_with_another_writers_runs_annotations_and_prunes(tmp_path):
    agent = Agent(Scripted(lambda messages: "Done."), store=tmp_path / "s.db")
    table = StoreTable(Store(tmp_path / "s.db"), filters=[("messages", ">", 0)])
    first = agent.conversation("first").send("One.").conversation
    first.annotate(by="me", wrong=True)
    table._look_for_changes()
    assert (table.selected.id, on_screen(table, "me:wrong")) == ("first", ["True"])
    first.annotate(by="me", wrong=False)
    assert on_screen(table, "me:wrong") == ["False"]
    first.send("Two.")
    assert ask(table, "screen")["page"]["rows"][0]["outdated"] == ["me:wrong"]
    table.picked = table.conversations
    agent.conversation("second").send("Three.")
    first.prune()
    table._look_for_changes()
    assert (on_screen(table), table.selected.id, table.picked) == (["second"], "second", ())


def test_of_10_000_only_the_page_is_read_and_after_a_search_only_what_changed(tmp_path):
    lines = (json.dumps(record(f"Order {number}.", reward=number % 2)) for number in range(10_000))
    (tmp_path / "runs.jsonl").write_text("\n".join(lines))
    store = Store()
    imported = store.import_file(tmp_path / "runs.jsonl")
    with mock.patch.object(index, "read_row", wraps=index.read_row) as read_row:
        table = StoreTable(store)
        table._static()
        table.page = 5_000
        assert on_screen(table)[-1] == "runs:9999"
        assert read_row.call_count == 20
        table.search = "order 999"
        table.filters = [("reward", "=", 0)]
        assert labels(table) == [f"runs:{number}" for number in range(9990, 10_000, 2)]
        assert read_row.call_count == 10_000
        imported[9992].annotate(by="me", wrong=True)
        table.sort = "me:wrong"
        assert on_screen(table)[0] == "runs:9992"
        assert read_row.call_count == 10_001


def test_a_saved_page_has_every_row_and_the_conversations_that_fit(tmp_path):
    store = Store()
    for number in range(6):
        store.import_messages(record("Hi.", f"{number}" * 100_000, reward=number), f"run {number}")
    table = StoreTable(store, filters=[("reward", ">", 0)], page_size=2)
    table.selected = store.conversation("run 4")
    bare_bytes = table.to_html(tmp_path / "bare.html", max_mb=0).stat().st_size
    max_mb = (bare_bytes + 250_000) / 1e6
    path = table.to_html(tmp_path / "table.html", max_mb=max_mb)
    saved = page_data(path)
    label_of = {str(row["key"]): row["cells"][0] for row in saved["listed"]["rows"]}
    assert len(label_of) == 5
    assert [label_of[key] for key in saved["explorers"]] == ["run 4", "run 3"]
    assert path.stat().st_size <= max_mb * 1e6


def test_the_plain_forms_keep_text_as_text_and_say_what_is_listed(store):
    chat = store.import_messages(record(NASTY, **{NASTY: NASTY}), NASTY)
    chat.annotate(by=NASTY, note=NASTY)
    chat.fork(label="mine")
    assert "img" not in PlainHtml(store).tags
    assert "mine" in PlainHtml(store).text
    table = StoreTable(store, search="<img", filters=[(NASTY, "=", NASTY)], sort=NASTY)
    html = table._static().html
    assert "<img" not in html
    assert "<b>&lt;img</b>" in html
    assert "mine" in html
    assert "run 9" not in html


def test_an_empty_store_and_a_conversation_with_no_turn_have_a_table(tmp_path):
    agent = refunds()
    table = StoreTable(agent.store, sort="calls")
    assert (table.selected, on_screen(table), len(table.to_frame())) == (None, [], 0)
    assert page_data(table.to_html(tmp_path / "empty.html"))["explorers"] == {}
    agent.conversation("unused")
    table._look_for_changes()
    assert on_screen(table, "status") == ["new"]
    assert len(page_data(table.to_html(tmp_path / "new.html"))["explorers"]) == 1
