"""Store: where conversations are kept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from agentnb.api import upward
from agentnb.api.annotating import Judging
from agentnb.api.bridge import block, interruptibly
from agentnb.api.conversation import Conversation
from agentnb.api.internals import branch_of, log_of
from agentnb.api.viewable import Viewable
from agentnb.engine.config import Config
from agentnb.records.checks import check_count, check_name, check_type
from agentnb.records.errors import NoSuchConversation
from agentnb.store.database import Conflict
from agentnb.store.excerpt import NO_HISTORY, Excerpt
from agentnb.store.log import Log
from agentnb.store.reading.scopes import Scope, scopes_without_overlap
from agentnb.store.reading.states import began_with
from agentnb.store.samples import study_names

if TYPE_CHECKING:
    from pandas import DataFrame

    from agentnb.api.process_handle import ProcessHandle


class Store(Viewable):
    """Where conversations are kept: one SQLite file, or memory.

    An agent's `store=` takes a `Store` or a path. Reading a store needs no agent and no key, and
    several kernels can use one file at a time. As a context manager, it closes when the block ends.

    Args:
        path: The file, which is created if it does not exist. None keeps everything in memory.
        fsync: Flush each commit to the disk, so that not even a power cut loses one.

    Raises:
        StoreError: The file is not a store, is damaged, or is from a newer release.

    Examples:
        >>> from agentnb import Agent, Store
        >>> from agentnb.models import Scripted
        >>> store = Store()
        >>> agent = Agent(Scripted(["Hello."]), store=store)
        >>> run = agent.conversation("greeting").send("Hi.")
        >>> [conversation.id for conversation in store.conversations]
        ['greeting']
        >>> store.conversation("greeting").last.text
        'Hello.'
    """

    def __init__(self, path: str | PathLike[str] | None = None, *, fsync: bool = False) -> None:
        self._log = Log(None if path in (None, ":memory:") else _resolve(path), fsync=fsync)
        self._agents: dict[int, Config] = {}  # by branch key, on both sides of each fork(agent=)
        self._handles: dict[int, ProcessHandle] = {}  # by branch key, if auto_complete is off

    @property
    def path(self) -> Path | None:
        """The absolute path of its file, or None if it is in memory."""
        return self._log.database.path

    @property
    def conversations(self) -> list[Conversation]:
        """Every conversation, oldest first. They have no agent, so they can be read and forked."""
        return [Conversation(self, branch, None) for branch in self._log.branches()]

    def conversation(self, id: str) -> Conversation:
        """Open a conversation to read it. To continue it, use `agent.conversation(id)`.

        Args:
            id: Its id, as in the `conversation` column of any frame, or a label that only it has.

        Raises:
            NoSuchConversation: The store has none with this id or label, or several with the label.
        """
        branch = self._log.find(check_name(id, "id"))
        found = self._log.labelled(id) if branch is None else [branch]
        if not found:
            raise NoSuchConversation(
                f"The store has no conversation with the id or the label {id!r}. "
                "store.conversations lists them."
            )
        if len(found) > 1:
            ids = ", ".join(repr(branch.id) for branch in found[:5])
            raise NoSuchConversation(
                f"{len(found):,} conversations have the label {id!r}. Give an id, such as {ids}."
            )
        return Conversation(self, found[0], None)

    @property
    def frames(self) -> "upward.Frames":
        """Everything in the store as DataFrames, such as `store.frames.calls`.

        History that several branches share appears once, under the oldest of them.
        """
        return upward.Frames(self._scopes())

    def search(self, text: str) -> "DataFrame":
        """Find the messages that contain a text, in any case, as rows of `frames.messages`.

        Args:
            text: What to look for. It is plain text, and no pattern.

        Examples:
            >>> from agentnb import Store
            >>> store = Store()
            >>> _ = store.import_messages([{"role": "user", "content": "A refund?"}], label="ask")
            >>> store.search("REFUND")[["branch", "number", "text"]]
              branch  number       text
            0    ask       0  A refund?
        """
        check_type(text, str, "search takes a text")
        return upward.messages_with(text, self._scopes())

    def annotate(
        self,
        judge: Callable[[Conversation], Any],
        by: str,
        *,
        conversations: Iterable[Conversation] | None = None,
        concurrency: int = 16,
    ) -> "DataFrame":
        """Have a judge annotate each conversation that it has not yet, or that has moved on since.

        Each answer is stored at once. If the judge raises, the other conversations are still
        judged, and the first error is raised at the end.

        Args:
            judge: `judge(conversation)`, plain or async, gives a dict of values by name.
            by: The judge's name. Give it another when you change it.
            conversations: Judge only these.
            concurrency: The most that are judged at once.

        Returns:
            This judge's rows of `frames.annotations`.

        Examples:
            >>> from agentnb import Store
            >>> store = Store()
            >>> _ = store.import_messages([{"role": "user", "content": "Hi."}], label="greeting")
            >>> judged = store.annotate(lambda chat: {"length": len(chat.messages)}, by="counter")
            >>> judged[["branch", "by", "length"]]
                 branch       by  length
            0  greeting  counter       1
        """
        work = self.aannotate(judge, by, conversations=conversations, concurrency=concurrency)
        return block(work, "store.aannotate")

    async def aannotate(
        self,
        judge: Callable[[Conversation], Any],
        by: str,
        *,
        conversations: Iterable[Conversation] | None = None,
        concurrency: int = 16,
    ) -> "DataFrame":
        """The async version of `annotate`."""
        check_count(concurrency, "concurrency")
        judging = Judging(judge, by)
        chosen = self.conversations if conversations is None else self._own(conversations)
        await interruptibly(judging.run(chosen, concurrency))
        heads = self._log.heads(map(branch_of, chosen))
        table = upward.Frames(scopes_without_overlap(heads)).annotations
        return table[table["by"] == by].reset_index(drop=True)

    @property
    def studies(self) -> list[str]:
        """The names of the studies that have been run here."""
        return study_names(self._log.database)

    def study(self, name: str) -> "upward.SavedStudy":
        """Open a study's saved results. This needs none of the study's code.

        Args:
            name: One of `store.studies`.
        """
        return upward.open_study(self, name)

    def import_messages(
        self,
        messages: Any,
        label: str | None = None,
        *,
        system: str | Sequence[Mapping[str, Any]] | None = None,
        format: str | None = None,
        is_error: Callable[[str], object] | None = None,
    ) -> Conversation:
        """Make a conversation from one transcript, in any format that is read.

        To go on from it with a live agent, use `conversation.replay(agent)`.

        Args:
            messages: A list of messages, a record that has one, or a framework's own objects.
            label: What to call it.
            system: The system prompt, which Anthropic's format keeps apart from the messages.
            format: As for `import_file`.
            is_error: As for `import_file`.

        Raises:
            ValueError: A message is broken. The error says which, and nothing is imported.

        Examples:
            >>> from agentnb import Store
            >>> chat = [
            ...     {"role": "user", "content": "Where is my order?"},
            ...     {"role": "assistant", "content": "On its way."},
            ... ]
            >>> imported = Store().import_messages(chat, label="order")
            >>> imported.last.text
            'On its way.'
            >>> imported.to_messages() == chat
            True
        """
        from agentnb.transcripts.importing import Importer  # keeps `import agentnb` quick

        label = check_name(label, "label")
        history = Importer(format, is_error).read_value(messages, system)
        branch = self._log.create(label=label, beginning=history)
        return Conversation(self, branch, None)

    def import_file(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        is_error: Callable[[str], object] | None = None,
        pattern: str | None = None,
    ) -> list[Conversation]:
        """Make a conversation from each transcript in a file, or in a folder of them.

        A record's other fields are in `conversation.record`. Those that are texts or numbers, such
        as a reward, are also columns of `frames.runs`.

        Args:
            path: The file, which may be a .gz, or the folder.
            format: The name of its format, such as "atif". Without one, it is recognised.
            is_error: Says of a result's text whether the call failed, for a log that does not.
            pattern: Which of a folder's files to read, at any depth, such as "*.traj.json".

        Returns:
            The conversations, labelled with the file's name and their number in it.

        Raises:
            ValueError: A file is broken, or in no format that is read. The error says which and
                where, and nothing is imported.

        Examples:
            >>> import json, pathlib, tempfile
            >>> from agentnb import Store
            >>> record = {"reward": 1, "messages": [{"role": "user", "content": "Hi."}]}
            >>> store = Store()
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     file = pathlib.Path(folder, "runs.jsonl")
            ...     _ = file.write_text(json.dumps(record))
            ...     [imported] = store.import_file(file)
            >>> imported.label
            'runs:0'
            >>> store.frames.runs["reward"].tolist()
            [1]
        """
        from agentnb.transcripts.importing import Importer  # keeps `import agentnb` quick

        source = Path(path).expanduser()
        importer = Importer(format, is_error)
        if source.is_dir():
            from agentnb.api.progress_bar import progress_bar  # tqdm is slow to import
            from agentnb.transcripts.folders import files_in, read_folder

            files = files_in(source, pattern)
            with progress_bar(source.name, len(files), "file") as bar:
                labelled = read_folder(importer, source, files, on_read=bar.update)
        elif pattern is not None:
            raise ValueError(f"pattern= chooses among a folder's files, and {source} is no folder.")
        else:
            labelled = importer.read_file(source, source.name)
        branches = self._log.create_all(labelled)
        return [Conversation(self, branch, None) for branch in branches]

    def save(self, path: str | PathLike[str]) -> None:
        """Write a copy of the store as one file, which `Store(path)` opens.

        Args:
            path: Where to write. Only a store that nobody has open is replaced, and if saving
                fails, it is still whole.

        Examples:
            >>> import tempfile
            >>> from agentnb import Store
            >>> store = Store()
            >>> _ = store.import_messages([{"role": "user", "content": "Hi."}], label="greeting")
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     store.save(f"{folder}/study.db")
            ...     with Store(f"{folder}/study.db") as copy:
            ...         print(copy.conversations[0].label)
            greeting
        """
        self._log.save(_resolve(path))

    def close(self) -> None:
        """Release the file. Runs already in hand stay readable."""
        self._log.close()

    def _scopes(self) -> list[Scope]:
        return scopes_without_overlap(self._log.heads(self._log.branches()))

    def _own(self, conversations: Iterable[Conversation]) -> list[Conversation]:
        """Return these conversations, each once, or raise if one is not in this store."""
        chosen = list(conversations)
        for each in chosen:
            check_type(each, Conversation, "conversations= is a list of Conversations")
            if each.store is not self and (self.path is None or each.store.path != self.path):
                raise ValueError(f"Conversation {each.label!r} is in another store.")
        return [self.conversation(id) for id in dict.fromkeys(each.id for each in chosen)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        database = self._log.database
        contents = f"{self._log.count():,} conversations" if database.is_open else "closed"
        return f"<Store {database.name}, {contents}>"


def open_conversation(
    store: Store, id: str | None, state: Mapping[str, Any] | None, config: Config
) -> Conversation:
    """Find or create a conversation, though another process may be doing the same."""
    log = log_of(store)
    first_values = config.first_values_from(state) if state else None
    beginning = NO_HISTORY if first_values is None else Excerpt.of_first_values(first_values)
    while True:
        branch = None if id is None else log.find(check_name(id, "id"))
        if branch is not None:
            break
        with suppress(Conflict):  # another process has just created it, so look again
            return Conversation(store, log.create(id, beginning=beginning), config)
    # Running the cell that created a conversation a second time is not an error.
    if first_values is not None and not began_with(log.head(branch), first_values):
        raise ValueError(
            f"Conversation {id!r} exists, and began with another state. state= sets first "
            "values only: leave it out to continue, or choose a new id."
        )
    return Conversation(store, branch, config)


def _resolve(path: Any) -> Path:
    if not isinstance(path, str | PathLike):
        raise TypeError(f"A store is a Store or the path of a file, not {path!r:.100}.")
    return Path(path).expanduser().resolve()
