"""Compiles functions that only other compiled code calls, and that are inlined there.

Numba would optimise each of them and emit its machine code, and then do both again for every
caller. Here both happen only once, for the whole kernel, which shortens the first start.
"""

from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typing.templates import infer_global

# This list keeps the inlined functions alive, since numba holds only weak references to them.
_CALLEES: list[CPUDispatcher] = []


def register_inlined(function: Callable[..., Any], flags: dict[str, Any]) -> None:
    """Let compiled code call a function, like numba's `register_jitable`. Python still can too."""
    options = flags | {"nopython": True, "forceinline": True, "no_cpython_wrapper": True}
    callee = _Callee(function, targetoptions=options, pipeline_class=_Pipeline)
    _CALLEES.append(callee)
    infer_global(function, types.Dispatcher(callee))


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Treat a constant argument as any value of its type, so one compilation serves all."""
        return super().get_call_template([types.unliteral(each) for each in args], kws)


class _Pipeline(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = _Unfinished(target.codegen(), "inlined")  # type: ignore[no-untyped-call]
        super().__init__(typing, target, library, *rest)  # type: ignore[no-untyped-call]
        # Numba needs a unique built-in method as the code's key. Any will do, as it is not called.
        self.state.targetctx.get_executable = lambda made, *_: made.__sizeof__


class _Unfinished(JITCodeLibrary):
    """The LLVM code of a function, left without optimisation until it is linked into a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
