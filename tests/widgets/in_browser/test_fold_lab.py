"""The fold lab in JupyterLab."""

from playwright.sync_api import expect

LAB = "from agentnb.widgets import FoldLab\nlab = FoldLab()\nlab"
ODD = "<img src=x onerror=alert(1)> $5 and $9 漢字"
BOXED = f"""
import ipywidgets
odd = FoldLab({{"n": 1}}, {{{ODD!r}: {{"n": "</script>"}}, "b": {{"n": "x" * 10**6}}}}, step="fold")
ipywidgets.HBox([odd, lab])
"""


def test_a_student_finds_the_lost_update(notebook):
    book = notebook(LAB, BOXED).run_all()
    view = book.view(0)
    caption, result = view.get_by_role("status"), view.locator(".anb-fold-end")
    expect(caption).to_contain_text("One snapshot", timeout=60_000)
    expect(book.output(0).locator("table").first).to_be_hidden()

    view.get_by_role("button", name="Next").click()
    expect(caption).to_contain_text("Writes are data")
    book.page.keyboard.press("ArrowRight")
    expect(caption).to_contain_text("Wait for all")
    book.page.keyboard.press("Enter")  # Next has kept the focus
    expect(result).to_have_text("cost=500")

    view.get_by_role("button", name="Shared mutable state", exact=True).click()
    expect(caption).to_contain_text("Lost update. Call A stored last")
    view.get_by_label("A finishes sooner").click()
    expect(result).to_have_text("cost=80")
    book.page.keyboard.press("ArrowLeft")
    view.get_by_label("C fails").click()
    expect(result).to_have_text("cost=170")
    assert book.python("[lab.order, lab.failing, lab.mode, lab.step, lab.result]") == [
        *("ABC", "C", "shared", "fold", {"cost": 170})
    ]

    view.get_by_label("Snapshot and fold, order CBA").click()
    expect(result).to_have_text("cost=470")
    book.python("[setattr(lab, *each) for each in [('reducer', 'max'), ('mode', 'shared')]]")
    expect(caption).to_contain_text("Right this time")
    book.python("[setattr(lab, *each) for each in [('reducer', 'none'), ('mode', 'fold')]]")
    expect(caption).to_contain_text("WriteConflict")
    expect(book.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)

    odd, second = book.view(1).first, book.view(1).last
    expect(second.get_by_role("status")).to_contain_text("WriteConflict")
    expect(odd).to_contain_text(ODD)
    expect(odd.locator("img, mjx-container")).to_have_count(0)
    for each in (odd, second):
        assert each.evaluate("view => view.clientWidth > 400")
        assert each.evaluate("view => view.scrollWidth <= view.clientWidth")
    odd.get_by_role("button", name="add").click()
    expect(odd.get_by_role("status")).to_contain_text("On the write of A, so the state stays")
    odd.get_by_label("A fails").click()
    expect(odd.get_by_role("status")).to_contain_text("On the write of B, so the state stays")
    odd.get_by_label("A fails").click()
    expect(odd).to_contain_text("TypeError")
    odd.get_by_role("button", name="none").click()
    expect(odd).to_contain_text("WriteConflict")
