"""The kernel's part of showing a view: the widget, its static form, and its first requests.

The requests are those that the view's TypeScript makes before its first paint. Each function
returns the answers as JSON, as they would be sent.
"""

import msgspec

from agentnb.widgets import Explorer, StudyView

ROUNDS_PER_PAGE = 50  # as in timeline/pages.ts


def show_explorer(x):
    view = Explorer(x)
    requests = view._requests()
    answers = _explorer(lambda name, *args: requests[name](*args), view._point, view._setup)
    return _sent(view, answers)


def show_table(table):
    """The first row opens in an explorer below the table."""
    requests = table._requests()
    screen = requests["screen"]()
    key = screen["opened"]["key"]
    initial = requests["initialView"](key)

    def ask(name, *args):
        return requests["explore"](key, name, list(args))

    return _sent(table, [screen, _explorer(ask, initial["point"], initial["setup"])])


def show_study(study):
    view = StudyView(study)
    return _sent(view, view._requests()["overview"]())


def _sent(view, answers):
    view._static()
    return msgspec.json.encode(answers).decode()


def _explorer(ask, point, setup):
    answers = [ask("tree"), ask("pause", point), ask("clicks")]
    if not setup["readOnly"]:
        answers.append(ask("failedCalls", point))
    if setup["annotates"]:
        answers.append(ask("annotations", point))
    return [*answers, _timeline(ask, point), _comparison(ask, point)]


def _timeline(ask, point):
    """It opens on its last page if the run is paused, and otherwise on its first."""
    outline = ask("outline", point)
    places = [
        (turn, round)
        for turn, about in enumerate(outline)
        for round in range(max(1, len(about["rounds"])))
    ]
    start = 0
    if outline[-1]["status"] == "paused":
        start = (len(places) - 1) // ROUNDS_PER_PAGE * ROUNDS_PER_PAGE
    page = places[start : start + ROUNDS_PER_PAGE]
    first_turn, first_round = page[0]
    last_turn, last_round = page[-1]
    bounds = {"lastTurn": last_turn, "firstRound": first_round, "endRound": last_round + 1}
    return [outline, ask("turns", point, last_turn - first_turn + 1, bounds)]


def _comparison(ask, point):
    if origin := ask("originOfMany", point):
        return ask("distribution", origin)
    group = ask("group", point)
    return ask("compare", group, 0) if group else None
