"""The tool that runs a command in a folder."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Literal

from agentnb.engine.context import Context
from agentnb.engine.tools.tool import Tool
from agentnb.files.commands import FOLDER_PATH, Finished, Limits
from agentnb.files.slots import folder_in
from agentnb.records.checks import check_count, check_name
from agentnb.records.messages import Result
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree

Sandbox = Literal["bubblewrap", "virtual"] | None
Paths = str | PathLike[str] | Sequence[str | PathLike[str]]

MAX_COMMAND_BYTES = 130_000  # Linux allows 128 KiB in one argument
_RESERVED = [Path(path) for path in (FOLDER_PATH, "/tmp", "/proc", "/dev")]

_PARAMETERS = {
    "type": "object",
    "properties": {"command": {"type": "string", "description": "The command line."}},
    "required": ["command"],
    "additionalProperties": False,
}
_WHERE: dict[Sandbox, str] = {
    "bubblewrap": "There is no network, and only changes inside the project folder are kept.",
    "virtual": (
        "The shell is simulated. It has the common file and text commands, such as ls, grep, sed, "
        "awk and find, but no real programs (no python, git or pytest) and no network. Only "
        "changes inside the project folder are kept."
    ),
    None: "The project folder has another path in each call, so use relative paths.",
}


def shell(
    sandbox: Sandbox = "bubblewrap",
    *,
    slot: str | None = None,
    timeout: float | None = 120,
    max_output: int = 20_000,
    read_only: Paths = (),
    name: str = "shell",
) -> Tool:
    """Make the tool `shell(command)`, which runs a bash command in a `Folder` slot.

    What the command changes in the folder is the call's write, whatever its exit code. The tool is
    `serial="fold"`, so each command sees the files that those before it left.

    Args:
        sandbox: "bubblewrap" runs real programs on Linux, with no network, and lets them write only
            the folder. "virtual" is an in-process shell, for any system. None runs on the host with
            no protection, and makes the tool `external`.
        slot: The slot to work in, if the agent has more than one folder.
        timeout: Seconds allowed per command, or None for the agent's `tool_timeout`. A command that
            takes longer is ended, with all that it started, and writes nothing.
        max_output: The most bytes of output that the model is shown. The middle is what is cut.
        read_only: More files or folders of the host that "bubblewrap" lets commands read, each at
            its own path.
        name: What the model calls the tool.

    Examples:
        >>> from agentnb import Agent
        >>> from agentnb.files import Folder, shell
        >>> from agentnb.models import Scripted, call
        >>> model = Scripted([call("shell", command="sort list > sorted"), "Done."])
        >>> agent = Agent(model, [shell()], slots={"files": Folder({"list": "tea\\njam\\n"})})
        >>> agent.run("Sort the list.").state["files"]["sorted"]
        b'jam\\ntea\\n'
    """
    if not isinstance(sandbox, str | None) or sandbox not in _WHERE:
        raise ValueError(f'sandbox is "bubblewrap", "virtual" or None, not {sandbox!r}.')
    if sandbox is None and os.name == "nt":
        raise ValueError('A shell on the host needs Linux or macOS. Use sandbox="virtual".')
    if sandbox == "virtual" and find_spec("bashkit") is None:
        raise ImportError(
            'The virtual shell needs an extra. In the clone, run: pip install ".[virtual-shell]"'
        )
    check_count(max_output, "max_output")
    paths = _checked_paths(read_only)
    if paths and sandbox != "bubblewrap":
        raise ValueError(f'read_only= is for sandbox="bubblewrap", and this one is {sandbox!r}.')
    runner = _Shell(sandbox, check_name(slot, "slot"), Limits(timeout, int(max_output)), paths)
    description = (
        "Run a bash command in the project folder, and return its output. Each call starts a new "
        f"shell there, and nothing keeps running after it. {_WHERE[sandbox]} Output over "
        f"{max_output:,} bytes is cut."
    )
    return Tool.from_schema(
        name,
        description,
        _PARAMETERS,
        runner.shell,
        serial="fold",
        timeout=timeout,
        external=sandbox is None,
    )


@dataclass(frozen=True)
class _Shell:
    sandbox: Sandbox
    slot: str | None
    limits: Limits
    read_only: tuple[str, ...]

    async def shell(self, command: str, ctx: Context) -> Result:
        slot, snapshot = folder_in(ctx, self.slot)
        _check_command(command)
        finished = await self._run(command, snapshot)
        if finished.snapshot is snapshot:
            return Result(_text_of(finished))
        return Result(_text_of(finished), writes={slot: FileTree(finished.snapshot)})

    async def _run(self, command: str, snapshot: Snapshot) -> Finished:
        # Each is imported when it is used, to keep `import agentnb.files` light.
        if self.sandbox == "bubblewrap":
            from agentnb.files.bubblewrap import sandbox

            return await sandbox.run(command, snapshot, self.limits, self.read_only)
        if self.sandbox == "virtual":
            from agentnb.files.virtual import sandbox as virtual

            return await virtual.run(command, snapshot, self.limits)
        from agentnb.files import host

        return await host.run(command, snapshot, self.limits)


def _text_of(finished: Finished) -> str:
    if finished.exit_code == 0:
        return finished.output or "[No output.]"
    lines = [finished.output.removesuffix("\n"), f"[Exit code {finished.exit_code}.]"]
    return "\n".join(filter(None, lines))


def _check_command(command: str) -> None:
    if "\0" in command:
        raise ValueError("A command cannot hold a NUL character. Write one with printf '\\0'.")
    size = len(command.encode(errors="replace"))
    if size > MAX_COMMAND_BYTES:
        raise ValueError(
            f"The command has {size:,} bytes, and the most is {MAX_COMMAND_BYTES:,}. Split it up."
        )


def _checked_paths(read_only: Paths) -> tuple[str, ...]:
    given = [read_only] if isinstance(read_only, str | PathLike) else read_only
    if not isinstance(given, Sequence) or not all(map(_is_path, given)):
        raise TypeError(f"read_only= is a list of paths, not {read_only!r:.100}.")
    paths = [Path(os.path.abspath(Path(path).expanduser())) for path in given]  # noqa: PTH100
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(f"read_only= names {path}, which does not exist.")
        for own in _RESERVED:
            if own.is_relative_to(path):
                raise ValueError(
                    f"read_only= names {path}, which would cover the sandbox's own {own}. Name "
                    "only the files or folders inside it that commands need."
                )
    return tuple(map(str, paths))


def _is_path(value: object) -> bool:
    return isinstance(value, str | PathLike) and value != ""
