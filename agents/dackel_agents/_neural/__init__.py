"""Networks, their checkpoints and the agents that play them. Only `modules` needs torch."""

from .agent import NeuralAgent, agent_of, for_play, neural_agent
from .architecture import Architecture
from .checkpoint import (
    CHECKPOINT_NAME,
    SHIPPED,
    Checkpoint,
    mixed,
    read_checkpoint,
    save_checkpoint,
)
from .compiled import (
    POOLING,
    TILE,
    Activations,
    Layers,
    Weights,
    activations_for,
    find_playable,
    layers_of,
    packed,
    run_animals,
)
from .derived import OF_ANIMALS, PER_ANIMAL
from .inputs import Encoder
from .policy import Forward, HiddenStates, probs_of, sample, weigh
from .spec import INPUTS, KINDS, NetworkSpec
from .tensors import read_tensors, save_tensors

__all__ = [
    "CHECKPOINT_NAME",
    "INPUTS",
    "KINDS",
    "OF_ANIMALS",
    "PER_ANIMAL",
    "POOLING",
    "SHIPPED",
    "TILE",
    "Activations",
    "Architecture",
    "Checkpoint",
    "Encoder",
    "Forward",
    "HiddenStates",
    "Layers",
    "NetworkSpec",
    "NeuralAgent",
    "Weights",
    "activations_for",
    "agent_of",
    "find_playable",
    "for_play",
    "layers_of",
    "mixed",
    "neural_agent",
    "packed",
    "probs_of",
    "read_checkpoint",
    "read_tensors",
    "run_animals",
    "sample",
    "save_checkpoint",
    "save_tensors",
    "weigh",
]
