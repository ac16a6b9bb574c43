"""One batch of tool calls: run those that were approved, and give every call an ending."""

import re
import time
from collections.abc import Callable
from typing import Any

from agentnb.core import gating
from agentnb.core.config import Config
from agentnb.core.context import Context
from agentnb.core.errors import FrozenError, UnstorableError
from agentnb.core.log.entries import Barrier, Ending, Step, Verdict
from agentnb.core.log.nodes import Batch, Node, written
from agentnb.core.log.writer import Writer
from agentnb.core.parallel import Job, Map
from agentnb.core.records import Call, Result
from agentnb.core.state import describe, fold_steps
from agentnb.core.text import error_text, result_text, scrub, traceback_text
from agentnb.core.values.packing import unpack
from agentnb.core.values.patches import Patch

_WRONG_LOOP = re.compile("(bound|attached|belongs) to a different (event )?loop")
UNKNOWN = "The call was interrupted. It may or may not have taken effect."


class ToolJob(Job):
    """One approved call."""

    def __init__(self, config: Config, node: Node, batch: Batch, position: int) -> None:
        self.tool = tool = config.by_name[batch.calls[position].name]
        super().__init__(not tool.is_async, tool.timeout or config.tool_timeout)
        self.config, self.batch, self.position = config, batch, position
        self.snapshot, self.history = node.state, node.history

    def call(self) -> Any:
        return self.tool.run(self.batch.args(self.position), self._context)

    def capture(self, value: Any) -> tuple[str, dict[str, Patch] | None]:
        patches = None
        if isinstance(value, Result):
            patches = describe(value.writes or {}, self.snapshot, self.config.slots) or None
            value = value.value
        return scrub(result_text(value), self.config.secrets), patches

    def shown(self) -> Call:
        asked = self.batch.calls[self.position]
        return gating.shown(self.config, asked, self.batch.args(self.position))

    def ending(self) -> Ending:
        start, seconds, note = self.start, self.seconds, self._note()
        if self.outcome == "ok":
            text, patches = self.value
            return Ending("ok", text, patches, start, seconds, 1, None, None, note)
        if self.outcome == "timeout":
            text = f"The call timed out after {self.timeout:g} s."
            return Ending("timeout", text, None, start, seconds, 1, "transient", None, note)
        if self.outcome == "unknown":
            return Ending("unknown", UNKNOWN, None, start, seconds, 1, None, None, note)
        if self.outcome == "cancelled" or isinstance(self.value, KeyboardInterrupt):
            text = f"The call was cancelled {'before' if start is None else 'while'} it ran."
            return Ending("cancelled", text, None, start, seconds, int(start is not None))
        text, trace = failure_texts(self.value, self.config)
        return Ending("error", text, None, start, seconds, 1, "semantic", trace, note)

    def mistake(self) -> Exception | None:
        """A failure that is the programmer's to fix. The model could only retry it in vain."""
        error: Exception = self.value
        if isinstance(error, RuntimeError) and _WRONG_LOOP.search(str(error)):
            error.add_note(
                "A tool used an object that belongs to another event loop, such as the kernel's. "
                "Either await the a-twin (arun, asend, aresume, acompare), or call "
                "agentnb.use_kernel_loop() first."
            )
        elif not isinstance(error, FrozenError | UnstorableError):
            return None
        error.add_note(f"In tool {self.tool.name!r}.")
        return error

    def _context(self) -> Context:
        config = self.config
        return Context(self.snapshot, config.slots, config.env, self.history, self.position)

    def _note(self) -> str | None:
        verdict = self.batch.verdicts[self.position]
        if verdict.edit is None:
            return None
        args = scrub(result_text(unpack(verdict.edit)), self.config.secrets)
        return f"[The arguments were changed on review. The call ran with: {args}]"


async def run_batch(
    config: Config, log: Writer, batch: Batch, observe: Callable[[ToolJob], None] | None
) -> BaseException | None:
    """Map, barrier, fold. Whatever happens, the barrier is added with all that finished.

    Gives what must end the turn, if anything: an interrupt, a reducer's failure or a mistake.
    """
    node = log.node
    jobs = {
        i: ToolJob(config, node, batch, i) for i, v in batch.verdicts.items() if gating.may_run(v)
    }
    serial = any(job.tool.serial for job in jobs.values())
    at = time.time()
    work = Map(list(jobs.values()), serial=serial, max_threads=config.max_threads, observe=observe)
    log.begin(jobs)
    failure: BaseException | None = None
    try:
        await work.run()
    except BaseException as interrupt:
        failure = interrupt
    endings = [
        jobs[i].ending() if i in jobs else _not_run(v, "") for i, v in batch.verdicts.items()
    ]
    steps: tuple[Step, ...] = ()
    try:
        steps = _fold(config, node, endings)
    except BaseException as error:
        failure = failure or error
    log.add(Barrier(endings, steps, at, work.seconds, serial))
    mistakes = (job.mistake() for job in jobs.values() if job.outcome == "error")
    return failure or next(filter(None, mistakes), None)


def refuse_external(config: Config, batch: Batch) -> None:
    """A fork copies the state and not the world, so it must not act on the world again."""
    for position, verdict in batch.verdicts.items():
        name = batch.calls[position].name
        if gating.may_run(verdict) and config.by_name[name].external:
            raise PermissionError(
                f"Tool {name!r} is external, and this conversation is a fork, so nothing in its "
                "batch was run. Fork with agent= and a stand-in tool, or build the agent with "
                "allow_external=True."
            )


def close(batch: Batch, why: str, *, may_have_run: bool = False) -> Barrier:
    """End a batch that will not run, so that each call still has its result."""
    verdicts = [batch.verdicts.get(i, Verdict(i, "pause")) for i in range(len(batch.calls))]
    endings = [
        Ending("unknown", UNKNOWN, attempts=None)
        if may_have_run and gating.may_run(verdict)
        else _not_run(verdict, why)
        for verdict in verdicts
    ]
    return Barrier(endings, (), time.time(), None if may_have_run else 0.0)


def failure_texts(error: BaseException, config: Config) -> tuple[str, str]:
    """An exception's summary and traceback, fit to store."""
    texts = error_text(error), traceback_text(error)
    summary, trace = (scrub(text, config.secrets, limit=100_000) for text in texts)
    return summary, trace


def _not_run(verdict: Verdict, why: str) -> Ending:
    if verdict.decision == "reject":
        text = f"The call was refused and did not run. Reason: {verdict.text}"
        return Ending(
            "rejected",
            text if verdict.text else "The call was refused and did not run.",
            error_class="policy",
        )
    if verdict.decision == "reply":
        return Ending("replied", verdict.text or "")
    if verdict.problem is not None:
        return Ending("error", verdict.problem, error_class="semantic")
    return Ending("cancelled", f"The call was cancelled and did not run: {why}")


def _fold(config: Config, node: Node, endings: list[Ending]) -> tuple[Step, ...]:
    if not any(ending.writes for ending in endings):
        return ()
    writes = [written(ending, node.state) for ending in endings]
    return tuple(step for step, _ in fold_steps(node.state, writes, config.slots))
