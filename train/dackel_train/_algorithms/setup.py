"""`Setup`, which gives a learner its game, its networks, and agents that play those."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents import Agent
from dackel_agents._code.blame import described
from dackel_agents._core.mixture import Mixture
from dackel_agents._neural.agent import NeuralAgent
from dackel_agents._neural.checkpoint import Checkpoint
from dackel_agents._neural.modules import Network, load_arrays
from dackel_agents._neural.policy import Forward
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._shared import as_rows, checked_rows

from .._config.training import TrainConfig
from .live import LiveCompiled, LiveForward

# A policy is one network, or a mixture that maps each of its networks to a weight.
Policy = nn.Module | Mapping[nn.Module, float]


class Setup:
    """What a run passes to a learner's class as its first argument.

    Attributes:
        options: The game's options.
        seed: The config's seed.
        steps: How many decisions the run learns from.

    Example:
        ```python
        class Mine:
            def __init__(self, setup: Setup, rate: float = 0.01):
                self.policy = setup.new_network()
        ```
    """

    def __init__(self, config: TrainConfig, checked: Network, initial: Checkpoint | None) -> None:
        self.options, self.seed, self.steps = config.env, config.seed, config.steps
        self._checked, self._architecture, self._initial = checked, checked.architecture, initial

    def new_network(self) -> nn.Module:
        """Build the module that the config's `network` describes, with the weights of any `init`.

        It is called as `logits, context, state = network(inputs, state)`. The logits are rows × 23,
        the context is rows × any width, and the state is None unless the network has a memory.
        """
        module = Network(self._architecture, self._checked.device).module
        if self._initial:
            load_arrays(module, self._initial.weights, self._architecture.name)
        return module

    def inputs(self, observations: Array) -> Tensor:
        """Encode int8 observations, rows × 330, as the network's float32 inputs, rows × inputs.

        Example:
            ```python
            logits, _, _ = network(setup.inputs(batch.current.observation), None)
            ```
        """
        rows, encoder = checked_rows(as_rows(observations)), self._architecture.encoder
        inputs = np.empty((len(rows), encoder.size), np.float32)
        encoder.encode(rows, self.options, inputs)
        return torch.from_numpy(inputs).to(self._checked.device)

    def agent(self, network: Policy, greedy: bool = False) -> Agent:
        """Return an agent that plays whatever weights the module has at the time of each move.

        Args:
            network: A module, or a mapping from modules to their weights in a mixture.
            greedy: Whether it takes the likeliest action, and does not sample one.

        Example:
            ```python
            chunks = dackel_agents.transitions(batch, [setup.agent(network)] * 2)
            ```
        """
        members = networks_in(network, "the network for setup.agent")
        unstored = Checkpoint(self._architecture, {}, self.options, {})
        agents = [
            NeuralAgent(unstored, "the learner", greedy, self._live(each)) for each in members
        ]
        return Mixture(agents, [*members.values()]) if len(agents) > 1 else agents[0]

    def _live(self, module: nn.Module) -> Forward:
        if self._architecture.is_compiled:
            return LiveCompiled(self._architecture, module)
        return LiveForward(self._checked, module)


def networks_in(policy: object, who: str) -> dict[nn.Module, float]:
    """Return a policy's networks with shares that add up to 1. Errors call the policy `who`."""
    if isinstance(policy, nn.Module):
        return {policy: 1.0}
    if not isinstance(policy, Mapping) or not all(isinstance(each, nn.Module) for each in policy):
        raise DackelError(
            f"{who} is {described(policy)}; expected a module from setup.new_network(), "
            "or a dict from such modules to their weights"
        )
    weights = np.array([as_number(each) for each in policy.values()], float)
    if not ((weights >= 0).all() and 0 < weights.sum() < math.inf):
        raise DackelError(f"{who} has the weights {weights}; expected none below 0, and one above")
    shares = (weights / weights.sum()).tolist()
    return {each: share for each, share in zip(policy, shares, strict=True) if share}


def as_number(value: object) -> float | None:
    """Return a number, or a tensor or array of one element, as a float. Otherwise return None."""
    if isinstance(value, Tensor | np.ndarray) and math.prod(value.shape) == 1:
        value = value.item()
    return float(value) if isinstance(value, Real) else None
