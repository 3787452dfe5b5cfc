"""Stored formats: their headers, and the upgrades that bring old content up to date."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import DackelError, brief
from .settings import whole_number
from .terms import ENV_VERSION

Content = dict[str, Any]
_FIRST = {"version": 1, "env_version": ENV_VERSION}


@dataclass(frozen=True)
class Format:
    """A versioned file format, which reads all of its earlier versions.

    `upgrades[0]` turns content of version 1 into version 2, and so on. So the current version is
    one more than the number of upgrades. `title` is what error messages call the format.
    """

    name: str
    title: str
    upgrades: tuple[Callable[[Content], Content], ...] = ()
    has_env_version: bool = True

    @property
    def header(self) -> Content:
        header = {"format": self.name, "version": len(self.upgrades) + 1}
        return header | {"env_version": ENV_VERSION} if self.has_env_version else header

    def check(self, content: object, source: object) -> Content:
        """Return `content` unchanged, or raise an error if this release cannot read its header."""
        if not isinstance(content, dict) or content.get("format") != self.name:
            raise DackelError(f"{source} is no {self.title} of dackel-drauf")
        for key in (key for key in _FIRST if key in self.header):
            found, newest = _version(content, key, source), self.header[key]
            if found > newest:
                raise DackelError(
                    f"{source} has {key} {found}, but the newest that this release reads is "
                    f"{newest}; a newer dackel-drauf may read it"
                )
        return content

    def read(self, content: object, source: object) -> Content:
        """Check `content` and upgrade it to the current version. Errors name `source`."""
        upgraded = self.check(content, source)
        try:
            for upgrade in self.upgrades[whole_number(upgraded["version"]) - 1 :]:
                upgraded = upgrade(upgraded)
        except (KeyError, TypeError, AttributeError) as error:
            raise DackelError(f"{source} is damaged: {type(error).__name__}: {error}") from None
        return upgraded | self.header

    def read_json(self, path: Path) -> Content:
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise DackelError(f"{path} is damaged: {error}") from None
        return self.read(content, path)


def _version(content: Content, key: str, source: object) -> int:
    """Read a version number. It may be "2" or 2.0, if the content has been through a data frame."""
    with suppress(DackelError):
        if (number := whole_number(content.get(key))) >= _FIRST[key]:
            return number
    raise DackelError(f"{source} is damaged: {brief(content.get(key))} is no {key}")
