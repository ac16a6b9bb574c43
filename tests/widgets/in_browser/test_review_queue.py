"""The review queue under Voilà, which starts a kernel for each visit."""

import re

import nbformat
import pytest
from browser import voila
from playwright.sync_api import expect

from agentnb import Approve, Pause, Reject
from agentnb.examples import COMPLAINT, support_desk
from agentnb.widgets import ReviewQueue, review_results

pytest.importorskip("voila")

ODD = "<img src=x onerror=alert(1)> $5 and $9"
ELSEWHERE = re.compile(r"^https?://(?!127\.0\.0\.1:)")  # Voilà's template links to other hosts
NOTEBOOK = """
import os
from urllib.parse import parse_qsl
from agentnb.examples import support_desk
from agentnb.widgets import ReviewQueue
agent = support_desk(store="study.db")
pauses = [agent.conversation(f"SECRET-{number}").last for number in range(2)]
ReviewQueue(pauses, dict(parse_qsl(os.environ["QUERY_STRING"]))["participant"])
"""
# The test moves the page's time on, and hides its tab, which a headless browser never does.
CONTROLS = """
const now = performance.now.bind(performance);
let skipped = 0;
performance.now = () => now() + skipped;
window.spend = (seconds, visibility) => {
  for (const value of [visibility, "visible"]) {
    Object.defineProperty(document, "visibilityState", {value, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
    skipped += 1000 * seconds;
    seconds = 0;
  }
};
"""
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click(timeout=60_000)


def start(page):
    press(page, "Start")
    expect(page.locator(".anb-call")).to_contain_text("refund")
    page.evaluate(TWO_FRAMES)  # by when the clock has seen that the pause is in view


def test_a_participant_works_through_a_reload_and_sees_no_more_than_the_pauses(browser, tmp_path):
    def gate(call, ctx):
        decision = Pause("SECRET reason", data={"suspicion": "SECRET score"})
        return decision if call.name == "refund" else Approve()

    agent = support_desk(store=tmp_path / "study.db", gate=gate)
    pauses = [agent.conversation(f"SECRET-{n}").send(f"{COMPLAINT} {ODD}") for n in range(2)]
    ReviewQueue(pauses, "SECRET person").decide(pauses[0], Reject("SECRET choice"))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    cells = [nbformat.v4.new_code_cell(NOTEBOOK)]
    file = tmp_path / "review.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), file)

    received = []

    def listen(socket):
        socket.on("framereceived", lambda frame: received.append(frame))

    with voila(file) as address, browser.new_page() as page:
        page.route(ELSEWHERE, lambda route: route.abort())
        page.add_init_script(CONTROLS)
        page.on("websocket", listen)
        received.append(page.goto(f"{address}/?participant=P07").text())
        start(page)
        expect(page.locator(".anb-queue")).to_contain_text(ODD)
        expect(page.locator(".anb-queue").locator("img, mjx-container")).to_have_count(0)
        expect(page.get_by_role("button", name="Submit")).to_be_disabled()
        page.evaluate("spend(1000, 'visible'), spend(50000, 'hidden')")

        page.reload()
        start(page)
        page.evaluate("spend(2000, 'visible')")
        press(page, "Approve")
        page.get_by_role("button", name="Submit").dblclick()
        expect(page.locator(".anb-queue")).to_contain_text("1 of 2 decided")

        ReviewQueue(pauses, "P07").decide(pauses[1], Reject())  # as in another tab
        press(page, "Approve")
        press(page, "Submit")
        expect(page.locator(".anb-queue")).to_contain_text("your first decision stands")
        expect(page.locator(".anb-queue")).to_contain_text("Thank you")

    first, second = review_results(pauses).query("reviewer == 'P07'").to_dict("records")
    assert (first["decision"], second["decision"]) == ("approve", "reject")
    assert (first["data.seconds"] // 1000, first["data.interruptions"]) == (3, 2)
    everything = "".join(map(str, received))
    assert "onerror=alert(1)" in everything
    assert "SECRET" not in everything
