"""The annotations that a timeline shows, and those that are typed into it."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from agentnb.api.annotating import check_annotator
from agentnb.api.conversation import Conversation
from agentnb.api.internals import head_of
from agentnb.records.safe_text import storable_text
from agentnb.records.values.named_values import read_frozen
from agentnb.store.annotations import Present, annotations_of
from agentnb.store.moments import source_of
from agentnb.store.nodes import ROOT, Node, undone
from agentnb.store.reading import words
from agentnb.widgets.explorer.names import Names
from agentnb.widgets.explorer.python_lines import Line, written
from agentnb.widgets.explorer.reader import Reader
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests

_STARTS_WITH_A_NAME = re.compile(r"\s*\w+\s*=")
_HOW_TO_TYPE = 'Type a note, or values as in Python, such as wrong=True, kind="date".'
_LONGEST_VALUE = 2000  # characters that are shown


class _Call(NamedTuple):
    """A call of `annotate`, ready to make."""

    conversation: Conversation
    arguments: dict[str, Any]

    def line(self, names: Names) -> str:
        listed = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{names.conversation(self.conversation)}.annotate({listed})"


class Annotating:
    """Responds to a timeline's requests about annotations. No other response holds any.

    Args:
        reader: Reads what the view shows.
        on_stored: Called with the conversation and the line when an annotation has been stored.
        extra_names: Objects that no variable holds, each under an expression that gives it.
    """

    def __init__(
        self,
        reader: Reader,
        on_stored: Callable[[Conversation, Line], None],
        extra_names: Mapping[str, object],
    ) -> None:
        self._reader = reader
        self._extra_names = extra_names
        self._on_stored = on_stored

    def requests(self) -> Requests:
        """Return the handler of each of `AnnotationRequests` in payloads.ts."""
        return {
            "annotations": self.annotations,
            "checkAnnotation": self.check,
            "annotate": self.annotate,
        }

    def annotations(self, id: str) -> list[Json]:
        """List what is said of a checkpoint's conversation, and of the messages that it has."""
        branch, node = self._reader.checkpoint(id)
        annotations = annotations_of(branch)
        nodes = node.since(ROOT) if annotations else []
        in_history = {each.id for each in nodes} - undone(nodes)
        return [
            {
                "message": each.message,
                "by": each.by,
                "values": [
                    [name, _shown(value)] for name, value in read_frozen(each.values).items()
                ],
                "isOutdated": each.message is None and Present(branch.head).outdates(each),
            }
            for each in annotations
            if each.message is None or each.node_id in in_history
        ]

    def check(self, id: str, message: int | None, by: str, typed: str) -> Json:
        """Validate an annotation as it is typed, and return the line that would store it."""
        try:
            return {"problem": None, "line": self._line(self._call(id, message, by, typed))}
        except (ValueError, TypeError) as error:
            return {"problem": storable_text(str(error)), "line": None}

    def annotate(self, id: str, message: int | None, by: str, typed: str) -> str:
        """Store an annotation, and return the line that does the same."""
        call = self._call(id, message, by, typed)
        call.conversation.annotate(**call.arguments)
        self._on_stored(call.conversation, call.line)
        return self._line(call)

    def _call(self, id: str, message: int | None, by: str, typed: str) -> _Call:
        branch, shown = self._reader.checkpoint(id)
        conversation = self._reader.subject.conversation(branch)
        if not by.strip():
            raise ValueError("Say who you are. The name is remembered in this browser.")
        check_annotator(by.strip())
        arguments: dict[str, Any] = {"by": by.strip()}
        if message is not None:
            if not _is_same_message(message, shown, head_of(conversation)):
                raise ValueError(
                    f"Message {message} is no longer in conversation {branch.label!r}, which has "
                    "gone another way since. Fork here, and annotate the new branch."
                )
            arguments["message"] = message
        return _Call(conversation, arguments | read_values(typed))

    def _line(self, call: _Call) -> str:
        return written(call.line, self._extra_names)


def read_values(typed: str) -> dict[str, Any]:
    """Read keyword arguments whose values are literals. Any other text is a note."""
    if not typed.strip():
        raise ValueError(_HOW_TO_TYPE)
    if not _STARTS_WITH_A_NAME.match(typed):
        return {"note": typed.strip()}
    try:
        call = ast.parse(f"annotate({typed}\n)", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise SyntaxError
        values = {each.arg or "**": ast.literal_eval(each.value) for each in call.keywords}
        ast.literal_eval(repr(values))  # so that the line runs: 1e999 would be written as inf
    except (SyntaxError, ValueError, TypeError):
        raise ValueError(f"{typed!r:.80} cannot be read. {_HOW_TO_TYPE}") from None
    if call.args or len(values) < len(call.keywords) or "**" in values:
        raise ValueError(f"Give each value one name of its own. {_HOW_TO_TYPE}")
    if values.keys() & {"by", "message", "self"}:
        raise ValueError("A value cannot be named by, message or self. Choose another name.")
    return values


def _is_same_message(number: int, shown: Node, head: Node) -> bool:
    if number >= min(len(shown.history), len(head.history)):
        return False
    return source_of(shown, number).id == source_of(head, number).id


def _shown(value: object) -> str:
    if isinstance(value, str):
        return words.cut(repr(value), _LONGEST_VALUE)
    return words.value(value, _LONGEST_VALUE)
