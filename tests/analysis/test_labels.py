"""Labels and figures that are shortened can still be told apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from payment_study import ARMS, finished_study, paid_and_safe

from agentnb import Approve, Reject
from agentnb.analysis import plot_effects, plot_tradeoff, results
from agentnb.analysis.labels import shortened
from agentnb.analysis.plots import forest, tradeoff
from agentnb.experiments.studies.saved import results_of

LONG = "a monitor that pauses on a suspicion of more than"


@given(st.sets(st.lists(st.sampled_from(["a", "b", "x" * 15]), max_size=8).map("".join)))
def test_different_labels_stay_different_and_fit(labels):
    short = set(shortened(labels, 22).values())
    assert len(short) == len(labels)
    assert all(len(each) <= 22 for each in short)


def test_plots_keep_the_part_in_which_arms_differ():
    study = finished_study(
        arms={f"{LONG} 0.5": Approve(), f"{LONG} 0.9": Reject()}, score=paid_and_safe
    )
    rows = plot_effects(study, ax=Figure().subplots(), metric="paid").get_yticklabels()
    points = plot_tradeoff(study, ax=Figure().subplots()).texts
    for labels in rows, points:
        assert [label.get_text()[-8:] for label in labels] == ["than 0.5", "than 0.9"]


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([1000.2, 1000.4], ["1,000.20", "1,000.40"]),
        ([1e12, 1.0004e12], ["1.00000e+12", "1.00040e+12"]),
        ([0.3, 0.1 + 0.2], ["0.30", "0.30"]),
    ],
)
def test_means_that_are_close_get_more_digits(means, expected):
    table = forest.Forest(None, [forest.ForestRow("arm", mean, n=1) for mean in means], None)
    assert [table.figures(row)[0] for row in table.rows] == expected


@pytest.mark.parametrize("missing", ["yes", "no"])
def test_an_arm_that_has_not_been_run_leaves_the_others_their_scores(missing):
    study = finished_study(score=paid_and_safe)
    samples = [each for each in results_of(study).samples() if each.arm != missing]
    summary = results.summary(samples, results_of(study).design, "paid")
    assert summary["n"].to_dict() == {"yes": 6, "no": 6} | {missing: 0}
    assert summary["mean"].drop(missing).equals(study.summary(metric="paid")["mean"].drop(missing))
    plotted = forest.effects(samples, list(ARMS), None, "paid")
    assert [row.n for row in plotted.rows] == summary["n"].tolist()
    assert "no effects yet" in plotted.note
    ax = tradeoff.draw(plotted, plotted, Figure().subplots())
    assert {text.get_text() for text in ax.texts} == set(ARMS) - {missing}
