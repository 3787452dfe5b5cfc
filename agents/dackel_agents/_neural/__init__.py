"""Networks, their checkpoints and the agents that play them."""

from typing import TYPE_CHECKING

from dackel_env import DackelError
from dackel_env._base.errors import brief

if TYPE_CHECKING:
    from .agent import NeuralAgent


def neural_agent(
    content: bytes, origin: str, *, greedy: bool = False, trust: bool = False
) -> "NeuralAgent":
    """The agent of a checkpoint's bytes. Messages call the checkpoint `origin`."""
    from .agent import NeuralAgent
    from .checkpoint import read_checkpoint

    for name, value in (("greedy", greedy), ("trust", trust)):
        if not isinstance(value, bool):
            raise DackelError(f"{name} must be true or false, not {brief(value)}")
    checkpoint = read_checkpoint(content, origin)
    return NeuralAgent(checkpoint.network, greedy, checkpoint.options)
