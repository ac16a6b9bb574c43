"""Reads the scripts and style sheets that `npm run build` writes to `widgets/bundles`."""

from functools import cache
from importlib.resources import files
from typing import Literal

Bundle = Literal[
    "explorer",
    "explorer-page",
    "fold-lab",
    "live",
    "review-queue",
    "saved-widget",
    "store-table",
    "store-table-page",
    "study",
    "study-page",
]


def script(bundle: Bundle) -> str:
    return _read(f"{bundle}.js")


def style_sheet(bundle: Bundle) -> str:
    return _read(f"{bundle}.css")


@cache
def _read(name: str) -> str:
    return (files("agentnb.widgets") / "bundles" / name).read_text("utf-8")
