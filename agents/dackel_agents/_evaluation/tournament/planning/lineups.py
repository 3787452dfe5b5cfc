"""Decides which agents meet in which seats, on each deal.

A line-up is an order of agents round the table, and is played in all its rotations. A block is a
set of line-ups that seats every agent equally often. Each deal is played by one block.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

LineUp = tuple[int, ...]
Block = tuple[LineUp, ...]

# If there are more possible line-ups than this, a balanced sample of them is played.
_MOST_LINE_UPS = 240
# Each line-up of that sample is the best of this many random ones.
_CANDIDATES = 32


def cycle_of(agents: Sequence[int], field: int | None, seats: int, seed: int) -> list[Block]:
    """Return the blocks in the order in which they take the deals, over and over."""
    if field is not None:
        return [tuple((agent, *[field] * (seats - 1)) for agent in agents)]
    return [
        tuple(tuple(agents[place] for place in line_up) for line_up in block)
        for block in _blocks(len(agents), seats, np.random.default_rng(seed))
    ]


def deals_for(cycle: Sequence[Block], games: int) -> int:
    """Return the fewest deals that give every agent at least this many games."""
    seats, agent = len(cycle[0][0]), cycle[0][0][0]
    per_deal = [seats * sum(agent in line_up for line_up in block) for block in cycle]
    turns, rest = divmod(games, sum(per_deal))
    return turns * len(cycle) + (int(np.searchsorted(np.cumsum(per_deal), rest)) + 1 if rest else 0)


def _blocks(agents: int, seats: int, rng: np.random.Generator) -> list[Block]:
    if agents < seats:
        # Every agent is in every game, and none has two seats more than another.
        everything = itertools.product(range(agents), repeat=seats)
        line_ups = [each for each in everything if _imbalance(each, agents) <= 1]
    elif math.perm(agents, seats) // seats <= _MOST_LINE_UPS:
        line_ups = list(itertools.permutations(range(agents), seats))
    else:
        line_ups = _balanced_sample(agents, seats, rng)
    blocks = sorted({_block_of(line_up, agents) for line_up in line_ups})
    return [blocks[place] for place in rng.permutation(len(blocks))]


def _imbalance(line_up: LineUp, agents: int) -> int:
    """Return the largest difference between two agents' numbers of seats."""
    counts = [line_up.count(agent) for agent in range(agents)]
    return max(counts) - min(counts)


def _block_of(line_up: LineUp, agents: int) -> Block:
    """Return the line-ups that arise if 0, 1, 2 and so on is added to every agent's index."""
    shifted = (tuple((agent + by) % agents for agent in line_up) for by in range(agents))
    return tuple(sorted({min(rotations(each)) for each in shifted}))


def _balanced_sample(agents: int, seats: int, rng: np.random.Generator) -> list[LineUp]:
    """Pick line-ups in whose blocks all pairs of agents meet about equally often.

    In a block, two agents meet as often as the difference of their indices occurs in its line-up.
    So each next line-up is the one that makes the counts of those differences most even.
    """

    def distances(line_up: LineUp) -> Counter[int]:
        return Counter((a - b) % agents for a, b in itertools.permutations(line_up, 2))

    def added_squares(line_up: LineUp) -> int:
        return sum(n * (2 * met[distance] + n) for distance, n in distances(line_up).items())

    chosen: list[LineUp] = []
    met: Counter[int] = Counter()
    while len(met) < agents - 1 or (len(chosen) + 1) * agents <= _MOST_LINE_UPS:
        draws = (rng.choice(agents, seats, replace=False) for _ in range(_CANDIDATES))
        candidates = [tuple(draw.tolist()) for draw in draws]
        chosen.append(min(candidates, key=added_squares))
        met += distances(chosen[-1])
    return chosen


def rotations(line_up: LineUp) -> list[LineUp]:
    return [line_up[by:] + line_up[:by] for by in range(len(line_up))]
