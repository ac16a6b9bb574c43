"""Other people's text, drawn as written: never as maths, and in fonts that have its glyphs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from agentnb.analysis import words

SIZE = 8  # points
_FEWEST_LETTERS = 4  # a label cut shorter than this says nothing


def literal(text: str, length: int = 60) -> dict[str, Any]:
    """Text properties. A character that no font has is named, where it would be an empty box."""
    text, usual = words.line(text, length), tuple(matplotlib.rcParams["font.family"])
    families = {char: _family_with(char, usual) for char in text}
    named = (c if families[c] else c.encode("ascii", "namereplace").decode() for c in text)
    return {
        "text": "".join(named),
        "fontfamily": list(dict.fromkeys([*usual, *filter(None, families.values())])),
        "parse_math": False,
        "usetex": False,
    }


def label_rows(ax: Axes, rows: Sequence[tuple[float, str]]) -> list[Text]:
    """Put a y tick at each row."""
    looks = [literal(text, 32) for _, text in rows]
    ax.set_yticks([y for y, _ in rows], [look["text"] for look in looks], fontsize=SIZE)
    ax.tick_params(axis="y", length=0)
    labels = ax.get_yticklabels()
    for label, look in zip(labels, looks, strict=True):
        label.set(**look)
    return labels


class Fitted(Text):
    """A label that runs from `x` towards `limit`, and is cut to that room whenever it is drawn.

    The room is not known any earlier: layout, a shared axis or a new figure size all change it.
    """

    def __init__(
        self, ax: Axes, x: float, limit: float, y: float, text: str, lift: float = 0, **look: Any
    ) -> None:
        side, pad = ("left", 6) if limit >= x else ("right", -6)
        super().__init__(x, y, ha=side, va="center", size=SIZE, **literal(text, 120), **look)
        self._whole, self._span = self.get_text(), [(x, y), (limit, y)]
        self.set_transform(offset_copy(ax.transData, ax.figure.figure, pad, lift, "points"))
        self.set_in_layout(False)
        ax.add_artist(self)
        self.set_clip_on(False)

    def draw(self, renderer: RendererBase) -> None:
        if self.axes is None or not self.axes.viewLim.contains(*self._span[0]):
            return  # zoomed out of view
        (start, _), (end, _) = self.get_transform().transform(self._span)
        room, length = abs(end - start) - renderer.points_to_pixels(10), len(self._whole)
        while length >= min(_FEWEST_LETTERS, len(self._whole)) > 0 and room > 0:
            self.set_text(words.cut(self._whole, length))
            if (width := self.get_window_extent(renderer).width) <= room:
                super().draw(renderer)
                return
            length = min(length - 1, int(length * room / width) + 1)


@cache
def _family_with(char: str, usual: tuple[str, ...]) -> str | None:
    if char.isascii():
        return usual[0]
    chosen = [(name, font_manager.findfont(FontProperties(family=[name]))) for name in usual]
    fonts = [*chosen, *_fallbacks()]
    return next((name for name, file in fonts if ord(char) in _characters(file)), None)


@cache
def _fallbacks() -> list[tuple[str, str]]:
    """Installed families and their files, sans first. Last Resort has only boxes."""
    files = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        if (font.weight, font.style) == (400, "normal") and not font.name.startswith("Last Resort")
    }
    return sorted(files.items(), key=lambda pair: ("Sans" not in pair[0], "Mono" in pair[0], pair))


@cache
def _characters(file: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(file)
    except (OSError, RuntimeError):  # removed since it was listed, or a bitmap font
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
