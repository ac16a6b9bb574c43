"""Entries to and from rows of the log.

A row holds a MessagePack list of entries. Long texts are cut out of those bytes and kept as
`contents`, so that each is stored once; the row notes where to put them back. Large first values of
slots, system prompts, tool schemas and files are contents too, which an entry names by digest.
"""

import weakref
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from msgspec import Raw, msgpack

from agentnb.records.compression import compress, is_compressed
from agentnb.state.files.content import Content
from agentnb.state.files.slot import FirstTree
from agentnb.state.files.snapshot import Snapshot
from agentnb.state.first_value import FirstValue
from agentnb.store import contents
from agentnb.store.database import Database, Row
from agentnb.store.entries import Entry

NUMBER_BITS = 32  # an entry's id is its conversation's key, then its number there

_LARGE_FIRST_VALUE = 512  # bytes; a smaller one stays in its row, which spares two page writes
_LONG_TEXT = 1024  # below this, sharing and compressing cost more time than they save space
_LONG_BYTES = 16_384  # higher, since every import has two of some kB that no other shares

_Cut = tuple[int, int]  # the offset at which a long text was cut out, and the text's key
_decode_cuts = msgpack.Decoder(list[_Cut]).decode
_split_entries = msgpack.Decoder(list[Raw]).decode

# Shared by all stores, so that a world is parsed once however many conversations start from it.
_first_values: "weakref.WeakValueDictionary[bytes, FirstValue]" = weakref.WeakValueDictionary()


def first_id(key: int) -> int:
    """Return the id of the first entry of the conversation with this key."""
    return key << NUMBER_BITS


def split_id(id: int) -> tuple[int, int]:
    """Return an entry's conversation key, and its number in that conversation."""
    return divmod(id, 1 << NUMBER_BITS)


def write(database: Database, id: int, entries: Sequence[Entry]) -> None:
    """Commit entries as one row, or raise Conflict."""
    kept_apart: dict[FirstValue | Content, None] = {}  # each once, in order
    encoded = msgpack.encode(entries, enc_hook=partial(_encode_apart, kept_apart))
    if not kept_apart:
        write_encoded(database, id, encoded)
        return
    with database.transaction():
        write_encoded(database, id, encoded)
        conversation, _ = split_id(id)
        for value in kept_apart:
            if isinstance(value, Content):
                contents.add_file(database, conversation, value)
            elif isinstance(value, FirstTree):
                contents.add_tree(database, conversation, value)
            else:
                contents.add(database, conversation, value.body, value.digest)
                _first_values[value.digest] = value


def write_encoded(database: Database, id: int, encoded: bytes) -> None:
    """Commit a MessagePack list of entries as one row, or raise Conflict."""
    insert = "INSERT INTO log VALUES (?, ?, ?, ?)"
    checksum = _checksum(id, encoded)
    if len(encoded) < _LONG_TEXT:
        database.execute(insert, (id, encoded, None, checksum))
        return
    with database.transaction():
        conversation, _ = split_id(id)
        rest, cuts = _cut_out_texts(database, conversation, encoded)
        if len(rest) >= _LONG_TEXT:
            rest = compress(rest)
        database.execute(insert, (id, rest, msgpack.encode(cuts) if cuts else None, checksum))


def read_encoded(database: Database, row: Row) -> bytes:
    """Return the MessagePack list of entries in a row, or raise ValueError if it has changed."""
    id, encoded, cuts, checksum = row
    if not isinstance(encoded, bytes):
        raise ValueError("an entry has changed")
    if is_compressed(encoded):
        encoded = contents.decompress(database, encoded)
    if cuts is not None:
        encoded = _put_back_texts(database, encoded, _decode_cuts(cuts))
    if _checksum(id, encoded) != checksum:
        raise ValueError("an entry has changed")
    return encoded


def decoder(database: Database) -> "msgpack.Decoder[list[Entry]]":
    """Make a decoder that turns what `read_encoded` returns into entries."""

    load_file = contents.file_loader(database)
    trees: weakref.WeakValueDictionary[bytes, FirstTree] = weakref.WeakValueDictionary()

    def read_apart(cls: type, stored: Any) -> FirstValue | Content:
        match stored:
            case [digest, size] if cls is Content:
                return Content(digest, size, load_file)
            case {"tree": digest}:
                tree = trees.get(digest)
                if tree is None:
                    manifest = contents.by_digest(database, digest)
                    tree = FirstTree(Snapshot.from_manifest(manifest, load_file))
                    trees[digest] = tree
                return tree
            case [digest]:
                return _first_value(database, digest)
            case bytes():
                return FirstValue(stored)
        raise ValueError("a value has changed")

    return msgpack.Decoder(list[Entry], dec_hook=read_apart)


def _first_value(database: Database, digest: bytes) -> FirstValue:
    first_value = _first_values.get(digest)
    if first_value is None:
        first_value = FirstValue(contents.by_digest(database, digest))
        _first_values[digest] = first_value
    return first_value


def delete(database: Database, key: int) -> None:
    """Remove a conversation, its entries, and the contents that only it used."""
    contents.release(database, key)
    database.execute("DELETE FROM conversations WHERE key = ?", [key])
    database.execute("DELETE FROM log WHERE id >= ? AND id < ?", (first_id(key), first_id(key + 1)))


def _checksum(id: int, encoded: bytes) -> int:
    return zlib.crc32(encoded, zlib.crc32(id.to_bytes(8, signed=True)))


def _encode_apart(kept_apart: dict[FirstValue | Content, None], value: FirstValue | Content) -> Any:
    """Return what stands for a value in a row, and note it if it is to be kept as a content."""
    if type(value) is FirstValue and len(value.body) <= _LARGE_FIRST_VALUE:
        return value.body
    kept_apart[value] = None
    if isinstance(value, Content):
        return [value.digest, value.size]
    return {"tree": value.digest} if isinstance(value, FirstTree) else [value.digest]


def _cut_out_texts(
    database: Database, conversation: int, encoded: bytes
) -> tuple[bytes, list[_Cut]]:
    """Store the long texts as contents. Return the other bytes, and where each text was."""
    rest = bytearray()
    cuts = []
    done = 0
    long_entries = [entry for entry in _split_entries(encoded) if len(entry) >= _LONG_TEXT]
    for text in _long_texts(map(msgpack.decode, long_entries), []):
        start = encoded.index(text, done)
        rest += encoded[done:start]
        cuts.append((len(rest), contents.add(database, conversation, text)))
        done = start + len(text)
    return bytes(rest + encoded[done:]), cuts


def _put_back_texts(database: Database, rest: bytes, cuts: list[_Cut]) -> bytes:
    pieces = []
    done = 0
    for offset, key in cuts:
        pieces += [rest[done:offset], contents.by_key(database, key)]
        done = offset
    return b"".join([*pieces, rest[done:]])


def _long_texts(tree: Iterable[Any], found: list[bytes]) -> list[bytes]:
    """Add to `found` the long strings and byte strings in some decoded MessagePack, in order."""
    for item in tree:
        if not item:  # most fields of most entries
            continue
        kind = type(item)
        if kind is list:
            _long_texts(item, found)
        elif kind is dict:
            _long_texts(item.values(), found)
        elif kind is str and len(item) >= _LONG_TEXT:
            found.append(item.encode())
        elif kind is bytes and len(item) >= _LONG_BYTES:
            found.append(item)
    return found
