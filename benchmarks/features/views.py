"""Widgets, saved pages and plots."""

from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from agentnb import analysis
from agentnb.widgets import StoreTable
from features.cases import PLOT, WIDGET, case
from features.first_paint import show_explorer, show_study, show_table
from features.scenes import agent_of, append, continued, fan, store_of, study_of

SCENES = {
    "n branches": (200, lambda n: fan(n).origin.conversation),
    "n rounds": (200, lambda n: agent_of(append, n).run("Go.")),
    "a batch of n": (1000, lambda n: agent_of(width=n).run("Go.")),
    "n messages": (1000, lambda n: continued(n, agent_of())),
}
PLOTS = {
    "plot_timeline": analysis.plot_timeline,
    "plot_tree": analysis.plot_tree,
    "plot_slots": partial(analysis.plot_slots, slot="total"),
}


def view(n, bench, scene):
    x = scene(n)
    with bench.timed():
        shown = show_explorer(x)
    assert '"title":"Go."' in shown


def page(n, bench, scene):
    x = scene(n)
    with bench.timed():
        x.to_html("page.html")
    assert "Go." in Path("page.html").read_text()


def plotted(n, bench, scene, plot):
    x = scene(n)
    with bench.timed():
        figure = Figure()
        ax = plot(x, ax=figure.subplots())
        figure.savefig("plot.png")
    assert ax.has_data()


for about, (size, scene) in SCENES.items():
    case(f"View of {about}", size, WIDGET, scene=scene)(view)
    case(f"to_html of {about}", size, scene=scene)(page)
    for name, plot in PLOTS.items():
        case(f"{name} of {about}", size, PLOT, scene=scene, plot=plot)(plotted)


@case("Study view of n samples", 1000, WIDGET)
def study_view(n, bench):
    study = study_of(n).run(progress=False)
    with bench.timed():
        shown = show_study(study)
    assert '"yes"' in shown


@case("Study report of n samples", 200)
def study_report(n, bench):
    study = study_of(n).run(progress=False)
    with bench.timed():
        study.to_html("study.html")
    assert "yes" in Path("study.html").read_text()


@case("Store table of n conversations, first page", 1000, WIDGET)
def first_page(n, bench):
    """Its goal is a ratio below 2."""
    store = store_of(n)
    with bench.timed():
        shown = show_table(StoreTable(store))
    assert "Message 0 of run" in shown


def search(table, text):
    table.search = text
    return show_table(table)


@case("Store table of n conversations, next search", 1000, WIDGET, is_first=False)
@case("Store table of n conversations, first search", 1000, WIDGET, is_first=True)
def table_search(n, bench, is_first):
    table = StoreTable(store_of(n))
    if not is_first:
        search(table, "run 0.")
    with bench.timed():
        search(table, "run 1.")
    assert [found.label for found in table.conversations] == ["runs:1"]


@case("Store table of n conversations, searched, after an annotation", 1000, WIDGET)
def table_after_annotation(n, bench):
    table = StoreTable(store_of(n))
    search(table, "run 1.")
    table.conversations[0].annotate(by="me", verdict="too slow")
    with bench.timed():
        shown = show_table(table)
    assert "too slow" in shown
