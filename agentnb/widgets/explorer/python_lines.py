"""Writes the Python that does what a click does, in the notebook's own variable names.

`extra_names` has objects that no variable holds, each under an expression that gives it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from IPython.core.getipython import get_ipython

from agentnb.api.agent import Agent
from agentnb.api.conversation import Conversation
from agentnb.api.internals import attached_config, config_of
from agentnb.api.process import Process
from agentnb.api.run import Run
from agentnb.api.store import Store
from agentnb.experiments.comparison import Comparison
from agentnb.experiments.studies.saved import SavedStudy, results_of
from agentnb.records.decisions import Approve, Decision, Halt, Reject, Resample
from agentnb.store.reading import words

MIN_REPEATS = 3  # of one decision in a row, for them to be written as [decision] * n

_KIT_TYPES = (Agent, Comparison, Conversation, Process, Run, SavedStudy, Store)


def decisions_expression(decisions: Sequence[Decision]) -> str:
    """Return the argument of `resume` that makes these decisions."""
    first = decisions[0]
    can_stand_for_all = first == Approve() or isinstance(first, Reject | Resample | Halt)
    are_all_equal = all(decision == first for decision in decisions)
    if len(decisions) == 1 or (can_stand_for_all and are_all_equal):
        return words.decision(first)
    return " + ".join(_list_expressions(decisions))


def run_expression(run: Run, extra_names: Mapping[str, object]) -> str:
    """Return an expression that gives a run, even after its conversation has moved on."""
    for name, value in _named_objects(extra_names):
        if value == run:
            return name
    conversation = run.conversation
    attribute = "pauses" if run.status == "paused" else "runs"
    listed: Sequence[Run] = getattr(conversation, attribute)
    if run not in listed:
        return "run"
    return f"{conversation_expression(conversation, extra_names)}.{attribute}[{listed.index(run)}]"


def conversation_expression(conversation: Conversation, extra_names: Mapping[str, object]) -> str:
    """Return an expression for a conversation: by a name, its agent, or else an ancestor."""
    named = sorted(_named_objects(extra_names), key=lambda each: len(each[0]))
    candidates = [(name, value) for name, value in named if isinstance(value, Conversation)]
    candidates += [
        (f"{name}.conversation", value.conversation)
        for name, value in named
        if isinstance(value, Run)
    ]
    for expression, candidate in candidates:
        has_same_agent = attached_config(candidate) is attached_config(conversation)
        if candidate == conversation and has_same_agent:
            return expression
    for name, value in named:
        if isinstance(value, Agent | Process) and _belongs_to(conversation, value):
            return f"{name}.conversation({conversation.id!r})"

    expressions = {candidate: expression for expression, candidate in reversed(candidates)}
    ancestor = conversation
    path_down = ""
    while ancestor not in expressions:
        parent = ancestor.parent
        if parent is None:
            return f"agent.conversation({conversation.id!r})"
        path_down = f".children[{parent.children.index(ancestor)}]{path_down}"
        ancestor = parent
    return expressions[ancestor] + path_down


def study_expression(study: SavedStudy) -> str:
    """Return an expression for a study: its variable, or else one through its store."""
    named = list(_named_objects({}))
    for name, value in named:
        if value is study:
            return name
    for name, value in named:
        if value is results_of(study).store:
            return f"{name}.study({study.name!r})"
    return "study"


def store_expression(store: Store) -> str:
    """Return an expression for a store: its variable, or else one through an agent."""
    named = list(_named_objects({}))
    for name, value in named:
        if value is store:
            return name
    for name, value in named:
        if isinstance(value, Agent | Process | Conversation) and value.store is store:
            return f"{name}.store"
    return "store" if store.path is None else f"Store({str(store.path)!r})"


def _list_expressions(decisions: Sequence[Decision]) -> Iterator[str]:
    """Yield lists that add up to the decisions, with a long stretch of one written only once."""
    listed: list[str] = []
    for text, alike in groupby(map(words.decision, decisions)):
        count = len(list(alike))
        if count < MIN_REPEATS:
            listed += [text] * count
            continue
        if listed:
            yield f"[{', '.join(listed)}]"
            listed = []
        yield f"[{text}] * {count}"
    if listed:
        yield f"[{', '.join(listed)}]"


def _belongs_to(conversation: Conversation, agent: Agent | Process) -> bool:
    return config_of(agent) == attached_config(conversation) and agent.store == conversation.store


def _named_objects(extra_names: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    """Yield the kit's objects that the notebook can name, each with an expression for it."""
    shell = get_ipython()
    variables = shell.user_ns if shell else {}
    for name, value in [*variables.items(), *extra_names.items()]:
        # Not isinstance, which reads `__class__` and so could run the code of a user's proxy.
        if name.startswith("_") or not issubclass(type(value), _KIT_TYPES):
            continue
        yield name, value
        if isinstance(value, Comparison):
            for label, run in value.items():
                yield f"{name}[{label!r}]", run
            yield f"{name}.origin", value.origin
