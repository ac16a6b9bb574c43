"""The clicks that forked or resumed, and the work that they started in the background."""

import asyncio
from collections.abc import Awaitable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import takewhile

from agentnb.api.bridge import block, spawn
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, check_for_fork, checkpoint_of, open_ended_handle
from agentnb.api.run import Run
from agentnb.engine.pauses import Review
from agentnb.experiments.comparison import Comparison
from agentnb.records.error_text import error_text
from agentnb.records.errors import RunError
from agentnb.records.safe_text import storable_text
from agentnb.widgets.explorer.python_lines import Line, written
from agentnb.widgets.explorer.reader import Reader
from agentnb.widgets.explorer.script import Step, add_step, script_of
from agentnb.widgets.explorer.watching import Watcher
from agentnb.widgets.what_if.editor import Fork


@dataclass(slots=True)
class ClickRecord:
    """One click that forked or resumed, and how it went."""

    line: str  # of Python, which does the same
    id: str  # of the checkpoint that it leads to
    status: str = "running"
    error: str | None = None


class ClickLog:
    """Carries out clicks and lists them. Each method returns the id of what the view should show.

    Clicks can arrive on any thread. Turns run in the background, so that no cell is held up.

    Args:
        reader: Is told of the branches that the clicks make.
        watcher: Keeps the views up to date.
        extra_names: Objects that no variable holds, each under an expression that gives it.
    """

    def __init__(self, reader: Reader, watcher: Watcher, extra_names: Mapping[str, object]) -> None:
        self._reader = reader
        self._watcher = watcher
        self._extra_names = extra_names
        self._clicks: list[ClickRecord] = []
        self._roots: set[int] = set()  # the keys of the roots of what was clicked here
        self._resamples: list[tuple[ClickRecord, Future[None]]] = []

    def all(self) -> list[ClickRecord]:
        return list(self._clicks)

    def script(self) -> str:
        """Return these clicks as a script, with other views' clicks on the same families."""
        return script_of(self._reader.subject.store, self._roots)

    def leads_to(self, id: str) -> bool:
        return any(click.id == id for click in self._clicks)

    def add_done(self, start: Run | Conversation, line: Line, id: str, status: str) -> None:
        """List a click that has been carried out, and gave nothing to go on from."""
        self._add_step(start, line).noun = None
        self._add_click(written(line, self._extra_names), id, status)

    def add_annotation(self, conversation: Conversation, line: Line) -> None:
        """Add an annotation to the script. The timeline lists it, so the panel does not."""
        self._add_step(conversation, line).noun = None
        self._watcher.on_change()

    def fork(self, start: Run, fork: Fork) -> str:
        """Make a fork of a run, or of its conversation."""
        text = written(fork.line, self._extra_names)
        made = self._make(start, fork)
        id = self._reader.add_to_tree(checkpoint_of(made))
        return self._add_click(text, id, made.status.value).id

    def resume(self, start: Run, review: Review, line: Line, fork: str | None) -> str:
        """Start to resume a run, or a fork of it with this label."""
        text = written(line, self._extra_names)
        run = start
        if fork is not None:
            block(check_for_fork(start, review), "run.aresume")
            run = start.fork(fork)
        step = self._add_step(start, line)
        step.forks = _forks_between(start, run)
        step.handle = open_ended_handle(run.conversation)
        running_id = self._reader.register_running(checkpoint_of(run))
        click = self._add_click(text, running_id)
        spawn(self._resume(run, review, step, click))
        return running_id

    def resample(self, start: Run, count: int, fork: Fork | None = None) -> str:
        """Start many continuations of a run, or of a fork of it."""
        call = f".resample({count})"
        origin = fork.line if fork else lambda names: names.run(start)
        text = written(origin, self._extra_names) + call
        run = self._make(start, fork) if fork else start
        step = self._add_step(run, lambda names: names.run(run) + call)
        step.noun = "tries"
        click = self._add_click(text, self._reader.add_with_forks(checkpoint_of(run)))
        self._resamples.append((click, spawn(self._resample(run, count, step, click))))
        return click.id

    def stop_resampling(self, id: str) -> bool:
        """Cancel the continuations of a checkpoint, and return whether any were started there."""
        started = [work for click, work in self._resamples if click.id == id]
        for work in started:
            work.cancel()
        return bool(started)

    def _make(self, start: Run, fork: Fork) -> Run:
        made = fork.make()
        step = self._add_step(start, fork.line)
        step.forks = _forks_between(start, made)
        step.outcome = made
        return made

    def _add_step(self, start: Run | Conversation, line: Line) -> Step:
        step = add_step(Step(start, line, self._extra_names))
        self._roots.add(branch_of(step.conversation).root.key)
        return step

    def _add_click(self, text: str, id: str, status: str = "running") -> ClickRecord:
        click = ClickRecord(text, id, status)
        self._clicks.append(click)
        self._watcher.on_change()
        return click

    async def _resume(self, run: Run, review: Review, step: Step, click: ClickRecord) -> None:
        async def until_it_stops() -> Run:
            if step.handle is None:
                return await run.aresume(review)
            await step.handle.aresume(review)
            return await step.handle

        await self._carry_out(until_it_stops(), step, click)
        if isinstance(step.result, Run):
            run = step.result
            click.status = run.status.value
            step.is_unfinished = run.status == "cancelled"
        click.id = self._reader.add_to_tree(checkpoint_of(run))
        self._watcher.on_change()

    async def _resample(self, run: Run, count: int, step: Step, click: ClickRecord) -> None:
        older = set(run.conversation.children)
        await self._carry_out(run.aresample(count), step, click)
        if isinstance(step.result, Comparison):
            click.status = "completed"
        else:
            new = [fork for fork in run.conversation.children if fork not in older]
            step.forks = [fork for fork in new if fork.label.isdigit()]
        self._watcher.on_change()

    async def _carry_out(self, work: Awaitable[object], step: Step, click: ClickRecord) -> None:
        """Note what some work gives or raises, refreshing the views meanwhile."""
        refreshing = asyncio.create_task(self._watcher.keep_refreshing())
        try:
            step.outcome = await work
        except asyncio.CancelledError:
            click.status = "cancelled"
            step.is_unfinished = True
        except BaseException as error:  # nobody awaits this, so the panel is where it must show
            click.status = "error"
            click.error = storable_text(error_text(error))
            step.outcome = error
            step.is_unfinished = not isinstance(error, RunError)
        finally:
            refreshing.cancel()


def _forks_between(start: Run, end: Run) -> list[Conversation]:
    """Return `end`'s conversation and its ancestors, up to and without that of `start`."""
    lineage = [end.conversation, *reversed(end.conversation.ancestry)]
    return list(takewhile(lambda each: each != start.conversation, lineage))
