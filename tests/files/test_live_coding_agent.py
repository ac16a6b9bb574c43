"""A real model in a real repository. Set AGENTNB_TEST_SERVER, and AGENTNB_TEST_MODEL, to run it."""

import os
import subprocess
import sys

import pytest
from folders import make_files, on_disk

from agentnb import Agent, Approve, Reject, pause_on
from agentnb.files import Folder, file_tools, shell
from agentnb.models import OpenAIChat

SERVER = os.environ.get("AGENTNB_TEST_SERVER")
pytestmark = pytest.mark.skipif(not SERVER, reason="AGENTNB_TEST_SERVER is not set")

FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
# The command is spelt out, so that the smallest of models will do.
PROMPT = (
    "The test fails because calc.py subtracts. Run this shell command: "
    "sed -i 's/a - b/a + b/' calc.py && git status --short && pytest -q"
)


def make_repository(root):
    make_files(root, FILES)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in ["init"], ["add", "."], ["commit", "-m", "Add"]:
        subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)
    return root


def passes(run, folder):
    run.state["files"].export(folder)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True)
    return done.returncode == 0


def test_two_arms_end_with_different_files(tmp_path):
    source = make_repository(tmp_path / "source")
    before = on_disk(source)
    name = os.environ.get("AGENTNB_TEST_MODEL", "granite")
    model = OpenAIChat(name, base_url=SERVER, temperature=0, max_tokens=200)
    slots = {"files": Folder(source)}
    gate = pause_on("shell", "write_file", "edit_file")
    paused = Agent(model, [*file_tools(), shell()], slots=slots, gate=gate).run(PROMPT)
    assert paused.pause.calls[0].name == "shell"

    arms = paused.compare(yes=Approve(), no=Reject("Do not change any file."))
    assert "+    return a + b" in arms["no"].state["files"].diff(arms["yes"].state["files"])
    assert passes(arms["yes"], tmp_path / "yes")
    assert not passes(arms["no"], tmp_path / "no")
    assert on_disk(source) == before
