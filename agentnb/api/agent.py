"""Agent: a model, its tools and its rules."""

from __future__ import annotations  # so that help() shows types by their short names

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Unpack

from agentnb.api.tools import ToolLike, as_tools, check_framework_tools
from agentnb.engine.gates import Gate
from agentnb.engine.tools.parameters import OneText
from agentnb.engine.tools.tool import Tool, ToolOptions
from agentnb.models.accepted import ModelLike, as_model
from agentnb.records.model import Model
from agentnb.state.slots import Slot

if TYPE_CHECKING:
    from agentnb.api.conversation import Conversation
    from agentnb.api.run import Run
    from agentnb.api.store import Store
    from agentnb.engine.middleware import Filter
    from agentnb.process.steps import Names, Step, StepOptions
    from agentnb.records.events import TurnEvent


class Agent:
    """A model, the tools that it can call, and the rules that they run under.

    In each *round*, the model replies with a *batch* of calls. The gate decides on each. Those that
    are approved run at once on one snapshot of the state, and their writes are then folded in call
    order. The turn ends when the model replies with no calls.

    An agent never changes once it is made, and is never stored. Its conversations are.

    Args:
        model: One from `agentnb.models`, a string such as "openai:NAME", your own, or one of
            LangChain, Pydantic AI or the OpenAI Agents SDK.
        tools: Functions, bare or under `@tool`, and the tools of those frameworks.
        system: The system prompt.
        slots: The state, by name. A `Slot` starts afresh each turn, unless its scope is
            "conversation".
        gate: `gate(call, ctx)` decides on each call before its batch runs. It returns `Approve()`,
            `Reject()`, `Reply(text)` or `Pause()`.
        filters: Code around tool calls, model requests and turns. The first is outermost.
        env: What tools get as `ctx.env`. It is shared by all branches, and never stored.
        store: A `Store` or a path. The default is a new store in memory.
        max_rounds: The most rounds in one turn.
        tool_timeout: Seconds allowed per call.
        max_threads: The most plain functions of one batch that run at once.
        on_env_error: What follows a tool's failure that only a person can mend, such as a full
            disk: "pause" or "proceed". The default is to pause if there is a gate.
        on_event: Is called with each of `agentnb.events` as it happens.
        allow_external: Lets forked branches run tools that are marked `external`.

    Examples:
        >>> import operator
        >>> from agentnb import Agent, Approve, Reject, Result, Slot, pause_on
        >>> from agentnb.models import Scripted, call
        >>> def refund(amount: int) -> Result:
        ...     return Result("Refunded.", writes={"refunded": amount})
        >>> agent = Agent(
        ...     Scripted([call("refund", amount=80), "Goodbye."]),
        ...     [refund],
        ...     slots={"refunded": Slot(0, operator.add)},
        ...     gate=pause_on("refund"),
        ... )
        >>> comparison = agent.run("My teapot is broken.").compare(yes=Approve(), no=Reject())
        >>> comparison["yes"].state, comparison["no"].state
        ({'refunded': 80}, {'refunded': 0})
    """

    __slots__ = ("__weakref__", "_config", "_store")

    def __init__(
        self,
        model: ModelLike,
        tools: Iterable[ToolLike] = (),
        *,
        system: str | None = None,
        slots: Mapping[str, Slot] | None = None,
        gate: Gate | None = None,
        filters: Iterable[Filter] = (),
        env: Any = None,
        store: Store | str | PathLike[str] | None = None,
        max_rounds: int = 25,
        tool_timeout: float | None = None,
        max_threads: int = 1024,
        on_env_error: Literal["pause", "proceed"] | None = None,
        on_event: Callable[[TurnEvent], object] | None = None,
        allow_external: bool = False,
    ) -> None:
        # The store and the engine load with the first agent, which keeps `import agentnb` quick.
        from agentnb.api.store import Store
        from agentnb.engine.agent_config import AgentConfig
        from agentnb.engine.middleware import Filter

        config = AgentConfig(
            model=as_model(model),
            tools=as_tools(tools),
            system=system,
            slots=slots or {},
            gate=gate,
            filters=(filters,) if isinstance(filters, Filter) else tuple(filters),
            on_env_error=on_env_error,
            env=env,
            max_rounds=max_rounds,
            tool_timeout=tool_timeout,
            max_threads=max_threads,
            on_event=on_event,
            allow_external=allow_external,
        )
        check_framework_tools(config)
        self._config = config
        self._store = store if isinstance(store, Store) else Store(store)

    @property
    def store(self) -> Store:
        """Where its conversations are kept."""
        return self._store

    @property
    def model(self) -> Model:
        """The model that it asks. A string, or another framework's model, is here as a `Model`."""
        return self._config.model

    @property
    def tools(self) -> tuple[Tool, ...]:
        """Its tools, each as a `Tool`, in the order in which they were given."""
        return self._config.tools

    @property
    def system(self) -> str | None:
        """Its system prompt."""
        return self._config.system

    @property
    def slots(self) -> Mapping[str, Slot]:
        """The slots of its state, by name."""
        return self._config.slots

    @property
    def gate(self) -> Gate | None:
        """The function that decides on each call. With None, every call is approved."""
        return self._config.gate

    @property
    def max_rounds(self) -> int:
        """The most rounds in one turn, after which it ends with the status `max_rounds`."""
        return self._config.max_rounds

    def run(self, text: str) -> Run:
        """Run one turn in a new conversation, until it ends or pauses.

        Args:
            text: The user's message.

        Raises:
            RunError: The turn failed, as when the model cannot be reached. A tool's own failure
                is not this: it goes back to the model.

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted
            >>> Agent(Scripted(["Hello."])).run("Hi.").text
            'Hello.'
        """
        from agentnb.api.bridge import block  # loaded with the first agent

        return block(self.arun(text), "agent.arun")

    async def arun(self, text: str) -> Run:
        """The async version of `run`."""
        self._config.check_input(text)
        return await self.conversation().asend(text)

    def conversation(
        self, id: str | None = None, state: Mapping[str, Any] | None = None
    ) -> Conversation:
        """Open the conversation with this id, or create it.

        Args:
            id: Its name in the store. Without one, it is new and gets a random id.
            state: First values for slots with `scope="conversation"`.

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted
            >>> agent = Agent(Scripted(["Hello.", "Goodbye."]))
            >>> agent.conversation("chat").send("Hi.").text
            'Hello.'
            >>> agent.conversation("chat").send("Bye.").text
            'Goodbye.'
        """
        from agentnb.api.store import open_conversation  # loaded with the first agent

        return open_conversation(self._store, id, state, self._config)

    def as_tool(self, name: str, description: str, **options: Unpack[ToolOptions]) -> Tool:
        """Make this agent a tool of another, a *sub-agent*.

        The tool takes a `task`, and gives this agent's answer. Each call starts it afresh, with its
        own slots. When it pauses, so does the agent that called it.

        Args:
            name: What the other agent's model calls it.
            description: What that model is told that it does.
            **options: As for `@tool`.

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted, call
            >>> poet = Agent(Scripted(["Roses are red."])).as_tool("poet", "Writes verse.")
            >>> editor = Agent(Scripted([call("poet", task="One line."), "Printed."]), [poet])
            >>> editor.run("Get me a poem.").messages[2].text
            'Roses are red.'
        """
        arguments = OneText("task", "What to do, with all that is needed to do it.")
        # The function is only for a direct call. The engine runs `agent` in the caller's log.
        tool = Tool(lambda task: self.run(task).text, name, description, arguments, **options)
        tool.agent = self._config
        return tool

    def as_step(
        self,
        name: str,
        on: Names,
        then: str | None = None,
        *,
        gather: bool = False,
        **options: Unpack[StepOptions],
    ) -> Step:
        """Make this agent a step of a process.

        Args:
            name: What frames and views call the step.
            on: The event that starts it. Its data is the agent's message: text, or else as JSON.
            then: The event that carries the agent's answer.
            gather: Start once, with a list of all the events, when no more can come.
            **options: As for `@step`.

        Examples:
            >>> from agentnb import Agent, End, Process, step
            >>> from agentnb.models import Scripted
            >>> critic = Agent(Scripted(["Too long."])).as_step("critic", "start", then="review")
            >>> @step(on="review")
            ... def report(review: str) -> End:
            ...     return End(f"The critic says: {review}")
            >>> Process([critic, report]).run("A draft.").text
            'The critic says: Too long.'
        """
        from agentnb.process.steps import Step  # here, to keep processes out of `import agentnb`

        step = Step(
            lambda task: self.run(task).text,
            on,
            gather=gather,
            name=name,
            emits=then or (),
            **options,
        )
        step.agent = self._config
        return step

    def replace(self, **changes: Any) -> Agent:
        """Make an agent like this one, on the same store, with some arguments changed.

        Args:
            **changes: Any of the arguments of `Agent`.

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted
            >>> Agent(Scripted([]), system="Be kind.").replace(max_rounds=5).system
            'Be kind.'
        """
        arguments = self._config.arguments()
        arguments["store"] = self._store
        return Agent(**(arguments | changes))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the agent without its store, as for a study's worker."""
        return partial(type(self), **self._config.arguments()), ()

    def __repr__(self) -> str:
        tools = ", ".join(tool.name for tool in self.tools)
        slots = ", ".join(self.slots)
        return f"<Agent {self._config.model_name}, tools [{tools}], slots [{slots}]>"
