"""The fold lab and its Python twin."""

import operator
from decimal import Decimal
from math import factorial

import nh3
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentnb import FrozenError, Slot, WriteConflict, fold
from agentnb.analysis.orders import completion_orders
from agentnb.widgets import FoldLab

ADD = {"n": Slot(0, operator.add)}


def run_line(lab):
    names = {"fold": fold, "Slot": Slot, "operator": operator, "lab": lab}
    return eval(lab._picture().python, names)


def test_shared_state_loses_updates_and_the_fold_does_not():
    frame = completion_orders({"n": 1}, [{"n": 10}, {"n": 200}], ADD)
    assert list(frame.columns) == ["mode", "order", "lost", "state.n"]
    assert frame.to_numpy().tolist() == [
        ["shared", "AB", "A", 201],
        ["shared", "BA", "B", 11],
        ["fold", "AB", "", 211],
        ["fold", "BA", "", 211],
    ]


@pytest.mark.filterwarnings("ignore::agentnb.WriteConflict")
@given(
    writes=st.lists(st.dictionaries(st.sampled_from("xy"), st.integers()), min_size=1, max_size=4),
    reducer=st.sampled_from(["add", "max", "join", "none"]),
    data=st.data(),
)
def test_every_order_folds_alike_and_the_line_of_python_gives_the_result(writes, reducer, data):
    writes[0] = {"x": 7, **writes[0]}
    calls = "ABCD"[: len(writes)]
    failing = "".join(data.draw(st.sets(st.sampled_from(calls))))
    lab = FoldLab({"x": 1, "y": 2}, writes, slot="x", reducer=reducer, failing=failing)
    kept = [each for call, each in zip(calls, writes, strict=True) if call not in failing]
    expected = fold({"x": 1, "y": 2}, kept, lab.slots)
    folded = lab.completion_orders().query("mode == 'fold'")
    assert list(folded["state.x"]) == [expected["x"]] * factorial(len(calls))
    lab.order = "".join(data.draw(st.permutations(calls)))
    assert lab.result == run_line(lab) == expected
    lab.mode = "shared"
    assert lab.result == run_line(lab)


def test_calls_may_be_functions_of_a_snapshot_that_they_cannot_edit():
    calls = [lambda state: {"n": state["n"]}, lambda state: {"n": state["n"] * 10}]
    assert list(completion_orders({"n": 2}, calls, ADD)["state.n"]) == [22, 4, 24, 24]
    with pytest.raises(FrozenError):
        completion_orders({"log": []}, [lambda state: state["log"].append(1)])


def test_a_conflict_is_shown_and_not_warned_of():
    lab = FoldLab(reducer="none")  # the suite turns a WriteConflict into an error
    assert lab._picture().conflict
    assert set(lab.completion_orders().query("mode == 'fold'")["lost"]) == {"AB"}
    with pytest.warns(WriteConflict):
        assert run_line(lab) == {"cost": 30}


@pytest.mark.parametrize(
    ("writes", "message"),
    [([{"n": 1}] * 7, "Got 7 calls.*1 to 6"), ([], "Got 0 calls"), ({"n": 1}, "dict of writes")],
)
def test_a_batch_that_cannot_be_shown_is_refused(writes, message):
    for make in (completion_orders, FoldLab):
        with pytest.raises((ValueError, TypeError), match=message):
            make({}, writes)


@pytest.mark.parametrize(
    ("name", "value"), [("order", "AAB"), ("failing", "Z"), ("reducer", "own"), ("slot", "n")]
)
def test_a_bad_setting_is_refused_and_changes_nothing(name, value):
    lab = FoldLab()
    with pytest.raises(ValueError, match=name):
        setattr(lab, name, value)
    assert repr(lab) == repr(FoldLab())


def test_the_strip_tells_apart_answers_that_are_cut_to_the_same_text():
    lab = FoldLab({"log": [0] * 20}, [{"log": [1]}, {"log": [2]}], reducer="add")
    strip = lab._picture().strip
    assert [cell.answer for cell in strip["shared"] + strip["fold"]] == [1, 2, 0]


def test_settings_can_be_observed():
    lab, seen = FoldLab(), []
    lab.observe(lambda change: seen.append((change.new, lab.result["cost"])), ["failing", "mode"])
    lab.failing = "CB"
    lab.mode = "shared"
    assert seen == [("BC", 350), ("shared", 350)]


def test_each_slot_starts_with_the_reducer_that_it_was_given():
    slots = {"n": Slot(Decimal(2), lambda old, new: old * new), "log": Slot([], operator.add)}
    lab = FoldLab({}, [{"n": 3, "log": ["a"]}, {"n": 4, "log": ["b"]}], slots)
    assert lab.reducer == "own"
    assert run_line(lab) == lab.result == {"n": 24, "log": ["a", "b"]}
    lab.slot = "log"
    assert lab.reducer == "add"


def test_a_reducer_that_raises_is_shown():
    lab = FoldLab({"n": 1}, [{"n": "text"}], reducer="add")
    assert all("TypeError" in form for form in lab._static())


def test_a_reducer_that_raises_in_one_mode_names_the_call_and_leaves_the_other_mode():
    def withdraw(balance, amount):
        if amount > balance:
            raise ValueError("Overdrawn.")
        return balance - amount

    lab = FoldLab({}, [{"n": 60}, {"n": 70}, {"n": 1}], {"n": Slot(100, withdraw)})
    picture = lab._picture()
    assert [lane.error for lane in picture.lanes] == ["", "ValueError: Overdrawn.", ""]
    assert picture.result == "100"
    with pytest.raises(ValueError, match="on the write of call 1"):
        _ = lab.result
    lab.mode = "shared"
    assert lab.result == run_line(lab) == {"n": 40}
    raised = lab.completion_orders().groupby("mode")["raised"].agg(set)
    assert raised.to_dict() == {"fold": {"B"}, "shared": {""}}

    lab = FoldLab({}, [{"n": -50}, {"n": 120}], {"n": Slot(100, withdraw)}, mode="shared")
    assert [bool(lane.error) for lane in lab._picture().lanes] == [False, True]
    assert lab.result == run_line(lab) == {"n": 150}
    lab.mode = "fold"
    assert lab.result == {"n": 30}


def test_an_update_is_lost_only_if_the_answer_lacks_it():
    frame = FoldLab(reducer="max").completion_orders().query("mode == 'shared'")
    lost_by_last_call = dict(zip(frame.order.str[-1], frame.lost, strict=True))
    assert lost_by_last_call == {"A": "", "B": "A", "C": "AB"}


def test_the_static_forms_tell_the_lesson_and_show_text_as_text():
    text, page = FoldLab(mode="shared")._static()
    for form in (text, nh3.clean(page)):
        assert "50 + 120 → 170 (overwritten)" in form
        assert "500 in 6 orders" in form
    _, page = FoldLab({}, {"<img src=x>": {"<img>": "<img>"}})._static()
    assert "<img" not in page
    assert "&lt;img src=x&gt;" in page
