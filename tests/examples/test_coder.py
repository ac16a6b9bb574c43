"""The coding agent."""

from agentnb import Approve, Reject
from agentnb.examples import CHORE, coding_agent
from agentnb.examples.coder import REPOSITORY
from agentnb.files import Folder


def untidy_paths(run):
    return [path for path in run.state["files"] if path.startswith(("logs/", "scratch/"))]


def test_each_decision_leaves_its_own_files_and_an_answer_that_says_so():
    only_logs = Approve({"command": "rm scratch/*.log"})
    arms = coding_agent().run(CHORE).compare(yes=Approve(), no=Reject(), logs=only_logs)
    assert {label: untidy_paths(run) for label, run in arms.items()} == {
        "yes": [],
        "no": ["logs/debug.log", "logs/run.log", "scratch/notes.md"],
        "logs": ["scratch/notes.md"],
    }
    assert arms["yes"].text == "I fixed total.sh, and the test passes. I removed scratch/."
    assert "kept scratch/" in arms["no"].text
    assert "your command" in arms["logs"].text
    for run in arms.values():
        assert b"$2 * $3" in run.state["files"]["total.sh"]
        assert run.conversation.send("Again.").text == "The test passes. I saw nothing to tidy."


def test_it_does_not_claim_a_fix_that_did_not_work():
    files = Folder(REPOSITORY | {"orders/42.csv": "item,price,count\n"})
    assert "still fails" in coding_agent(slots={"files": files}).run(CHORE).text
