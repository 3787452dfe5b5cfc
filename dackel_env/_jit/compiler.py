"""How functions are compiled and cached."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which cost more than
# the rules do. Nor does it divide by zero.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILED: list[Callable[..., Any]] = []


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code."""
    register_jitable(forceinline=True, **_FLAGS)(function)
    _COMPILED.append(function)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba misses a change to a callee in another file, but it names the cache after this.
    function.__qualname__ += "_" + _fingerprint(*sorted(_folders_of(function)))
    dispatcher = numba.njit(nogil=True, **_FLAGS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable.
        dispatcher.enable_caching()
        if hasattr(FunctionCache, "_load_overload"):  # It is private, and may go.
            dispatcher._cache = _QuickCache(function)  # type: ignore[no-untyped-call]  # noqa: SLF001
    return cast(Function, dispatcher)


class _QuickCache(FunctionCache):
    """Numba's own first sets up the whole compiler and SciPy, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]


def _folders_of(function: Callable[..., Any]) -> set[Path]:
    """The engine's, the function's own, and those of the compiled functions that it can call."""
    named = {id(value) for value in function.__globals__.values()}
    functions = [function, *(each for each in _COMPILED if id(each) in named)]
    shared = (Path(__file__).parents[1] / name for name in ("_base", "_engine", "_jit"))
    return {*shared, *(Path(each.__code__.co_filename).parent for each in functions)}


@functools.cache
def _fingerprint(*folders: Path) -> str:
    digest = hashlib.sha256(str(getattr(numba.config, "BOUNDSCHECK", None)).encode())
    for folder in folders:
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:10]
