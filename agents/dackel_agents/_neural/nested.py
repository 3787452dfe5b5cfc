"""Nested data, such as a `state_dict`, as named arrays. Nothing is pickled."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from dackel_env import DackelError
from dackel_env._base.arrays import Array

# The name of the array that holds the nesting, and all that is no array, as JSON.
_OUTLINE = "outline"


def flattened(value: object) -> dict[str, Array]:
    """A copy of dicts, lists and tuples of tensors, arrays, numbers and texts."""
    arrays: dict[str, Array] = {}

    def kept(array: Array) -> str:
        """As bytes, since a file of tensors lacks some of the types."""
        arrays[name := str(len(arrays))] = np.frombuffer(array.tobytes(), np.uint8)
        return name

    def outline(each: Any, place: str) -> Any:
        if isinstance(each, torch.Tensor) and each.layout == torch.strided:
            flat = torch.empty(each.shape, dtype=each.dtype).copy_(each.detach()).view(-1)
            dtype = str(each.dtype).removeprefix("torch.")
            return ["tensor", kept(flat.view(torch.uint8).numpy()), dtype, each.shape]
        if isinstance(each, np.ndarray | np.generic) and each.dtype.kind in "biufc":
            kind = "array" if isinstance(each, np.ndarray) else "scalar"
            return [kind, kept(np.asarray(each)), each.dtype.str, each.shape]
        if isinstance(each, Mapping):
            pairs = (
                [outline(key, f"a key of {place}"), outline(item, f"{place}[{key!r}]")]
                for key, item in each.items()
            )
            return ["dict", *pairs]
        if isinstance(each, list | tuple):
            items = (outline(item, f"{place}[{at}]") for at, item in enumerate(each))
            return ["list" if isinstance(each, list) else "tuple", *items]
        if isinstance(each, str | int | float | None):
            return each
        raise DackelError(
            f"{place} is a {type(each).__name__}, which cannot be stored; "
            "expected dicts and lists of tensors, arrays and numbers"
        )

    text = json.dumps(outline(value, "state"))
    return arrays | {_OUTLINE: np.frombuffer(text.encode(), np.uint8)}


def unflattened(arrays: Mapping[str, Array]) -> Any:
    """What `flattened` was given, with its tensors on the CPU."""

    def built(outline: Any) -> Any:
        match outline:
            case ["tensor", name, dtype, shape]:
                tensor = torch.empty(shape, dtype=getattr(torch, dtype))
                tensor.view(-1).view(torch.uint8).numpy()[:] = arrays[name]
                return tensor
            case ["array", name, dtype, shape]:
                return np.frombuffer(arrays[name], dtype).reshape(shape).copy()
            case ["scalar", name, dtype, _]:
                return np.frombuffer(arrays[name], dtype)[0]
            case ["dict", *pairs]:
                return {built(key): built(item) for key, item in pairs}
            case ["list", *items]:
                return [*map(built, items)]
            case ["tuple", *items]:
                return (*map(built, items),)
        return outline

    return built(json.loads(arrays[_OUTLINE].tobytes()))
