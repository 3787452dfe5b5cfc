"""Refuses a run that cannot fit in memory, before it fills it."""

from dackel_agents._workers.machine import memory_bytes
from dackel_env import DackelError
from dackel_env._base.terms import ANIMALS, MAX_SEATS

from .._config.training import TrainConfig

# Torch and the compiled code; and beside its inputs, what is kept of a decision and of a game.
_BASE, _PER_DECISION, _PER_GAME = 2**30, 320, 4096
# Copies of a layer's units that an update keeps, with their gradients.
_KEPT = 8
# Copies of each seat's open decision and of its network's state.
_PER_SEAT = 3
_FLOAT = 4


def require_room(config: TrainConfig, inputs: int, state_bytes: int = 0) -> None:
    ppo, spec = config.ppo, config.network
    decisions, decision = ppo.games * ppo.rollout, _FLOAT * inputs + _PER_DECISION
    units = spec.width + ANIMALS * spec.animal_width * (spec.kind == "animals")
    needs = {
        "ppo.games or ppo.rollout": decisions * decision,
        "ppo.games": ppo.games * (_PER_GAME + _PER_SEAT * MAX_SEATS * (decision + state_bytes)),
        "ppo.minibatch": min(ppo.minibatch, decisions) * _FLOAT * (inputs + _KEPT * units),
    }
    if (total := _BASE + sum(needs.values())) > (room := memory_bytes()):
        raise DackelError(
            f"this run needs about {total / 1e9:.1f} GB of memory, and there are "
            f"{room / 1e9:.1f} GB; lower {max(needs, key=needs.__getitem__)}"
        )
