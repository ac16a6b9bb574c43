"""A store's table in a real JupyterLab, and in a saved page."""

from playwright.sync_api import expect
from views import NASTY

from agentnb import Store
from agentnb.widgets import StoreTable

expect.set_options(timeout=30_000)

RUNS = """
from agentnb import *
from agentnb.examples import *
from agentnb.widgets import StoreTable
agent = support_desk()
store = agent.store
for number in range(25):
    said = [{"role": "user", "content": f"Order {number}."}]
    store.import_messages({"reward": number % 2, "messages": said}, f"run {number}")
agent.conversation("desk").send(COMPLAINT)
table = StoreTable(store, agent=agent)
table
"""


def labels(view):
    return view.locator("td[data-column=label]")


def opened(view):
    return view.locator(".anb-table-opened")


def test_a_run_is_found_opened_and_picked_by_keyboard_and_python_follows(notebook):
    book = notebook(RUNS, "store.conversation('run 10').annotate(by='me', wrong=True)")
    book.start(0)
    view = book.view(0)
    keys = book.page.keyboard
    expect(opened(view)).to_contain_text("Order 0.")
    view.locator('tr[tabindex="0"]').focus()
    for key in ("PageDown", "ArrowDown", "ArrowDown"):
        keys.press(key)
    expect(opened(view)).to_contain_text("Order 12.")
    expect(view).to_contain_text("rows 11–20 of 26")
    keys.press("Space")
    expect(view).to_contain_text("1 picked")
    assert book.python("[table.selected.label, table.picked[0].label]") == ["run 12"] * 2
    keys.press("Enter")
    expect(opened(view)).to_be_focused()
    keys.press("Escape")
    keys.press("/")
    keys.type("ORDER 1")
    expect(view.locator(".anb-table-hit mark")).to_have_text(["Order 1"] * 10)

    keys.press("Tab")
    keys.press("Enter")
    expect(view.get_by_label("Column")).to_be_focused()
    for key in ("End", "Tab", "Tab", "0", "Enter"):  # the last column is the reward
        keys.press(key)
    even = [f"run {number}" for number in range(10, 20, 2)]
    expect(labels(view)).to_have_text(even)
    view.get_by_role("button", name="label").press("Enter")
    expect(view.get_by_role("button", name="label ↑")).to_be_focused()
    keys.press("Enter")
    expect(labels(view)).to_have_text(even[::-1])
    assert book.python("[chat.label for chat in table.conversations]") == even[::-1]

    book.start(1)
    expect(view.locator("td[data-column='me:wrong']").last).to_have_text("True")
    view.get_by_role("button", name="Remove reward = 0").click()
    book.python("setattr(table, 'search', 'broken')")
    expect(view.get_by_label("Search labels and messages")).to_have_value("broken")
    view.get_by_role("button", name="Try on a new branch").click()
    expect(view.get_by_role("button", name="Forked 1")).to_be_visible()
    expect(view.locator("td[data-column=branches]")).to_have_text(["2"])
    view.locator("[data-status=completed] .anb-mark").click()
    expect(opened(view).locator("> .anb-title")).to_have_text("approve")
    assert book.python("table.selected.label") == "approve"
    labels(view).click()
    expect(view.get_by_role("button", name="Try on a new branch")).to_be_visible()
    assert book.python("table.selected.label") == "desk"


def test_a_saved_table_opens_as_it_stood_and_says_what_it_left_out(browser, tmp_path):
    store = Store()
    for number, text in enumerate([NASTY, "Two.", "Three.", "Four." * 400_000]):
        store.import_messages([{"role": "user", "content": text}], f"run {number}")
    table = StoreTable(store, page_size=2, selected=store.conversation("run 2"))
    page = browser.new_page()
    page.goto(table.to_html(tmp_path / "table.html", max_mb=1).as_uri())
    expect(labels(page)).to_have_text(["run 2", "run 3"])
    expect(opened(page)).to_contain_text("Three.")
    page.locator('tr[tabindex="0"]').press("End")
    expect(opened(page)).to_contain_text("within 1 MB, this page can open 3 of 4 conversations")
    page.keyboard.press("Home")
    expect(page.locator("td[data-column=opening]").first).to_contain_text("<img src=x")
    expect(opened(page)).to_contain_text("<img src=x")
    expect(page.locator("img")).to_have_count(0)
    page.close()
