"""Copies all the numbers in a torch module to named NumPy arrays, and back."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dackel_env import DackelError
from dackel_env._base.arrays import Array

from ..nested import flattened, unflattened

# Values that are no plain tensors of the `state_dict` are stored under names with this prefix.
_FLAT = "flattened:"
_PLAIN_TYPES = (
    *(torch.float16, torch.float32, torch.float64, torch.bool, torch.uint8),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
)


def arrays_of(module: nn.Module) -> dict[str, Array]:
    """Copy the module's `state_dict`, and also the tensors and arrays that it leaves out."""
    arrays, unusual = {}, {}
    for name, each in module.state_dict().items():
        if isinstance(each, Tensor) and each.dtype in _PLAIN_TYPES:
            arrays[name] = each.cpu().numpy().copy()
        else:
            unusual[name] = each
    attributes = dict(_loose_attributes(module))
    if unusual or attributes:
        rest = flattened({"state_dict": unusual, "attributes": attributes})
        arrays |= {_FLAT + name: each for name, each in rest.items()}
    return arrays


def load_arrays(module: nn.Module, arrays: Mapping[str, Array], name: str) -> None:
    """Load what `arrays_of` returned into a module. `name` names the module in errors."""
    state = {k: torch.tensor(np.array(x)) for k, x in arrays.items() if not k.startswith(_FLAT)}
    packing = {k.removeprefix(_FLAT): x for k, x in arrays.items() if k not in state}
    rest = unflattened(packing) if packing else {"state_dict": {}, "attributes": {}}
    device = next((each.device for each in module.parameters()), torch.device("cpu"))
    try:
        module.load_state_dict(state | rest["state_dict"])
        for (owner, attribute), value in rest["attributes"].items():
            setattr(module.get_submodule(owner), attribute, _moved(value, device))
    except (RuntimeError, AttributeError) as error:
        cause = str(error).splitlines()[:2][-1].strip()
        raise DackelError(f"the weights do not fit {name}: {cause}") from None


def _loose_attributes(module: nn.Module) -> Iterator[tuple[tuple[str, str], Any]]:
    """Yield ((submodule, attribute), value) for tensors and arrays outside the `state_dict`."""
    tensors = (x for x in module.state_dict().values() if isinstance(x, Tensor))
    stored = {each.untyped_storage().data_ptr() for each in tensors if not each.is_sparse}

    def is_loose(value: object) -> bool:
        if isinstance(value, np.ndarray):
            return value.dtype.kind in "biufc"
        if type(value) is not Tensor or value.requires_grad or value.is_sparse:
            return False
        # A view of a stored tensor is skipped, since loading a copy would cut the link.
        return value.untyped_storage().data_ptr() not in stored

    for name, owner in module.named_modules():
        for attribute, value in (vars(owner) | dict(owner.named_buffers(recurse=False))).items():
            parts = [x for x in _leaves(value) if not isinstance(x, str | int | float | None)]
            if parts and all(map(is_loose, parts)) and attribute != "_buffers":
                yield (name, attribute), value


def _leaves(value: Any) -> Iterator[object]:
    if type(value) in (list, tuple, dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    else:
        yield value


def _moved(value: Any, device: torch.device) -> Any:
    if isinstance(value, dict):
        return {key: _moved(each, device) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_moved(each, device) for each in value)
    return value.to(device) if isinstance(value, Tensor) else value
