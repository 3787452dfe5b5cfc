"""Finds the files that a user's module imports, without running any of them."""

import ast
import functools
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

OUR_PACKAGES = ("dackel_env", "dackel_agents", "dackel_train")
_IMPORTERS = ("import_module", "__import__")


class Imports:
    """Collects a user's files by following their import statements within one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.files: dict[str, bytes] = {}
        self.local: set[str] = set()
        self.libraries: dict[str, str] = {}
        self._computes_names = self._changes_path = self._misses_some = False

    @property
    def is_complete(self) -> bool:
        """False if the code may import more files than reading its source could find."""
        return not (self._computes_names or (self._changes_path and self._misses_some))

    def add_file(self, name: str) -> None:
        if name in self.files or not (self._folder / name).is_file():
            return
        self.files[name] = (self._folder / name).read_bytes()
        for node in nodes_of(self.files[name]):
            self._follow(node, name.split("/")[:-1])

    def add_module(self, parts: list[str]) -> None:
        """Add the folder's module with this dotted name, and the packages that contain it."""
        for depth in range(1, len(parts) + 1):
            stem = "/".join(parts[:depth])
            is_package = (self._folder / stem / "__init__.py").is_file()
            self.add_file(stem + ("/__init__.py" if is_package else ".py"))

    def _follow(self, node: ast.AST, package: list[str]) -> None:
        match node:
            case ast.Import(names):
                for alias in names:
                    self._add_absolute(alias.name.split("."))
            case ast.ImportFrom(module, names, level):
                base = package[: len(package) + 1 - level] if level else []
                base = base + (module.split(".") if module else [])
                for name in self._expand(base, (alias.name for alias in names)):
                    (self.add_module if level else self._add_absolute)([*base, name])
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments) if name in _IMPORTERS:
                match arguments:
                    case [ast.Constant(str(module))] if not module.startswith("."):
                        self._add_absolute(module.split("."))
                    case _:
                        self._computes_names = True
            case ast.Attribute(_, "spec_from_file_location" | "run_path"):
                self._computes_names = True
            case ast.Attribute(ast.Name("sys"), "path"):
                self._changes_path = True

    def _expand(self, package: list[str], names: Iterable[str]) -> Iterator[str]:
        for name in names:
            yield name
            if name == "*":
                yield from (path.stem for path in self._folder.joinpath(*package).glob("*.py"))

    def _add_absolute(self, parts: list[str]) -> None:
        top = parts[0]
        if not top or is_installed(top):  # An installed package wins over a local file.
            return
        found = find(top)
        self.add_module(parts)
        if any(name == f"{top}.py" or name.startswith(f"{top}/") for name in self.files):
            self.local.add(top)
        elif found is None:
            self._misses_some = True
        elif top not in self.libraries:
            self.libraries[top] = sources_digest(places_of(found))


def nodes_of(source: bytes) -> Iterator[ast.AST]:
    try:
        return ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):  # The error is reported when the file is loaded.
        return iter(())


def find(top: str) -> ModuleSpec | None:
    """Find where `import top` would load from, ignoring the namespaces of users' code."""
    finders = (each for each in sys.meta_path if not hasattr(each, "namespace"))
    return next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)


def places_of(found: ModuleSpec) -> list[Path]:
    """Return a package's folders, or a module's file."""
    file = [found.origin] if found.origin and found.has_location else []
    return [Path(place).absolute() for place in found.submodule_search_locations or file]


def is_installed(top: str) -> bool:
    """Whether a name belongs to Python, to this project or to a package in site-packages."""
    if top in sys.stdlib_module_names or top in OUR_PACKAGES:
        return True
    found = find(top)
    return found is not None and all(map(is_in_site, places_of(found)))


def is_in_site(place: Path) -> bool:
    return any(place.is_relative_to(folder) for folder in _site_folders())


@functools.cache
def _site_folders() -> list[str]:
    named = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    return [
        *named,
        *site.getsitepackages(),
        site.getusersitepackages(),
        sysconfig.get_path("stdlib"),
    ]


def sources_digest(places: Iterable[Path]) -> str:
    """Hash all Python files in these places. Line endings, which git may change, are ignored."""
    digest = hashlib.sha256()
    for place in places:
        for path in sorted(place.rglob("*.py"), key=Path.as_posix) if place.is_dir() else [place]:
            if path.is_file():
                digest.update(path.relative_to(place).as_posix().encode(errors="replace"))
                digest.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()


@functools.cache
def package_digest(top: str) -> str | None:
    """Hash a package's source, once per process. Return None if there is no such package."""
    found = find(top)
    return sources_digest(places_of(found)) if found else None


def release_digest() -> str:
    """Hash the source of `dackel_env` and `dackel_agents`, which decides how games go."""
    both = f"{package_digest('dackel_env')} {package_digest('dackel_agents')}"
    return hashlib.sha256(both.encode()).hexdigest()
