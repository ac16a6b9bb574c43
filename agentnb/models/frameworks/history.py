"""A history as exchanges, from which each adapter makes its framework's messages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from agentnb.models.wire.history import FILLER, exchanges, own_native, parts_of
from agentnb.models.wire.tools import WireTools
from agentnb.models.wire.writer import HistoryWriter
from agentnb.records.messages import Call, Message


class SentCall(NamedTuple):
    """A call as it is sent, with its result."""

    id: str
    name: str
    args: Mapping[str, Any]
    result: str
    failed: bool


class SentPart(NamedTuple):
    """Some text, a call, or some reasoning, whose `content` is None."""

    fields: Mapping[str, Any]  # what the framework gave with it; empty if another model wrote it
    content: str | SentCall | None


class Reply(NamedTuple):
    """A model's reply, with the results of its calls."""

    parts: Sequence[SentPart]
    extras: Mapping[str, Any]  # those of the `Answer`; empty if another model wrote it

    @property
    def calls(self) -> list[SentCall]:
        return [part.content for part in self.parts if isinstance(part.content, SentCall)]


Exchange = str | Reply  # text is the user's


class ExchangeWriter(HistoryWriter):
    """Writes one history for one model.

    Args:
        is_claude: Claude's thinking is valid only after exactly what preceded it, and its
            histories begin and end with the user.
    """

    def __init__(self, tools: WireTools, author: str, preamble: Any, is_claude: bool) -> None:
        super().__init__(tools, author, preamble)
        self._is_claude = is_claude
        self._exchanges: list[Exchange] = []

    def write(self, messages: Iterable[Message]) -> list[Exchange]:
        """Return the exchanges. Empty replies are left out, as providers refuse them."""
        for message, results in exchanges(messages):
            if message.role == "user":
                self._add(message.text)
            elif message.calls or message.text.strip():
                self._give_user_the_last_word()
                self._add(self._reply(message, results))
        self._give_user_the_last_word()
        return self._exchanges

    def signature(self) -> dict[str, str]:
        """What the next reply's `native` keeps, to know later whether its thinking may go back."""
        return {"after": self.prefix.digest()} if self._is_claude else {}

    def _add(self, exchange: Exchange) -> None:
        self._exchanges.append(exchange)
        self._items.append({"exchange": exchange})

    def _give_user_the_last_word(self) -> None:
        if not self._is_claude:
            return
        last = self._exchanges[-1] if self._exchanges else None
        if last is None or (isinstance(last, Reply) and not last.calls):
            self._add(FILLER)

    def _reply(self, message: Message, results: Sequence[Message]) -> Reply:
        native = own_native(message, self._author)
        if self._is_claude and not self.prefix.precedes(native):
            native = {}
        remaining = iter(results)
        parts = []
        for fields, content in parts_of(message, native.get("layout")):
            if isinstance(content, Call):
                call = self._call(content, next(remaining), is_own="layout" in native)
                parts.append(SentPart(fields, call))
            else:
                parts.append(SentPart(fields, content))
        while parts[-1].content is None:  # reasoning must be followed by what it led to
            parts.pop()
        return Reply(parts, native.get("extras", {}))

    def _call(self, call: Call, result: Message, is_own: bool) -> SentCall:
        failed = result.outcome in ("error", "timeout")
        is_blank_error = failed and not result.text.strip()  # Anthropic refuses one
        return SentCall(
            id=self._ids.assign(call.id, trusted=is_own),
            name=self._tools.names.to_wire(call.name),
            args=self._tools.args(call),
            result=str(result.outcome) if is_blank_error else result.text,
            failed=failed,
        )
