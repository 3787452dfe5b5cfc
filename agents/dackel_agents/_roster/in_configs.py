"""Reads the specs in a config, where a relative path starts at the file that gives it."""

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
    """Within this block, `folder_of(key)` is where the relative paths under that key start."""
    token = _FOLDER_OF.set(folder_of)
    try:
        yield
    finally:
        _FOLDER_OF.reset(token)


def read_spec(value: object, key: KeyPath) -> Spec:
    """Parse the spec under a config's key. This loads no agent."""
    try:
        return Spec.parse(value, _FOLDER_OF.get()(key))
    except DackelError as error:
        raise SettingError(str(error)) from None


def read_hook(value: object, key: KeyPath) -> str:
    """Read the `file.py:Name` or `module:Name` under a config's key, and make its path absolute."""
    try:
        source, name = parse_hook(value, _FOLDER_OF.get()(key))
    except DackelError as error:
        raise SettingError(str(error)) from None
    return f"{source}:{name}"
