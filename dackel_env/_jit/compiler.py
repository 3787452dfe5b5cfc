"""How functions are compiled."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.extending import register_jitable

from .._base.errors import DackelError
from .cache import Cache
from .fingerprint import fingerprint, mark_compiled

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which cost more than
# the rules do. Nor does it divide by zero.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code."""
    register_jitable(forceinline=True, **_FLAGS)(function)
    mark_compiled(function, _FLAGS)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if getattr(numba.config, "DISABLE_JIT", False):
        return cast(Function, _refuse)
    mark_compiled(function, _FLAGS)
    if function.__closure__:
        # The linker knows code by its name, which the kernels of one factory would share.
        function.__qualname__ += "_" + fingerprint(function)[:8]
    dispatcher = numba.njit(nogil=True, **_FLAGS)(function)
    # Numba has no public way to choose a cache, so pyproject.toml caps its version.
    dispatcher._cache = Cache(function)  # noqa: SLF001
    return cast(Function, dispatcher)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    """Interpreted, the same code would overflow its bytes and play another game."""
    raise DackelError("the game runs only as compiled code; unset NUMBA_DISABLE_JIT")
