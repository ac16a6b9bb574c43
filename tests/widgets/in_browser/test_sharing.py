"""What a saved notebook and a saved page hold, and what a view shows once its kernel is gone."""

import nbformat
from playwright.sync_api import expect

from agentnb.widgets import FoldLab

expect.set_options(timeout=30_000)

ARMS = """
import ipywidgets
from agentnb import *
from agentnb.examples import *
from agentnb.widgets import *
arms = support_desk().run(COMPLAINT).compare(yes=Approve(), no=Reject())
"""


def press(view, name):
    view.get_by_role("button", name=name, exact=True).click()


def test_a_fork_made_in_the_panel_is_in_the_pages_and_the_notebook_and_outlives_the_kernel(
    notebook, browser, tmp_path
):
    box = "ipywidgets.HBox([BranchTree(arms), FoldLab()])"
    book = notebook(ARMS + "view = Explorer(arms)\nview", box).run_all()
    view = book.view(0)
    view.get_by_label("Label of the new branch").fill("by click")
    press(view, "Try on a new branch")
    fork = '.anb-node[data-label="by click"][data-status=completed]'
    view.locator(fork).click()
    press(view, "Timeline")
    expect(book.output(0)).to_contain_text("Selected")  # in the copy, which is hidden
    expect(book.output(0).get_by_text("Also in this view")).to_be_hidden()
    expect(book.view(1)).to_have_count(2)
    expect(book.output(1).get_by_text("What it did")).to_be_hidden()

    copies = [cell.outputs[1:] for cell in book.save().cells]
    assert "by click: completed" in copies[0][0].data["text/plain"]
    assert [copy.data["text/plain"][:8] for copy in copies[1]] == ["Comparis", "Fold lab"]

    book.wait_until("view._choices['tab'] == 'timeline'")
    page = browser.new_page()
    for name in "arms", "view":
        book.python(f"str({name}.to_html({str(tmp_path / name)!r} + '.html'))")
        page.goto((tmp_path / f"{name}.html").as_uri())
        expect(page.locator(fork)).to_have_attribute("aria-selected", str(name == "view").lower())
    expect(page.locator("[data-value=timeline]")).to_have_attribute("aria-pressed", "true")
    page.close()

    book.restart_kernel()
    for cell, text in enumerate(["Also in this view", "What it did"]):
        expect(book.view(cell)).to_have_count(0)
        expect(book.output(cell).get_by_text("has stopped").first).to_be_visible()
        expect(book.output(cell).get_by_text(text)).to_be_visible()


def test_the_fold_lab_is_saved_as_it_is_set(browser, tmp_path):
    lab = FoldLab(mode="shared", step="fold")
    page = browser.new_page()
    page.goto(lab.to_html(tmp_path / "lab.html").as_uri())
    mode = page.get_by_role("button", name="Shared mutable state", exact=True)
    expect(mode).to_have_attribute("aria-pressed", "true")
    press(page, "Snapshot and fold")
    expect(page.get_by_text("this is a saved page")).to_be_visible()
    page.close()


def test_dollars_stay_text_in_our_frames_and_a_graph_reads_in_an_untrusted_notebook(notebook):
    book = notebook(
        """
import pandas
from agentnb import *
from agentnb.models import *
run = Agent(Scripted(["$40.00 of the $80.00"])).run("go")
run.frames.messages.query("role == 'assistant'")[["text"]]""",
        "pandas.DataFrame({'own': ['$x^2$']})",
        "Process([step('start', name='first', emits='next')(lambda: None)])",
    ).run_all()
    expect(book.output(1).locator("mjx-container")).to_have_count(1)
    expect(book.output(0)).to_contain_text("$40.00 of the $80.00")

    saved = book.save()
    saved.metadata["title"] = "Changed elsewhere, and so no longer trusted"
    nbformat.write(saved, book.file)
    book.load()
    expect(book.page.locator(".jp-CodeCell .jp-mod-trusted")).to_have_count(0)
    expect(book.output(1).locator("mjx-container")).to_have_count(1)
    expect(book.output(0)).to_contain_text("$40.00 of the $80.00")
    expect(book.output(2).locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert "firstnext" not in book.output(2).inner_text()
