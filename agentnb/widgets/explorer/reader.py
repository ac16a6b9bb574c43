"""Responds to an explorer's requests to read. payloads.ts has the shape of each response."""

from collections.abc import Sequence
from itertools import chain, islice

from agentnb.analysis import summaries
from agentnb.analysis.subject import Subject
from agentnb.analysis.tree import Point, tree
from agentnb.experiments.distribution import distributions
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.nodes import ROOT
from agentnb.store.reading.turns import turn_at
from agentnb.widgets.compare.forks import Forks
from agentnb.widgets.compare.payloads import comparison
from agentnb.widgets.distribution import rows as distribution_rows
from agentnb.widgets.shared.payloads import Json, Payloads
from agentnb.widgets.shared.widget import Requests
from agentnb.widgets.timeline.outline import turn_outlines
from agentnb.widgets.tree.rows import TreeRow, tree_row
from agentnb.widgets.what_if.numbers import message_numbers

ALL_PARTS = ("tree", "panel", "timeline", "compare")


def is_live(id: str) -> bool:
    """Does an id name a turn that was running when the id was made?"""
    return id.endswith(":live")


class Reader:
    """Reads one subject, for a live widget or for a saved page.

    A view names checkpoints by id. It can name only those that have been registered here, which
    are those that it was sent.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.payloads = Payloads()
        self._registered: dict[str, Checkpoint] = {}
        self._added_to_tree: dict[str, Checkpoint] = {}
        self._older_forks: dict[Branch, set[Branch]] = {}  # of each branch whose new ones it shows
        # These three describe the tree as it was last sent.
        self._points: list[Point] = []
        self._point_indexes: dict[str, int] = {}
        self._forks = Forks([], subject)
        for checkpoint in subject.focus:
            self.register(checkpoint)

    def setup(self, parts: Sequence[str]) -> Json:
        """Return what a view needs before it asks for anything."""
        subject = self.subject
        is_list_of_runs = subject.kind == "comparison" and subject.origin is None
        picked = [checkpoint.id for checkpoint in subject.focus] if is_list_of_runs else []
        return {"parts": parts, "kind": subject.kind, "picked": picked}

    def initial_selection(self) -> Checkpoint | None:
        """Return the run itself, a comparison's pause, or the end of a store's first branch."""
        subject = self.subject
        if subject.kind != "store":
            return subject.origin or subject.focus[0]
        while oldest := subject.log.branches(limit=1):
            if end := subject.end_of(oldest[0]):  # or else it has just been pruned
                return end
        return None

    def register(self, checkpoint: Checkpoint) -> str:
        """Let views name a checkpoint, and return its id."""
        id = checkpoint.id
        self._registered[id] = checkpoint
        return id

    def add_to_tree(self, checkpoint: Checkpoint) -> str:
        """Register a checkpoint, and make sure that the tree shows it."""
        self._added_to_tree[checkpoint.id] = checkpoint
        return self.register(checkpoint)

    def add_with_forks(self, checkpoint: Checkpoint) -> str:
        """As `add_to_tree`, and the tree will also show each fork of its branch from now on."""
        branch = checkpoint.branch
        self._older_forks.setdefault(branch, set(self.subject.log.children(branch)))
        return self.add_to_tree(checkpoint)

    def register_running(self, start: Checkpoint) -> str:
        """Return the id that a branch will have while it runs on from `start`."""
        self.add_to_tree(start)
        id = f"{start.branch.key}:live"
        self._registered[id] = start
        return id

    def checkpoint(self, id: str) -> Checkpoint:
        """Look up an id. That of a running turn gives its branch as it stands now."""
        registered = self._registered[id]
        if is_live(id):
            return self.subject.end_of(registered.branch) or registered
        return registered

    def added(self) -> list[Checkpoint]:
        """Return what clicks and selections have added to the subject's own tree."""
        return [*self._added_to_tree.values(), *self._ends_of_new_forks()]

    def tree(self) -> list[TreeRow]:
        standing = self.subject.as_it_stands()
        points = tree(standing, self.added())
        self._points = points
        self._point_indexes = {
            self.register(point.checkpoint): index
            for index, point in enumerate(points)
            if point.status != "start"
        }
        self._forks = Forks(points, standing)
        return [tree_row(point) for point in points]

    def timeline_requests(self) -> Requests:
        """Return the handler of each request that a timeline needs. None gives annotations."""
        return {
            "outline": self.outline,
            "turns": self.turns,
            "find": self.find,
            "call": self.call,
            "text": self.text,
        }

    def outline(self, id: str) -> list[Json]:
        """Describe in brief every turn up to a checkpoint."""
        return turn_outlines(ROOT, self.checkpoint(id).node)

    def turns(self, id: str, count: int, bounds: Json | None = None) -> list[Json]:
        """Return the last `count` turns up to a checkpoint, oldest first.

        With `Bounds` of payloads.ts they end earlier. Without, each is whole and has its outline.
        """
        last = self.checkpoint(id)
        if last.node.turn < 0:  # before the first turn
            return []
        newest_first = chain([last], last.earlier_turns())
        if bounds is None:
            return [self._outlined(end) for end in islice(newest_first, count)][::-1]
        skipped = last.node.turn - bounds["lastTurn"]
        ends = list(islice(newest_first, skipped, skipped + count))[::-1]
        return [
            self._turn(
                end,
                first_round=bounds["firstRound"] if end is ends[0] else 0,
                end_round=bounds["endRound"] if end is ends[-1] else None,
            )
            for end in ends
        ]

    def find(self, id: str, text: str) -> list[int]:
        """Return the numbers of the messages up to a checkpoint that `store.search` would find."""
        wanted = text.casefold()
        history = self.checkpoint(id).node.history
        return [number for number, each in enumerate(history) if wanted in each.text.casefold()]

    def call(self, round_key: str, position: int) -> Json:
        """Return the details of one call, of a round that has been sent."""
        node, _ = self.payloads.rounds[round_key]
        return self.payloads.call(node, position)

    def text(self, key: str) -> str:
        """Return the whole of a text that was sent cut."""
        return self.payloads.texts[key]

    def group(self, id: str) -> list[str]:
        """Return the ends of the branches that part at the fork nearest to a checkpoint."""
        index = self._index_of(id)
        if index is None:
            return []
        return list(map(self.register, self._forks.group(self._forks.fork_near(index))))

    def fork_near(self, id: str) -> int | None:
        """Return the tree's index of that fork, if any. Checkpoints that share it share a group."""
        index = self._index_of(id)
        return None if index is None else self._forks.fork_near(index)

    def compare(self, ids: Sequence[str], position: int = 0) -> Json:
        """Return some branches side by side. Of many, it is the page that has this position."""
        ends = list(map(self.checkpoint, ids))
        return comparison(self._forks.subject, ends, position, self.payloads)

    def origin_of_many(self, id: str) -> str | None:
        """Return the id of the fork nearest to a checkpoint, if it has many continuations."""
        fork = self.fork_near(id)
        if fork is None or not self._forks.continuations(fork):
            return None
        return self.register(self._points[fork].checkpoint)

    def distribution(self, id: str) -> list[Json]:
        """Group the continuations of a checkpoint that `origin_of_many` gave."""
        index = self._index_of(id)
        ends = [] if index is None else self._forks.continuations(index)
        return [
            distribution_rows.payload(found, ends, self.payloads)
            for found in distributions(self.checkpoint(id), ends)
        ]

    def _outlined(self, end: Checkpoint) -> Json:
        [outline] = turn_outlines(end.node.before_turn, end.node)
        return self._turn(end) | {"outline": outline}

    def _turn(self, end: Checkpoint, first_round: int = 0, end_round: int | None = None) -> Json:
        """Describe a turn, with its rounds from `first_round` to just before `end_round`."""
        layout = turn_at(end)
        self.register(Checkpoint(end.branch, layout.before))
        numbers = message_numbers(end.branch, layout) if end.node.is_stop else None
        if numbers is not None:
            numbers["rounds"] = numbers["rounds"][first_round:end_round]
        goes_on = end_round is not None and end_round < len(layout.rounds)
        layout.rounds = layout.rounds[first_round:end_round]
        return self.payloads.turn(layout) | {
            "id": self.register(end),
            "record": summaries.record(end),
            "numbers": numbers,
            "firstRound": first_round,
            "goesOn": goes_on,
        }

    def _index_of(self, id: str) -> int | None:
        if not self._point_indexes:
            self.tree()
        return self._point_indexes.get(id)

    def _ends_of_new_forks(self) -> list[Checkpoint]:
        forks = [
            fork
            for branch, older in list(self._older_forks.items())
            for fork in self.subject.log.children(branch)
            if fork not in older
        ]
        return self.subject.ends_of(forks)
