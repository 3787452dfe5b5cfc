"""The games that a tournament is to play, and the stages and parts that it plays them in."""

import math
from collections.abc import Iterator

import numpy as np

from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.machine import memory_bytes
from dackel_env._shared import spread

from .config import MAX_AGENTS, TournamentConfig
from .games import game_row
from .lineups import cycle_of, deals_for, rotations

# Computing the statistics takes at most this many times the memory of the games' rows.
_PEAK_MEMORY = 4.5
# With `until_clear`, each stage adds a quarter to each agent's games, but at least 32 games.
_STAGE_SHARE, _STAGE_GAMES = 0.25, 32
# A part with fewer games than this is too little work to start a worker for.
_SMALLEST_PART = 1024
_PART_PER_AGENT, _LARGEST_PART = 4096, 2**16


class Plan:
    """Lists the games of a tournament. `ranked` are the indices of the agents that it compares.

    Asking for more games only adds deals at the end, so a stored tournament can be extended.
    """

    def __init__(self, config: TournamentConfig, ranked: list[int]) -> None:
        self._config, self.ranked, self._deals = config, ranked, 0
        field, seats = len(config.agents) if config.field else None, config.env.num_players
        self._cycle = cycle_of(ranked, field, seats, config.seed) if ranked else []
        if ranked:
            self._deals = self._deals_for(config.games)
        self.games = seats * sum(
            len(block) * len(range(first, self._deals, len(self._cycle)))
            for first, block in enumerate(self._cycle)
        )
        _require_memory(self.games, seats)

    def rows(self) -> Array:
        """Return a `game_row` for each game, sorted by deal and then by `seating_codes`."""
        rows = np.zeros(self.games, game_row(self._config.env.num_players))
        if self.games:
            blocks = [np.concatenate([*map(rotations, block)]) for block in self._cycle]
            seatings = np.concatenate([each[np.argsort(seating_codes(each))] for each in blocks])
            rows["agent"] = np.resize(seatings.astype(np.int16), rows["agent"].shape)
            sizes = np.resize([len(block) for block in blocks], self._deals)
            rows["deal"] = np.arange(self._deals).repeat(sizes)
            rows["game_seed"] = spread(self._config.seed, self._deals).repeat(sizes)
        return rows

    def stages(self, rows: Array) -> Iterator[int]:
        """Yield the numbers of games after which the results are checked, ending with all."""
        games = _STAGE_GAMES
        while self._config.until_clear and self.games and self._deals_for(games) < self._deals:
            yield int(np.searchsorted(rows["deal"], self._deals_for(games)))
            games += max(_STAGE_GAMES, math.ceil(_STAGE_SHARE * games))
        yield self.games

    def _deals_for(self, games: int) -> int:
        deals = deals_for(self._cycle, games)
        if not self._config.until_clear:
            return deals
        # A stop is fair only after a whole cycle, when all line-ups have played equally often.
        return math.ceil(deals / len(self._cycle)) * len(self._cycle)


def seating_codes(seated: Array) -> Array:
    """Turn each game's row of agents by seat into one number, which is unique to that seating."""
    codes: Array = seated @ (MAX_AGENTS + 1) ** np.arange(seated.shape[1], dtype=np.int64)
    return codes


def part_size(games: int, agents: int, workers: int) -> int:
    """Return how many games make a part, so that all workers get equally many parts.

    Parts grow with the number of agents, since each call of an agent has a fixed cost.
    """
    turns = math.ceil(games / (workers * min(_PART_PER_AGENT * agents, _LARGEST_PART)))
    return max(math.ceil(games / (workers * max(turns, 1))), _SMALLEST_PART)


def _require_memory(games: int, seats: int) -> None:
    needed, room = _PEAK_MEMORY * games * game_row(seats).itemsize, memory_bytes()
    if needed > room:
        raise DackelError(
            f"{games:,} games need about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{room / 1e9:,.1f}. Play fewer, in several tournaments with different seeds"
        )
