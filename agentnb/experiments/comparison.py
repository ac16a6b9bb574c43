"""Comparison: the arms that went on from one run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from agentnb.api import upward
from agentnb.api.frame_display import without_maths
from agentnb.api.internals import checkpoint_of
from agentnb.api.run import Run
from agentnb.api.viewable import Viewable
from agentnb.experiments.distribution import distributions
from agentnb.records.hints import hint
from agentnb.store.navigation import fork_point
from agentnb.store.reading.scopes import since

if TYPE_CHECKING:
    from pandas import DataFrame

_DISTRIBUTION_COLUMNS = ["after", "kind", "tools", "next", "count", "share", "arms"]


class Comparison(Viewable, Mapping[str, Run]):
    """What `run.compare` or `run.resample` gives: a read-only mapping of label to `Run`.

    End a cell with it to see the arms side by side, or many continuations as a distribution.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> paused = support_desk().run(COMPLAINT)
        >>> comparison = paused.compare(yes=Approve(), no=Reject())
        >>> list(comparison), comparison["yes"].status, comparison.origin == paused
        (['yes', 'no'], 'completed', True)
    """

    def __init__(self, origin: Run, arms: Mapping[str, Run]) -> None:
        self._origin = origin
        self._arms = dict(arms)

    @property
    def origin(self) -> Run:
        """The run that the arms were forked from."""
        return self._origin

    @property
    def frames(self) -> "upward.Frames":
        """What happened since the fork, as DataFrames. `branch` is the arm's label.

        If arms shared a branch, each has its rows, and a column `shared_by` counts those arms.
        """
        origin = checkpoint_of(self._origin)
        scopes = []
        for end in map(checkpoint_of, self.values()):
            scope = since(end.branch, fork_point([origin, end]), end.node)
            scopes.append(scope if scope.nodes else scope._replace(ends=[end.node]))
        return upward.ArmFrames(scopes)

    def distribution(self) -> "DataFrame":
        """Group the arms by what they did next: the calls of the model's first reply, or its text.

        There is a row for each thing done, with the commonest tools first. A reply that several
        arms share counts once.

        | Column | Holds |
        |---|---|
        | `after` | How these arms began, such as "Approve()". It is "" if they just went on. |
        | `kind` | "calls", "answer", "user" if a user spoke first, or "none" for no reply. |
        | `tools` | The names of the tools called. |
        | `next` | The calls with their arguments, the text, or else the run's status. |
        | `count`, `share` | How often it was done, and its share of those that began that way. |
        | `arms` | The labels of the arms that did it. |

        Examples:
            >>> from agentnb import Agent
            >>> from agentnb.models import Scripted
            >>> flips = iter(["Heads.", "Heads.", "Tails.", "Heads.", "Heads."])
            >>> chat = Agent(Scripted(lambda messages: next(flips))).run("Flip.").conversation
            >>> chat.at(1).resample(4).distribution()[["next", "count", "share"]]
                 next  count  share
            0  Heads.      3   0.75
            1  Tails.      1   0.25
        """
        import pandas as pd

        labels = list(self)
        ends = [checkpoint_of(run) for run in self.values()]
        rows = []
        for found in distributions(checkpoint_of(self._origin), ends):
            total = found.count
            for action in found.actions:
                for group in action.groups:
                    arms = [labels[position] for position in group.members]
                    rows.append((found.after, *group.next, group.count, group.count / total, arms))
        return without_maths(pd.DataFrame(rows, columns=_DISTRIBUTION_COLUMNS))

    def __getitem__(self, label: str) -> Run:
        if label not in self._arms:
            raise KeyError(f"No arm is labelled {label!r}. {hint(label, self._arms)}")
        return self._arms[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arms)

    def __len__(self) -> int:
        return len(self._arms)
