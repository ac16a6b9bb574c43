import copy
import heapq
import json
import pickle
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from values.strict import exactly, held, read_back, seeded, values

from agentnb.core.errors import FrozenError
from agentnb.core.values.packing import pack
from agentnb.core.values.patches import apply, diff
from agentnb.core.values.snapshot import freeze, hand_out, hand_out_each, unwrap

PLAIN = {"cart": {"items": [1, {"a": None}]}, "log": ["x"], "tally": Counter(a=1), "n": (1, [2])}


def view(value, **options):
    return hand_out_each(unwrap(held(value)), **options)


def vandalise(value):
    """Empty every container that allows it, at every depth."""
    if isinstance(value, dict | list | tuple):
        for item in list(value.values() if isinstance(value, dict) else value):
            vandalise(item)
    if hasattr(value, "clear"):
        with suppress(FrozenError):
            value.clear()


@seeded
@given(values)
def test_nothing_done_to_a_written_or_handed_out_value_reaches_the_held_one(value):
    expected = exactly([0, value])
    start = freeze(pack([0]))
    for kept in [freeze(pack([0, value])), apply(start, diff(start, [0, value]))]:
        vandalise(value)
        vandalise(hand_out(kept))
        assert exactly(hand_out(kept)) == expected


@pytest.mark.parametrize("plain", [{"a": 1}, [2, 1], {1, 2}])
def test_every_method_that_edits_is_refused(plain):
    arguments = [(), (0,), (1,), ("a",), ("b",), (0, 5), ({1: 1, 7: 7},), ({1, 7},)]
    refused = set()
    for name in set(dir(plain)) - {"__init__"}:
        for args in arguments:
            trial = copy.copy(plain)
            with suppress(Exception):
                getattr(trial, name)(*args)
            if trial != plain:
                with pytest.raises(FrozenError, match="Build a new one"):
                    getattr(read_back(plain), name)(*args)
                refused.add(name)
    assert {"clear", "pop"} < refused


@pytest.mark.parametrize("hand", [read_back, view, lambda value: view(value, shared=True)])
def test_frozen_values_read_like_ordinary_ones(hand):
    frozen = hand(PLAIN)
    assert [frozen == PLAIN, PLAIN == frozen, frozen != PLAIN] == [True, True, False]  # noqa: SIM300
    assert frozen == hand(PLAIN)
    assert repr(frozen) == repr(PLAIN)
    assert json.dumps(frozen) == json.dumps(PLAIN)
    assert json.dumps(frozen, indent=1) == json.dumps(PLAIN, indent=1)
    assert list(frozen.values()) == list(PLAIN.values())
    assert frozen.get("tally") == PLAIN["tally"]
    for made in [
        dict(frozen),
        {**frozen},
        frozen | {},
        {} | frozen,
        frozen.copy(),
        copy.copy(frozen),
    ]:
        assert type(made) is dict
        assert exactly(made) == exactly(PLAIN)


@pytest.mark.parametrize("hand", [read_back, view])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_deep_copy_is_ordinary_all_the_way_down(hand, clone):
    made = clone(hand({**PLAIN, "seen": {1}}))
    assert made == {**PLAIN, "seen": {1}}
    parts = [made, made["cart"], made["cart"]["items"], made["n"][1], made["seen"]]
    assert [type(part) for part in parts] == [dict, dict, list, list, set]


def test_operators_give_ordinary_containers():
    items, members = read_back([1]), read_back({1})
    assert {type(made) for made in [items + items, items * 2, items[:], items.copy()]} == {list}
    assert {type(made) for made in [members | {2}, members - {1}, members.copy()]} == {set}
    assert repr(members) == "{1}"


def test_one_reader_keeps_its_copy_and_many_readers_each_get_their_own():
    own, shared = view(PLAIN), view(PLAIN, shared=True)
    own["tally"]["a"] += 1
    shared["tally"]["a"] += 1
    assert (own["tally"]["a"], shared["tally"]["a"]) == (2, 1)


def test_heapq_does_not_reach_the_list_that_a_slot_holds():
    state = held({"queue": [2]})
    heapq.heappush(hand_out_each(state)["queue"], 1)
    assert state == {"queue": [2]}
