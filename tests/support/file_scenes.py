"""Agents that change files, for the tests of frames, views and previews."""

from contextlib import contextmanager
from unittest import mock

from scenes import batches

from agentnb import Agent, Context, Result, tool
from agentnb.files import Folder
from agentnb.models import call
from agentnb.state.files.content import Content

POEM = "".join(f"line {number}\n" for number in range(1, 31))
FILES = {"poem.txt": POEM, "notes.txt": "milk\n", "old/a": "a\n", "old/b": "b\n"}


def editor(*rounds, files=FILES, serial=False, **options):
    """An agent whose batches are made of `put` and `in_folder`."""

    @tool(serial=serial)
    def put(changes: dict[str, str | None], ctx: Context) -> Result:
        return Result("done", writes={"files": ctx.state["files"].with_changes(changes)})

    @tool(serial=serial)
    def in_folder(python: str, ctx: Context) -> str:
        exec(python, {"root": ctx.folder("files")})
        return "done"

    return Agent(batches(*rounds), [put, in_folder], slots={"files": Folder(files)}, **options)


def put(changes):
    return call("put", changes=changes)


def in_folder(python):
    """A call that runs some Python, in which `root` is the real folder."""
    return call("in_folder", python=python)


@contextmanager
def contents_read():
    """Give a list of the contents that are read in the block."""
    read = []
    original = Content.read

    def noting(content):
        read.append(original(content))
        return read[-1]

    with mock.patch.object(Content, "read", noting):
        yield read
