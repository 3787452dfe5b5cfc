"""Stores nested data, such as a `state_dict`, as named arrays, and rebuilds it without pickle."""

import json
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from dackel_env import DackelError
from dackel_env._base.arrays import Array

# The array of this name holds JSON text: the nesting, and every value that is not an array.
_OUTLINE = "outline"
_JSON_TYPES = (str, int, float, bool, type(None))
_TENSOR_TYPES = (torch.Tensor, torch.nn.Parameter)
# A `defaultdict` can be stored if its default is one of these, since they have a name to store.
_DEFAULT_TYPES = (int, float, bool, str, list, tuple, dict)


def flattened(value: object) -> dict[str, Array]:
    """Copy nested dicts, lists and tuples of tensors, arrays, numbers and texts into flat arrays.

    Subclasses such as `Counter` and named tuples keep their class and their attributes. A value
    that `unflattened` could not give back as it was raises a `DackelError`.
    """
    arrays: dict[str, Array] = {}

    def store(array: Array) -> str:
        """Keep the raw bytes, since safetensors lacks some dtypes. Returns the array's name."""
        name = str(len(arrays))
        arrays[name] = np.frombuffer(array.tobytes(), np.uint8)
        return name

    def outline(each: Any, place: str) -> Any:
        if type(each) in _JSON_TYPES:
            return each
        if type(each) in _TENSOR_TYPES and each.layout == torch.strided:
            flat = torch.empty(each.shape, dtype=each.dtype).copy_(each.detach()).view(-1)
            dtype = str(each.dtype).removeprefix("torch.")
            tensor = ["tensor", store(flat.view(torch.uint8).numpy()), dtype, each.shape]
            if isinstance(each, torch.nn.Parameter):
                return ["parameter", tensor, each.requires_grad]
            return ["requires_grad", tensor] if each.requires_grad and each.is_leaf else tensor
        is_numpy = type(each) is np.ndarray or isinstance(each, np.generic)
        if is_numpy and each.dtype.kind in "biufc":
            kind = "array" if isinstance(each, np.ndarray) else "scalar"
            return [kind, store(np.asarray(each)), each.dtype.str, each.shape]
        if type(each) is dict:
            pairs = (
                [outline(key, f"a key of {place}"), outline(item, f"{place}[{key!r}]")]
                for key, item in each.items()
            )
            return ["dict", *pairs]
        if type(each) in (list, tuple):
            items = (outline(item, f"{place}[{at}]") for at, item in enumerate(each))
            return [type(each).__name__, *items]
        if isinstance(each, type) and each in _DEFAULT_TYPES:
            return ["type", each.__name__]
        for base in (dict, list, tuple):
            if isinstance(each, base) and (attributes := _attributes_of(each)) is not None:
                name = type(each).__module__, type(each).__qualname__
                named = {key: outline(item, f"{place}.{key}") for key, item in attributes.items()}
                return ["subclass", *name, outline(base(each), place), named]
        raise DackelError(
            f"{place} is a {type(each).__name__}, which cannot be stored; "
            "expected dicts and lists of tensors, arrays and numbers"
        )

    text = json.dumps(outline(value, "state"))
    return arrays | {_OUTLINE: np.frombuffer(text.encode(), np.uint8)}


def unflattened(arrays: Mapping[str, Array]) -> Any:
    """Rebuild the value that `flattened` was given, with its tensors on the CPU."""

    def build(outline: Any) -> Any:
        match outline:
            case ["tensor", name, dtype, shape]:
                tensor = torch.empty(shape, dtype=getattr(torch, dtype))
                tensor.view(-1).view(torch.uint8).numpy()[:] = arrays[name]
                return tensor
            case ["requires_grad", tensor]:
                return build(tensor).requires_grad_()
            case ["parameter", tensor, requires_grad]:
                return torch.nn.Parameter(build(tensor), requires_grad)
            case ["array", name, dtype, shape]:
                return np.frombuffer(arrays[name], dtype).reshape(shape).copy()
            case ["scalar", name, dtype, _]:
                return np.frombuffer(arrays[name], dtype)[0]
            case ["dict", *pairs]:
                return {build(key): build(item) for key, item in pairs}
            case ["list", *items]:
                return list(map(build, items))
            case ["tuple", *items]:
                return tuple(map(build, items))
            case ["type", name]:
                return {each.__name__: each for each in _DEFAULT_TYPES}[name]
            case ["subclass", module, name, content, attributes]:
                content = build(content)
                subclass = _loaded_subclass(type(content), module, name)
                return _instance(subclass, content, {k: build(x) for k, x in attributes.items()})
        return outline

    return build(json.loads(arrays[_OUTLINE].tobytes()))


def _attributes_of(container: Any) -> dict[str, Any] | None:
    """Return what a subclass holds beside its items, or None if that cannot be stored."""
    attributes = getattr(container, "__dict__", {})
    has_slots = any(getattr(each, "__slots__", ()) for each in type(container).mro())
    if has_slots or attributes is container:
        return None
    if isinstance(container, defaultdict):
        return attributes | {"default_factory": container.default_factory}
    return dict(attributes)


def _loaded_subclass(base: type, module: str, name: str) -> type:
    """Find a class among those that exist already, because reading a file must import nothing.

    The package of a user's file is named after its folder and content, so it may have changed.
    Then only the module's last name has to match. Among equal matches, the newest class is taken.
    """
    file = module.rpartition(".")[2]
    matches = [
        each
        for each in _subclasses_of(base)
        if each.__qualname__ == name and each.__module__.rpartition(".")[2] == file
    ]
    if not matches:
        raise DackelError(f"the stored state holds a {name}; import {file} before it is loaded")
    exact = [each for each in matches if each.__module__ == module]
    return (exact or matches)[-1]


def _subclasses_of(base: type) -> Iterator[type]:
    direct: list[type] = type.__subclasses__(base)
    for each in direct:
        yield each
        yield from _subclasses_of(each)


def _instance(subclass: Any, content: Any, attributes: dict[str, Any]) -> Any:
    """Make an instance without calling its constructor, whose arguments are not known."""
    if isinstance(content, tuple):
        try:
            instance = tuple.__new__(subclass, content)
        except TypeError:  # A class that is written in C, such as torch.Size, must make its own.
            instance = subclass(content)
    elif isinstance(content, list):
        instance = list.__new__(subclass)
        list.extend(instance, content)
    else:
        instance = dict.__new__(subclass)
        base = OrderedDict if isinstance(instance, OrderedDict) else dict
        for key, item in content.items():
            base.__setitem__(instance, key, item)
    for name, value in attributes.items():
        object.__setattr__(instance, name, value)
    return instance
