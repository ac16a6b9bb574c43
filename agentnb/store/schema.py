"""The tables of a store, in the current format."""

FORMAT = 2  # the file's `user_version`
APPLICATION_ID = int.from_bytes(b"agnb")
PAGE_BYTES = 2048  # every commit rewrites a few whole pages, and most commits are small

# `checksum` always covers the columns before it. Every table that is listed or searched also has a
# unique index, which lets SQLite's integrity check notice a missing row.
SCHEMA = (
    """CREATE TABLE conversations (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        label TEXT,
        parent INTEGER REFERENCES conversations,
        base INTEGER NOT NULL,
        study INTEGER REFERENCES studies,
        forked_at REAL,
        checksum INTEGER NOT NULL,
        commits INTEGER NOT NULL DEFAULT 0)""",
    "CREATE INDEX children ON conversations (parent) WHERE parent IS NOT NULL",
    # A row is one commit: a list of entries. Entries are numbered within their conversation, and a
    # row's id is `conversation key << 32 | number of its first entry`. Two writers that continue
    # from one point therefore compete for one primary key, and exactly one gets it.
    """CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        entries BLOB NOT NULL,
        texts BLOB,
        checksum INTEGER NOT NULL)""",
    # The count tells a reader when a conversation's last rows are missing.
    """CREATE TRIGGER count_commits BEFORE INSERT ON log BEGIN
        UPDATE conversations SET commits = commits + 1 WHERE key = new.id >> 32;
        SELECT RAISE(ABORT, 'no such conversation') WHERE changes() = 0;
        END""",
    """CREATE TABLE contents (
        key INTEGER PRIMARY KEY,
        digest BLOB NOT NULL UNIQUE,
        body BLOB NOT NULL)""",
    """CREATE TABLE uses (
        conversation INTEGER REFERENCES conversations ON DELETE CASCADE,
        content INTEGER,
        PRIMARY KEY (conversation, content)) WITHOUT ROWID""",
    "CREATE INDEX users ON uses (content)",
    # A folder's manifest is a content, and each file that it lists is a part of it.
    """CREATE TABLE parts (
        whole INTEGER,
        part INTEGER,
        PRIMARY KEY (whole, part)) WITHOUT ROWID""",
    "CREATE INDEX wholes ON parts (part)",
    """CREATE TABLE studies (
        key INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        spent REAL NOT NULL,
        checksum INTEGER NOT NULL)""",
    """CREATE TABLE designs (
        study INTEGER NOT NULL UNIQUE REFERENCES studies,
        body BLOB NOT NULL,
        checksum INTEGER NOT NULL)""",
    """CREATE TABLE samples (
        study INTEGER NOT NULL REFERENCES studies,
        task TEXT NOT NULL,
        repeat INTEGER NOT NULL,
        arm TEXT NOT NULL,
        body BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (study, task, repeat, arm))""",
    # Notes about a conversation, which are no part of its history.
    """CREATE TABLE annotations (
        conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
        number INTEGER NOT NULL,
        body BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (conversation, number))""",
)
