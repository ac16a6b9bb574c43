"""Writes the Python that does what a click does, in the notebook's own variable names."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import agentnb
from agentnb.api.conversation import Conversation
from agentnb.api.store import Store
from agentnb.experiments.studies.saved import SavedStudy
from agentnb.records.decisions import Approve, Decision, Halt, Reject, Resample
from agentnb.records.safe_text import storable_text
from agentnb.records.values.frozen import EMPTY
from agentnb.store.reading import words
from agentnb.widgets.explorer.names import (
    UNNAMED_AGENT,
    UNNAMED_CONVERSATION,
    UNNAMED_RUN,
    Names,
    named_objects,
    notebook_variables,
)

# Writes one expression. A script and the line beside a button name things in different ways.
Line = Callable[[Names], str]

MIN_REPEATS = 3  # of one decision in a row, for them to be written as [decision] * n

_IMPORTABLE = {math: {"inf", "nan"}, agentnb: set(agentnb.__all__)}
_UNNAMED = {UNNAMED_AGENT, UNNAMED_CONVERSATION, UNNAMED_RUN}


def written(line: Line, extra_names: Mapping[str, object] = EMPTY) -> str:
    """Return a line for the kernel as it stands, after any imports that the notebook lacks.

    Args:
        line: Writes the expression.
        extra_names: Objects that no variable holds, each under an expression that gives it.
    """
    variables = notebook_variables(extra_names)
    expression = storable_text(line(Names(named_objects(variables))))
    return "\n".join([*heading_for(expression, variables), expression])


def heading_for(code: str, variables: Mapping[str, object]) -> Iterator[str]:
    """Yield the imports that some code needs, and a comment on each thing that has no name."""
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    # Any other name of the kit's, such as `step`, is here a variable of the notebook's.
    wanted = {name for name in used if name[0].isupper() or name in _IMPORTABLE[math]}
    for module, names in _IMPORTABLE.items():
        lacking = [
            name for name in wanted & names if variables.get(name) is not getattr(module, name)
        ]
        if lacking:
            yield f"from {module.__name__} import {', '.join(sorted(lacking))}"
    for name in sorted(used & _UNNAMED):
        yield f"# No variable leads to {name}. Give it a name in the cell that makes it."


def decisions_expression(decisions: Sequence[Decision]) -> str:
    """Return the argument of `resume` that makes these decisions."""
    first = decisions[0]
    can_stand_for_all = first == Approve() or isinstance(first, Reject | Resample | Halt)
    are_all_equal = all(decision == first for decision in decisions)
    if len(decisions) == 1 or (can_stand_for_all and are_all_equal):
        return words.decision(first)
    return " + ".join(_list_expressions(decisions))


def conversation_expression(conversation: Conversation, extra_names: Mapping[str, object]) -> str:
    """Return an expression for a conversation, with its agent."""
    return _names(extra_names).conversation(conversation)


def store_expression(store: Store) -> str:
    """Return an expression for a store: its variable, or else one through what uses it."""
    return _names(EMPTY).store(store) or "store"


def study_expression(study: SavedStudy) -> str:
    """Return an expression for a study: its variable, or else one through its store."""
    return _names(EMPTY).study(study)


def _names(extra_names: Mapping[str, object]) -> Names:
    return Names(named_objects(notebook_variables(extra_names)))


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
