"""Pickles that take users' code along, to another process of the same release."""

import functools
import io
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from .hooks import Code, code_behind


def dumps(value: object) -> bytes:
    """As `pickle.dumps`, for `pickle.loads`. It also takes what files and notebook cells define."""
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and (behind := code_behind(value.__name__)):
            return Code.load, behind
        if isinstance(value, type | FunctionType):
            behind, name = code_behind(str(value.__module__)), value.__qualname__
            if behind and _member(*behind, name) is value:
                return _member, (*behind, name)
        return super().reducer_override(value)


def _member(code: Code, module: str, name: str) -> Any:
    found: Any = code.load(module)
    return functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), found)
