"""The one reader of training, sweep and tournament configs."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, Self

from dackel_agents._specs.in_configs import relative_to
from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest
from dackel_env._base.settings import KeyPath, Model, SettingError, read_as

from .yaml_data import YamlError, parse, read_text

Given = str | PathLike[str] | Mapping[str, Any]

_SHIPPED = Path(str(resources.files("dackel_train.configs")))


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def find_config(name: str | PathLike[str], folder: Path = Path()) -> Path:
    """A file, or else a shipped config of that name."""
    shipped = shipped_configs()
    path, stem = folder / str(name).replace("\\", "/"), str(name).lower().removesuffix(".yaml")
    try:
        if path.exists() and not path.is_dir():
            return path
    except (OSError, ValueError):
        pass
    if stem in shipped:
        return shipped[stem]
    raise DackelError(
        f"{brief(str(name))} is no file and no shipped config; {suggest(stem, shipped)}"
    )


@dataclass
class Draft:
    """A config's content before it is checked, and where each key came from."""

    content: dict[str, Any] = field(default_factory=dict)
    name: str = "config"
    origins: dict[KeyPath, tuple[str, Path]] = field(default_factory=dict)

    @classmethod
    def read(cls, given: Given, folder: Path = Path()) -> Self:
        if isinstance(given, Mapping):
            return cls(copy.deepcopy(dict(given)))
        path = find_config(given, folder)
        try:
            content, lines = parse(read_text(path))
        except YamlError as error:
            raise DackelError(
                f"{path}{f', line {error.line}' if error.line else ''}: {error}"
            ) from None
        if not content:
            raise DackelError(f"{path}: the file is empty")
        if not isinstance(content, dict):
            raise DackelError(f"{path}, line {lines[()]}: expected lines of the form `key: value`")
        origins = {keys: (f"{path}, line {line}", path.parent) for keys, line in lines.items()}
        return cls(content, path.stem, origins | {(): (str(path), path.parent)})

    def put(self, dotted: str, value: object, origin: str, folder: Path = Path()) -> None:
        """Replace the value at `a.b.c`."""
        keys = tuple(key.strip() for key in dotted.split("."))
        if not all(keys):
            raise DackelError(f"{origin}: {dotted!r} is not a path of keys, such as env.memory")
        if len(keys) > 1 and keys[0].lower() == "grid":  # A sweep's grid has whole paths as keys.
            keys = (keys[0], ".".join(keys[1:]))
        section = self.content
        for key in keys[:-1]:
            inner = section.pop(_spelling(section, key), None)
            if inner is not None and not isinstance(inner, dict):
                raise DackelError(f"{origin}: {key} is {brief(inner)}, so replace the whole of it")
            section[key] = inner or {}
            section = section[key]
        section.pop(_spelling(section, keys[-1]), None)
        section[keys[-1]] = copy.deepcopy(value)
        path = tuple(key.lower() for key in keys)
        self.origins = {at: old for at, old in self.origins.items() if at[: len(path)] != path}
        for length in range(1, len(path) + 1):
            self.origins.setdefault(path[:length], (origin, folder))

    def override(
        self, assignments: Iterable[str], flags: Mapping[str, tuple[str, object]] | None = None
    ) -> Self:
        """Apply flags, by key, and then `key.path=value` texts, which are read as a file is."""
        changes = [
            (key, value, flag) for key, (flag, value) in (flags or {}).items() if value is not None
        ]
        for assignment in [assignments] if isinstance(assignments, str) else assignments:
            dotted, equals, text = assignment.partition("=")
            origin = f"--set {assignment}"
            if not equals:
                raise DackelError(f"{origin}: expected key.path=value")
            try:
                changes.append((dotted.strip(), parse(text)[0], origin))
            except YamlError as error:
                raise DackelError(f"{origin}: {error}") from None
        given: dict[str, str] = {}
        for dotted, value, origin in changes:
            if dotted.lower() in given:
                raise DackelError(
                    f"{origin}: the key is given twice, also by {given[dotted.lower()]}"
                )
            given[dotted.lower()] = origin
            self.put(dotted, value, origin)
        return self

    def origin(self, path: KeyPath) -> tuple[str, Path]:
        """Where the nearest enclosing key was given, and the folder that its paths count from."""
        path = tuple(key.strip().lower() if isinstance(key, str) else key for key in path)
        while path and path not in self.origins:
            path = path[:-1]
        return self.origins.get(path, ("", Path()))

    def check(self, model: type[Model]) -> Model:
        try:
            with relative_to(lambda key: self.origin(key)[1]):
                return read_as(model, self.content)
        except SettingError as error:
            where = self.origin(error.path)[0]
            raise DackelError(f"{where}: {error}" if where else str(error)) from None


def _spelling(section: dict[str, Any], key: str) -> str:
    return next((known for known in section if str(known).lower() == key.lower()), key)
