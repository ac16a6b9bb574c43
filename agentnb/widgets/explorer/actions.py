"""What an explorer's buttons do. Each calls the public method that its line of Python shows."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

from agentnb.api.internals import open_ended_handle
from agentnb.api.run import Run
from agentnb.records.decisions import Approve, Decision
from agentnb.records.limits import MAX_LEAVES
from agentnb.records.safe_text import storable_text
from agentnb.records.values.frozen import EMPTY
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import still_at
from agentnb.widgets.explorer.clicks import ClickLog
from agentnb.widgets.explorer.names import Names
from agentnb.widgets.explorer.python_lines import Line, decisions_expression, written
from agentnb.widgets.explorer.reader import Reader, is_live
from agentnb.widgets.explorer.watching import Watcher
from agentnb.widgets.panel.failed_calls import failed_calls
from agentnb.widgets.panel.panel import Panel, has_panel
from agentnb.widgets.preview.running import RunningPreviews, can_preview
from agentnb.widgets.preview.summary import PreviewSummary
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests
from agentnb.widgets.timeline.annotating import Annotating
from agentnb.widgets.tree.rows import TreeRow
from agentnb.widgets.what_if.editor import Editor, Fork

WHAT_IF_LABEL = "what if"
NO_AGENT = (
    "Read-only: no agent is attached, and a store holds no code. Open the conversation with "
    "agent.conversation(id), or show StoreTable(store, agent=agent)."
)
PRUNED = "Read-only: this conversation was pruned."
MOVED_ON = "This conversation has moved on."
IN_STUDY = (
    "This branch belongs to a study, so a decision goes on a new one. The results do not change."
)


class InitialView(NamedTuple):
    """What an explorer starts from."""

    setup: Json
    point: str  # the id of the selected checkpoint, or "" if there is none


class Actions:
    """Responds to a live explorer's requests: those that act, and through a `Reader` the rest.

    Args:
        reader: Reads what the explorer shows.
        on_change: Called, from any thread, when a click has changed the store.
        extra_names: Objects that no variable holds, each under an expression that gives it. The
            lines of Python can use these.
    """

    def __init__(
        self,
        reader: Reader,
        on_change: Callable[[], None],
        extra_names: Mapping[str, object] = EMPTY,
    ) -> None:
        self._reader = reader
        self._subject = reader.subject
        self._extra_names = extra_names
        self._watcher = Watcher(reader.subject, on_change)
        self._clicks = ClickLog(reader, self._watcher, extra_names)
        self._annotating = Annotating(reader, self._clicks.add_annotation, extra_names)
        self._previews = RunningPreviews()

    def initial_view(self, parts: Sequence[str]) -> InitialView:
        selected = self._reader.initial_selection()
        has_agent = selected is not None and self._subject.agent_of(selected.branch) is not None
        setup = self._reader.setup(parts) | {"readOnly": None if has_agent else NO_AGENT}
        setup["annotates"] = True
        return InitialView(setup, self._reader.register(selected) if selected else "")

    def requests(self) -> Requests:
        """Return the handler of each of `ExplorerRequests` in payloads.ts."""
        return {
            "tree": self.tree,
            **self._reader.timeline_requests(),
            **self._annotating.requests(),
            "group": self._reader.group,
            "compare": self._reader.compare,
            "originOfMany": self._reader.origin_of_many,
            "distribution": self._reader.distribution,
            "pause": self.pause,
            "moreCalls": self.more_calls,
            "wholeCall": self.whole_call,
            "follow": self.follow,
            "clicks": self._clicks.all,
            "script": self.script,
            "failedCalls": self.failed_calls,
            "check": self.check,
            "decide": self.decide,
            "preview": self.preview,
            "stopPreview": self._previews.stop,
            "checkResample": self.check_resample,
            "resample": self.resample,
            "message": lambda id, number: self._editor(id, number).describe(),
            "checkWhatIf": self.check_what_if,
            "forkAtMessage": self.fork_at_message,
            "resampleAtMessage": self.resample_at_message,
            "rewind": self.rewind,
            "stop": self.stop,
        }

    def script(self) -> str:
        return self._clicks.script()

    def names_variables(self, id: str) -> bool:
        """Whether the panel has lines or tools on show, which any cell may have outdated."""
        return bool(self._clicks.all()) or (id != "" and has_panel(self._reader.checkpoint(id)))

    def tree(self) -> list[TreeRow]:
        rows = self._reader.tree()
        self._watcher.watch(self._reader.checkpoint(row.id) for row in rows if is_live(row.id))
        return rows

    def failed_calls(self, id: str) -> list[Json]:
        """List the turn's batches in which a call failed for a cause that may have passed."""
        checkpoint = self._reader.checkpoint(id)
        if not checkpoint.node.is_stop or self._why_read_only(checkpoint):
            return []
        return [
            batch | {"line": self._written(self._rewinding(id, batch["round"]).line)}
            for batch in failed_calls(checkpoint)
        ]

    def pause(self, id: str) -> Json | None:
        """Return what the decision panel shows at a checkpoint, or None if it has nothing."""
        checkpoint = self._reader.checkpoint(id)
        if checkpoint.branch.writers and checkpoint.node.owner is not None:
            stop = None if checkpoint.branch.study else self._written(self._stopping(checkpoint))
            return {"id": id, "kind": "running", "line": stop}
        if not has_panel(checkpoint):
            return None
        return self._panel(checkpoint).describe() | {
            "readOnly": self._why_read_only(checkpoint),
            "forkOnly": self._why_fork_only(checkpoint),
        }

    def more_calls(self, id: str, shown_count: int) -> list[Json]:
        return self._panel(self._reader.checkpoint(id)).next_page(shown_count)

    def whole_call(self, id: str, index: int) -> Json:
        return self._panel(self._reader.checkpoint(id)).whole_card(index)

    def follow(self, id: str) -> str:
        """Return the id that a running turn has now: the same, or that of where it stopped."""
        checkpoint = self._reader.checkpoint(id)
        self._watcher.watch([checkpoint])
        if self._clicks.leads_to(id):
            return id  # a click has started it, though the store may not show that yet
        return self._reader.register(checkpoint)

    def check(self, id: str, filled: Json, label: str) -> Json:
        """Validate a form as it is typed, and return the lines that its buttons stand for."""
        checkpoint = self._reader.checkpoint(id)
        decisions, problems = self._panel(checkpoint).read(filled)
        run = self._subject.run_at(checkpoint)
        label = self._fork_label(checkpoint, decisions, label)
        has_preview = can_preview(self._subject.agent_of(checkpoint.branch), checkpoint, decisions)
        return {
            "problems": problems,
            "label": label,
            "fork": self._written(_resuming(run, decisions, label)),
            "resume": self._written(_resuming(run, decisions, None)),
            "preview": self._written(_previewing(run, decisions)) if has_preview else None,
        }

    def decide(self, id: str, filled: Json, label: str, on: Literal["fork", "resume"]) -> str:
        """Resume a pause, or a fork of it, in the background. Return the running turn's id."""
        checkpoint = self._reader.checkpoint(id)
        decisions = self._valid_decisions(checkpoint, filled)
        run = self._subject.run_at(checkpoint)
        label = self._fork_label(checkpoint, decisions, label)
        if on == "resume" and (reason := self._why_fork_only(checkpoint)):
            on_fork = self._written(_resuming(run, decisions, label)).splitlines()[-1]
            raise ValueError(f"{reason} Use {on_fork}")
        fork = label if on == "fork" else None
        review = decisions[0] if len(decisions) == 1 else decisions
        return self._clicks.resume(run, review, _resuming(run, decisions, fork), fork)

    def preview(self, id: str, filled: Json, ticket: str) -> Future[PreviewSummary]:
        """Start to preview a form's decisions. The response is sent when the calls have ended."""
        checkpoint = self._reader.checkpoint(id)
        decisions = self._valid_decisions(checkpoint, filled)
        run = self._subject.run_at(checkpoint)
        line = _previewing(run, decisions)
        on_success = partial(self._clicks.add_done, run, line, id, "completed")
        return self._previews.start(ticket, run, decisions, on_success)

    def check_resample(self, id: str, count: int) -> str:
        """Return the line that resamples a checkpoint."""
        run = self._run_at(id)
        return self._written(lambda names: names.run(run)) + _resampling(count)

    def resample(self, id: str, count: int) -> str:
        """Run many continuations of a checkpoint in the background, and return its id."""
        _check_count(count)
        return self._clicks.resample(self._run_at(id), count)

    def check_what_if(self, id: str, number: int, filled: Json, count: int) -> Json:
        """Validate an editor as it is typed, and return the lines that its buttons stand for."""
        editor = self._editor(id, number)
        label = self._what_if_label(id)
        try:
            fork = editor.fork(filled, label)
            start = editor.fork_to_resample(filled, label)
            resample = self._written(start.line) + _resampling(count) if start else None
        except (ValueError, TypeError) as error:
            return {"problem": storable_text(str(error)), "fork": None, "resample": None}
        return {"problem": None, "fork": self._written(fork.line), "resample": resample}

    def fork_at_message(self, id: str, number: int, filled: Json) -> str:
        """Fork just after a message, with any edit, and return the id of where the fork stands."""
        fork = self._editor(id, number).fork(filled, self._what_if_label(id))
        return self._clicks.fork(self._run_at(id), fork)

    def resample_at_message(self, id: str, number: int, filled: Json, count: int) -> str:
        """Fork at a message and run many continuations there. Return the id of the fork."""
        _check_count(count)
        fork = self._editor(id, number).fork_to_resample(filled, self._what_if_label(id))
        if fork is None:
            raise ValueError("This reply cannot be resampled. Fork with it, and go on from there.")
        return self._clicks.resample(self._run_at(id), count, fork)

    def rewind(self, id: str, round: int) -> str:
        """Fork to just before a round's batch, and return the id of the pause there."""
        return self._clicks.fork(self._run_at(id), self._rewinding(id, round))

    def stop(self, id: str) -> None:
        if self._clicks.stop_resampling(id):
            return
        checkpoint = self._reader.checkpoint(id)
        if checkpoint.branch.study:
            raise ValueError("A study is running this branch. Interrupt the study to stop it.")
        conversation = self._subject.conversation(checkpoint.branch)
        if checkpoint.is_running and not self._clicks.leads_to(id):  # a cell started it
            self._clicks.add_done(conversation, self._stopping(checkpoint), id, "cancelled")
        conversation.stop()

    def _run_at(self, id: str) -> Run:
        return self._subject.run_at(self._reader.checkpoint(id))

    def _written(self, line: Line) -> str:
        return written(line, self._extra_names)

    def _editor(self, id: str, number: int) -> Editor:
        if reason := self._why_read_only(self._reader.checkpoint(id)):
            raise ValueError(reason)
        return Editor(self._run_at(id), number)

    def _rewinding(self, id: str, round: int) -> Fork:
        run = self._run_at(id)
        label = self._what_if_label(id)
        make = partial(run.rewind, round, label)
        return Fork(lambda names: f"{names.run(run)}.rewind({round}, {label!r})", make)

    def _what_if_label(self, id: str) -> str:
        return self._unused_label(self._reader.checkpoint(id), WHAT_IF_LABEL)

    def _panel(self, checkpoint: Checkpoint) -> Panel:
        if not has_panel(checkpoint):
            raise ValueError(f"Nothing waits in conversation {checkpoint.branch.label!r} any more.")
        branch = checkpoint.branch
        return Panel(self._subject.agent_of(branch), checkpoint, self._subject.end_of(branch))

    def _valid_decisions(self, checkpoint: Checkpoint, filled: Json) -> list[Decision]:
        decisions, problems = self._panel(checkpoint).read(filled)
        for problem in problems:
            if problem:
                raise ValueError(problem)
        return decisions

    def _has_moved_on(self, checkpoint: Checkpoint) -> bool:
        end = self._subject.end_of(checkpoint.branch)
        return end is None or not still_at(end.node, checkpoint.node)

    def _why_read_only(self, checkpoint: Checkpoint) -> str | None:
        """Say why a pause cannot be decided at all, if it cannot."""
        if self._subject.end_of(checkpoint.branch) is None:
            return PRUNED
        return NO_AGENT if self._subject.agent_of(checkpoint.branch) is None else None

    def _why_fork_only(self, checkpoint: Checkpoint) -> str | None:
        """Say why a pause cannot be resumed in its own conversation, if it cannot."""
        if checkpoint.branch.study:
            return IN_STUDY
        return MOVED_ON if self._has_moved_on(checkpoint) else None

    def _fork_label(self, checkpoint: Checkpoint, decisions: Sequence[Decision], typed: str) -> str:
        return typed.strip() or self._unused_label(checkpoint, _default_label(decisions))

    def _stopping(self, checkpoint: Checkpoint) -> Line:
        conversation = self._subject.conversation(checkpoint.branch)
        return lambda names: f"{names.conversation(conversation)}.stop()"

    def _unused_label(self, checkpoint: Checkpoint, label: str) -> str:
        """Return `label`, with a number after it if a fork of this branch already has it."""
        used = self._subject.log.labels_under(checkpoint.branch)
        if label not in used:
            return label
        numbered = (f"{label} {number}" for number in count(2))
        return next(candidate for candidate in numbered if candidate not in used)


def _resuming(run: Run, decisions: Sequence[Decision], fork: str | None) -> Line:
    """Return the line that resumes a run, or a fork of it with this label."""
    argument = decisions_expression(decisions)
    handle = open_ended_handle(run.conversation)

    def line(names: Names) -> str:
        if fork is not None:
            return f"{names.run(run)}.resume({argument}, fork={fork!r})"
        # `run.resume` would end a process that is meant to go on waiting for events.
        resumed = names.run(run) if handle is None else names.handle(handle)
        return f"{resumed}.resume({argument})"

    return line


def _previewing(run: Run, decisions: Sequence[Decision]) -> Line:
    return lambda names: f"{names.run(run)}.preview({decisions_expression(decisions)})"


def _resampling(count: object) -> str:
    """Return the end of a line that resamples, or raise if `resample` would refuse the count."""
    _check_count(count)
    return f".resample({count})"


def _check_count(count: object) -> None:
    if type(count) is not int or not 1 <= count <= MAX_LEAVES:
        raise ValueError(f"Resample a whole number of times, from 1 to {MAX_LEAVES:,}.")


def _default_label(decisions: Sequence[Decision]) -> str:
    """Name a fork after its kind of decision, such as "reject"."""
    kinds = set(map(_kind_of, decisions))
    return kinds.pop() if len(kinds) == 1 else "mixed"


def _kind_of(decision: Decision) -> str:
    if isinstance(decision, Approve) and decision.args is not None:
        return "edit"
    return type(decision).__name__.lower()
