"""`x.frames`: the log as tidy DataFrames."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agentnb.records.hints import hint
from agentnb.store.reading.scopes import Scope
from agentnb.store.samples import Sample

if TYPE_CHECKING:
    from pandas import DataFrame


class Frames:
    """The history of a run, a conversation, a comparison or a store, as pandas DataFrames.

    Get one from `x.frames`. Each table is built anew when it is read, and has the same columns and
    dtypes when it is empty. What is not known is missing, never zero.

    Every table starts with `conversation` (the id), `branch` (the label) and `turn`. All but `runs`
    and `annotations` also hold what sub-agents did, and end with `agent` and `under`, which say
    whose row it is. Calls, writes and decisions join on `conversation`, `batch` and `position`.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> comparison = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
        >>> comparison.frames.calls.query("tool == 'refund'")[["branch", "outcome"]]
          branch   outcome
        0    yes        ok
        2     no  rejected
    """

    def __init__(self, scopes: Sequence[Scope]) -> None:
        self._scopes = scopes

    @property
    def calls(self) -> "DataFrame":
        """One row per tool call, with its `tool`, `args`, `outcome`, `result` and times.

        Only `run.frames` of a paused run lists the calls that wait, with the outcome "waiting".
        """
        return self._build("calls")

    @property
    def batches(self) -> "DataFrame":
        """One row per batch, which is the calls of one reply, with its `wall_s` and `speedup`."""
        return self._build("batches")

    @property
    def writes(self) -> "DataFrame":
        """One row per write to a `slot`, with its `value` and the slot `before` and `after` it.

        A write to a `Folder` has a row for each changed `path`, and those three are that file's.
        """
        return self._build("writes")

    @property
    def decisions(self) -> "DataFrame":
        """One row per `decision` on a call, with who made it (`by`) and any edit to its `args`.

        A call that paused has the gate's row, and later a reviewer's. A decision's own `by=`
        is `reviewer`, and its `data=` gives a `data.NAME` column for each name.
        """
        return self._build("decisions")

    @property
    def messages(self) -> "DataFrame":
        """One row per message, with its `number` in the history, its `role` and its `text`."""
        return self._build("messages")

    @property
    def requests(self) -> "DataFrame":
        """One row per model request, with its `model`, `duration_s`, tokens and `cost`.

        Its `role` is "agent", "user" for a `SimulatedUser`, or "reviewer" for a `ModelReviewer`.
        """
        return self._build("requests")

    @property
    def events(self) -> "DataFrame":
        """One row per event or question of a process, in the order of emission."""
        return self._build("events")

    @property
    def runs(self) -> "DataFrame":
        """One row per turn, with its `status` and `text`, and a `state.NAME` column for each slot.

        An imported record adds its own fields, such as `reward`.
        """
        return self._build("runs")

    @property
    def annotations(self) -> "DataFrame":
        """One row per annotator (`by`) and conversation or `message`, with a column per value."""
        return self._build("annotations")

    if not TYPE_CHECKING:  # a type checker should still catch a misspelt name

        def __getattr__(self, name: str) -> object:
            known = [known for known in dir(type(self)) if not known.startswith("_")]
            if name in known:  # building it raised AttributeError, which must not be hidden
                return object.__getattribute__(self, name)
            raise AttributeError(f"There is no frame {name!r}. {hint(name, known)}")

    def __repr__(self) -> str:
        return (
            "<Frames: calls, batches, writes, decisions, messages, requests, events, runs, "
            "annotations>"
        )

    def _build(self, name: str) -> "DataFrame":
        from agentnb.analysis.tables import build  # pandas is slow to import

        return build(name, self._scopes).frame


def messages_with(text: str, scopes: Sequence[Scope]) -> "DataFrame":
    """Return the rows of `messages` that contain a text, in any case."""
    from agentnb.analysis.tables import build  # pandas is slow to import

    wanted = text.casefold()
    return build("messages", scopes, keeps=lambda row: wanted in row.text.casefold()).frame


class ArmFrames(Frames):
    """A comparison's tables. Each arm has the rows of any branch that it shared."""

    def _build(self, name: str) -> "DataFrame":
        from agentnb.analysis.arm_frames import of_comparison  # pandas is slow to import

        return of_comparison(name, self._scopes)


class StudyFrames(Frames):
    """A study's `samples`, and the other tables over each sample's whole episode.

    Those end with `task`, `repeat`, `arm` and `shared_by`. What several samples share, such as the
    way to the first pause, is there for each of them, and `shared_by` says for how many. So
    `(requests.cost / requests.shared_by).sum()` counts each request once.
    """

    def __init__(
        self, samples: Sequence[Sample], read_scopes: Callable[[], Sequence[tuple[Sample, Scope]]]
    ) -> None:
        self._samples = samples
        self._read_scopes = read_scopes  # slow, and `samples` does not need it

    @property
    def samples(self) -> "DataFrame":
        """One row per `task`, `repeat` and `arm`, with its `status`, `score` and `conversation`."""
        from agentnb.analysis.results import samples_frame  # pandas is slow to import

        return samples_frame(self._samples)

    def __repr__(self) -> str:
        return super().__repr__().replace(": ", ": samples, ")

    def _build(self, name: str) -> "DataFrame":
        from agentnb.analysis.arm_frames import of_study  # pandas is slow to import

        found = self._read_scopes()
        return of_study(name, [scope for _, scope in found], [sample for sample, _ in found])
