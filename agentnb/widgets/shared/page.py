"""A saved page: one HTML file that holds a view's script, styles and data, and loads nothing."""

from collections.abc import Iterable, Mapping
from html import escape
from numbers import Real
from string import Template
from typing import Any

import msgspec

from agentnb.widgets.shared import bundles
from agentnb.widgets.shared.bundles import Bundle

MAX_SKIPPED = 10  # entries too large for the room left, after which no more are tried

_PAGE = Template("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline';
    script-src 'unsafe-inline' blob:">
<title>$title</title>
<style>$style_sheet</style>
<body>
$body
""")

_DRAWING = Template("""<noscript>$plain_html</noscript>
<script type="application/json" id="data">$data</script>
<script type="module">$script</script>""")

_PLAIN_STYLES = ":root {color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif}"


def render_page(title: str, bundle: Bundle, data: object, plain_html: str) -> bytes:
    """Return a page whose script draws `data`. Where scripts are off, it shows `plain_html`."""
    return _page(title, bundles.style_sheet(bundle), _drawing(bundle, data, plain_html))


def widget_page(
    title: str,
    bundle: Bundle,
    traits: Mapping[str, object],
    responses: Mapping[str, object],
    plain_html: str,
) -> bytes:
    """Return a page that runs a widget's own bundle, and refuses any request without a response."""
    saved = {"script": bundles.script(bundle), "traits": traits, "responses": responses}
    style_sheet = bundles.style_sheet(bundle) + bundles.style_sheet("saved-widget")
    return _page(title, style_sheet, _drawing("saved-widget", saved, plain_html))


def plain_page(title: str, plain_html: str) -> bytes:
    """Return a page with no script."""
    return _page(title, _PLAIN_STYLES, plain_html)


def embeddable_json(data: object) -> str:
    """Return JSON that is safe inside a script element."""
    # In JSON, "<" occurs only within strings, where it can be escaped so as to close no tag.
    return msgspec.json.encode(data).decode().replace("<", "\\u003c")


def check_megabytes(max_mb: object) -> None:
    """Raise ValueError unless this can be the limit on a page's size."""
    if not (isinstance(max_mb, Real) and float(max_mb) >= 0):
        raise ValueError(f"max_mb is a number of megabytes from 0 up, not {max_mb!r}.")


def entries_that_fit(entries: Iterable[tuple[str, Any]], free_bytes: float) -> dict[str, Any]:
    """Take entries for a page's data in order, and pass over those that there is no room for."""
    kept = {}
    skipped_count = 0
    for key, value in entries:
        size = len(embeddable_json({key: value}).encode())
        if size <= free_bytes:
            kept[key] = value
            free_bytes -= size
        else:
            skipped_count += 1
            if skipped_count == MAX_SKIPPED:
                break
    return kept


def _page(title: str, style_sheet: str, body: str) -> bytes:
    return _PAGE.substitute(title=escape(title), style_sheet=style_sheet, body=body).encode()


def _drawing(bundle: Bundle, data: object, plain_html: str) -> str:
    script = bundles.script(bundle)
    return _DRAWING.substitute(plain_html=plain_html, data=embeddable_json(data), script=script)
