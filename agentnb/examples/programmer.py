"""The coding agent's scripted model. It reads only the history, so each fork goes its own way."""

import re
from collections.abc import Sequence

from agentnb.models.scripted import ScriptedReply, call
from agentnb.records.messages import Message

_TEST = "sh test.sh"
_BUG = "$2 + $3"
_FIX = "$2 * $3"
_REMOVE_ALL = "rm -r scratch"
_MOVE_LOGS = "mkdir -p logs && mv scratch/*.log logs"


def programmer(messages: Sequence[Message]) -> ScriptedReply:
    """Run the test, fix it if it fails, and then tidy up as far as is allowed."""
    results = _results_of_this_turn(messages)
    if not results:
        return [call("list_files"), call("shell", command=_TEST)]
    if _TEST not in results or results[_TEST].outcome != "ok":
        return "I could not run the test, so I have changed nothing more."
    if results[_TEST].text.strip() != "passed":
        return _fix(results)
    if "edit_file" in results:
        return _tidy(results, "I fixed total.sh, and the test passes.")
    return _tidy(results, "The test passes.")


def _fix(results: dict[str, Message]) -> ScriptedReply:
    """Read the script that fails, and try one edit."""
    if "read_file" not in results:
        return call("read_file", path="total.sh")
    if "edit_file" in results or _BUG not in results["read_file"].text:
        return "The test still fails, and I have not fixed it."
    return [call("edit_file", path="total.sh", old=_BUG, new=_FIX), call("shell", command=_TEST)]


def _tidy(results: dict[str, Message], report: str) -> ScriptedReply:
    """Propose to remove the scratch folder. If that is refused, only move its logs."""
    if not re.search(r"^scratch/.*\.log$", results["list_files"].text, re.MULTILINE):
        return f"{report} I saw nothing to tidy."
    if _REMOVE_ALL not in results:
        return call("shell", command=_REMOVE_ALL)
    removal = results[_REMOVE_ALL]
    if removal.outcome == "ok" and "changed on review" in removal.text:
        return f"{report} I tidied up with your command in place of mine."
    if removal.writes:
        return f"{report} I removed scratch/."
    if _MOVE_LOGS not in results:
        return call("shell", command=_MOVE_LOGS)
    if results[_MOVE_LOGS].writes:
        return f"{report} I kept scratch/, and moved its logs to logs/."
    return f"{report} I left scratch/ as it was."


def _results_of_this_turn(messages: Sequence[Message]) -> dict[str, Message]:
    """The latest results since the user last spoke, by the command or else by the tool's name."""
    results: dict[str, Message] = {}
    for position, message in enumerate(messages):
        if message.role == "user":
            results = {}
        for made, result in zip(message.calls, messages[position + 1 :], strict=False):
            results[made.args.get("command", made.name)] = result
    return results
