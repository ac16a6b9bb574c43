"""Other people's text, drawn as written: never as maths, and in fonts that have its glyphs."""

from collections.abc import Container, Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from agentnb.analysis.labels import shortened
from agentnb.store.reading import words

FONT_SIZE = 8  # points
_FEWEST_LETTERS = 4  # a label cut shorter than this says nothing
_INDENT = 6  # points between a fitted label and where it starts
_MARGIN = 10  # points of its room that a fitted label leaves free

Weight = str | int  # as matplotlib takes it: "bold", or 700


def literal(text: str, length: int = 60, *, weight: Weight | None = None) -> dict[str, Any]:
    """The properties of a `Text` that shows this text as written, on one line, cut to `length`.

    A character that the user's fonts lack comes from another font. One that no font has is named,
    where it would be an empty box.
    """
    text = words.line(text, length)
    configured = matplotlib.rcParams["font.family"]
    own_families = tuple(map(_installed_name, configured))
    weight = _weight_for(text, own_families, weight or matplotlib.rcParams["font.weight"])
    family_of = {char: _family_with(char, own_families, weight) for char in text}
    borrowed = [name for name in family_of.values() if name and name not in own_families]
    return {
        "text": "".join(char if family_of[char] else _named(char) for char in text),
        "fontfamily": list(dict.fromkeys([*configured, *borrowed])),
        "fontweight": weight,
        "parse_math": False,
        "usetex": False,
    }


def label_axis(axis: Axis, text: str, length: int = 60) -> None:
    """Label an axis with a text, as written."""
    axis.label.set(**literal(text, length, weight=axis.label.get_fontweight()))


def label_rows(
    ax: Axes, rows: Sequence[tuple[float, str]], bold: Container[float] = ()
) -> list[Text]:
    """Put a labelled y tick at each (y, text), and return the labels. `bold` lists ys."""
    short = shortened((text for _, text in rows), 32)
    looks = [literal(short[text], weight="bold" if y in bold else None) for y, text in rows]
    ax.set_yticks([y for y, _ in rows], [look["text"] for look in looks], fontsize=FONT_SIZE)
    ax.tick_params(axis="y", length=0)
    labels = ax.get_yticklabels()
    for label, look in zip(labels, looks, strict=True):
        label.set(**look)
    return labels


class FittedLabel(Text):
    """A label that runs from `x` towards `limit`, and is cut to that room whenever it is drawn.

    The room is not known any earlier: layout, a shared axis or a new figure size all change it.
    The label adds itself to `ax`, `lift` points above `y`.
    """

    def __init__(
        self, ax: Axes, text: str, *, x: float, limit: float, y: float, lift: float = 0, **look: Any
    ) -> None:
        runs_right = limit >= x
        align = "left" if runs_right else "right"
        indent = _INDENT if runs_right else -_INDENT
        super().__init__(x, y, ha=align, va="center", size=FONT_SIZE, **literal(text, 120), **look)
        self._whole_text = self.get_text()
        self._span = [(x, y), (limit, y)]
        self.set_transform(offset_copy(ax.transData, ax.figure.figure, indent, lift, "points"))
        self.set_in_layout(False)
        ax.add_artist(self)
        self.set_clip_on(False)

    def draw(self, renderer: RendererBase) -> None:
        """Draw as much of the text as fits, or nothing if that is too little to read."""
        if self.axes is None or not self.axes.viewLim.contains(*self._span[0]):
            return  # zoomed out of view
        (start, _), (end, _) = self.get_transform().transform(self._span)
        room = abs(end - start) - renderer.points_to_pixels(_MARGIN)
        if room <= 0 or not self._whole_text:
            return
        length = len(self._whole_text)
        shortest = min(_FEWEST_LETTERS, length)
        while length >= shortest:
            self.set_text(words.cut(self._whole_text, length))
            width = self.get_window_extent(renderer).width
            if width <= room:
                super().draw(renderer)
                return
            likely_to_fit = int(length * room / width) + 1
            length = min(length - 1, likely_to_fit)


def _named(char: str) -> str:
    r"""A character by its name, such as \N{ROCKET}."""
    return char.encode("ascii", "namereplace").decode()


def _installed_name(family: str) -> str:
    """The name of the font that matplotlib takes for a family such as "sans-serif"."""
    return font_manager.get_font(font_manager.findfont(FontProperties(family=[family]))).family_name


def _weight_for(text: str, own_families: tuple[str, ...], wanted: Weight) -> Weight:
    """The wanted weight if the fonts have the whole text in it, and else the normal one.

    Many fonts come in one weight only, and matplotlib warns when it is asked for another.
    """
    if not all(name in _faces(wanted) for name in own_families):
        return "normal"
    lacking = (char for char in text if not _family_with(char, own_families, wanted))
    needs_normal = any(_family_with(char, own_families, "normal") for char in lacking)
    return "normal" if needs_normal else wanted


@cache
def _family_with(char: str, own_families: tuple[str, ...], weight: Weight) -> str | None:
    """The first family that has a character in this weight: the user's own, then any other."""
    if char.isascii():
        return own_families[0]
    faces = _faces(weight)
    for name in own_families:
        file = faces.get(name) or font_manager.findfont(FontProperties(family=[name]))
        if ord(char) in _characters(file):
            return name
    return next((name for name, file in faces.items() if ord(char) in _characters(file)), None)


@cache
def _faces(weight: Weight) -> dict[str, str]:
    """The upright font file of each family that has this weight, sans first."""
    files = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if _as_number(font.weight) == _as_number(weight) and font.style == "normal"
        if not font.name.startswith("Last Resort")  # it has only boxes
    }
    names = sorted(files, key=lambda name: ("Sans" not in name, "Mono" in name, name))
    return {name: files[name] for name in names}


def _as_number(weight: Weight) -> int:
    return font_manager.weight_dict[weight] if isinstance(weight, str) else weight


@cache
def _characters(file: str) -> frozenset[int]:
    """The code points that a font file can draw."""
    try:
        font = font_manager.get_font(file)
    except (OSError, RuntimeError):  # removed since it was listed, or a bitmap font
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
