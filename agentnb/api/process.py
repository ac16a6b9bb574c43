"""Process: steps that pass events."""

from __future__ import annotations  # so that help() shows types by their short names

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from agentnb.api import upward
from agentnb.api.bridge import block
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, log_of, note_handle
from agentnb.api.process_handle import ProcessHandle
from agentnb.api.run import Run
from agentnb.api.store import Store, open_conversation
from agentnb.engine.background import BackgroundRunner
from agentnb.engine.gates import Gate
from agentnb.engine.human_input import ask_user
from agentnb.process.config import ProcessConfig
from agentnb.process.graph import Graph
from agentnb.process.signals import Failure
from agentnb.process.steps import Step
from agentnb.records.checks import check_count, check_seconds
from agentnb.records.events import TurnEvent
from agentnb.records.values.objects import classes_in
from agentnb.state.slots import Slot


class Process:
    """Steps that pass events, for work whose order you write yourself.

    It runs in *supersteps*: every step that has an event runs at once on one snapshot of the state,
    and then their writes are folded and their events queued. It gives ordinary runs, which pause,
    fork and compare. Like an `Agent`, it never changes once it is made.

    Args:
        steps: Functions under `@step`, and agents from `agent.as_step`.
        slots: The state, by name.
        on_error: The step, or its name, that is given a `Failure` when another fails.
        timeout: Seconds allowed for a run. Time paused does not count.
        step_timeout: Seconds allowed for a step that has no `timeout` of its own.
        max_events: The most events in one run, or None for no limit.
        gate: `gate(call, ctx)` decides on each call of a step, and on its agents' calls.
        env: What steps get as `ctx.env`. It is shared by all branches, and never stored.
        store: A `Store` or a path. The default is a new store in memory.
        max_threads: The most plain functions of one superstep that run at once.
        on_event: Is called with each of `agentnb.events` as it happens.
        allow_external: Lets forked branches run steps that are marked `external`.

    Raises:
        ValueError: Two gathers could each feed the other, and steps need `emits=` to tell.

    Examples:
        >>> import operator
        >>> from agentnb import Emit, Event, Process, Slot, step
        >>> @step(on="start", emits="word")
        ... def split(text: str) -> Emit:
        ...     return Emit(*[Event("word", word) for word in text.split()])
        >>> @step(on="word", emits=())
        ... def count(word: str) -> Emit:
        ...     return Emit(writes={"letters": len(word)})
        >>> process = Process([split, count], slots={"letters": Slot(0, operator.add)})
        >>> process.run("a bb ccc").state
        {'letters': 6}
    """

    def __init__(
        self,
        steps: Iterable[Step],
        *,
        slots: Mapping[str, Slot] | None = None,
        on_error: str | Step | None = None,
        timeout: float | None = None,
        step_timeout: float | None = None,
        max_events: int | None = 10_000,
        gate: Gate | None = None,
        env: Any = None,
        store: Store | str | PathLike[str] | None = None,
        max_threads: int = 1024,
        on_event: Callable[[TurnEvent], object] | None = None,
        allow_external: bool = False,
    ) -> None:
        check_seconds(timeout, "timeout")
        check_seconds(step_timeout, "step_timeout")
        if max_events is not None:
            check_count(max_events, "max_events")
        slots = slots or {}
        graph = Graph(list(steps), on_error)
        step_hints = [hint for step in graph.steps.values() for hint in step.hints]
        slot_hints = [slot.type for slot in slots.values() if isinstance(slot, Slot)]
        classes = classes_in(Failure, *step_hints, *slot_hints)
        step_tools = [step.tool(classes) for step in graph.steps.values()]
        self._config = ProcessConfig(
            tools=(*step_tools, ask_user),
            slots=slots,
            gate=gate,
            env=env,
            tool_timeout=step_timeout,
            max_threads=max_threads,
            on_event=on_event,
            allow_external=allow_external,
            graph=graph,
            classes=classes,
            timeout=timeout,
            max_events=max_events,
        )
        self._store = store if isinstance(store, Store) else Store(store)

    @property
    def store(self) -> Store:
        """Where its conversations are kept."""
        return self._store

    @property
    def steps(self) -> list[Step]:
        """Its steps, in the order in which they were given."""
        return list(self._config.graph.steps.values())

    def run(self, data: Any = None) -> Run:
        """Run the process in a new conversation, until it ends or pauses.

        Args:
            data: The data of the first event, which is named "start".

        Raises:
            RunError: A step failed, and there is no `on_error` step to handle that.
        """
        return block(self.arun(data), "process.arun")

    async def arun(self, data: Any = None) -> Run:
        """The async version of `run`."""
        self._config.check_input(data)
        return await self.conversation().asend(data)

    def start(
        self, data: Any = None, auto_complete: bool = True, *, id: str | None = None
    ) -> ProcessHandle:
        """Run the process in the background, and return a handle on it at once.

        Args:
            data: The data of the first event, which is named "start".
            auto_complete: If false, the process waits for `send` when it has nothing to do.
            id: The name of its conversation, by which `attach` finds it after a restart.
        """
        return block(self.astart(data, auto_complete, id=id), "process.astart")

    async def astart(
        self, data: Any = None, auto_complete: bool = True, *, id: str | None = None
    ) -> ProcessHandle:
        """The async version of `start`. The process runs on the caller's event loop."""
        self._config.check_input(data)
        conversation = self.conversation(id)
        runner = self._background_runner(conversation, auto_complete)
        if runner.head.is_paused:
            raise ValueError(
                f"The process {id!r} is paused, and starting it again would drop its events. Go on "
                f"with attach({id!r}), and resume or stop that."
            )
        await runner.start(data)
        return note_handle(ProcessHandle(conversation, self._config, runner), auto_complete)

    def attach(self, id: str, auto_complete: bool = True) -> ProcessHandle:
        """Return a handle on a process that is already in the store, as after a restart.

        Args:
            id: The name of its conversation, as given to `start`.
            auto_complete: As for `start`. It applies once the handle resumes the process.

        Raises:
            NoSuchConversation: The store has no conversation with this id.
        """
        self._store.conversation(id)  # raises, where `self.conversation` would create it
        conversation = self.conversation(id)
        runner = self._background_runner(conversation, auto_complete)
        return note_handle(ProcessHandle(conversation, self._config, runner), auto_complete)

    def conversation(
        self, id: str | None = None, state: Mapping[str, Any] | None = None
    ) -> Conversation:
        """Open the conversation with this id, or create it. Each `send(data)` on it is a run.

        Args:
            id: Its name in the store. Without one, it is new and gets a random id.
            state: First values for slots with `scope="conversation"`.
        """
        return open_conversation(self._store, id, state, self._config)

    def _background_runner(
        self, conversation: Conversation, auto_complete: bool
    ) -> BackgroundRunner:
        plan = replace(self._config, auto_complete=auto_complete)
        return BackgroundRunner(plan, log_of(self._store), branch_of(conversation))

    def _repr_html_(self) -> str | None:
        return upward.as_html(self)

    def __repr__(self) -> str:
        return f"<Process of steps [{', '.join(self._config.graph.steps)}]>"
