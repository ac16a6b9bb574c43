"""What it costs to fork a folder, on a copy of Python's standard library.

Every arm runs one command, which appends a line to a file of 1 KB, and its changes are captured.
The rivals are what people do by hand: `cp -a`, or `git worktree add`, for each arm. They run the
same command with no sandbox, all arms at once, and are not charged for removing their copies. A
worktree's changes are captured with `git add -A`, and a copy is its own record.

Times are wall-clock medians. The exit code is 1 if a goal is missed.

    python benchmarks/files.py [--repeats N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

from agentnb import Agent, Approve, Context, Store, pause_on
from agentnb.files import Folder, shell
from agentnb.models import Scripted, call

ARMS = 32
BRANCHES = 1_000
FILE = "this.py"
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]


def command_of(arm):
    return f"echo '# arm {arm}' >> {FILE}"


def run(*arguments, cwd=None):
    subprocess.run(arguments, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def seconds_for(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work, repeats, after=lambda: None):
    times = []
    for _ in range(repeats):
        os.sync()  # so that nobody pays for what the one before wrote
        times.append(seconds_for(work))
        after()
    return statistics.median(times)


def copy_library(target):
    left_out = shutil.ignore_patterns("site-packages", "__pycache__", "config-*", "lib-dynload")
    return shutil.copytree(sysconfig.get_path("stdlib"), target, ignore=left_out)


def in_checkout(command: str, ctx: Context) -> str:
    run("bash", "-c", command, cwd=ctx.folder("files"))
    return "Done."


def paused_before(tool, folder, store=None):
    """A run that waits for a decision on one command."""
    name = getattr(tool, "name", None) or tool.__name__
    model = Scripted([call(name, command=command_of("first")), "Done."])
    agent = Agent(model, [tool], slots={"files": folder}, gate=pause_on(name), store=store)
    return agent.run("Go.")


def fork_arms(pause, n_arms, first=0):
    """Run arms at once, each with a command of its own, and check what each left."""
    labels = [str(arm) for arm in range(first, first + n_arms)]
    arms = pause.compare({label: Approve(args={"command": command_of(label)}) for label in labels})
    for label in labels:
        assert arms[label].state["files"][FILE].endswith(f"# arm {label}\n".encode())


class Rivals:
    """Forks made by hand, in a folder of their own."""

    def __init__(self, source, work):
        self.source = source
        self.copies = work / "copies"
        self.copies.mkdir()
        self.adding = threading.Lock()
        self.repository = shutil.copytree(source, work / "repository")
        run(*GIT, "init", "-q", cwd=self.repository)
        run(*GIT, "add", "-A", cwd=self.repository)
        run(*GIT, "commit", "-qm", "Start", cwd=self.repository)

    def copy(self, arm):
        target = self.copies / f"copy-{arm}"
        run("cp", "-a", self.source, target)
        run("bash", "-c", command_of(arm), cwd=target)

    def worktree(self, arm):
        target = self.copies / f"worktree-{arm}"
        add = ["worktree", "add", "-q", "--detach", "--no-checkout"]
        with self.adding:  # git can fail if two are added at once; the files are written after
            run(*GIT, *add, target, cwd=self.repository)
        run(*GIT, "reset", "-q", "--hard", cwd=target)
        run("bash", "-c", command_of(arm), cwd=target)
        run(*GIT, "add", "-A", cwd=target)

    def clean(self):
        shutil.rmtree(self.copies)
        self.copies.mkdir()
        run(*GIT, "worktree", "prune", cwd=self.repository)

    def seconds(self, fork, repeats):
        def all_at_once():
            with ThreadPoolExecutor(ARMS) as pool:
                list(pool.map(fork, range(ARMS)))

        return median_seconds(all_at_once, repeats, after=self.clean)


def show(what, figure):
    print(f"{what:<62}{figure}", flush=True)


def show_time(what, seconds):
    show(what, f"{seconds * 1000:>10,.1f} ms")


def goal(what, figure, is_met):
    show(f"GOAL {what}", f"{figure:>13}  {'met' if is_met else 'MISSED'}")
    print()
    return is_met


def many_arms(source, folder, work, repeats):
    pause = paused_before(shell(), folder, work / "arms.store")
    os.sync()
    first = seconds_for(lambda: fork_arms(pause, ARMS))
    ours = median_seconds(lambda: fork_arms(pause, ARMS), repeats)
    show_time(f"{ARMS} arms, bubblewrap, the first time (it writes out the base)", first)
    show_time(f"{ARMS} arms, bubblewrap", ours)
    rivals = Rivals(source, work)
    copies = rivals.seconds(rivals.copy, repeats)
    worktrees = rivals.seconds(rivals.worktree, repeats)
    show_time(f"{ARMS} arms, cp -a", copies)
    show_time(f"{ARMS} arms, git worktree", worktrees)
    figure = f"{copies / ours:.1f}x, {worktrees / ours:.1f}x"
    return goal("10 times as fast as each", figure, min(copies, worktrees) >= 10 * ours)


def larger_tree(folder, repeats):
    files = dict(folder.init)
    more = {f"copy-{n}/{path}": data for n in range(9) for path, data in files.items()}
    pauses = [paused_before(shell(), each) for each in (folder, Folder(files | more))]
    for pause in pauses:
        fork_arms(pause, 1)  # it writes out the base
    os.sync()
    rounds = [
        [seconds_for(partial(fork_arms, pause, 1)) for pause in pauses] for _ in range(10 * repeats)
    ]
    small, large = map(statistics.median, zip(*rounds, strict=True))
    show_time("One fork and shell call", small)
    show_time("The same, on a tree ten times the size", large)
    return goal("the same cost, to within a fifth", f"{large / small:.2f}x", large < 1.2 * small)


def many_branches(folder, work):
    def size_with(n_branches):
        path = work / f"{n_branches}.store"
        with Store(path) as store:
            pause = paused_before(shell(), folder, store)
            for start in range(0, n_branches, 50):
                fork_arms(pause, 50, start)
        return path.stat().st_size

    added = size_with(BRANCHES) - size_with(0)
    return goal(
        f"{BRANCHES:,} one-file branches add under 2 MB", f"{added / 1e6:.2f} MB", added < 2e6
    )


def first_snapshot(source, work, repeats):
    paths = (work / f"first-{number}" for number in count())

    def into_store():
        with Store(next(paths)) as store:
            paused_before(shell(), Folder(source), store)

    def into_git():
        repository = next(paths)
        run(*GIT, "init", "-q", "--bare", repository)
        run(*GIT, "--git-dir", repository, "--work-tree", source, "add", "-A", cwd=source)

    ours = median_seconds(into_store, repeats)
    theirs = median_seconds(into_git, repeats)
    show_time("The first snapshot, read and written to a store's file", ours)
    show_time("git add -A", theirs)
    return goal("faster than git", f"{theirs / ours:.1f}x", ours < theirs)


def other_ways(folder, repeats):
    for name, tool in [("ctx.folder", in_checkout), ("The virtual shell", shell("virtual"))]:
        pause = paused_before(tool, folder)
        one_arm = partial(fork_arms, pause, 1)
        all_arms = partial(fork_arms, pause, ARMS)
        show_time(f"{name}: the first fork and call", seconds_for(one_arm))
        show_time(f"{name}: one fork and call", median_seconds(one_arm, 3 * repeats))
        show_time(f"{name}: {ARMS} arms, the first time", seconds_for(all_arms))
        show_time(f"{name}: {ARMS} arms", median_seconds(all_arms, repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        source = copy_library(work / "library")
        folder = Folder(source)
        size = sum(map(len, folder.init.values()))
        print(f"{len(folder.init):,} files, {size / 1e6:.0f} MB, {os.cpu_count()} cores\n")
        goals = [
            many_arms(source, folder, work, repeats),
            larger_tree(folder, repeats),
            many_branches(folder, work),
            first_snapshot(source, work, repeats),
        ]
        other_ways(folder, repeats)
    return 0 if all(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
