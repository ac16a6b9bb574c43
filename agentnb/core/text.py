"""Making text fit for the log: a tool's value or error in, safe text out."""

import json
import re
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentnb.core.limits import MAX_TEXT

_SECRET_NAME = re.compile("key|token|secret|passw", re.IGNORECASE)
_SHORTEST_SECRET = 12  # shorter ones are placeholders such as "ollama", and occur in ordinary text
_ENGINE = str(Path(__file__).parent)


def clean(text: str) -> str:
    """Refuse an enormous text, and spell out half surrogate pairs, which UTF-8 cannot hold."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"A text of {len(text):,} characters is over the limit of {MAX_TEXT:,}.")
    return (
        text
        if type(text) is str and text.isascii()
        else text.encode(errors="backslashreplace").decode()
    )


def result_text(value: Any) -> str:
    """A tool's value as the model reads it: text as it is, anything else as JSON."""
    if isinstance(value, str):
        return value
    from pydantic_core import to_jsonable_python  # loaded already, by the tool's schema

    try:
        plain = to_jsonable_python(value, fallback=_plain)
    except ValueError:  # such as bytes that are not text
        return repr(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def error_text(error: BaseException) -> str:
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    return " ".join([summary, *getattr(error, "__notes__", ())])


def traceback_text(error: BaseException) -> str:
    """The traceback, from the first frame that is not the kit's own."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_ENGINE):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def secrets_of(model: object, env: object) -> tuple[str, ...]:
    """The model's keys, and the values in `env` that are named like one."""
    named = env.items() if isinstance(env, Mapping) else getattr(env, "__dict__", {}).items()
    found = [*getattr(model, "secrets", ()), *(v for k, v in named if _SECRET_NAME.search(str(k)))]
    return tuple(s for s in found if isinstance(s, str) and len(s) >= _SHORTEST_SECRET)


def scrub(text: str, secrets: Iterable[str], limit: int | None = None) -> str:
    """Hide secrets, and only then cut, so that no part of one is left at the edge."""
    for secret in secrets:
        text = text.replace(secret, "[hidden]")
    return clean(text[:limit])


def _plain(value: Any) -> Any:
    """Arrays and tables in full: their str() leaves rows out."""
    for method in ("to_csv", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)
