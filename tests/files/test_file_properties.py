"""For any operations, batches and forks, a branch's files are those that real bash would leave.

AGENTNB_TEST_SEEDS sets how many histories are tried.
"""

import json
import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import pytest
from folders import make_files, on_disk

from agentnb import Agent, Context, Store, tool
from agentnb.files import Folder, file_tools, shell
from agentnb.models import Scripted, call

N_SEEDS = int(os.environ.get("AGENTNB_TEST_SEEDS", "3"))
N_TURNS = 6
NAMES = ["a", "b", "c d", ".é"]
WAYS = ["bubblewrap", "virtual", "ctx_folder", "file_tools"]


@dataclass
class Operation:
    command: str
    tool_call: tuple | None = None  # the name and arguments of a file tool that does the same


@dataclass
class Turn:
    """Batches of operations on the files that an earlier turn left, and what real bash leaves."""

    parent: int | None
    batches: list[list[Operation]]
    expected: dict


def bash(command, folder):
    return subprocess.run(["bash", "-c", command], cwd=folder, capture_output=True).returncode


def first_files(root):
    make_files(root, {"a/a": "one\r\n", "a/b/c d": bytes(range(256)), "b": "two\n"})
    (root / "b").chmod(0o755)
    (root / "a/.é").mkdir()
    (root / "c d").symlink_to("a/b")
    return root


def random_path(rng, root):
    """A path that exists, or one just inside it. No link takes it out of the root."""
    while True:
        known = rng.choice(["", *sorted(on_disk(root))])
        path = known if known and rng.random() < 0.6 else str(Path(known, rng.choice(NAMES)))
        if Path(os.path.realpath(root / path)).is_relative_to(root):
            return path


def random_operation(rng, root):
    """An operation, which may well be one that fails."""
    path = random_path(rng, root)
    other = random_path(rng, root)
    word = f"w{rng.randrange(1000):03}"
    here, there = quote(path), quote(other)
    target = quote(os.path.relpath(root / other, (root / path).parent))
    write = Operation(f"echo {word} > {here}", ("write_file", {"path": path, "text": f"{word}\n"}))
    commands = [
        f"echo {word} >> {here}",
        f"printf '\\000\\377{word}' > {here}",
        f": > {here}",
        f"rm {here}",
        f"rm -r {here}",
        f"rmdir {here}",
        f"mv {here} {there}",
        f"mv {here} {there}",
        f"mv {here} swap && mv {there} {here}; mv swap {there}",
        f"cp {here} {there}",
        f"chmod +x {here}",
        f"test -f {here} && chmod -x {here}",
        f"ln -s {target} {here}",
        f"mkdir -p {here}/{quote(rng.choice(NAMES))}",
        f"rm -rf {here} && mkdir {here}",
        f"rm -rf {here} && echo {word} > {here}",
    ]
    edits = edits_of(root, word)
    return rng.choice([write, write, write, *edits[:3], *map(Operation, commands)])


def edits_of(root, new):
    """An edit of each text file that begins with a word that it has only once."""
    edits = []
    for path, (kind, *content) in sorted(on_disk(root).items()):
        if kind in ("file", "executable") and content[0].isascii():
            text = content[0].decode()
            old = text[:3]
            if old.isalnum() and text.count(old) == 1:
                arguments = {"path": path, "old": old, "new": new}
                command = f"sed -i s/{old}/{new}/ {quote(path)}"
                edits.append(Operation(command, ("edit_file", arguments)))
    return edits


def random_history(rng, source, copies):
    """Make a tree of turns, and carry each out on a plain copy of its parent's files."""
    turns = []
    for number in range(N_TURNS):
        parent = rng.choice([None, *range(number), *range(number)[-1:]])
        copy = copies / str(number)
        shutil.copytree(source if parent is None else copies / str(parent), copy, symlinks=True)
        batches = [[] for _ in range(rng.randint(1, 2))]
        for batch in batches:
            for _ in range(rng.randint(1, 3)):
                operation = random_operation(rng, copy)
                if bash(operation.command, copy) != 0:
                    operation.tool_call = None  # write_file would make the missing folders
                batch.append(operation)
        turns.append(Turn(parent, batches, on_disk(copy)))
    return turns


@tool(serial="fold")
def ctx_folder(command: str, ctx: Context) -> int:
    return bash(command, ctx.folder("files"))


def do_as_told(messages):
    """Make the batches of calls that the user's last message lists."""
    start = max(n for n, message in enumerate(messages) if message.role == "user")
    n_done = sum(message.role == "assistant" for message in messages[start:])
    batches = json.loads(messages[start].text)[n_done:]
    return [call(name, **arguments) for name, arguments in batches[0]] if batches else "Done."


def as_call(operation, way):
    if way == "file_tools":
        return operation.tool_call or ("ctx_folder", {"command": operation.command})
    return way, {"command": operation.command}


@pytest.mark.parametrize("way", [*WAYS, "mixed"])
@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_each_branch_exports_what_real_bash_leaves(seed, way, tmp_path):
    if way in ("bubblewrap", "mixed") and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    rng = random.Random(seed)
    source = first_files(tmp_path / "source")
    turns = random_history(rng, source, tmp_path / "copies")
    ways = WAYS if way == "mixed" else [way]
    tools = [shell(name="bubblewrap"), shell("virtual", name="virtual"), ctx_folder, *file_tools()]
    path = tmp_path / "store.db"

    def open_agent():
        return Agent(Scripted(do_as_told), tools, slots={"files": Folder(source)}, store=path)

    def assert_as_expected(run, number, name):
        exported = run.state["files"].export(tmp_path / f"{name}-{number}")
        commands = [operation.command for batch in turns[number].batches for operation in batch]
        assert on_disk(exported) == turns[number].expected, commands

    agent = open_agent()
    ids = []
    for number, turn in enumerate(turns):
        if number == N_TURNS // 2:
            agent.store.close()
            agent = open_agent()
        is_first = turn.parent is None
        branch = agent.conversation() if is_first else agent.conversation(ids[turn.parent]).fork()
        calls = [[as_call(each, rng.choice(ways)) for each in batch] for batch in turn.batches]
        assert_as_expected(branch.send(json.dumps(calls)), number, "live")
        ids.append(branch.id)
    agent.store.close()

    store = Store(path)
    for number, id in enumerate(ids):
        assert_as_expected(store.conversation(id).last, number, "reopened")
    store.close()
    assert on_disk(source) == on_disk(first_files(tmp_path / "untouched"))
