"""What the buttons do. Each calls the public verb that its line of Python shows."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from agentnb.analysis.subject import Place
from agentnb.core.decisions import Decision, Proceed, Retry
from agentnb.core.errors import RunError
from agentnb.core.log.travel import still_at
from agentnb.core.pauses import Review
from agentnb.core.text import clean, error_text
from agentnb.core.values.frozen import EMPTY
from agentnb.widgets import recipes
from agentnb.widgets.forms import Form, describe_pause
from agentnb.widgets.payloads import Json
from agentnb.widgets.reader import Reader

Filled = Sequence[Json] | str  # a form, or after a failure "retry" or "proceed"

REFRESH_SECONDS = 0.3
NO_AGENT = (
    "Read-only: no agent is attached, and a store holds no code. Open the conversation with "
    "agent.conversation(id), or show Explorer(store, agent=agent)."
)


@dataclass(slots=True)
class Deed:
    """One click, and how it went."""

    line: str
    id: str  # of the place that it leads to
    status: str = "running"
    error: str | None = None


class Opening(NamedTuple):
    """What an explorer starts from."""

    setup: Json
    point: str  # the id of the selected place


class Actions:
    """Clicks can arrive on any thread. The work runs in the background, so no cell is held."""

    def __init__(
        self, reader: Reader, changed: Callable[[], None], named: Mapping[str, Any] = EMPTY
    ) -> None:
        self._reader, self._subject, self._changed = reader, reader.subject, changed
        self._named = named  # for the lines of Python
        self._deeds: list[Deed] = []

    def opening(self, parts: Sequence[str]) -> Opening:
        first = self._reader.first()
        has_agent = first is not None and self._subject.agent_of(first.branch) is not None
        setup = self._reader.setup(parts) | {"readOnly": None if has_agent else NO_AGENT}
        return Opening(setup, self._reader.name(first) if first else "")

    def requests(self) -> Mapping[str, Callable[..., Any]]:
        """All that a live explorer can ask for."""
        return {
            **self._reader.requests(),
            "pause": self.pause,
            "check": self.check,
            "decide": self.decide,
            "rewind": self.rewind,
            "stop": self.stop,
            "deeds": lambda: self._deeds[-8:],
            "follow": self.follow,
        }

    def pause(self, id: str) -> Json | None:
        place = self._reader.place(id)
        config = self._subject.agent_of(place.branch)
        if place.branch.writers and place.node.owner is not None:
            line = f"{recipes.conversation_expression(self._conversation(id), self._named)}.stop()"
            return {"id": id, "kind": "running", "line": line}
        if (shown := describe_pause(config, place, None if config else NO_AGENT)) is None:
            return None
        end = self._subject.end_of(place.branch)
        return shown | {"taken": end is None or not still_at(end.node, place.node)}

    def check(self, id: str, filled: Filled, label: str) -> Json:
        """Validate a form as it is typed, and give the lines that its two buttons stand for."""
        place = self._reader.place(id)
        made, problems = self._read(place, filled)
        label = label.strip() or self._label(place, made)
        run = recipes.expression(self._subject.run_at(place), self._named)
        resume = f".resume({recipes.decisions(made)})"
        lines = {"resume": run + resume, "fork": f"{run}.fork({label!r}){resume}"}
        return {"problems": problems, "label": label, **{k: clean(v) for k, v in lines.items()}}

    def decide(self, id: str, filled: Filled, label: str, how: str) -> str:
        """Resume the pause, or a fork of it. Gives the id to watch it by."""
        place, checked = self._reader.place(id), self.check(id, filled, label)
        if problem := next(filter(None, checked["problems"]), None):
            raise ValueError(problem)
        made, _ = self._read(place, filled)
        run = self._subject.run_at(place)
        run = run.fork(checked["label"]) if how == "fork" else run
        self._deeds.append(deed := Deed(checked[how], live := self._reader.watch(run._place)))
        self._subject.spawn(self._resume(run, made[0] if isinstance(filled, str) else made, deed))
        self._changed()
        return live

    def stop(self, id: str) -> None:
        self._conversation(id).stop()

    def rewind(self, id: str, round: int) -> str:
        place = self._reader.place(id)
        run, label = self._subject.run_at(place), self._unused(place, "what if")
        line = f"{recipes.expression(run, self._named)}.rewind({round}, {label!r})"
        paused = self._reader.include(run.rewind(round, label)._place)
        self._deeds.append(Deed(line, paused, "paused"))
        self._changed()
        return paused

    def follow(self, id: str) -> str:
        """Where a running turn is now: still running, or the place where it stopped."""
        if any(deed.id == id for deed in self._deeds):
            return id
        return self._reader.name(self._reader.place(id))

    async def _resume(self, run: Any, made: Review, deed: Deed) -> None:
        task = asyncio.ensure_future(run.aresume(made))
        while not (await asyncio.wait([task], timeout=REFRESH_SECONDS))[0]:
            self._changed()
        try:
            run = task.result()
            deed.status = run.status.value
        except BaseException as error:  # nobody awaits this, so the panel is where it must show
            deed.status, deed.error = "error", clean(error_text(error))
            run = error.run if isinstance(error, RunError) else run
        deed.id = self._reader.include(run._place)
        self._changed()

    def _conversation(self, id: str) -> Any:
        return self._subject.run_at(self._reader.place(id)).conversation

    def _read(self, place: Place, filled: Filled) -> tuple[list[Decision], list[str | None]]:
        if isinstance(filled, str):
            return [Retry() if filled == "retry" else Proceed()], []
        return Form(self._subject.agent_of(place.branch), place.node).read(filled)

    def _label(self, place: Place, made: Sequence[Decision]) -> str:
        kinds = {
            "edit" if getattr(d, "args", None) is not None else type(d).__name__.lower()
            for d in made
        }
        return self._unused(place, kinds.pop() if len(kinds) == 1 else "mixed")

    def _unused(self, place: Place, label: str) -> str:
        used = self._subject.timeline.labels_under(place.branch)
        numbered = (label if n == 1 else f"{label} {n}" for n in count(1))
        return next(name for name in numbered if name not in used)
