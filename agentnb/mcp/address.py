"""Where a server is, and which parts of that are secret."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from agentnb.core.text import secrets_of
from agentnb.models.redaction import Redactor

_AFTER_PROGRAM = re.compile(r"[ =?]|://")  # a whole command line, or a URL that is not HTTP
_LOGIN = re.compile(r"://([^\s/:]*:[^\s/]+)@")


class Address:
    """A command or a URL. `label` is the form to show: arguments and paths often hold keys."""

    def __init__(
        self,
        target: str | os.PathLike[str],
        args: Sequence[str | os.PathLike[str]],
        env: Mapping[str, str],
        cwd: str | os.PathLike[str] | None,
        headers: Mapping[str, str],
    ) -> None:
        self.target, *self.args = [os.fspath(word) for word in (target, *args)]
        self.target = self.target.strip()  # a URL read from a file ends in a newline
        self.is_url = self.target.lower().startswith(("http://", "https://"))
        if (args or env or cwd) if self.is_url else headers:
            raise TypeError(
                "Arguments, env= and cwd= are for a program, and headers= is for a URL that "
                "starts with http:// or https://."
            )
        for name, value in (*env.items(), *headers.items()):
            if not isinstance(value, str):
                raise TypeError(f"The value of {name!r} must be a str, not {type(value).__name__}.")
        self.env, self.cwd = dict(env), Path(cwd or "").absolute()
        self.headers = {name: value.strip() for name, value in headers.items()}

        url = urlsplit(self.target if self.is_url else "")
        host = url.netloc.rpartition("@")[2]
        program = _AFTER_PROGRAM.split(self.target)[0]
        self.label = f"{url.scheme}://{host}" if self.is_url else program
        given = {**dict(parse_qsl(url.query)), **self.env, **self.headers}
        logins = [unquote(url.password or ""), *_credentials(self.headers)]
        logins += _LOGIN.findall(" ".join([*self.args, *self.env.values()]))  # a database's, say
        # A result may well name a folder that was given in `env`. An error can do without.
        self.mask = Redactor([*secrets_of(None, given), *logins]).mask
        self.mask_error = Redactor([*given.values(), *logins]).mask


def _credentials(headers: Mapping[str, str]) -> list[str]:
    values = [value for name, value in headers.items() if name.lower().endswith("authorization")]
    return [value.rpartition(" ")[2] for value in values]
