"""A notebook without a kernel, and a user who clicks at random in its views."""

import random
from types import SimpleNamespace
from unittest import mock

from views import APPROVE, REJECT

from agentnb.analysis.subject import subject_of
from agentnb.api.bridge import spawn
from agentnb.api.internals import branch_of
from agentnb.records.values.named_values import read_frozen
from agentnb.store.annotations import annotations_of
from agentnb.widgets.explorer.actions import Actions
from agentnb.widgets.explorer.reader import Reader

TEXTS = ["Sold out.", 'it\'s "odd"\n\\', "x\u202ey", "Fail."]


class Kernel:
    """Runs cells, whose `variables` the views then see. Use it as a context manager."""

    def __init__(self, cells):
        self.variables = {"__name__": "__main__"}
        self.run(cells)

    def run(self, code):
        exec(code, self.variables)

    def __enter__(self):
        shell = SimpleNamespace(user_ns=self.variables)
        self._patch = mock.patch("agentnb.widgets.explorer.names.get_ipython", return_value=shell)
        self._patch.start()
        return self

    def __exit__(self, *error):
        self._patch.stop()

    def requests(self, shown, on_change=lambda: None, agent=None):
        """Give the handlers of a view of what an expression gives."""
        subject = subject_of(eval(shown, self.variables))
        if agent:
            subject = subject.with_agent(self.variables[agent])
        return Actions(Reader(subject), on_change).requests()

    def view(self, shown, agent=None):
        """Give a function that makes a view's requests, and waits for the work that they start."""
        requests = self.requests(shown, agent=agent)

        def ask(name, *args):
            with mock.patch("agentnb.widgets.explorer.clicks.spawn", lambda w: spawn(w).result()):
                return requests[name](*args)

        return ask


def contents(store, skip=0):
    """All that a store holds after its first conversations, without ids and times."""
    chats = store.conversations[skip:]
    return [
        {
            "label": None if chat.label == chat.id else chat.label,
            "parent": chat.parent and chats.index(chat.parent),
            "messages": [(m.role, m.text, m.calls, m.outcome) for m in chat.messages],
            "notes": [read_frozen(each.values) for each in annotations_of(branch_of(chat))],
            "stops": [(run.status, run.error, dict(run.state)) for run in chat.stops],
        }
        for chat in chats
    ]


class RandomUser:
    """Clicks on whatever a view offers. `done` has the names of the actions that were taken."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.done = set()

    def click(self, ask):
        id = self.random.choice([row.id for row in ask("tree") if row.id])
        pause = ask("pause", id)
        if self.random.random() < 0.1:
            self._do(ask, "annotate", "annotate", id, None, "me", self.random.choice(TEXTS))
        elif pause and not pause["readOnly"] and self.random.random() < 0.7:
            self._in_panel(ask, id, pause)
        elif not (pause and pause["readOnly"]):
            self._in_timeline(ask, id)

    def _do(self, ask, action, *request):
        self.done.add(action)
        return ask(*request)

    def _in_panel(self, ask, id, pause):
        choose = self.random.choice
        form = {"receipts": [card["receipt"] for card in pause["calls"]]}
        if pause["kind"] == "checkpoint" and choose([True, False]):
            return self._do(ask, "resample", "resample", id, choose([1, 2]))
        if pause["kind"] != "approval":
            allowed = {"error": ["retry"], "checkpoint": ["proceed"]}
            form["recovery"] = choose(allowed.get(pause["kind"], ["retry", "proceed"]))
        elif self.random.random() < 0.2:
            form["batch"] = choose(["halt", "resample"])
        else:
            form["calls"] = [self._card(pause["count"]) for _ in pause["calls"]]
        checked = ask("check", id, form, "")
        if any(checked["problems"]):
            return None
        if checked["preview"] and self.random.random() < 0.4:
            return self._do(ask, "preview", "preview", id, form, "ticket").result()
        on = "fork" if pause["forkOnly"] else choose(["fork", "resume"])
        self.done.add(form.get("recovery") or form.get("batch") or "decide")
        return self._do(ask, on, "decide", id, form, choose(["", "", "it's"]), on)

    def _card(self, count):
        text = self.random.choice(TEXTS)
        cards = [APPROVE, APPROVE, APPROVE | {"edits": {"item": text}}, REJECT | {"text": text}]
        cards += [APPROVE | {"edits": {"count": "Infinity"}}, {"decision": "reply", "text": text}]
        return self.random.choice([*cards, {"decision": "pause"}] if count > 1 else cards)

    def _in_timeline(self, ask, id):
        choose = self.random.choice
        turn = choose(ask("turns", id, 2))
        id = turn["id"]
        if (failed := ask("failedCalls", id)) and choose([True, False]):
            return self._do(ask, "try again", "rewind", id, choose(failed)["round"])
        if turn["rounds"] and turn["rounds"][0]["scheduled"]:  # a process has no messages
            closed = [each["number"] for each in turn["rounds"] if each["is_closed"]]
            return closed and self._do(ask, "rewind", "rewind", id, choose(closed))
        replies = [each["reply"] for each in turn["numbers"]["rounds"] if each["reply"]]
        number = self.random.randrange(max(replies, default=0) + 1)
        message = ask("message", id, number)
        calls = [{"name": c.name, "args": c.args, "position": c.position} for c in message["calls"]]
        filled = {"text": choose([message["text"], choose(TEXTS)]), "calls": calls}
        if calls and choose([True, False]):
            calls.append({"name": "stock", "args": '{"item": "cups"}', "position": None})
        checked = ask("checkWhatIf", id, number, filled, 2)
        if checked["resample"] and choose([True, False]):
            return self._do(ask, "resample a message", "resampleAtMessage", id, number, filled, 2)
        if checked["fork"]:
            action = "edit" if ".edit(" in checked["fork"] else "at"
            return self._do(ask, action, "forkAtMessage", id, number, filled)
        return None
