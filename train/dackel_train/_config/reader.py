"""Reads any config from a file or a mapping, and applies the `--set` overrides to it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any, Self

from dackel_agents._roster.in_configs import relative_to
from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest
from dackel_env._base.settings import KeyPath, Model, SettingError, read_as

from .key_paths import keys_of, lost_keys, plain, reaches_into_memory, replace_at
from .yaml_data import YamlError, parse, read_text

# A config is given as a path, as the name of a shipped config, or as a mapping.
Given = str | PathLike[str] | Mapping[str, Any]

_SHIPPED = Path(str(resources.files("dackel_train.configs")))


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_SHIPPED.glob("*.yaml"))}


def find_config(name: str | PathLike[str], folder: Path = Path()) -> Path:
    """Return the file of this name, or if there is none, the shipped config of this name."""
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
    """A config's content before it is checked, with the origin of each key for error messages."""

    content: dict[str, Any] = field(default_factory=dict)
    name: str = "config"
    origins: dict[KeyPath, tuple[str, Path]] = field(default_factory=dict)
    """For each path of keys, the file and line or flag that gave it, and that file's folder."""
    filled_in: set[str] = field(default_factory=set)
    """The keys, such as `network.width`, that were left open and have since been derived."""

    @classmethod
    def read(cls, given: Given, folder: Path = Path()) -> Self:
        if isinstance(given, Mapping):
            return cls(plain(given))
        path = find_config(given, folder)
        try:
            content, lines = parse(read_text(path))
        except YamlError as error:
            where = f"{path}, line {error.line}" if error.line else path
            raise DackelError(f"{where}: {error}") from None
        if not content:
            raise DackelError(f"{path}: the file is empty")
        if not isinstance(content, dict):
            raise DackelError(f"{path}, line {lines[()]}: expected lines of the form `key: value`")
        origins = {keys: (f"{path}, line {line}", path.parent) for keys, line in lines.items()}
        return cls(content, path.stem, origins | {(): (str(path), path.parent)})

    def put(self, dotted: str, value: object, origin: str, folder: Path = Path()) -> None:
        """Set the value at a path such as `a.b.c`, in which a number is an index into a list."""
        value = plain(value)
        try:
            path, old = replace_at(self.content, keys_of(dotted), value)
        except DackelError as error:
            # Setting a seat's memory reads all of `env`, so the fault may be in another key.
            if isinstance(error, SettingError):
                env = ("base", "env") if dotted.lower().startswith("base") else ("env",)
                origin = self.origins.get((*env, *error.path), (origin,))[0]
            raise DackelError(f"{origin}: {error}".removeprefix(": ")) from None
        if lost := [f"{dotted}.{key}" for key in lost_keys(old, value)]:
            warnings.warn(
                f"{origin or dotted} replaces all of {dotted}, and so drops {', '.join(lost)}. "
                f"To keep the other keys, set {dotted}.KEY",
                stacklevel=2,
            )
        self.origins = {at: was for at, was in self.origins.items() if at[: len(path)] != path}
        for length in range(1, len(path) + 1):
            self.origins.setdefault(path[:length], (origin, folder))

    def override(
        self, assignments: Iterable[str], flags: Mapping[str, tuple[str, object]] | None = None
    ) -> Self:
        """Apply a command's flags, and then its `key.path=value` texts, whose values are YAML.

        `flags` maps a key to its flag's name and value. A value of None means "not given".
        """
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
        for dotted, value, origin in sorted(changes, key=lambda each: reaches_into_memory(each[0])):
            if dotted.lower() in given:
                raise DackelError(
                    f"{origin}: the key is given twice, also by {given[dotted.lower()]}"
                )
            given[dotted.lower()] = origin
            self.put(dotted, value, origin)
        return self

    def origin(self, path: KeyPath) -> tuple[str, Path]:
        """Return where this key or its section was given, and the folder for relative paths."""
        path = tuple(key.strip().lower() if isinstance(key, str) else key for key in path)
        while path and path not in self.origins:
            path = path[:-1]
        return self.origins.get(path, ("", Path()))

    def located(self, path: KeyPath, message: str) -> str:
        """Put the file and line, or the flag, that gave this key in front of a message."""
        where = self.origin(path)[0]
        return f"{where}: {message}" if where else message

    def is_users_choice(self, dotted: str) -> bool:
        """Whether the user set this key, and not a shipped config, an earlier run or `init`."""
        where, folder = self.origin(tuple(dotted.split(".")))
        is_in_config_yaml = where.startswith(f"{folder / 'config.yaml'},")
        is_of_a_run = is_in_config_yaml and (folder / "run.json").exists()
        return not (folder == _SHIPPED or is_of_a_run or dotted in self.filled_in)

    def check(self, model: type[Model]) -> Model:
        """Validate the content as `model`. An error names the file, line and key."""
        try:
            with relative_to(lambda key: self.origin(key)[1]):
                return read_as(model, self.content)
        except SettingError as error:
            raise DackelError(self.located(error.path, str(error))) from None
