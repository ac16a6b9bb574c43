"""Where each message of a history came from, which gives it a time, a model or a batch."""

from agentnb.store.entries import Turn
from agentnb.store.nodes import ROOT, Node, undone
from agentnb.store.reading.batches import BatchRecord, batch_closed_at, batch_open_at
from agentnb.store.reading.records import Record, RequestRecord, request_at


class Sources(Record, frozen=True):
    """What is known of a history's messages beyond their text. Each key is a message's number.

    Attributes:
        sent: When each user's message was sent, in seconds since the epoch.
        requests: The request that each reply answered.
        batches: The batch of each reply with calls. The last may still be open.
    """

    sent: dict[int, float]
    requests: dict[int, RequestRecord]
    batches: dict[int, BatchRecord]


def sources_of(head: Node) -> Sources:
    """Find the sources of the messages in a node's history."""
    sources = Sources({}, {}, {})
    nodes = head.since(ROOT)
    taken_back = undone(nodes)
    for node in nodes:
        if node.id in taken_back:
            continue
        number = len(node.parent.history)
        if type(node.entry) is Turn and node.entry.at is not None:
            sources.sent[number] = node.entry.at
        elif (request := request_at(node)) and not request.failed:
            sources.requests[number] = request
        elif closed := batch_closed_at(node):
            sources.batches[number - 1] = closed
    if still_open := batch_open_at(head):
        sources.batches[len(head.history) - 1] = still_open
    return sources
