"""Measures how well a network plays, on deals that training never sees."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dackel_agents import Agent, exploitability
from dackel_agents._core.table import Table, truncated, win_shares
from dackel_agents._evaluation.tournament.statistics.intervals import share_with_interval
from dackel_agents._roster.spec import Spec
from dackel_agents._solver.limits import require_exact
from dackel_env import Batch, DackelError
from dackel_env._shared import spread

from .._config.agents_and_hooks import against
from .._config.sources import Sources
from .._config.streams import EVALUATION, stream_seed
from .._config.training import TrainConfig
from .metrics import Row, truncated_column, win_share_columns

_GAMES_AT_ONCE = 4096


class Score(NamedTuple):
    """A match's result. A truncated game counts as even, and if all are, there is no win share."""

    games: int
    truncated: int
    win_share: float | None
    ci95: list[float] | None


class Match:
    """Plays an agent in seat 0 against copies of one opponent in all other seats.

    The start player is random, so no seat is favoured.
    """

    def __init__(self, config: TrainConfig, sources: Sources, opponent: Spec) -> None:
        self._options = against(config.env, opponent)
        self._opponents = sources.seated(opponent, config.env.num_players, config.threads)

    def score(
        self, agent: Agent, games: int, seed: int, played: Callable[[int], None] | None = None
    ) -> Score:
        """Play `games` games. After each batch, `played` is called with the number so far."""
        shares, without_winner = [], 0
        for seeds in np.array_split(spread(seed, games), math.ceil(games / _GAMES_AT_ONCE)):
            batch = Batch(len(seeds), self._options, autoreset=False)
            table = Table(batch, [agent, *self._opponents])
            table.reset(seeds=seeds)
            for _ in table.play_out():
                pass
            shares.append(win_shares(batch)[:, 0])
            without_winner += int(truncated(batch).sum())
            if played:
                played(sum(map(len, shares)))
        if without_winner == games:
            return Score(games, without_winner, None, None)
        share, interval = share_with_interval(np.concatenate(shares))
        return Score(games, without_winner, share, list(interval))


class Evaluator:
    """Makes the evaluations of a config's section `evaluation`, always on the same deals."""

    def __init__(self, config: TrainConfig, sources: Sources, has_memory: bool) -> None:
        self._config = config
        self._matches = [Match(config, sources, each) for each in config.evaluation.opponent]
        if config.evaluation.exact:
            try:
                require_exact(config.env)
            except DackelError as error:
                raise DackelError(f"evaluation.exact: {error}") from None
            if has_memory:
                raise DackelError("evaluation.exact: it needs a network without a memory")

    def __call__(self, agent: Agent) -> Row:
        config, row = self._config, Row()
        for place, match in enumerate(self._matches):
            seed = stream_seed(config.seed, EVALUATION)
            score = match.score(agent, config.evaluation.games, seed)
            columns = win_share_columns(place)
            if score.win_share is not None and score.ci95:
                row |= dict(zip(columns, (score.win_share, *score.ci95), strict=True))
            row[truncated_column(columns[0])] = score.truncated
        if config.evaluation.exact:
            row["exploitability"] = exploitability(agent, options=config.env).exploitability
        return row
