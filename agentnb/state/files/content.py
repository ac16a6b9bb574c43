"""Content: the bytes of one file."""

import hashlib
from collections.abc import Callable
from typing import Any

from agentnb.records.compression import compress, decompress

Loader = Callable[[bytes], bytes]  # gives the bytes that have a digest


class Content:
    """A file's bytes, or a link's target. Two are equal if their digests are.

    One that was made here keeps its bytes, compressed. One that came from a store asks that store
    for them each time.

    Attributes:
        digest: The SHA-256 of the bytes.
        size: How many there are.
    """

    __slots__ = ("_source", "digest", "size")

    def __init__(self, digest: bytes, size: int, source: bytes | Loader) -> None:
        self.digest = digest
        self.size = size
        self._source = source

    @classmethod
    def of(cls, data: bytes) -> "Content":
        """Make the content that holds these bytes."""
        return cls(hashlib.sha256(data).digest(), len(data), compress(data))

    def read(self) -> bytes:
        """Return the bytes."""
        source = self._source
        return decompress(source) if isinstance(source, bytes) else source(self.digest)

    def compressed(self) -> bytes:
        """Return the bytes as a store keeps them."""
        return self._source if isinstance(self._source, bytes) else compress(self.read())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Content, (self.digest, self.size, self.compressed())

    def __repr__(self) -> str:
        return f"<Content {self.digest.hex()[:8]}, {self.size:,} bytes>"
