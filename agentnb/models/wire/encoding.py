"""Legal JSON for any value that a history can hold."""

from collections.abc import Mapping
from typing import Any

import msgspec


def to_json(value: Any) -> bytes:
    try:
        return _encode(value)
    except (TypeError, UnicodeEncodeError):  # rare, and looking for it first would cost a full walk
        return _encode(_mended(value))


def _stand_in(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encode = msgspec.json.Encoder(enc_hook=_stand_in).encode


def _mended(value: Any) -> Any:
    """Replace what JSON cannot hold: keys that are not text, and halves of surrogate pairs."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, Mapping):
        return {_mended(str(key)): _mended(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_mended(item) for item in value]
    return value
