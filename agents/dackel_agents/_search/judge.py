"""What each move is worth to the seat that decides, if given agents play on."""

import functools
from collections.abc import Iterator

import numpy as np

from dackel_env import DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.settings import whole_number
from dackel_env._base.terms import ACTIONS
from dackel_env._shared import changed

from .._core.turns import Agent, Turns
from .._neural.agent import NeuralAgent, neural_agent
from .._neural.checkpoint import SHIPPED
from .._scripted.bayes import Bayes
from .._solver.limits import require_exact
from .._solver.nash import Nash
from .learned import was_fitted_to
from .player import Player
from .rollouts import GAMES_AT_ONCE, roll_out
from .worlds import in_parts, options_of, worlds_of

MAX_WORLDS = 2**16
_STRONGEST = SHIPPED["champion-2"]


class Judge:
    """`player` makes the later moves of the seat that decides, and `opponents` all others."""

    def __init__(self, player: Player, opponents: Player | None = None) -> None:
        self.player, self._opponents = player, opponents

    def outcomes(self, turns: Turns, wanted: Array, worlds: int) -> Iterator[tuple[Array, Array]]:
        """For some rows at a time: their numbers, and win shares as rows × 23 × worlds.

        A move that is not `wanted` gets NaN. All moves of a row meet the same worlds, so most
        luck cancels in their differences.
        """
        options, rows = options_of(turns), np.flatnonzero(wanted.any(1))
        if self._is_exact(options):
            assert isinstance(self.player.agent, Nash)
            exact = np.where(wanted, self.player.agent.action_values(turns), np.nan)[rows]
            is_known = np.isnan(exact).sum(1) == (~wanted[rows]).sum(1)
            for part in in_parts(np.flatnonzero(is_known), worlds):
                yield rows[part], exact[part, :, None].repeat(worlds, 2)
            rows = rows[~is_known]
        for part in in_parts(rows, worlds):
            games = worlds_of(turns.take(part), worlds, self._opponents or self.player, options)
            places, actions = np.nonzero(wanted[part])
            starts = (places[:, None] * worlds + np.arange(worlds)).ravel()
            shares = self.shares(games, starts, actions.repeat(worlds), options)
            outcomes = np.full((len(part), ACTIONS, worlds), np.nan)
            outcomes[places, actions] = shares[:, 0].reshape(-1, worlds)
            yield part, outcomes

    def values(self, turns: Turns, worlds: int) -> Array:
        """The mean of `outcomes` for all legal moves: rows × 23."""
        values = np.full(turns.action_mask.shape, np.nan)
        for rows, outcomes in self.outcomes(turns, turns.action_mask, worlds):
            values[rows] = outcomes.mean(2)
        return values

    def shares(self, games: Array, rows: Array, actions: Array | None, options: Options) -> Array:
        """Each seat's share of the win in one rollout from each of these rows of the games."""
        is_shipped = self.player.is_shipped and (self._opponents or self.player).is_shipped
        use_value, players = is_shipped and was_fitted_to(options), (self.player, self._opponents)
        parts = np.array_split(np.arange(len(rows)), -(-len(rows) // GAMES_AT_ONCE))
        firsts = (None if actions is None else actions[part] for part in parts)
        return np.concatenate(
            [
                roll_out(games[rows[part]], first, options, *players, use_value=use_value)
                for part, first in zip(parts, firsts, strict=True)
            ]
        )

    def _is_exact(self, options: Options) -> bool:
        """The solver counts rewards, which are win shares only where nothing else is paid."""
        return type(self.player.agent) is Nash and not self._opponents and options.reward == "win"


def count_of_worlds(name: str, given: object) -> int:
    return integer(name, whole_number(given), 1, MAX_WORLDS)


def strongest_for(options: Options) -> Agent:
    """The strongest built-in agent that knows a game, once its glimpses are added up."""
    options = without_glimpses(options)
    champion = neural_agent(_STRONGEST.read_bytes(), str(_STRONGEST))
    assert isinstance(champion, NeuralAgent)
    if champion.can_play(options):
        champion.warns = False
        return champion
    try:
        require_exact(options)
    except DackelError:
        return Bayes()
    return Nash()


@functools.lru_cache(maxsize=64)
def without_glimpses(options: Options) -> Options:
    """The game that a seat plays if it adds up its glimpses."""
    return changed(options, glimpse=False) if options.glimpse else options
