"""Runs each user's files as a separate package, so that two files `helper.py` do not clash."""

import builtins
import importlib
import importlib.abc
import importlib.util
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from .copies import copy_of
from .imports import find, is_in_site, is_installed

PREFIX = "_dackel_code_"
_ONE_AT_A_TIME = threading.RLock()


class Namespace(importlib.abc.MetaPathFinder):
    """Imports one user's files. Their `import helper` gives the module `<package>.helper`."""

    def __init__(
        self,
        package: str,
        files: Mapping[str, bytes],
        local: Collection[str],
        folder: Path | None,
        name_of: Callable[[str], str],
    ) -> None:
        """`name_of` turns a module's full name into the object that becomes its `__name__`."""
        self.package, self._files, self._folder, self._name_of = package, files, folder, name_of
        self._loaded: dict[str, ModuleType] = {}
        self._is_local = dict.fromkeys(local, True)
        # Local modules are searched in the folder, and in what the code adds to `sys.path`.
        self._path = [str(folder)] if folder else []
        self._shared_path = list(sys.path)
        self._builtins = vars(builtins) | {"__import__": self._import}
        self._importlib = ModuleType("importlib")
        vars(self._importlib).update(
            __getattr__=lambda name: getattr(importlib, name), import_module=self._import_module
        )
        root = ModuleSpec(package, None, is_package=True)
        sys.modules[package] = importlib.util.module_from_spec(root)
        sys.meta_path.insert(0, self)

    def load(self, name: str) -> ModuleType:
        """Import one of the user's modules. It is kept, since `entered` takes milliseconds."""
        if name not in self._loaded:
            with self.entered():
                self._loaded[name] = importlib.import_module(f"{self.package}.{name}")
        return self._loaded[name]

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Within this block, other libraries can import the user's `helper` by that name too.

        Unpickling needs this. Afterwards `sys.modules` and `sys.path` are as they were.
        """
        with _ONE_AT_A_TIME:
            before, outer_path = self._plain_modules(), list(sys.path)
            self._shared_path = outer_path
            for name in before:
                del sys.modules[name]
            finder = _PlainNames(self)
            sys.meta_path.insert(0, finder)
            try:
                yield
            finally:
                sys.meta_path.remove(finder)
                self._path = self._search_path()
                sys.path[:] = [e for e in sys.path if e in outer_path or is_in_site(Path(e))]
                for name in {*finder.served, *self._plain_modules()}:
                    sys.modules.pop(name, None)
                sys.modules.update(before)

    def owns(self, name: str) -> bool:
        """Whether importing this name means one of the user's modules."""
        top = name.partition(".")[0]
        if top not in self._is_local:
            found = PathFinder.find_spec(top, self._search_path())
            if not found or (not found.origin and find(top) not in (None, found)):
                return False  # A folder without `__init__.py` must not hide a real package.
            self._is_local[top] = not is_installed(top)
        return self._is_local[top]

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != self.package:
            return None
        stem = name.replace(".", "/")
        place = (self._folder or Path(self.package)) / stem
        if (source := self._files.get(f"{stem}/__init__.py")) is not None:
            return self._spec(fullname, source, place / "__init__.py")
        if (source := self._files.get(f"{stem}.py")) is not None:
            return self._spec(fullname, source, place.with_name(f"{place.name}.py"))
        if any(file.startswith(f"{stem}/") for file in self._files):
            return self._spec(fullname, b"", place / "__init__.py")
        found = PathFinder.find_spec(fullname, path or self._search_path())
        if found and found.origin and found.origin.endswith(".py"):
            return self._spec(fullname, Path(found.origin).read_bytes(), Path(found.origin))
        return found

    def _spec(self, fullname: str, source: bytes, path: Path) -> ModuleSpec | None:
        own_globals = {"__builtins__": self._builtins, "__name__": self._name_of(fullname)}
        loader = _Loader(source, path, own_globals)
        return importlib.util.spec_from_file_location(fullname, path, loader=loader)

    def _search_path(self) -> list[str]:
        added = [str(entry) for entry in sys.path if entry not in self._shared_path]
        return list(dict.fromkeys([*self._path, *added]))

    def _plain_modules(self) -> dict[str, ModuleType]:
        return {
            name: module
            for name, module in sys.modules.copy().items()
            if self._is_local.get(name.partition(".")[0])
        }

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level or not self.owns(name):
            module = builtins.__import__(name, globals, locals, fromlist, level)
            return self._importlib if module is importlib else module
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        # C code such as pickle's passes an empty list, and then reads `sys.modules[name]`.
        if fromlist == []:
            sys.modules[name] = sys.modules[f"{self.package}.{name}"]
        return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        is_own = not name.startswith(".") and self.owns(name)
        return importlib.import_module(f"{self.package}.{name}" if is_own else name, package)


class _Loader(importlib.abc.SourceLoader):
    """Runs a module from its pinned source, with the namespace's own `__import__`."""

    def __init__(self, source: bytes, path: Path, own_globals: dict[str, Any]) -> None:
        self._source, self._path, self._globals = source, path, own_globals

    def get_filename(self, fullname: str) -> str:
        return str(self._path)

    def get_data(self, path: str) -> bytes:
        return self._source if path == str(self._path) else Path(path).read_bytes()

    def exec_module(self, module: ModuleType) -> None:
        # Numba caches beside the source file, under a module name that only this namespace has.
        # A private copy of the source keeps such entries out of the user's own cache.
        may_cache = b"numba" in self._source and b"cache" in self._source
        name = f"{module.__name__}.py"
        path = copy_of(name, self._source) if may_cache else self._path
        vars(module).update(self._globals)
        exec(self.source_to_code(self._source, str(path)), vars(module))


class _PlainNames(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers `import helper` from outside the namespace, on the thread that entered it."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace, self._thread = namespace, threading.get_ident()
        self.served: list[str] = []

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_own = threading.get_ident() == self._thread and self.namespace.owns(fullname)
        return ModuleSpec(fullname, self) if is_own else None

    def exec_module(self, module: ModuleType) -> None:
        self.served.append(name := module.__name__)
        sys.modules[name] = importlib.import_module(f"{self.namespace.package}.{name}")
