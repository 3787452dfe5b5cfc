"""Holds a two-seat game of one round in sequence form, with every state listed."""

import functools

import numpy as np

from dackel_env import Batch, Options
from dackel_env._base.arrays import Array
from dackel_env._shared import rates_by_seat

from .chance import Tallies, private_states, rolls_of
from .limits import require_exact
from .public_tree import ROLES, STARTER, public_tree, starters_rewards
from .side import Side


class SequenceForm:
    """The game in which seat `start` begins. Its methods take strategies as `Side.reach` arrays."""

    def __init__(self, options: Options, start: int) -> None:
        self.options, self.seats = options, (start, 1 - start)
        tallies = Tallies(options.animals, options.dice)
        rolls, probs = rolls_of(options, tallies)
        nodes, leaves = public_tree(options)
        self._rewards = starters_rewards(options, leaves, rolls) * probs
        engine = Batch(1, options)
        engine.reset(0, deal={"start": start})
        self.sides = []
        self.highest_state_prob = 0.0  # No information state is likelier than this.
        for role, seat in zip(ROLES, self.seats, strict=True):
            private = private_states(options, rates_by_seat(options)[seat], tallies, rolls)
            self.sides.append(Side(role, nodes, len(leaves), private, engine.observe(seat)[0]))
            self.highest_state_prob = max(
                self.highest_state_prob, float((private.likelihood @ probs).max())
            )
        self.information_states = sum(int(side.possible.sum()) for side in self.sides)

    def stakes(self, role: int, others_reach: Array) -> Array:
        """Return a role's reward by leaf and roll, weighted by the roll and the other's reach."""
        stakes: Array = self._rewards * others_reach
        return stakes if role == STARTER else np.negative(stakes, out=stakes)

    def earned(self, role: int, own_reach: Array, others_reach: Array) -> float:
        return float(np.vdot(own_reach, self.stakes(role, others_reach)))

    def exploitability(self, reaches: list[Array]) -> float:
        """Return what a best response earns against these strategies, averaged over both roles."""
        return sum(
            side.best_response(self.stakes(side.role, reaches[1 - side.role]))[0]
            for side in self.sides
        ) / len(ROLES)


@functools.lru_cache(maxsize=2)
def _game(options: Options, start: int) -> SequenceForm:
    return SequenceForm(options, start)


def games_of(options: Options, by_seat: bool = False) -> list[SequenceForm]:
    """Return a game for each start player, or just one if it makes no difference who starts."""
    require_exact(options)
    first, second = rates_by_seat(options)
    return [_game(options, start) for start in range(2 if by_seat or first != second else 1)]
