"""History on its way into a store: from a transcript, or from another store."""

from scenes import refunds

from agentnb import Agent, Approve, Call, Slot
from agentnb.api.internals import node_of
from agentnb.models import Scripted
from agentnb.store.calls import CallResult
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.excerpt import Excerpt
from agentnb.store.imports import ImportBuilder, imported_fields, imported_messages
from agentnb.store.log import Log
from agentnb.store.nodes import ROOT


def test_an_exported_history_carries_its_large_first_values():
    world = {"notes": "x" * 1000}
    run = Agent(Scripted(["Done."]), slots={"world": Slot(world)}).run("Go.")
    sent = Excerpt.up_to(node_of(run)).to_bytes()
    assert b"x" * 1000 in sent
    head = Log().create(beginning=Excerpt.from_bytes(sent)).head
    assert head.history == run.messages
    assert list(head.state) == ["world"]


def test_a_restarted_branch_leaves_its_forks_as_they_were():
    first = refunds().run("First.").resume(Approve())
    second = refunds().run("Second.")
    log = Log()
    branch = log.create(beginning=Excerpt.up_to(node_of(first)))
    fork = log.create(parent=branch, base=branch.head)
    log.restart(branch, ROOT, Excerpt.up_to(node_of(second)))
    assert log.head(branch).history == second.messages
    assert log.head(fork).history == first.messages


def test_the_builder_puts_results_in_call_order_and_keeps_the_order_they_came_in():
    builder = ImportBuilder()
    builder.add_user("Go.", {"line": 0})
    builder.add_reply("", [Call("a"), Call("b")], {"line": 1})
    builder.add_result(1, CallResult("error", "B failed."), {"line": 2})
    builder.add_result(0, CallResult("ok", "A ran."), {"line": 3})
    branch = Log().create(beginning=builder.finish({}, {"reward": 0}))
    end = Checkpoint(branch, branch.head)
    assert [message.text for message in end.node.history] == ["Go.", "", "A ran.", "B failed."]
    assert [(text, kept["line"]) for _, text, kept in imported_messages(end.node)] == [
        ("Go.", 0),
        ("", 1),
        ("B failed.", 2),
        ("A ran.", 3),
    ]
    assert end.status == "cancelled"
    assert imported_fields(end) == {"reward": 0}
