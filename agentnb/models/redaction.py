"""Keeping keys out of whatever a server sends back."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

from agentnb.core.text import MASK, MIN_SECRET


class Redactor:
    """Masks some keys, in the spellings that URLs and JSON give them."""

    def __init__(self, keys: Iterable[str]) -> None:
        given = set(filter(None, keys))
        spellings = {form for key in given if len(key) >= MIN_SECRET for form in _spellings(key)}
        # Longest first, in case one key contains another.
        self.secrets = tuple(sorted(spellings, key=lambda secret: (-len(secret), secret)))
        self._short = sorted(given - spellings)

    def mask(self, value: Any) -> Any:
        """Copy a JSON-like value, with the secrets masked at every depth."""
        if isinstance(value, str):
            for secret in self.secrets:
                value = value.replace(secret, MASK)
        elif isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        elif isinstance(value, list):
            return [self.mask(item) for item in value]
        return value

    def mask_error(self, text: str) -> str:
        """Mask short keys too, as whole words: errors are where servers repeat them."""
        text = self.mask(text)
        for key in self._short:
            text = re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
        return text


class LiveText:
    """Passes streamed text on, holding back an ending that the next piece could make a secret."""

    def __init__(self, redactor: Redactor, on_text: Callable[[str], None] | None) -> None:
        self._redactor = redactor
        self._on_text = on_text
        self._held = ""
        self.shown = False

    def write(self, piece: str) -> None:
        text = self._redactor.mask(self._held + piece)
        cut = min((_partial_start(text, s) for s in self._redactor.secrets), default=len(text))
        self._held = text[cut:]
        self._show(text[:cut])

    def finish(self) -> None:
        self._show(self._held)

    def _show(self, text: str) -> None:
        if text and self._on_text:
            self.shown = True
            self._on_text(text)


def _spellings(key: str) -> set[str]:
    escaped = json.dumps(key)[1:-1]
    return {key, quote(key, safe=""), escaped, escaped.replace("/", "\\/")}


def _partial_start(text: str, secret: str) -> int:
    """Find where the text ends in a beginning of the secret. If it does not, give its length."""
    starts = range(max(0, len(text) - len(secret)), len(text))
    return next((at for at in starts if secret.startswith(text[at:])), len(text))
