"""One tool call as a job for the map: how it runs, when it is retried, and its result."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from agentnb.engine import gating, threads
from agentnb.engine.call_checks import check_edit
from agentnb.engine.checkouts import Checkouts, WithFolders
from agentnb.engine.context import Context, for_attempt, gave_draft, saw_arms_differ
from agentnb.engine.failures import ProgrammingError, classify, got_no_reply
from agentnb.engine.label_watch import ArmsDiffer
from agentnb.engine.middleware import ToolRequest, wrap
from agentnb.engine.parallel import Attempt, Job, JobOutcome
from agentnb.engine.subagents.call import SubagentCall, SubagentPaused
from agentnb.engine.tools.results import result_text
from agentnb.records.error_text import add_note, failure_texts
from agentnb.records.errors import FrozenError, UnstorableError
from agentnb.records.messages import Call, Result
from agentnb.records.safe_text import scrub
from agentnb.records.status import Outcome
from agentnb.records.values.packing import Packed, same, unpack
from agentnb.state.drafts import is_draft, is_draft_of
from agentnb.state.files.tree import FileTree
from agentnb.state.fold import capture_writes
from agentnb.state.masking import mask_writes
from agentnb.state.patches import MISSING, Patch
from agentnb.store.batch import Batch
from agentnb.store.calls import NOT_STARTED, UNKNOWN, CallResult, StoredEvent

if TYPE_CHECKING:
    from agentnb.engine.active_turn import ActiveTurn

_WRONG_LOOP = re.compile("(bound|attached|belongs) to a different (event )?loop")
_WRONG_LOOP_ADVICE = (
    "A tool used an object that belongs to another event loop, such as the kernel's. "
    "Either await the async version (arun, asend, aresume, acompare), or call "
    "agentnb.use_kernel_loop() first."
)


class Output(Struct, frozen=True):
    """A copy of what a call returned, with keys masked, in the form that the log stores."""

    text: str
    writes: dict[str, Patch] | None = None
    drafts: tuple[str, ...] = ()  # the slots whose writes came from `ctx.draft`
    events: tuple[StoredEvent, ...] = ()  # what a process's step emitted


class ToolJob(Job):
    """One approved call. It takes its snapshot of the state and the history when it is made."""

    noun = "tool"  # what messages call it
    _filtered_args: Packed | None = None  # set if a filter changed the arguments
    _latest_ctx: Context | None = None

    def __init__(self, turn: "ActiveTurn", batch: Batch, position: int) -> None:
        config = turn.config
        tool = config.by_name[batch.calls[position].name]
        self.config = config
        self.tool = tool
        self.batch = batch
        self.position = position
        self.take_snapshot(turn)
        self._callers = turn.setting.callers
        self._subagent = SubagentCall(turn, position, tool.agent) if tool.agent else None

        self.pauses_on_env_error = bool(turn.setting.pauses_on_env_error)
        self.timeout = tool.timeout or config.tool_timeout
        self.stops_by_itself = self._subagent is not None
        self.uses_thread = not tool.is_async and self._subagent is None
        self.starts_in_thread = self.uses_thread and not config.tool_filters  # filters are async

    def take_snapshot(self, turn: "ActiveTurn") -> None:
        """Make the turn as it now stands what the call will see."""
        self._node = turn.node
        self._snapshot = self._node.state
        self._surroundings = turn.surroundings("tool")

    def release(self) -> None:
        """Drop all that holds its snapshot, once its result is logged.

        Where each call of a batch has its own snapshot, they would add up to a copy for each call.
        """
        self.drop_copies()
        self.value = None  # an exception's traceback holds the tool's variables

    def drop_copies(self) -> None:
        """Drop what it read of the state, which would otherwise wait for the garbage collector."""
        self._snapshot = self._node.state  # the same state, with no value read yet
        self._latest_ctx = None

    def call(self, attempt: Attempt) -> Any:
        if not self.config.has_folders:
            return self._call(attempt, None)
        checkouts = Checkouts()
        return checkouts.around(partial(self._call, attempt, checkouts))

    def capture(self, value: Any) -> Output:
        if self._saw_arms_differ:
            raise ArmsDiffer
        if type(value) is not WithFolders:
            return self.output_of(value)
        output = self.output_of(value.value)
        if twice := value.folders.keys() & (output.writes or {}).keys():
            raise UnstorableError(
                f"The call changed the files in ctx.folder({min(twice)!r}), and also gave that "
                "slot in its writes. Do one or the other."
            )
        writes = (output.writes or {}) | self._patches_for(value.folders)
        return replace(output, writes=writes, drafts=(*output.drafts, *value.folders))

    def output_of(self, value: Any) -> Output:
        """Return what the log keeps of the value that the tool returned."""
        redactor = self.config.redactor
        if not isinstance(value, Result):
            return Output(scrub(result_text(value), redactor))
        writes = value.writes or {}
        patches = self._patches_for(writes)
        drafts = tuple(slot for slot in writes if self._is_draft(slot, writes[slot]))
        return Output(scrub(result_text(value.value), redactor), patches or None, drafts)

    def retry_after(self, outcome: JobOutcome, value: Any) -> float | None:
        backoff = self.tool.retry
        if backoff is None or self.attempts > backoff.retries:
            return None
        timed_out = outcome == "timeout"
        if self.tool.acts_on_world and (timed_out or got_no_reply(value)):
            return None  # its effect may have happened, or may be about to
        if timed_out and self._subagent:
            self._subagent.go_on_next_time()
        if timed_out or (outcome == "error" and classify(value) == "transient"):
            return backoff.delay * 2.0 ** max(0, self.attempts - 1)
        return None

    @property
    def is_paused(self) -> bool:
        """Whether it is a sub-agent that has paused, and will go on when the turn is resumed."""
        return type(self.value) is SubagentPaused

    def shown_call(self) -> Call:
        """Return the call as filters and observers see it."""
        stored = self.batch.calls[self.position]
        return gating.shown_call(self.config, stored, self.batch.current_args(self.position))

    def result(self) -> CallResult:
        """Return how the job ended. Its times and attempts are those of this run of the batch."""
        if self.outcome != "ok":
            return self._unsuccessful_result()
        output: Output = self.value
        return CallResult(
            "ok",
            output.text,
            output.writes,
            self.start,
            self.seconds,
            self.attempts,
            note=self._edit_note(),
            filtered_args=self._filtered_args,
            drafts=output.drafts,
            events=output.events,
            retry_waits=self.retry_waits,
        )

    def mistake(self) -> BaseException | None:
        """Return its failure if that is the programmer's to fix. A model would retry it in vain."""
        error = self.value
        if self._saw_arms_differ:  # whatever the tool made of that
            return self.with_notes(ArmsDiffer())
        if isinstance(error, ProgrammingError):
            return self.with_notes(error.error)
        if isinstance(error, RuntimeError) and _WRONG_LOOP.search(str(error)):
            return self.with_notes(error, _WRONG_LOOP_ADVICE)
        if isinstance(error, FrozenError | UnstorableError):
            return self.with_notes(error)
        return None

    def with_notes(self, error: BaseException, *advice: str) -> BaseException:
        """Add to an error any advice, and where it was raised."""
        add_note(error, *advice, f"In {self.noun} {self.tool.name!r}.")
        return error

    def timeout_text(self) -> str:
        """Return what the result of a timeout says."""
        return f"The call timed out after {self.timeout:g} s."

    def _unsuccessful_result(self) -> CallResult:
        def result(outcome: Outcome, text: str, **fields: Any) -> CallResult:
            timed = CallResult(outcome, text, None, self.start, self.seconds, self.attempts)
            return replace(
                timed, filtered_args=self._filtered_args, retry_waits=self.retry_waits, **fields
            )

        note = self._edit_note()
        doubt = " It may or may not have taken effect." if self.tool.acts_on_world else ""
        if self.outcome == "timeout":
            text = self.timeout_text() + doubt
            return result("timeout", text, error_class="transient", note=note)
        if self.outcome == "unknown" or self.is_paused:
            return result("unknown", UNKNOWN, note=note, is_retryable=True)
        if self.outcome == "cancelled" or isinstance(self.value, KeyboardInterrupt):
            text = f"The call was cancelled while it ran.{doubt}" if self.attempts else NOT_STARTED
            return result("cancelled", text, is_retryable=True)

        mistake = self.mistake()
        kind = classify(self.value)
        text, traceback = failure_texts(mistake or self.value, self.config.redactor)
        is_retryable = mistake is not None or (kind == "environment" and self.pauses_on_env_error)
        return result(
            "error",
            text,
            error_class=kind,
            traceback=traceback,
            note=note,
            is_retryable=is_retryable,
        )

    @property
    def _saw_arms_differ(self) -> bool:
        return self._latest_ctx is not None and saw_arms_differ(self._latest_ctx)

    def _edit_note(self) -> str | None:
        """Return what tells the model that a reviewer changed its arguments, if one did."""
        edit = self.batch.verdicts[self.position].edited_args
        if edit is None:
            return None
        args = scrub(result_text(unpack(edit)), self.config.redactor)
        return f"[The arguments were changed on review. The call ran with: {args}]"

    def _patches_for(self, writes: Mapping[str, Any]) -> dict[str, Patch]:
        patches = capture_writes(writes, self._snapshot, self.config.slots)
        return mask_writes(patches, self._snapshot, self.config.redactor)

    def _is_draft(self, slot: str, value: Any) -> bool:
        if type(value) is FileTree:  # its changes always merge, path by path
            return True
        if is_draft(value) and is_draft_of(self._snapshot.get(slot, MISSING), value):
            return True
        return self._latest_ctx is not None and gave_draft(self._latest_ctx, slot, value)

    def _call(self, attempt: Attempt, checkouts: Checkouts | None) -> Any:
        get_ctx = partial(self._context, attempt, checkouts)
        if self.config.tool_filters:
            return self._call_through_filters(attempt, get_ctx)
        return self._call_tool(self.batch.current_args(self.position), get_ctx)

    def _context(self, attempt: Attempt, checkouts: Checkouts | None) -> Context:
        earlier = self.batch.earlier.get(self.position)
        earlier_attempts = (earlier.attempts or 0) if earlier else 0
        ctx = self.config.context(self._node, self.position, self._surroundings, self._callers)
        ctx = for_attempt(ctx, earlier_attempts + attempt.number, attempt.should_stop, checkouts)
        self._latest_ctx = ctx
        return ctx

    def _call_tool(self, args: Packed, get_ctx: Callable[[], Context]) -> Any:
        if self._subagent:
            task = unpack(args, self.tool.arguments.classes)["task"]
            return self._subagent.run(result_text(task))
        return self.tool.run(args, get_ctx)

    async def _call_through_filters(
        self, attempt: Attempt, get_ctx: Callable[[], Context]
    ) -> Result:
        """Run the tool inside its filters. What a filter itself raises is a mistake."""
        original = ToolRequest(self.shown_call(), get_ctx())
        tool_errors: list[Exception] = []

        async def innermost(request: ToolRequest) -> Result:
            if request.call is original.call:
                args = self.batch.current_args(self.position)
            else:
                args = self._accept_changed_call(request.call)
            work = partial(self._call_tool, args, lambda: request.ctx)
            try:
                value = await self._from_event_loop(attempt, work)
            except Exception as error:
                tool_errors.append(error)
                raise
            return value if isinstance(value, Result) else Result(value)

        self._filtered_args = None
        try:
            return await wrap(self.config.tool_filters, innermost, Result)(original)
        except Exception as error:
            is_tool_error = error in tool_errors or error.__cause__ in tool_errors
            if is_tool_error or hasattr(error, "error_class"):
                raise
            raise ProgrammingError(error) from None

    async def _from_event_loop(self, attempt: Attempt, work: Callable[[], Any]) -> Any:
        """Await the tool's work, on a thread if the tool is a plain function."""

        def in_thread() -> Any:
            try:
                return work()
            finally:
                attempt.in_thread = False

        attempt.in_thread = self.uses_thread
        value = await threads.run(in_thread) if self.uses_thread else work()
        return await value if isawaitable(value) else value

    def _accept_changed_call(self, call: Call) -> Packed:
        """Validate the arguments that a filter passed on, and note them for the log."""
        if call.name != self.tool.name:
            raise ValueError("A tool filter may change a call's arguments, and not its tool.")
        verdict = self.batch.verdicts[self.position]
        args = check_edit(self.config, self.batch, verdict, dict(call.args))
        is_unchanged = same(args, self.batch.args_after_edit(verdict))
        self._filtered_args = None if is_unchanged else self.config.redactor.mask(args)
        return args
