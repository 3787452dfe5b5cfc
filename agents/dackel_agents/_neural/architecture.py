"""A network's structure and inputs, without its weights."""

from dataclasses import dataclass
from typing import Any

from dackel_env import DackelError

from .._code.hooks import Hook
from .compiled import COMPILED, Weights, shapes_of
from .inputs import Encoder
from .policy import Forward
from .spec import NetworkSpec


@dataclass(frozen=True)
class Architecture:
    spec: NetworkSpec
    encoder: Encoder
    own_class: Hook | None = None

    @property
    def name(self) -> str:
        return f"the network {self.own_class or self.spec.kind}"

    @property
    def own_code(self) -> dict[str, Hook]:
        """The user's code in this network, under the config's keys `kind` and `inputs`."""
        sources = {"kind": self.own_class, "inputs": self.encoder.source}
        return {key: source for key, source in sources.items() if isinstance(source, Hook)}

    @property
    def is_compiled(self) -> bool:
        return self.spec.kind in COMPILED

    def compiled(self, weights: Weights, dtype: Any) -> Forward:
        """Return the forward pass without torch, after checking the weights' shapes."""
        expected = shapes_of(self.spec, self.encoder.size)
        found = {name: each.shape for name, each in weights.items()}
        if found != expected:
            name = min(name for name, _ in found.items() ^ expected.items())
            shapes = f"{name} has the shape {found.get(name)}, and not {expected.get(name)}"
            raise DackelError(f"the weights do not fit {self.name}: {shapes}")
        return COMPILED[self.spec.kind](self.spec, weights, dtype)
