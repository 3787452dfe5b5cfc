"""Decides which API key may be sent to which address, and keeps it out of messages."""

import ipaddress
import os
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from dackel_env import DackelError

OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_URL = "https://api.openai.com/v1"
_PORTS = {"http": 80, "https": 443}
# Shorter keys, such as a local server's "x", are not looked for: any text could contain them.
_TELLING_LENGTH = 8


@dataclass(frozen=True)
class Key:
    """An API key, with the name of the environment variable that it came from.

    Its errors never quote what the user gave as the name, which may be the key by mistake.
    """

    variable: str | None = None
    value: str = field(default="", repr=False)

    @classmethod
    def for_address(cls, url: str, variable: object) -> Self:
        """Read the key from `variable`, or by default OpenAI's key if `url` is meant for it."""
        if variable is None:
            if not (is_openai(url) and os.environ.get(OPENAI_KEY, "").strip()):
                return cls()
            variable = OPENAI_KEY
        if not (value := os.environ.get(str(variable), "").strip()):
            raise DackelError(
                "llm: the environment variable that key_env names is not set. Give its name, "
                "without a $, and not the key itself"
            )
        if not (value.isascii() and value.isprintable()):
            raise DackelError(f"llm: the key in {variable} holds a character that no key has")
        return cls(str(variable), value)

    def is_in(self, text: str) -> bool:
        return len(self.value) >= _TELLING_LENGTH and self.value in text

    def hidden_in(self, text: str) -> str:
        return text.replace(self.value, f"${self.variable}") if self.value else text


def is_openai(url: str) -> bool:
    """Whether variables such as OPENAI_API_KEY are meant for this server."""
    return origin(url) == origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)


def is_loopback(url: str) -> bool:
    """Whether an address names this machine."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def origin(url: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port of a web address, or None if it is no such address."""
    try:
        parts = urlsplit(url)
        if parts.scheme in _PORTS and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme]
    except ValueError:
        pass
    return None
