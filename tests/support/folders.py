"""What the tests of files share."""

import os
from pathlib import Path


def make_files(root, files):
    """Write each text or bytes at its path under a root, and return the root."""
    for name, content in files.items():
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def on_disk(root):
    """All that a folder keeps of a real directory, by path, read with none of the kit's code."""
    found = {}
    for directory, folders, files in os.walk(root):
        for name in folders + files:
            path = Path(directory, name)
            if path.is_symlink():
                entry = ("link", os.readlink(path))  # noqa: PTH115
            elif path.is_dir():
                entry = ("folder",)
            else:
                entry = ("executable" if path.stat().st_mode & 0o100 else "file", path.read_bytes())
            found[path.relative_to(root).as_posix()] = entry
    return found
