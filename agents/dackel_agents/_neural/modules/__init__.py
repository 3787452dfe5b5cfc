"""Networks as torch modules: the shipped ones, and the contract that a researcher's own keeps."""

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
