"""Compare and the tree, as they are drawn."""

from playwright.sync_api import expect

from agentnb import Approve, Reject
from agentnb.examples import COMPLAINT, support_desk

expect.set_options(timeout=30_000)


def open_page(browser, shown, tmp_path, width=1100):
    page = browser.new_page(viewport={"width": width, "height": 900})
    page.goto(shown.to_html(tmp_path / "page.html").as_uri())
    return page


def test_a_thirteenth_arm_is_counted_and_can_be_turned_to(browser, tmp_path):
    arms = support_desk().run(COMPLAINT).compare({f"a{n}": Reject(str(n)) for n in range(13)})
    page = open_page(browser, arms, tmp_path)
    expect(page.locator(".anb-forked")).to_contain_text("13 branches")
    expect(page.locator(".anb-forked")).to_contain_text("Showing 1 to 12")
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".anb-arm")).to_have_text(["a11", "a12"])
    page.get_by_role("button", name="Previous").click()
    expect(page.locator(".anb-arm")).to_have_count(12)
    page.close()


def test_forks_are_counted_apart_from_the_original(browser, tmp_path):
    paused = support_desk().run(COMPLAINT)
    paused.compare(yes=Approve(), no=Reject(), later=Reject("Later."))
    page = open_page(browser, paused, tmp_path)
    expect(page.locator(".anb-title").first).to_have_text("The original and 3 more branches")
    page.close()


def test_names_and_two_arms_are_in_sight_on_a_phone(browser, tmp_path):
    names = [f"refund the whole order, then apologise v{n}" for n in (1, 2)]
    arms = support_desk().run(COMPLAINT).compare({names[0]: Approve(), names[1]: Reject()})
    page = open_page(browser, arms, tmp_path, width=390)
    expect(page.locator(".anb-named")).to_contain_text(["v1", "v2"])
    for name in page.locator(".anb-named, .anb-arm").all():
        expect(name).to_be_in_viewport(ratio=0.99)
    page.close()


def test_compare_alone_follows_an_arm_that_is_resumed(notebook):
    book = notebook(
        """
from agentnb import *
from agentnb.models import *
from agentnb.widgets import *
def look(): ...
script = Scripted([call("look"), call("look"), "Done."])
arms = Agent(script, [look], gate=pause_on()).run("go").compare(yes=Approve(), no=Reject())
Compare(arms)""",
        "arms['yes'].resume(Approve());",
    )
    book.start(0)
    statuses = book.view(0).locator("thead .anb-status")
    expect(statuses).to_have_text(["paused", "paused"])
    book.start(1)
    expect(statuses).to_have_text(["completed", "paused"])
    expect(book.output(0).locator(".anb-after-widget")).to_contain_text("completed")
