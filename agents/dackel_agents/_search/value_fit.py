"""Fits the value of `value.py` to seeded games that the judge plays under the options at hand."""

import copy
from typing import NamedTuple

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._shared import records_of

from .._output.progress import progress_bar
from .._scripted.yardsticks import Random
from .player import Player
from .rollouts import (
    GAMES_AT_ONCE,
    begin_next_round,
    final_shares,
    finish_round,
    is_undecided,
    new_games,
)
from .value import Features, expected_shares, features_of

# Games are played until they have this many moves, or this many tables between two rounds.
_MOVES, _MOST_TABLES = 1_200_000, 60_000
# The first batch of games shows how long they are, and the others are sized by that.
_FIRST_GAMES = 64
# The games have this round limit, whatever `max_rounds` is.
ROUND_LIMIT = 200
# In turn, the shares of games in which one seat plays a first, second and third round at random.
# Without these rounds, the value would never see how far a weak player falls behind.
_RANDOM_SHARES = (0.25, 0.12, 0.06)
# The value ignores the round limit, so it is used only if no more than this share of games would
# reach that limit.
_TRUNCATED = 0.005
# The λ of TD(λ) in each of Newton's steps. At first there is no value to bootstrap from.
_LAMBDAS = (1, 1, 1, 0.3, 0.3, 0.3, 0.3)
# The L2 penalty on the weights. It decides only those that the games say little about.
_PENALTY = 10.0
# Weights are rounded to multiples of this, which hides the rounding errors of matrix libraries.
_PRECISION = 2.0**-14


class Value(NamedTuple):
    """A value that was fitted to one judge's games."""

    weights: Array
    rounds_needed: Array
    """One number: the value holds only for tables with at least this many rounds left."""


# No table has enough rounds left for this value, so all rollouts run to the end of the game.
NO_VALUE = Value(np.empty(0), np.array(np.inf))


class _Round(NamedTuple):
    """The tables before one round of a batch of games, and what that round made of them."""

    features: Features
    goes_on: Array
    """Marks the games that are still undecided, and so make up the next round's tables."""
    results: Array
    """Tables × seats: the win shares of the games that this round ended."""


def fit_value(options: Options, player: Player, opponents: Player | None) -> Value:
    """Fit the value for `player` in one seat and `opponents` in the others, or `player` in all."""
    # The copies count their own moves, so that a review's budget is the same with or without a fit.
    player, opponents = copy.copy(player), copy.copy(opponents)
    players = {player, opponents or player}
    moves_before = sum(each.moves_played for each in players)
    rounds: list[_Round] = []
    games, done, size = 0, 0.0, _FIRST_GAMES
    with progress_bar("fitting the judge's value", 100, "%", visible=True) as show:
        while done < 1:
            rounds += _play_batch(new_games(size, options, seed=games), options, player, opponents)
            games += size
            moves = sum(each.moves_played for each in players) - moves_before
            tables = sum(len(each.goes_on) for each in rounds)
            done = max(moves / _MOVES, tables / _MOST_TABLES)
            size = int(np.clip(games * (1 - done) / done, _FIRST_GAMES, GAMES_AT_ONCE))
            show(100 * done, "")
    if not rounds or (rounds_needed := _rounds_needed(rounds)) > ROUND_LIMIT / 2:
        return NO_VALUE
    return Value(_fit(rounds), np.array(rounds_needed))


def _play_batch(
    games: Array, options: Options, player: Player, opponents: Player | None
) -> list[_Round]:
    """Play new games to their end, and describe all their rounds after the opening ones."""
    records_of(games)["max_rounds"] = ROUND_LIMIT
    me = np.arange(len(games)) % options.num_players
    ends = finish_round(games, None, options, player, opponents, me)
    random = Player(Random(), "the random agent")
    for share in _RANDOM_SHARES:
        rows = np.flatnonzero(is_undecided(ends[: int(share * len(ends))], options))
        if len(rows):
            games = begin_next_round(ends[rows], options)
            seats = rows // options.num_players % options.num_players
            ends[rows] = finish_round(games, None, options, random, opponents or player, seats)
    rounds, goes_on = [], is_undecided(ends, options)
    while goes_on.any():
        ends, me = ends[goes_on], me[goes_on]
        features = features_of(ends, options, None if opponents is None else me)
        ends = finish_round(begin_next_round(ends, options), None, options, player, opponents, me)
        goes_on = is_undecided(ends, options)
        rounds.append(_Round(features, goes_on, final_shares(ends, options)))
    return rounds


def _rounds_needed(rounds: list[_Round]) -> float:
    """Count the rounds within which nearly all tables are decided."""
    lengths = [np.zeros(0)]
    for each in reversed(rounds):
        length = np.ones(len(each.goes_on))
        if each.goes_on.any():
            length[each.goes_on] += lengths[-1]
        lengths.append(length)
    return float(np.quantile(np.concatenate(lengths), 1 - _TRUNCATED, method="higher"))


def _fit(rounds: list[_Round]) -> Array:
    """Minimise the cross-entropy to the TD(λ) targets, by Newton's method."""
    features = Features(*map(np.concatenate, zip(*(each.features for each in rounds), strict=True)))
    weights = np.zeros((features.seats.shape[2], features.stage.shape[1]))
    for td_lambda in _LAMBDAS:
        shares = expected_shares(weights, features)
        errors = shares - _targets(rounds, shares, td_lambda)
        by_table = np.einsum("ts,tsf->tf", errors.astype(np.float32), features.seats)
        gradient = by_table.T.astype(float) @ features.stage + _PENALTY * weights
        hessian = _hessian(features, shares) + _PENALTY * np.eye(weights.size)
        weights -= np.linalg.solve(hessian, gradient.ravel()).reshape(weights.shape)
    return (weights / _PRECISION).round() * _PRECISION


def _targets(rounds: list[_Round], shares: Array, td_lambda: float) -> Array:
    """A table's target is its game's result, or a mix of the next table's target and value."""
    values = np.split(shares, np.cumsum([len(each.goes_on) for each in rounds])[:-1])
    targets = [each.results.copy() for each in rounds]
    for number in reversed(range(len(rounds))):
        if (goes_on := rounds[number].goes_on).any():
            later = td_lambda * targets[number + 1] + (1 - td_lambda) * values[number + 1]
            targets[number][goes_on] = later
    return np.concatenate(targets)


def _hessian(features: Features, shares: Array) -> Array:
    """Sum the covariance of the seats' inputs under their shares, over all tables."""
    size = features.seats.shape[2] * features.stage.shape[1]
    hessian, part = np.zeros((size, size)), 1024
    for start in range(0, len(shares), part):
        seats, stage = (each[start : start + part] for each in features)
        weights = shares[start : start + part, :, None].astype(np.float32)
        centred = np.sqrt(weights) * (seats - (weights * seats).sum(1, keepdims=True))
        inputs = np.einsum("tsf,tk->tsfk", centred, stage).reshape(-1, size)
        hessian += inputs.T @ inputs
    return hessian
