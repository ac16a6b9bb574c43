"""Short, one-line wordings of calls and values, for every view."""

import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any

from agentnb.records.decisions import Approve, Decision, Halt, Pause, Reject, Reply
from agentnb.records.messages import Message, read_mapping
from agentnb.records.reprs import in_order, int_text, stable_repr, without_addresses
from agentnb.records.safe_text import storable_text
from agentnb.records.values.copies import Held, hand_out
from agentnb.records.values.packing import same, unpack, unpack_keys
from agentnb.state.patches import MISSING
from agentnb.store.batch import Batch
from agentnb.store.calls import StoredEvent, Verdict
from agentnb.store.reading.excerpts import excerpt
from agentnb.store.reading.records import EditRecord, StateEditRecord

_LONGEST_CALL = 2000  # characters
_LONGEST_EDIT = 80
_MOST_CALLS = 100  # more than fit on a line


class _Brief(reprlib.Repr):
    """A `repr` that shortens a large value, and never reads the whole of it."""

    def __init__(self, levels: int, items: int, characters: int) -> None:
        super().__init__()
        self.maxlevel = levels
        self.maxstring = self.maxother = characters
        self.maxdict = self.maxlist = self.maxtuple = self.maxset = items

    def repr_dict(self, x: dict[Any, Any], level: int) -> str:
        """As reprlib's, but with the keys in their own order."""
        if x and level <= 0:
            return "{...}"
        shown = [
            f"{self.repr1(key, level - 1)}: {self.repr1(item, level - 1)}"
            for key, item in islice(x.items(), self.maxdict)
        ]
        if len(x) > self.maxdict:
            shown.append("...")
        return "{" + ", ".join(shown) + "}"

    def repr_set(self, x: Set[Any], level: int) -> str:
        """As reprlib's, but in one order whatever the members' types."""
        if not x:
            return "set()"
        members = self.repr_list(in_order(x), level).removeprefix("[").removesuffix("]")
        return "{" + members + "}"

    def repr_frozenset(self, x: frozenset[Any], level: int) -> str:
        return f"frozenset({self.repr_set(x, level)})" if x else "frozenset()"

    def repr_int(self, x: int, level: int) -> str:
        return _cut_middle(int_text(x), self.maxlong)

    def repr_instance(self, x: Any, level: int) -> str:
        if hasattr(x, "shape"):  # an array or a column shortens itself
            return without_addresses(super().repr_instance(x, level))
        return _cut_middle(stable_repr(x), self.maxother)

    def repr_DataFrame(self, x: Any, level: int) -> str:
        n_rows, n_columns = x.shape
        return f"<DataFrame, {n_rows} rows x {n_columns} columns>"

    # reprlib finds the method for a value by the name of its type.
    repr_FrozenDict = repr__CopiedOnRead = repr_dict
    repr_FrozenList = reprlib.Repr.repr_list
    repr_FrozenSet = repr_set


_brief = _Brief(levels=3, items=8, characters=160).repr
_fuller = _Brief(levels=6, items=50, characters=10_000).repr
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def _cut_middle(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    start = (length - 3) // 2
    return f"{text[:start]}...{text[start + 3 - length :]}"


def value(item: Any, length: int = 200) -> str:
    """Show any value briefly, on one line."""
    return line(_brief(item), length)


def at_length(item: Any) -> str:
    """Show a value in detail: a table as pandas prints it, a container up to 50 items wide."""
    if hasattr(item, "to_csv"):
        with suppress(ValueError):  # pandas cannot print a huge int
            return storable_text(str(item))
    return storable_text(_fuller(item))


def held(item: Held, length: int = 200) -> str:
    """Show a slot's value briefly, or "(none)" if the slot does not exist."""
    return "(none)" if item is MISSING else value(hand_out(item), length)


def path(keys: Sequence[Any]) -> str:
    """Show a path into the state, such as orders[42].status."""
    slot, *inner_keys = keys
    text = f"{slot}"
    for key in inner_keys:
        is_name = isinstance(key, str) and key.isidentifier()
        text += f".{key}" if is_name else f"[{stable_repr(key)}]"
    return line(text)


def call(name: str, args: Mapping[str, Any]) -> str:
    """Show a call briefly."""
    return line(_as_call(name, args, _brief), 300)


def call_uncut(name: str, args: Mapping[str, Any]) -> str:
    """Show all of a call, however long."""
    return _as_call(name, args, stable_repr)


def call_in_full(name: str, args: Mapping[str, Any]) -> str:
    """Show a call for a person to decide on. If it has to be cut, say so."""
    text = call_uncut(name, args)
    shown = printable(cut(text, _LONGEST_CALL))
    if len(text) > _LONGEST_CALL:
        shown += f" [cut: {len(text):,} characters in all; see run.pause.calls]"
    return shown


def _as_call(name: str, args: Mapping[str, Any], show: Callable[[Any], str]) -> str:
    listed = ", ".join(f"{key}={show(item)}" for key, item in args.items())
    return f"{name}({listed})"


def decision(made: Decision) -> str:
    """Show a decision as the Python that makes it."""
    match made:
        case Reject(text) | Pause(text) | Reply(text) | Halt(text):
            argument = "" if text is None else repr(text)
            return f"{type(made).__name__}({argument})"
        case Approve(args) if args is not None:
            return f"Approve(args={stable_repr(dict(args))})"
    return repr(made)


def event(sent: StoredEvent) -> str:
    """Show an event with its data, or a question or an end with its text."""
    if sent.kind == "event":
        data = "" if sent.data is None else f"({_brief(unpack(sent.data))})"
        return line(sent.name + data, 80)
    kind: str = sent.kind
    if kind == "question" and sent.data is not None:
        kind += f" about {value(unpack(sent.data), 30)}"
    return line(f"{kind}: {sent.text}" if sent.text else kind, 80)


def call_at(batch: Batch, position: int) -> str:
    """Show one call of a batch briefly, with its arguments after any edit."""
    return call(batch.calls[position].name, read_mapping(batch.current_args(position)))


def verdict_kind(made: Verdict) -> str:
    """Name a decision in one word. An approval with other arguments is "edit"."""
    return "edit" if made.edited_args is not None else made.decision


def verdict(batch: Batch, made: Verdict) -> str:
    """Show a decision in a few words, such as "edit amount=40.0" or "reject: Too much."."""
    if made.edited_args is None:
        return line(f"{made.decision}: {made.text}" if made.text else made.decision, 120)
    before = unpack_keys(batch.proposed_args(made))
    edit = unpack_keys(made.edited_args)
    after = read_mapping(made.edited_args)
    changed = [name for name in after if name not in before or not same(before[name], edit[name])]
    originals = read_mapping(batch.proposed_args(made))
    edits = [f"{name}={_edited(after[name], originals.get(name))}" for name in changed]
    return line(f"edit {', '.join(edits)}", 200)


def _edited(new: Any, old: Any) -> str:
    """Show an argument's new value briefly, and of a long one the part that was changed."""
    whole = stable_repr(new)
    return whole if len(whole) <= _LONGEST_EDIT else excerpt(whole, [stable_repr(old)])


def attribution(made: Verdict) -> str:
    """Show a decision's `by=` and `data=`, such as "by P07, suspicion=0.2", or else ""."""
    parts = [] if made.reviewer is None else [f"by {made.reviewer}"]
    if made.data is not None:
        parts += [f"{name}={value(item)}" for name, item in read_mapping(made.data).items()]
    return line(", ".join(parts), 300)


def calls_of(reply: Message) -> list[str]:
    """Show the first calls of a reply briefly."""
    return [call(each.name, each.args) for each in reply.calls[:_MOST_CALLS]]


def message(said: Message) -> str:
    """Show a message briefly: its text in quotes, and a reply's calls."""
    parts = calls_of(said)
    if said.text or not parts:
        parts.insert(0, f"“{line(said.text)}”")
    return line(", ".join(parts), 300)


def edit(made: EditRecord) -> str:
    """Show an edit briefly, such as "message 2: “Sold out.”"."""
    return line(f"message {made.number}: {message(made.message)}", 300)


def state_edit(made: StateEditRecord) -> str:
    """Show a change of state briefly, such as "stock = 0, open = False"."""
    state = made.node.state
    return line(", ".join(f"{slot} = {held(state[slot])}" for slot in made.slots), 300)


def cut(text: str, length: int) -> str:
    """Shorten a text to at most this length, with an ellipsis."""
    return text if len(text) <= length else f"{text[: length - 1]}…"


def line(text: str, length: int = 200) -> str:
    """Put text on one line, with no character that a terminal would obey."""
    start = text[: 4 * length]  # enough, unless it is mostly white space
    return printable(cut(" ".join(start.split()), length))


def printable(text: str) -> str:
    """Escape control characters and lone surrogates, as `repr` does."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def tally(names: Iterable[str]) -> str:
    """Return such as "look ×2, refund"."""
    counts = Counter(names)
    counted = (name if count == 1 else f"{name} ×{count:,}" for name, count in counts.items())
    return printable(", ".join(counted))


def count(number: int, noun: str) -> str:
    """Write a number with its noun, such as "1 turn" or "1,200 turns"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
