"""The SQLite file: its format, and opening, querying and copying it safely."""

import gc
import os
import sqlite3
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from agentnb.core.errors import StoreError

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"agnb")
BUSY_SECONDS = 10.0

# A row of `log` is one commit: a list of entries. Entries are numbered within their conversation,
# and a row's id is `conversation key << 32 | number of its first entry`. Two writers that continue
# from one point therefore compete for one primary key, and exactly one gets it.
SCHEMA = (
    """CREATE TABLE conversations (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        label TEXT,
        parent INTEGER REFERENCES conversations,
        base INTEGER NOT NULL)""",
    "CREATE INDEX children ON conversations (parent) WHERE parent IS NOT NULL",
    "CREATE TABLE log (id INTEGER PRIMARY KEY, entries BLOB NOT NULL)",
    """CREATE TRIGGER pruned BEFORE INSERT ON log
        WHEN NOT EXISTS (SELECT 1 FROM conversations WHERE key = new.id >> 32)
        BEGIN SELECT RAISE(ABORT, 'no such conversation'); END""",
    "CREATE TABLE initials (digest BLOB PRIMARY KEY, body BLOB NOT NULL)",
    """CREATE TABLE uses (
        conversation INTEGER REFERENCES conversations ON DELETE CASCADE,
        digest BLOB,
        PRIMARY KEY (conversation, digest)) WITHOUT ROWID""",
    "CREATE INDEX users ON uses (digest)",
    """CREATE TABLE studies (
        name TEXT PRIMARY KEY, design TEXT NOT NULL, spent REAL NOT NULL) WITHOUT ROWID""",
    """CREATE TABLE samples (
        study TEXT REFERENCES studies, task TEXT, repeat INTEGER, arm TEXT,
        paused INTEGER NOT NULL, status TEXT NOT NULL, score REAL, error TEXT,
        conversation TEXT, node INTEGER, scorer TEXT,
        PRIMARY KEY (study, task, repeat, arm)) WITHOUT ROWID""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)


class Conflict(Exception):
    """Another writer got there first."""


class Database:
    """One connection, to a file or to memory. Its user keeps threads apart."""

    def __init__(self, path: Path | None, *, fsync: bool = False) -> None:
        self.path = path
        self.name = str(path or "in memory")
        self.read_only = path is not None and _read_only(path)
        self._file: os.stat_result | None = None
        self._connection = self._connect()
        self.close = weakref.finalize(self, self._connection.close)
        try:
            self._prepare(fsync)
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def insert(self, sql: str, parameters: Sequence[Any]) -> int:
        try:
            return self._connection.execute(sql, parameters).lastrowid or 0
        except sqlite3.Error as error:
            raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.query("SAVEPOINT inner" if (nested := self._in_transaction) else "BEGIN IMMEDIATE")
        try:
            yield
            self.query("RELEASE inner" if nested else "COMMIT")
        finally:
            if not nested and self._in_transaction:
                self._connection.rollback()

    def check_in_place(self) -> None:
        """SQLite would go on writing to a file that has been deleted, and it would all be lost."""
        if self.path and self._file:
            with suppress(OSError):
                if os.path.samestat(self._file, self.path.stat()):
                    return
            raise StoreError(
                f"{self.path} was deleted, moved or replaced after this store opened it. Open it "
                "again, or keep what this store holds with save(path)."
            )

    def settle(self) -> None:
        """Flush a large write and start the WAL afresh, or the next turn would have to."""
        with suppress(StoreError):  # the write itself has succeeded
            self.query("PRAGMA wal_checkpoint(PASSIVE)")
            self.query(f"PRAGMA user_version = {FORMAT}")  # SQLite restarts it on the next commit

    def save(self, path: Path) -> None:
        """Write a copy, and put it in place only once it is whole."""
        if path == self.path:
            self.check_in_place()
            self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            return
        _check_replaceable(path)
        draft = path.with_name(f".{path.name}-{os.urandom(4).hex()}")
        try:
            self.query("VACUUM INTO ?", [str(draft)])
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(path.stat().st_mode)
            os.replace(draft, path)  # noqa: PTH105
        except (OSError, StoreError) as error:
            cause = error.__cause__ or error
            raise StoreError(f"Could not save to {path}, which is unchanged: {cause}") from error
        finally:
            draft.unlink(missing_ok=True)

    @property
    def _in_transaction(self) -> bool:
        return self.close.alive and self._connection.in_transaction

    def _connect(self) -> sqlite3.Connection:
        address = ":memory:"
        if self.path is not None:
            _check_store(self.path)
            address = self.path.as_uri() + _read_only_mode(self.path) * self.read_only
        try:
            return sqlite3.connect(
                address,
                timeout=BUSY_SECONDS,
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise StoreError(f"Could not open the store {self.name}: {error}.") from error

    def _prepare(self, fsync: bool) -> None:
        self.query(f"PRAGMA synchronous = {'FULL' if fsync else 'NORMAL'}")
        self.query("PRAGMA foreign_keys = ON")
        self.query("PRAGMA secure_delete = ON")  # what is pruned must not travel with the file
        self.query("PRAGMA trusted_schema = OFF")
        if self.read_only:
            return
        if self.query("PRAGMA user_version") == [(0,)]:
            with self.transaction():
                if self.query("PRAGMA user_version") == [(0,)]:  # still, now that we hold the lock
                    self._create()
        self._switch_to_wal()
        self._file = self.path.stat() if self.path else None

    def _create(self) -> None:
        if self.path is not None:  # a deleted store of this name may have left it, and still use it
            self.path.with_name(f"{self.path.name}-shm").unlink(missing_ok=True)
        for statement in SCHEMA:
            self.query(statement)

    def _switch_to_wal(self) -> None:
        """SQLite does not wait for this lock, and two kernels may open a new file together."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.Error as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise self._explain(error) from error
                time.sleep(0.005)

    def _explain(self, error: sqlite3.Error) -> Exception:
        if not self.close.alive:
            return StoreError(f"The store {self.name} is closed.")
        match _code(error):
            case sqlite3.SQLITE_CONSTRAINT:
                return Conflict(str(error))
            case sqlite3.SQLITE_BUSY:
                advice = f"Another process held it for {BUSY_SECONDS:g} s. Try again."
            case sqlite3.SQLITE_READONLY:
                advice = "To continue its runs, copy it with save(path) and open the copy."
            case sqlite3.SQLITE_FULL:
                advice = "Free some space. Everything committed so far is intact."
            case _:
                advice = ""
        return StoreError(f"The store {self.name} failed: {error}. {advice}".strip())


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _wal(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def _read_only_mode(path: Path) -> str:
    # Without its -wal file a database is whole, and "immutable" spares SQLite from making one.
    return "?mode=ro" if _wal(path).exists() else "?immutable=1"


def _check_store(path: Path) -> None:
    """Refuse, without writing to it, a file that this version must not use."""
    if not path.parent.is_dir():
        raise StoreError(f"The folder {path.parent} does not exist. Create it first.")
    if not path.exists() or (path.is_file() and path.stat().st_size == 0):
        return
    # Closing a writable connection would fold another program's -wal file into its database.
    mode = _read_only_mode(path) if _wal(path).exists() or _read_only(path) else ""
    try:
        with closing(
            sqlite3.connect(path.as_uri() + mode, timeout=BUSY_SECONDS, uri=True)
        ) as probe:
            application, version = probe.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
    except sqlite3.Error as error:
        raise StoreError(f"{path} cannot be opened as an agentnb store: {error}.") from error
    if application != APPLICATION_ID:
        raise StoreError(f"{path} is not an agentnb store. Choose another path.")
    if version > FORMAT:
        raise StoreError(
            f"{path} was written by a newer agentnb: its format version is {version}, and this "
            f"release reads up to {FORMAT}. Upgrade agentnb."
        )


def _check_replaceable(path: Path) -> None:
    """Only a store is replaced, and only one that nobody has open: they would lose their work."""
    _check_store(path)
    if _wal(path).exists():
        gc.collect()  # closes stores that were dropped
        Database(path).close()  # the last connection to close removes the -wal file
        if _wal(path).exists():
            raise StoreError(
                f"{path} is open, in this kernel or another, so it is not replaced. "
                "Close that Store, or save to another path."
            )
