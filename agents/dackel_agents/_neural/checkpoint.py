"""Reads and writes checkpoints: a network's weights, its own code, and how it was trained."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.formats import Content, Format
from dackel_env._base.settings import read_as

from .._code.hooks import Hook
from .architecture import Architecture
from .compiled import Weights
from .derived import DERIVED
from .inputs import Encoder
from .spec import INPUTS, KINDS, NetworkSpec
from .tensors import read_tensors, save_tensors

CHECKPOINT_NAME = "checkpoint.safetensors"
SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("weights/*.safetensors"))}
_SHARES = "mixture/shares"


def _without_own_code(header: Content) -> Content:
    """Upgrade version 1, which always had the derived inputs and no code of a user's."""
    return header | {"input_size": DERIVED, "standard": None, "code": {}}


# Version 3 only allows more kinds of tensors, so the upgrade to it is a plain copy by `dict`.
_FORMAT = Format("checkpoint", "checkpoint", (_without_own_code, dict))


class Checkpoint(NamedTuple):
    architecture: Architecture
    weights: Weights
    options: Options
    training: dict[str, Any]

    def members(self) -> list[tuple["Checkpoint", float]]:
        """Return each network of a mixture with its share, or else this one with the share 1."""
        if _SHARES not in self.weights:
            return [(self, 1.0)]
        parts: dict[str, dict[str, Array]] = defaultdict(dict)
        for key, array in self.weights.items():
            place, _, name = key.partition("/")
            parts[place][name] = array
        shares = enumerate(self.weights[_SHARES].ravel().tolist())
        return [(self._replace(weights=parts[str(at)]), share) for at, share in shares]


def mixed(members: Sequence[tuple[Weights, float]]) -> Weights:
    """Pack several networks' weights and their shares into the weights of one checkpoint."""
    if len(members) == 1:
        return members[0][0]
    weights = {f"{at}/{k}": x for at, (each, _) in enumerate(members) for k, x in each.items()}
    return weights | {_SHARES: np.array([share for _, share in members])}


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    architecture, standard = checkpoint.architecture, checkpoint.architecture.encoder.standard
    names = {key: str(hook) for key, hook in architecture.own_code.items()}
    header = {
        "network": architecture.spec.model_dump(mode="json") | names,
        "input_size": architecture.encoder.size,
        "standard": None if standard is None else standard.tolist(),
        "code": {key: hook.to_json() for key, hook in architecture.own_code.items()},
        "options": checkpoint.options.model_dump(mode="json"),
        "training": checkpoint.training,
    }
    save_tensors(path, _FORMAT, header, checkpoint.weights)


def read_checkpoint(content: bytes, origin: str) -> Checkpoint:
    """Decode a checkpoint, without running any code in it. `origin` names it in errors."""
    header, weights = read_tensors(content, origin, _FORMAT)
    try:
        spec, code = read_as(NetworkSpec, header["network"]), header["code"]
        options = read_as(Options, header["options"])
        if spec.inputs in INPUTS:
            encoder = Encoder.of(spec.inputs, options)
        else:
            encoder = Encoder(Hook.from_json(code["inputs"]), int(header["input_size"]))
        if spec.standardize:
            standard = np.array(header["standard"], np.float32).reshape(2, encoder.size)
            encoder = replace(encoder, standard=standard)
        own_class = None if spec.kind in KINDS else Hook.from_json(code["kind"])
        training = dict(header.get("training", {}))
    except (KeyError, TypeError, ValueError) as error:
        raise DackelError(f"{origin} is damaged: {error}") from None
    # A user's own network may rightly hold infinities, such as an attention mask.
    if not own_class and not all(np.isfinite(each).all() for each in weights.values()):
        raise DackelError(f"{origin} is damaged: it holds weights that are not finite")
    return Checkpoint(Architecture(spec, encoder, own_class), weights, options, training)
