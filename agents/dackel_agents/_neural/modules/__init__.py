"""The networks as torch modules: the built-in kinds, and checks for a user's own."""

from .feedforward import AnimalNetwork, layer
from .forward import InEqualBatches, TorchForward
from .network import Network, network_with
from .state import arrays_of, load_arrays

__all__ = [
    "AnimalNetwork",
    "InEqualBatches",
    "Network",
    "TorchForward",
    "arrays_of",
    "layer",
    "load_arrays",
    "network_with",
]
