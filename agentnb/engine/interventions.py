"""Checking what a user asks to change on a fork: where it ends, a message, or the state.

Each function only plans the fork, so a request that is refused leaves nothing in the store.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from agentnb.engine.call_checks import validate
from agentnb.engine.config import Config
from agentnb.engine.first_values import changed_state
from agentnb.engine.replay.guard import slots_left_unknown, turn_slots_left_unknown
from agentnb.records.checks import check_type
from agentnb.records.messages import Call, Message
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in_environment
from agentnb.records.safe_text import scrub
from agentnb.store.calls import CallResult, StoredCall
from agentnb.store.entries import Barrier, Entry
from agentnb.store.excerpt import Excerpt
from agentnb.store.moments import ForkPlan, Moment
from agentnb.store.nodes import Node
from agentnb.store.replies import stored_reply


def keep_messages(config: Config | None, head: Node, count: int) -> ForkPlan:
    """Plan a fork that holds `messages[:count]`."""
    length = len(head.history)
    kept = _from_start(count, length)
    if not 1 <= kept <= length:
        advice = f"Give a number from 1 to {length}" if length else "Send one first"
        raise ValueError(
            f"at({count}) must keep at least one message, and at most the {length} that there are. "
            f"{advice}. For a branch with no messages, use fork(turns=0)."
        )
    moment = _moment(config, head, kept - 1)
    results = moment.numbers
    if kept != results.stop:
        raise ValueError(
            f"at({count}) would part the results of one batch, which reach the model together. "
            f"Use at({results.start}), where its calls wait, or at({results.stop}), after its "
            "last result."
        )
    return moment.fork()


def edit_message(
    config: Config | None, head: Node, number: int, text: str | None, calls: Sequence[Call] | None
) -> ForkPlan:
    """Plan a fork in which one message has another text or other calls."""
    if text is None and calls is None:
        raise ValueError("An edit needs a new text, or calls=, or both.")
    check_type(text, str | None, "A message's text is text")
    check_type(calls, list | tuple | None, "calls= is a list of Call(name, args)")
    position = message_number(head, number)
    moment = _moment(config, head, position)
    redactor = config.redactor if config else Redactor(keys_in_environment())
    redactor.refresh_if_stale()
    stored_calls = moment.calls
    if calls is not None:
        _check_takes_calls(moment, keeps_text=text is None and bool(calls))
        stored_calls = _checked_calls(config, redactor, calls, moment.calls)
    new_text = moment.message.text if text is None else scrub(text, redactor)
    if moment.message.role == "assistant" and not new_text and not stored_calls:
        raise ValueError(
            f"The edit would leave reply {position} with no text and no calls, which models' "
            f"servers refuse. Give it a text, or go back to before it with at({position})."
        )
    return moment.fork_with_edit(new_text, stored_calls)


def change_state(config: Config, node: Node, state: Mapping[str, Any]) -> ForkPlan:
    """Plan a fork at a stop, or before the first turn, in which some slots have other values."""
    check_type(state, Mapping, "state= is a dict of values by slot")
    # After imported calls, the user vouches for the first value of any slot that they leave out.
    unknown = slots_left_unknown(config, node) + turn_slots_left_unknown(config, node)
    state = {**{name: config.slots[name].init for name in unknown}, **state}
    if not state:
        return ForkPlan(node)
    entries: list[Entry] = [changed_state(config.slots, state, node)]
    for result in _results_to_fold(node):
        if written := state.keys() & (result.writes or {}).keys():
            raise ValueError(
                f"state= names {min(written)!r}, which a call of this run's unfinished batch has "
                "already written. Change it before that batch, with "
                f"run.rewind({node.rounds - 1}).fork(state=...), or once the batch has finished."
            )
    if node.is_stop:
        entries.append(node.stop)
    return ForkPlan(node, Excerpt(entries))


def message_number(head: Node, number: int) -> int:
    """Return a message's number as counted from the start, or raise if there is no such message."""
    length = len(head.history)
    position = _from_start(number, length)
    if not 0 <= position < length:
        raise ValueError(
            f"There is no message {number} in a history of {length}. frames.messages has each "
            "message's number."
        )
    return position


def _from_start(number: Any, length: int) -> int:
    """Return a message's number as counted from the start, if it was counted from the end."""
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"A message's number is a whole number, not {number!r:.100}.")
    index = operator.index(number)
    return index + length if index < 0 else index


def _moment(config: Config | None, head: Node, number: int) -> Moment:
    moment = Moment.of_message(head, number)
    if moment.is_in_process or (config is not None and not config.has_model):
        raise ValueError(
            "at() and edit() change what a model reads, and a process has no model: its steps go "
            "by events, not by messages. To go back to one of its rounds, use run.rewind(round)."
        )
    return moment


def _check_takes_calls(moment: Moment, *, keeps_text: bool) -> None:
    if moment.message.role != "assistant" or moment.is_from_filter:
        raise ValueError(
            f"Only a model's reply has calls, and message {moment.number} is not one. Leave out "
            "calls=, or give the number of a reply."
        )
    if keeps_text and moment.is_held_back:
        raise ValueError(
            f"A turn filter kept the text of reply {moment.number} from the user, who would see it "
            'beside these calls. Give the reply a text too, or "" for none.'
        )


def _checked_calls(
    config: Config | None, redactor: Redactor, calls: Sequence[Call], old: Sequence[StoredCall]
) -> tuple[StoredCall, ...]:
    """Return calls as they are stored. Raise if one that is new does not fit the agent's tools."""
    checked = []
    for position, call in enumerate(stored_reply(Message("assistant", calls=calls)).calls):
        if call not in old:
            call = replace(call, args=redactor.mask(call.args))
            problem = validate(config, position, call).problem if config else None
            if problem is not None:
                raise ValueError(f"calls[{position}] cannot run. {problem}")
        checked.append(call)
    return tuple(checked)


def _results_to_fold(node: Node) -> list[CallResult]:
    """Return the results whose writes a resume would fold. Those are patches on the old state."""
    if node.batch is not None:
        return [*node.batch.results.values(), *node.batch.earlier.values()]
    if node.is_resumable and not node.is_paused:
        last = node.last_step.entry
        if type(last) is Barrier:
            return last.results
    return []
