"""Running one command under bubblewrap."""

import shutil
import signal
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from agentnb.engine.failures import ProgrammingError
from agentnb.files.bubblewrap import view
from agentnb.files.bubblewrap.layers import layers
from agentnb.files.bubblewrap.overlay import overlay_of
from agentnb.files.checkout import check_out
from agentnb.files.commands import FOLDER_PATH, CutOutput, Finished, Limits, finish
from agentnb.files.processes import Runner, in_thread
from agentnb.records.limits import MAX_FILE_BYTES
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.files.tree import FileTree, snapshot_of

_ISOLATION = [
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", view.USER_ID, "--gid", view.USER_ID, "--hostname", "sandbox"),
    # When process 1 ends, Linux ends all the others before bubblewrap hears of it. So nothing can
    # still be writing when the folder is read back.
    *("--as-pid-1", "--die-with-parent"),
]

# Process 1 first prints a mark, which tells a command's failure from bubblewrap's own. If the
# kernel died while the sandbox was being made, that fails, and the command never starts.
_STARTED = b"\0"
_FILE_BLOCKS = MAX_FILE_BYTES // 512 + 1  # a runaway file stops just past what a folder can hold
_PROCESS_1 = f"""
printf '\\0' || exit
umask 022
ulimit -c 0
ulimit -f {_FILE_BLOCKS} 2>/dev/null
bash -c "$1"
exit $?
"""

# How C, Python, Go and Node word the error EXDEV, less the first letter, whose case varies.
_CROSS_DEVICE = b"ross-device link"

_TRIAL_FILES = {"removed": "", "hidden": "", "remade/old": ""}
_TRIAL_COMMAND = "test ! -e hidden && rm -r removed remade && mkdir remade && touch remade/new"
_overlay_works_in: dict[str, bool] = {}  # by temporary folder


class NoSandbox(RuntimeError):
    """bubblewrap is missing, or could not make the sandbox."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"shell() has no sandbox here: {reason} It needs Linux with user namespaces, and "
            'bubblewrap 0.8 or later. Otherwise use shell(sandbox="virtual"), an in-process shell '
            "that sees only the folder, or shell(sandbox=None), which runs unprotected on the host."
        )


class _RenameRefused(Exception):
    """A command met EXDEV, which is how an overlay refuses to rename one of its lower folders."""


async def run(
    command: str, snapshot: Snapshot, limits: Limits, read_only: Sequence[str] = ()
) -> Finished:
    """Run a command in the sandbox. If none can be had, the turn fails."""

    def work(runner: Runner) -> Finished:
        sandbox = _Sandbox(runner, limits, read_only)
        if _overlay_works(runner):
            # A sandboxed command changes nothing but its folder, so it is safe to run again.
            with suppress(_RenameRefused):
                return sandbox.run_on_overlay(command, snapshot)
        return sandbox.run_on_copy(command, snapshot)

    try:
        return await in_thread(work)
    except NoSandbox as error:
        raise ProgrammingError(error) from None


def _overlay_works(runner: Runner) -> bool:
    """Whether an overlay gives right results here. On some disks it mounts, and then does not."""
    place = tempfile.gettempdir()
    if place not in _overlay_works_in:
        sandbox = _Sandbox(runner, Limits(None, 2000), ())
        files = snapshot_of(FileTree(Snapshot()).with_changes(_TRIAL_FILES))
        trial = files.as_base().with_entries({"hidden": None})
        try:
            left = list(sandbox.run_on_overlay(_TRIAL_COMMAND, trial).snapshot.entries())
        except (NoSandbox, OSError, ValueError):
            left = []
            sandbox.run_on_copy("true", trial)  # if this fails too, the overlay was not to blame
        _overlay_works_in[place] = left == ["remade", "remade/new"]
    return _overlay_works_in[place]


class _Sandbox:
    def __init__(self, runner: Runner, limits: Limits, read_only: Sequence[str]) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise NoSandbox("bubblewrap is not installed (on Debian: apt install bubblewrap).")
        self._program = program
        self._runner = runner
        self._limits = limits
        self._read_only = read_only

    def run_on_overlay(self, command: str, snapshot: Snapshot) -> Finished:
        with overlay_of(snapshot) as overlay:
            exit_code, output = self._run(command, snapshot, overlay.options)
            if output.has_cross_device_error:
                raise _RenameRefused
            return finish(exit_code, output.text(), overlay.read_back)

    def run_on_copy(self, command: str, snapshot: Snapshot) -> Finished:
        with closing(check_out(snapshot)) as checkout:
            options = ["--bind", str(checkout.path), FOLDER_PATH]
            exit_code, output = self._run(command, snapshot, options)
            return finish(exit_code, output.text(), checkout.read_back)

    def _run(
        self, command: str, snapshot: Snapshot, folder_options: list[str]
    ) -> tuple[int, "_WatchedOutput"]:
        """Return the command's exit code and its output."""
        output = _WatchedOutput(self._limits.output_bytes)
        with layers.use("own files", 0, _write_own_files) as own:
            arguments = [self._program, *_ISOLATION]
            for path in view.OWN_FILES:
                arguments += ["--ro-bind", str(own / Path(path).name), path]
            arguments += view.mounts(snapshot, self._read_only)
            arguments += [*folder_options, "--chdir", FOLDER_PATH, "--remount-ro", "/"]
            arguments += ["/bin/sh", "-c", _PROCESS_1, "sh", command]
            exit_code = self._runner.run(
                arguments, output.add, stop_signal=signal.SIGKILL, env=view.variables(snapshot)
            )
        if not output.has_started:
            raise NoSandbox(f"bubblewrap said {output.text().strip()!r}.")
        return exit_code, output


class _WatchedOutput(CutOutput):
    """Output that is watched for the mark that the command started, and for the error EXDEV."""

    has_started = False
    has_cross_device_error = False
    _last_bytes = b""  # the error's words may be split between two pieces

    def add(self, data: bytes) -> None:
        if not self.has_started and _STARTED in data:  # any warning of bubblewrap's comes first
            self.has_started = True
            data = data.replace(_STARTED, b"", 1)
        recent = self._last_bytes + data
        if _CROSS_DEVICE in recent:
            self.has_cross_device_error = True
        self._last_bytes = recent[-len(_CROSS_DEVICE) :]
        super().add(data)


def _write_own_files(folder: Path) -> None:
    for path, text in view.OWN_FILES.items():
        (folder / Path(path).name).write_text(text)
