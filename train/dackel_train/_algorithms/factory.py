"""From a config to its learner."""

from .._config.sources import Sources
from .._config.training import TrainConfig
from .contract import Algorithm


def new_algorithm(config: TrainConfig, sources: Sources) -> Algorithm:
    """Each loads its libraries only when it is asked for."""
    if config.algorithm == "sb3":
        from .sb3.learner import StockLearner

        return StockLearner(config, sources)
    from .ppo.learner import Learner

    return Learner(config, sources)
