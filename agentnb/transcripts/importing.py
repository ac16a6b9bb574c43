"""Importing a value, a file or a folder: from what the user gave to histories for a store."""

import inspect
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from agentnb.records.checks import check_type
from agentnb.records.redaction.redactor import Redactor
from agentnb.records.redaction.search import keys_in_environment
from agentnb.records.safe_text import storable_text
from agentnb.store.excerpt import Excerpt
from agentnb.transcripts.assembling import IsError, assemble
from agentnb.transcripts.errors import BrokenTranscript, Cursor
from agentnb.transcripts.files import documents_in
from agentnb.transcripts.formats import FORMATS, NAMES, chat, format_named, format_of
from agentnb.transcripts.formats.chat_content import is_missing, listed
from agentnb.transcripts.transcript import Format, Transcript

LOG_SUFFIX = re.compile(r"\.(jsonl?|ndjson|eval|traj)(\.gz)?$", re.IGNORECASE)

_FORMATS_READ = f"The formats that are read are {', '.join(NAMES)}."


class Importer:
    """Reads transcripts with one user's choices.

    Args:
        format: The name of the format, or None to recognise it.
        is_error: Says of a result's text whether the call failed.
    """

    def __init__(self, format: str | None, is_error: IsError | None) -> None:
        if is_error is not None and not callable(is_error):
            raise TypeError(
                "is_error= is a function of a result's text, such as "
                f'lambda text: text.startswith("Error"), not {is_error!r:.100}.'
            )
        if inspect.iscoroutinefunction(is_error):
            raise TypeError("is_error= is a plain function. Define it with def, not async def.")
        check_type(format, str | None, "format= is the name of a format")
        self._format = None if format is None else format_named(format)
        self._is_error = is_error
        self._redactor = Redactor(find=keys_in_environment)

    def read_value(self, value: object, system: object = None) -> Excerpt:
        """Read the one transcript in a list of messages, a record, or a framework's object.

        Args:
            value: What holds the transcript.
            system: A system prompt, which takes the place of a record's own "system".
        """
        with Cursor().explaining():
            document = _as_document(value)
        prompt = None if is_missing(system) else listed(system)
        if prompt and isinstance(document, dict):
            document = {name: item for name, item in document.items() if name != "system"}
        histories = list(self._read(document, prompt=prompt))
        if len(histories) != 1:
            raise BrokenTranscript(
                f"it holds {len(histories)} transcripts, and import_messages takes one. Pass each "
                "on its own, or save them and use import_file."
            )
        return histories[0]

    def read_file(self, path: Path, name: str) -> list[tuple[str, Excerpt]]:
        """Read each transcript in a file, with a label made of `name` and its number."""
        with Cursor().explaining(str(path)):
            found = [self._read(document, where) for where, document in documents_in(path)]
            histories = list(chain.from_iterable(found))
        stem = storable_text(LOG_SUFFIX.sub("", name).removesuffix(".gz"))
        return [(f"{stem}:{number}", history) for number, history in enumerate(histories)]

    def _read(self, document: Any, where: str = "", prompt: Any = None) -> Iterator[Excerpt]:
        format = self._format or format_of(document)
        if format is None or not isinstance(document, dict | list):
            why = self._redactor.mask(f"it is {_describe(document)}. {_FORMATS_READ}")
            raise BrokenTranscript(why, where)
        cursor = Cursor()
        try:
            with cursor.explaining(where):
                for transcript in format.read(document, cursor):
                    if self._format is not None and not format.recognises(document):
                        transcript = _with_some_message(transcript, document)
                    history = assemble(_with_prompt(transcript, prompt), self._is_error)
                    yield history.masked(self._redactor)
        except BrokenTranscript as error:
            why = self._redactor.mask(f"{error.why} {self._how_it_was_read(format)}")
            raise BrokenTranscript(why, *error.where) from None

    def _how_it_was_read(self, format: Format) -> str:
        # The chat reader takes whatever has messages, so the format may be none of ours.
        if self._format is None and format.read is chat.read:
            return _FORMATS_READ
        return f"It was read as {format.name}."


def _as_document(value: Any) -> Any:
    """Return what a user passed as a dict or a list, if it can be one."""
    if hasattr(value, "iloc"):
        how = 'to_dict("records")' if hasattr(value, "columns") else "to_dict() or to_list()"
        raise ValueError(f"it is a {type(value).__name__}. Pass its {how}.")
    value = listed(value)
    for format in FORMATS:
        document = format.from_objects(value) if format.from_objects else None
        if document is not None:
            return document
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, tuple) else value


def _with_some_message(transcript: Transcript, document: Any) -> Transcript:
    """Refuse a transcript that is empty only because it was read in the wrong format."""
    messages = iter(transcript.messages)
    first = next(messages, None)
    if first is None:
        raise ValueError(f"it is {_describe(document)}, in which no message was found.")
    return transcript._replace(messages=chain([first], messages))


def _with_prompt(transcript: Transcript, prompt: Any) -> Transcript:
    if not prompt:
        return transcript
    opening = chat.read_message({"role": "system", "content": prompt})
    return transcript._replace(messages=chain(opening, transcript.messages))


def _describe(value: object) -> str:
    """Say what kind of value this is, by its keys or by those of its first item."""
    if isinstance(value, dict):
        return f"a dict with the keys {list(value)!r:.200}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"a list that begins with {_describe(value[0])}"
    return f"a {type(value).__name__}"
