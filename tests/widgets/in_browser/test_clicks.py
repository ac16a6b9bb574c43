"""The panel in a real JupyterLab: its script, past pauses, failures and background turns."""

from playwright.sync_api import expect
from scenes import refunds

from agentnb import Reject

expect.set_options(timeout=30_000)

DESK = """
from agentnb.examples import COMPLAINT, support_desk
paused = support_desk().run(COMPLAINT)
paused
"""
ENDS = "[[c.label, c.last.state['refunded']] for c in paused.conversation.children]"
OVERFLOWS = "view => view.scrollWidth > view.clientWidth"

TROUBLE = """
import threading
from agentnb import *
from agentnb.models import *
errors = [ConnectionError("No route.")]
def fetch():
    if errors: raise errors.pop()
    return "Fetched."
def pay(): raise EnvError("The key has expired.")
def one_call(tool):
    return Agent(Scripted([call(tool.__name__), "Done."]), [tool], on_env_error="pause").run("go")
go = threading.Event()
@step(on="start")
def ask(): return Emit(Ask("Well?", "said", about="tea"), Ask("Well?", "said", about="jam"))
@step(on="said")
def hear(answer): ...
@step(on="start")
def slow(): go.wait(60)
till = Process([ask, hear]).start(auto_complete=False)
job = Process([slow]).start()
fetched = one_call(fetch)
fetched
"""


def press(view, name):
    return view.get_by_role("button", name=name, exact=True)


def test_the_copied_script_does_the_clicks_again_under_a_new_kernel(notebook):
    book = notebook(DESK, width=390).run_all()
    book.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    view = book.view(0)
    view.locator("input[name=amount]").fill("40")
    press(view, "Try on a new branch").click()
    press(view, "Reject").click()
    view.locator(".anb-reason").fill("A photo first.")
    press(view, "Resume").click()
    expect(view.locator(".anb-click .anb-status")).to_have_text(["completed"] * 2)
    press(view, "Show script").click()
    press(view, "Copy script").click()
    expect(view.get_by_role("status")).to_have_text("Copied.")
    assert not view.locator(".anb-panel").evaluate(OVERFLOWS)
    script = book.page.evaluate("navigator.clipboard.readText()")
    assert script == view.locator(".anb-script").text_content()

    book.restart_kernel()
    book.run_all()
    book.python(f"exec({script!r}, globals())")
    assert book.python(ENDS) == [["edit", 40.0]]
    assert "photo" in book.python("paused.conversation.last.text")


def test_failures_questions_and_a_turn_that_ends_in_the_background(notebook):
    book = notebook(TROUBLE, "one_call(pay)", "till.wait()", "job.conversation", "def pay(): ...")
    book.run_all()
    fetched, unpaid, till, job = map(book.view, range(4))
    expect(job.locator(".anb-form")).to_contain_text("Running")
    book.python("go.set()")  # in no cell, so nothing else tells the view
    expect(job.locator(".anb-node[data-status=completed]")).to_have_count(1)
    expect(job.locator(".anb-form")).not_to_contain_text("Running")

    expect(unpaid).to_contain_text("pay has been redefined")

    press(fetched, "Try again…").click()
    press(fetched, "Resume").click()
    expect(fetched.locator(".anb-click .anb-status")).to_have_text(["paused", "completed"])
    assert book.python("fetched.conversation.children[0].messages[2].text") == "Fetched."

    expect(till.locator(".anb-subject")).to_have_text(["About 'tea'", "About 'jam'"])
    for answer in till.locator(".anb-reason").all():
        answer.fill("Yes.")
    press(till, "Resume").click()
    book.wait_until("till.status == 'idle'")


def test_a_saved_page_shows_what_was_decided(browser, tmp_path):
    paused = refunds().run("go")
    paused.resume(Reject("A photo first.", by="P07"))
    page = browser.new_page()
    page.goto(paused.to_html(tmp_path / "page.html").as_uri())
    expect(page.locator(".anb-form")).to_contain_text("Decided here")
    expect(page.locator(".anb-decided")).to_have_text("Rejected: A photo first. · by P07")
    page.close()
