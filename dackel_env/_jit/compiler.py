"""The decorators that turn Python functions into machine code, with the project's flags."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from .._base.errors import DackelError
from . import ahead
from .announcement import announce
from .cache import Cache
from .fingerprint import fingerprint, mark_compiled
from .inlining import register_inlined

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it can do without reference counts, which would cost more time
# than the rules do. The error model turns off the checks for a division by zero.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
# A kernel that an inlined function calls would inherit `forceinline`, and be copied to every call.
_KERNEL_FLAGS = _FLAGS | {"nopython": True, "nogil": True, "forceinline": False}
_C_FLAGS = _KERNEL_FLAGS | {"no_cfunc_wrapper": False}
# C holds only the addresses of these kernels, so this list keeps them alive.
_CALLED_FROM_C: list[CPUDispatcher] = []

if hasattr(os, "register_at_fork"):
    # A child that is forked while another thread compiles would wait for this lock for ever.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def compiled(function: Function) -> Function:
    """Make a function callable from compiled code, where it is inlined."""
    mark_compiled(function, _FLAGS)
    register_inlined(function, _FLAGS)
    return function


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if _is_disabled():
        return cast(Function, _refuse)
    return cast(Function, _Kernel(function, _KERNEL_FLAGS))


def c_address(function: Callable[[int], int]) -> int:
    """Compile a function from int64 to int64 as a kernel, and return the address that C calls."""
    if _is_disabled():
        _refuse()
    compiling, signature = _Kernel(function, _C_FLAGS), (numba.int64,)
    compiling.compile(signature)
    _CALLED_FROM_C.append(compiling)
    result: Any = compiling.overloads[signature]
    return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)


def compile_ahead(function: Callable[..., Any], *arguments: Any) -> None:
    """Start to compile a kernel on another core, for arguments of the same types as these."""
    if isinstance(function, _Kernel):
        signature = tuple(numba.typeof(each) for each in arguments)
        if function.lacks(signature) and function.is_cached:
            ahead.start(function, signature)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], flags: dict[str, Any]) -> None:
        mark_compiled(function, flags)
        if function.__closure__:
            # The linker knows code by its name, which the kernels of one factory would share.
            function.__qualname__ += "_" + fingerprint(function)[:8]
        super().__init__(function, targetoptions=dict(flags))
        # Numba has no public way to choose a cache, so pyproject.toml caps its version.
        self._cache: Cache = Cache(function)

    @property
    def is_cached(self) -> bool:
        return self._cache.can_store

    def lacks(self, signature: tuple[Any, ...]) -> bool:
        """Whether machine code for these argument types is neither in memory nor on disk."""
        return signature not in self.overloads and not self._cache.holds(signature)

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, _no_garbage_collection():
            if self.lacks(sig):
                announce(self.is_cached)
            ahead.finish(self, sig)
            return super().compile(sig)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause Python's garbage collector, which wastes time on the compiler's millions of objects."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _is_disabled() -> bool:
    return getattr(numba.config, "DISABLE_JIT", False)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    """Replace a kernel when numba is off, since in plain Python its int8 values would overflow."""
    raise DackelError("the game runs only as compiled code; unset NUMBA_DISABLE_JIT")
