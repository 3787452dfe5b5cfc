"""Stored formats: their headers, and the upgrades that bring old content up to date."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import DackelError, brief
from .terms import ENV_VERSION

Content = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """`upgrades[0]` turns version 1 into version 2, and so on. A new version is a new upgrade."""

    name: str
    title: str
    upgrades: tuple[Callable[[Content], Content], ...] = ()
    has_env_version: bool = True

    @property
    def header(self) -> Content:
        header = {"format": self.name, "version": len(self.upgrades) + 1}
        return header | {"env_version": ENV_VERSION} if self.has_env_version else header

    def check(self, content: object, source: object) -> Content:
        """`content` unchanged, if this release can read it."""
        if not isinstance(content, dict) or content.get("format") != self.name:
            raise DackelError(f"{source} is no {self.title} of dackel-drauf")
        for key, newest in self.header.items():
            known = range(1, newest + 1) if key == "version" else [newest]
            if content.get(key) not in known:
                raise DackelError(
                    f"{source} has {key} {brief(content.get(key))}, but the newest that this "
                    f"release reads is {newest}; a newer dackel-drauf may read it"
                )
        return content

    def read(self, content: object, source: object) -> Content:
        """`content` of any version, as the newest."""
        upgraded = self.check(content, source)
        try:
            for upgrade in self.upgrades[int(upgraded["version"]) - 1 :]:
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
