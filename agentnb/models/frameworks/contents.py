"""A tool's result as text, from the data that a framework holds it in.

The readers of logs and the adapters of tools both use this, since a replay compares their texts.
"""

from typing import Any

from agentnb.models.wire.encoding import to_json

_LANGCHAIN_FILES = ("image", "image_url", "audio", "video", "file", "document")
_LANGCHAIN_SOURCES = ("base64", "data", "source", "url", "image_url", "file", "file_id")


def mark(kind: str) -> str:
    """Return what stands in a text for a part that is not text, such as "[image]"."""
    return f"[{kind.removesuffix('_url')}]"


def as_text(value: Any) -> str:
    """Return a text as it is, None as no text, and any other value as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else to_json(value).decode()


def langchain_text(content: Any) -> str:
    """Return the content of a `ToolMessage` as text. What is no text and no file is JSON."""
    if not isinstance(content, list):
        return as_text(content)
    lines = list(map(_langchain_line, content))
    if all(line is None for line in lines):
        return as_text(content)
    pairs = zip(content, lines, strict=True)
    return "\n".join(
        filter(None, (as_text(item) if line is None else line for item, line in pairs))
    )


def _langchain_line(item: Any) -> str | None:
    match item:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": str(kind)} if kind in _LANGCHAIN_FILES:
            return None if item.keys().isdisjoint(_LANGCHAIN_SOURCES) else mark(kind)
    return None


def pydantic_ai_medium(item: Any) -> str | None:
    """Return what one of Pydantic AI's files is, such as "image", or None for any other data."""
    match item:
        case {"kind": "binary", "media_type": str(media_type), "data": _}:
            medium = media_type.partition("/")[0]
            return medium if medium in ("image", "audio", "video") else "document"
        case {"kind": "image-url" | "audio-url" | "video-url" | "document-url" as kind, "url": _}:
            return str(kind).removesuffix("-url")
        case {"kind": "uploaded-file", "file_id": _}:
            return "file"
    return None
