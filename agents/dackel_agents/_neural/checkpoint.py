"""Tensors with a header, in one safetensors file. Nothing is ever unpickled."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from dackel_env import DackelError, Options
from dackel_env._base.files import write_file
from dackel_env._base.formats import Format
from dackel_env._base.settings import read_as

from .networks import Network, build_network
from .spec import NetworkSpec

_KEY, _CHECKPOINT = "dackel", "checkpoint"


class Checkpoint(NamedTuple):
    network: Network
    options: Options
    training: dict[str, Any]


def save_tensors(
    path: Path, kind: str, header: dict[str, Any], tensors: Mapping[str, Tensor]
) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    header = Format(kind, kind).header | header
    header["sha256"] = _digest(header, stored)
    write_file(path, safetensors.torch.save(stored, {_KEY: json.dumps(header)}))


def load_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    return read_tensors(path.read_bytes(), str(path), kind)


def read_tensors(content: bytes, path: str, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        tensors = safetensors.torch.load(content)
        length = int.from_bytes(content[:8], "little")
        metadata = json.loads(content[8 : 8 + length]).get("__metadata__") or {}
        header = Format(kind, kind).read(json.loads(metadata.get(_KEY, "null")), path)
    except DackelError:
        raise
    except (safetensors.SafetensorError, OSError, ValueError, RuntimeError) as error:
        raise DackelError(f"{path} is damaged, or not a safetensors file: {error}") from None
    if header.pop("sha256", None) != _digest(header, tensors):
        raise DackelError(f"{path} is damaged: its content does not match its checksum")
    return header, tensors


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    header = {
        "network": checkpoint.network.spec.model_dump(mode="json"),
        "options": checkpoint.options.model_dump(mode="json"),
        "training": checkpoint.training,
    }
    save_tensors(path, _CHECKPOINT, header, checkpoint.network.state_dict())


def load_checkpoint(path: Path) -> Checkpoint:
    return read_checkpoint(path.read_bytes(), str(path))


def read_checkpoint(content: bytes, path: str) -> Checkpoint:
    header, tensors = read_tensors(content, path, _CHECKPOINT)
    try:
        spec, options = (
            read_as(NetworkSpec, header.get("network")),
            read_as(Options, header.get("options")),
        )
        with torch.random.fork_rng(devices=[]):  # The caller's randomness is left alone.
            network = build_network(spec)
        network.load_state_dict(tensors)
    except (DackelError, RuntimeError) as error:
        raise DackelError(f"{path} is damaged: {error}") from None
    if not all(weights.isfinite().all() for weights in network.parameters()):
        raise DackelError(f"{path} is damaged: it holds weights that are not finite")
    return Checkpoint(network, options, header.get("training", {}))


def _digest(header: dict[str, Any], tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(
            tensor.flatten().view(torch.uint8).numpy().tobytes() if tensor.numel() else b""
        )
    return digest.hexdigest()
