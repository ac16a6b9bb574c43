"""Config: what the loop reads of an agent or a process."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from agentnb.engine.config_checks import check_config, index_by_name
from agentnb.engine.context import Context
from agentnb.engine.first_values import given_first_values
from agentnb.engine.frozen_env import FrozenEnv
from agentnb.engine.gates import Gate
from agentnb.engine.middleware import Filter, Layer, ToolRequest, TurnRequest, TurnResult
from agentnb.engine.surroundings import Place, Surroundings, place_of
from agentnb.engine.tools.tool import Tool
from agentnb.records.messages import Message, Result
from agentnb.records.model import ChatRequest
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in, keys_in_environment
from agentnb.records.values.frozen import FrozenDict
from agentnb.state.files.slot import FolderSlot
from agentnb.state.slots import Slots
from agentnb.store.entries import FirstValues
from agentnb.store.nodes import Node

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn
    from agentnb.engine.agent_config import AgentConfig
    from agentnb.engine.scheduler import Scheduler
    from agentnb.records.events import TurnEvent


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Config(ABC):
    """The tools, state and rules that a turn runs with. It is checked once, when it is made.

    The fields are the arguments of `Agent`. A subclass adds where the batches come from: a model
    for an agent, and a graph of steps for a process.
    """

    has_model: ClassVar[bool] = False

    tools: tuple[Tool, ...]
    slots: Slots
    gate: Gate | None
    env: Any
    tool_timeout: float | None
    max_threads: int
    on_event: Callable[["TurnEvent"], object] | None
    allow_external: bool
    system: str | None = None
    filters: tuple[Filter, ...] = ()
    max_rounds: int = sys.maxsize
    on_env_error: Literal["pause", "proceed"] | None = None
    by_name: dict[str, Tool] = field(init=False)  # the tools
    task: Any = field(init=False, default=None)  # the study's `Task`, set by `for_task`

    def __post_init__(self) -> None:
        object.__setattr__(self, "slots", FrozenDict(self.slots))
        if isinstance(self.env, dict | None):
            object.__setattr__(self, "env", FrozenDict(self.env or {}))
        object.__setattr__(self, "by_name", index_by_name(self.tools))
        check_config(self)

    @abstractmethod
    def scheduler(self, turn: "ActiveTurn") -> "Scheduler":
        """Make the scheduler that gives a turn its batches."""

    @abstractmethod
    def check_input(self, message: object) -> None:
        """Raise if a turn cannot be opened with this message."""

    def context(
        self, node: Node, position: int, surroundings: Surroundings, callers: Place = ()
    ) -> Context:
        """Make what is seen of one call of the batch that is open at `node`.

        In a sub-agent, `callers` is the place of the calls that led to it.
        """
        return Context(
            node.state,
            self.slots,
            self.env,
            node.history,
            self.system_at(node),
            surroundings,
            (*callers, *place_of(node, position)),
        )

    def system_at(self, node: Node) -> str | None:
        """Return its system prompt or, if it has none, that of the transcript that it continues."""
        return node.system if self.system is None else self.system

    def first_values_from(self, state: Mapping[str, Any]) -> FirstValues:
        """Make the entry that starts its conversation slots from a user's `state=`."""
        return given_first_values(self.slots, state)

    @cached_property
    def is_gated(self) -> bool:
        """Whether any of its own calls could be refused or paused."""
        return self.gate is not None or any(tool.asks or tool.needs_approval for tool in self.tools)

    @cached_property
    def has_folders(self) -> bool:
        """Whether any of its slots holds a folder."""
        return any(isinstance(slot, FolderSlot) for slot in self.slots.values())

    @cached_property
    def return_direct_names(self) -> set[str]:
        return {tool.name for tool in self.tools if tool.return_direct}

    @cached_property
    def tool_filters(self) -> list[Layer[ToolRequest, Result]]:
        return [each.tool for each in self.filters if each.tool]

    @cached_property
    def chat_filters(self) -> list[Layer[ChatRequest, Message]]:
        return [each.chat for each in self.filters if each.chat]

    @cached_property
    def turn_filters(self) -> list[Layer[TurnRequest, TurnResult]]:
        return [each.turn for each in self.filters if each.turn]

    @cached_property
    def children(self) -> "list[AgentConfig]":
        """The configs of its sub-agents."""
        return [tool.agent for tool in self.tools if tool.agent]

    def child(self, name: str) -> "AgentConfig | None":
        """Return the config of the sub-agent behind a tool's name, if there is one."""
        tool = self.by_name.get(name)
        return tool.agent if tool else None

    @cached_property
    def depth(self) -> int:
        """How many levels of sub-agents lie below it."""
        return max((child.depth + 1 for child in self.children), default=0)

    @cached_property
    def tool_names(self) -> set[str]:
        """The names of its tools, and of its sub-agents' tools."""
        return set(self.by_name).union(*(child.tool_names for child in self.children))

    @cached_property
    def redactor(self) -> Redactor:
        """Masks its `secrets`, and the keys in environment variables."""
        return Redactor(find=lambda: [*keys_in_environment(), *self.secrets()])

    def secrets(self) -> Iterator[str]:
        """Yield the keys that it holds, in its env, its tools and its sub-agents."""
        yield from keys_in(self.env.given if type(self.env) is FrozenEnv else self.env)
        for tool in self.tools:
            yield from tool.secrets
        for child in self.children:
            yield from child.secrets()

    def under(self, parent: "Config") -> Self:
        """Return a copy to run as a sub-agent, with its parent's task and its parent's keys."""
        return self._copy_with(parent.redactor, parent.task)

    def for_task(self, task: Any) -> Self:
        """Return a copy whose gates, reviewers and tools get this as `ctx.task`."""
        return self._copy_with(self.redactor, task)

    def _copy_with(self, redactor: Redactor, task: Any) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self), redactor=redactor, task=task)  # with what was cached
        return copied
