"""What can simply be compared between two runs of a study, and the comparison.

No program can tell from the outside whether code has changed. So this is a safety net under
`run(resume=True)`, whose caller vouches for the rest.
"""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from enum import Enum
from functools import partial
from numbers import Number
from operator import itemgetter
from typing import Any

from agentnb.api.internals import config_of, node_of
from agentnb.api.run import Run
from agentnb.engine.agent_config import AgentConfig
from agentnb.engine.frozen_env import field_names
from agentnb.engine.gates import PauseOn
from agentnb.engine.tools.wrappers import layers
from agentnb.experiments.arm import Arm
from agentnb.experiments.studies.source_text import SourceReader
from agentnb.experiments.studies.task import Task
from agentnb.models.roles import Role, Wrapper
from agentnb.models.scripted import Scripted
from agentnb.records.decisions import Decision
from agentnb.records.redaction.names import is_key, name_says
from agentnb.records.reprs import stable_repr
from agentnb.records.values.held import Held, repack
from agentnb.records.values.packing import to_bytes
from agentnb.state.files.tree import FileTree, snapshot_of
from agentnb.store.samples import Design

_THEN = "then"


class Fingerprint:
    """Digests of a study's parts, by the names that an error would call them.

    Attributes:
        settings: Of values, such as a prompt or a schema.
        sources: Of functions' source code. A function whose source cannot be read has none.
    """

    def __init__(self) -> None:
        self.settings: dict[str, str] = {}
        self.sources: dict[str, str] = {}
        self._reader = SourceReader()
        self._containers: dict[int, tuple[object, str]] = {}  # by id: tasks may share a large one

    def add_agent(self, config: AgentConfig, prefix: str = "") -> None:
        """Add an agent's parts. `prefix` is put before a sub-agent's."""
        self._add_model(f"{prefix}model", config.model)
        self._add(f"{prefix}system", config.system)
        timeouts = [(tool.name, tool.timeout) for tool in config.tools if tool.timeout]
        self._add(f"{prefix}limits", config.max_rounds, config.tool_timeout, timeouts)
        self._add(f"{prefix}tools", [(t.name, t.description, t.checksum) for t in config.tools])
        held = [tool.name for tool in config.tools if tool.needs_approval]
        self._add(f"{prefix}tools that need approval", held)
        for tool in config.tools:
            self._add_source(f"{prefix}tool {tool.name!r}", tool.function)
            if tool.agent is not None:
                self.add_agent(tool.agent, f"{prefix}sub-agent {tool.name!r}'s ")
        slots = sorted(config.slots.items())
        self._add(f"{prefix}slots", [(name, s.scope, s.stored_init.digest) for name, s in slots])
        self.add_reviewer(f"{prefix}gate", config.gate)

    def add_reviewer(self, name: str, reviewer: object) -> None:
        """Add a gate, an arm, `then` or a user."""
        match reviewer:
            case Role():
                self._add(name, _field_values(reviewer, without=["model"]))
                self._add_model(f"model of {name}", reviewer.model)
            case Wrapper():
                self._add(name, type(reviewer).__name__, _field_values(reviewer, reviewer.wraps))
                for argument, inner in reviewer.inner.items():
                    self.add_reviewer(f"{argument}= of {name}", inner)
            case PauseOn(names, reason):
                self._add(name, sorted(names), reason)
            case _ if reviewer is None or isinstance(reviewer, Decision | list | tuple):
                self._add(name, reviewer)
            case _:
                self._add(name, "a function")
                self._add_source(name, reviewer)

    def add_arm(self, label: str, arm: Arm, shares: bool) -> None:
        """Add an arm, as it was given: one with no policy follows `then`."""
        name = f"arm {label!r}"
        self.add_reviewer(name, arm.first)
        self.add_reviewer(f"policy of {name}", arm.policy)
        self.add_reviewer(f"change of {name}", arm.change)
        self._add(f"kind of {name}", arm.agent is not None, shares)
        if arm.agent is not None:
            self.add_agent(config_of(arm.agent), f"{name}'s ")

    def add_then(self, then: object) -> None:
        if then is not None:  # a study that had none may be given one
            self.add_reviewer(_THEN, then)

    def add_task(self, name: str, task: Task, config: AgentConfig) -> None:
        first_values = config.first_values_from(task.state).values if task.state else {}
        world = sorted((slot, value.digest) for slot, value in first_values.items())
        env = self._plain_data(task.env)
        start = _content_of(task.prompt) if isinstance(task.prompt, Run) else task.prompt
        self._add(f"task {name!r}", start, task.max_turns, world, env, self._plain_data(task.data))
        self.add_reviewer(f"user of task {name!r}", task.user)

    def source_of(self, function: object) -> str:
        """A digest of a source and the values bound to it, or "" if there is no source."""
        source = self._reader.of(function)
        return "" if source is None else _digest(source + stable_repr(_bound_values(function)))

    def changes_since(self, earlier: Design) -> list[str]:
        """The parts that differ. New tasks and arms are no change: they extend a study."""
        changed = [
            name
            for ours, theirs in ((self.settings, earlier.settings), (self.sources, earlier.sources))
            for name, digest in ours.items()
            if theirs.get(name, digest) != digest
        ]
        if _THEN in earlier.settings and _THEN not in self.settings:
            changed.append(_THEN)
        return list(dict.fromkeys(changed))

    def _add(self, name: str, *values: object) -> None:
        self.settings[name] = _digest(stable_repr(values))

    def _add_source(self, name: str, function: object) -> None:
        if digest := self.source_of(function):
            self.sources[name] = digest

    def _add_model(self, name: str, model: Any) -> None:
        fallback = type(model).__name__, str(getattr(model, "name", ""))
        self._add(name, getattr(model, "identity", fallback))
        if isinstance(model, Scripted):
            self._add_source(name, model.script)

    def _plain_data(self, value: object) -> object:
        """An env's plain values, less its keys, which may be renewed. Other objects are None."""
        parts = _parts_of(value)
        if parts is None:
            return value if _is_setting("", value) else None
        if id(value) not in self._containers:
            self._containers[id(value)] = value, ""  # in case it holds itself
            found = [
                (name, self._plain_data(part)) for name, part in parts if not _is_key(name, part)
            ]
            self._containers[id(value)] = value, _digest(stable_repr(found))
        return self._containers[id(value)][1]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def _field_values(reviewer: Role | Wrapper, without: Sequence[str]) -> list[object]:
    names = [field.name for field in dataclasses.fields(reviewer)]
    return [getattr(reviewer, name) for name in names if name not in without]


def _parts_of(value: object) -> list[tuple[str, object]] | None:
    """What a container or an env of attributes holds, in an order that every process agrees on."""
    if isinstance(value, Mapping):
        return sorted(((str(name), item) for name, item in value.items()), key=itemgetter(0))
    if isinstance(value, list | tuple):
        return [("", item) for item in value]
    if isinstance(value, set | frozenset):
        return [("", item) for item in sorted(value, key=stable_repr)]
    return [(name, getattr(value, name)) for name in field_names(value)] or None


def _bound_values(function: object) -> list[object]:
    """The plain values in a partial or a frozen dataclass. A list or a dict may be a log."""
    bound: list[tuple[str, object]] = []
    for layer in layers(function):  # type: ignore[arg-type]
        if isinstance(layer, partial):
            bound += [*(("", value) for value in layer.args), *sorted(layer.keywords.items())]
        elif getattr(getattr(layer, "__dataclass_params__", None), "frozen", False):
            bound += _parts_of(layer) or []
    return [(name, value) for name, value in bound if _is_setting(name, value)]


def _is_setting(name: str, value: object) -> bool:
    is_plain = isinstance(value, str | Number | date | timedelta | Enum | Decision)
    return is_plain and not _is_key(name, value)


def _is_key(name: str, value: object) -> bool:
    return isinstance(value, str) and is_key(value, name_says(name))


def _content_of(run: Run) -> object:
    """Not its repr, which cuts tables and orders sets differently in each process."""
    said = [(m.role, m.text, [(c.name, c.args) for c in m.calls]) for m in run.messages]
    return said, {slot: _identity(value) for slot, value in node_of(run).state.items()}


def _identity(value: Held) -> bytes:
    return snapshot_of(value).digest if isinstance(value, FileTree) else to_bytes(repack(value))
