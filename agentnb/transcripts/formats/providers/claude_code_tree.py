"""Finding the conversation among the lines of a Claude Code log.

Each line names the one before it as its "parentUuid". So the lines form a tree, which forks where
the user went back and changed a prompt, but also wherever calls ran in parallel.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

Line = Mapping[str, Any]

SPEAKERS = ("user", "assistant")  # the types of line that hold a message
INTERRUPTION = "[Request interrupted by user"
_COMMANDS = ("<command-name>", "<command-message>", "<bash-input>")
# How the texts begin that Claude Code sends in the user's name.
_INJECTED = re.compile(
    r"<(local-command-(stdout|stderr|caveat)|bash-(stdout|stderr|notification)|task-notification)>"
    r"|<system-reminder>(?s:(?!</system-reminder>).)*+</system-reminder>\s*$"
)


def blocks_of(line: Line) -> Sequence[Any]:
    """Return the content of a line's message, as blocks."""
    content = line["message"]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def is_sidechain(line: Line) -> bool:
    """Whether a line is a sub-agent's."""
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def is_prompt(line: Line) -> bool:
    """Whether a line has words that a person sent."""
    if line.get("type") != "user":
        return False
    if line.get("isMeta") or line.get("isCompactSummary") or line.get("isSynthetic"):
        return False
    return any(map(_is_from_person, blocks_of(line)))


def _is_from_person(block: Mapping[str, Any]) -> bool:
    if block["type"] != "text":
        return bool(block["type"] != "tool_result")
    return not (block["text"].startswith(INTERRUPTION) or _INJECTED.match(block["text"]))


class Tree:
    """The lines of one conversation, each known by its position."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._parents: list[int] = []  # of each line, or -1
        self._prompts: list[int] = []
        self._positions: dict[str | None, int] = {}  # by uuid
        self._last_node = -1
        self._is_linked = False

    def add(self, line: Line) -> None:
        """Add the log's next line. If its parent is not in the log, it follows the line before."""
        position = len(self.lines)
        parent = line.get("parentUuid") or line.get("logicalParentUuid")
        self.lines.append(line)
        self._parents.append(self._positions.get(parent, self._last_node))
        if parent:
            self._is_linked = True
        if is_prompt(line):
            self._prompts.append(position)
        if line.get("uuid"):
            self._positions[line["uuid"]] = position
        if "uuid" in line or "message" in line:
            self._last_node = position

    def has(self, line: Line) -> bool:
        """Whether a line was added already. A session that is resumed writes some again."""
        position = self._positions.get(line.get("uuid"))
        return position is not None and _content(self.lines[position]) == _content(line)

    def is_ended_by(self, line: Line) -> bool:
        """Whether a line begins anew: logs were joined, or the user changed the first prompt."""
        is_root = line.get("parentUuid", "") is None and not line.get("logicalParentUuid")
        if not is_root or not self._prompts:
            return False
        if line.get("sessionId") != self.lines[self._prompts[-1]].get("sessionId"):
            return True
        return self._is_linked and is_prompt(line)

    def abandoned(self) -> set[int]:
        """Return the prompts that do not lead to the last one, and all that came of them."""
        # A local command may name a parent from long before, though the user never went back.
        abandoned = self.prompts()
        ancestor = max(abandoned, default=-1)
        while ancestor >= 0:
            abandoned.discard(ancestor)
            ancestor = self._parents[ancestor]
        for position, parent in enumerate(self._parents):
            if parent in abandoned:
                abandoned.add(position)
        return abandoned

    def prompts(self) -> set[int]:
        """Return the lines that open turns. A local command, such as /model, opens none."""
        prompts = set()
        for position, end in pairwise([*self._prompts, len(self.lines)]):
            opening = blocks_of(self.lines[position])[0].get("text", "")
            if not opening.startswith(_COMMANDS) or any(map(is_reply, self.lines[position:end])):
                prompts.add(position)
        return prompts


def _content(line: Line) -> object:
    return blocks_of(line) if line.get("type") in SPEAKERS else line.get("type")


def is_reply(line: Line) -> bool:
    """Whether the model wrote a line. Claude Code's errors are the assistant's lines too."""
    if line.get("type") != "assistant" or line.get("isApiErrorMessage"):
        return False
    return bool(line["message"].get("model") != "<synthetic>")
