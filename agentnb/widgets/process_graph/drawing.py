"""A process as an SVG: steps are boxes, events are pills, and arrows join them."""

from base64 import b64encode
from collections.abc import Hashable, Mapping, Sequence
from html import escape
from itertools import accumulate, pairwise
from typing import NamedTuple

from agentnb.analysis.layers import Bend, layered
from agentnb.process.graph import FAILURE, Graph
from agentnb.process.steps import Step
from agentnb.store.calls import START
from agentnb.store.reading import words
from agentnb.widgets.shared.markup import code, prose, section, table

MAX_STEPS = 200

# Sizes are in pixels.
_ROW_HEIGHT = 56
_GAP = 22  # between the shapes of a row
_MARGINS = 60
_LETTER_WIDTH = 7.4
_NOTE_LETTER_RATIO = 0.8
_PADDING = 24
_BEND_HEIGHT = 34  # a long arrow runs straight for this far through each row that it crosses
_LOOP_OFFSET = 14  # an arrow that loops back keeps this clear of the one that leads on

_TEXT_COLOUR = "#1f2430"
_STEP_COLOUR = "#3b7dd8"
_AGENT_COLOUR = "#8e5bd0"
_PLAIN_COLOUR = "#808080"
_ERROR_COLOUR = "#d64545"


class _Position(NamedTuple):
    x: float
    y: float


class _Shape(NamedTuple):
    """How a step or an event is drawn."""

    text: str
    note: str  # a smaller second line, or ""
    colour: str
    is_step: bool = False

    @property
    def width(self) -> float:
        text_width = len(self.text) * _LETTER_WIDTH
        note_width = len(self.note) * _LETTER_WIDTH * _NOTE_LETTER_RATIO
        return max(text_width, note_width) + _PADDING

    @property
    def height(self) -> float:
        if self.note:
            return 34
        return 26 if self.is_step else 20


def draw_process(graph: Graph) -> str:
    """Return the HTML of a process's picture."""
    title = f"<b>Process</b> of {words.count(len(graph.steps), 'step')}"
    if len(graph.steps) > MAX_STEPS:
        return section(title, f"<p>More than {MAX_STEPS} are not drawn.</p>")

    edges = _edges(graph)
    shapes = _shapes(graph, edges)
    rows, paths = layered(list(shapes), edges)
    row_widths = [sum(_widths(row, shapes)) + _GAP * len(row) for row in rows]
    width = max(row_widths, default=0) + _MARGINS
    centres: dict[Hashable, _Position] = {}
    for number, row in enumerate(rows):
        y = _ROW_HEIGHT * (number + 0.5)
        xs = _centre_xs(_widths(row, shapes), width)
        centres |= {node: _Position(x, y) for node, x in zip(row, xs, strict=True)}

    arrows = "".join(_arrow(path, centres, shapes) for path in paths.values())
    boxes = "".join(_box(shape, centres[node]) for node, shape in shapes.items())
    size = f'width="{width:.0f}" viewBox="0 0 {width:.0f} {_ROW_HEIGHT * len(rows)}"'
    style = f'font-family="sans-serif" text-anchor="middle" fill="{_TEXT_COLOUR}"'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>{arrows}{boxes}</svg>'
    # An image, since an untrusted notebook strips an SVG's tags and runs its words together.
    address = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    image = f'<img src="{address}" alt="The steps and their events" style="max-width:100%">'
    return section(title, image + _step_table(graph))


def _step_table(graph: Graph) -> str:
    """Say the same in words, for a screen reader and for where images are stripped."""
    heard: dict[Step, list[str]] = {step: [] for step in graph.steps.values()}
    for name, listeners in graph.listeners.items():
        for step, _ in listeners:
            heard[step].append(_event_shape(name, graph).text)
    rows = [
        [code(step.name), prose(", ".join(names)), prose(", ".join(step.outputs.names))]
        for step, names in heard.items()
    ]
    listing = table(rows, ["Step", "Listens to", "Emits"])
    return f"<details><summary>As a table</summary>{listing}</details>"


def _edges(graph: Graph) -> list[tuple[Hashable, Hashable]]:
    """Join each event's name to the steps that hear it, and each step to the names it emits."""
    edges: list[tuple[Hashable, Hashable]] = []
    for name, listeners in graph.listeners.items():
        edges += [(name, step) for step, _ in listeners]
    for step in graph.steps.values():
        edges += [(step, name) for name in step.outputs.names]
    return edges


def _shapes(graph: Graph, edges: Sequence[tuple[Hashable, Hashable]]) -> dict[Hashable, _Shape]:
    """Return each event's and each step's shape. The start comes first, so that it is on top."""
    names = dict.fromkeys(end for edge in edges for end in edge if isinstance(end, str))
    start_first = sorted(names, key=lambda name: name != START)
    shapes: dict[Hashable, _Shape] = {name: _event_shape(name, graph) for name in start_first}
    for step in graph.steps.values():
        shapes[step] = _step_shape(step)
    return shapes


def _event_shape(name: str, graph: Graph) -> _Shape:
    if name == FAILURE:
        return _Shape("any failure", "", _ERROR_COLOUR)
    text = words.line(name, 30)
    if name not in graph.listeners:
        return _Shape(text, "no step listens", _ERROR_COLOUR)
    return _Shape(text, "", _PLAIN_COLOUR)


def _step_shape(step: Step) -> _Shape:
    notes = {
        "agent": step.agent,
        "join": step.is_join,
        "gather": step.gather,
        "emits not known": step.outputs.is_undeclared and not step.outputs.names,
    }
    note = ", ".join(text for text, applies in notes.items() if applies)
    colour = _AGENT_COLOUR if step.agent else _STEP_COLOUR
    return _Shape(words.line(step.name, 30), note, colour, is_step=True)


def _widths(row: Sequence[Hashable], shapes: Mapping[Hashable, _Shape]) -> list[float]:
    """Return the width of each thing in a row. Where an arrow only crosses the row, it is 0."""
    return [0.0 if isinstance(node, Bend) else shapes[node].width for node in row]


def _centre_xs(widths: Sequence[float], picture_width: float) -> list[float]:
    """Place one row. It is centred on its shapes and not its bends, so a chain stays straight."""
    rights = list(accumulate(width + _GAP for width in widths))
    row_width = rights[-1]
    middle = row_width / 2
    if shape_indexes := [index for index, width in enumerate(widths) if width > 0]:
        first = shape_indexes[0]
        last = shape_indexes[-1]
        middle = (rights[first] - widths[first] + rights[last]) / 2
    centred_left = max(picture_width / 2 - middle, 0)
    left = min(centred_left, picture_width - row_width - 8)
    return [left + right - width / 2 for right, width in zip(rights, widths, strict=True)]


def _arrow(
    path: Sequence[Hashable],
    centres: Mapping[Hashable, _Position],
    shapes: Mapping[Hashable, _Shape],
) -> str:
    """Draw an arrow from the edge of its first shape, through its bends, to that of its last."""
    goes_down = centres[path[-1]].y > centres[path[0]].y
    direction = 1 if goes_down else -1
    crossings = []  # where the arrow would enter and leave each thing on its path
    for node in path:
        x, y = centres[node]
        if isinstance(node, Bend):
            half_height = _BEND_HEIGHT / 2
        else:
            half_height = shapes[node].height / 2
            x += 0 if goes_down else _LOOP_OFFSET
        crossings.append(_Position(x, y - direction * half_height))
        crossings.append(_Position(x, y + direction * half_height))
    *points, tip = crossings[1:-1]
    points.append(_Position(tip.x, tip.y - 6 * direction))  # the line stops where the head begins

    start = points[0]
    curves = "".join(_curve(before, after) for before, after in pairwise(points))
    dashes = "" if goes_down else ' stroke-dasharray="4 3"'
    return (
        f'<path d="M{start.x:.0f},{start.y:.0f}{curves}" fill="none" '
        f'stroke="{_PLAIN_COLOUR}"{dashes}/>'
        f'<path d="M{tip.x:.0f},{tip.y:.0f}l-3.5,{-7 * direction}h7z" fill="{_PLAIN_COLOUR}"/>'
    )


def _curve(start: _Position, end: _Position) -> str:
    """Return the path command for an S-curve that leaves and arrives upright."""
    middle_y = (start.y + end.y) / 2
    return f"C{start.x:.0f},{middle_y:.0f} {end.x:.0f},{middle_y:.0f} {end.x:.0f},{end.y:.0f}"


def _box(shape: _Shape, centre: _Position) -> str:
    x, y = centre
    if shape.is_step:
        corner_radius: float = 4
        opacity = 0.16
        font_weight = 600
    else:
        corner_radius = shape.height / 2
        opacity = 0.05
        font_weight = 400
    corner = f'x="{x - shape.width / 2:.0f}" y="{y - shape.height / 2:.0f}" rx="{corner_radius}"'
    rectangle = f'<rect {corner} width="{shape.width:.0f}" height="{shape.height}"'
    paint = f'stroke="{shape.colour}" fill="{shape.colour}" fill-opacity="{opacity}"'
    text_tag = f'<text x="{x:.0f}"'
    baseline = y - 1 if shape.note else y + 4
    return (
        f'{rectangle} fill="white"/>{rectangle} {paint}/>'  # so that it reads in a dark theme too
        f'{text_tag} y="{baseline:.0f}" font-size="12" font-weight="{font_weight}">'
        f"{escape(shape.text)}</text>"
        f'{text_tag} y="{y + 11:.0f}" font-size="10" opacity="0.7">{shape.note}</text>'
    )
