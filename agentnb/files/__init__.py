"""Files that fork: a slot that holds a folder, and tools that work in it."""

from agentnb.files.folder import Folder
from agentnb.files.shell_tool import shell
from agentnb.files.tools import file_tools
from agentnb.state.files.tree import FileTree

__all__ = ["FileTree", "Folder", "file_tools", "shell"]
