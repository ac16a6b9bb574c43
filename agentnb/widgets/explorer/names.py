"""Finds Python for a run or a conversation, starting from the notebook's own variables.

An expression gives the thing with the agent that it has in the view. It holds no random id, so it
still gives the right thing after the notebook's cells have run under a new kernel.
"""

from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from itertools import product
from typing import TypeVar

from IPython.core.getipython import get_ipython

from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import attached_config, branch_of, config_of, log_of
from agentnb.api.process import Process
from agentnb.api.process_handle import ProcessHandle
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.records.errors import RunError
from agentnb.store.branch import Branch
from agentnb.store.catalogue import has_lasting_id
from agentnb.store.samples import repeat_id_of

# These stand where no variable leads to a thing. A line with one raises before it changes anything.
UNNAMED_AGENT = "unnamed_agent"
UNNAMED_CONVERSATION = "unnamed_conversation"
UNNAMED_RUN = "unnamed_run"

_KIT_TYPES = (
    Agent,
    Comparison,
    Conversation,
    Process,
    ProcessHandle,
    Run,
    RunError,
    SavedStudy,
    Store,
)
T = TypeVar("T")


def notebook_variables(extra_names: Mapping[str, object]) -> dict[str, object]:
    """Return the kernel's variables, and objects that none holds, each under an expression."""
    shell = get_ipython()
    variables = shell.user_ns if shell else {}
    # IPython's own names for outputs depend on the order in which the cells ran.
    own = {name: value for name, value in variables.items() if name[:1] != "_" and name != "Out"}
    return own | dict(extra_names)


def named_objects(variables: Mapping[str, object]) -> dict[str, object]:
    """Return the kit's objects in some variables, then those inside these, each by expression."""
    named = {name: value for name, value in variables.items() if _is_of_kit(value)}
    for name, value in variables.items():
        named.update(_inside(name, value))
    return named


def is_same_store(one: Store, other: Store) -> bool:
    """Whether two stores are one object, or have opened one file."""
    return one is other or (one.path is not None and one.path == other.path)


class Names:
    """Writes expressions.

    Args:
        named: What they may start from, as `named_objects` gives it.
        absent: The keys of the branches that will not exist when they are evaluated.
    """

    def __init__(self, named: Mapping[str, object], absent: Set[int] = frozenset()) -> None:
        self._named = named
        self._absent = absent

    def run(self, run: Run) -> str:
        """Return an expression for a run, which stays right when its conversation moves on."""
        conversation = run.conversation
        for name, other in self._all(Run):
            if other == run and _has_same_agent(other.conversation, conversation):
                return name
        if run.status == "paused":
            attribute = "pauses"
        elif run.status != "error" and run in conversation.runs:
            attribute = "runs"
        else:
            attribute = "stops"  # a retry takes a failure's place in `runs`
        listed: list[Run] = getattr(conversation, attribute)
        if run in listed:
            return f"{self.conversation(conversation)}.{attribute}[{listed.index(run)}]"
        return UNNAMED_RUN  # it was rolled back, so only a variable could lead to it

    def conversation(self, conversation: Conversation) -> str:
        """Return an expression for a conversation, with its agent."""
        if name := self.variable_for(conversation):
            return name
        sample = self._sample_with(conversation)
        if not sample.keys() <= self._named.keys():
            return Names({**self._named, **sample}, self._absent).conversation(conversation)
        agent, store = self._agent_of(conversation)
        is_in_agents_store = store is not None and is_same_store(store, conversation.store)
        if is_in_agents_store and has_lasting_id(branch_of(conversation)):
            return f"{agent}.conversation({conversation.id!r})"
        expression, found = self._with_any_agent(conversation)
        if found is None or _has_same_agent(found, conversation):
            return expression
        return f"{expression}.with_agent({agent})"

    def variable_for(self, conversation: Conversation) -> str | None:
        """Return the name of a conversation with its agent, if it has one."""
        for name, other in self._all(Conversation):
            if other == conversation and _has_same_agent(other, conversation):
                return name
        return None

    def handle(self, handle: ProcessHandle) -> str:
        """Return an expression for the handle of a process that waits for events."""
        for name, other in self._all(ProcessHandle):
            if other is handle:
                return name
        name, store = self._agent_of(handle.conversation)
        process = UNNAMED_AGENT if store is None else name
        return f"{process}.attach({self.conversation(handle.conversation)}.id, auto_complete=False)"

    def study(self, study: SavedStudy) -> str:
        """Return an expression for a study: its variable, or else one through its store."""
        for name, other in self._all(SavedStudy):
            if other is study:
                return name
        store = self.store(results_of(study).store)
        return "study" if store is None else f"{store}.study({study.name!r})"

    def store(self, store: Store) -> str | None:
        """Return an expression for a store, or None if it is in memory and has no name."""
        for name, other in self._all(Store):
            if is_same_store(other, store):
                return name
        for name, value in self._named.items():
            if not isinstance(value, Agent | Process | Conversation):
                continue
            if is_same_store(value.store, store):
                return f"{name}.store"
        return None if store.path is None else f"Store({str(store.path)!r})"

    def _all(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        return ((name, value) for name, value in self._named.items() if isinstance(value, kind))

    def _sample_with(self, conversation: Conversation) -> dict[str, object]:
        """Name the repeat of a study that a conversation comes from, whose agent knows its task."""
        ancestors = _lineage(branch_of(conversation))
        branch = next((each for each in ancestors if each.study is not None), None)
        if branch is None:
            return {}
        for name, study in self._all(SavedStudy):
            results = results_of(study)
            if not is_same_store(results.store, conversation.store):
                continue
            design = results.design
            for task, repeat in product(design.tasks, range(design.repeats)):
                if f"{branch.id}/".startswith(f"{repeat_id_of(design.id_prefix, task, repeat)}/"):
                    with suppress(KeyError):  # none of its arms has ended
                        sample = study.sample(task, repeat)
                        return named_objects({f"{name}.sample({task!r}, {repeat})": sample})
        return {}

    def _agent_of(self, conversation: Conversation) -> tuple[str, Store | None]:
        """Return a name for a conversation's agent, with that one's store if a variable holds it.

        Otherwise the name is that of another conversation with the same agent.
        """
        for name, value in self._named.items():
            if not isinstance(value, Agent | Process):
                continue
            if config_of(value) is attached_config(conversation):
                return name, value.store
        alike = (
            name for name, other in self._all(Conversation) if _has_same_agent(other, conversation)
        )
        return next(alike, UNNAMED_AGENT), None

    def _with_any_agent(self, conversation: Conversation) -> tuple[str, Conversation | None]:
        """Return an expression for a conversation, and what it gives, which may lack the agent."""
        branch = branch_of(conversation)
        relatives = [
            (name, other)
            for name, other in self._all(Conversation)
            if is_same_store(other.store, conversation.store)
            if branch_of(other).root.key == branch.root.key
        ]
        for name, other in relatives:
            if other == conversation:
                return name, other
        if any(ancestor.key in self._absent for ancestor in _lineage(branch)):
            return UNNAMED_CONVERSATION, None
        if relatives:

            def remoteness(relative: tuple[str, Conversation]) -> tuple[bool, int]:
                other = relative[1]
                steps = len(_keys_of_lineage(branch_of(other)) ^ _keys_of_lineage(branch))
                return not _has_same_agent(other, conversation), steps

            return self._through_family(*min(relatives, key=remoteness), branch)
        store = self.store(conversation.store)
        if store is None:
            return UNNAMED_CONVERSATION, None
        without_agent = Conversation(conversation.store, branch, None)
        return store + self._lookup(conversation), without_agent

    def _through_family(self, name: str, at: Conversation, end: Branch) -> tuple[str, Conversation]:
        """Go up from a relative to the nearest shared ancestor, and down from there."""
        keys = [branch.key for branch in _lineage(end)]
        while branch_of(at).key not in keys and at.parent is not None:
            name += ".parent"
            at = at.parent
        for key in reversed(keys[: keys.index(branch_of(at).key)]):
            children = {branch_of(child).key: child for child in at.children}
            name += f".children[{self._index(key, list(children), at.store)}]"
            at = children[key]
        return name, at

    def _lookup(self, conversation: Conversation) -> str:
        """Return what finds a conversation in its store: its id, its label, or else its place."""
        store = conversation.store
        log = log_of(store)
        branch = branch_of(conversation)
        if has_lasting_id(branch):
            return f".conversation({branch.id!r})"
        # A file keeps the labels of earlier kernels too.
        if store.path is None and branch.label != branch.id and log.find(branch.label) is None:
            alike = [other for other in log.labelled(branch.label) if other.key not in self._absent]
            if len(alike) == 1:
                return f".conversation({branch.label!r})"
        keys = [other.key for other in log.branches()]
        return f".conversations[{self._index(branch.key, keys, store)}]"

    def _index(self, key: int, keys: list[int], store: Store) -> int:
        """Return a branch's place. In a file, that is from the end, past earlier kernels' work."""
        present = [other for other in keys if other not in self._absent]
        index = present.index(key)
        return index if store.path is None else index - len(present)


def _is_of_kit(value: object) -> bool:
    # Not isinstance, which reads `__class__` and so could run the code of a user's proxy.
    return issubclass(type(value), _KIT_TYPES)


def _inside(name: str, value: object) -> Iterator[tuple[str, object]]:
    """Yield the kit's objects that a value leads to, each with its expression."""
    for suffix, part in _parts(value):
        if _is_of_kit(part):
            yield name + suffix, part
            yield from _inside(name + suffix, part)


def _parts(value: object) -> Iterator[tuple[str, object]]:
    """Yield what a value holds. A list or a dict is read only if it begins with the kit's."""
    if not _is_of_kit(value) and type(value) not in (list, tuple, dict):
        return
    match value:
        case Run() | ProcessHandle():
            yield ".conversation", value.conversation
        case RunError():
            yield ".run", value.run
        case Comparison():
            yield ".origin", value.origin
            yield from ((f"[{label!r}]", run) for label, run in value.items())
        case [first, *_] if _is_of_kit(first):
            yield from ((f"[{index}]", item) for index, item in enumerate(value))
        case dict() if _is_of_kit(next(iter(value.values()), None)):
            keys = [key for key in value if type(key) in (str, int)]
            yield from ((f"[{key!r}]", value[key]) for key in keys)


def _has_same_agent(found: Conversation, wanted: Conversation) -> bool:
    """Whether one can stand for the other. Any agent will do for one that is only read."""
    config = attached_config(wanted)
    other = attached_config(found)
    if config is None or other is None:
        return config is None
    # A study makes a copy of its agent for each use. Only such copies share one `by_name`.
    return other.by_name is config.by_name and other.task is config.task


def _lineage(branch: Branch) -> Iterator[Branch]:
    """Yield a branch, its parent, and so on up to its root."""
    ancestor: Branch | None = branch
    while ancestor is not None:
        yield ancestor
        ancestor = ancestor.parent


def _keys_of_lineage(branch: Branch) -> set[int]:
    return {ancestor.key for ancestor in _lineage(branch)}
