"""The judge: it values a move by playing on from it in many worlds."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.checks import integer
from dackel_env._base.settings import whole_number
from dackel_env._base.terms import ACTIONS
from dackel_env._shared import changed, records_of

from .._core.turns import Agent, Turns
from .._neural.agent import NeuralAgent, neural_agent
from .._neural.checkpoint import SHIPPED
from .._scripted.bayes import Bayes
from .._solver.nash import Nash
from .cache import cached
from .player import Player
from .reasons import EFFECTS, effects_of
from .rollouts import (
    begin_next_round,
    final_shares,
    finish_round,
    is_undecided,
    new_games,
    roll_out,
    rounds_left,
)
from .value import expected_shares, features_of
from .value_fit import NO_VALUE, ROUND_LIMIT, Value, fit_value
from .worlds import in_parts, is_solvable, worlds_of

MAX_WORLDS = 2**16
_CHAMPION = SHIPPED["champion-2"]
# The games in which `champion-2` meets `bayes`, where it is not known which of them is stronger.
_MATCH_GAMES = 2000
# An exact value counts as the mean of this many worlds.
_EXACT = 1e18
# With no more rounds left than this, playing them out is cheap, and no value needs to be fitted.
_FEW_ROUNDS = 2


class WorldOutcomes(NamedTuple):
    """How the moves of some decisions turned out. A move that was not asked for has NaN."""

    rows: Array
    """The decisions' rows in the `Turns`."""
    shares: Array
    """Rows × 23 × worlds: the deciding seat's share of the win."""
    effective: Array
    """For each row, how many independent worlds these are worth."""
    effects: Array
    """Rows × 23 × EFFECTS: how the round ends on average. It is NaN where the shares are exact."""


class Judge:
    """Values moves. `player` plays the deciding seat's later moves, and `opponents` the others.

    Without `opponents`, `player` plays all seats.
    """

    def __init__(self, options: Options, player: Player, opponents: Player | None = None) -> None:
        self.options = options = without_glimpses(options)
        self.player = player.tried_out(options)
        self._opponents = None if opponents is None else opponents.tried_out(options)
        self._sampling_work = 0

    @property
    def work(self) -> int:
        """How much it has computed so far, counted in rollout moves."""
        players = {self.player, self._opponents or self.player}
        return self._sampling_work + sum(each.moves_played for each in players)

    def values(self, turns: Turns, worlds: int) -> Array:
        """Return the mean share of the win of every legal move: rows × 23."""
        values = np.full(turns.action_mask.shape, np.nan)
        for outcomes in self.outcomes(turns, turns.action_mask, worlds):
            values[outcomes.rows] = outcomes.shares.mean(2)
        return values

    def outcomes(self, turns: Turns, wanted: Array, worlds: int) -> Iterator[WorldOutcomes]:
        """As `sampled_outcomes`, but take the solver's exact values where it has them."""
        # The solver counts rewards, which are win shares only if nothing else is paid.
        nash = self.player.agent
        if type(nash) is Nash and not self._opponents and self.options.reward == "win":
            exact = np.where(wanted, nash.action_values(turns), np.nan)
            is_known = (np.isnan(exact) != wanted).all(1) & wanted.any(1)
            for rows in in_parts(np.flatnonzero(is_known), worlds):
                shares = exact[rows, :, None].repeat(worlds, 2)
                unknown = np.full((len(rows), ACTIONS, EFFECTS), np.nan)
                yield WorldOutcomes(rows, shares, np.full(len(rows), _EXACT), unknown)
            wanted = wanted & ~is_known[:, None]
        yield from self.sampled_outcomes(turns, wanted, worlds)

    def sampled_outcomes(self, turns: Turns, wanted: Array, worlds: int) -> Iterator[WorldOutcomes]:
        """Play the `wanted` moves, a mask of rows × 23, and yield some rows at a time.

        All moves of a row meet the same worlds, so most luck cancels in their differences.
        """
        assumed = self._opponents or self.player
        for rows in in_parts(np.flatnonzero(wanted.any(1)), worlds):
            sampled = worlds_of(turns.take(rows), worlds, assumed, self.options)
            self._sampling_work += sampled.work
            shares = np.full((len(rows), ACTIONS, worlds), np.nan)
            effects = np.full((len(rows), ACTIONS, EFFECTS), np.nan)
            for moves in in_parts(np.argwhere(wanted[rows]), worlds):
                places, actions = moves.T
                games = sampled.games[(places[:, None] * worlds + np.arange(worlds)).ravel()]
                ends = self.finish_round(games, actions.repeat(worlds))
                shares[places, actions] = self.shares_after(ends)[:, 0].reshape(-1, worlds)
                by_world = effects_of(ends, self.options).reshape(-1, worlds, EFFECTS)
                effects[places, actions] = by_world.mean(1)
            yield WorldOutcomes(rows, shares, sampled.effective, effects)

    def finish_round(self, games: Array, first_actions: Array | None = None) -> Array:
        """Play the games to the end of their round, with seat 0 as the seat that decides."""
        return finish_round(games, first_actions, self.options, self.player, self._opponents)

    def shares_after(self, ends: Array) -> Array:
        """Estimate each seat's share of the win in games from `finish_round`: games × seats."""
        options = self.options
        shares, undecided = final_shares(ends, options), is_undecided(ends, options)
        is_valued = undecided & (rounds_left(ends) > _FEW_ROUNDS)
        if is_valued.any():
            is_valued &= rounds_left(ends) >= self._value.rounds_needed
        if is_valued.any():
            me = None if self._opponents is None else np.zeros(is_valued.sum(), np.int64)
            features = features_of(ends[is_valued], options, me)
            shares[is_valued] = expected_shares(self._value.weights, features)
        if (rest := undecided & ~is_valued).any():
            games = begin_next_round(ends[rest], options)
            shares[rest] = roll_out(games, None, options, self.player, self._opponents)
        return shares

    @functools.cached_property
    def _value(self) -> Value:
        """The value of these agents' games, which is fitted when a rollout first needs it."""
        players = [each for each in (self.player, self._opponents) if each]
        fingerprints = [each.fingerprint(self.options) for each in players]
        if None in fingerprints:
            return NO_VALUE
        fit = functools.partial(fit_value, self.options, self.player, self._opponents)
        return Value(*cached(("value", *map(str, fingerprints)), self.options, fit))


def count_of_worlds(name: str, given: object) -> int:
    return integer(name, whole_number(given), 1, MAX_WORLDS)


def strongest_for(options: Options) -> Agent:
    """Return the strongest built-in agent in a game whose glimpses are added up."""
    options = without_glimpses(options)
    champion = neural_agent(_CHAMPION.read_bytes(), str(_CHAMPION))
    assert isinstance(champion, NeuralAgent)
    if not champion.misfits(options):
        return champion
    if is_solvable(options):
        return Nash()
    # The network was not trained on this game, so a match decides. That makes its warning needless.
    champion.warns = False
    players = Player(champion, "champion-2"), Player(Bayes(), "bayes")

    def match() -> list[Array]:
        rows = np.arange(_MATCH_GAMES)
        games, seats = new_games(len(rows), options, seed=0), rows % options.num_players
        records_of(games)["max_rounds"] = min(options.max_rounds, ROUND_LIMIT)
        return [roll_out(games, None, options, *players, seats)[rows, seats].mean()]

    fingerprints = [str(each.fingerprint(options)) for each in players]
    (share,) = cached(("match", *fingerprints), options, match)
    return champion if share > 1 / options.num_players else players[1].agent


@functools.lru_cache(maxsize=64)
def without_glimpses(options: Options) -> Options:
    """Turn glimpse mode off, since a seat that adds up its glimpses plays the ordinary game."""
    return changed(options, glimpse=False) if options.glimpse else options
