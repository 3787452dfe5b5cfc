"""The memory benchmark's two marks: the best win shares against `trusting`, blind and with recall.

The general solver cannot hold these games. But `trusting` lays only cards that have a die, so its
opponent has failed as soon as the snake asks for more than was rolled, and the tree ends there.

The printed game is too large for that, so its marks are measured. That takes a few minutes more.

usage: python benchmarks/memory_marks.py
"""

import itertools
import tempfile

import numpy as np
from scipy import stats

import dackel_agents
import dackel_train
from dackel_env import Options
from dackel_env._base.terms import COPIES
from dackel_env._shared import MEMORY_TASKS, rates_by_seat


def counts(animals, most, totals):
    """Rows of a count for each animal."""
    rows = itertools.product(range(most + 1), repeat=animals)
    return np.array([row for row in rows if sum(row) in totals])


def best_shares(options):
    """Without any recall of the dice, and with the whole of it.

    The game has one round, fair dice, no special cards, no slips, and one rate for every die.
    """
    animals, dice = options.animals, options.dice
    hands = counts(animals, COPIES, [options.hand_size])
    rolls, recalls = counts(animals, dice, [dice]), counts(animals, dice, range(dice + 1))
    dealt = stats.multivariate_hypergeom.pmf(hands, [COPIES] * animals, options.hand_size)
    rolled = stats.multinomial.pmf(rolls, dice, [1 / animals] * animals)
    noticed = 1 - (1 - rates_by_seat(options)[0][1] / 100) ** options.looks[1]
    recalled = stats.binom.pmf(recalls, rolls[:, None], noticed).prod(-1)  # rolls × recalls
    # A first column for the blind seat, to which all rolls look alike.
    known = np.column_stack([np.ones(len(rolls)), recalled])
    one_of = np.eye(animals, dtype=int)

    def share(mine, theirs, reach):
        """When the laying is over."""
        cards = np.where((mine + theirs <= rolls).all(1), mine.sum(), 0)
        by_roll = rolled * (recalled @ reach.sum(0)) * (np.sign(cards - theirs.sum()) + 1) / 2
        return np.tile(by_roll @ known, (len(hands), 1))

    # Both turns give my share for each of my hands and recalls, times the chance to get there.
    # `reach` is the chance of their moves, for each of their hands and recalls.
    def my_turn(mine, theirs, reach, they_are_in):
        def after(laid, i_am_in):
            if they_are_in:
                return their_turn(laid, theirs, reach, i_am_in)
            return my_turn(laid, theirs, reach, False) if i_am_in else share(laid, theirs, reach)

        best = after(mine, False)
        if (mine + theirs).sum() < dice:
            for animal in np.flatnonzero(mine < COPIES):
                laying = after(mine + one_of[animal], True)
                holds = hands[:, [animal]] > mine[animal]
                best = np.where(holds, np.maximum(best, laying), best)
        return best

    def their_turn(mine, theirs, reach, i_am_in):
        free = (hands > theirs)[:, None] & (recalls > mine + theirs)
        choices = free.sum(-1)
        passing = reach * (choices == 0)
        total = my_turn(mine, theirs, passing, False) if i_am_in else share(mine, theirs, passing)
        for animal in range(animals):
            if (laying := reach * free[..., animal] / np.maximum(choices, 1)).any():
                laid = theirs + one_of[animal]
                if i_am_in:
                    total += my_turn(mine, laid, laying, True)
                else:
                    total += their_turn(mine, laid, laying, False)
        return total

    nothing, reach = np.zeros(animals, int), np.outer(dealt, np.ones(len(recalls)))
    starts = (turn(nothing, nothing, reach, True) for turn in (my_turn, their_turn))
    shares = dealt @ sum(starts) / 2
    return float(shares[0]), float(shares[1:].sum())


def measured_share(agent, glimpse):
    """Return an agent's win share against `trusting` in the printed game at two seats."""
    options = {"num_players": 2, "glimpse": glimpse}
    result = dackel_agents.tournament([agent], field="trusting", games=100_000, **options)
    return result.summary["agents"][0]["win_share"]


if __name__ == "__main__":
    for task in MEMORY_TASKS:
        print(task, "{:.5f} {:.5f}".format(*best_shares(Options(preset=task))))
    with tempfile.TemporaryDirectory() as folder:
        run = dackel_train.train("glimpse-blind", folder)
        blind = measured_share(f"{run},greedy=true", glimpse=True)
    print(f"printed {blind:.3f} {measured_share('champion-2', glimpse=False):.3f}")
