"""Conversation: a named branch, which `send` and `rollback` move."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from agentnb.api import upward
from agentnb.api.annotating import annotate
from agentnb.api.bridge import block, interruptibly
from agentnb.api.internals import (
    branch_of,
    chosen_config,
    config_of,
    forget_agent,
    fork_at,
    head_of,
    log_of,
    make_fork,
    refuse_if_in_study,
    relative_of,
    required_config,
    turn_runner,
)
from agentnb.api.run import Run, run_or_raise
from agentnb.api.viewable import Viewable
from agentnb.engine.config import Config
from agentnb.engine.interventions import edit_message, keep_messages
from agentnb.records.checks import check_name
from agentnb.records.messages import Call, Message
from agentnb.store import navigation
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.imports import imported_record
from agentnb.store.nodes import ROOT
from agentnb.store.reading.scopes import since

if TYPE_CHECKING:
    from agentnb.api.agent import Agent
    from agentnb.api.process import Process
    from agentnb.api.store import Store


class Conversation(Viewable):
    """A named branch in a store. `send` and `rollback` move it, and its runs never change.

    Get one from `agent.conversation()`, from a `Store`, or by forking another.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.models import Scripted
        >>> chat = Agent(Scripted(["Hello.", "Goodbye."])).conversation("greeting")
        >>> chat.send("Hi.").text
        'Hello.'
        >>> chat.send("Bye.").text
        'Goodbye.'
        >>> len(chat.fork(turns=1).messages), len(chat.messages)
        (2, 4)
    """

    __slots__ = ("_branch", "_config", "_store")

    def __init__(self, store: "Store", branch: Branch, config: Config | None) -> None:
        self._store = store
        self._branch = branch
        self._config = config  # None: it has no agent, and can only be read

    @property
    def id(self) -> str:
        """Its name in the store, which no other conversation there has."""
        return self._branch.id

    @property
    def label(self) -> str:
        """What frames and views call it: the label it was given, or else its id."""
        return self._branch.label

    @property
    def store(self) -> "Store":
        """The `Store` that keeps it."""
        return self._store

    @property
    def last(self) -> Run | None:
        """The latest run, or None before the first has stopped."""
        node = head_of(self).last_stop
        return None if node is None else Run(self, node)

    @property
    def runs(self) -> list[Run]:
        """One run for each turn, as that turn last stopped."""
        return [Run(self, node) for node in navigation.turn_ends(head_of(self))]

    @property
    def pauses(self) -> list[Run]:
        """Every pause in the history, oldest first, also those that were taken."""
        return [Run(self, node) for node in head_of(self).back() if node.is_paused][::-1]

    @property
    def stops(self) -> list[Run]:
        """Every end, pause and failure in the history, oldest first, also those that went on."""
        return [Run(self, node) for node in head_of(self).back() if node.is_stop][::-1]

    @property
    def messages(self) -> Sequence[Message]:
        """The whole history, oldest first: the user's messages, the model's, and tools' results."""
        return head_of(self).history

    @property
    def record(self) -> dict[str, Any]:
        """For an import, all that was recorded beside its messages, such as its task and reward.

        Each read gives a new copy. It is empty for any other conversation, also for a fork or a
        replay, so that no reward is counted twice or credited to another ending.
        """
        return imported_record(Checkpoint(self._branch, head_of(self)))

    @property
    def frames(self) -> "upward.Frames":
        """The whole history as DataFrames."""
        return upward.Frames([since(self._branch, ROOT, head_of(self))])

    @property
    def parent(self) -> "Conversation | None":
        """The conversation that this one was forked from, or None."""
        parent = self._branch.parent
        return None if parent is None else relative_of(self, parent)

    @property
    def children(self) -> "list[Conversation]":
        """The conversations that were forked from this one, oldest first."""
        branches = log_of(self._store).children(self._branch)
        return [relative_of(self, branch) for branch in branches]

    @property
    def ancestry(self) -> "list[Conversation]":
        """Its ancestors, from the root down to its parent."""
        ancestors = []
        ancestor = self.parent
        while ancestor is not None:
            ancestors.append(ancestor)
            ancestor = ancestor.parent
        return ancestors[::-1]

    def with_agent(self, agent: "Agent | Process | Conversation") -> "Conversation":
        """Return this same conversation, to be gone on with by another agent. Nothing is forked.

        Args:
            agent: An agent or a process, or a conversation that has it. Its store plays no part.

        Examples:
            >>> from agentnb import Agent, Store
            >>> from agentnb.models import Scripted
            >>> imported = Store().import_messages([{"role": "user", "content": "Hi."}])
            >>> imported.with_agent(Agent(Scripted(["Hello."]))).send("Anyone?").text
            'Hello.'
        """
        config = required_config(agent) if isinstance(agent, Conversation) else config_of(agent)
        return Conversation(self._store, self._branch, config)

    def to_messages(self) -> list[dict[str, Any]]:
        """The history in OpenAI's chat format, with the system message.

        An import comes back as it was written. Once an agent has a part in it, it is what the
        model reads: unique call ids, and one result for each call, also at a pause. The system
        message is that of the latest request, as it reached the model.
        """
        from agentnb.transcripts.export import as_imported, as_read  # slow to import

        head = head_of(self)
        if self._config is not None:
            return as_read(head, self._config.system)
        imported = as_imported(head)
        return as_read(head, None) if imported is None else imported

    def to_atif(self) -> dict[str, Any]:
        """The history as JSON data in ATIF, the trajectory format of Harbor.

        It has the system prompt, the tools, times, tokens and cost where they are known, and each
        sub-agent's own trajectory. `import_messages` reads it back with the same outcomes.

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted
            >>> trajectory = Agent(Scripted(["Hello."])).run("Hi.").conversation.to_atif()
            >>> [(step["source"], step["message"]) for step in trajectory["steps"]]
            [('user', 'Hi.'), ('agent', 'Hello.')]
        """
        from agentnb.transcripts.atif_export import as_atif  # slow to import

        system = None if self._config is None else self._config.system
        return as_atif(Checkpoint(self._branch, head_of(self)), self.id, system)

    def send(self, text: Any) -> Run:
        """Send a user message, and run one turn until it ends or pauses.

        If the last turn is still paused, its waiting calls are cancelled first.

        Args:
            text: The message. A process takes any data, as its event "start".

        Raises:
            RunError: The turn failed. `error.run` is the turn as it was recorded.
            ConversationBusy: A turn is running here already.
        """
        return block(self.asend(text), "conversation.asend")

    async def asend(self, text: Any) -> Run:
        """The async version of `send`."""
        refuse_if_in_study(self, "send to it")
        required_config(self).check_input(text)
        return run_or_raise(self, await interruptibly(turn_runner(self).send(text)))

    def stop(self) -> None:
        """Cancel the turn that this kernel is running here, if any. Its caller gets the run."""
        for writer in list(self._branch.writers):
            writer.stop()

    def fork(
        self,
        turns: int | None = None,
        label: str | None = None,
        agent: "Agent | None" = None,
        *,
        state: Mapping[str, Any] | None = None,
    ) -> "Conversation":
        """Start a new branch that shares this one's history.

        Args:
            turns: Keep only the first so many turns.
            label: What to call it.
            agent: Continue with this agent. The branch stays in this store.
            state: Other values for these slots. The rest keep theirs.
        """
        head = head_of(self)
        kept = head.turn + 1 if turns is None else turns
        end = Checkpoint(self._branch, head).after_turns(kept)
        return fork_at(self, end.node, label, agent, state)

    def at(self, n: int, *, label: str | None = None, agent: "Agent | None" = None) -> Run:
        """Fork with only `messages[:n]`, and the state as it then stood.

        If the last of those has calls, they all wait for approval. After a user's message or a
        batch's results, the run waits at a *checkpoint*, and `resume(Proceed())` asks the model
        again. After a final answer nothing waits, and `run.conversation.send` goes on.

        Args:
            n: How many messages to keep. A negative number counts from the end.
            label: What frames and views call the new conversation.
            agent: Go on with this agent.

        Raises:
            ValueError: That would keep no message, or only some of a batch's results.

        Examples:
            >>> from agentnb import Agent, Proceed
            >>> from agentnb.models import Scripted
            >>> chat = Agent(Scripted(["Hello."])).run("Hi.").conversation
            >>> point = chat.at(1)
            >>> point.messages, point.pause.kind
            ([Message('user', 'Hi.')], 'checkpoint')
            >>> point.resume(Proceed()).text
            'Hello.'
        """
        plan = keep_messages(chosen_config(self, agent), head_of(self), n)
        fork = make_fork(self, plan, label, agent)
        return Run(fork, branch_of(fork).head)

    def edit(
        self,
        n: int,
        text: str | None = None,
        *,
        calls: Sequence[Call] | None = None,
        label: str | None = None,
        agent: "Agent | None" = None,
    ) -> Run:
        """Fork with message `n` replaced, and stop after it as `at` does. The model is not told.

        An edited result keeps its outcome and its writes, and the branch ends after its batch.

        Args:
            n: The message's `number` in `frames.messages`. A negative one counts from the end.
            text: Its new text.
            calls: For a model's reply, its new calls. `[]` makes it a final answer.
            label: What frames and views call the new conversation.
            agent: Go on with this agent.

        Raises:
            ValueError: There is no such message, or a new call does not fit the agent's tools.

        Examples:
            >>> from agentnb import Agent, Proceed
            >>> from agentnb.models import Scripted, call
            >>> def stock() -> str:
            ...     return "In stock."
            >>> def clerk(messages):
            ...     return messages[-1].text if messages[-1].role == "tool" else call("stock")
            >>> chat = Agent(Scripted(clerk), [stock]).run("Any tea?").conversation
            >>> chat.edit(2, "Sold out.").resume(Proceed()).text
            'Sold out.'
        """
        plan = edit_message(chosen_config(self, agent), head_of(self), n, text, calls)
        fork = make_fork(self, plan, label, agent)
        return Run(fork, branch_of(fork).head)

    def replay(
        self,
        agent: "Agent",
        *,
        strict: bool = True,
        state: Mapping[str, Any] | None = None,
        label: str | None = None,
    ) -> "Conversation":
        """Run this history's calls again with an agent's tools, to rebuild its state.

        It gives a new conversation in this store, with the same messages and with the true state at
        each of them. No model and no gate is asked. Calls that did not run then do not run now, and
        `external` tools and sub-agents keep their recorded results.

        Args:
            agent: Whose tools and slots to use. The new conversation goes on with it.
            strict: With False, a call that gives another result keeps its recorded text and its new
                writes, and has False in `frames.calls.matches`.
            state: First values for slots with `scope="conversation"`.
            label: What to call it. By default, this one's label and "(replay)".

        Raises:
            ReplayMismatch: A call gave another result than the recorded one. Nothing is stored.

        Examples:
            >>> from agentnb import Agent, Approve, Store
            >>> from agentnb.examples import COMPLAINT, support_desk
            >>> log = support_desk().run(COMPLAINT).resume(Approve()).conversation.to_messages()
            >>> imported = Store().import_messages(log)
            >>> imported.last.state
            {}
            >>> imported.replay(support_desk()).last.state["refunded"]
            80.0
        """
        work = self.areplay(agent, strict=strict, state=state, label=label)
        return block(work, "conversation.areplay")

    async def areplay(
        self,
        agent: "Agent",
        *,
        strict: bool = True,
        state: Mapping[str, Any] | None = None,
        label: str | None = None,
    ) -> "Conversation":
        """The async version of `replay`."""
        from agentnb.engine.replay.samples import with_task_of
        from agentnb.engine.replay.scheduler import replay  # the engine loads when it is first used

        label = check_name(label, "label") or f"{self.label} (replay)"
        log = log_of(self._store)
        config = with_task_of(self._config, config_of(agent))
        original = Checkpoint(self._branch, head_of(self))
        history = await interruptibly(replay(config, original, state, strict=strict))
        return Conversation(self._store, log.create(label=label, beginning=history), config)

    def annotate(self, *, by: str, message: int | None = None, **values: Any) -> None:
        """Say something about it, or about one of its messages. That never moves it.

        An annotator has one row of `frames.annotations` for each thing that they annotate. Another
        call adds to that row, or changes it, and a value of None takes one away.

        Args:
            by: Who says it.
            message: Its `number` in `frames.messages`. A negative one counts from the end.
            **values: What is said, such as `wrong=True` or `note="Misread the date."`.

        Examples:
            >>> from agentnb import Store
            >>> chat = Store().import_messages([{"role": "user", "content": "Hi."}])
            >>> chat.annotate(by="me", message=0, polite=True)
            >>> chat.frames.annotations[["by", "message", "polite"]]
               by  message  polite
            0  me        0    True
        """
        annotate(self, by, message, values)

    def rollback(self, turns: int) -> Self:
        """Go back to an earlier turn, and return this conversation.

        Branches forked from it, and runs that you hold, are unaffected.

        Args:
            turns: How many turns to keep. 0 keeps none.
        """
        refuse_if_in_study(self, "roll it back")
        navigation.rollback(log_of(self._store), self._branch, turns)
        return self

    def prune(self) -> None:
        """Delete this conversation, and whatever only it held.

        Raises:
            ValueError: Other branches were forked from it, and share its history. Prune them.
        """
        refuse_if_in_study(self, "prune it")
        log_of(self._store).prune(self._branch)
        forget_agent(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conversation) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[object, int, str]:
        return self._store.path or id(self._store), self._branch.key, self.id
