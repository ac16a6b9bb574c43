"""Large pieces of data, each stored once, for as long as a conversation uses it."""

import hashlib

from agentnb.records import compression
from agentnb.records.compression import compress, is_compressed
from agentnb.records.errors import StoreError
from agentnb.state.files.content import Content, Loader
from agentnb.state.files.slot import FirstTree
from agentnb.store.database import Database

_WORTH_COMPRESSING = 1024  # bytes

_USED_ONLY_BY = """SELECT content FROM uses AS own WHERE conversation = ?1
    AND NOT EXISTS (SELECT 1 FROM uses WHERE content = own.content AND conversation != ?1)"""
_DELETE_IF_UNUSED = """DELETE FROM contents WHERE key = ?1
    AND NOT EXISTS (SELECT 1 FROM uses WHERE content = ?1)
    AND NOT EXISTS (SELECT 1 FROM parts WHERE part = ?1)"""


def add(database: Database, conversation: int, content: bytes, digest: bytes = b"") -> int:
    """Keep some bytes for a conversation, and return their key. Call it in a transaction.

    `digest` is their SHA-256, if the caller has it already.
    """
    digest = digest or hashlib.sha256(content).digest()
    key = _key_of(database, digest)
    if key is None:
        is_kept_plain = len(content) < _WORTH_COMPRESSING and not is_compressed(content)
        key = _insert(database, digest, content if is_kept_plain else compress(content))
    _note_use(database, conversation, key)
    return key


def add_file(database: Database, conversation: int, file: Content) -> None:
    """Keep a file that a conversation wrote. Call it in a transaction."""
    _note_use(database, conversation, _file_key(database, file))


def add_tree(database: Database, conversation: int, tree: FirstTree) -> None:
    """Keep the folder that a conversation starts from. Call it in a transaction.

    Its files are *parts* of its manifest, so a thousand conversations add only a row each.
    """
    key = add(database, conversation, tree.body, tree.digest)
    if not database.query("SELECT 1 FROM parts WHERE whole = ? LIMIT 1", [key]):
        for file in tree.contents():
            database.execute("INSERT INTO parts VALUES (?, ?)", (key, _file_key(database, file)))


def by_key(database: Database, key: int) -> bytes:
    """Return the bytes with this key. The caller's own checksum must cover them."""
    return _read(database, "SELECT body FROM contents WHERE key = ?", key)


def by_digest(database: Database, digest: bytes) -> bytes:
    """Return the bytes with this SHA-256."""
    content = _read(database, "SELECT body FROM contents WHERE digest = ?", digest)
    if hashlib.sha256(content).digest() != digest:
        raise database.damaged("a value has changed")
    return content


def file_loader(database: Database) -> Loader:
    """Make what loads the files of this store when they are read."""

    def load(digest: bytes) -> bytes:
        with database.lock:
            if _key_of(database, digest) is None:
                raise StoreError(
                    f"The store {database.name} no longer has this file. Its conversation was "
                    "pruned, or the store is damaged."
                )
            return by_digest(database, digest)

    return load


def release(database: Database, conversation: int) -> None:
    """Delete what only this conversation uses. Call it in a transaction."""
    unused = database.query(_USED_ONLY_BY, [conversation])
    database.execute("DELETE FROM uses WHERE conversation = ?", [conversation])
    for (key,) in list(unused):
        unused += database.query("SELECT part FROM parts WHERE whole = ?", [key])
        database.execute("DELETE FROM parts WHERE whole = ?", [key])
    for (key,) in unused:
        database.execute(_DELETE_IF_UNUSED, [key])


def decompress(database: Database, data: bytes) -> bytes:
    """Undo `compress`, or raise the error for a damaged database."""
    try:
        return compression.decompress(data)
    except ValueError as error:
        raise database.damaged(str(error)) from error


def _key_of(database: Database, digest: bytes) -> int | None:
    found = database.query("SELECT key FROM contents WHERE digest = ?", [digest])
    return found[0][0] if found else None


def _insert(database: Database, digest: bytes, body: bytes) -> int:
    database.execute("INSERT INTO contents (digest, body) VALUES (?, ?)", (digest, body))
    [(key,)] = database.query("SELECT last_insert_rowid()")
    return int(key)


def _file_key(database: Database, file: Content) -> int:
    return _key_of(database, file.digest) or _insert(database, file.digest, file.compressed())


def _note_use(database: Database, conversation: int, key: int) -> None:
    database.execute("INSERT OR IGNORE INTO uses VALUES (?, ?)", (conversation, key))


def _read(database: Database, sql: str, wanted: int | bytes) -> bytes:
    found = database.query(sql, [wanted])
    if not found:
        raise database.damaged("a value is missing")
    body = found[0][0]
    if not isinstance(body, bytes):
        raise database.damaged("a value has changed")
    return decompress(database, body) if is_compressed(body) else body
