"""Saying what is wrong with a transcript, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from agentnb.records.errors import UnstorableError

Part = TypeVar("Part")


class BrokenTranscript(ValueError):
    """A transcript that cannot be imported.

    Args:
        why: What is wrong with it.
        *where: The fault's location from the outside in, such as "runs.json", "line 3".
    """

    def __init__(self, why: object, *where: str) -> None:
        super().__init__(why, *where)
        self.why = why
        self.where = where

    @property
    def fault(self) -> str:
        """Where it is and what is wrong, as one sentence."""
        location = ", ".join(filter(None, self.where)) or "the transcript"
        return f"{location}: {self.why}"

    def __str__(self) -> str:
        return f"Cannot import {self.fault} Nothing was imported."


class Lines(list[Any]):
    """A document whose items each had a line of a file.

    Attributes:
        numbers: The line on which each item starts, from 1.
    """

    numbers: list[int]


class Cursor:
    """Remembers which part of a document is being read, so that an error can name it."""

    def __init__(self) -> None:
        self._path: list[tuple[str, object]] = []

    def each(self, parts: Iterable[Part], noun: str) -> Iterator[Part]:
        """Yield each part. Meanwhile an error names it by the noun and its index, or its line."""
        if isinstance(parts, Lines):
            return self._visit(zip(parts.numbers, parts, strict=True), "line")
        return self._visit(enumerate(parts), noun)

    @contextmanager
    def explaining(self, *where: str) -> Iterator[None]:
        """Turn what a reader raises on a broken document into a `BrokenTranscript`."""
        try:
            yield
        except BrokenTranscript as error:
            raise BrokenTranscript(error.why, *where, *self._places(), *error.where) from None
        except (ValueError, UnstorableError) as error:
            raise BrokenTranscript(error, *where, *self._places()) from None
        except KeyError as error:
            why = f"it, or a part of it, has no {error} field."
            raise BrokenTranscript(why, *where, *self._places()) from None
        except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
            why = f"it is malformed ({error!r:.300})."
            raise BrokenTranscript(why, *where, *self._places()) from None

    def _visit(self, numbered: Iterable[tuple[int, Part]], noun: str) -> Iterator[Part]:
        depth = len(self._path)
        for number, part in numbered:
            self._path[depth:] = [(noun, number)]
            yield part
        del self._path[depth:]

    def _places(self) -> list[str]:
        return [f"{noun} {number}" for noun, number in self._path]
