"""Inspect's .eval files: zip archives that hold a log's header, and an entry for each sample."""

import json
import zlib
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import zstandard

from agentnb.records.limits import MAX_IMPORT
from agentnb.transcripts.errors import BrokenTranscript

_HEADER = "header.json"
_START = "_journal/start.json"  # stands in for the header until the evaluation ends
_ZSTANDARD = 93  # the number of that compression method, which `zipfile` reads only from 3.14


def is_eval_archive(archive: ZipFile) -> bool:
    """Whether a zip is one of Inspect's logs, finished or not."""
    return not {_HEADER, _START}.isdisjoint(archive.namelist())


def read_eval_archive(archive: ZipFile) -> dict[str, Any]:
    """Return the log in an archive as the document that Inspect's .json form of it holds."""
    # A sample that was run again has a second entry of the same name, and the last one counts.
    entries = {entry.filename: entry for entry in archive.infolist()}
    header = entries.get(_HEADER) or entries[_START]
    samples = [entry for name, entry in entries.items() if _is_sample(name)]
    if sum(entry.file_size for entry in [header, *samples]) > MAX_IMPORT:
        raise BrokenTranscript(
            f"it holds more than {MAX_IMPORT:,} bytes. Pass each sample from Inspect's "
            "read_eval_log_samples to import_messages."
        )
    log = {"status": "started", **_read_entry(archive, header)}
    log["samples"] = sorted((_read_entry(archive, entry) for entry in samples), key=_sample_order)
    return log


def _is_sample(name: str) -> bool:
    if name.startswith("samples/") and name.endswith("/skeleton.json"):
        raise BrokenTranscript(
            "its samples are split into chunks, which are not read. Import the log that it was "
            "converted from."
        )
    return name.startswith("samples/") and name.endswith(".json")


def _sample_order(sample: dict[str, Any]) -> tuple[int, str]:
    """Sort as Inspect does: by epoch and then by id. The archive has them as they finished."""
    id = sample["id"]
    return sample["epoch"], id if isinstance(id, str) else f"{id:020}"


def _read_entry(archive: ZipFile, entry: ZipInfo) -> Any:
    try:
        return json.loads(_unpacked(archive, entry))
    except (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error, zstandard.ZstdError) as why:
        raise BrokenTranscript(f"it cannot be read ({why}).", entry.filename) from None


def _unpacked(archive: ZipFile, entry: ZipInfo) -> bytes:
    """Return an entry's content, and never more of it than the archive's directory declares."""
    if entry.compress_type != _ZSTANDARD:
        with archive.open(entry) as file:
            return file.read(entry.file_size)
    # Described as not compressed, and with no checksum, the entry is handed over as it is stored.
    stored = ZipInfo(entry.orig_filename)
    stored.header_offset = entry.header_offset
    stored.compress_size = entry.compress_size
    stored.file_size = entry.compress_size
    packed = archive.read(stored)
    with zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True) as reader:
        content = reader.read(entry.file_size)
    if zlib.crc32(content) != entry.CRC:
        raise BadZipFile("its checksum is wrong")
    return content
