"""Listing a real directory, and reading its entries. No link is ever followed."""

import errno
import os
import stat
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentnb.state.files import limits
from agentnb.state.files.content import Content
from agentnb.state.files.entries import FOLDER, FileEntry, FileKind, path_bytes

Listing = dict[str, os.stat_result]  # by relative POSIX path, each folder before what is in it

_WORTH_THREADS = 4_000_000  # bytes; hashing and compressing let other threads run
_OWNER_NEEDS = {stat.S_IFDIR: stat.S_IRWXU, stat.S_IFREG: stat.S_IRUSR}
_SPECIAL = {
    stat.S_IFSOCK: "a socket",
    stat.S_IFIFO: "a named pipe",
    stat.S_IFCHR: "a device",
    stat.S_IFBLK: "a device",
}


def list_directory(
    root: Path, skips: Callable[[str, bool], bool] | None = None, *, unlock: bool = False
) -> Listing:
    """List all that is under a directory, or raise ValueError as soon as that is too much.

    Args:
        root: The directory.
        skips: `skips(path, is_folder)` says whether to leave out an entry, with all that is in it.
        unlock: Give the owner back any access that `chmod` took away. Only for scratch folders.
    """
    if unlock:
        _unlock(root, root.lstat().st_mode)
    listing: Listing = {}
    total_bytes = 0
    prefixes = [""]
    for prefix in prefixes:  # it grows as folders are found, so a refusal has seen every top one
        with os.scandir(root / prefix) as found:
            for item in found:
                path = prefix + item.name
                is_folder = item.is_dir(follow_symlinks=False)
                if skips is not None and skips(path, is_folder):
                    continue
                status = _status_of(item, path)
                if unlock:
                    _unlock(item, status.st_mode)
                listing[path] = status
                size = _size_of(status)
                total_bytes += size
                if not limits.is_within_limits(len(listing), total_bytes, size):
                    raise limits.too_large({name: _size_of(s) for name, s in listing.items()})
                if is_folder:
                    prefixes.append(f"{path}/")
    return listing


def read_entries(
    root: Path, listing: Mapping[str, os.stat_result], mask: Callable[[bytes], bytes] = bytes
) -> dict[str, FileEntry]:
    """Read what was listed. Raise ValueError, by name, for a socket, a pipe or a device.

    Args:
        root: The directory that was listed.
        listing: The paths to read.
        mask: Takes the keys out of a file's bytes.
    """
    for path, status in listing.items():
        if special := _SPECIAL.get(stat.S_IFMT(status.st_mode)):
            raise ValueError(
                f"{path!r} is {special}, and a folder keeps only files, links and folders."
            )

    def read(path: str) -> FileEntry:
        return _read_entry(root / path, listing[path].st_mode, mask)

    if sum(map(_size_of, listing.values())) < _WORTH_THREADS:
        return {path: read(path) for path in listing}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return dict(zip(listing, pool.map(read, listing), strict=True))


def _status_of(item: os.DirEntry[str], path: str) -> os.stat_result:
    try:
        return item.stat(follow_symlinks=False)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise ValueError(f"The path that begins {path[:60]!r} is too long to read.") from None
        raise


def _unlock(path: os.PathLike[str], mode: int) -> None:
    needed = _OWNER_NEEDS.get(stat.S_IFMT(mode), 0)
    if mode & needed != needed:
        Path(path).chmod(stat.S_IMODE(mode) | needed)


def _read_entry(path: Path, mode: int, mask: Callable[[bytes], bytes]) -> FileEntry:
    if stat.S_ISDIR(mode):
        return FOLDER
    if stat.S_ISLNK(mode):
        target = os.readlink(path)  # noqa: PTH115  # a Path would tidy what it says
        return FileEntry(FileKind.LINK, Content.of(path_bytes(target)))
    kind = FileKind.EXECUTABLE if mode & stat.S_IXUSR else FileKind.FILE
    return FileEntry(kind, Content.of(mask(path.read_bytes())))


def _size_of(status: os.stat_result) -> int:
    return 0 if stat.S_ISDIR(status.st_mode) else status.st_size
