"""Functions that only compiled code calls, and that become part of their callers.

Numba would optimise each one and make machine code of it, with all that it calls, and then again
for its caller. Here both happen only once, for the kernel.
"""

from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import infer_global

# Numba holds only weak references to them.
_CALLEES: list[CPUDispatcher] = []


def register_inlined(function: Callable[..., Any], flags: dict[str, Any]) -> None:
    """As numba's `register_jitable`. The function stays a plain one for Python."""
    options = flags | {"nopython": True, "forceinline": True, "no_cpython_wrapper": True}
    callee = _Callee(function, targetoptions=options, pipeline_class=_Pipeline)
    _CALLEES.append(callee)
    infer_global(function, types.Dispatcher(callee))


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Compile once for all constants of a type, rather than once for each."""
        return super().get_call_template([types.unliteral(each) for each in args], kws)


class _Pipeline(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _Unfinished(target.codegen(), "inlined")  # type: ignore[no-untyped-call]
        super().__init__(typing, target, library, *rest)  # type: ignore[no-untyped-call]
        # Numba files the code under its entry point, which must be some built-in method of its own.
        self.state.targetctx.get_executable = lambda made, *_: made.__sizeof__


class _Unfinished(JITCodeLibrary):
    """LLVM's instructions for a function and its callees, ready to be linked into a caller."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
