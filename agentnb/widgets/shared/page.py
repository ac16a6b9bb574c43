"""A saved page: one HTML file that holds a view's script, styles and data, and loads nothing."""

from collections.abc import Mapping
from html import escape
from string import Template

import msgspec

from agentnb.widgets.shared import bundles
from agentnb.widgets.shared.bundles import Bundle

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


def _page(title: str, style_sheet: str, body: str) -> bytes:
    return _PAGE.substitute(title=escape(title), style_sheet=style_sheet, body=body).encode()


def _drawing(bundle: Bundle, data: object, plain_html: str) -> str:
    script = bundles.script(bundle)
    return _DRAWING.substitute(plain_html=plain_html, data=embeddable_json(data), script=script)
