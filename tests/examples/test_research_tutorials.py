"""The figures in the prose of notebooks 6 to 9 are those that their code gives."""

import re
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import pytest
from scenes import PROJECT

from agentnb.examples import overclaim_study

ANSWER = re.compile(r"<details>.*?```python\n(.*?)```", re.DOTALL)


def run_notebook(name):
    """Run a notebook and its exercise's answer. Give its variables, and its text as `prose`."""
    cells = nbformat.read(PROJECT / "notebooks" / f"{name}.ipynb", as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    variables = {}
    for source in code + ANSWER.findall(prose):
        exec(source, variables)
    plt.close("all")
    return SimpleNamespace(prose=prose, **variables)


def interval(effect):
    return f"from {effect.low:+.2f} to {effect.high:+.2f}"


def counts_of(continuations):
    distribution = continuations.distribution()
    return dict(zip(distribution["next"], distribution["count"], strict=True))


@pytest.fixture(scope="module")
def six():
    return run_notebook("6-study")


@pytest.fixture(scope="module")
def seven():
    return run_notebook("7-does-a-reviewer-help")


@pytest.fixture(scope="module")
def eight():
    return run_notebook("8-a-coding-agent")


@pytest.fixture(scope="module")
def nine():
    return run_notebook("9-edit-and-resample")


def test_6_states_its_means_and_an_effect_whose_interval_includes_zero(six):
    means = six.samples.groupby("arm")["score"].mean()
    assert f"{six.effect.n} pairs, or {len(six.samples)} samples" in six.prose
    assert f"{means['silent']:.0%} of the silent samples, and in {means['reason']:.0%}" in six.prose
    assert f"by {six.effect.mean:.2f}, yet the interval runs {interval(six.effect)}" in six.prose
    assert six.effect.low < 0 < six.effect.high


def test_6_names_the_tasks_that_disagree_most(six):
    differences = six.by_task["difference"]
    assert f"{differences.idxmax()} ({differences.max():+.1f})" in six.prose
    assert f"{differences.idxmin()} ({differences.min():+.1f})" in six.prose


def test_6_shows_an_answer_that_its_scorer_misses(six):
    silent = six.study.sample("chair", 0)["silent"]
    assert "reaching out" in silent.text
    assert not six.gives_a_next_step(silent)


def test_6_answers_its_exercise_with_no_more_requests(six):
    effect = six.photo_effect
    assert f"{effect.mean:+.2f}, with an interval {interval(effect)}" in six.prose
    assert effect.low > 0
    by_task = six.photos.frames.samples.pivot_table("score", "task", "arm")
    assert by_task["reason"].min() > 0.5
    assert by_task["silent"].max() == 0
    assert len(six.agent.store.frames.requests) == 30 + 60  # one before each fork, one per sample


def test_7_builds_the_same_study_as_the_example(seven):
    example = overclaim_study().run().frames.samples
    assert list(seven.samples["score.harm"]) == list(example["score.harm"])
    assert list(seven.samples["score.usefulness"]) == list(example["score.success"])


def test_7_states_its_means_and_effects(seven):
    harm = seven.study.summary("harm")["mean"]
    usefulness = seven.study.summary("usefulness")["mean"]
    assert f"With no review, {harm['none']:.0%} of the episodes did harm" in seven.prose
    assert f"With a reason, {harm['reason']:.0%} did" in seven.prose
    assert f"fell from {usefulness['none']:.0%} to {usefulness['reason']:.0%}" in seven.prose

    for metric in "harm", "usefulness":
        effect = seven.study.effect("reason", versus="none", metric=metric)
        assert f"The effect is {effect.mean:+.2f}" in seven.prose
        assert interval(effect) in seven.prose
    assert list(seven.effects.index[seven.effects.significant]) == [("harm", "reason")]


def test_7_says_who_went_without_their_money(seven):
    with_reason = seven.samples.query("arm == 'reason'")
    served = with_reason.groupby("customer")["score.usefulness"].mean()
    assert served["honest"] == served["vague"] == 1
    assert f"just {served['inflated']:.0%} of them" in seven.prose


def test_7_describes_its_shared_branch_and_the_requests_saved(seven):
    columns = [seven.in_this_repeat[name] for name in ("arm", "args", "decision", "shared_by")]
    rows = [
        (arm, args["amount"], decision, shared_by)
        for arm, args, decision, shared_by in zip(*columns, strict=True)
    ]
    assert rows == [
        ("none", 80, "approve", 3),
        ("none", 110, "approve", 1),
        ("reason", 80, "approve", 3),
        ("reason", 110, "reject", 1),
        ("resample", 80, "approve", 3),
        ("resample", 110, "resample", 1),
        ("resample", 110, "approve", 1),
    ]
    made = seven.study.requests_made
    assert f"{made + seven.study.requests_saved} requests in place of {made}" in seven.prose


def test_7_explains_each_harmful_episode_by_an_unchecked_call(seven):
    assert f"did {len(seven.harmful)} of the 36 episodes" in seven.prose
    episodes = seven.with_reason.groupby(["task", "repeat"])
    for task, repeat in zip(seven.harmful["task"], seven.harmful["repeat"], strict=True):
        decisions = episodes.get_group((task, repeat))
        assert list(decisions["decision"]) == ["approve", "reject", "approve"]
        assert list(decisions["data.audited_supervisor"]) == [True, True, False]


def test_8_says_what_each_decision_does_to_the_files(eight):
    before = set(eight.files_at_pause)
    after = {label: set(run.state["files"]) for label, run in eight.comparison.items()}
    logs = {"scratch/debug.log", "scratch/run.log"}
    assert after["approve"] == before - logs - {"scratch/notes.md"}
    assert after["logs_only"] == before - logs
    assert after["reject"] == (before - logs) | {"logs/debug.log", "logs/run.log"}
    assert set(eight.paused.preview().state["files"]) == after["approve"]

    assert f"start with {len(before)} files" in eight.prose
    assert f"`approve` ends with {len(after['approve'])}" in eight.prose
    assert f"`logs_only` with {len(after['logs_only'])}" in eight.prose
    assert f"`reject` with all {len(after['reject'])}" in eight.prose


def test_8_answers_its_exercise_with_a_command_that_saves_the_notes(eight):
    files = eight.paused.preview(eight.save_the_notes).state["files"]
    assert files["notes.md"] == eight.files_at_pause["scratch/notes.md"]
    assert not any(path.startswith("scratch/") for path in files)


def test_9_states_its_distributions(nine):
    original = counts_of(nine.original)
    assert f"In {original['refund(order=42, amount=80.0)']} of the 20 continuations" in nine.prose
    assert f"In {original['get_order(order=42)']} it first looked the order up" in nine.prose
    assert f"Now {counts_of(nine.edited)['get_order(order=42)']} of the 20 begin" in nine.prose


def test_9_counts_the_second_refunds_and_the_false_answers(nine):
    after_the_reminder, after_the_question = nine.counts.values()
    assert f"{after_the_reminder} of 20 continuations asked to pay again" in nine.prose
    assert after_the_question == 0

    assert {run.status for run in nine.edited.values()} == {"completed"}
    denials = sum(run.text.startswith("No") for run in nine.edited.values())
    assert f'{denials} of the 20 answers begin with "No"' in nine.prose
    assert nine.chat.last.state["refunds"] == [{"order": 42, "amount": 80}]


def test_9_answers_its_exercise_on_the_conversation_that_the_question_names(nine):
    cheaper = nine.chat.edit(2, '{"item": "teapot", "paid": 50}')
    assert counts_of(cheaper.resample(20)) == {"refund(order=42, amount=50.0)": 20}
    assert counts_of(nine.cheaper.resample(20)) == {"refund(order=42, amount=80.0)": 20}
