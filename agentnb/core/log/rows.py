"""Entries to and from rows of the log, with large initial values kept apart and stored once."""

import weakref
from collections.abc import Sequence
from typing import Any

from msgspec import msgpack

from agentnb.core.errors import StoreError
from agentnb.core.log.database import Database
from agentnb.core.log.entries import Entry, Initial, Nested, Seed

NUMBER_BITS = 32  # an entry's id is its conversation's key, then its number there
_INLINE_BYTES = 128

# Shared by all stores, so that a world is parsed once however many conversations start from it.
_initials: "weakref.WeakValueDictionary[bytes, Initial]" = weakref.WeakValueDictionary()


def first_id(key: int) -> int:
    return key << NUMBER_BITS


def split_id(id: int) -> tuple[int, int]:
    return divmod(id, 1 << NUMBER_BITS)


def _encode_initial(value: Initial) -> Any:
    return value.body if len(value.body) <= _INLINE_BYTES else [value.digest]


_encode = msgpack.Encoder(enc_hook=_encode_initial).encode


def write(database: Database, id: int, entries: Sequence[Entry]) -> None:
    """Commit entries as one row, or raise Conflict."""
    row = "INSERT INTO log VALUES (?, ?)", (id, _encode(entries))
    seeded = [
        value for e in map(_innermost, entries) if type(e) is Seed for value in e.values.values()
    ]
    if not (large := [value for value in seeded if len(value.body) > _INLINE_BYTES]):
        database.insert(*row)
        return
    with database.transaction():
        database.insert(*row)
        for value in large:
            _initials[value.digest] = value
            if not database.query("SELECT 1 FROM initials WHERE digest = ?", [value.digest]):
                database.insert("INSERT INTO initials VALUES (?, ?)", (value.digest, value.body))
            use = split_id(id)[0], value.digest
            database.insert("INSERT OR IGNORE INTO uses VALUES (?, ?)", use)


def export(entries: Sequence[Entry]) -> bytes:
    """Entries that any store's decoder can read, since they hold their initial values."""
    return msgpack.encode(entries, enc_hook=lambda initial: initial.body)


def _innermost(entry: Entry) -> Entry:
    return _innermost(entry.entry) if type(entry) is Nested else entry


def decoder(database: Database) -> "msgpack.Decoder[list[Entry]]":
    def read_initial(cls: type, stored: Any) -> Initial:
        if isinstance(stored, bytes):
            return Initial(stored)
        if (value := _initials.get(stored[0])) is None:
            [(body,)] = database.query("SELECT body FROM initials WHERE digest = ?", stored)
            value = Initial(body)
            if value.digest != stored[0]:
                raise StoreError(f"The store {database.name} is damaged: a value has changed.")
            _initials[value.digest] = value
        return value

    return msgpack.Decoder(list[Entry], dec_hook=read_initial)


def delete(database: Database, key: int) -> None:
    """Remove a conversation, its entries, and the values that only it used."""
    digests = database.query("SELECT digest FROM uses WHERE conversation = ?", [key])
    database.query("DELETE FROM conversations WHERE key = ?", [key])
    database.query("DELETE FROM log WHERE id >= ? AND id < ?", (first_id(key), first_id(key + 1)))
    for digest in digests:
        if not database.query("SELECT 1 FROM uses WHERE digest = ? LIMIT 1", digest):
            database.query("DELETE FROM initials WHERE digest = ?", digest)
