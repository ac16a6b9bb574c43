"""Files that fork: a slot that holds a folder, and tools that work in it."""

from agentnb.files.folder import Folder
from agentnb.state.files.tree import FileTree

__all__ = ["FileTree", "Folder"]
