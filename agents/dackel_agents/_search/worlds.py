"""Whole games that fit what a seat knows, the opponents' moves in this round included."""

import functools
from typing import Any

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, LAYING
from dackel_env._shared import checked_rows, games_in, records_of, spread

from .._core.turns import Turns, no_legal_action
from .chains import heed_tells
from .learned import was_fitted_to
from .likelihood import likelihoods, times_drawn
from .player import Player
from .rollouts import GAMES_AT_ONCE, draw_futures
from .round_moves import is_card, is_hide, round_moves

# How many candidates are weighed for each world that is kept, and the least for a decision.
_CANDIDATES, _FEWEST_CANDIDATES = 8, 256
# The chance that an opponent does not play as assumed.
_DOUBT = 0.01
# Weights are flattened until they are worth this many equal ones, or half the worlds if fewer.
_ENOUGH = 48
_POWERS = np.linspace(1, 0, 21)


def options_of(turns: Turns) -> Options:
    """The game of some decisions that can be sampled. Without options it is the printed one."""
    if not len(checked_rows(turns.observation)):
        raise DackelError("there is no decision to sample")
    if turns.view["glimpse"].any():
        raise DackelError(
            "in glimpse mode a view does not hold what its seat recalls, so no worlds can be drawn "
            "from it. `search` and `review` add up the glimpses themselves"
        )
    if not (can_move := turns.action_mask.any(1)).all():
        raise no_legal_action(int(can_move.argmin()))
    return turns.options or Batch.sample(turns.observation[0], 1, 0).options


def worlds_of(turns: Turns, count: int, opponents: Player, options: Options) -> Array:
    """The engine's rows: `count` for each decision, which depend on nothing but that decision."""
    seeds = seeds_from(turns.uniform)
    worlds = blind_worlds(turns.observation, count, seeds, options)
    moves, views = round_moves(turns, options), turns.view
    by_row = worlds.reshape(len(turns), count, -1)
    has_told = (views["phase"] == LAYING) & ((moves[..., 0] > 0).any(1) | (views["start_seat"] > 0))
    if opponents.is_shipped and was_fitted_to(options):
        if len(rows := np.flatnonzero(has_told)):
            told = by_row[rows].reshape(len(rows) * count, -1)
            heed_tells(told, views[rows], moves[rows])
            by_row[rows] = told.reshape(len(rows), count, -1)
    else:
        many = max(_CANDIDATES * count, _FEWEST_CANDIDATES)
        for rows in in_parts(np.flatnonzero(has_told), many):
            candidates = blind_worlds(turns.observation[rows], many, seeds[rows], options)
            me, shown = np.zeros(len(candidates), np.int64), records_of(candidates)["shown"]
            script = moves[rows].repeat(many, 0)
            _hide_my_cards(candidates, script)
            weights = likelihoods(candidates, script, me, opponents, options, _DOUBT)
            weights = _flattened(weights.reshape(-1, many), min(_ENOUGH, count / 2))
            weights /= times_drawn(candidates, shown, me).reshape(-1, many)
            picked = resampled(candidates, weights, count, seeds[rows])
            by_row[rows] = picked.reshape(len(rows), count, -1)
    _hide_my_cards(worlds, moves.repeat(count, 0))
    return worlds


def blind_worlds(observation: Array, count: int, seeds: Array, options: Options) -> Array:
    """Those of `Batch.sample`, which reads nothing into moves."""
    return games_in(Batch.sample(observation, count, seeds, **_unobserved(options)))


def resampled(candidates: Array, weights: Array, count: int, seeds: Array) -> Array:
    """`count` of each row's candidates, by their weights, and each with a future of its own."""
    many = weights.shape[1]
    # The candidates have used these seeds' own series.
    seeds = spread(~seeds, count + 2).reshape(len(weights), -1)[:, 1:]
    # Evenly spaced marks pick with less noise than independent draws do.
    marks = (np.arange(count) / count + fractions(seeds[:, :1])) % 1
    picks = [
        row * many + sums.searchsorted(marks[row] * sums[-1], "right").clip(max=many - 1)
        for row, sums in enumerate(weights.cumsum(1))
    ]
    worlds: Array = candidates[np.concatenate(picks)]
    draw_futures(worlds, seeds[:, 1:].ravel())
    return worlds


def seeds_from(uniform: Array) -> Array:
    return (uniform * 2**53).astype(np.uint64)


def fractions(seeds: Array) -> Array:
    """A number in [0, 1) for each seed that `spread` has made."""
    numbers: Array = (seeds >> np.uint64(11)) / 2**53
    return numbers


def in_parts(rows: Array, games_each: int) -> list[Array]:
    """Rows in runs that fit the cache, where each row takes that many games."""
    size = max(GAMES_AT_ONCE // games_each, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@functools.lru_cache(maxsize=64)
def _unobserved(options: Options) -> dict[str, Any]:
    """A view counts the memories from its own seat, so they are left to it."""
    return options.model_dump(exclude={"memory", "preset"})


def _flattened(weights: Array, enough: float) -> Array:
    """Each row to the highest power, up to 1, at which it is worth `enough` equal weights."""
    powers = (weights / weights.max(1, keepdims=True))[:, None] ** _POWERS[:, None]
    worth = powers.sum(2) ** 2 / (powers**2).sum(2)
    flat: Array = powers[np.arange(len(weights)), (worth >= enough).argmax(1)]
    return flat


def _hide_my_cards(games: Array, moves: Array) -> None:
    """A view says how many of my cards lie face down. Only the moves say which."""
    records = records_of(games)
    actions, is_mine = moves[..., 1], moves[..., 0] == 0
    if not len(games_hiding := np.flatnonzero((is_mine & is_hide(actions)).any(1))):
        return
    actions, is_mine = actions[games_hiding], is_mine[games_hiding]
    rows, numbers = np.nonzero(is_mine & is_card(actions))
    places = is_card(actions).cumsum(1)[rows, numbers] - 1
    records["snake_hidden"][games_hiding[rows], places] = is_hide(actions[rows, numbers])
    face_up = is_mine[..., None] & (actions[..., None] == np.arange(ANIMALS))
    records["laid"][games_hiding, 0] = face_up.sum(1)
