"""The timeline that grows while a cell blocks."""

from collections.abc import Mapping
from itertools import islice

import msgspec
import traitlets
from IPython.display import display

from agentnb.analysis.file_diffs import Differ
from agentnb.engine.writers import BranchWriter
from agentnb.store.branch import Branch
from agentnb.store.checkpoint import Checkpoint
from agentnb.store.reading.turns import turn_at
from agentnb.widgets.shared.payloads import Payloads
from agentnb.widgets.shared.widget import BundledWidget

MAX_BRANCHES = 4
MAX_ROUNDS = 4  # the latest of each branch


class LiveTimeline(BundledWidget):
    """Shows the turns that are running. It displays itself as soon as it is made.

    A busy kernel cannot respond to requests, so each frame is pushed to the view.
    """

    _frame = traitlets.Unicode("null").tag(sync=True)  # `RunningTurns` of payloads.ts, as JSON

    def __init__(self) -> None:
        super().__init__("live")
        self._differ = Differ()  # so that each frame need not compare the same files again
        self._output = display(self._live_output(), raw=True, display_id=True)

    def draw(self, running: Mapping[BranchWriter, Branch]) -> None:
        """Show these turns as they stand now."""
        shown = []
        for writer, branch in islice(running.items(), MAX_BRANCHES):
            turn = turn_at(Checkpoint(branch, writer.node))
            del turn.rounds[:-MAX_ROUNDS]
            shown.append({"label": branch.label, "turn": Payloads(self._differ).turn(turn)})
        self._frame = msgspec.json.encode({"shown": shown, "count": len(running)}).decode()

    def vanish(self) -> None:
        """Close the widget and empty its output, since one output cannot be deleted alone."""
        self._output.update({}, raw=True)
        self._frame = "null"
        self.close()
