"""A hash of everything that a kernel's machine code depends on, which names its file in the cache.

It follows the names that the kernel reads to the bytecode of the functions that it calls, and to
the values of their constants. So an edit recompiles the kernels that it affects, and no others.
"""

import enum
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np

_VERSIONS = (sys.implementation.cache_tag, *(each.__version__ for each in (llvmlite, numba, np)))
_KNOWN_BY_VERSION = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}
_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE")
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice)
_FLAGS_OF: dict[Callable[..., Any], dict[str, Any]] = {}


def mark_compiled(function: Callable[..., Any], flags: dict[str, Any]) -> None:
    """Record that a function is compiled with these flags, so its bytecode alone is hashed."""
    _FLAGS_OF[function] = flags


def fingerprint(*values: object) -> str:
    """Hash these values, everything that they refer to, and the compiler's version and settings."""
    settings = [repr(getattr(numba.config, name, None)) for name in _SETTINGS]
    words = _Walk().words((_VERSIONS, settings, values))
    return hashlib.sha256(repr(list(words)).encode()).hexdigest()[:24]


class _Walk:
    def __init__(self) -> None:
        self._met: dict[object, int] = {}

    def words(self, value: Any) -> Iterator[object]:
        """Yield plain values that identify `value`, and that are the same in every process."""
        yield type(value).__name__
        if isinstance(value, enum.Enum):
            yield from self.words(value.value)
        elif isinstance(value, np.ndarray | np.generic):
            yield str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        elif isinstance(value, (*_PLAIN, np.dtype)):
            yield repr(value)
        elif isinstance(value, tuple | list):
            yield len(value), getattr(value, "_fields", None)
            for each in value:
                yield from self.words(each)
        elif isinstance(value, dict):
            yield from self.words(list(value.items()))
        elif isinstance(value, set | frozenset):
            yield from self.words(sorted(value, key=repr))
        elif isinstance(value, CodeType):
            yield value.co_code, value.co_names, value.co_varnames, value.co_argcount
            yield from self.words(value.co_consts)
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif isinstance(value, numba.types.BaseTuple):  # A tuple type's name omits its fields.
            yield from self.words([getattr(value, n, None) for n in ("name", "fields", "types")])
        elif isinstance(value, numba.types.Type):
            yield from self.words((value.name, type(value)))
        elif hasattr(value, "__wrapped__"):  # This is an intrinsic or another kernel.
            yield from self.words(value.__wrapped__)
        elif isinstance(value, FunctionType | type):
            yield from self._definition(value)
        elif _is_known_by_version(type(value)):
            yield getattr(value, "__name__", None) or _state_of(value)
        else:
            yield from self.words((type(value), getattr(value, "__dict__", None)))

    def _definition(self, value: Any) -> Iterator[object]:
        yield value.__module__, value.__qualname__, self._met.get(value)
        if value in self._met or _is_known_by_version(value):
            return
        self._met[value] = len(self._met)
        if isinstance(value, FunctionType):
            # An intrinsic depends on what its file registers with numba, so that file is hashed.
            yield _FLAGS_OF.get(value) or _source_of(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            read = list(_read_by(value.__code__, value.__globals__))
            yield from self.words((value.__code__, value.__defaults__, cells, read))
        elif issubclass(value, enum.Enum):
            yield from self.words(dict(value.__members__))
        elif issubclass(value, tuple):
            yield from self.words([getattr(value, n, None) for n in ("_fields", "_field_defaults")])
        else:
            yield _source_of(value)


def _read_by(
    code: CodeType, scope: dict[str, Any], within: tuple[object, ...] = ()
) -> Iterator[Any]:
    """Yield the globals that `code` uses, and the attributes that it uses of imported modules."""
    for name in code.co_names:
        # Names such as `__warningregistry__` appear while a program runs, so they are skipped.
        if name in scope and not name.startswith("__"):
            yield name, (value := scope[name])
            is_module = isinstance(value, ModuleType)
            if is_module and value not in within and not _is_known_by_version(value):
                yield from _read_by(code, vars(value), (*within, value))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _read_by(inner, scope, within)


def _is_known_by_version(value: Any) -> bool:
    """Whether this comes from a library whose version is hashed in place of its code."""
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__
    return str(module).partition(".")[0] in _KNOWN_BY_VERSION


def _state_of(value: object) -> object:
    """Return an object's content. LLVM's objects are printed, since their pickles hold caches."""
    is_llvm = type(value).__module__.startswith("llvmlite")
    return str(value) if is_llvm else pickle.dumps(value)


def _source_of(value: Any) -> bytes:
    return hashlib.sha256(Path(inspect.getfile(value)).read_bytes()).digest()
