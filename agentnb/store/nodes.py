"""Node: what the entries add up to.

A running turn and a reader of the file both build their nodes with `Node.then`, so memory cannot
disagree with the file.
"""

from collections.abc import Iterable, Iterator

from agentnb.records.history import History
from agentnb.records.status import Status
from agentnb.store.batch import Batch
from agentnb.store.entries import (
    Barrier,
    BatchSuspended,
    CallFolded,
    Entry,
    FirstValues,
    Gated,
    MessageEdited,
    MessageInserted,
    ModelReply,
    ReplyDiscarded,
    Resumed,
    SerialFoldBegan,
    StateChanged,
    Stop,
    SubagentEntry,
    SystemPrompt,
    Turn,
)
from agentnb.store.messages import history_after
from agentnb.store.prompts import Prompt
from agentnb.store.versions import NO_SLOTS, State, Version


class Node:
    """An entry in the tree of all entries, with the conversation as it stood just after it.

    A sub-agent has nodes of its own, which begin at `ROOT` too. Each has the id of the parent's
    node that carries its entry.

    Attributes:
        id: Unique in the store, and greater than the ids of all its ancestors.
        turn: The number of its turn, from 0. It is -1 before the first.
        rounds: How many batches this turn has had so far.
        budget_from: The round from which `max_rounds` counts.
        discards: How many replies `Resample()` has discarded at this point of the history.
        batch: The batch that is open, if one is.
        text: The model's latest text in this turn.
        lasting: The names of the slots that outlive a turn.
        system: The system prompt of an imported transcript.
        has_imported_calls: Whether it follows calls that ran elsewhere, whose writes are not known.
        guessed_slots: The lasting slots that started afresh after such calls, with no `state=`.
        prompt: The system prompt and the tools of the latest request, if any was logged.
        owner: The number of the open store that runs the turn, or None if no turn is running.
        version: The version of the state.
        built_history: What `history` returned, or None until that is first read.
    """

    __slots__ = (
        "batch",
        "budget_from",
        "built_history",
        "discards",
        "entry",
        "guessed_slots",
        "has_imported_calls",
        "id",
        "lasting",
        "owner",
        "parent",
        "prompt",
        "rounds",
        "system",
        "text",
        "turn",
        "version",
    )

    id: int
    parent: "Node"
    entry: Entry
    turn: int
    rounds: int
    budget_from: int
    discards: int
    batch: Batch | None
    text: str
    lasting: frozenset[str]
    system: str | None
    has_imported_calls: bool
    guessed_slots: frozenset[str]
    prompt: Prompt | None
    owner: int | None
    version: Version
    built_history: History | None

    def then(self, id: int, entry: Entry) -> "Node":
        """Make the node that follows this one."""
        node = Node()
        node.id = id
        node.parent = self
        node.entry = entry
        node.turn = self.turn
        node.rounds = self.rounds
        node.budget_from = self.budget_from
        node.discards = self.discards
        node.batch = self.batch
        node.text = self.text
        node.lasting = self.lasting
        node.system = self.system
        node.has_imported_calls = self.has_imported_calls
        node.guessed_slots = self.guessed_slots
        node.prompt = self.prompt
        node.owner = self.owner
        node.version = self.version
        node.built_history = None
        node._apply(entry)
        return node

    @property
    def history(self) -> History:
        """The messages so far. They are built when first read, since most frames need none."""
        unbuilt = []
        node = self
        while (history := node.built_history) is None:
            unbuilt.append(node)
            node = node.parent
        for node in reversed(unbuilt):
            history = history_after(node, history)
            node.built_history = history
        return history

    @property
    def state(self) -> State:
        """The held value of each slot. In an open batch, it is what a call would read now."""
        return self.version.state

    @property
    def shown_state(self) -> State:
        """The state that a user sees: in a suspended batch, it includes the writes so far."""
        if self.batch and self.batch.suspension:
            return self.version.folded(self.batch.suspension).state
        return self.state

    @property
    def is_running(self) -> bool:
        """Whether this is in the middle of a turn."""
        return self.owner is not None

    @property
    def is_stop(self) -> bool:
        """Whether a turn ended or paused here. If so, `stop` says how."""
        return type(self.entry) is Stop

    @property
    def stop(self) -> Stop:
        """How the turn ended or paused here."""
        assert isinstance(self.entry, Stop)
        return self.entry

    @property
    def is_paused(self) -> bool:
        """Whether a turn paused here."""
        return type(self.entry) is Stop and self.entry.status is Status.PAUSED

    @property
    def awaits_approval(self) -> bool:
        """Whether a turn paused here for decisions on its calls."""
        return type(self.entry) is Stop and self.entry.pause_kind == "approval"

    @property
    def is_resumable(self) -> bool:
        """Whether a turn paused or failed here."""
        return type(self.entry) is Stop and self.entry.status in (Status.PAUSED, Status.ERROR)

    @property
    def undoes(self) -> "Node | None":
        """What this node takes back: a failed barrier, or a reply that is cut off or discarded."""
        if type(self.entry) is Resumed and self.entry.undo:
            return self.parent.last_step
        if type(self.entry) is ReplyDiscarded:
            return next(node for node in self.back() if type(node.entry) is ModelReply)
        return None

    @property
    def last_step(self) -> "Node":
        """For a Stop, the node that its turn stopped after, whatever state was changed since."""
        node = self.parent
        while type(node.entry) is StateChanged:
            node = node.parent.parent if node.parent.is_stop else node.parent
        return node

    @property
    def edited(self) -> "Node":
        """For an edit, the node that first added the message."""
        adds_messages = (Turn, MessageInserted, ModelReply, Barrier)
        return next(node for node in self.back() if isinstance(node.entry, adds_messages))

    @property
    def before_turn(self) -> "Node":
        """The node just before the turn that this one is in."""
        node = self
        while node is not ROOT and type(node.entry) is not Turn:
            node = node.parent
        return node.parent

    @property
    def last_stop(self) -> "Node | None":
        """The latest node, up to this one, at which a turn ended or paused."""
        return next((node for node in self.back() if node.is_stop), None)

    @property
    def status(self) -> str:
        """The status of the latest run, or "running", or "new" before any turn."""
        if self.is_running:
            return "running"
        last = self.last_stop
        return "new" if last is None else last.stop.status.value

    def since(self, start: "Node") -> "list[Node]":
        """Return the nodes after `start`, up to and including this one, oldest first."""
        nodes = []
        node = self
        while node is not ROOT and node.id != start.id:
            nodes.append(node)
            node = node.parent
        return nodes[::-1]

    def back(self) -> "Iterator[Node]":
        """Yield this node and its ancestors, newest first, without `ROOT`."""
        node = self
        while node is not ROOT:
            yield node
            node = node.parent

    def _apply(self, entry: Entry) -> None:
        """Change what was copied from the parent, as the entry requires."""
        match entry:
            case ModelReply():
                if entry.prompt is not None:
                    self.prompt = entry.prompt
                if entry.text is not None:
                    self.text = entry.text
                if entry.calls:
                    self.batch = Batch.opened(self.id, self.rounds, entry.calls)
                    self.rounds += 1
            case Gated() if batch := self.batch:
                self.batch = batch.decided(entry.verdicts)
            case Barrier() if batch := self.batch:
                if len(entry.results) != len(batch.calls):
                    raise ValueError("a batch does not have one result for each call")
                if not batch.verdicts and entry.results[0].attempts is None:
                    self.has_imported_calls = True
                self.batch = None
                self.discards = 0
                self.version = self.version.folded(entry)
            case Stop():
                self.owner = None
                if entry.text is not None:
                    self.text = entry.text
            case Turn():
                self.turn += 1
                self.rounds = 0
                self.budget_from = 0
                self.discards = 0
                self.text = ""
                self.owner = entry.owner
                self.version = self.version.keeping(self.lasting)
            case Resumed():
                self.owner = entry.owner
                if undone_node := self.undoes:
                    self._undo(undone_node)
            case BatchSuspended() if batch := self.batch:
                self.batch = batch.suspended(entry)
            case SerialFoldBegan() if batch := self.batch:
                self.batch = batch.folding_from(entry.at)
            case CallFolded():
                self.version = self.version.folded(entry)
            case SubagentEntry(position) if batch := self.batch:
                child = batch.sub_agents.get(position, ROOT).then(self.id, entry.entry)
                self.batch = batch.with_sub_agent(position, child)
            case MessageInserted():
                self.budget_from = self.rounds
                self.discards = 0
            case ReplyDiscarded() if reply := self.undoes:
                self.batch = None
                self.text = reply.parent.text
                self.discards += 1
            case MessageEdited():
                self._edit(entry)
            case FirstValues():
                self._start_slots(entry)
            case SystemPrompt():
                self.system = f"{self.system}\n\n{entry.text}" if self.system else entry.text

    def _start_slots(self, entry: FirstValues) -> None:
        self.lasting = self.lasting.difference(entry.values).union(entry.lasting)
        self.version = self.version.with_first_values(entry)
        if type(entry) is StateChanged:
            self.guessed_slots = self.guessed_slots.difference(entry.values)
        elif self.has_imported_calls:
            self.guessed_slots = self.guessed_slots.union(entry.lasting)

    def _edit(self, edit: MessageEdited) -> None:
        """Take in an edit. Only that of a reply changes more than the history."""
        original = self.edited
        if type(original.entry) is not ModelReply:
            return
        self.text = edit.text
        self.batch = None
        self.rounds = original.parent.rounds
        if edit.calls:
            self.batch = Batch.opened(self.id, self.rounds, edit.calls)
            self.rounds += 1

    def _undo(self, node: "Node") -> None:
        """Go back to before a node. A barrier's batch is left suspended, with its results."""
        before = node.parent
        self.batch = before.batch
        self.text = before.text
        self.discards = before.discards
        self.version = before.version
        for later in self.since(node):
            if type(later.entry) is StateChanged:
                self.version = self.version.with_first_values(later.entry)
        barrier = node.entry
        if before.batch and isinstance(barrier, Barrier):
            results = dict(enumerate(barrier.results))
            suspension = BatchSuspended(
                results, barrier.steps, barrier.at, barrier.seconds, barrier.serial
            )
            self.batch = before.batch.suspended(suspension)


def _root() -> Node:
    root = Node()
    root.id = 0
    root.parent = root
    root.entry = FirstValues({}, [])
    root.turn = -1
    root.rounds = 0
    root.budget_from = 0
    root.discards = 0
    root.batch = None
    root.text = ""
    root.lasting = frozenset()
    root.system = None
    root.has_imported_calls = False
    root.guessed_slots = frozenset()
    root.prompt = None
    root.owner = None
    root.version = NO_SLOTS
    root.built_history = History()
    return root


ROOT = _root()  # the empty conversation, which every other begins from


def undone(nodes: Iterable[Node]) -> set[int]:
    """Return the ids of the barriers and the replies that any of these nodes took back."""
    return {node.undoes.id for node in nodes if node.undoes}
