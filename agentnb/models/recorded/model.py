"""A model whose answers are kept in a file, so that a notebook reruns with no key."""

import asyncio
import os
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from msgspec.structs import replace

from agentnb.engine.sampling import current_discards, current_sample, note_request
from agentnb.models.accepted import ModelLike, as_model
from agentnb.models.by_name import model_named
from agentnb.models.recorded.file import RecordedAnswer, Recording, with_reply
from agentnb.models.recorded.keys import RequestKeys
from agentnb.records.errors import ModelError
from agentnb.records.messages import Message
from agentnb.records.model import ChatRequest, Model, name_of_model
from agentnb.records.redaction.redactor import Redactor

_WHY_MISSED = (
    "An answer is played back only for the same model and settings, system prompt, tools, "
    "history and sample, so a tool result that varies, such as the time, also causes this."
)

# A worker builds its model anew for each task, and must not read the whole file each time.
_open_files: WeakValueDictionary[Path, Recording] = WeakValueDictionary()


class Recorded:
    """Plays back the answers in a file, and asks `model` for those that the file lacks.

    Commit the file, and a notebook reruns with the same answers, no key and no bill. An answer is
    played back only for the same model, system prompt, tools, history and sample of a study.
    Tools, gates and filters run as usual.

    Args:
        model: A model; a string such as "openai:NAME", which needs a key only on a miss; or None,
            to play back only.
        path: A JSONL file. It and its folder are made on the first miss.
        identity: What the answers are filed under, in place of the model's own identity.

    Examples:
        >>> from pathlib import Path
        >>> from tempfile import TemporaryDirectory
        >>> from agentnb import Agent
        >>> from agentnb.models import Scripted
        >>> with TemporaryDirectory() as folder:
        ...     path = Path(folder, "answers.jsonl")
        ...     first = Agent(Recorded(Scripted(["Hello."]), path)).run("Say hello.")
        ...     replay = Agent(Recorded(None, path)).run("Say hello.")
        >>> replay.text
        'Hello.'
    """

    def __init__(
        self, model: ModelLike | None, path: str | os.PathLike[str], *, identity: str = ""
    ) -> None:
        if not isinstance(model, str | None):
            model = as_model(model)
        self.path = Path(path).expanduser().absolute()  # a later chdir must not move it
        self._given = model
        self._model: Model | str | None = (
            model  # a string is replaced by its model when that is first needed
        )
        self._file = _open_files.setdefault(self.path, Recording(self.path))
        self._keys = RequestKeys()
        self._asking: dict[str, Future[None]] = {}  # by key: the requests that are in flight
        if model is None:
            self.name, own_identity = self._name_and_identity_in_file(identity)
        else:
            self.name, own_identity = _name_and_identity(model)
        self.identity: str = identity or own_identity

    @property
    def secrets(self) -> tuple[str, ...]:
        """The model's keys. A tool may print one while every answer is a replay."""
        return tuple(getattr(self._model_if_any(), "secrets", ()))

    @property
    def has_price(self) -> bool:
        """Whether answers come with a cost, going by the recorded ones if there are any.

        Raises:
            ModelError: There are none, and the model that would give them lacks its key.
        """
        answers = [answer for answer in self._file.answers() if answer.identity == self.identity]
        if answers:
            return any(answer.usage and answer.usage.cost is not None for answer in answers)
        return self._model is not None and bool(getattr(self._build(), "has_price", False))

    async def complete(self, request: ChatRequest) -> Message:
        """Return the recorded answer to a request. If there is none, ask the model and record it.

        Raises:
            ModelError: If there is no answer, and no model or no key to get one with.
        """
        note_request()
        key = self._keys.of(request, self.identity, current_sample.get(), current_discards.get())
        while True:
            if answer := self._file.get(key):
                if request.on_text and answer.text:
                    request.on_text(answer.text)
                return answer.message()
            # Identical requests share one answer, so the first asks and the others wait for it.
            mine: Future[None] = Future()
            mine.set_running_or_notify_cancel()  # so that cancelling one that waits leaves it be
            first = self._asking.setdefault(key, mine)
            if first is mine:
                break
            await asyncio.wrap_future(first)
        try:
            answer = self._file.get(key) or await self._record(key, request)
            return answer.message()
        finally:
            del self._asking[key]
            mine.set_result(None)

    async def _record(self, key: str, request: ChatRequest) -> RecordedAnswer:
        try:
            model = self._build()
        except ModelError as error:
            raise ModelError(self._explain_miss(request, str(error)), kind=error.kind) from None
        self._file.create()  # fail before the answer is paid for
        blank = RecordedAnswer(key, self.name, self.identity, current_sample.get())
        redactor = Redactor(self.secrets)
        try:
            answer = with_reply(blank, await model.complete(request), redactor)
        except ModelError as error:
            if not error.cut_off:
                raise
            # The agent's own doing, such as a full context. It is an outcome, so it must replay.
            answer = replace(blank, cut_off=error.cut_off, error=redactor.mask(str(error)))
        return self._file.add(answer)

    def _build(self) -> Model:
        if self._model is None:
            raise ModelError("Give Recorded a model in place of None.", kind="auth")
        if isinstance(self._model, str):
            self._model = model_named(self._model)
        return self._model

    def _model_if_any(self) -> Model | None:
        with suppress(ModelError):
            return self._build()
        return None

    def _explain_miss(self, request: ChatRequest, remedy: str) -> str:
        identities = sorted({answer.identity for answer in self._file.answers()})
        if self.identity in identities:
            why = _WHY_MISSED
        elif identities:
            why = f"Its answers are from {identities}."
        else:
            why = "The file is missing or empty."
        sample = current_sample.get()
        in_sample = f" in sample {sample!r}" if sample else ""
        return (
            f"{self.path} has no answer from {self.identity!r} to this history of "
            f"{len(request.messages)} message(s){in_sample}. {why} To record one: {remedy}"
        )

    def _name_and_identity_in_file(self, identity: str) -> tuple[str, str]:
        names = {answer.identity: answer.model for answer in self._file.answers()}
        if not identity and len(names) > 1:
            raise ValueError(
                f"{self.path} holds the answers of several models. Pass identity= one of "
                f"{sorted(names)}."
            )
        identity = identity or next(iter(names), "recorded")
        return names.get(identity, identity), identity

    def __reduce__(self) -> tuple[Any, ...]:
        # As given, so that a key read from the environment is not pickled.
        return partial(type(self), identity=self.identity), (self._given, self.path)

    def __repr__(self) -> str:
        return f"Recorded({self.name!r}, {str(self.path)!r})"


def _name_and_identity(model: Model | str) -> tuple[str, str]:
    """The name for the frames, and the identity. Neither depends on a key."""
    if isinstance(model, str):
        return model.partition(":")[2] or model, model
    name = name_of_model(model)
    mask = Redactor(getattr(model, "secrets", ())).mask
    return mask(name), mask(str(getattr(model, "identity", name)))
