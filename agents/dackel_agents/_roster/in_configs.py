"""Agents' specs in configs, where paths count from the file that gives them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from dackel_env import DackelError
from dackel_env._base.settings import KeyPath, SettingError

from .._code.hooks import parse_hook
from .spec import Spec

_FOLDER_OF: ContextVar[Callable[[KeyPath], Path]] = ContextVar("folder", default=lambda _: Path())


@contextmanager
def relative_to(folder_of: Callable[[KeyPath], Path]) -> Iterator[None]:
    """While a config is checked, say which folder the paths under each key count from."""
    token = _FOLDER_OF.set(folder_of)
    try:
        yield
    finally:
        _FOLDER_OF.reset(token)


def read_spec(value: object, key: KeyPath) -> Spec:
    """The spec under a config's key. No agent is loaded."""
    try:
        return Spec.parse(value, _FOLDER_OF.get()(key))
    except DackelError as error:
        raise SettingError(str(error)) from None


def read_hook(value: object, key: KeyPath) -> str:
    """The `file.py:Name` or `module:Name` under a config's key, with the file's whole path."""
    try:
        source, name = parse_hook(value, _FOLDER_OF.get()(key))
    except DackelError as error:
        raise SettingError(str(error)) from None
    return f"{source}:{name}"
