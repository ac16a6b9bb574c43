"""The records that models, tools and users exchange."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec

from agentnb.records.reprs import dataclass_repr, safe_repr
from agentnb.records.status import Outcome
from agentnb.records.values.fresh import Fresh, fresh_fields
from agentnb.records.values.frozen import EMPTY, FrozenDict
from agentnb.records.values.named_values import read_frozen
from agentnb.records.values.objects import Classes
from agentnb.records.values.packing import Packed, pack
from agentnb.records.values.rebuilding import ForDisplay

MessageRole = Literal["user", "assistant", "tool"]


class _ShownMapping(FrozenDict):
    """One reader's copy of a packed dict. A `Call` that is given it keeps only its `source`."""

    __slots__ = ("source",)
    source: Any  # a `Fresh`, which builds another copy


def read_mapping(packed: Packed, classes: Classes = EMPTY) -> Mapping[str, Any]:
    """Build a frozen mapping from a packed dict, to show to a person, a gate or a filter.

    An object that no longer fits its class is shown as it was written. The tool refuses it.
    """
    source = stored_mapping(packed, ForDisplay(classes) if classes else EMPTY)
    mapping = _ShownMapping(source.make())
    mapping.source = source
    return mapping


def stored_mapping(packed: Packed, classes: Classes = EMPTY) -> Any:
    """A packed dict as the `args` or the `native` of a record: each read builds it anew."""
    return _StoredMapping(packed, classes)


class _StoredMapping(msgspec.Struct, Fresh, gc=False):
    """A packed dict. A history has one for each call, so the garbage collector is spared them."""

    packed: Packed
    classes: Classes

    def make(self) -> Any:
        return read_frozen(self.packed, self.classes)


class _NoWrites(Fresh):
    def make(self) -> FrozenDict:
        return FrozenDict()


NO_WRITES: Any = _NoWrites()
_KEPT_AS_GIVEN = (Fresh, FrozenDict)  # the types of `args` that a `Call` need not copy


@fresh_fields("args")
@dataclass(frozen=True, slots=True, init=False)
class Call:
    """A model's request to run one tool.

    To change one, as in a tool filter, use `dataclasses.replace(call, args=...)`.

    Args:
        name: The tool's name.
        args: The arguments, by name. They are copied, and each read gives a read-only copy.
        id: The provider's id. It may be empty or repeated, since a call is known by its position.
        unparsed: What the model wrote as arguments, if that was not a JSON object. Such a call
            never runs, and the model is told why.

    Examples:
        >>> call = Call("refund", {"order": 42, "amount": 80})
        >>> call.args["amount"]
        80
    """

    name: str
    args: Mapping[str, Any]
    id: str
    unparsed: str | None = field(repr=False)

    def __init__(
        self, name: str, args: Mapping[str, Any] = EMPTY, id: str = "", unparsed: str | None = None
    ) -> None:
        if isinstance(args, _ShownMapping):
            args = args.source
        elif isinstance(args, str | bytes):
            raise TypeError(
                f"The arguments of the call to {name!r} are text, and must be a dict. Pass "
                "json.loads(text) or, if the model did not write a JSON object, unparsed=text."
            )
        elif args is EMPTY or not isinstance(args, _KEPT_AS_GIVEN):
            args = stored_mapping(pack(dict(args)))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "args", args)
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "unparsed", unparsed)

    def __repr__(self) -> str:
        return dataclass_repr(self)


def packed_args(call: Call) -> Packed:
    """Return a call's arguments as the log keeps them. Most calls hold them so already."""
    held = call._args  # type: ignore[attr-defined]  # noqa: SLF001
    if type(held) is _StoredMapping and not held.classes:
        return held.packed
    return pack(call.args)


class Usage(NamedTuple):
    """What one model request used. None means not known.

    Attributes:
        input_tokens: The tokens that the model read, cached ones included.
        output_tokens: The tokens that it wrote, reasoning included.
        cost: The price, in US dollars.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None


@fresh_fields("writes", "native")
@dataclass(frozen=True, slots=True, repr=False)
class Message:
    """One item of a history: a user's message, a model's reply, or the result of a call.

    The results of a reply's `calls` follow it directly, one for each, in call order.

    Attributes:
        role: "user", "assistant" or "tool".
        text: What was said, or the result as the model reads it.
        calls: In a reply, the tools that the model asks to run.
        name: In a result, the tool's name.
        outcome: In a result, how the call ended: "ok", "error", "timeout", "rejected", "replied",
            "cancelled", or "unknown" if it may have been running at a crash.
        writes: In a result, what the call wrote, by slot. It is never sent to a model's server.
        usage: In a reply, its tokens and its cost.
        cut_off: In a reply that is not finished, the reason, such as "length". It fails the turn.
        native: In a reply, whatever its provider needs to see again, such as signed reasoning.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.models import Scripted, call
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> Agent(Scripted([call("add", a=1, b=2), "It is 3."]), [add]).run("1 + 2?").messages
        [Message('user', '1 + 2?'),
         Message('assistant', '', calls=(Call(name='add', args={'a': 1, 'b': 2}, id=''),)),
         Message('tool', '3', name='add', outcome='ok'),
         Message('assistant', 'It is 3.')]
    """

    role: MessageRole
    text: str = ""
    calls: Sequence[Call] = ()
    name: str | None = None
    outcome: Outcome | None = None
    writes: Mapping[str, Any] = field(default_factory=lambda: NO_WRITES)
    usage: Usage | None = None
    cut_off: str | None = None
    native: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if type(self.calls) is not tuple:
            object.__setattr__(self, "calls", tuple(self.calls))

    def __repr__(self) -> str:
        shown = [repr(self.role), repr(self.text)]
        for name in ("calls", "name", "outcome", "writes", "cut_off"):
            if value := getattr(self, name):
                shown.append(f"{name}={safe_repr(value)}")
        return f"Message({', '.join(shown)})"


@dataclass(frozen=True, slots=True)
class Result:
    """What a tool returns when it also changes the state.

    Attributes:
        value: What the model is told, as if the tool had returned it.
        writes: A value for each slot to write. They are folded into the state, in call order, once
            every call of the batch has ended.

    Examples:
        >>> import operator
        >>> from agentnb import Agent, Slot
        >>> from agentnb.models import Scripted, call
        >>> def deposit(amount: int) -> Result:
        ...     return Result("paid in", writes={"balance": amount})
        >>> model = Scripted([call("deposit", amount=5), "Done."])
        >>> agent = Agent(model, [deposit], slots={"balance": Slot(100, operator.add)})
        >>> agent.run("Pay in 5.").state
        {'balance': 105}
    """

    value: Any = None
    writes: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return dataclass_repr(self)
