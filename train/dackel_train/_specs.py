"""Agents' specs in configs, where paths count from the config's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from dackel_agents._load import Spec
from dackel_env import DackelError
from dackel_env._settings import SettingError

_FOLDER: ContextVar[Path] = ContextVar("folder", default=Path())  # noqa: B039


@contextmanager
def relative_to(folder: Path) -> Iterator[None]:
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


def read_spec(value: object) -> str:
    """The spec, with its path made absolute. No agent is loaded."""
    try:
        return str(Spec.parse(value, _FOLDER.get()))  # type: ignore[arg-type]
    except DackelError as error:
        raise SettingError(str(error)) from None


AgentSpec = Annotated[str, BeforeValidator(read_spec)]
