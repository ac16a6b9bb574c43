"""The parts of the kernel's Python environment that a sandbox needs, and no more."""

import json
import site
import sys
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

# Not a whole prefix: it can be a project's own folder, and `pip.conf` or `.condarc` can hold keys.
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")


def installation() -> list[Path]:
    """Return the paths of the interpreter, its library and the installed packages."""
    named = {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}
    prefixes = {Path(prefix) for prefix in named} | {Path(prefix).resolve() for prefix in named}
    paths = [prefix / part for prefix in prefixes for part in _PARTS_OF_A_PREFIX]
    paths += [prefix / "share" for prefix in prefixes if (prefix / "conda-meta").exists()]
    return [path for path in paths + _site_folders() if path.exists()]


def links_to_interpreter() -> Iterator[Path]:
    """Yield `sys.executable` and each further link on the way to the real program."""
    path = Path(sys.executable)
    while path.is_symlink():
        yield path
        path = path.parent / path.readlink()


def editable_packages() -> list[Path]:
    """Return the packages and modules of editable installs, without the projects around them."""
    found: list[Path] = []
    for folder in _site_folders():
        names = list(_editable_names(folder))
        for project in _named_in_pth_files(folder):
            found += [marker.parent for marker in project.glob("*/__init__.py")]
            found += [project / name for name in names]  # namespace packages have no marker
        found += filter(None, map(_imported_from, names))  # for those that use an import hook
    return [path for path in found if path.exists()]


def _site_folders() -> list[Path]:
    folders = site.getsitepackages()
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    return [Path(folder) for folder in folders]


def _named_in_pth_files(folder: Path) -> Iterator[Path]:
    for file in folder.glob("*.pth"):
        for line in file.read_text(errors="surrogateescape").splitlines():
            if line.strip() and not line.startswith(("#", "import ", "import\t")):
                yield folder / line.rstrip()


def _editable_names(folder: Path) -> Iterator[str]:
    """Yield the names under which a site folder's editable installs are imported."""
    for origin in folder.glob("*.dist-info/direct_url.json"):
        if json.loads(origin.read_bytes()).get("dir_info", {}).get("editable"):
            installed = metadata.PathDistribution(origin.parent)
            names = installed.read_text("top_level.txt") or installed.name.replace("-", "_")
            yield from filter(str.isidentifier, names.split())


def _imported_from(name: str) -> Path | None:
    spec = find_spec(name)
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    origin = Path(spec.origin)
    return origin.parent if spec.submodule_search_locations else origin
