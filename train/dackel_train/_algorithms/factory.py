"""From a config to its learner."""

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

# The learners that keep the same contract as a user's own.
_SHIPPED: dict[str, Callable[..., Any]] = {"nfsp": Nfsp, "psro": Psro, "rnad": Rnad}


def new_algorithm(config: TrainConfig, sources: Sources) -> Algorithm:
    """The two PPOs load their kernels and libraries only when they are asked for."""
    for key, hook in sources.hooks.items():
        import_hook(hook, key)
    with seeded(stream_seed(config.seed, BUILDING)):
        if config.algorithm.kind == "sb3":
            from .sb3.learner import StockLearner

            return StockLearner(config, sources)
        if config.algorithm.kind == "ppo":
            from .ppo.learner import Learner

            return Learner(config, sources)
        return AnyLearner(_class_of(config, sources), config, sources)


def _class_of(config: TrainConfig, sources: Sources) -> Callable[..., Any]:
    kind = config.algorithm.kind
    return _SHIPPED[kind] if kind in _SHIPPED else sources.hooks["algorithm.kind"].load()


def import_hook(hook: Hook, key: str) -> None:
    """One import serves all runs of a process, so its chance depends on no run's seed."""
    with watched(f"the import of {key} {hook}", building=True), seeded(stream_seed(0, BUILDING)):
        hook.load()
