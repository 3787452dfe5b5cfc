"""Refuses a PPO run that would not fit in the machine's memory, before it allocates any."""

from dackel_env import DackelError
from dackel_env._base.machine import memory_bytes
from dackel_env._base.terms import ANIMALS, MAX_SEATS
from dackel_env._shared import STATE

from .._config.training import TrainConfig

# Torch and the compiled code take about this many bytes in any run.
_BASE = 2**30
# A decision takes this many bytes beside the network's inputs, and a running game this many.
_PER_DECISION, _PER_GAME = 320, 4096
# An update keeps about this many copies of a layer's activations, counting their gradients.
_ACTIVATION_COPIES = 8
# A rollout keeps this many copies of each seat's latest decision and recurrent state.
_SEAT_COPIES = 3
_FLOAT = 4


def table_bytes(config: TrainConfig) -> int:
    """Return the size of the true table as a rollout keeps it. Only a user's loss can read it."""
    return STATE.itemsize if config.ppo.extra_loss else 0


def require_enough_memory(config: TrainConfig, inputs: int, state_bytes: int = 0) -> None:
    """Estimate the need from the network's number of inputs, and the size of one seat's state."""
    ppo, spec = config.ppo, config.network
    decisions = ppo.games * ppo.rollout
    decision = _FLOAT * inputs + table_bytes(config) + _PER_DECISION
    units = spec.width
    if spec.kind == "animals":
        units += ANIMALS * spec.animal_width
    seat = _SEAT_COPIES * (decision + state_bytes)
    needs = {
        "ppo.games or ppo.rollout": decisions * decision,
        "ppo.games": ppo.games * (_PER_GAME + MAX_SEATS * seat),
        "ppo.minibatch": min(ppo.minibatch, decisions)
        * _FLOAT
        * (inputs + _ACTIVATION_COPIES * units),
    }
    if (total := _BASE + sum(needs.values())) > (available := memory_bytes()):
        raise DackelError(
            f"this run needs about {total / 1e9:.1f} GB of memory, and there are "
            f"{available / 1e9:.1f} GB; lower {max(needs, key=needs.__getitem__)}"
        )
