import copy
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack
from values.strict import NAN, exactly, held, keys, lookalikes, seeded, values

from agentnb.core.values.patches import MISSING, Patch, apply, diff
from agentnb.core.values.snapshot import Mixed, hand_out


def check(old, new):
    """Check a patch both live and as replayed from a file, and give its size."""
    before = exactly(hand_out(old))
    patch = diff(old, new)
    body = msgpack.encode(patch)
    assert exactly(hand_out(apply(old, patch))) == exactly(new)
    replayed = apply(held(hand_out(old)), msgpack.decode(body, type=Patch))
    assert exactly(hand_out(replayed)) == exactly(new)
    assert exactly(hand_out(old)) == before
    return len(body)


def edited(value, draw):
    """Build a new value from a handed-out one, as a tool or a reducer would."""
    if isinstance(value, set):
        return {*sorted(value, key=repr)[1:], draw(keys)}
    if not isinstance(value, dict | list | tuple):
        return draw(values)
    items = list(value.items() if isinstance(value, dict) else enumerate(value))
    at = draw(st.integers(0, len(items)))
    match draw(st.sampled_from(["insert", "remove", "shuffle", "slide", "descend", "descend"])):
        case "insert":
            items.insert(at, (draw(keys), draw(values)))
        case "remove":
            del items[at : at + 1]
        case "shuffle":
            items = draw(st.permutations(items))
        case "slide":
            items = [*items[at:], (draw(keys), draw(values))]
        case "descend":
            items[at : at + 1] = [(key, edited(item, draw)) for key, item in items[at : at + 1]]
    if isinstance(value, dict):
        return dict(items)
    return (tuple if isinstance(value, tuple) else list)(item for _, item in items)


@seeded
@given(values, values)
def test_a_patch_turns_any_value_into_any_other(old, new):
    check(held(old), new)
    assert exactly(hand_out(apply(MISSING, diff(MISSING, new)))) == exactly(new)


@seeded
@given(st.lists(lookalikes), st.lists(lookalikes), st.sampled_from([list, set, dict.fromkeys]))
def test_a_patch_tells_equal_values_of_different_types_apart(old, new, build):
    assert check(held(build(old)), build(new))


@seeded
@given(st.lists(values, min_size=2, max_size=4), st.data())
def test_patches_follow_a_series_of_edits(start, data):
    old = held(start)
    for _ in range(3):
        new = edited(hand_out(old), data.draw)
        assert check(old, new)
        old = apply(old, diff(old, new))


@pytest.mark.parametrize(
    ("start", "edit"),
    [
        ({1: "a"}, lambda old: {True: "a"}),
        ({Decimal("1.0"): "a"}, lambda old: {Decimal("1.00"): "a"}),
        ({(NAN,): 1, "a": 2}, lambda old: dict.fromkeys(old, 3)),
        ({"a": 1, "b": 2, NAN: 3}, lambda old: {"a": 1, "b": 2}),
        ({1, 2, 3}, lambda old: {1.0, 2, 3}),
        ({1, 2, 3, NAN}, lambda old: {1, 2, 3}),
        ([0.0], lambda old: [-0.0]),
    ],
)
def test_keys_and_members_that_equality_confuses_are_patched_exactly(start, edit):
    old = held(start)
    assert check(old, edit(hand_out(old)))


def test_an_equal_value_is_no_change():
    value = {"a": [1.5, NAN, {}, [], (), {1, "x"}, Decimal(1), bytearray(b"x")], 2.5: "y" * 50}
    assert diff(held(value), copy.deepcopy(value)) is None


ROWS = [{"id": n, "text": f"{n * 7919 % 1000:0100}"} for n in range(1000)]


@pytest.mark.parametrize(
    ("start", "edit", "limit"),
    [
        (ROWS, lambda old: [*old, {"id": -1}], 40),
        (ROWS, lambda old: [{"id": -1}, *old], 40),
        (ROWS, lambda old: [*old[1:], {"id": -1}], 40),
        (ROWS, lambda old: old[:500] + old[501:], 40),
        (ROWS, lambda old: sorted(old, key=lambda row: row["text"]), 9 * len(ROWS)),
        ([n % 3 == 0 for n in range(1000)], lambda old: [*old[1:], True], 40),
        ([bytearray(b"%d" % n) for n in range(1000)], lambda old: [*old[1:], 1], 40),
        (dict(enumerate(ROWS)), lambda old: {**old, 500: {**old[500], "id": -1}}, 40),
        (dict(enumerate(ROWS)), lambda old: {k: v for k, v in old.items() if k != 500}, 40),
        ({(n, n) for n in range(1000)}, lambda old: old - {(5, 5)} | {(0, 1)}, 60),
        ("x" * 1000, lambda old: old + "y", 40),
    ],
    ids=lambda part: type(part).__name__,
)
def test_a_change_costs_what_was_changed(start, edit, limit):
    old = held(start)
    assert check(old, edit(hand_out(old))) < limit


def test_untouched_parts_are_shared():
    old = held({"rows": ROWS[:3], "other": {"a": [1]}})
    new = copy.deepcopy(hand_out(old))
    new["rows"][1]["id"] = -1
    after = apply(old, diff(old, new))
    assert after["other"] is old["other"]
    assert after["rows"][2] is old["rows"][2]


def test_a_container_is_shared_again_once_its_last_sealed_value_is_gone():
    old = held({"a": 1, "b": 2, "c": bytearray()})
    assert type(old) is Mixed
    after = apply(old, diff(old, {"a": 1, "b": 2}))
    assert hand_out(after) is after
