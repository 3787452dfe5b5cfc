"""Divides PPO's parallel games among the pairings of options and opponent that it trains on."""

import numpy as np

from dackel_env import Options

from .._config.mix import Opponent
from .._config.training import TrainConfig


def games_by_pairing(config: TrainConfig) -> dict[tuple[Options, Opponent], int]:
    """Split `ppo.games` among the pairings by their weights, with at least one game for each."""
    pairings = config.pairings()
    weights = np.array(list(pairings.values()))
    edges = np.round(np.cumsum(weights) / weights.sum() * (config.ppo.games - len(weights)))
    return dict(zip(pairings, (np.diff(edges, prepend=0).astype(int) + 1).tolist(), strict=True))
