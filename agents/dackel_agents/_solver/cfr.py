"""Discounted CFR (Brown and Sandholm, 2019), with alternating updates."""

from collections.abc import Callable

import numpy as np

from dackel_env._base.arrays import Array

from .sequence_form import SequenceForm
from .tree_passes import in_proportion, regret

# The paper's exponents set how fast positive regrets, negative regrets and old policies fade.
ALPHA, BETA, GAMMA = 1.5, 0.0, 2.0
_CHECK_EVERY = 10


def solve(
    game: SequenceForm, tolerance: float, report: Callable[[int, float], None]
) -> list[Array]:
    """Return a policy for each role, such that their exploitability is at most `tolerance`.

    `report` is called now and then, with the iterations done and the exploitability.
    """
    policies, regrets, plans = ([side.table() for side in game.sides] for _ in range(3))
    for side, policy, weights in zip(game.sides, policies, regrets, strict=True):
        in_proportion(side.links, weights, policy)
    reach = game.sides[-1].reach(game.sides[-1].plan(policies[-1]))
    iteration, total_weight, exploitability = 0, 0.0, np.inf
    while exploitability > tolerance:
        iteration += 1
        keep = np.array([iteration**power / (iteration**power + 1) for power in (BETA, ALPHA)])
        total_weight += iteration**GAMMA
        for role, side in enumerate(game.sides):
            values = side.values(game.stakes(role, reach))
            regret(side.links, values, policies[role], regrets[role], keep)
            in_proportion(side.links, regrets[role], policies[role])
            plan = side.plan(policies[role])
            reach = side.reach(plan)
            plans[role] += np.multiply(plan, iteration**GAMMA, out=plan)
        if iteration % _CHECK_EVERY == 0:
            means = [side.reach(plans[side.role]) / total_weight for side in game.sides]
            exploitability = game.exploitability(means)
            report(iteration, exploitability)
    for side, plan, policy in zip(game.sides, plans, policies, strict=True):
        in_proportion(side.links, plan, policy)
    return policies
