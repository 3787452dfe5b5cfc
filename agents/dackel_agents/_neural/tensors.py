"""Stores arrays and a JSON header in one safetensors file, with a checksum and no pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format

_KEY = "dackel"
# A safetensors file begins with the length of its JSON, in this many bytes.
_LENGTH = 8


def save_tensors(
    path: Path, form: Format, header: dict[str, Any], tensors: Mapping[str, Array]
) -> None:
    stored = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    header = json.loads(json.dumps(form.header | header))  # Hash it as it is read back.
    header["sha256"] = _digest(header, stored)
    write_file(path, safetensors.numpy.save(stored, {_KEY: json.dumps(header)}))


def read_tensors(
    content: bytes, origin: str, form: Format
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header, upgraded to the newest version of `form`, and the tensors."""
    try:
        tensors = safetensors.numpy.load(content)
        # safetensors reads metadata only from a path, and that file may have changed by now.
        index = json.loads(content[_LENGTH:][: int.from_bytes(content[:_LENGTH], "little")])
        header = json.loads((index.get("__metadata__") or {}).get(_KEY, "null"))
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, RecursionError) as error:
        raise DackelError(f"{origin} is damaged, or not a safetensors file: {error}") from None
    if form.check(header, origin).pop("sha256", None) != _digest(header, tensors):
        raise DackelError(f"{origin} is damaged: its content does not match its checksum")
    return form.read(header, origin), tensors


def _digest(header: dict[str, Any], tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} torch.{tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
