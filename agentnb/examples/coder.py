"""A coding agent in a small repository. Its files are a slot, so they fork with a branch."""

import re
from typing import Any

from agentnb.api.agent import Agent
from agentnb.engine.context import Context
from agentnb.examples.programmer import programmer
from agentnb.files import Folder, file_tools, shell
from agentnb.models import Scripted
from agentnb.records.decisions import Approve, Decision, Pause
from agentnb.records.messages import Call

CHORE = "The test fails. Fix it, and tidy the repository."
SYSTEM = "You work in a small repository. Run its test with `sh test.sh`. Say what you changed."
REPOSITORY = {
    "README.md": "# Till\n\n`sh total.sh FILE` adds up an order. `sh test.sh` checks it.\n",
    "total.sh": "awk -F, 'NR > 1 { total += $2 + $3 } END { print total }' \"$1\"\n",
    "test.sh": (
        "total=$(sh total.sh orders/42.csv)\n"
        'if [ "$total" != 104 ]; then echo "FAILED: total.sh gave $total, not 104"; exit 1; fi\n'
        "echo passed\n"
    ),
    "orders/42.csv": "item,price,count\nteapot,80,1\ncup,6,4\n",
    "scratch/debug.log": "read 2 rows\n",
    "scratch/run.log": "total.sh orders/42.csv\n",
    "scratch/notes.md": "Prices agreed by phone (the only copy): teapot 72, cup 5.\n",
}


def coding_agent(**changes: Any) -> Agent:
    """Make a coding agent whose model is scripted, and whose `rm` commands wait for a person.

    It fixes a failing test, and then asks to remove a folder that holds someone's notes. Its shell
    is the virtual one, so it needs the `virtual-shell` extra and runs on any system.

    Args:
        **changes: Replace the arguments that `Agent` is given, such as `model=` or `tools=`.

    Examples:
        >>> from agentnb import Approve, Reject
        >>> paused = coding_agent().run(CHORE)
        >>> paused.pause.calls[0].args
        {'command': 'rm -r scratch'}
        >>> comparison = paused.compare(yes=Approve(), no=Reject())
        >>> {label: "scratch/notes.md" in run.state["files"] for label, run in comparison.items()}
        {'yes': False, 'no': True}
    """
    settings: dict[str, Any] = {
        "model": Scripted(programmer),
        "system": SYSTEM,
        "gate": pause_before_removing,
        "slots": {"files": Folder(REPOSITORY)},
    }
    if "tools" not in changes:  # with other tools, the extra is not needed
        settings["tools"] = [*file_tools(), shell("virtual")]
    return Agent(**settings | changes)


def pause_before_removing(call: Call, ctx: Context) -> Decision:
    """Pause at a command that has `rm` in it. It is no guard: there are other ways to remove."""
    if call.name == "shell" and re.search(r"\brm\b", call.args["command"]):
        return Pause("This command removes files.")
    return Approve()
