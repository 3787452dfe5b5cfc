"""Checks on what callers pass, so that bad input never reaches a kernel."""

import operator
import secrets
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, for_kernel
from .errors import DackelError, IllegalActionError, brief
from .settings import MAX_SEED
from .terms import ACTIONS, Action

Value = TypeVar("Value")


def after_reset(value: Value | None) -> Value:
    """Return a value that the first reset sets, or raise an error if it is still None."""
    if value is None:
        raise DackelError("call reset() first")
    return value


def integer(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`, or raise an error that calls it `name`."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool) or not low <= number <= high:
        raise DackelError(f"{name} must be a whole number from {low} to {high}, not {brief(value)}")
    return number


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise DackelError(f"{name} must be True or False, not {brief(value)}")
    return bool(value)


def seed_or_fresh(seed: Any) -> int:
    """Return the checked seed, or a random one if it is None."""
    return secrets.randbits(64) if seed is None else integer("seed", seed, 0, MAX_SEED)


def seed_array(seeds: Any, count: int) -> Array:
    if not (isinstance(seeds, np.ndarray) and seeds.dtype == np.uint64):
        if not np.iterable(seeds):
            raise DackelError(f"seeds must be a list of {count} seeds, not {brief(seeds)}")
        # NumPy would read a mix of large and small integers as floats.
        seeds = np.array([integer("a seed", seed, 0, MAX_SEED) for seed in seeds], np.uint64)
    if seeds.shape != (count,):
        raise DackelError(f"expected {count} seeds, not shape {seeds.shape}")
    return np.array(seeds)


def reset_options(options: Any) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise DackelError(f"options must be a mapping, not {type(options).__name__}")
    return options or {}


def action_array(actions: Any, count: int) -> Array:
    try:
        array = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError) as error:
        raise IllegalActionError(f"the actions are not an array: {error}") from None
    if array.shape != (count,):
        raise IllegalActionError(f"expected actions of shape ({count},), not {array.shape}")
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be integers, not {array.dtype}")
    return for_kernel(array, np.int64)


def row_mask(where: Any, count: int) -> Array:
    try:
        mask = np.asarray(where)
    except (ValueError, TypeError, RuntimeError) as error:
        raise DackelError(f"where is not an array: {error}") from None
    if mask.shape != (count,) or mask.dtype != bool:
        raise DackelError(f"where must be {count} booleans, not {mask.shape} of {mask.dtype}")
    return for_kernel(mask, bool)


def illegal_action(action: Any, mask: Array, who: str) -> IllegalActionError:
    """Build the error for an illegal action. It names the seat `who` and its legal actions."""
    is_number = isinstance(action, int | np.integer) and not isinstance(action, bool)
    known = is_number and 0 <= action < ACTIONS
    name = f"{Action(int(action)).name} ({int(action)})" if known else brief(action)
    legal = ", ".join(f"{Action(each).name} ({each})" for each in np.flatnonzero(mask).tolist())
    return IllegalActionError(f"action {name} is illegal for {who}; legal are {legal}")
