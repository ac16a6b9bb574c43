"""The script of the clicks does them again, in a new kernel that has run the notebook's cells."""

import re
import threading

import pytest
from random_clicks import Kernel, RandomUser, contents
from scenes import PATIENCE, refunds
from views import APPROVE, REJECT

from agentnb import Approve, Reject
from agentnb.store import catalogue
from agentnb.widgets import click_script
from agentnb.widgets.explorer import script

RANDOM_ID = re.compile("[0-9a-f]{12}")

# It imports none of the decisions. Each agent signs its replies, so the wrong one shows.
SHOP = """
import operator
import agentnb as nb
from agentnb.models import Scripted, call

def stock(item: str):
    if item == "cups":
        raise ConnectionError("No route.")
    return "3 in stock."

def order(item: str, count: float, ctx: nb.Context):
    if item == "jam" and ctx.attempt == 1:
        raise nb.EnvError("The key has expired.")
    return nb.Result("Ordered.", {"ordered": count})

def make(name, store):
    def clerk(messages):
        if "Fail." in messages[-1].text:
            raise RuntimeError("The model is down.")
        if messages[-1].role == "user":
            return [call("stock", item="cups"), call("order", item=name, count=1)]
        if len(messages) < 5:
            return [call("order", item="tea", count=2), call("order", item="jam", count=3)]
        return f"{name}: {messages[-1].text}"
    slots = {"ordered": nb.Slot(0, operator.add)}
    gate = nb.pause_on("order")
    return nb.Agent(Scripted(clerk), [stock, order], slots=slots, gate=gate, store=store)

store = nb.Store(PATH)
agent = make("first", store)
other = make("other", None)
paused = agent.run("Tea?")
agent.run("No variable holds this one.").resume(nb.Approve()).fork().resume(nb.Approve())
arms = paused.compare(agent=make("unnamed", None), yes=nb.Approve(), no=nb.Reject("Fail."))
imported = store.import_messages(arms["yes"].conversation.to_messages()[:4], label="log")
"""
VIEWS = [
    ("paused", None),
    ("paused", "other"),
    ("arms", None),
    ("store", "agent"),
    ("store", "other"),
    ("imported", "other"),
]
# A study's samples, a process, and a sub-agent whose runs are held only in a list.
ELSEWHERE = """
@nb.step(on="start")
def buy(item: str):
    return nb.Event("bought", item)
@nb.step(on="bought")
def check(item: str):
    return nb.Emit(nb.Ask("Well?", "said", about=item))
@nb.step(on="said")
def hear(answer): ...
process = nb.Process([buy, check, hear], gate=nb.pause_on("buy"), store=store)
process.run("tea")
desk = agent.as_tool("desk", "")
manager = nb.Agent(Scripted([call("desk", task="Tea?"), "Done."]), [desk, stock], store=store)
delegated = [manager.run("Go.")]
del manager
study = nb.Study(
    agent, tasks=["Tea?"], arms={"yes": nb.Approve(), "no": nb.Reject()}, repeats=2,
    score=lambda run: run.state["ordered"],
).run(progress=False)
"""
VIEWS_ELSEWHERE = [
    ("store.conversations[6].last", "process"),
    ("delegated[0]", None),
    ("study.sample('0', 1)", None),
    ("study.sample('0', 0)['no']", None),
]
EVERY_ACTION = {"decide", "halt", "retry", "proceed", "fork", "resume", "preview", "resample"}
EVERY_ACTION |= {"at", "edit", "resample a message", "try again", "rewind", "annotate"}


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch):
    """Forget what a kernel forgets when it is restarted."""

    def restart():
        monkeypatch.setattr(script, "_steps", [])
        monkeypatch.setattr(catalogue, "_first_keys", {})

    restart()
    return restart


def shop_cells(path=None):
    return SHOP.replace("PATH", repr(path and str(path)))


def decide(ask, id, card=APPROVE, on="fork"):
    cards = ask("pause", id)["calls"]
    form = {"receipts": [each["receipt"] for each in cards], "calls": [card] * len(cards)}
    ask("decide", id, form, "", on)
    return ask("clicks")[-1]


def first_pause(ask):
    return next(row.id for row in ask("tree") if row.status == "paused")


def test_random_clicks_replay_to_the_same_store(tmp_path, new_kernel):
    done = set()
    for seed in range(12):
        cells = shop_cells(tmp_path / f"{seed}.db" if seed % 3 == 0 else None)
        shown = VIEWS
        if seed % 3 == 1:
            cells += ELSEWHERE
            shown = VIEWS_ELSEWHERE
        user = RandomUser(seed)
        with Kernel(cells) as kernel:
            views = [kernel.view(*view) for view in shown]
            for _ in range(25):
                user.click(user.random.choice(views))
            store = kernel.variables["store"]
            text = click_script(store)
        clicked = contents(store)
        new_kernel()
        replay = Kernel(cells)
        replay.run(text)
        assert not RANDOM_ID.search(text), text
        assert contents(replay.variables["store"], len(clicked) if store.path else 0) == clicked
        done |= user.done
    assert done == EVERY_ACTION


def test_a_script_reads_as_one_would_write_it():
    with Kernel(shop_cells()) as kernel:
        ask = kernel.view("paused")
        click = decide(ask, first_pause(ask))
        decide(ask, click.id, REJECT | {"text": "Fail."}, on="resume")
        assert click.line == "from agentnb import Approve\npaused.resume(Approve(), fork='approve')"
        assert ask("script") == (
            "from agentnb import Approve, Reject, RunError\n\n"
            "run_1 = paused.resume(Approve(), fork='approve')\n"
            "try:\n"
            "    run_2 = run_1.resume(Reject('Fail.'))\n"
            "except RunError as error_1:\n"
            "    run_2 = error_1.run\n"
        )


def test_a_variable_that_a_later_cell_rebinds_or_fills_from_a_click_is_not_used():
    with Kernel(shop_cells()) as kernel:
        ask = kernel.view("paused")
        click = decide(ask, first_pause(ask))
        kernel.run("mine = paused.conversation.children[-1].last")
        decide(ask, click.id)
        later_cell = "del arms; paused = agent.run('Another.')"
        kernel.run(later_cell)
        text = ask("script")
    replay = Kernel(shop_cells() + later_cell)
    replay.run(text)
    assert "mine" not in text
    assert contents(replay.variables["run_2"].conversation.store)[-2:] == [
        each | {"parent": parent}
        for each, parent in zip(contents(kernel.variables["store"])[-3:-1], [0, 7], strict=True)
    ]


def test_what_a_file_held_before_this_kernel_is_found_by_its_id(tmp_path, new_kernel):
    id = refunds(store=tmp_path / "s.db").run("go").conversation.id
    new_kernel()
    cells = f"from scenes import refunds; agent = refunds(store={str(tmp_path / 's.db')!r})"
    with Kernel(cells) as kernel:
        ask = kernel.view("agent.store", "agent")
        decide(ask, first_pause(ask))
        assert f"chat_1 = agent.conversation({id!r})" in ask("script")


def test_a_line_with_nothing_to_start_from_says_so_and_forks_nothing():
    paused = refunds().run("go")
    with Kernel("run = agent = 'Something else.'") as kernel:
        kernel.variables["_hidden"] = paused
        ask = kernel.view("_hidden")
        line = decide(ask, first_pause(ask)).line
    assert "# No variable leads to unnamed_conversation." in line
    with pytest.raises(NameError):
        kernel.run(line)


def test_a_stopped_click_is_left_out_with_those_that_go_on_from_it():
    cells = """
import agentnb as nb
from scenes import batches, call
def halt_me():
    paused.conversation.children[-1].stop()
paused = nb.Agent(batches(call("halt_me")), [halt_me], gate=nb.pause_on()).run("go")
"""
    with Kernel(cells) as kernel:
        ask = kernel.view("paused")
        stopped = decide(ask, first_pause(ask))
        ask("forkAtMessage", stopped.id, 0, {"text": "Again.", "calls": []})
        decide(ask, first_pause(ask), REJECT)
        text = ask("script")
    replay = Kernel(cells)
    replay.run(text)
    assert (stopped.status, text.count("# Left out")) == ("cancelled", 2)
    assert [each.label for each in replay.variables["paused"].conversation.children] == ["reject"]


def test_a_decision_that_does_not_fit_forks_nothing():
    paused = refunds().run("go")
    with pytest.raises(ValueError, match="amount"):
        paused.resume(Approve({"order": 42, "amount": "all"}), fork="edit")
    with pytest.raises(ValueError, match="has no agent"):
        paused.conversation.store.conversations[0].last.resume(Reject(), fork="no")
    assert paused.conversation.children == []
    assert paused.resume(Approve(), fork="yes").conversation.label == "yes"
    assert paused.conversation.last == paused


TILL = """
import agentnb as nb
@nb.step(on="start")
def ask():
    return nb.Emit(*[nb.Ask("Well?", "said", about={"order": n}) for n in range(3)])
@nb.step(on="said")
def hear(answer): ...
@nb.step(on="close")
def close():
    return nb.End("Closed.")
till = nb.Process([ask, hear, close])
handle = till.start(auto_complete=False)
paused = handle.wait()
"""


@pytest.mark.parametrize("last_cell", ["", "del handle"])
def test_answering_a_process_that_waits_for_events_does_not_end_it(last_cell):
    is_idle = threading.Event()
    with Kernel(TILL) as kernel:
        handle = kernel.variables["handle"]
        kernel.run(last_cell)
        requests = kernel.requests("paused", lambda: handle.status == "idle" and is_idle.set())
        id = first_pause(lambda name: requests[name]())
        cards = requests["pause"](id)["calls"]
        assert [card["subject"] for card in cards] == [f"{{'order': {n}}}" for n in range(3)]
        replies = [{"decision": "reply", "text": "Yes."}] * 3
        form = {"receipts": [card["receipt"] for card in cards], "calls": replies}
        requests["decide"](id, form, "", "resume")
        assert is_idle.wait(PATIENCE)
        text = requests["script"]()
    replay = Kernel(TILL)
    replay.run(text)
    for each in handle, replay.variables["handle"]:
        assert each.send("close")
        assert each.wait().text == "Closed."
