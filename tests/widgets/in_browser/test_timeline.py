"""Reading, searching and annotating a conversation in the timeline."""

import json

import pytest
from playwright.sync_api import expect
from scenes import batches

from agentnb import Agent, Store, pause_on
from agentnb.models import Scripted, call

expect.set_options(timeout=30_000)

MARKDOWN = """# Refund
**$40.00** of the $80.00, see [the policy](https://example.invalid/terms).

[run](javascript:window.hacked=1) ![pixel](https://example.invalid/a.png)
<img src=x onerror="window.hacked=1">

| Item | Price |
|---|--:|
| Tea | $5 |

3. Third
7. Seventh
"""
ORDER = (
    '{"id": 12345678901234567890, "9": 1.0, "items": ' + json.dumps(["tea"] * 400 + ["cup"]) + "}"
)


@pytest.fixture
def saved(browser, tmp_path):
    """Opens the saved page of a run or a conversation, which may request nothing else."""
    page = browser.new_page()
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda made: made.is_navigation_request() or problems.append(made.url))

    def open_page(shown):
        page.goto(shown.to_html(tmp_path / "page.html").as_uri())
        return page

    yield open_page
    page.close()
    assert problems == []


def press(view, name):
    return view.get_by_role("button", name=name, exact=True)


def find(view, text):
    box = view.get_by_label("Find in this conversation")
    box.fill(text)
    return box


def long_run(n_rounds, **options):
    def look(n: int):
        if n == 70:
            raise ValueError("Torn out.")
        return "." * 5_000 + "Hauptstraße" if n in (3, 110) else f"Page {n}"

    def end():
        return ""

    model = Scripted([*(call("look", n=n) for n in range(n_rounds)), call("end"), "Done."])
    return Agent(model, [look, end], max_rounds=500, **options).run("Read.")


def test_a_long_turn_reads_from_its_start_and_is_jumped_through(saved):
    page = saved(long_run(120))
    expect(page.locator(".anb-user")).to_be_in_viewport()
    expect(page.locator(".anb-round")).to_have_count(50)
    expect(page.locator(".anb-turn-status")).to_have_count(0)

    page.get_by_label("Outline").select_option(label="✕ 70 look 70")
    expect(page.get_by_text("Page 2 of 3")).to_be_visible()
    expect(page.locator("[aria-current] .anb-title")).to_have_text("Round 70")
    expect(page.get_by_text("look(n=70)")).to_be_in_viewport()

    box = find(page, "STRASSE")
    for tally, number in ("1 of 2", "8"), ("2 of 2", "222"), ("1 of 2", "8"):
        expect(page.locator(".anb-tally")).to_have_text(f"{tally} messages")
        hit = page.locator(f'[data-number="{number}"] mark')
        expect(hit).to_have_text("straße")
        expect(hit).to_be_in_viewport()
        box.press("Enter")
    expect(press(page, "Annotate")).to_have_count(0)


def test_a_long_run_that_waits_opens_at_its_pause(saved):
    page = saved(long_run(60, gate=pause_on("end")))
    page.locator(".anb-sheet").scroll_into_view_if_needed()
    expect(page.locator(".anb-turn-status")).to_contain_text("paused")
    expect(page.locator(".anb-turn-status")).to_be_in_viewport()


def test_a_hit_in_a_wide_batch_gets_a_row(saved):
    def square(n: int):
        return f"<{n * n}>"

    page = saved(Agent(batches([call("square", n=n) for n in range(30)]), [square]).run("Go."))
    find(page, "<289>")
    expect(page.locator("[aria-current]")).to_contain_text("square(n=17)")


def test_markdown_is_drawn_safely_and_json_is_folded_exactly(saved):
    def order():
        return ORDER

    page = saved(Agent(Scripted([call("order"), MARKDOWN]), [order]).run("*Hi*"))
    reply = page.locator(".anb-reply")
    expect(reply.locator("strong")).to_have_text("$40.00")
    expect(reply).to_contain_text("$40.00 of the $80.00")
    expect(reply.locator("td")).to_have_text(["Tea", "$5"])
    expect(reply.locator("li").last).to_have_attribute("value", "7")
    expect(reply.locator("a")).to_have_attribute("href", "https://example.invalid/terms")
    expect(reply).to_contain_text('<img src=x onerror="window.hacked=1">')
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".anb-user")).to_contain_text("*Hi*")
    press(reply, "Raw").click()
    assert reply.locator(".anb-prose").text_content() == MARKDOWN

    page.locator(".anb-lane").click()
    tree = page.locator(".anb-json")
    expect(tree).to_contain_text('"id": 12345678901234567890"9": 1.0')
    expect(tree.get_by_text('"cup"')).to_be_hidden()
    find(page, "CUP")
    expect(tree.locator("mark")).to_be_visible()
    find(page, "invalid/terms")  # which only the raw text shows
    expect(reply.locator("mark")).to_have_text("invalid/terms")


def test_a_saved_page_finds_what_store_search_finds(saved):
    texts = ["İstanbul", "ıslak", "ISLAK", "ΟΔΟΣ", "οδος", "ẞ", "ss", "ﬁn", "FIN", "ǅ"]  # noqa: RUF001
    store = Store()
    page = saved(store.import_messages([{"role": "user", "content": text} for text in texts]))
    for text in "i", "σ", "SS", "fi", "ǆ":  # noqa: RUF001
        find(page, text)
        numbers = list(store.search(text).number)
        expect(page.locator(".anb-hit mark").first).to_be_visible()
        expect(page.locator(".anb-hit .anb-prose")).to_have_text([texts[n] for n in numbers])


def test_on_a_phone_a_call_is_readable_and_its_time_is_on_one_line(saved):
    page = saved(long_run(1))
    page.set_viewport_size({"width": 390, "height": 800})
    lane = page.locator(".anb-lane").first
    assert lane.locator(".anb-label").bounding_box()["width"] > 280
    assert lane.locator(".anb-note").bounding_box()["height"] < 20
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_annotating_by_keyboard_in_a_conversation_of_ten_thousand_messages(notebook):
    book = notebook(
        "from agentnb import Store\n"
        "roles = ['user', 'assistant']\n"
        "said = [{'role': roles[n % 2], 'content': f'Line {n}.'} for n in range(10_000)]\n"
        "chat = Store().import_messages(said)\n"
        "chat.annotate(by='judge', message=0, score=3)\n"
        "chat"
    ).run_all()
    view = book.view(0)
    keys = book.page.keyboard
    expect(view.locator('[data-number="0"]')).to_contain_text("✎ judgescore=3")
    expect(view.locator(".anb-turn")).to_have_count(50)

    view.locator('[data-number="0"] .anb-prose').click()
    keys.type("jjjka")  # in a notebook, these would move between cells and add one
    keys.type("wrong=True\n")
    keys.type("me\n")
    line = "chat.annotate(by='me', message=2, wrong=True)"
    expect(view.locator(".anb-timeline .anb-python code")).to_have_text(line)
    keys.type("ddxawrong=maybe\n")
    expect(view.locator(".anb-annotate .anb-error")).to_contain_text("cannot be read")
    keys.press("Escape")
    keys.type("awrong=False\ncToo long.\n/line 9099.")
    expect(view.locator("[aria-current]")).to_contain_text("Line 9099.")
    keys.press("Escape")
    keys.type("j")
    expect(view.locator("[aria-current]")).to_contain_text("Line 9100.")  # on the next page
    expect(view.get_by_label("Outline").locator("option").nth(1)).to_have_text("✎ 1. Line 2.")

    rows = book.python("chat.frames.annotations.to_json(orient='records', date_format='iso')")
    assert [(row["by"], row["message"], row["wrong"], row["note"]) for row in json.loads(rows)] == [
        ("judge", 0, None, None),
        ("me", 2, False, None),
        ("me", None, None, "Too long."),
    ]
    expect(book.page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)
