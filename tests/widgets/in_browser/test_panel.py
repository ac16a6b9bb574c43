"""The decision panel in a real JupyterLab: a click runs only what was on the page."""

import pytest
from playwright.sync_api import expect
from scenes import refunds

from agentnb.models import call

expect.set_options(timeout=30_000)

SHELL = """
from agentnb import *
from agentnb.models import *
from agentnb.widgets import *
ran = []
def shell(command: str):
    ran.append(command)
def pause_at(*batches):
    script = [[call("shell", command=command) for command in batch] for batch in batches]
    return Agent(Scripted([*script, "Done."]), [shell], gate=pause_on()).run("go")
"""
FOURTEEN = SHELL + "paused = pause_at([f'rm {i}' for i in range(14)]); paused"
CLIPPED = """view => [...view.querySelectorAll(".anb-field :is(input, textarea, code)")].filter(
    (box) => box.scrollHeight > box.clientHeight + 1 || box.scrollWidth > box.clientWidth + 1
        || box.getBoundingClientRect().right > view.getBoundingClientRect().right
).length"""


def press(view, name):
    return view.get_by_role("button", name=name, exact=True)


def expect_done(view):
    expect(view.locator(".anb-click").last).to_contain_text("completed")


def test_rejecting_the_ten_that_show_leaves_the_other_four_waiting(notebook):
    book = notebook(FOURTEEN).run_all()
    view = book.view(0)
    expect(view).to_contain_text("Hidden calls are not approved")
    for reject in press(view, "Reject").all():
        reject.click()
    expect(view.locator(".anb-python code").last).to_contain_text("[Reject()] * 10 + [Pause(")
    press(view, "Resume").click()
    expect(view.locator(".anb-call")).to_have_count(4)
    expect(view.locator("input[name=command]").first).to_have_value("rm 10")
    assert book.python("ran") == []
    press(view, "Resume").click()
    expect_done(view)
    assert book.python("sorted(ran)") == ["rm 10", "rm 11", "rm 12", "rm 13"]


def test_all_can_be_rejected_unseen_and_only_those_shown_approved(notebook):
    book = notebook(FOURTEEN).run_all()
    view = book.view(0)
    press(view, "Reject all").click()
    expect(view).to_contain_text("Hidden calls are rejected too")
    press(view, "Try on a new branch").click()
    expect_done(view)
    press(view, "Approve those shown").click()
    press(view, "Try on a new branch").click()
    expect(view.locator(".anb-click .anb-status")).to_have_text(["completed", "paused"])
    assert book.python("ran") == []
    press(view, "Show more calls (4 hidden)").dblclick()
    expect(view.locator(".anb-call")).to_have_count(14)
    press(view, "Approve all").click()
    press(view, "Resume").click()
    expect_done(view)
    assert book.python("len(ran)") == 14


def test_a_long_call_is_approved_only_after_it_is_opened(notebook):
    book = notebook(SHELL + "pause_at(['ls' + '\\n' * 60 + 'rm x'])").run_all()
    view = book.view(0)
    for name in ("Approve", "Resume", "Try on a new branch"):
        expect(press(view, name)).to_be_disabled()
    view.get_by_role("button", name="Show all").click()
    expect(view.locator("textarea")).to_have_value("ls" + "\n" * 60 + "rm x")
    assert view.evaluate(CLIPPED) == 0
    press(view, "Resume").click()
    expect_done(view)
    assert book.python("len(ran)") == 1


@pytest.mark.parametrize("width", [1180, 420])
def test_no_part_of_an_argument_is_out_of_sight(notebook, width):
    commands = ["W" * 24, "W" * 39, "ls" + " " * 900 + "rm", "a\n" * 30 + "rm", "\ufdfd" * 20]
    commands += ["cat \u202etxt.sh", "mv \u05d0 \u05d1"]
    view = notebook(SHELL + f"pause_at({commands!r})", width=width).run_all().view(0)
    cards = view.locator(".anb-call")
    expect(cards.nth(5).locator("textarea")).to_have_value("cat «U+202E»txt.sh")
    expect(cards.nth(5)).to_contain_text("Invisible characters are spelled out")
    expect(cards.nth(6).locator("bdo[dir=ltr]")).to_have_text("command: mv \u05d0 \u05d1")
    assert view.evaluate(CLIPPED) == 0


def test_a_pause_that_replaces_another_cannot_be_clicked_as_it_appears(notebook):
    book = notebook(SHELL + "pause_at(['ls'], ['rm x'])").run_all()
    view = book.view(0)
    expect(press(view, "Resume")).to_be_enabled()
    view.evaluate(
        """view => new MutationObserver((_, observer) => {
            if (view.querySelector("input[name=command]")?.value !== "rm x") return;
            observer.disconnect();
            [...view.querySelectorAll("button")].find((b) => b.textContent === "Resume").click();
        }).observe(view, {childList: true, subtree: true})"""
    )
    press(view, "Resume").click()
    expect(view.locator("input[name=command]")).to_have_value("rm x")
    for key in ("Enter", "Shift+Enter", "Control+Enter"):
        view.locator("input[name=command]").press(key)
    press(view, "Reject").click()
    press(view, "Resume").click()
    expect_done(view)
    assert book.python("ran") == ["ls"]


def test_a_stale_panel_says_so_and_runs_nothing(notebook):
    book = notebook(SHELL + "paused = pause_at(['ls'], ['rm x']); paused").run_all()
    view = book.view(0)
    expect(press(view, "Resume")).to_be_enabled()
    book.python("paused.resume(Reject()).status")  # in no cell, so the view is not told
    press(view, "Resume").click()
    expect(view.get_by_role("alert").first).to_contain_text("has moved on")
    expect(view).to_contain_text("Decided here")
    expect(press(view, "Reject")).to_have_attribute("aria-pressed", "true")
    expect(press(view, "Resume")).to_be_disabled()
    assert book.python("ran") == []


def test_a_retry_waits_until_every_call_is_shown(notebook):
    book = notebook(
        SHELL + "def fetch(page: int, ctx: Context):\n"
        "    if ctx.attempt == 1: raise EnvError('The key has expired.')\n"
        "    ran.append(page)\n"
        "script = [[call('fetch', page=i) for i in range(14)], 'Done.']\n"
        "Agent(Scripted(script), [fetch], on_env_error='pause').run('go')"
    ).run_all()
    view = book.view(0)
    expect(press(view, "Proceed")).to_be_enabled()
    expect(press(view, "Retry")).to_be_disabled()
    expect(press(view, "Retry on a new branch")).to_be_disabled()
    press(view, "Show more calls (4 hidden)").click()
    press(view, "Retry").click()
    expect_done(view)
    assert book.python("len(ran)") == 14


def test_a_saved_page_shows_every_call_in_full(browser, tmp_path):
    calls = [call("refund", order=i, amount=1) for i in range(11)]
    calls += [call("refund", order=int("9" * 3_500), amount=1)]
    page = browser.new_page()
    page.goto(refunds(calls).run("go").to_html(tmp_path / "page.html").as_uri())
    press(page, "Show more calls (2 hidden)").click()
    page.get_by_role("button", name="Show all").click()
    expect(page.locator("textarea")).to_have_value("9" * 3_500)
    expect(press(page, "Approve")).to_have_count(0)
    page.close()
