"""Processes: order, joins, questions, agents as steps, failures and limits."""

import asyncio
import base64
import operator
import random
import threading
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import PATIENCE, python, refunds

from agentnb import (
    Approve,
    Ask,
    Backoff,
    Context,
    Emit,
    End,
    Event,
    Failure,
    Pause,
    Process,
    Reject,
    Reply,
    Retry,
    RunError,
    Slot,
    Store,
    TransientError,
    UnheardEvent,
    pause_on,
    step,
)
from agentnb.examples import DRAFT, review_panel
from agentnb.process.mailbox import Mailbox

SEEN = {"seen": Slot([], operator.add)}


@step(on="start")
def split(text: str) -> Emit:
    return Emit(*[Event("word", word) for word in text.split()])


@step(on="word")
def count(word: str) -> Emit:
    return Emit(Event("counted", len(word)), writes={"total": len(word)})


@step(on="counted", gather=True)
def check(lengths: list[int]) -> Emit:
    return Emit(Ask("Publish?", then="answer"), writes={"lengths": lengths})


@step(on="answer")
def publish(answer: str) -> Emit:
    return Emit(writes={"answer": answer})


def counter(**options):
    return Process(
        [split, count, check, publish], slots={"total": Slot(0, operator.add)}, **options
    )


def emitting(*signals):
    return step("start", name="begin")(lambda: Emit(*signals))


def relay(on, to, **options):
    return step(on, name=f"{on} to {to}", **options)(lambda data: Event(to, data))


def noting(on=(), **options):
    return step(on, **{"name": "note"} | options)(lambda data: Emit(writes={"seen": [data]}))


def seen(*steps, **options):
    return Process(steps, slots=SEEN, **options).run().state["seen"]


def test_a_process_fans_out_gathers_asks_and_forks():
    paused = counter().run("a bb ccc")
    assert (paused.pause.reason, paused.pause.calls[0].args) == (
        "Publish?",
        {"question": "Publish?"},
    )
    arms = paused.compare(yes=Reply("yes"), no=Reply("no"), never=Reject())
    assert arms["yes"].state == {"total": 6, "lengths": [1, 2, 3], "answer": "yes"}
    assert (arms["no"].state["answer"], arms["no"].status) == ("no", "completed")
    assert "answer" not in arms["never"].state
    frames = arms["yes"].frames
    assert list(frames.batches.calls) == [1, 3, 1, 1, 1]
    assert list(frames.events.name) == [
        "start",
        *["word"] * 3,
        *["counted"] * 3,
        "answer",
        "answer",
    ]
    assert list(frames.writes.query("slot == 'total'").after) == [1, 3, 6]
    assert frames.requests.empty
    assert split("x") == Emit(Event("word", "x"))


def test_a_superstep_runs_at_once_on_one_snapshot_and_folds_in_emission_order():
    turns = [threading.Event() for _ in range(4)]
    turns[3].set()

    @step(on="n")
    def backwards(n: int, ctx: Context):
        assert turns[n + 1].wait(PATIENCE)
        turns[n].set()
        return Emit(Event("done", n), writes={"seen": [len(ctx.state["seen"])]})

    assert seen(emitting(*[Event("n", n) for n in range(3)]), backwards, noting("done")) == [
        0,
        0,
        0,
        0,
        1,
        2,
    ]


@dataclass
class Box:
    items: list[int]


def test_every_listener_gets_its_own_copy_of_the_data():
    @step(on="box", serial=True)
    def spoil(box: Box):
        box.items.append(2)

    @step(on="box")
    def read(box):
        return Emit(writes={"seen": box.items})

    assert seen(emitting(Event("box", Box([1]))), spoil, read) == [1]


def test_a_join_pairs_events_in_order_by_name_or_as_a_tuple():
    @step(on=("a", "b"))
    def named(b, a):
        return Emit(writes={"seen": [a + b]})

    begin = emitting(Event("a", "1"), Event("late", "x"), Event("a", "2"), Event("b", "y"))
    assert seen(begin, relay("late", "b"), named, noting(("a", "b"))) == [
        "1y",
        ("1", "y"),
        "2x",
        ("2", "x"),
    ]


def test_a_half_filled_join_is_not_completed_and_says_what_it_lacks():
    run = Process([emitting(Event("a")), noting(("a", "b", "c"))]).run()
    assert (run.status, run.error) == ("blocked", "Step 'note' still waited for 'b' and 'c'.")


def test_a_gather_fires_once_though_branches_differ_in_length():
    begin = emitting(Event("far", 1), Event("end", 2), Event("near", 3))
    steps = relay("far", "near"), relay("near", "end"), noting("end", gather=True)
    assert seen(begin, *steps) == [[2, 3, 1]]


@step(on="part", gather=True, emits="sum")
def subtotal(parts):
    return Event("sum", sum(parts))


@step(on="sum", gather=True)
def total(sums):
    return Emit(writes={"seen": [sums]})


@pytest.mark.parametrize("steps", [(subtotal, total), (total, subtotal)])
def test_a_gather_waits_for_a_gather_that_feeds_it(steps):
    assert seen(emitting(Event("sum", 1), Event("part", 2), Event("part", 3)), *steps) == [[1, 5]]


def ticking_until_gathered(emits):
    @step(on="tick", emits=emits)
    def clock(ctx: Context):
        return End("stopped") if ctx.state["seen"] else Event("tick")

    steps = emitting(Event("tick"), Event("sum", 1)), clock, total
    return Process(steps, slots=SEEN, max_events=20).run()


def test_a_gather_does_not_wait_for_a_cycle_that_cannot_reach_it():
    run = ticking_until_gathered(emits="tick")
    assert (run.status, run.text, len(run.frames.batches)) == ("completed", "stopped", 3)


def test_a_limit_names_the_step_whose_missing_emits_held_a_gather_up():
    run = ticking_until_gathered(emits=None)
    assert run.status == "max_events"
    assert "The gather 'total' was still waiting" in run.error
    assert run.error.endswith("Declare emits= on 'clock'.")


def test_an_end_does_not_silently_drop_a_gather_that_missing_emits_held_up():
    def ending_at_once(emits):
        @step(on="tick", emits=emits)
        def clock():
            return End("stopped")

        steps = emitting(Event("tick"), Event("sum", 1)), clock, total
        return Process(steps, slots=SEEN).run()

    assert ending_at_once(emits=()).state["seen"] == [[1]]
    with pytest.raises(RunError, match=r"'total' was still waiting.*Declare emits= on 'clock'"):
        ending_at_once(emits=None)


def gathering(on, **options):
    return noting(on, name=f"all {on}", gather=True, **options)


@pytest.mark.parametrize(
    ("steps", "on_error", "to_declare"),
    [
        ([gathering("a"), gathering("b")], None, "'all a', 'all b'"),
        ([gathering("a", emits="x"), relay("x", "b"), gathering("b")], None, "'x to b', 'all b'"),
        ([gathering("a", emits=()), gathering("b", emits=()), noting()], "note", "'note'"),
    ],
)
def test_gathers_whose_order_is_not_known_name_the_steps_that_need_emits(
    steps, on_error, to_declare
):
    with pytest.raises(ValueError, match=f"'all a' and 'all b' .* Declare it on {to_declare}, as"):
        Process([emitting(Event("a")), *steps], on_error=on_error)


def test_gathers_that_declare_no_events_start_together_whatever_comes_before_them():
    begin = emitting(Event("far", 1), Event("b", 2))
    steps = begin, relay("far", "a"), gathering("a", emits=()), gathering("b", emits=())
    run = Process(steps, slots=SEEN).run()
    assert (run.state["seen"], list(run.frames.batches.calls)) == ([[2], [1]], [1, 1, 2])


def test_a_gather_waits_for_an_undeclared_one_at_the_end_of_a_declared_chain():
    undeclared = step("sum", name="sums", gather=True)(lambda sums: Event("last", sum(sums)))
    begin = emitting(Event("last", 1), Event("sum", 2), Event("part", 3))
    assert seen(begin, gathering("last", emits=()), undeclared, subtotal) == [[1, 5]]


def helper():
    return Event("hidden")


def test_several_questions_are_answered_one_at_a_time_and_nothing_reruns():
    ran = []

    @step(on="who")
    def ask(who):
        ran.append(who)
        return Ask(f"{who}?", then="answer", about=who)

    begin = emitting(Event("who", "a"), Event("who", "b"))
    paused = Process([begin, ask, noting("answer")], slots=SEEN).run()
    with pytest.raises(ValueError, match="asks a question"):
        paused.resume(Approve())
    half = paused.resume([Pause(), Reply("2")])
    assert [call.args["question"] for call in half.pause.calls] == ["a?"]
    assert half.resume(Reply("1")).state["seen"] == [("a", "1"), ("b", "2")]
    assert sorted(ran) == ["a", "b"]


def test_a_restart_keeps_queued_events_and_half_filled_joins(path):
    begin = emitting(Event("a", 1), Event("far", 2), Ask("?", then="b"))
    steps = begin, relay("far", "c"), noting(("a", "b", "c"))
    with Store(path) as store:
        Process(steps, slots=SEEN, store=store).conversation("x").send(None)
    paused = Process(steps, slots=SEEN, store=path).conversation("x").last
    assert paused.fork().resume(Reply("f")).state["seen"] == [(1, "f", 2)]
    assert paused.resume(Reply("o")).state["seen"] == [(1, "o", 2)]


def test_three_agents_review_and_a_person_decides_two_ways_after_a_restart(path):
    script = """
        import sys
        from agentnb.examples import DRAFT, review_panel
        review_panel(store=sys.argv[1]).conversation("ad").send(DRAFT)
    """
    with python(script, path) as first:
        assert first.wait() == 0
    paused = review_panel(store=path).conversation("ad").last
    assert paused.pause.reason == "2 of 3 object. Publish? (yes/no)"
    assert list(paused.frames.batches.calls) == [1, 3, 1, 1]
    arms = paused.compare(yes=Reply("yes"), no=Reply("no"))
    assert [run.state["published"] for run in arms.values()] == [DRAFT, None]
    assert arms.frames.requests.empty


def test_an_agents_pause_is_the_processs_and_forks_with_it():
    ran = []
    sibling = step("job", name="sibling")(lambda: ran.append("sibling"))
    clerk = refunds(ran=ran).as_step("clerk", on="job", then="said")
    paused = Process(
        [emitting(Event("job", {"order": 42})), clerk, sibling, noting("said")], slots=SEEN
    ).run()
    assert [call.name for call in paused.pause.calls] == ["refund"]
    assert paused.frames.messages.query("agent == 'clerk'").text.iloc[0] == '{"order": 42}'
    arms = paused.compare(yes=Approve(), no=Reject())
    assert arms["yes"].state["seen"] == ["done: refunded 80.0"]
    assert "refused" in arms["no"].state["seen"][0]
    assert ran == ["sibling", 80.0]


def test_a_superstep_can_be_gated_or_rewound_and_its_input_edited():
    held = counter(gate=pause_on("count")).run("a bb")
    assert held.resume([Reject(), Approve()]).state["total"] == 2
    again = counter().run("a bb").rewind(1).resume([Approve({"word": "dddd"}), Approve()])
    assert again.state["lengths"] == [4, 2]


def flaky(failing, **options):
    @step(on="n", **options)
    def work(n):
        failing["ran"].append(n)
        if n in failing["on"]:
            raise TransientError(f"no {n}")
        return Emit(Event("done", n), writes={"seen": [-n]})

    return emitting(Event("n", 1), Event("n", 2)), work, noting("done")


def test_a_failure_fails_the_run_and_retry_reruns_only_that_step():
    failing = {"ran": [], "on": {1}}
    with pytest.raises(RunError, match="no 1 In step 'work'") as failed:
        seen(*flaky(failing, retry=Backoff(1, 0)))
    assert failed.value.run.state["seen"] == [-2]
    failing["on"].clear()
    assert failed.value.run.resume(Retry()).state["seen"] == [-1, -2, 1, 2]
    assert sorted(failing["ran"]) == [1, 1, 1, 2]


def test_on_error_receives_failures_and_the_process_goes_on():
    @step()
    def handle(failure: Failure):
        return Emit(writes={"seen": [failure.step, failure.error, failure.inputs]})

    found = seen(*flaky({"ran": [], "on": {1}}), handle, on_error="handle")
    assert found == [-2, "work", "TransientError: no 1", {"n": 1}, 2]


def test_a_failure_of_the_handler_fails_the_run():
    broken = [step(on, name=name)(lambda: 1 / 0) for on, name in [("start", "a"), ((), "b")]]
    with pytest.raises(RunError, match="In step 'b'"):
        seen(*broken, on_error="b")


@pytest.mark.parametrize("limit", ["timeout", "step_timeout"])
def test_a_result_after_a_timeout_is_discarded(limit):
    release = threading.Event()
    returned = threading.Event()

    @step(on="start")
    def slow():
        release.wait(PATIENCE)
        returned.set()
        return Emit(End("late"), writes={"seen": ["late"]})

    process = Process(
        [slow, step(name="handle")(lambda: None)], slots=SEEN, on_error="handle", **{limit: 0.02}
    )
    run = process.run()
    release.set()
    assert returned.wait(PATIENCE)
    assert run.status == ("timeout" if limit == "timeout" else "completed")
    assert (run.conversation.last.state["seen"], run.frames.calls.outcome[0]) == ([], "timeout")


def test_a_steps_timeout_with_no_handler_fails_the_run():
    @step(on="start", timeout=0.01)
    async def stuck():
        await asyncio.Event().wait()

    with pytest.raises(RunError, match=r"timed out after 0\.01 s") as failed:
        seen(stuck)
    with pytest.raises(RunError, match="timed out"):
        failed.value.run.resume(Retry())


def test_an_endless_cycle_stops_at_max_events():
    run = Process([relay("start", "start")], max_events=50).run()
    assert (run.status, len(run.frames.calls)) == ("max_events", 50)


def test_an_event_that_nobody_hears_is_reported():
    with pytest.warns(UnheardEvent, match="'wrod'. Did you mean 'word'"):
        run = Process([emitting(Event("wrod", 1)), count]).run()
    assert list(run.frames.events.heard) == [True, False]


@pytest.mark.parametrize(
    ("returned", "options", "error"),
    [
        ("text", {}, "A step returns Emit"),
        (Event("start", object()), {}, "Cannot send the event 'start'"),
        (Event("other"), {"emits": "start"}, "not in the step's emits="),
    ],
)
def test_a_programmers_mistake_fails_the_run_past_any_handler(returned, options, error):
    with pytest.raises(RunError, match=error):
        seen(step("start", name="a", **options)(lambda: returned), noting(), on_error="note")


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda: step(helper), "needs its event"),
        (lambda: step(("a", "a"))(helper), "names an event twice"),
        (lambda: step("a")(lambda x, y: None), "one parameter, or one for each"),
        (lambda: Process([helper]), "is not a step"),
        (lambda: Process([split, split]), "is taken"),
        (lambda: Process([noting()]), "Nothing starts step 'note'"),
        (lambda: Process([split], on_error="splat"), "Did you mean 'split'"),
        (lambda: Emit([Event("a")]), r"Emit\(\*events\)"),
        (lambda: counter().run(object()), "Cannot send the event"),
    ],
)
def test_a_bad_definition_says_what_is_wrong(build, error):
    with pytest.raises((TypeError, ValueError), match=error):
        build()


KEY = b"sk-0123456789abc"


def test_a_key_in_an_event_is_not_stored():
    leak = step("start", name="leak")(lambda data: Event("x", {"auth": data, data: b"%b" % KEY}))
    process = Process([leak, noting("x")], slots=SEEN, env={"api_key": "sk-0123456789abc"})
    run = process.run("sk-0123456789abc")
    assert run.state["seen"] == [{"auth": "[redacted]", "[redacted]": b"[redacted]******"}]
    assert "sk-" not in repr(run.messages)


NAMES = st.sampled_from(["start", "a", "b", "c"])
GRAPHS = st.lists(
    st.tuples(
        st.lists(NAMES, min_size=1, max_size=2, unique=True),
        st.booleans(),
        st.lists(NAMES, max_size=3),
        st.booleans(),
    ),
    min_size=1,
    max_size=5,
)


def random_process(graph, seed, **options):
    dice = random.Random(seed)
    has_several_gathers = sum(gather for _, gather, _, _ in graph) > 1

    def made(number, on, gather, emits, is_declared):
        async def work(data, ctx: Context):
            await asyncio.sleep(dice.random() / 1000)
            mark = hash((number, repr(data), len(ctx.state["seen"]))) % 1000
            return Emit(*[Event(name, mark) for name in emits], writes={"seen": [mark]})

        declared = list(set(emits)) if is_declared or has_several_gathers else None
        return step(on, gather=gather, name=str(number), emits=declared)(work)

    steps = [
        made(n, *spec) for n, spec in enumerate([(["start"], False, ["a", "b"], True), *graph])
    ]
    return Process(steps, slots=SEEN, max_events=40, **options)


def outcome(run):
    return run.status, run.state, run.frames.events[["round", "step", "name", "data"]].to_csv()


@pytest.mark.filterwarnings("ignore::agentnb.UnheardEvent")
@settings(max_examples=40)
@given(GRAPHS, st.integers(0, 99))
def test_any_graph_ends_the_same_whatever_the_delays_and_wherever_it_is_reopened(
    tmp_path_factory, graph, seed
):
    expected = outcome(random_process(graph, seed).run())
    assert outcome(random_process(graph, seed + 1).run()) == expected
    path = tmp_path_factory.mktemp("process") / "run.db"
    run = None
    while run is None or run.pause:  # it stops at every barrier
        with Store(path) as store:
            conversation = random_process(
                graph, seed + 2, store=store, gate=pause_on()
            ).conversation("x")
            run = conversation.last.resume(Approve()) if run else conversation.send(None)
    assert outcome(run) == expected


@given(GRAPHS)
def test_any_graph_is_drawn_with_every_step_and_names_stay_text(graph):
    process = random_process(graph, 0)
    odd = step("<b>", name="<i>&", emits="start")(helper)
    page = Process([*process.steps, odd])._repr_html_()
    picture = ElementTree.fromstring(base64.b64decode(page.split("base64,")[1].split('"')[0]))
    assert {"<b>", "<i>&", *(each.name for each in process.steps)} <= set(picture.itertext())


def test_a_resume_does_not_read_the_earlier_events_again(monkeypatch):
    read = []
    deliver = Mailbox._deliver
    monkeypatch.setattr(Mailbox, "_deliver", lambda *args: read.append(deliver(*args)))
    run = Process([step("start", name="ask")(lambda: Ask("?", then="start"))]).run()
    for _ in range(50):
        run = run.resume(Reply("again"))
    assert len(read) == 1 + 101  # the start, and each barrier


def test_a_retry_that_undoes_a_barrier_does_not_deliver_its_events_twice():
    begin = emitting(Event("a", 1), Event("gone"), Ask("?", then="b"))
    steps = [begin, noting("a")]
    paused = Process([*steps, noting("gone", name="gone"), noting("b", name="b")], slots=SEEN).run()
    fork = paused.fork(agent=Process([*steps, noting("b", name="b")], slots=SEEN))
    with pytest.raises(RunError, match="UnheardEvent") as failed:  # a warning is an error here
        fork.resume(Reply("x"))
    with pytest.warns(UnheardEvent, match="'gone'"):
        assert failed.value.run.resume(Retry()).state["seen"] == [1, "x"]


def test_a_second_run_has_none_of_the_events_of_one_left_paused():
    begin = step("start", name="begin")(lambda n: Emit(Event("a", n), Ask("?", then="b")))
    conversation = Process([begin, noting(("a", "b"))], slots=SEEN).conversation()
    conversation.send(1)
    run = conversation.send(2).resume(Reply("x"))
    assert (run.status, run.state["seen"]) == ("completed", [(2, "x")])


@pytest.mark.parametrize("others", [[], [step("word", name="count")(lambda renamed: None)]])
def test_a_fork_whose_steps_cannot_take_the_waiting_superstep_fails(others):
    held = counter(gate=pause_on("count")).run("a bb")
    with pytest.raises(RunError, match="step 'count' must keep its name"):
        held.fork(agent=Process([split, *others])).resume(Approve())


def test_a_fork_reports_a_queued_event_that_its_steps_do_not_hear():
    fork = counter().run("a bb").fork(agent=Process([check]))
    with pytest.warns(UnheardEvent) as caught:
        fork.resume(Reply("yes"))
    assert ["'answer'" in str(each.message) for each in caught] == [True]


def test_a_join_renamed_in_a_fork_takes_only_what_was_still_half_joined():
    begin = emitting(Event("a", 1), Event("b", 2), Event("a", 3), Event("later"))
    steps = begin, step("later", name="ask")(lambda: Ask("?", then="b"))
    paused = Process([*steps, noting(("a", "b"))], slots=SEEN).run()
    renamed = Process([*steps, noting(("a", "b"), name="new")], slots=SEEN)
    assert paused.fork(agent=renamed).resume(Reply("x")).state["seen"] == [(1, 2), (3, "x")]


def test_a_run_that_no_step_starts_is_reported():
    with pytest.warns(UnheardEvent, match="'start'"):
        Process([count]).run()


def test_a_handler_that_feeds_a_gather_does_not_upset_the_order_of_gathers():
    fallback = step(name="fallback", emits="part")(lambda: Event("part", 0))
    begin = emitting(Event("sum", 1), Event("part", 2))
    assert seen(begin, total, subtotal, fallback, on_error=fallback) == [[1, 2]]


def test_a_parameter_named_after_an_event_gets_it_whatever_the_others_are_called():
    join = step(("a", "b"), name="join")(lambda b, other: Emit(writes={"seen": [b, other]}))
    assert seen(emitting(Event("a", "A"), Event("b", "B")), join) == ["B", "A"]
