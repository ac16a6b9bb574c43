"""Diffs and previews in a real JupyterLab, and in a saved page."""

from file_scenes import editor, put
from playwright.sync_api import expect
from views import NASTY

from agentnb import Approve, Reject, pause_on

expect.set_options(timeout=30_000)

WRITER = """
import asyncio
from agentnb import *
from agentnb.files import Folder
from agentnb.models import *
ended = []
async def write(text: str, ctx: Context):
    try:
        if text == "slow":
            await asyncio.Event().wait()
    finally:
        ended.append(text)
    tree = ctx.state["files"].with_changes({"notes.txt": text + "\\n"})
    return Result(f"wrote {text}", writes={"files": tree})
def pause_at(writer):
    model = Scripted([call("write", text="tea"), "Done."])
    slots = {"files": Folder({"notes.txt": "milk\\n"})}
    return Agent(model, [writer], slots=slots, gate=pause_on(), allow_external=True).run("go")
paused = pause_at(write)
paused
"""


def press(view, name):
    return view.get_by_role("button", name=name, exact=True)


def added_lines(element):
    return element.locator('.anb-diff-line[data-sign="+"] code')


def test_a_preview_follows_edits_can_be_stopped_and_decides_nothing(notebook):
    book = notebook(WRITER, "pause_at(tool(write, external=True))").run_all()
    view = book.view(0)
    preview = view.locator(".anb-preview")
    stale = preview.get_by_text("Out of date")
    expect(view.locator(".anb-python code").nth(1)).to_have_text("paused.preview(Approve())")
    press(view, "Preview").click()
    expect(preview).to_contain_text("wrote tea")
    expect(added_lines(preview)).to_have_text(["tea"])
    expect(stale).to_be_hidden()

    view.locator("input[name=text]").fill("slow")
    expect(stale).to_be_visible()
    press(view, "Preview").click()
    expect(preview).to_contain_text("running")
    assert book.python("ended") == ["tea"]  # and the kernel is free to say so
    press(preview, "Stop").click()
    book.wait_until("ended == ['tea', 'slow']")

    view.locator("input[name=text]").fill("jam")
    press(view, "Preview").click()
    expect(added_lines(preview)).to_have_text(["jam"])
    expect(stale).to_be_hidden()
    assert book.python("paused.conversation.last == paused")
    press(view, "Resume").click()
    expect(added_lines(view.locator(".anb-fold"))).to_have_text(["jam"])

    external = book.view(1)
    expect(external.locator(".anb-python code")).to_have_count(2)
    expect(press(external, "Preview")).to_be_hidden()


def test_a_saved_page_has_each_arms_diff_as_text(browser, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    paused = editor(put({name: NASTY + "\n" * 30}), gate=pause_on()).run("go")
    saved = paused.compare(yes=Approve(), no=Reject()).to_html(tmp_path / "arms.html")
    page = browser.new_page()
    page.goto(saved.as_uri())
    row = page.locator(".anb-compare tr.anb-file")
    expect(row.locator("th")).to_have_text(name)
    expect(row.locator("td").last).to_have_text("absent")
    expect(added_lines(row).first).to_contain_text('<img src=x onerror="alert(1)"></script>')
    press(row, "Show 14 more lines").click()
    expect(added_lines(row)).to_have_count(30)
    expect(page.locator("img")).to_have_count(0)
    page.close()
