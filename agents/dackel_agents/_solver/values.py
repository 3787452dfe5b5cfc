"""Computes the exact value of each move when both seats continue with given policies."""

import numpy as np

from dackel_env._base.arrays import Array

from .chance import Tallies, rolls_of
from .sequence_form import SequenceForm
from .side import Side
from .tree_passes import regret


def win_shares_of(game: SequenceForm, policies: list[Array]) -> list[Array]:
    """Return each role's win shares as moves × recalls, with NaN where the other never leads."""
    _, probs = rolls_of(game.options, Tallies(game.options.animals, game.options.dice))
    policies = [policy.astype(np.float64) for policy in policies]
    shares = []
    for side, other in zip(game.sides, game.sides[::-1], strict=True):
        reach, policy = other.reach(other.plan(policies[other.role])), policies[side.role]
        earned = _onward(side, game.stakes(side.role, reach), policy)
        weight = _onward(side, probs * reach, policy)
        rewards = np.divide(earned, weight, out=np.full_like(earned, np.nan), where=weight > 0)
        shares.append((rewards + 1) / 2)
    return shares


def _onward(side: Side, stakes: Array, policy: Array) -> Array:
    """Return what each move earns if the seat follows `policy` for the rest of the round."""
    values = side.values(stakes)
    regret(side.links, values, policy, side.table(), np.ones(2))
    return values
