"""A user's source code as bytes, which can be hashed, stored and loaded in its own namespace."""

import hashlib
import importlib
import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from dackel_env import DackelError
from dackel_env._base.errors import brief

from .imports import OUR_PACKAGES, Imports, find, is_installed, places_of, sources_digest
from .namespace import PREFIX, Namespace
from .paths import split_member

_LOADED: dict[str, tuple["Code", Namespace]] = {}
_REGISTERING = threading.Lock()


@dataclass(frozen=True)
class Code:
    """A user's module, with the local modules that it imports. Only `load` runs any of it."""

    module: str
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    """Each file's source, by its path in the folder. It is empty for an installed module."""
    local: tuple[str, ...] = ()
    """The top-level module names that refer to `files`, and not to installed packages."""
    libraries: dict[str, str] = field(default_factory=dict)
    """A digest for each package that is part of the code's identity, but is not in `files`."""
    is_complete: bool = True
    """False if the code may import more files than reading its source could find."""
    folder: Path | None = field(default=None, compare=False)

    @classmethod
    def read(cls, source: Path | str) -> Self:
        """Read the code from a file's path or a module's name."""
        imports = Imports(folder := _folder_of(source) or Path())
        if isinstance(source, Path):
            imports.add_file(source.name)
            module = source.stem.replace(".", "_")
            if source.name not in imports.files:
                raise DackelError(f"there is no file {source}")
            imports.files[f"{module}.py"] = imports.files.pop(source.name)
        else:
            module, top = source, source.partition(".")[0]
            if folder.is_absolute():
                imports.add_module(source.split("."))
                imports.local.add(top)
            if not imports.files:
                found = None if top in OUR_PACKAGES else find(top)
                return cls(
                    module, libraries={top: sources_digest(places_of(found) if found else [])}
                )
        local = tuple(sorted(imports.local))
        return cls(module, imports.files, local, imports.libraries, imports.is_complete, folder)

    @property
    def contents(self) -> dict[str, str]:
        """A digest for each file and library."""
        return {name: digest_of(source) for name, source in self.files.items()} | self.libraries

    @property
    def digest(self) -> str:
        """A hash of the code, which ignores its folder and the name of its main file."""
        contents = self.contents
        return digest_of([contents.pop(f"{self.module}.py", self.module), contents])

    def load(self, module: str | None = None) -> ModuleType:
        """Import the main module, or another `module` of this code. Each runs once per process."""
        module = module or self.module
        with self._blamed():
            return self._namespace().load(module) if self.files else importlib.import_module(module)

    def entered(self) -> AbstractContextManager[None]:
        """Return a context in which `torch.load` or `pickle` can import the local modules."""
        return self._namespace().entered() if self.files else nullcontext()

    def to_json(self) -> dict[str, Any]:
        """Return the code as plain data for `json.dumps`. The folder is left out."""
        return {
            "module": self.module,
            "files": {
                name: text.decode(errors="surrogateescape") for name, text in self.files.items()
            },
            "local": list(self.local),
            "libraries": self.libraries,
            "is_complete": self.is_complete,
        }

    @classmethod
    def from_json(cls, data: Any) -> Self:
        try:
            files = {
                name: text.encode(errors="surrogateescape") for name, text in data["files"].items()
            }
            local, libraries = tuple(map(str, data["local"])), dict(data["libraries"])
            return cls(str(data["module"]), files, local, libraries, bool(data["is_complete"]))
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise DackelError(f"the stored code is damaged: {error!r}") from None

    def __str__(self) -> str:
        file = f"{self.module}.py"
        return str((self.folder or Path()) / file) if file in self.files else self.module

    def _namespace(self) -> Namespace:
        # The folder is in the name, since equal code may read different data files beside it.
        package = PREFIX + digest_of([self.contents, str(self.folder)])[:16]
        with _REGISTERING:
            if package not in _LOADED:
                name_of = partial(_ModuleName.of, self)
                namespace = Namespace(package, self.files, self.local, self.folder, name_of)
                _LOADED[package] = self, namespace
        return _LOADED[package][1]

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            cause = str(error).replace(
                f"{self._namespace().package}." if self.files else PREFIX, ""
            )
            raise DackelError(f"cannot import {self}: {type(error).__name__}: {cause}") from error


class _ModuleName(str):
    """The `__name__` of a user's module, which takes the module's source along into a pickle.

    Pickle stores a class or function as its `__module__` and its name, and no other process could
    import that module. From protocol 4 on, the default, it pickles `__module__` like any object.
    So this class can make the reader load the code first, and then hand it the plain name.
    """

    code: Code

    @classmethod
    def of(cls, code: Code, text: str) -> Self:
        name = cls(text)
        name.code = code
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_for_pickle, (self.code, str(self))


def _load_for_pickle(code: Code, name: str) -> str:
    # Loading takes a lock, which an agent's constructor may hold while it waits for this thread.
    if name not in sys.modules:
        code.load(name.partition(".")[2])
    return name


@dataclass(frozen=True)
class Hook:
    """A class or function in a user's code.

    `Hook.read("nets.py:Lstm", folder).load()` is the class `Lstm`.
    """

    code: Code
    name: str

    @classmethod
    def read(cls, text: str, folder: Path = Path()) -> Self:
        """Read `file.py:Name` or `module:Name`, without running the code."""
        source, name = parse_hook(text, folder)
        return cls(Code.read(source), name)

    @property
    def digest(self) -> str:
        return digest_of([self.code.digest, self.name])

    def load(self) -> Callable[..., Any]:
        found: Callable[..., Any] | None = getattr(self.code.load(), self.name, None)
        if not callable(found):
            raise DackelError(f"{self.code} has no class {self.name}, nor a function of that name")
        return found

    def to_json(self) -> dict[str, Any]:
        return self.code.to_json() | {"name": self.name}

    @classmethod
    def from_json(cls, data: Any) -> Self:
        return cls(Code.from_json(data), str(data.get("name")))

    def __str__(self) -> str:
        """Return `file.py:Name` or `module:Name`, without the file's folder."""
        return f"{replace(self.code, folder=None)}:{self.name}"


def parse_hook(text: object, folder: Path) -> tuple[Path | str, str]:
    """Split `file.py:Name` or `module:Name` into the file or module and the name."""
    if not isinstance(text, str) or not (found := split_member(text.strip(), folder)):
        raise DackelError(f"expected file.py:Name or module:Name, not {brief(text)}")
    return found


def code_behind(module: str) -> tuple[Code, str] | None:
    """Return the `Code` that loaded the module with this `__name__`, and the user's name for it."""
    package, _, name = module.partition(".")
    return (_LOADED[package][0], name) if package in _LOADED and name else None


def digest_of(content: Any) -> str:
    """Return the SHA-256 of bytes, or of any value that JSON can hold."""
    if not isinstance(content, bytes):
        content = json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()


def _folder_of(source: Path | str) -> Path | None:
    """Return the folder in which the code's local imports are found; None if it is installed."""
    if isinstance(source, Path):
        return source.absolute().parent
    top = source.partition(".")[0]
    if top == "__main__":
        raise DackelError("the code of __main__ cannot be kept: put it in a file of its own")
    if is_installed(top):
        return None
    importlib.invalidate_caches()
    if not (found := find(top) or PathFinder.find_spec(top, [str(Path.cwd())])):
        raise DackelError(f"cannot import {source}: there is no module named {top!r}")
    return places_of(found)[0].parent
