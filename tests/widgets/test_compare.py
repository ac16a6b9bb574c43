"""What Compare says of some branches, as the kernel sends it."""

import time

from agentnb import Agent, Approve, Reject, Result, Slot, pause_on
from agentnb.analysis.subject import subject_of
from agentnb.examples import COMPLAINT, support_desk
from agentnb.models import Scripted, call
from agentnb.widgets import Compare
from agentnb.widgets.explorer.reader import Reader


def compared(shown, position=0):
    reader = Reader(subject_of(shown))
    ids = reader.setup([])["picked"] or reader.group(reader.register(reader.initial_selection()))
    return reader.compare(ids, position)


def call_rows(found):
    rows = [row for row in found["rows"] if row["title"] == "call"]
    return [[cell and cell["text"] for cell in row["cells"]] for row in rows]


def bash(command: str):
    return "ok"


def sessions(*scripts):
    """A run for each list of commands, all in one store."""
    agent = Agent(Scripted([]), [bash])
    models = [
        Scripted([*(call("bash", command=each) for each in script), "."]) for script in scripts
    ]
    return [agent.replace(model=model).run("go") for model in models]


def test_a_resumed_arm_is_followed_but_a_given_run_stays_as_it_was():
    script = Scripted([call("bash", command="a"), call("bash", command="b"), "Done."])
    arms = Agent(script, [bash], gate=pause_on()).run("go").compare(yes=Approve(), no=Reject())
    view = Compare(arms)
    arms["yes"].resume(Approve())
    found = [(arm["label"], arm["status"]) for arm in compared(arms)["arms"]]
    assert found == [("yes", "completed"), ("no", "paused")]
    assert "yes: completed" in view._static().text
    given = compared([arms["yes"], arms["no"]])["arms"]
    assert [(arm["status"], arm["wasResumed"]) for arm in given] == [
        ("paused", True),
        ("paused", False),
    ]


def test_every_arm_is_on_some_page():
    arms = support_desk().run(COMPLAINT).compare({f"a{n}": Reject(str(n)) for n in range(13)})
    pages = [compared(arms, position) for position in (0, 12)]
    assert [(page["offset"], len(page["arms"]), page["total"]) for page in pages] == [
        (0, 12, 13),
        (11, 2, 13),
    ]


def test_a_sub_agents_state_is_compared_and_its_bar_starts_at_the_fork():
    def pay():
        return Result("paid", {"paid": True})

    def think():
        time.sleep(0.05)

    script = Scripted([call("think"), call("pay"), "Done."])
    child = Agent(script, [think, pay], slots={"paid": Slot(False)}, gate=pause_on("pay"))
    manager = Agent(Scripted([call("desk", task="go"), "Done."]), [child.as_tool("desk", "")])
    arms = manager.run("go").compare(yes=Approve(), no=Reject())
    found = compared(arms)
    assert found["state"] == [["desk/paid", "True", "False"]]
    assert "desk/paid: False → True" in repr(arms)
    for arm, bar in zip(found["arms"], found["rows"][-1]["cells"], strict=True):
        assert 0 <= bar["start"] <= bar["start"] + bar["seconds"] <= arm["seconds"] + 1e-6


def test_an_edit_in_the_middle_of_a_long_argument_is_shown():
    def write(text: str):
        return Result(text, {"text": text})

    old, new = (f"{'before ' * 200}{word}{' after' * 200}" for word in ("KEEP", "DROP"))
    paused = Agent(Scripted([call("write", text=old), "Done."]), [write], gate=pause_on()).run("go")
    arms = paused.compare(same=Approve(), edited=Approve({"text": new}))
    found = compared(arms)
    decisions, calls = (row["cells"] for row in found["rows"])
    [[_, *values]] = found["state"]
    for kept, dropped in [cell["text"] for cell in calls], [c["result"] for c in calls], values:
        assert ("KEEP" in kept, "DROP" in dropped, len(kept) < 200) == (True, True, True)
    assert "DROP" in decisions[1]["text"]
    assert "DROP" in repr(arms)


def test_a_call_lines_up_with_its_twin_before_any_other_call_to_its_tool():
    ls, status = "bash(command='ls')", "bash(command='git status')"
    assert call_rows(compared(sessions(["ls"], ["git status", "ls"]))) == [[None, status], [ls, ls]]
    three = sessions(["git status"], ["ls"], ["pwd", "ls"])
    assert call_rows(compared(three))[-1] == [status, ls, ls]

    swapped = compared(sessions(["ls", "pwd"], ["pwd", "ls"]))
    assert all(row["hasTwin"] for row in swapped["rows"])
