"""The explorers of the rows that have been opened."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agentnb.analysis.subject import subject_of
from agentnb.api.conversation import Conversation
from agentnb.api.internals import known_config, log_of
from agentnb.api.store import Store
from agentnb.engine.config import Config
from agentnb.records.errors import NoSuchConversation
from agentnb.widgets.explorer.actions import Actions
from agentnb.widgets.explorer.page import AS_OPENED, Screen, saved_responses
from agentnb.widgets.explorer.reader import ALL_PARTS, Reader
from agentnb.widgets.shared.payloads import Json


class Explorers:
    """One explorer for each row, by its key. Each is kept, since its clicks may still be running.

    Args:
        store: The table's store.
        agent: The agent for every conversation. Without one, each has any that the store knows.
        on_change: Called, from any thread, when a click has changed the store.
    """

    def __init__(self, store: Store, agent: Config | None, on_change: Callable[[], None]) -> None:
        self._store = store
        self._agent = agent
        self._on_change = on_change
        self._readers: dict[int, Reader] = {}
        self._actions: dict[int, Actions] = {}

    def conversation(self, key: int) -> Conversation | None:
        """Return a row's conversation with its agent, or None if it was pruned."""
        branch = log_of(self._store).with_key(key)
        if branch is None:
            return None
        return Conversation(self._store, branch, self._agent or known_config(self._store, branch))

    def initial_view(self, key: int) -> Json:
        """Return `InitialView` of the explorer's payloads.ts, at the conversation's newest end."""
        if key not in self._actions:
            self._readers[key] = self._new_reader(key)
            self._actions[key] = Actions(self._readers[key], self._on_change)
        reader = self._readers[key]
        [opened_at] = reader.subject.focus
        end = reader.subject.end_of(opened_at.branch) or opened_at
        return (
            self._actions[key]
            .initial_view(ALL_PARTS)
            ._replace(point=reader.register(end))
            ._asdict()
        )

    def respond(self, key: int, name: str, args: list[Any]) -> object:
        """Pass a request on to the explorer of a row that has been opened."""
        return self._actions[key].requests()[name](*args)

    def conversation_in(self, key: int, point: str) -> Conversation:
        """Return the conversation of a checkpoint in a row's explorer."""
        reader = self._readers[key]
        return reader.subject.conversation(reader.checkpoint(point).branch)

    def saved(self, key: int, screen: Screen = AS_OPENED) -> Json | None:
        """Return a row's explorer for a saved page, or None if it was pruned."""
        with suppress(NoSuchConversation):
            reader = self._new_reader(key) if screen.point is None else self._readers[key]
            return saved_responses(reader, screen)
        return None

    def _new_reader(self, key: int) -> Reader:
        conversation = self.conversation(key)
        if conversation is None:
            raise NoSuchConversation("This conversation was pruned.")
        return Reader(subject_of(conversation)._replace(agent=self._agent))
