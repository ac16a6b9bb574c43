"""The command `agentnb-tutorials`, which copies the notebooks out of the installed package."""

import argparse
import shutil
from importlib.metadata import files
from pathlib import Path


def main() -> None:
    """Copy the tutorials to the folder on the command line, with the manual that they link to."""
    parser = argparse.ArgumentParser(description="Copy agentnb's tutorial notebooks to a folder.")
    parser.add_argument("folder", nargs="?", type=Path, default="agentnb-tutorials")
    folder: Path = parser.parse_args().folder
    installed = sorted(files("agentnb-kit") or ())
    notebooks = [Path(file.locate()) for file in installed if file.suffix == ".ipynb"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for notebook in notebooks:
            _copy_notebook(notebook, folder / notebook.name)
        manual = notebooks[0].parents[1] / "docs"
        shutil.copytree(manual, folder / "manual", copy_function=_copy_if_new, dirs_exist_ok=True)
    except OSError as error:
        parser.error(str(error))


def _copy_notebook(notebook: Path, copy: Path) -> None:
    if copy.exists():
        print(f"{copy} is there already, and is left as it is.")
    else:
        copy.write_bytes(notebook.read_bytes().replace(b"](../docs/", b"](manual/"))
        print(copy)


def _copy_if_new(file: str, copy: str) -> None:
    if not Path(copy).exists():
        shutil.copyfile(file, copy)
