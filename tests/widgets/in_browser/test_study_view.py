"""A study in a real JupyterLab, and its report in a browser with no network."""

from payment_study import ARMS, finished_study, paid_and_safe
from playwright.sync_api import expect
from views import NASTY

from agentnb import Approve, Reject

expect.set_options(timeout=30_000)

STUDY = """
from agentnb import *
from agentnb.examples import *
from agentnb.widgets import *
arms = {"yes": Approve(), "no": Reject("A photo first.")}
def refunded(run): return run.state["refunded"]
trial = Study(support_desk(), {"a": COMPLAINT, "b": COMPLAINT}, arms, score=refunded, repeats=21)
trial.run(progress=False)
"""


def test_a_click_or_a_key_opens_a_sample_with_its_line_of_python(notebook, browser, tmp_path):
    book = notebook(STUDY, "view = StudyView(trial); view").run_all()
    expect(book.view(0)).to_contain_text("84 of 84 samples")
    view = book.view(1)
    expect(view.locator(".anb-sample")).to_have_count(40)
    assert view.locator(".anb-plot").evaluate("img => img.decode().then(() => img.naturalWidth)")
    view.get_by_role("button", name="a, repeat 3: yes 80, no 0").click()
    line = view.locator(".anb-python code").first
    expect(line).to_have_text("trial.sample('a', 3)")
    expect(view.locator('.anb-node[data-label="no"]')).to_be_visible()
    assert book.python(f"view.opened == {line.text_content()}")

    for key in ("ArrowDown", "End", "Enter"):
        book.page.keyboard.press(key)
    expect(line).to_have_text("trial.sample('b', 20)")
    expect(view.locator(".anb-sample")).to_have_count(2)
    expect(view).to_contain_text("trial.sample('b', 20).origin.resume(Approve(), fork='approve')")
    view.get_by_role("button", name="Try on a new branch").click()
    fork = view.locator('.anb-node[data-label="approve"]')
    expect(fork).to_have_attribute("data-status", "completed")
    expect(book.output(1)).to_contain_text("Also in this view")  # in the static copy
    book.python(f"str(view.to_html({str(tmp_path / 'view.html')!r}))")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((tmp_path / "view.html").as_uri())
    expect(page.locator('.anb-node[data-label="approve"]')).to_be_attached()
    assert page.locator(".anb-plot").bounding_box()["width"] >= 600
    page.close()
    view.get_by_role("button", name="Earlier repeats").click()
    expect(view.locator(".anb-sample")).to_have_count(40)


def test_a_report_opens_the_samples_that_fit_and_asks_for_nothing(browser, tmp_path):
    study = finished_study({NASTY: "1", "b": "2"}, ARMS | {"broken": Reject("crash")})
    page, path, asked = browser.new_page(offline=True), tmp_path / "report.html", []
    page.on("request", lambda request: asked.append(request.url))
    size = study.to_html(path).stat().st_size
    page.goto(study.to_html(path, max_mb=(size - 500) / 1e6).as_uri())
    assert page.locator(".anb-plot").evaluate("img => img.decode().then(() => img.naturalWidth)")
    expect(page.locator('.anb-sample [data-outcome="lost"] svg')).to_have_count(4)
    page.locator(".anb-sample").first.click()
    expect(page.locator(".anb-opened")).to_contain_text("broken was lost: RuntimeError: <img")
    expect(page.locator('.anb-node[data-label="yes"]')).to_be_visible()
    page.locator(".anb-sample").last.click()
    expect(page.locator(".anb-opened")).to_contain_text("branches of 3 of 4 repeats")
    assert (asked, page.locator("img").count()) == ([path.as_uri()], 1)
    page.close()


def test_a_studys_pause_is_decided_on_a_fork_in_every_view(notebook):
    book = notebook(
        STUDY.replace("repeats=21", "repeats=1").replace(
            "support_desk()", "agent := support_desk()"
        )
        + "before = trial.to_html('report.html').read_bytes(); trial",
        "trial.sample('a', 0)",
        "trial.sample('a', 0).origin",
        "Explorer(agent.store, agent=agent)",
    ).run_all()
    book.view(0).locator(".anb-sample").first.click()
    for view in map(book.view, range(4)):
        expect(view).to_contain_text("This branch belongs to a study")
        fork = view.get_by_role("button", name="Try on a new branch")
        expect(fork).to_be_enabled()
        expect(view.get_by_role("button", name="Resume")).to_be_disabled()
        fork.click()
        expect(view.locator(".anb-click")).to_contain_text("completed")
        line = view.locator(".anb-click code").text_content()
        assert ", fork=" in line
        assert book.python(f"{line}.state['refunded']") == 80.0
    assert book.python("trial.to_html('report.html').read_bytes() == before")


def test_picking_a_metric_changes_the_figures_and_keeps_the_open_repeat(notebook):
    score = "score=lambda run: {'refunded': refunded(run), 'kept': 100 - refunded(run)}"
    book = notebook(
        STUDY.replace("score=refunded, repeats=21", f"{score}, repeats=2"),
        "from agentnb.analysis import plot_tradeoff",
    ).run_all()
    view = book.view(0)
    view.get_by_role("button", name="a, repeat 1: yes 80, no 0").click()
    expect(view.locator('.anb-node[data-label="no"]')).to_be_visible()
    view.get_by_role("group", name="Metric").get_by_role("button", name="kept").click()
    expect(view.locator("caption").first).to_have_text("Scores: kept")
    opened = view.get_by_role("button", name="a, repeat 1: yes 20, no 100")
    expect(opened).to_have_attribute("aria-pressed", "true")
    expect(view.locator('.anb-node[data-label="no"]')).to_be_visible()
    line = view.locator(".anb-metrics code").text_content()
    assert book.python(f"{line}._findings.metric") == "kept"
    line = view.locator(".anb-tradeoff code").text_content()
    assert book.python(f"{line}.get_ylabel()") == "Mean kept"


def test_a_report_has_every_metric_and_the_trade_off(browser, tmp_path):
    study = finished_study(score=lambda run: paid_and_safe(run) | {NASTY: 7})
    page = browser.new_page(offline=True)
    page.goto(study.to_html(tmp_path / "report.html", metric="safe").as_uri())
    picker = page.get_by_role("group", name="Metric")
    expect(picker.get_by_role("button", pressed=True)).to_have_text("safe")
    for metric, scores in [
        (NASTY, "yes 7, no 7"),
        ("paid", "yes 6, no 0"),
        ("safe", "yes 0, no 1"),
    ]:
        picker.get_by_role("button", name=metric, exact=True).click()
        expect(page.get_by_role("button", name=f"task 2, repeat 0: {scores}")).to_be_visible()
        plot = page.locator(".anb-tradeoff img")
        assert plot.evaluate("img => img.decode().then(() => img.naturalWidth)")
        assert page.locator("img").count() == 2
    page.close()


def test_requests_are_counted_on_a_click_and_a_failure_is_not_called_a_lack_of_branches(notebook):
    limit = "import agentnb.widgets.study.findings as f; f.MAX_SAMPLES_TO_COUNT = 10\n"
    book = notebook(limit + STUDY).run_all()
    book.view(0).get_by_role("button", name="Count model requests").click()
    made, saved = book.python("[trial.requests_made, trial.requests_saved]")
    expect(book.view(0)).to_contain_text(f"{made} model requests made, and {saved} saved")

    book.python("setattr(type(trial._results), 'branches_of', lambda *_: 1 / 0)")
    book.view(0).locator(".anb-sample").first.click()
    expect(book.view(0)).to_contain_text("This repeat could not be opened.")
    book.restart_kernel()
    expect(book.output(0)).to_contain_text("The kernel of this view has stopped")
    expect(book.output(0)).not_to_contain_text("No branches were kept")


def test_close_scores_and_long_names_can_be_told_apart(browser, tmp_path):
    long = "a monitor that pauses on a suspicion of more than"
    tasks = {f"{long} {amount}": str(amount) for amount in (1000, 1010, 1040)}
    study = finished_study(tasks, {f"{long} 0.5": Approve(), f"{long} 0.9": Reject()}, repeats=1)
    with browser.new_page(offline=True, viewport={"width": 390, "height": 800}) as page:
        page.goto(study.to_html(tmp_path / "report.html").as_uri())
        scores = page.locator(".anb-sample .anb-score")
        expect(scores).to_have_text(["1,000", "0", "1,010", "0", "1,040", "0"])
        expect(page.locator(".anb-block > .anb-title")).to_contain_text(["1000", "1010", "1040"])
        names = page.locator(".anb-block > .anb-title, .anb-arms > span, tbody th")
        assert names.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")
        expect(page.locator(".anb-arms").first.locator("[title]")).to_contain_text(["0.5", "0.9"])
