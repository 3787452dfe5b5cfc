"""The engine's guarded step as one operation of a JAX program, which `vmap` turns into a batch."""

# Parts of JAX have no type annotations.
# mypy: allow-untyped-calls

import ctypes
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from .._base.arrays import Array
from .._base.errors import DackelError
from .._base.terms import ACTIONS
from .._engine.game import GAME
from .._engine.guarded import Request, Response, step_guarded
from .._engine.view import VIEW
from .._jit.compiler import c_address
from .frame import (
    INPUTS,
    OUTPUTS,
    array_at,
    asks_for_metadata,
    first_attribute,
    matrix,
    vector,
    version_in,
    write_metadata,
)

TARGET = "dackel_drauf_step"


def call_engine(blank: Array, seats: int, game: jax.Array, request: Sequence[jax.Array]) -> Any:
    """Return the `Response` to a `Request` for one game. Both hold JAX arrays without a row axis.

    The caller vouches for the shapes and dtypes of the arrays, since the engine cannot see them.
    """
    outputs = (
        jax.ShapeDtypeStruct((GAME.itemsize,), np.int8),
        jax.ShapeDtypeStruct((2,), np.uint32),
        jax.ShapeDtypeStruct((), np.int32),
        jax.ShapeDtypeStruct((VIEW.itemsize,), np.int8),
        jax.ShapeDtypeStruct((ACTIONS,), bool),
        jax.ShapeDtypeStruct((seats,), np.float32),
        jax.ShapeDtypeStruct((), bool),
        jax.ShapeDtypeStruct((), bool),
    )
    results = jax.lax.platform_dependent(
        game,
        *request,
        cpu=functools.partial(_call_directly, blank, outputs),
        default=functools.partial(_call_through_host, blank, outputs),
    )
    return Response(*results)


def _call_directly(blank: Array, outputs: Any, *inputs: jax.Array) -> Any:
    _register_handler()
    # With the alias, the engine changes the games in place, and XLA copies them only if the
    # program still needs the old ones.
    call = jax.ffi.ffi_call(
        TARGET, outputs, vmap_method="broadcast_all", input_output_aliases={0: 0}
    )
    return tuple(call(*inputs, blank=blank))


def _call_through_host(blank: Array, outputs: Any, *inputs: jax.Array) -> Any:
    on_host = functools.partial(_step_on_host, blank, outputs)
    return jax.pure_callback(on_host, outputs, *inputs, vmap_method="broadcast_all")


def _step_on_host(blank: Array, outputs: Any, games: Any, *request: Any) -> tuple[Array, ...]:
    batch_shape = games.shape[:-1]

    def as_rows(array: Array) -> Array:
        return array.reshape(-1, *array.shape[len(batch_shape) :])

    results = tuple(np.empty(batch_shape + output.shape, output.dtype) for output in outputs)
    results[0][...] = games
    rows = Request(*(as_rows(np.array(each, order="C")) for each in request))
    step_guarded(blank, rows, Response(*map(as_rows, results)))
    return results


@functools.cache
def interface_version() -> tuple[int, int]:
    """The version of the installed XLA's foreign function interface, if its call frame is known."""
    header = Path(jax.ffi.include_dir(), "xla", "ffi", "api", "c_api.h")
    version = version_in(header.read_text("utf-8")) if header.exists() else None
    if version is None:
        raise DackelError(
            f"JAX {jax.__version__} passes arrays to compiled code in a call frame that this "
            "release of dackel-drauf does not know; install a newer dackel-drauf, or an older JAX"
        )
    return version


@functools.cache
def _register_handler() -> None:
    address = c_address(_handler_for(*interface_version()))
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(ctypes.c_void_p(address)), "cpu")


def _handler_for(major: int, minor: int) -> Callable[[int], int]:
    def handle_call(frame: int) -> int:
        """XLA calls this with the address of a call frame. The result 0 means success."""
        if asks_for_metadata(frame):
            write_metadata(frame, major, minor)
            return 0
        # Input 0 holds the games, in the same memory as output 0.
        request = Request(
            seed=array_at(matrix(frame, INPUTS, 1), np.uint32),
            order=array_at(vector(frame, INPUTS, 2), np.int32),
            autoreset=array_at(vector(frame, INPUTS, 3), np.bool_),
            observer=array_at(vector(frame, INPUTS, 4), np.int32),
        )
        response = Response(
            game=array_at(matrix(frame, OUTPUTS, 0), np.int8),
            game_seed=array_at(matrix(frame, OUTPUTS, 1), np.uint32),
            current_player=array_at(vector(frame, OUTPUTS, 2), np.int32),
            observation=array_at(matrix(frame, OUTPUTS, 3), np.int8),
            legal_action_mask=array_at(matrix(frame, OUTPUTS, 4), np.bool_),
            rewards=array_at(matrix(frame, OUTPUTS, 5), np.float32),
            terminated=array_at(vector(frame, OUTPUTS, 6), np.bool_),
            truncated=array_at(vector(frame, OUTPUTS, 7), np.bool_),
        )
        step_guarded(array_at(first_attribute(frame), np.int8), request, response)
        return 0

    return handle_call
