"""The benchmark's protocols, each of which fixes the tasks, the budget, the tuning and the seeds.

Results name their protocol, so none may change. Add a new one beside them instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dackel_env import DackelError
from dackel_env._base.errors import brief, suggest
from dackel_env._base.settings import lower_case

from ..._config.reader import Draft, shipped_configs
from ..._config.training import TrainConfig

# This task is the printed game at two seats in glimpse mode. The others are named by their presets.
PRINTED = "printed"


class Marks(NamedTuple):
    """The win shares that get the scores 0 and 1."""

    without_memory: float
    with_memory: float


# benchmarks/memory_marks.py computes those of the small tasks exactly, and measures the others.
MARKS = {
    "memory-easy": Marks(0.18083, 0.62481),
    "memory-medium": Marks(0.18135, 0.62476),
    "memory-hard": Marks(0.18080, 0.62482),
    PRINTED: Marks(0.440, 0.792),
}


@dataclass(frozen=True)
class Protocol:
    name: str
    base: str
    """The shipped training config that all runs start from."""
    tasks: Mapping[str, Mapping[str, Any]]
    """For each task, the values of the `key.path`s in which it differs from `base`."""
    rates: tuple[float, ...]
    """The first learning rates that each network may choose from, for each task."""
    seeds: tuple[int, ...]
    """The seeds that are scored."""
    tuning_seed: int | None
    """The seed that chooses the rate. Without one, the scored seeds do."""

    def draft(self) -> Draft:
        # A file of the user's with the same name must not take the shipped config's place.
        return Draft.read(shipped_configs()[self.base])

    def config(self, task: str) -> TrainConfig:
        draft = self.draft()
        for key, value in self.tasks[task].items():
            draft.put(key, value, f"the protocol {self.name}")
        return draft.check(TrainConfig)


_SMALL = {task: {"env.preset": task} for task in MARKS if task != PRINTED}
_PRINTED_GAME = {
    "env.preset": None,
    "env.num_players": 2,
    "env.glimpse": True,
    "env.reward": "shaped",
    "steps": 6_000_000,
    "ppo.rollout": 64,
    "ppo.entropy": [0.03, 0.003],
    "ppo.dice_loss": 3,
    "evaluation.games": 2500,
}

FIRST = Protocol("memory-1", "memory-base", _SMALL, (4e-3, 1e-2), (0, 1, 2), tuning_seed=None)
FULL = Protocol(
    "memory-2",
    "memory-2-base",
    _SMALL | {PRINTED: _PRINTED_GAME},
    rates=(4e-3, 8e-3),
    seeds=(1, 2, 3, 4, 5, 6),
    tuning_seed=0,
)
_QUICK_STEPS = dict.fromkeys(_SMALL, 400_000) | {PRINTED: 1_500_000}
QUICK = replace(
    FULL,
    name="memory-2-quick",
    tasks={
        task: {**keys, "steps": _QUICK_STEPS[task], "evaluation.times": 4}
        for task, keys in FULL.tasks.items()
    },
    rates=(8e-3,),
    seeds=(1, 2, 3),
    tuning_seed=None,
)
PROTOCOLS = {protocol.name: protocol for protocol in (FULL, QUICK, FIRST)}


def protocol_named(name: object) -> Protocol:
    key = lower_case(name)
    if not isinstance(key, str) or key not in PROTOCOLS:
        raise DackelError(f"{brief(name)} is no protocol; {suggest(name, PROTOCOLS)}")
    return PROTOCOLS[key]
