"""Makes the `.venv` that the other scripts run in: `python scripts/environment.py EXTRAS`."""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
VENV = PROJECT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")


def set_up(extras: str = "") -> None:
    """Install the project with these extras, unless that was done since pyproject.toml changed."""
    wanted = (PROJECT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed-{extras or 'base'}"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Setting up .venv, which takes a few minutes the first time...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    project = f".[{extras}]" if extras else "."
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", project]
    if subprocess.run(pip, cwd=PROJECT, stdout=sys.stderr).returncode:
        sys.exit("The install failed. pip's message is above.")
    stamp.write_bytes(wanted)


def run(module: str, *arguments: str, extras: str = "") -> None:
    """Run a module in `.venv` with this script's arguments too, and exit with its status."""
    set_up(extras)
    os.chdir(PROJECT)
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    command = [PYTHON, "-m", module, *arguments, *sys.argv[1:]]
    with subprocess.Popen(command) as program:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the program to handle
        sys.exit(program.wait())


if __name__ == "__main__":
    set_up(*sys.argv[1:])
