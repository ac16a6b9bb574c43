"""Finding the documents in a JSON or JSONL file, or in one of Inspect's archives."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from agentnb.records.limits import MAX_IMPORT
from agentnb.transcripts.errors import BrokenTranscript, Lines
from agentnb.transcripts.formats import format_of
from agentnb.transcripts.formats.frameworks.inspect_archive import (
    is_eval_archive,
    read_eval_archive,
)

_Numbered = tuple[int, Any]  # the line on which a value starts, and the value
_Located = tuple[str, Any]  # where a document is, such as "line 3", and the document

_ZIP_START = b"PK\x03\x04"
_GZIP_START = b"\x1f\x8b"
_VISIBLE = re.compile(r"[^\s\ufeff]")  # files joined with `cat` have a BOM each
_decode = json.JSONDecoder().raw_decode


def documents_in(path: Path) -> Iterator[_Located]:
    """Yield each document in a file, after the words that an error would name it by."""
    data = _content(path)
    if data.startswith(_ZIP_START):
        yield "", _log_in_zip(data)
        return
    values = list(_values(_text(data)))
    del data  # it may be large, and this generator lives until the last document has been read
    match values:
        case []:
            raise BrokenTranscript("it is empty.")
        case [(_, list(items))] if not items or _is_document(items[0]):
            yield from ((f"index {index}", item) for index, item in enumerate(items))
        case [(_, dict(only))] if not _is_document(only) and not format_of([only]):
            yield "", only
        case [(_, dict(first)), *_] if not _is_document(first):
            yield "", _as_lines(values)
        case _:
            yield from _with_arrays_opened(values)


def _is_document(value: object) -> bool:
    """Whether this holds whole transcripts, as against one message or one line of a log."""
    return isinstance(value, list) or format_of(value) is not None


def _as_lines(values: Sequence[_Numbered]) -> Lines:
    lines = Lines(value for _, value in values)
    lines.numbers = [number for number, _ in values]
    return lines


def _with_arrays_opened(values: Sequence[_Numbered]) -> Iterator[_Located]:
    """Yield each document, where some values are arrays of them, as in files that were joined.

    `[]` is an empty transcript among transcripts, and an empty array among arrays. The first value
    that is not empty says which the file holds.
    """
    first = next((value for _, value in values if value != []), None)
    holds_arrays = _is_array_of_documents(first)
    for line, value in values:
        if _is_array_of_documents(value):
            yield from ((f"line {line}, index {index}", item) for index, item in enumerate(value))
        elif value != [] or not holds_arrays:
            yield f"line {line}", value


def _is_array_of_documents(value: object) -> bool:
    return isinstance(value, list) and bool(value) and _is_document(value[0])


def _values(text: str) -> Iterator[_Numbered]:
    """Yield each top-level value, with the line that it starts on. Plain JSON has only one."""
    line = 1
    start = 0  # of the latest value
    end = 0
    while visible := _VISIBLE.search(text, end):
        line += text.count("\n", start, visible.start())
        start = visible.start()
        try:
            value, end = _decode(text, start)
        except RecursionError:
            raise BrokenTranscript("it is nested too deeply.", f"line {line}") from None
        except ValueError as error:
            why = f"the JSON that starts there is broken ({error})."
            raise BrokenTranscript(why, f"line {line}") from None
        yield line, value


def _log_in_zip(data: bytes) -> dict[str, Any]:
    try:
        archive = ZipFile(io.BytesIO(data))
    except (BadZipFile, NotImplementedError) as error:  # the latter, for a damaged version number
        raise BrokenTranscript(f"it is not a whole zip archive ({error}).") from None
    if not is_eval_archive(archive):
        raise BrokenTranscript("it is a zip archive. Unpack it, and import the folder.")
    return read_eval_archive(archive)


def _content(path: Path) -> bytes:
    try:
        return _bytes(path)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BrokenTranscript(f"it is not a whole gzip file ({error}).") from None


def _text(data: bytes) -> str:
    if data.startswith(_GZIP_START):
        raise BrokenTranscript("it is gzipped. Unpack it, or end its name with .gz.")
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        why = f"it is not {error.encoding.upper()} text. A file of transcripts is JSON, in Unicode."
        raise BrokenTranscript(why, f"line {line}") from None


def _bytes(path: Path) -> bytes:
    """Read a file, unpacked if it is a .gz, but never more than MAX_IMPORT bytes of it."""
    if path.stat().st_size <= MAX_IMPORT:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_IMPORT + 1)
        if len(data) <= MAX_IMPORT:
            return data
    raise BrokenTranscript(f"it holds more than {MAX_IMPORT:,} bytes. Split it.")
