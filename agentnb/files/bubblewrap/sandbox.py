"""Running one command under bubblewrap."""

import shutil
import signal
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from agentnb.engine.failures import ProgrammingError
from agentnb.files.bubblewrap import view
from agentnb.files.bubblewrap.layers import layers
from agentnb.files.bubblewrap.overlay import overlay_of
from agentnb.files.checkout import check_out
from agentnb.files.commands import FOLDER_PATH, CutOutput, Finished, Limits
from agentnb.files.processes import Runner, in_thread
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
_STARTED = b"+"
_PROCESS_1 = f'printf {_STARTED.decode()} || exit; umask 022; bash -c "$1"; exit $?'

_TRIAL_FILES = {"removed": "", "hidden": "", "remade/old": ""}
_TRIAL_COMMAND = "test ! -e hidden && rm -r removed remade && mkdir remade && touch remade/new"


class NoSandbox(RuntimeError):
    """bubblewrap is missing, or could not make the sandbox."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"shell() has no sandbox here: {reason} It needs Linux with user namespaces, and "
            'bubblewrap 0.8 or later. Otherwise use shell(sandbox="virtual"), an in-process shell '
            "that sees only the folder, or shell(sandbox=None), which runs unprotected on the host."
        )


async def run(
    command: str, snapshot: Snapshot, limits: Limits, read_only: Sequence[str] = ()
) -> Finished:
    """Run a command in the sandbox. If none can be had, the turn fails."""
    try:
        return await in_thread(
            lambda runner: _Sandbox(runner, limits, read_only).run(command, snapshot)
        )
    except NoSandbox as error:
        raise ProgrammingError(error) from None


class _Sandbox:
    overlay_works: bool | None = None  # found by the first call

    def __init__(self, runner: Runner, limits: Limits, read_only: Sequence[str]) -> None:
        self._runner = runner
        self._limits = limits
        self._read_only = read_only

    def run(self, command: str, snapshot: Snapshot) -> Finished:
        if _Sandbox.overlay_works is None:
            _Sandbox.overlay_works = self._try_overlay()
        if _Sandbox.overlay_works:
            return self.on_overlay(command, snapshot)
        return self.on_copy(command, snapshot)

    def _try_overlay(self) -> bool:
        """Whether an overlay gives right results. On some disks it mounts, and then does not."""
        files = FileTree(Snapshot()).with_changes(_TRIAL_FILES)
        snapshot = snapshot_of(files).as_base().with_entries({"hidden": None})
        try:
            finished = _Sandbox(self._runner, self._limits, ()).on_overlay(_TRIAL_COMMAND, snapshot)
        except (NoSandbox, OSError, ValueError):
            return False
        return list(finished.snapshot.entries()) == ["remade", "remade/new"]

    def on_overlay(self, command: str, snapshot: Snapshot) -> Finished:
        with overlay_of(snapshot) as overlay:
            exit_code, output = self._execute(command, snapshot, overlay.options)
            return Finished(exit_code, output, overlay.read_back())

    def on_copy(self, command: str, snapshot: Snapshot) -> Finished:
        with closing(check_out(snapshot)) as checkout:
            options = ["--bind", str(checkout.path), FOLDER_PATH]
            exit_code, output = self._execute(command, snapshot, options)
            return Finished(exit_code, output, checkout.read_back())

    def _execute(self, command: str, snapshot: Snapshot, folder: list[str]) -> tuple[int, str]:
        program = shutil.which("bwrap")
        if program is None:
            raise NoSandbox("bubblewrap is not installed (on Debian: apt install bubblewrap).")
        output = _MarkedOutput(self._limits.output_bytes)
        with layers.use("own files", 0, _write_own_files) as own:
            arguments = [program, *_ISOLATION]
            for path in view.OWN_FILES:
                arguments += ["--ro-bind", str(own / Path(path).name), path]
            arguments += view.mounts(snapshot, self._read_only)
            arguments += [*folder, "--chdir", FOLDER_PATH, "--remount-ro", "/"]
            arguments += ["/bin/sh", "-c", _PROCESS_1, "sh", command]
            exit_code = self._runner.run(
                arguments, output.add, stop_signal=signal.SIGKILL, env=view.variables(snapshot)
            )
        if not output.has_started:
            raise NoSandbox(f"bubblewrap said {output.text().strip()!r}.")
        if exit_code < 0:
            raise RuntimeError(f"The sandbox was ended by signal {-exit_code}, so nothing is kept.")
        return exit_code, output.text()


class _MarkedOutput(CutOutput):
    """Output whose first byte says whether the command started."""

    has_started: bool | None = None

    def add(self, data: bytes) -> None:
        if self.has_started is None:
            self.has_started = data.startswith(_STARTED)
            data = data.removeprefix(_STARTED)
        super().add(data)


def _write_own_files(folder: Path) -> None:
    for path, text in view.OWN_FILES.items():
        (folder / Path(path).name).write_text(text)
