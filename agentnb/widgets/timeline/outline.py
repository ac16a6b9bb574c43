"""The outline of a conversation, by which its timeline is paged and jumped through."""

from agentnb.records.messages import Message
from agentnb.store.nodes import Node
from agentnb.store.reading import words
from agentnb.store.reading.outline import RoundOutline, TurnOutline, outline
from agentnb.store.reading.records import shown_status
from agentnb.widgets.shared.payloads import Json

TITLE_LENGTH = 60


def turn_outlines(start: Node, end: Node) -> list[Json]:
    """Return `TurnOutline` of payloads.ts for each turn after `start`, up to `end`."""
    return [_turn(turn) for turn in outline(start, end)]


def _turn(turn: TurnOutline) -> Json:
    opening = _message(turn.end, turn.first_message)
    has_prompt = opening is not None and opening.role == "user"
    return {
        "start": str(turn.start.id),
        "firstMessage": turn.first_message,
        "title": words.line(opening.text, TITLE_LENGTH) if opening and has_prompt else "",
        "status": shown_status(turn.end),
        "rounds": [_round(round) for round in turn.rounds],
    }


def _round(round: RoundOutline) -> Json:
    reply = _message(round.reply, round.reply_number)
    title = "no reply"
    if reply is not None:
        title = _calls_in_brief(reply) or reply.text
    return {
        "firstMessage": round.first_message,
        "number": round.number if reply and reply.calls else None,
        "title": words.line(title, TITLE_LENGTH),
        "hasError": round.has_error,
    }


def _calls_in_brief(reply: Message) -> str:
    """Name the tools. One call has its values too, without their names, as there is little room."""
    if len(reply.calls) != 1:
        return words.tally(call.name for call in reply.calls)
    [call] = reply.calls
    values = (each if isinstance(each, str) else words.value(each) for each in call.args.values())
    return " ".join([call.name, *(words.line(value, TITLE_LENGTH) for value in values)])


def _message(node: Node, number: int) -> Message | None:
    return node.history[number] if number < len(node.history) else None
