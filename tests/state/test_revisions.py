"""A change to a DataFrame, an array or an object is stored as about that change."""

from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import msgpack
from scenes import batches
from strict import NAN, held, seeded

from agentnb import Agent, Approve, Context, Result, Slot, Store, WriteConflict, pause_on
from agentnb.engine.replay.kept_drafts import still_fits
from agentnb.models import call
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.values.copies import hand_out
from agentnb.records.values.held import Sealed, repack
from agentnb.records.values.packing import pack, to_bytes
from agentnb.state.diffing import diff
from agentnb.state.masking import mask_writes
from agentnb.state.patches import Editor, Patch, apply
from agentnb.state.revising import _Outcome, _revise
from agentnb.state.revisions import Part, Reviser

ROWS = 20_000
SCALARS = [0, 0.0, -0.0, False, 1, 1.0, True, NAN, None, "a", b"a"]


def random_tree(random, depth=0):
    length = random.choice([0, 1, 3, 20, 70] if depth < 2 else [0, 2])
    match random.choice(["scalar", "text", "bytes", "list", "dict"] if depth < 3 else ["scalar"]):
        case "text":
            return "".join(random.choices("abé", k=10 * length))
        case "bytes":
            return bytes(random.choices([0, 0, 1, 255], k=50 * length))
        case "list":
            return [random_tree(random, depth + 1) for _ in range(length)]
        case "dict":
            return {f"k{n}": random_tree(random, depth + 1) for n in range(length)}
    return random.choice(SCALARS)


def edited(random, tree):
    """A tree with one more edit somewhere. The given one stays as it is."""
    if type(tree) is dict:
        keys = edited_sequence(random, list(tree), [f"k{random.randrange(99)}"])
        keys = random.choice([keys, list(tree)])
        items = {key: tree.get(key) for key in keys}
        return items | {key: edited(random, items[key]) for key in keys[-1:]}
    if type(tree) is list:
        if not tree or random.random() < 0.4:
            return edited_sequence(random, tree, [random_tree(random, 2)])
        index = random.randrange(len(tree))
        return [*tree[:index], edited(random, tree[index]), *tree[index + 1 :]]
    if type(tree) in (str, bytes):
        return edited_sequence(random, tree, "new" if type(tree) is str else b"new")
    return random_tree(random, 2)


def edited_sequence(random, items, new):
    at = random.randint(0, len(items))
    inserted = items[:at] + new + items[at:]
    removed = items[:at] + items[at + 1 :]
    replaced = items[:at] + new + items[at + len(new) :]
    return random.choice([inserted, removed, replaced, items + new, items[at // 4 :] + new])


@pytest.mark.parametrize("seed", range(150))
def test_revisions_follow_a_series_of_edits_one_by_one_and_in_place(seed):
    random = Random(seed)
    first = old = ["tag", random_tree(random), random_tree(random)]
    first_bytes = to_bytes(first)
    in_place = Reviser(first)
    for _ in range(8):
        new = old[1:]
        for _ in range(random.randint(1, 4)):
            new = edited(random, new)
        new = ["tag", *new]
        revision = _revise(old, new, 0)
        assert (revision is _Outcome.SAME) == (to_bytes(old) == to_bytes(new))
        if revision is not _Outcome.SAME:
            revision = msgpack.decode(to_bytes(revision), type=Part)
            revision_bytes = to_bytes(revision)
            alone = Reviser(old)
            alone.apply(revision)
            in_place.apply(revision)
            assert to_bytes(alone.result()) == to_bytes(new)
            assert to_bytes(revision) == revision_bytes
        old = new
    assert to_bytes(in_place.result()) == to_bytes(old)
    assert to_bytes(first) == first_bytes


def patch_size(old, new, classes=None):
    """Check the patch between two values as it is read from a file, and give its size."""
    classes = classes or {}
    before = held(old, classes)
    body = to_bytes(diff(before, new, classes))
    after = apply(before, msgpack.decode(body, type=Patch))
    assert to_bytes(repack(after)) == to_bytes(pack(new, classes))
    assert to_bytes(repack(before)) == to_bytes(pack(old, classes))
    return len(body)


@seeded
@given(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3), st.sampled_from("?hd"), st.data())
def test_any_columns_of_an_array_can_be_replaced(width, start, n_new, dtype, data):
    numbers = np.random.default_rng(0).integers(0, 3, (40, 8)).astype(dtype)
    old = numbers[:, :width]
    stop = data.draw(st.integers(start, 5))
    assert patch_size(old, np.hstack([old[:, :start], numbers[:, 5 : 5 + n_new], old[:, stop:]]))


def numbers():
    return np.random.default_rng(0).random((ROWS, 4))


def table():
    return pd.DataFrame(numbers(), columns=list("abcd")).assign(
        name=[f"name {row}" for row in range(ROWS)],
        kind=pd.Categorical(["x", "y"] * (ROWS // 2)),
        count=pd.array(range(ROWS), "Int64"),
        at=pd.date_range("2024-01-01", periods=ROWS, freq="min", tz="UTC"),
    )


def with_cells(frame, rows, column, value):
    frame.loc[rows, column] = value
    return frame


def with_items(array, where, value):
    array[where] = value
    return array


COLUMN = 8 * ROWS
CHANGES = {
    "number": (table, lambda old: with_cells(old, 777, "b", 0.5), 0),
    "text": (table, lambda old: with_cells(old, 777, "name", "Ada"), 0),
    "missing": (table, lambda old: with_cells(old, 777, "count", pd.NA), 0),
    "far apart": (table, lambda old: with_cells(old, [1, 9000, ROWS - 1], "a", 0.5), 0),
    "last row": (table, lambda old: pd.concat([old, old[:1]], ignore_index=True), 0),
    "first row": (table, lambda old: pd.concat([old[-1:], old], ignore_index=True), 0),
    "row gone": (table, lambda old: old.drop(500).reset_index(drop=True), 0),
    "window": (
        lambda: table().drop(columns=["kind", "count"]),
        lambda old: pd.concat([old[1:], old[:1]], ignore_index=True),
        0,
    ),
    "column": (table, lambda old: old.assign(e=old.a + 1), COLUMN),
    "column gone": (table, lambda old: old.drop(columns="b"), 0),
    "renamed": (table, lambda old: old.rename(columns={"b": "B"}), 0),
    "series": (lambda: table().a, lambda old: with_items(old, 5, 0.5), 0),
    "array item": (numbers, lambda old: with_items(old, (777, 2), 0.5), 0),
    "array row": (numbers, lambda old: np.vstack([old, old[0]]), 0),
    "array column": (numbers, lambda old: np.column_stack([old, old[:, 0] + 1]), COLUMN),
    "array column set": (numbers, lambda old: with_items(old, np.s_[:, 1], 0.5), COLUMN),
    "deque": (lambda: deque(range(ROWS), ROWS), lambda old: old + deque([-1]), 0),
    "counter": (lambda: Counter(map(str, range(ROWS))), lambda old: old + Counter("7x"), 0),
    "ordered": (lambda: OrderedDict.fromkeys(range(ROWS)), lambda old: old | {-1: 1}, 0),
    "in a dict": (lambda: {"t": table()}, lambda old: {"t": with_cells(old["t"], 7, "a", 0)}, 0),
    "in a list": (lambda: [1, numbers()], lambda old: [1, with_items(old[1], 7, 0)], 0),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_to_a_large_value_is_stored_as_about_that_change(name):
    make, change, added_bytes = CHANGES[name]
    assert patch_size(make(), change(make())) < added_bytes + 800


def test_an_object_that_grows_is_stored_as_what_it_gains():
    @dataclass
    class Notes:
        lines: list
        text: str

    old = Notes(list(range(ROWS)), "word " * ROWS)
    new = Notes([*old.lines, 1], old.text + "more")
    assert patch_size(old, new, {"Notes": Notes}) < 100


def test_similar_arrays_that_swap_places_are_not_stored_again():
    one = numbers()
    other = with_items(numbers(), np.s_[:1000], 0)
    assert patch_size([one, other], [other, one]) < 100


def test_a_series_of_revisions_copies_a_column_once_and_shares_the_others():
    first = old = held(table())
    editor = Editor(first)
    for row in range(5):
        patch = diff(old, with_cells(hand_out(old), row, "a", -1.0))
        old = apply(old, patch)
        editor.apply(patch)
    assert editor._cost.widest < 1.1 * COLUMN / 64
    last = editor.result()
    assert type(last) is Sealed
    assert last == old
    columns = [value.packed[1][1][0][1] for value in (first, last)]
    assert [one is other for one, other in zip(*columns, strict=True)] == [False] + [True] * 7


@pytest.mark.parametrize("wrap", [lambda data: data, lambda data: {"in": [data]}])
def test_a_key_is_masked_though_the_revision_has_only_part_of_it(wrap):
    key = "sk-" + "abcdefghij" * 6
    old = held(wrap(bytearray(b"." * 999 + key[:40].encode())))
    patch = diff(old, wrap(bytearray(b"." * 999 + key.encode())))
    masked = mask_writes({"slot": patch}, {"slot": old}, Redactor([key]))["slot"]
    assert key[40:].encode() not in to_bytes(masked)
    assert key.encode() not in to_bytes(repack(apply(old, masked)))


def test_a_replay_keeps_a_revision_only_on_the_very_value_that_it_was_made_on():
    then = held(numbers())
    patch = diff(then, with_items(numbers(), 0, 0.5))
    assert still_fits(patch, then, held(numbers()), Slot())
    assert not still_fits(patch, then, held(numbers()[1:]), Slot())


def set_cell(row: int, value: float, ctx: Context):
    return Result("ok", {"table": with_cells(ctx.draft("table"), row, "a", value)})


def test_each_branch_has_its_own_cells_in_memory_and_from_the_file(path):
    model = batches([call("set_cell", row=0, value=-1)], [call("set_cell", row=1, value=-2)])
    slots = {"table": Slot(table())}
    agent = Agent(model, [set_cell], slots=slots, gate=pause_on("set_cell"), store=path)
    paused = agent.run("go").resume(Approve())
    arms = paused.compare(same=Approve(), other=Approve(args={"row": 2, "value": -3}))
    once = with_cells(table(), 0, "a", -1)
    expected = {"same": (1, "a", -2), "other": (2, "a", -3)}
    for name, cell in expected.items():
        reopened = Store(path).conversation(arms[name].conversation.id).last
        for run in (arms[name], reopened):
            pd.testing.assert_frame_equal(run.state["table"], with_cells(once.copy(), *cell))
    pd.testing.assert_frame_equal(paused.state["table"], once)


def test_of_two_drafts_of_one_table_the_last_wins_whole():
    model = batches([call("set_cell", row=0, value=-1), call("set_cell", row=1, value=-2)])
    with pytest.warns(WriteConflict):
        run = Agent(model, [set_cell], slots={"table": Slot(table())}).run("go")
    pd.testing.assert_frame_equal(run.state["table"], with_cells(table(), 1, "a", -2))
