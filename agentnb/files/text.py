"""A file as text that can be edited and written back with every other byte as it was."""

import codecs
import re
from dataclasses import dataclass, replace
from itertools import islice

# UTF-32 comes first, since one of its marks begins with one of UTF-16's.
_ENCODING_BY_MARK = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
    codecs.BOM_UTF8: "UTF-8",
}
_ANY_LINE_END = r"(?:\r\n|(?<!\r)\n)"
_MOST_PLACES_NAMED = 10


@dataclass(frozen=True)
class TextFile:
    """The text of a file, and how it was stored.

    Attributes:
        path: What errors call it.
        text: Without its byte order mark.
        mark: Its byte order mark, if it has one.
        encoding: That of its text.
    """

    path: str
    text: str
    mark: bytes
    encoding: str

    @classmethod
    def decode(cls, path: str, data: bytes) -> "TextFile":
        """Read a file's bytes, or raise ValueError if they are not text."""
        mark = next((mark for mark in _ENCODING_BY_MARK if data.startswith(mark)), b"")
        encoding = _ENCODING_BY_MARK.get(mark) or _guess_encoding(data)
        binary = ValueError(f"{path!r} is a binary file of {len(data):,} bytes, not text.")
        try:
            text = data.removeprefix(mark).decode(encoding, _errors_for(encoding))
        except UnicodeDecodeError:
            raise binary from None
        if "\0" in text:
            raise binary
        return cls(path, text, mark, encoding)

    def encode(self) -> bytes:
        """Return the file's bytes."""
        try:
            return self.mark + self.text.encode(self.encoding, _errors_for(self.encoding))
        except UnicodeEncodeError as error:
            raise ValueError(
                f"{self.path!r} is stored as {self.encoding}, which cannot hold "
                f"{self.text[error.start]!r}. Do without it, or write the whole file again."
            ) from None

    def edited(self, old: str, new: str) -> "TextFile":
        """Return it with the one `old` replaced, or raise ValueError if there is not just one.

        Models seldom write a carriage return, so a newline stands for the file's own line ending,
        unless `old` spells that out.
        """
        if not old:
            raise ValueError("`old` is empty. Give the text to replace, or write the whole file.")
        is_literal = "\r" in old and old in self.text
        lines = [old] if is_literal else re.split(_ANY_LINE_END, old)
        start, end = self._only_match(_ANY_LINE_END.join(map(re.escape, lines)), old)
        if not is_literal and self._has_crlf_at(start):
            new = re.sub(_ANY_LINE_END, "\r\n", new)
        return replace(self, text=self.text[:start] + new + self.text[end:])

    def _only_match(self, pattern: str, old: str) -> tuple[int, int]:
        overlapping = re.finditer(f"(?=({pattern}))", self.text)
        matches = list(islice(overlapping, _MOST_PLACES_NAMED + 1))
        if not matches:
            raise ValueError(f"`old` is not in {self.path!r}. {self._advice_on_missing(old)}")
        if len(matches) > 1:
            named = matches[:_MOST_PLACES_NAMED]
            lines = ", ".join(str(self.text.count("\n", 0, m.start()) + 1) for m in named)
            count = len(named) if named == matches else f"more than {len(named)}"
            raise ValueError(
                f"`old` is in {self.path!r} {count} times, at lines {lines}. Include more of the "
                "text around it, so that it is there only once."
            )
        return matches[0].span(1)

    def _advice_on_missing(self, old: str) -> str:
        if "".join(old.split()) in "".join(self.text.split()):
            return "It differs only in spaces or line breaks. Copy those exactly."
        return "Read the file, and copy the text exactly."

    def _has_crlf_at(self, position: int) -> bool:
        """Whether the line at a position ends in CRLF or, if it has no end, the one before it."""
        end = self.text.find("\n", position)
        if end < 0:
            end = self.text.rfind("\n")
        return end > 0 and self.text[end - 1] == "\r"


def _guess_encoding(data: bytes) -> str:
    """Take it for UTF-8, stray bytes and all, unless nothing in it beyond ASCII is UTF-8."""
    is_utf8 = data.isascii() or not data.decode(errors="ignore").isascii()
    return "UTF-8" if is_utf8 else "Latin-1"


def _errors_for(encoding: str) -> str:
    return "surrogateescape" if encoding == "UTF-8" else "strict"
