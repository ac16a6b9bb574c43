"""What can be told of a command before it runs."""

import re
from itertools import takewhile

from bashkit import Bash, BashError

# The commands that write no file, whatever their arguments.
_READERS = {"cat", "cd", "cut", "diff", "echo", "grep", "head", "ls", "nl", "pwd", "tail", "wc"}
_HARMLESS_REDIRECTS = re.compile(r" 2>(&1|/dev/null)(?=$|[ ;|])")

# bashkit accepts these and then ignores them, so that `mv -n` would replace a file.
_IGNORED_OPTIONS = {
    "mv": re.compile(r"-[a-zA-Z]*[binuT].*|--(backup|interactive|no-|update).*"),
    "cp": re.compile(r"-[a-zA-Z]*[iuT].*|--(interactive|no-target|update).*"),
    "rm": re.compile(r"-[a-zA-Z]*i.*|--interactive.*"),
}


def only_reads(command: str) -> bool:
    """Whether a command is so plain that it surely changes no file."""
    if re.search(r"[$`>(=]", _HARMLESS_REDIRECTS.sub("", command)):
        return False
    calls = _calls_in(command)
    return bool(calls) and all(name in _READERS for name, _ in calls)


def check_options(command: str) -> None:
    """Raise ValueError if a command spells out an option that bashkit would ignore."""
    for name, arguments in _calls_in(command):
        if name not in _IGNORED_OPTIONS:
            continue
        for argument in takewhile(lambda word: word != "--", arguments):
            if argument and _IGNORED_OPTIONS[name].fullmatch(argument):
                raise ValueError(
                    f"The virtual shell has no `{name} {argument}`, so nothing was run. Do without "
                    "that option."
                )


def _calls_in(command: str) -> list[tuple[str | None, list[str | None]]]:
    """Return each simple command's name and arguments. A word that is computed is None."""
    try:
        analysis = Bash().analyze(command)
    except BashError:  # running it will report the syntax error
        return []
    calls = [(each.name, each.args) for each in analysis.commands]
    return [*calls, (None, [])] if analysis.is_opaque else calls
