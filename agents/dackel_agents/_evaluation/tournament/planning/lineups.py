"""Who meets whom, on which deals.

A line-up is an order round the table, and is played in all its rotations. A block is a set of
line-ups that seats every agent equally often. Each deal is played by one block.
"""

import itertools
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

LineUp = tuple[int, ...]
Block = tuple[LineUp, ...]

# Up to this many line-ups, all are played.
FEW = 240
_CANDIDATES = 32


def cycle_of(agents: Sequence[int], field: int | None, seats: int, seed: int) -> list[Block]:
    """The blocks, which take the deals in turn."""
    if field is not None:
        return [tuple((agent, *[field] * (seats - 1)) for agent in agents)]
    return [
        tuple(tuple(agents[place] for place in line_up) for line_up in block)
        for block in _blocks(len(agents), seats, np.random.default_rng(seed))
    ]


def deals_for(cycle: Sequence[Block], games: int) -> int:
    """Enough to give every agent that many games."""
    seats, agent = len(cycle[0][0]), cycle[0][0][0]
    per_deal = [seats * sum(agent in line_up for line_up in block) for block in cycle]
    turns, rest = divmod(games, sum(per_deal))
    return turns * len(cycle) + (int(np.searchsorted(np.cumsum(per_deal), rest)) + 1 if rest else 0)


def _blocks(agents: int, seats: int, rng: np.random.Generator) -> list[Block]:
    if agents < seats:
        # Everyone is seated, as evenly as can be.
        everything = itertools.product(range(agents), repeat=seats)
        line_ups = [each for each in everything if _spread(each, agents) <= 1]
    elif math.perm(agents, seats) // seats <= FEW:
        line_ups = list(itertools.permutations(range(agents), seats))
    else:
        line_ups = _balanced_sample(agents, seats, rng)
    blocks = sorted({_block_of(line_up, agents) for line_up in line_ups})
    return [blocks[place] for place in rng.permutation(len(blocks))]


def _spread(line_up: LineUp, agents: int) -> int:
    counts = [line_up.count(agent) for agent in range(agents)]
    return max(counts) - min(counts)


def _block_of(line_up: LineUp, agents: int) -> Block:
    """The line-up with every agent moved along the list by 0, 1, 2, ... places."""
    shifted = (tuple((agent + by) % agents for agent in line_up) for by in range(agents))
    return tuple(sorted({min(rotations(each)) for each in shifted}))


def _balanced_sample(agents: int, seats: int, rng: np.random.Generator) -> list[LineUp]:
    """In a block, two agents meet as often as their distance in the list occurs in its line-up.

    So line-ups are picked greedily to even out those distances.
    """

    def distances(line_up: LineUp) -> Counter[int]:
        return Counter((a - b) % agents for a, b in itertools.permutations(line_up, 2))

    chosen: list[LineUp] = []
    met: Counter[int] = Counter()
    while len(met) < agents - 1 or (len(chosen) + 1) * agents <= FEW:
        draws = (rng.choice(agents, seats, replace=False) for _ in range(_CANDIDATES))
        candidates = [tuple(draw.tolist()) for draw in draws]
        chosen.append(
            min(
                candidates, key=lambda c: sum(n * (2 * met[d] + n) for d, n in distances(c).items())
            )
        )
        met += distances(chosen[-1])
    return chosen


def rotations(line_up: LineUp) -> list[LineUp]:
    return [line_up[by:] + line_up[:by] for by in range(len(line_up))]
