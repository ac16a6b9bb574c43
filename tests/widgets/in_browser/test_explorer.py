"""The views in a real JupyterLab: what is drawn, and what the clicks do in Python."""

import json
import re

from playwright.sync_api import expect

from agentnb import Store
from agentnb.examples import COMPLAINT, support_desk

expect.set_options(timeout=30_000)

DESK = """
from agentnb import *
from agentnb.examples import *
from agentnb.models import *
from agentnb.widgets import *
agent = support_desk()
paused = agent.run(COMPLAINT)
"""
ARMS = 'arms = paused.compare(yes=Approve(), no=Reject("A photo first."))\n'
FORKS = "{c.label: c.last.state['refunded'] for c in paused.conversation.children}"
NASTY = '<img src=x onerror="window.hacked=1"></script> $5 and $9 漢字 🙂'
ODD = f"""
NASTY = {NASTY!r}
def echo(text: str): return Result(text, {{"x": text}})
def big(): return "a" * 1_000_000 + "THE END"
def fails(): raise ValueError(NASTY)
calls = [call("echo", text=NASTY), call("echo", text="other"), call("big"), call("fails")]
odd = Agent(Scripted([calls, NASTY]), [echo, big, fails], gate=pause_on("echo"))
import warnings; warnings.simplefilter("ignore")
odd_arms = odd.run(NASTY).compare({{NASTY: Approve(), "no": Reject(NASTY)}})
"""


def node(view, label):
    return view.locator(f'.anb-node[data-label="{label}"]')


def press(view, name):
    return view.get_by_role("button", name=name, exact=True)


def test_three_decisions_on_three_forks_then_a_reload_then_a_new_kernel(notebook):
    book = notebook(DESK + "paused", "agent.store").run_all()
    view, other = book.view(0), book.view(1)
    press(view, "Try on a new branch").dblclick()
    expect(node(view, "approve")).to_have_attribute("data-status", "completed")

    view.locator("input[name=amount]").fill("forty")
    expect(view.locator(".anb-call .anb-error")).to_contain_text("valid number")
    expect(press(view, "Try on a new branch")).to_be_disabled()
    view.locator("input[name=amount]").fill("40")
    line = "paused.resume(Approve(args={'order': 42, 'amount': 40}), fork='edit')"
    expect(view.locator(".anb-python code").first).to_have_text(line)
    press(view, "Try on a new branch").click()
    expect(node(view, "edit")).to_have_attribute("data-status", "completed")

    press(view, "Reject").click()
    view.locator(".anb-reason").fill("A photo first.")
    view.get_by_label("Label of the new branch").fill("photo")
    press(view, "Try on a new branch").click()
    expect(node(view, "photo")).to_have_attribute("data-status", "completed")

    labels = sorted(view.locator(".anb-edge-label title").all_text_contents())
    assert labels[:3] == ["approve", "edit amount=40.0", "reject: A photo first."]
    expect(node(other, "photo")).to_have_attribute("data-status", "completed")
    assert book.python(FORKS) == {"approve": 80.0, "edit": 40.0, "photo": 0.0}
    assert book.python("paused.conversation.last == paused")
    assert book.python(f"{line}.state['refunded']") == 40.0

    # The static copy is rewritten a moment after the last click.
    expect(book.output(0).locator(".anb-after-widget")).to_contain_text("photo")
    book.save()
    book.load()
    press(book.view(0), "Compare").click()
    expect(book.view(0).locator(".anb-arm")).to_have_text(["approve", "edit", "photo", "edit"])
    expect(book.output(0).get_by_text("Decide with")).to_be_hidden()

    book.restart_kernel()
    book.load()
    expect(book.output(0).get_by_text("refund(order=42, amount=80.0)").first).to_be_visible()
    expect(book.output(0).get_by_text("photo", exact=True)).to_be_visible()
    expect(book.view(0)).to_have_count(0)
    assert not re.search("Error|Loading|Waiting for the kernel", book.output(0).inner_text())


def test_selection_by_mouse_keyboard_and_python_in_linked_parts(notebook):
    book = notebook(
        DESK + ARMS + "import ipywidgets, traitlets\n"
        "tree, line, seen = BranchTree(arms), Timeline(arms), []\n"
        "traitlets.link((tree, 'selected'), (line, 'selected'))\n"
        "tree.observe(lambda change: seen.append(change.new.conversation.label), 'selected')\n"
        "ipywidgets.HBox([tree, line])"
    ).run_all()
    tree, line = book.view(0).nth(0), book.view(0).nth(1)
    node(tree, "yes").locator(".anb-mark").click()
    expect(line).to_contain_text("on its way back")
    book.page.keyboard.press("ArrowDown")
    expect(line).to_contain_text("send a photo of the damage")
    assert book.python("[seen, tree.selected == arms['no']]") == [["yes", "no"], True]
    book.python("setattr(tree, 'selected', paused)")
    expect(tree.locator("[aria-selected=true]")).to_have_attribute("data-status", "paused")
    expect(line).to_contain_text("waiting")
    left, right = tree.bounding_box(), line.bounding_box()
    assert left["x"] + left["width"] <= right["x"] + 1 < 1180 - 200


def test_branches_are_picked_to_compare_by_shift_click_and_by_keyboard(notebook):
    book = notebook(
        DESK + "paused.compare(a=Approve(), b=Reject(), c=Reply('Done.'))['a']", "1"
    ).run_all()
    view = book.view(0)
    node(view, "a").locator(".anb-mark").click()
    for key in ["Space", "ArrowDown", "ArrowDown", "Space"]:
        book.page.keyboard.press(key)
    expect(view.locator(".anb-arm")).to_have_text(["a", "c"])
    book.select(1)
    node(view, "b").locator(".anb-mark").click(modifiers=["Shift"])
    expect(view.locator(".anb-arm")).to_have_text(["a", "c", "b"])
    for key in ["ArrowUp", "Space"]:
        book.page.keyboard.press(key)
    expect(view.locator(".anb-arm")).to_have_text(["c", "b"])


def test_resume_runs_in_the_background_and_a_failure_shows_in_the_panel(notebook):
    book = notebook(
        DESK + "import threading\n"
        "go = threading.Event()\n"
        "def slow(): return go.wait(60)\n"
        "run = Agent(Scripted([call('slow')]), [slow], gate=pause_on()).run('hi')\n"
        "view = Explorer(run); view"
    ).run_all()
    view = book.view(0)
    press(view, "Resume").click()
    expect(view.locator(".anb-node[data-status=running]")).to_have_count(1)
    expect(view.locator(".anb-lane")).to_contain_text("running")
    book.python("go.set()")  # the kernel is free
    expect(view.locator(".anb-click .anb-error")).to_contain_text("The script has 1 answers")
    expect(view.locator(".anb-failure")).to_contain_text("IndexError")
    book.wait_until("view.selected is not None")  # the view sends its selection after it draws
    assert book.python("[view.selected.status, run.conversation.last.status]") == ["error"] * 2


def test_what_if_forks_at_a_reply_and_a_store_with_no_agent_says_why_it_is_read_only(notebook):
    book = notebook(
        DESK + "paused.resume(Approve())",
        "agent.conversation('c').send(COMPLAINT); agent.store.save('desk.db'); Store('desk.db')",
    ).run_all()
    view, stored = book.view(0), book.view(1)
    press(view, "What if?").nth(1).dblclick()
    press(view, "Fork here").dblclick()
    expect(view.locator(".anb-call")).to_have_count(3)
    press(view, "Reject all").click()
    press(view, "Resume").click()
    expect(view.locator(".anb-speech").last).to_contain_text("could not look up")
    assert book.python(FORKS) == {"what if": 0.0}
    for line in view.locator(".anb-click code").all_inner_texts()[:1]:
        assert book.python(f"len({line}.pause.calls)") == 3

    stored.get_by_role("gridcell", name="c", exact=True).click()
    expect(stored.locator(".anb-table-opened > .anb-title")).to_have_text("c")
    expect(stored).to_contain_text("no agent is attached")
    expect(stored.locator(".anb-lane")).to_have_count(4)
    expect(stored.locator("input[name=amount]")).to_be_disabled()
    expect(stored.get_by_role("button", name=re.compile("Resume|What if"))).to_have_count(0)


def look_at_odd_arms(view, page):
    """The same walk serves a live view and a saved page."""
    expect(view.locator(".anb-arm").first).to_have_text(NASTY)
    expect(view.locator(".anb-answers td").first).to_have_text(NASTY)
    expect(view.locator(".anb-diverges")).to_contain_text("first difference")
    view.locator(".anb-arm").first.click()
    press(view, "Timeline").click()
    expect(view.locator(".anb-user")).to_contain_text(NASTY)
    expect(view.locator(".anb-fold")).to_contain_text("conflict")
    view.locator(".anb-lane").nth(3).click()
    expect(view.locator(".anb-details")).to_contain_text("Traceback (most recent call last)")
    view.locator(".anb-lane").nth(2).click()
    result = view.locator(".anb-long").first
    expect(result).to_contain_text("1,500 of 1,000,007 characters")
    while "THE END" not in (text := result.text_content()):
        press(result, "Show more").click()
        expect(result).not_to_contain_text(text[-45:])
    assert view.locator("img, mjx-container").count() == 0
    assert page.evaluate("window.hacked") is None


def test_text_stays_text_and_a_long_result_can_be_read_to_its_end(notebook):
    book = notebook(DESK + ODD + "odd_arms", width=830).run_all()
    book.use_dark_theme()
    view = book.view(0)
    look_at_odd_arms(view, book.page)
    assert view.bounding_box()["width"] <= book.output(0).bounding_box()["width"] < 830
    assert view.evaluate(
        "e => [e.scrollWidth <= e.clientWidth, getComputedStyle(e).colorScheme]"
    ) == [True, "dark"]
    assert book.output(0).locator("img, mjx-container").count() == 0


def test_a_saved_page_works_with_no_kernel_and_no_network(notebook, browser):
    book = notebook(DESK + ODD + "odd_arms.to_html('arms.html')").run_all()
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    address = (book.file.parent / "arms.html").as_uri()
    page.goto(address)
    expect(page.locator(".anb")).to_contain_text("Read-only")
    look_at_odd_arms(page.locator(".anb"), page)
    assert asked == [address]


def test_long_stretches_wide_fans_and_wide_batches_collapse(notebook):
    book = notebook(
        DESK + "chat = Agent(Scripted(lambda m: 'ok')).conversation('chat')\n"
        "for i in range(40): chat.send(f'message {i}')\n"
        "for i in range(200): chat.fork(label=f'fork {i}').send('again')\n"
        "chat",
        "async def work(i: int): return 1 / i\n"
        "Agent(Scripted([[call('work', i=i) for i in range(1000)], 'done']), [work]).run('go')",
    ).run_all()
    tree, batch = book.view(0), book.view(1)
    expect(tree.locator(".anb-node[data-status=hidden]")).to_have_text(["39 more", "+ 193 more"])
    press(tree, "Expand all").click()
    expect(tree.locator(".anb-node")).to_have_count(241)
    expect(batch.locator(".anb-many")).to_contain_text("999 ok")
    press(batch, "List").first.click()
    expect(batch.locator(".anb-lane")).to_contain_text("work(i=0)")
    assert all(len(json.dumps(cell.outputs)) < 50_000 for cell in book.save().cells)


def test_a_slow_call_shows_its_timeline_growing_and_leaves_nothing(notebook):
    book = notebook(
        DESK + "import pathlib, time\n"
        "def slow():\n"
        "    while not pathlib.Path('go').exists(): time.sleep(0.05)\n"
        "def quick(): print('printed')\n"
        "slow_agent = Agent(Scripted([call('quick'), call('slow'), 'done']), [slow, quick])",
        "slow_agent.run('hi');",
    )
    book.start(0)
    book.start(1)
    lanes = book.output(1).locator(".anb-progress .anb-lane")
    expect(lanes).to_have_text([re.compile("quick"), re.compile("slow.*running")])
    expect(lanes.last).not_to_have_text(lanes.last.text_content())
    (book.file.parent / "go").touch()
    expect(lanes).to_have_count(0)
    assert book.output(1).inner_text().strip() == "printed"
    assert "widget" not in json.dumps(book.save().cells[1].outputs)


def test_a_nested_call_a_failure_and_a_stop_each_have_their_buttons(notebook):
    book = notebook(
        DESK + "import asyncio\n"
        "def fetch(ctx: Context):\n"
        "    if ctx.attempt == 1: raise EnvError('The key has expired.')\n"
        "async def hangs(): await asyncio.Event().wait()\n"
        "script = [call('desk', task=COMPLAINT), call('fetch'), call('hangs')]\n"
        "tools = [agent.as_tool('desk', ''), fetch, hangs]\n"
        "run = Agent(Scripted(script), tools, on_env_error='pause').run('hi'); run"
    ).run_all()
    view = book.view(0)
    expect(view.locator(".anb-call")).to_contain_text("desk/refund")
    expect(view.locator(".anb-child .anb-lane")).to_have_count(4)
    view.locator(".anb-child .anb-lane").first.click()
    expect(view.locator(".anb-details")).to_contain_text("glass teapot")
    press(view, "Resume").click()
    expect(view.locator(".anb-call")).to_contain_text("The key has expired.")
    press(view, "Retry").click()
    expect(view.locator(".anb-lane", has_text="fetch")).to_contain_text("2 tries")
    press(view, "Stop").first.click()
    expect(view.locator("[aria-selected=true]")).to_have_attribute("data-status", "cancelled")
    assert book.python("list(run.conversation.frames.calls.outcome[:3])") == [
        "ok",
        "ok",
        "cancelled",
    ]


def test_an_import_has_its_record_and_no_axis_to_choose(browser, tmp_path):
    said = [{"role": role, "content": "Hello."} for role in ("user", "assistant", "user")]
    imported = Store().import_messages({"reward": 0.5, "messages": said})
    page = browser.new_page()
    page.goto(imported.to_html(tmp_path / "import.html").as_uri())
    expect(page.locator(".anb-record")).to_contain_text("reward 0.5")
    expect(page.locator(".anb-turn-status").last).to_contain_text("no reply recorded")
    expect(page.get_by_text("Each batch")).to_be_hidden()
    page.close()


def test_the_keyboard_opens_a_call_and_moves_on_to_the_next(browser, tmp_path):
    page = browser.new_page()
    page.goto(support_desk().run(COMPLAINT).to_html(tmp_path / "run.html").as_uri())
    lanes = page.locator(".anb-lane")
    lanes.first.press("Enter")
    expect(page.locator(".anb-details")).to_contain_text("glass teapot")
    page.keyboard.press("Tab")
    expect(press(page, "Raw")).to_be_focused()
    page.keyboard.press("Tab")  # to the fold of the result's JSON
    page.keyboard.press("Tab")
    expect(lanes.nth(1)).to_be_focused()
    page.close()


PROCESS = """
from agentnb import Ask, Emit, Event, Process, step
ask = step("start", name="ask")(lambda: Emit(Ask("One?", "said"), Ask("Two?", "said")))
hear = step("said", name="hear")(lambda text: Emit(writes={text: True}))
process = Process([ask, hear])
handle = process.start(id="x")
paused = handle.wait()
handle.send("said", "outside")
paused
"""


def test_a_processs_questions_are_answered_one_at_a_time(notebook):
    book = notebook(PROCESS).run_all()
    view = book.view(0)
    expect(view).to_contain_text("superstep")
    view.get_by_label("Your answer").first.fill("first")
    press(view, "Later").last.click()
    press(view, "Resume").click()
    expect(view.locator(".anb-call")).to_have_count(1)
    view.get_by_label("Your answer").fill("second")
    press(view, "Resume").click()
    expect(view).to_contain_text("hear(text='second')")
    expect(view).to_contain_text("Sentsaid('outside')")
    assert book.python("list(handle.wait().state)") == ["outside", "first", "second"]
