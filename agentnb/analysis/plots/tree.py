"""The branch tree, left to right. tree_layout.py works out where each mark goes."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes

from agentnb.analysis.plots import style
from agentnb.analysis.plots.lettering import FONT_SIZE, FittedLabel, label_rows
from agentnb.analysis.plots.style import XY, Mark, Size
from agentnb.analysis.plots.tree_layout import TreeLayout, Vertex
from agentnb.analysis.subject import Subject, subject_of
from agentnb.analysis.tree import Point, tree

MAX_ROWS = 30  # in a figure of our own
COLUMN_WIDTH = 65  # points: the least in which a decision can be read
ROW_HEIGHT = FONT_SIZE + 4  # points: the least in which a row is easily read

_FOCUS_RING = Mark("o", style.ACCENT, hollow=True, size=13)


def plot_tree(x: object, ax: Axes | None = None) -> Axes:
    """Draw a mark wherever a turn paused or ended, joined by what was said or decided.

    A tree that does not fit is reduced, and a note under it says how. A larger `ax` shows more.

    Args:
        x: A Run or a Conversation, for its family; a Comparison, for its arms; or a Store.
        ax: Where to draw. Without it, a new figure is sized to fit.

    Returns:
        The Axes. Save the plot with `ax.figure.savefig(path)`.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> from agentnb.examples import COMPLAINT, support_desk
        >>> comparison = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
        >>> ax = plot_tree(comparison)
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['yes', 'no']
    """
    subject = subject_of(x)
    points = tree(subject)
    if not points:
        return style.say_empty(ax or style.new_axes(1), "No conversations to show.")

    notes = []
    focus = _index_of_focus(subject, points)
    layout = TreeLayout(points, focus, merge=False)
    rows_that_fit = style.size_of(ax).height / ROW_HEIGHT if ax else MAX_ROWS
    if layout.rows > rows_that_fit:
        merged = TreeLayout(points, focus, merge=True)
        if merged.rows < layout.rows:
            notes.append("Branches that went alike are merged.")
        layout = merged
    ax = ax or style.new_axes(0.9 + min(0.42 * layout.rows, 8))
    is_too_wide = layout.last_column * COLUMN_WIDTH > style.size_of(ax).width
    if is_too_wide and layout.shorten():
        notes.append("Dashed edges leave out stops.")

    cell = _set_up_axes(ax, layout)
    vertices = list(layout.vertices())
    scale = min(1, max(0.5, min(cell) / 10))  # marks shrink, down to half, where they are close
    _draw_edges(ax, vertices, scale)
    legend = _draw_marks(ax, vertices, scale)
    notes += _write_labels(ax, vertices, cell)
    style.legend(ax, legend, notes, drop=4)
    return ax


def _index_of_focus(subject: Subject, points: Sequence[Point]) -> int | None:
    """Which point is the run, or the conversation's end, that was asked about."""
    if subject.kind not in ("run", "conversation"):
        return None
    focus = subject.focus[0]
    at_node = [
        index for index, point in enumerate(points) if point.checkpoint.node.id == focus.node.id
    ]
    on_branch = [index for index in at_node if points[index].checkpoint.branch is focus.branch]
    return max(on_branch or at_node, default=None)


def _set_up_axes(ax: Axes, layout: TreeLayout) -> Size:
    """Set the limits, and return the distances between columns and between rows."""
    columns = layout.last_column
    ax.set(xlim=(-0.02 * columns, 1.03 * columns), ylim=(layout.rows - 0.4, -0.6), xticks=[])
    style.frame(ax)
    size = style.size_of(ax)
    return Size(size.width / columns, size.height / layout.rows)


def _position(vertex: Vertex) -> XY:
    return vertex.column, vertex.row


def _draw_edges(ax: Axes, vertices: Sequence[Vertex], scale: float) -> None:
    whole = []
    shortened = []
    for vertex in vertices:
        for child in vertex.children:
            elbow = [_position(vertex), (vertex.column, child.row), _position(child)]
            if child.skipped:
                shortened.append(elbow)
            else:
                whole.append(elbow)
    style.lines(ax, whole, "edge", color=style.GREY, linewidth=scale)
    style.lines(
        ax, shortened, "shortened", color=style.GREY, linewidth=scale, linestyle=style.DASHED
    )


def _draw_marks(ax: Axes, vertices: Sequence[Vertex], scale: float) -> style.Legend:
    by_status = defaultdict(list)
    for vertex in vertices:
        by_status[vertex.points[0].status].append(_position(vertex))
    legend = []
    for status, mark in style.STATUSES.items():
        if status in by_status:
            drawn = style.marks(ax, by_status[status], mark, status, scale)
            if status != "start":
                legend.append((drawn, status))
    if focus := [_position(vertex) for vertex in vertices if vertex.is_focus]:
        ring = style.marks(ax, focus, _FOCUS_RING, "focus")
        ring.set_zorder(3)  # under the mark that it rings
        legend.append((ring, "this one"))
    return legend


def _write_labels(ax: Axes, vertices: Sequence[Vertex], cell: Size) -> list[str]:
    """Write the labels that fit in cells of this size, and return a note of what is left out."""
    ends = [vertex for vertex in vertices if vertex.is_end]
    if cell.height < FONT_SIZE:
        _label_branches(ax, [vertex for vertex in ends if vertex.is_focus])
        branches = sum(len(vertex.points) for vertex in ends)
        return [f"No room to label {branches:,} branches."]
    _label_branches(ax, ends)
    if cell.height < FONT_SIZE + 3 or cell.width < COLUMN_WIDTH / 2:
        return ["No room to label the edges."]
    for vertex in vertices:
        _label_edge(ax, vertex, with_caption=cell.height >= 3 * FONT_SIZE)
    return []


def _label_branches(ax: Axes, ends: Sequence[Vertex]) -> None:
    """Write each branch's label on the right, with a dotted line that leads to it."""
    ax.yaxis.tick_right()
    label_rows(ax, [(vertex.row, vertex.branch_label) for vertex in ends])
    _, right = ax.get_xlim()
    leaders = [[_position(vertex), (right, vertex.row)] for vertex in ends]
    style.lines(ax, leaders, "leader", color=style.FAINT, linestyle=":")


def _label_edge(ax: Axes, vertex: Vertex, *, with_caption: bool) -> None:
    """Write above a vertex's edge how it came about, and below it who shared it and what waits."""
    x, y = _position(vertex)
    if x > 0 and vertex.edge_label:
        FittedLabel(ax, vertex.edge_label, x=x - 1, limit=x, y=y, lift=6)
    point = vertex.points[0]
    shared_by = point.shared_by if len(vertex.points) == 1 else ""
    caption = " · ".join(filter(None, [shared_by, point.caption]))
    if caption and with_caption:
        FittedLabel(ax, caption, x=x, limit=x - 1, y=y, lift=-7, color=style.WAIT)
