"""Agents that travel to a machine with other files."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from .spec import Spec


@dataclass(frozen=True)
class Parcel:
    """A spec, with the content of its file and of a search's base agent."""

    spec: Spec
    content: bytes | None = None
    base: "Parcel | None" = None

    @classmethod
    def pack(cls, spec: Spec) -> Self:
        base = cls.pack(Spec.parse(spec.keywords["base"])) if spec.has_base else None
        return cls(spec, spec.file.read_bytes() if spec.file else None, base)

    def unpack(self, folder: Path) -> Spec:
        spec = self.spec
        if self.base:
            spec = replace(spec, keywords=spec.keywords | {"base": str(self.base.unpack(folder))})
        if self.content is not None:
            # The sender's path means nothing here, so it cannot say whether it was a folder.
            path = folder / (self.digest() + (".py" if spec.member else ".safetensors"))
            path.write_bytes(self.content)
            spec = replace(spec, source=path)
        return spec

    def digest(self) -> str:
        """Changes with the agent's file."""
        base = self.base.digest() if self.base else ""
        return hashlib.sha256((self.content or b"") + base.encode()).hexdigest()[:16]
