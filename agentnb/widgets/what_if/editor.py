"""What the "What if?" editor is sent, and the fork that a filled editor stands for.

payloads.ts has the shapes of the two.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from agentnb.analysis import invisible
from agentnb.api.conversation import Conversation
from agentnb.api.internals import attached_config, head_of, node_of
from agentnb.api.run import Run
from agentnb.engine.interventions import edit_message, keep_messages
from agentnb.records.messages import Call
from agentnb.store.calls import StoredCall
from agentnb.store.moments import Moment
from agentnb.store.reading.records import state_edit_at
from agentnb.widgets.explorer.names import Names
from agentnb.widgets.explorer.python_lines import Line
from agentnb.widgets.panel.arguments import as_json
from agentnb.widgets.shared.payloads import Json

_LONGEST_ONE_LINE = 80  # characters of a call's arguments; longer ones get a line each


class FilledCall(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One call in the editor. `position` is where the reply had it, if it is not new."""

    name: str
    args: str
    position: int | None


class FilledEditor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the view sends back: the whole message, changed or not."""

    text: str
    calls: Sequence[FilledCall]


class Fork(NamedTuple):
    """A fork that is yet to be made, and the Python that makes it."""

    line: Line
    make: Callable[[], Run]


class _NewCall(NamedTuple):
    call: Call
    line: Line


class Editor:
    """The editor of one message of a run.

    Args:
        run: The run whose history has the message.
        number: The message's number.
    """

    def __init__(self, run: Run, number: int) -> None:
        self._run = run
        self._number = number
        self._config = attached_config(run.conversation)
        self._moment = Moment.of_message(node_of(run), number)
        self._message = run.messages[number]
        self._is_current = self._conversation_still_has_message()

    def describe(self) -> Json:
        """Return the message as the editor first shows it."""
        message = self._message
        return {
            "role": message.role,
            "tool": message.name,
            "text": invisible.spell_out(message.text),
            "calls": self._shown_calls(),
            "takesCalls": message.role == "assistant" and not self._moment.is_from_filter,
        }

    def fork(self, sent: Json, label: str) -> Fork:
        """Plan the fork that ends with the message, as it is in the editor.

        Raises:
            ValueError: `at` or `edit` would refuse it.
        """
        return self._edit(sent, label) or self._at(self._moment.numbers.stop, label)

    def fork_to_resample(self, sent: Json, label: str) -> Fork | None:
        """Plan the fork from which the model is asked: after the message or, for a reply, before.

        An edited reply has none, since the model would write another in its place.
        """
        if self._message.role != "assistant":
            return self.fork(sent, label)
        follows_a_reply = self._run.messages[self._number - 1].role == "assistant"
        if self._number == 0 or follows_a_reply or self._edit(sent, label):
            return None
        return self._at(self._number, label)

    def _at(self, count: int, label: str) -> Fork:
        keep_messages(self._config, node_of(self._run), count)
        make = partial(self._make, Conversation.at, count, label=label)
        return Fork(lambda names: f"{self._conversation(names)}.at({count}, label={label!r})", make)

    def _edit(self, sent: Json, label: str) -> Fork | None:
        """Plan the edit, or return None if nothing has been changed."""
        filled = msgspec.convert(sent, FilledEditor)
        arguments = [str(self._number)]
        text = None
        if filled.text != invisible.spell_out(self._message.text):
            text = invisible.restore(filled.text)
            arguments.append(repr(text))
        calls = None
        new_calls = []
        shown_calls = self._shown_calls()
        if list(filled.calls) != shown_calls:
            new_calls = [self._new_call(each, shown_calls) for each in filled.calls]
            calls = [each.call for each in new_calls]
        if text is None and calls is None:
            return None
        edit_message(self._config, node_of(self._run), self._number, text, calls)

        def line(names: Names) -> str:
            listed = ", ".join(each.line(names) for each in new_calls)
            given = arguments if calls is None else [*arguments, f"calls=[{listed}]"]
            return f"{self._conversation(names)}.edit({', '.join(given)}, label={label!r})"

        make = partial(self._make, Conversation.edit, self._number, text, calls=calls, label=label)
        return Fork(line, make)

    def _conversation(self, names: Names) -> str:
        """Return Python for a conversation that has the message."""
        if self._is_current:
            return names.conversation(self._run.conversation)
        return f"{names.run(self._run)}.fork().conversation"

    def _make(self, method: Callable[..., Run], *args: Any, **keywords: Any) -> Run:
        run = self._run if self._is_current else self._run.fork()
        return method(run.conversation, *args, **keywords)

    def _new_call(self, filled: FilledCall, shown_calls: Sequence[FilledCall]) -> _NewCall:
        """Read one call. An unchanged one is kept as it is, since JSON may not say all of it."""
        position = filled.position
        if position is not None and filled == shown_calls[position]:
            path = f".messages[{self._number}].calls[{position}]"
            return _NewCall(
                self._message.calls[position], lambda names: names.run(self._run) + path
            )
        name = invisible.restore(filled.name)
        try:
            args = msgspec.json.decode(invisible.restore(filled.args), type=dict[str, Any])
        except msgspec.DecodeError as error:
            raise ValueError(
                f"The arguments of {name or 'a call'} must be a JSON object, such as "
                f'{{"order": 42}}. {error}'
            ) from None
        return _NewCall(Call(name, args), lambda names: f"Call({name!r}, {args!r})")

    def _shown_calls(self) -> list[FilledCall]:
        return [
            FilledCall(invisible.spell_out(call.name), _arguments_text(call), position)
            for position, call in enumerate(self._moment.calls)
        ]

    def _conversation_still_has_message(self) -> bool:
        """It may not, after a rollback or a `Resample()`, or if it is a fork that changed it."""
        head = head_of(self._run.conversation)
        history = head.history
        if len(history) <= self._number or history[self._number] is not self._message:
            return False
        nodes = Moment.of_message(head, self._number).nodes
        return not any(state_edit_at(node) for node in nodes if node.id > node_of(self._run).id)


def _arguments_text(call: StoredCall) -> str:
    if call.unparsed is not None:
        return invisible.spell_out(call.unparsed)
    args = as_json(call.args)
    text = json.dumps(args, ensure_ascii=False)
    if len(text) > _LONGEST_ONE_LINE:
        text = json.dumps(args, ensure_ascii=False, indent=2)
    return invisible.spell_out(text)
