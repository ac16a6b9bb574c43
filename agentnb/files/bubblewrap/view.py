"""What a sandboxed command sees beside the folder: mounts and environment variables."""

import os
import site
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from agentnb.files.bubblewrap import python_paths
from agentnb.files.commands import FOLDER_PATH
from agentnb.state.files.entries import FileEntry, FileKind
from agentnb.state.files.export import modified_at
from agentnb.state.files.snapshot import Snapshot

USER_ID = "1000"
TMP_BYTES = 512 * 2**20  # it is in memory, as is /dev/shm
_SHM_BYTES = 64 * 2**20
_LAST_BIN = "/run/bin"  # has `python`, for a system that only has `python3`

# Not all of /usr: containers keep their application, with its keys, in places like /usr/src/app.
_PROGRAM_FOLDERS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "share")
_SYSTEM = [
    *(Path(top, name) for top in ("/", "/usr", "/usr/local") for name in _PROGRAM_FOLDERS),
    Path("/etc/alternatives"),
    Path("/etc/ld.so.cache"),
]

# Written for the sandbox, in place of the host's. Git's housekeeping would outlive a command.
OWN_FILES = {
    "/etc/passwd": f"agent:x:{USER_ID}:{USER_ID}:Agent:/tmp:/bin/bash\n",
    "/etc/group": f"agent:x:{USER_ID}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/gitconfig": (
        "[user]\nname = Agent\nemail = agent@sandbox.invalid\n"
        "[init]\ndefaultBranch = main\n"
        "[gc]\nauto = 0\n"
        "[maintenance]\nauto = false\n"
    ),
}


def mounts(snapshot: Snapshot, read_only: Sequence[str]) -> list[str]:
    """Return bubblewrap's options for all the paths that a command sees, except the folder."""
    options = [
        *("--proc", "/proc", "--remount-ro", "/proc"),
        *("--dev", "/dev", "--size", str(_SHM_BYTES), "--tmpfs", "/dev/shm"),
        *("--remount-ro", "/dev"),
        *("--size", str(TMP_BYTES), "--tmpfs", "/tmp"),
        *_program_mounts(),
    ]
    for package in _editable_packages():
        options += _editable_mount(package, snapshot)
    for path in read_only:
        options += ["--ro-bind", path, path]
    return options


def variables(snapshot: Snapshot) -> dict[str, str]:
    """Return a command's environment variables. None is taken from the kernel's."""
    programs = [str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin", _LAST_BIN]
    # So that a commit has the same hash on every rerun.
    now = modified_at(FileEntry(FileKind.FILE, generation=snapshot.generation + 1))
    chosen = {
        "PATH": ":".join(dict.fromkeys(programs)),
        "HOME": "/tmp",
        "USER": "agent",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "TZ": "UTC",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",  # so that output and errors come in their real order
        "PYTEST_ADDOPTS": "-o cache_dir=/tmp/.pytest_cache",
        "GIT_OPTIONAL_LOCKS": "0",  # `git status` leaves the index alone
        "GIT_AUTHOR_DATE": f"{now} +0000",
        "GIT_COMMITTER_DATE": f"{now} +0000",
    }
    if site.ENABLE_USER_SITE:
        chosen["PYTHONUSERBASE"] = site.getuserbase()
    return chosen


@cache
def _programs() -> list[Path]:
    """The folders of the system's programs and of Python, less any that is inside another."""
    paths = {path for path in _SYSTEM if path.exists()} | set(python_paths.installation())
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


@cache
def _program_mounts() -> list[str]:
    options = []
    for path in _programs():
        if path.is_symlink() and _is_inside(path.resolve(), _programs()):
            options += ["--symlink", str(path.resolve()), str(path)]
        else:
            options += ["--ro-bind", str(path), str(path)]
    interpreter = str(Path(sys.executable).resolve())
    for link in [*map(_tidy, python_paths.links_to_interpreter()), Path(_LAST_BIN, "python")]:
        if not _is_inside(link, _programs()):
            options += ["--symlink", interpreter, str(link)]
    return options


@cache
def _editable_packages() -> list[Path]:
    packages = set(map(_tidy, python_paths.editable_packages()))
    return sorted(path for path in packages if not _is_inside(path, _programs()))


def _editable_mount(package: Path, snapshot: Snapshot) -> list[str]:
    """If the folder has its own copy of a package, tests must import that one, with its edits."""
    for path in (f"src/{package.name}", package.name):
        if snapshot.get(path if package.suffix == ".py" else f"{path}/__init__.py"):
            return ["--symlink", f"{FOLDER_PATH}/{path}", str(package)]
    return ["--ro-bind-try", str(package), str(package)]


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path))
