"""What an explorer's buttons do. Each calls the public method that its line of Python shows."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from itertools import count
from typing import Literal, NamedTuple

from agentnb.records.decisions import Approve, Decision
from agentnb.records.limits import MAX_LEAVES
from agentnb.records.safe_text import storable_text
from agentnb.records.values.frozen import EMPTY
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.navigation import still_at
from agentnb.widgets.explorer.clicks import ClickLog
from agentnb.widgets.explorer.python_lines import (
    conversation_expression,
    decisions_expression,
    run_expression,
)
from agentnb.widgets.explorer.reader import Reader
from agentnb.widgets.panel.panel import Panel, has_panel
from agentnb.widgets.preview.running import RunningPreviews, can_preview
from agentnb.widgets.preview.summary import PreviewSummary
from agentnb.widgets.shared.payloads import Json
from agentnb.widgets.shared.widget import Requests
from agentnb.widgets.what_if.editor import Editor

WHAT_IF_LABEL = "what if"
NO_AGENT = (
    "Read-only: no agent is attached, and a store holds no code. Open the conversation with "
    "agent.conversation(id), or show Explorer(store, agent=agent)."
)
PRUNED = "Read-only: this conversation was pruned."
MOVED_ON = "This conversation has moved on."
IN_STUDY = (
    "This branch belongs to a study, so a decision goes on a fork. The results do not change."
)


class InitialView(NamedTuple):
    """What an explorer starts from."""

    setup: Json
    point: str  # the id of the selected checkpoint, or "" if there is none


class _ButtonLines(NamedTuple):
    """The line of Python for each of the panel's buttons."""

    label: str  # that the fork would get
    fork: str
    resume: str
    preview: str | None  # None if these decisions cannot be previewed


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
        self._clicks = ClickLog(reader, on_change)
        self._previews = RunningPreviews()

    def initial_view(self, parts: Sequence[str]) -> InitialView:
        selected = self._reader.initial_selection()
        has_agent = selected is not None and self._subject.agent_of(selected.branch) is not None
        setup = self._reader.setup(parts) | {"readOnly": None if has_agent else NO_AGENT}
        return InitialView(setup, self._reader.register(selected) if selected else "")

    def requests(self) -> Requests:
        """Return the handler of each of `ExplorerRequests` in payloads.ts."""
        return {
            "tree": self._reader.tree,
            "turns": self._reader.turns,
            "call": self._reader.call,
            "text": self._reader.text,
            "group": self._reader.group,
            "compare": self._reader.compare,
            "originOfMany": self._reader.origin_of_many,
            "distribution": self._reader.distribution,
            "pause": self.pause,
            "moreCalls": self.more_calls,
            "wholeCall": self.whole_call,
            "follow": self.follow,
            "clicks": self._clicks.latest,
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

    def pause(self, id: str) -> Json | None:
        """Return what the decision panel shows at a checkpoint, or None if it has nothing."""
        checkpoint = self._reader.checkpoint(id)
        if checkpoint.branch.writers and checkpoint.node.owner is not None:
            return {"id": id, "kind": "running", "line": self._stop_line(checkpoint)}
        if not has_panel(checkpoint):
            return None
        return self._panel(checkpoint).describe() | {
            "readOnly": self._why_read_only(checkpoint),
            "taken": self._has_moved_on(checkpoint),
            "forkOnly": self._why_fork_only(checkpoint),
        }

    def more_calls(self, id: str, shown_count: int) -> list[Json]:
        return self._panel(self._reader.checkpoint(id)).next_page(shown_count)

    def whole_call(self, id: str, index: int) -> Json:
        return self._panel(self._reader.checkpoint(id)).whole_card(index)

    def follow(self, id: str) -> str:
        """Return the id that a running turn has now: the same, or that of where it stopped."""
        if self._clicks.leads_to(id):
            return id  # a click has started it, though the store may not show that yet
        return self._reader.register(self._reader.checkpoint(id))

    def check(self, id: str, filled: Json, label: str) -> Json:
        """Validate a form as it is typed, and return the lines that its buttons stand for."""
        checkpoint = self._reader.checkpoint(id)
        decisions, problems = self._panel(checkpoint).read(filled)
        lines = self._button_lines(checkpoint, decisions, label)
        return {"problems": problems, **lines._asdict()}

    def decide(self, id: str, filled: Json, label: str, on: Literal["fork", "resume"]) -> str:
        """Resume a pause, or a fork of it, in the background. Return the running turn's id."""
        checkpoint = self._reader.checkpoint(id)
        decisions = self._valid_decisions(checkpoint, filled)
        run = self._subject.run_at(checkpoint)
        lines = self._button_lines(checkpoint, decisions, label)
        if on == "fork":
            run = run.fork(lines.label)
        elif reason := self._why_fork_only(checkpoint):
            raise ValueError(f"{reason} Use {lines.fork}")
        return self._clicks.resume(run, decisions, lines.fork if on == "fork" else lines.resume)

    def preview(self, id: str, filled: Json, ticket: str) -> Future[PreviewSummary]:
        """Start to preview a form's decisions. The response is sent when the calls have ended."""
        checkpoint = self._reader.checkpoint(id)
        decisions = self._valid_decisions(checkpoint, filled)
        return self._previews.start(ticket, self._subject.run_at(checkpoint), decisions)

    def check_resample(self, id: str, count: int) -> str:
        """Return the line that resamples a checkpoint."""
        run = self._subject.run_at(self._reader.checkpoint(id))
        return run_expression(run, self._extra_names) + _resampling(count)

    def resample(self, id: str, count: int) -> str:
        """Run many continuations of a checkpoint in the background, and return its id."""
        run = self._subject.run_at(self._reader.checkpoint(id))
        return self._clicks.resample(run, count, self.check_resample(id, count))

    def check_what_if(self, id: str, number: int, filled: Json, count: int) -> Json:
        """Validate an editor as it is typed, and return the lines that its buttons stand for."""
        editor = self._editor(id, number)
        label = self._what_if_label(id)
        try:
            fork = editor.fork(filled, label)
            start = editor.fork_to_resample(filled, label)
            resample = start.line + _resampling(count) if start else None
        except (ValueError, TypeError) as error:
            return {"problem": storable_text(str(error)), "fork": None, "resample": None}
        return {"problem": None, "fork": fork.line, "resample": resample}

    def fork_at_message(self, id: str, number: int, filled: Json) -> str:
        """Fork just after a message, with any edit, and return the id of where the fork stands."""
        fork = self._editor(id, number).fork(filled, self._what_if_label(id))
        return self._clicks.add_fork(fork.make(), fork.line)

    def resample_at_message(self, id: str, number: int, filled: Json, count: int) -> str:
        """Fork at a message and run many continuations there. Return the id of the fork."""
        start = self._editor(id, number).fork_to_resample(filled, self._what_if_label(id))
        if start is None:
            raise ValueError("This reply cannot be resampled. Fork with it, and go on from there.")
        line = start.line + _resampling(count)
        return self._clicks.resample(start.make(), count, line)

    def rewind(self, id: str, round: int) -> str:
        """Fork to just before a round's batch, and return the id of the pause there."""
        run = self._subject.run_at(self._reader.checkpoint(id))
        label = self._what_if_label(id)
        line = f"{run_expression(run, self._extra_names)}.rewind({round}, {label!r})"
        return self._clicks.add_fork(run.rewind(round, label), line)

    def stop(self, id: str) -> None:
        if self._clicks.stop_resampling(id):
            return
        branch = self._reader.checkpoint(id).branch
        if branch.study:
            raise ValueError("A study is running this branch. Interrupt the study to stop it.")
        self._subject.conversation(branch).stop()

    def _editor(self, id: str, number: int) -> Editor:
        checkpoint = self._reader.checkpoint(id)
        if reason := self._why_read_only(checkpoint):
            raise ValueError(reason)
        run = self._subject.run_at(checkpoint)
        conversation = conversation_expression(run.conversation, self._extra_names)
        return Editor(run, number, conversation, run_expression(run, self._extra_names))

    def _what_if_label(self, id: str) -> str:
        return self._unused_label(self._reader.checkpoint(id), WHAT_IF_LABEL)

    def _panel(self, checkpoint: Checkpoint) -> Panel:
        if not has_panel(checkpoint):
            raise ValueError(f"Nothing waits in conversation {checkpoint.branch.label!r} any more.")
        return Panel(self._subject.agent_of(checkpoint.branch), checkpoint)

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

    def _button_lines(
        self, checkpoint: Checkpoint, decisions: Sequence[Decision], typed_label: str
    ) -> _ButtonLines:
        label = typed_label.strip() or self._unused_label(checkpoint, _default_label(decisions))
        run = run_expression(self._subject.run_at(checkpoint), self._extra_names)
        argument = decisions_expression(decisions)
        resume = f"resume({argument})"
        has_preview = can_preview(self._subject.agent_of(checkpoint.branch), checkpoint, decisions)
        return _ButtonLines(
            label,
            fork=storable_text(f"{run}.fork({label!r}).{resume}"),
            resume=storable_text(f"{run}.{resume}"),
            preview=storable_text(f"{run}.preview({argument})") if has_preview else None,
        )

    def _stop_line(self, checkpoint: Checkpoint) -> str | None:
        """Return the line that stops a turn, or None in a study, which would lose a sample."""
        if checkpoint.branch.study:
            return None
        conversation = self._subject.conversation(checkpoint.branch)
        return f"{conversation_expression(conversation, self._extra_names)}.stop()"

    def _unused_label(self, checkpoint: Checkpoint, label: str) -> str:
        """Return `label`, with a number after it if a fork of this branch already has it."""
        used = self._subject.log.labels_under(checkpoint.branch)
        if label not in used:
            return label
        numbered = (f"{label} {number}" for number in count(2))
        return next(candidate for candidate in numbered if candidate not in used)


def _resampling(count: object) -> str:
    """Return the end of a line that resamples, or raise if `resample` would refuse the count."""
    if type(count) is not int or not 1 <= count <= MAX_LEAVES:
        raise ValueError(f"Resample a whole number of times, from 1 to {MAX_LEAVES:,}.")
    return f".resample({count})"


def _default_label(decisions: Sequence[Decision]) -> str:
    """Name a fork after its kind of decision, such as "reject"."""
    kinds = set(map(_kind_of, decisions))
    return kinds.pop() if len(kinds) == 1 else "mixed"


def _kind_of(decision: Decision) -> str:
    if isinstance(decision, Approve) and decision.args is not None:
        return "edit"
    return type(decision).__name__.lower()
