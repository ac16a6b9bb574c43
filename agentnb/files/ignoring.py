"""Which paths the first read of a directory leaves out."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from agentnb.state.files.entries import folders_above


def patterns_of(ignore: str | Sequence[str]) -> GitIgnoreSpec:
    """Read a user's `ignore=`."""
    lines = [ignore] if isinstance(ignore, str) else ignore
    if not isinstance(lines, Sequence | set) or not all(isinstance(line, str) for line in lines):
        raise TypeError(f'ignore= is a list of patterns such as "*.log", not {ignore!r:.100}.')
    return GitIgnoreSpec.from_lines(lines)


class _Repository:
    """The part of a directory for which one git index says what is tracked."""

    def __init__(self, root: Path, prefix: str) -> None:
        self._directory = root / prefix
        self._prefix = prefix

    @cached_property
    def tracked(self) -> set[str]:
        """The paths that git tracks, with the folders that they are in."""
        if shutil.which("git") is None:
            if (self._directory / ".git").exists():
                raise FileNotFoundError(
                    f"Only git can say which files of {self._directory} are tracked though "
                    ".gitignore names them, and git is not installed."
                )
            return set()
        # A repository's own settings could name a program for git to run, as its file monitor.
        settings = ["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]
        environment = {name: value for name, value in os.environ.items() if name[:4] != "GIT_"}
        command = ["git", *settings, "ls-files", "-z"]
        listed = subprocess.run(command, cwd=self._directory, env=environment, capture_output=True)
        paths = {self._prefix + name for name in os.fsdecode(listed.stdout).split("\0") if name}
        return paths.union(*map(folders_above, paths))


class _Rules:
    """What applies inside one folder.

    Attributes:
        specs: Each `.gitignore` from here outwards, after the path of its folder.
        is_ignored: The folder is ignored itself, and was entered only for what is tracked in it.
    """

    def __init__(
        self, repository: _Repository, specs: list[tuple[str, GitIgnoreSpec]], is_ignored: bool
    ) -> None:
        self.repository = repository
        self.specs = specs
        self.is_ignored = is_ignored

    def name(self, path: str) -> bool:
        """Whether `.gitignore` names a path, which ends in a slash if it is a folder's."""
        if self.is_ignored:
            return True
        for prefix, spec in self.specs:
            verdict = spec.check_file(path.removeprefix(prefix)).include
            if verdict is not None:
                return verdict
        return False


class Ignoring:
    """Leaves out what `ignore=` names, and the untracked files that a `.gitignore` names."""

    def __init__(self, root: Path, ignore: str | Sequence[str]) -> None:
        self._root = root
        self._patterns = patterns_of(ignore)
        self._rules: dict[str, _Rules | None] = {}  # by folder; None inside `.git`
        self._enter("", _Rules(_Repository(root, ""), [], is_ignored=False))

    def skips(self, path: str, is_folder: bool) -> bool:
        """Whether to leave out a path. Ask about each folder before what is in it."""
        as_matched = f"{path}/" if is_folder else path
        if self._patterns.patterns and self._patterns.match_file(as_matched):
            return True
        name = path.rpartition("/")[2]
        rules = self._rules[path.removesuffix(name)]
        if rules is None or name == ".git":
            if is_folder:
                self._rules[as_matched] = None
            return False
        is_ignored = rules.name(as_matched)
        if is_ignored and path not in rules.repository.tracked:
            return True
        if is_folder:
            self._enter(as_matched, _Rules(rules.repository, rules.specs, is_ignored))
        return False

    def _enter(self, prefix: str, rules: _Rules) -> None:
        """Add a folder's own `.gitignore` to the rules that it inherits."""
        directory = self._root / prefix
        if (directory / ".git").exists():  # another repository, such as a submodule
            rules = _Rules(_Repository(self._root, prefix), [], is_ignored=False)
        own = directory / ".gitignore"
        if own.is_file() and not own.is_symlink():  # as git has it
            lines = own.read_text("utf-8-sig", "surrogateescape").splitlines()
            rules.specs = [(prefix, GitIgnoreSpec.from_lines(lines)), *rules.specs]
        self._rules[prefix] = rules
