"""An agent with the very bytes that it is made of, read once when a job starts."""

import ast
import hashlib
import sys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from dackel_env import DackelError

from .._code.copies import copy_of, holds
from .._code.hooks import Code, Hook, digest_of
from .._code.imports import find, is_installed, nodes_of
from .._code.text import exists
from .._core.turns import Agent
from .spec import CHECKPOINT_NAME, SCRIPTED, Spec, neural

# A larger file counts by its digest, but stays where it is.
MAX_CARRIED_BYTES = 2**28
_DATA_SUFFIXES = (
    *(".pt", ".pth", ".ckpt", ".safetensors", ".onnx", ".bin", ".zip", ".h5", ".msgpack"),
    *(".npy", ".npz", ".pkl", ".pickle", ".joblib", ".json", ".yaml", ".yml", ".toml"),
)


class NamedFile(NamedTuple):
    """A file that a keyword names, itself or as its run folder."""

    path: Path
    content: bytes
    is_run: bool

    def stand_in(self) -> Path | None:
        """None while the file itself is as it was, since an agent may look for others beside it."""
        if holds(self.path, self.content):
            return None
        if exists(self.path):
            message = f"{self.path} has changed; its agent gets a copy of it as it was at the start"
            warnings.warn(message, stacklevel=1)
        copy = copy_of(self.path.name, self.content)
        return copy.parent if self.is_run else copy


@dataclass(frozen=True, eq=False)
class PinnedAgent:
    """Builds the same agent in any process, whatever becomes of its files. Pinning runs no code."""

    spec: Spec
    contents: dict[str, str] | None
    """A digest for each thing that it is made of, or None if they cannot all be told."""
    weights: bytes | None = field(default=None, repr=False)
    hook: Hook | None = None
    base: "PinnedAgent | None" = None
    files: dict[str, NamedFile] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, spec: Spec) -> Self:
        if spec.checkpoint:
            weights = spec.read_weights()
            return cls(spec, {"weights": digest_of(weights)}, weights)
        if spec.has_base:
            base = cls.of(Spec.parse(spec.keywords["base"]))
            return cls(spec, base.contents, base=base)
        if not spec.member and not callable(spec.source):
            return cls(spec, {})
        files, contents = _named_files(spec.keywords)
        if callable(spec.source) or _is_imported(spec.source):
            # It may have been changed since it was defined, in ways that no file shows.
            return cls(spec, None, files=files)
        hook = Hook(code := Code.read(spec.source), spec.member)
        if contents is not None:
            contents = code.contents | _mentioned_files(code) | contents
        return cls(spec, contents if code.is_complete else None, hook=hook, files=files)

    @property
    def digest(self) -> str | None:
        """Of its files and class, but not its keywords. A checkpoint's is the file's SHA-256."""
        if self.contents is None:
            return None
        if self.weights is not None:
            return self.contents["weights"]
        return digest_of([self.spec.member or self.spec.source, self.contents])

    @property
    def is_built_in(self) -> bool:
        """Whether it runs none but the project's own code."""
        if self.base:
            return self.base.is_built_in
        spec = self.spec
        return not (spec.member or callable(spec.source) or spec.keywords.get("trust"))

    @property
    def libraries(self) -> set[str]:
        """The packages that do not travel with it, so that another machine must have the same."""
        if self.base:
            return self.base.libraries
        if self.hook:
            return set(self.hook.code.libraries)
        source = self.spec.source
        if self.spec.member:
            return {str(source).partition(".")[0]} - {"__main__"}
        top = str(getattr(source, "__module__", "")).partition(".")[0]
        goes_by_name = "<" not in getattr(source, "__qualname__", "<") and top != "__main__"
        return {top} if goes_by_name and find(top) else set()

    def build(self) -> Agent:
        spec = self.spec
        if self.weights is not None:
            return spec.call(neural(self.weights, str(spec.checkpoint or spec.source)))
        if self.base:
            return spec.call(SCRIPTED["search"], base=self.base.build)
        copies = self._stand_ins()
        agent = self._call(copies)
        # A file may have been replaced just before the agent read it.
        return agent if copies == (since := self._stand_ins() | copies) else self._call(since)

    def _stand_ins(self) -> dict[str, str]:
        paths = {key: file.stand_in() for key, file in self.files.items()}
        return {key: str(path) for key, path in paths.items() if path}

    def _call(self, copies: dict[str, str]) -> Agent:
        spec = self.spec
        if self.hook:
            with self.hook.code.entered():
                return spec.call(self.hook.load(), **copies)
        if callable(spec.source):
            return spec.call(spec.source, **copies)
        return spec.call(spec.imported() if spec.member else SCRIPTED[str(spec.source)], **copies)


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    """The names of what differs between two `contents`."""
    return sorted(name for name in before.keys() | now.keys() if before.get(name) != now.get(name))


def _is_imported(source: Path | str) -> bool:
    return (
        isinstance(source, str)
        and source in sys.modules
        and (source == "__main__" or not is_installed(source.partition(".")[0]))
    )


def _named_files(keywords: dict[str, Any]) -> tuple[dict[str, NamedFile], dict[str, str] | None]:
    files, contents, is_told = {}, {}, True
    for key, value in keywords.items():
        if not isinstance(value, str | Path) or not value:
            continue
        label = f"{key}={value}"
        if not exists(path := Path(value).absolute()):
            if ".py:" in str(value):
                contents[label] = _digest_of_spec(str(value))
            continue
        if is_run := path.is_dir():
            path /= CHECKPOINT_NAME
            is_told &= path.is_file()
        if _has_content(path):
            if path.stat().st_size <= MAX_CARRIED_BYTES:
                files[key] = NamedFile(path, path.read_bytes(), is_run)
            contents[label] = digest_of(files[key].content) if key in files else _file_digest(path)
    return files, contents if is_told else None


def _digest_of_spec(text: str) -> str:
    try:
        return Hook.read(text).digest
    except DackelError:
        return ""


def _mentioned_files(code: Code) -> dict[str, str]:
    """Weights and data whose names stand in the code. They count, but the code reads them."""
    names = {
        node.value
        for source in code.files.values()
        for node in nodes_of(source)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if node.value.endswith(_DATA_SUFFIXES)
    }
    paths = {name: (folder / name for folder in (code.folder or Path(), Path())) for name in names}
    digests = {name: {_file_digest(p) for p in paths[name] if _has_content(p)} for name in names}
    return {name: digest_of(sorted(found)) for name, found in digests.items() if found}


def _has_content(path: Path) -> bool:
    """An empty file is a flag or a log rather than a part of the agent."""
    return exists(path) and path.is_file() and path.stat().st_size > 0


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
