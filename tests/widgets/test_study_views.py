"""A study's plot, its plain HTML and its report."""

import io

import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from msgspec.structs import replace
from payment_study import ARMS, amount_paid, finished_study, new_study, paid_and_safe
from shop import SHARING, shop_study
from views import NASTY, PlainHtml, page_data

from agentnb import Agent, Approve, Arm, Reject, Store, Task
from agentnb.analysis import plot_effects
from agentnb.models import Scripted
from agentnb.store.samples import Samples
from agentnb.widgets import StudyView

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # a missing glyph, a failed layout


def plot(study, **options):
    ax = plot_effects(study, ax=Figure(layout="constrained").subplots(), **options)
    ax.figure.savefig(io.BytesIO())
    return ax


def xs(ax, label):
    return [x for line in ax.lines if line.get_label() == label for x in line.get_xdata()]


def test_the_plot_has_the_effect_its_interval_a_zero_line_and_each_task():
    study = finished_study()
    ax, effect = plot_effects(study), study.effect("no", versus="yes")
    pyplot.close(ax.figure)
    [[(low, _), (high, _)]] = ax.collections[0].get_segments()
    assert (*xs(ax, "mean"), low, high) == effect[:3]
    assert sorted(xs(ax, "task")) == [-6, -2, -1]
    assert set(xs(ax, "zero")) == {0}
    assert xs(plot(study, versus="no"), "mean") == [3]


def test_with_one_arm_or_no_pause_the_plot_has_the_means():
    assert xs(plot(finished_study(arms={"yes": Approve()})), "mean") == [3]
    ax = plot(finished_study(agent={"gate": None}))
    assert (xs(ax, "mean"), xs(ax, "zero"), ax.get_xlabel()) == ([3, 3], [], "Mean score")
    assert "No repeat paused" in ax.get_legend().get_title().get_text()


def test_an_arm_that_is_always_lost_leaves_the_other_effects():
    ax = plot(finished_study(arms=ARMS | {"broken": Reject("crash")}))
    assert xs(ax, "mean") == [-3]
    assert ax.texts[-1].get_text().strip() == "no scores"


def test_one_score_has_no_interval():
    assert (
        plot(finished_study(["5"], repeats=1)).texts[-1].get_text().strip() == "\N{MINUS SIGN}5.00"
    )


def test_a_narrow_interval_has_the_digits_that_part_its_ends():
    study = finished_study(arms={"yes": Approve()}, score=lambda run: 1000 + amount_paid(run) / 100)
    assert plot(study).texts[0].get_text() == "1,000.03  [999.96, 1,000.10]"


def test_bad_arguments_are_named(tmp_path):
    study = finished_study()
    with pytest.raises(ValueError, match="No arm is labelled 'yse'"):
        plot_effects(study, "yse")
    with pytest.raises(ValueError, match="max_mb"):
        study.to_html(tmp_path / "a.html", max_mb=-1)
    for show in (plot_effects, StudyView):
        with pytest.raises(TypeError, match="Give a Study"):
            show(study.summary())


def test_the_plain_form_is_small_and_the_same_from_the_file_alone(tmp_path):
    study = finished_study(agent={"store": tmp_path / "s.db"})
    page = PlainHtml(study)
    assert "12 of 12 samples" in page.text
    assert "\N{MINUS SIGN}3.00" in page.text
    assert "img" in page.tags
    assert len(study._repr_html_()) < 30_000
    with Store(tmp_path / "s.db") as store:
        assert store.study("study")._repr_html_() == study._repr_html_()


def test_a_study_with_no_results_says_why(tmp_path):
    store, closed = Store(), Store(tmp_path / "closed.db")
    finished_study(agent={"store": store})
    gone = finished_study(agent={"store": closed})
    closed.close()
    saved = Samples.find(store._log.database, "study")
    saved.set_design(replace(saved.design(), repeats=3))
    cases = {
        "no samples yet": new_study(),
        "6 samples not run": store.study("study"),
        "have no scores": finished_study(score=None),
        "paused again": finished_study(arms={"no": Reject("again")}),
        "No repeat has a score": finished_study(arms={"no": Reject("crash")}),
        "all numbers or all dicts": finished_study(score=lambda run: amount_paid(run) or {"a": 0}),
        "closed": gone,
    }
    for why, study in cases.items():
        assert why in PlainHtml(study).text
        assert why in str(page_data(study.to_html(tmp_path / "a.html"))["overview"]["notes"])
        assert why in StudyView(study)._static().html


def test_text_from_outside_stays_text(tmp_path):
    arms = {r"$\broken$": Approve(), NASTY: Reject(), "lost": Reject("crash")}
    study = finished_study({NASTY: "1", "b": "2"}, arms, name=NASTY)
    assert plot(study).get_yticklabels()[0].get_text() == r"$\broken$"
    assert study._repr_html_().count("<img") == 1
    report = study.to_html(tmp_path / "a.html").read_text("utf-8")
    without_bundle = report.partition('<script type="module">')[0]
    assert (without_bundle.count("<img"), report.count("</script>")) == (1, 2)


def test_no_key_is_in_a_report(tmp_path):
    key, store = "sk-0123456789abcdef", Store()

    def leak(*_):
        raise ValueError(f"bad key {key}")

    tasks, arms = [Task("1", env={"api_key": key})], ARMS | {"leaks": leak}
    report = (
        finished_study(tasks, arms, {"store": store})
        .to_html(tmp_path / "a.html")
        .read_text("utf-8")
    )
    assert "bad key [redacted]" in report
    assert key not in report


def test_a_report_keeps_to_its_size_and_covers_every_task_first(tmp_path):
    study, path = finished_study(repeats=4), tmp_path / "a.html"
    bare = study.to_html(path, max_mb=0).stat().st_size
    assert page_data(path)["opened"] == {}
    whole = study.to_html(path).stat().st_size
    assert len(page_data(path)["opened"]) == 12
    limit = bare + (whole - bare) * 3.5 / 12
    assert study.to_html(path, max_mb=limit / 1e6).stat().st_size <= limit
    assert list(page_data(path)["opened"]) == ["0 0", "1 0", "2 0"]


def test_a_view_of_several_metrics_gives_each_with_its_line_of_python(tmp_path):
    study = finished_study(score=paid_and_safe)
    requests = StudyView(study, versus="no", metric="safe")._requests()
    safe = requests["overview"]()
    paid = requests["metric"]("paid")
    assert safe["picker"]["line"] == "StudyView(study, versus='no', metric='safe')"
    assert safe["tradeoff"]["line"] == "plot_tradeoff(study, x='paid', y='safe')"
    assert [view["grid"][2][0]["arms"] for view in (safe, paid)] == [[0, 1], [6, 0]]
    alone = StudyView(finished_study(), versus="no")._requests()["overview"]()
    assert [table.rows for table in paid["tables"]] == [table.rows for table in alone["tables"]]
    assert (alone["picker"], alone["tradeoff"]) == (None, None)

    report = page_data(study.to_html(tmp_path / "a.html", metric="safe"))
    shown = [report["overview"], *report["otherMetrics"]]
    assert [overview["picker"]["metric"] for overview in shown] == ["safe", "paid"]
    with pytest.raises(ValueError, match="No metric is named 'save'"):
        StudyView(study, metric="save")


def test_the_plain_form_has_every_metric_and_the_trade_off():
    study = finished_study(score=lambda run: paid_and_safe(run) | {NASTY: None})
    text = PlainHtml(study).text
    assert "Effects on paid against" in text
    assert "Effects on safe against" in text
    assert "Some metrics have no value" in text
    assert study._repr_html_().count("<img") == 2


def test_arms_with_their_own_agents_are_not_shown_as_one_run():
    arms = {"ours": Arm(), "theirs": Arm(agent=Agent(Scripted(lambda messages: "No.")))}
    study = finished_study(["4"], arms, {"gate": None}, score=paid_and_safe)
    repeat = StudyView(study)._requests()["overview"]()["grid"][0][0]
    assert repeat == {"arms": [4, 0], "shared": False}


def test_requests_are_counted_at_once_in_a_small_study_and_on_demand_in_a_large_one(
    monkeypatch, tmp_path
):
    study = shop_study(SHARING)
    counted = "7 model requests made, and 11 saved by sharing branches"
    assert (study.requests_made, study.requests_saved) == (7, 11)
    assert counted in PlainHtml(study).text
    assert StudyView(study)._requests()["overview"]()["requests"] == counted

    monkeypatch.setattr("agentnb.widgets.study.findings.MAX_SAMPLES_TO_COUNT", 2)
    requests = StudyView(study)._requests()
    assert (requests["overview"]()["requests"], requests["countRequests"]()) == (None, counted)
    assert page_data(study.to_html(tmp_path / "study.html"))["overview"]["requests"] == counted
