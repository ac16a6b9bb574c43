"""Ways to read a view without a browser: its plain HTML, its saved page, and its requests."""

import json
import re
from html.parser import HTMLParser
from unittest import mock

import agentnb
from agentnb.analysis.subject import subject_of
from agentnb.api.bridge import spawn
from agentnb.widgets.explorer.actions import Actions
from agentnb.widgets.explorer.reader import ALL_PARTS, Reader

KIT = {name: getattr(agentnb, name) for name in agentnb.__all__}  # as after `import *`

# Text that would do harm if it were taken as HTML, as maths, or as a terminal's escape code.
NASTY = '<img src=x onerror="alert(1)"></script> $5 & $9 \x1b[2J'

# A call's card in the decision panel, as the view sends it back.
APPROVE = {"decision": "approve", "text": "", "edits": {}}
REJECT = {"decision": "reject", "text": "", "edits": {}}


class PlainHtml(HTMLParser):
    """The `tags` and the `text` of what an object shows where no widget runs."""

    def __init__(self, shown):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def page_data(path):
    """The data that is embedded in a saved page."""
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text("utf-8"))[1])


class Clicks:
    """Stands in for the decision panel. A decision has been carried out when `decide` returns."""

    def __init__(self, shown, agent=None):
        subject = subject_of(shown)
        if agent:
            subject = subject.with_agent(agent)
        actions = Actions(Reader(subject), lambda: None, KIT | {"run": shown})
        self.requests = actions.requests()
        self.id = actions.initial_view(ALL_PARTS).point
        self.pause = self.ask("pause")
        self.cards = self.pause.get("calls", []) if self.pause else []

    def ask(self, name, *args):
        def run_to_the_end(work):
            return spawn(work).result()

        with mock.patch("agentnb.widgets.explorer.clicks.spawn", run_to_the_end):
            return self.requests[name](self.id, *args)

    def show_more(self):
        self.cards += self.ask("moreCalls", len(self.cards))

    def filled(self, **form):
        """The form, with the receipts of the calls that have been shown."""
        return {"receipts": [card["receipt"] for card in self.cards if "receipt" in card]} | form

    def decide(self, on="resume", **form):
        self.ask("decide", self.filled(**form), "", on)

    def field(self, name):
        """One argument of the first call."""
        return next(field for field in self.cards[0]["fields"] if field["name"] == name)
