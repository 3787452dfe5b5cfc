"""How a run shares its games among its options and opponents."""

import numpy as np

from dackel_env import Options

from .._config.mix import Opponent
from .._config.training import TrainConfig


def games_by_pairing(config: TrainConfig) -> dict[tuple[Options, Opponent], int]:
    """Whole shares by weight that add up to `ppo.games`, each at least 1."""
    pairings = config.pairings()
    weights = np.array(list(pairings.values()))
    edges = np.round(np.cumsum(weights) / weights.sum() * (config.ppo.games - len(weights)))
    return dict(zip(pairings, (np.diff(edges, prepend=0).astype(int) + 1).tolist(), strict=True))
