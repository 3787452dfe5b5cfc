"""Builds the learner that a config names."""

from collections.abc import Callable
from typing import Any

from dackel_agents._code.hooks import Hook
from dackel_agents._code.watch import watched

from .._config.sources import Sources
from .._config.streams import BUILDING, stream_seed
from .._config.training import TrainConfig
from .any_learner import AnyLearner
from .contract import Algorithm
from .nfsp import Nfsp
from .psro import Psro
from .rnad import Rnad
from .torch_state import seeded

# These shipped learners are written on the same public contract as a user's own.
_SHIPPED: dict[str, Callable[..., Any]] = {"nfsp": Nfsp, "psro": Psro, "rnad": Rnad}


def new_algorithm(config: TrainConfig, sources: Sources) -> Algorithm:
    """Build the config's learner. The two PPOs are imported only here, since that is slow."""
    for key, hook in sources.hooks.items():
        import_hook(hook, key)
    with seeded(stream_seed(config.seed, BUILDING)):
        if config.algorithm.kind == "sb3":
            from .sb3.learner import Sb3Learner

            return Sb3Learner(config, sources)
        if config.algorithm.kind == "ppo":
            from .ppo.learner import Learner

            return Learner(config, sources)
        return AnyLearner(_class_of(config, sources), config, sources)


def _class_of(config: TrainConfig, sources: Sources) -> Callable[..., Any]:
    kind = config.algorithm.kind
    return _SHIPPED[kind] if kind in _SHIPPED else sources.hooks["algorithm.kind"].load()


def import_hook(hook: Hook, key: str) -> None:
    """Import a user's code under a fixed seed, because all runs of a process share that import."""
    with watched(f"the import of {key} {hook}", building=True), seeded(stream_seed(0, BUILDING)):
        hook.load()
