"""Samples worlds: whole games that fit what a seat knows, including this round's moves.

`Batch.sample` draws games that fit the view. There are two ways to make them fit the opponents'
moves too. Where the shipped tells describe the opponents well, each game runs a cheap Markov
chain. Otherwise many games are weighted by how likely the opponents' policy makes those moves.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, LAYING
from dackel_env._shared import checked_rows, games_in, records_of, spread

from .._core.turns import Turns, no_legal_action
from .._solver.limits import require_exact
from .cache import cached
from .chains import heed_tells
from .likelihood import likelihoods, times_drawn
from .player import Player
from .rollouts import GAMES_AT_ONCE, draw_futures
from .round_moves import is_card, is_hide, round_moves

# How many candidates are weighted for each world that is kept, and at least for each decision.
_CANDIDATES, _FEWEST_CANDIDATES = 8, 256
# The probability that an opponent does not play as assumed.
_DOUBT = 0.01
# Weights are tempered until their effective sample size is this, or half the worlds if fewer.
_ENOUGH = 48
_POWERS = np.linspace(1, 0, 21)
# The cost of a chain, for each opponent, and of a candidate, in rollout moves that take as long.
_WORK_OF_CHAIN, _WORK_OF_CANDIDATE = 10, 16
# The tells are tested on a tenth of the decisions in this many games and steps, by so many worlds.
_TEST_GAMES, _TEST_STEPS, _TEST_WORLDS = 128, 100, 24
# The tells pass if their Brier score is at most this much worse than that of blind sampling. The
# margin lets them pass where there is nothing to find out, as with a perfect memory.
_TEST_MARGIN = 5e-4


class Worlds(NamedTuple):
    """The worlds of some decisions."""

    games: Array
    """The engine's rows of bytes. Those of one decision follow each other."""
    effective: Array
    """For each decision, how many independent worlds its games are worth, as some may repeat."""
    work: int
    """What it took to sample them, counted in the rollout moves that take as long."""


def options_of(turns: Turns) -> Options:
    """Check that worlds can be sampled for these decisions, and return the options of their game.

    If the turns have none, what an observation does not show is as in the printed game.
    """
    if not len(checked_rows(turns.observation)):
        raise DackelError("there is no decision to sample")
    if turns.view["glimpse"].any():
        raise DackelError(
            "in glimpse mode a view does not hold what its seat recalls, so no worlds can be drawn "
            "from it. `search` and `review` add up the glimpses themselves"
        )
    if not (can_move := turns.action_mask.any(1)).all():
        raise no_legal_action(int(can_move.argmin()))
    options = turns.options or Batch.sample(turns.observation[0], 1, 0).options
    if turns.round is not None and not np.all(
        (turns.round >= 0) & (turns.round < options.max_rounds)
    ):
        raise DackelError(f"turns.round must be from 0 to {options.max_rounds - 1}, by max_rounds")
    return options


def worlds_of(turns: Turns, count: int, opponents: Player, options: Options) -> Worlds:
    """Sample `count` worlds for each decision. They depend on nothing but that decision."""
    games = blind_worlds(turns.observation, count, seeds_from(turns.uniform), options)
    moves, effective = round_moves(turns, options), np.full(len(turns), float(count))
    by_row, work = games.reshape(len(turns), count, -1), 0
    informed = np.flatnonzero(_opponents_have_moved(turns, moves))
    if len(informed) and tells_describe(opponents, options):
        chained = by_row[informed].reshape(len(informed) * count, -1)
        heed_tells(chained, turns.view[informed], moves[informed])
        by_row[informed] = chained.reshape(len(informed), count, -1)
        work = _WORK_OF_CHAIN * len(chained) * (options.num_players - 1)
    else:
        many = max(_CANDIDATES * count, _FEWEST_CANDIDATES)
        for rows in in_parts(informed, many):
            picked, effective[rows] = _weighted_worlds(
                turns.take(rows), moves[rows], count, many, opponents, options
            )
            by_row[rows] = picked.reshape(len(rows), count, -1)
            work += _WORK_OF_CANDIDATE * many * len(rows)
    _hide_my_cards(games, moves.repeat(count, 0))
    if turns.round is not None:
        # A world always begins in round 0, so its limit is lowered by the rounds that are over.
        records_of(games)["max_rounds"] -= turns.round.repeat(count)
    return Worlds(games, effective, work)


def blind_worlds(observation: Array, count: int, seeds: Array, options: Options) -> Array:
    """Sample games that fit the views alone, and read nothing into the opponents' moves."""
    return games_in(Batch.sample(observation, count, seeds, **_unobserved(options)))


def tells_describe(opponents: Player, options: Options) -> bool:
    """Decide whether the shipped tells predict the dice in these opponents' own games."""
    fingerprint = opponents.fingerprint(options)
    # In a game that is small enough to solve, weighting is cheap and its answer is nearly exact.
    if fingerprint is None or is_solvable(options):
        return False
    (loss,) = cached(("tells", fingerprint), options, lambda: [_loss_by_tells(opponents, options)])
    return bool(loss <= _TEST_MARGIN)


@functools.lru_cache(maxsize=64)
def is_solvable(options: Options) -> bool:
    try:
        require_exact(options)
    except DackelError:
        return False
    return True


def finds_a_die(games: Array, options: Options) -> Array:
    """Mark the animals of which one more card would find a die: games × animals."""
    records, animals = records_of(games), np.arange(ANIMALS)
    dice = (records["dice"][:, : options.dice, None] == animals).sum(1)
    finds: Array = dice > (records["snake_animal"][..., None] == animals + 1).sum(1)
    return finds


def resampled(candidates: Array, weights: Array, count: int, seeds: Array) -> Array:
    """Pick `count` of each row's candidates by their weights, and give each its own future."""
    many = weights.shape[1]
    # The seeds are inverted, since the candidates were drawn from the seeds as they are.
    seeds = spread(~seeds, count + 2).reshape(len(weights), -1)[:, 1:]
    # Systematic resampling, by evenly spaced marks, adds less noise than independent draws do.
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
    """Turn each seed that `spread` has made into a random number in [0, 1)."""
    numbers: Array = (seeds >> np.uint64(11)) / 2**53
    return numbers


def in_parts(rows: Array, games_each: int) -> list[Array]:
    """Split rows that need `games_each` games into parts of at most GAMES_AT_ONCE games."""
    size = max(GAMES_AT_ONCE // games_each, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@functools.lru_cache(maxsize=64)
def _unobserved(options: Options) -> dict[str, Any]:
    """List the options for `Batch.sample`. It reads the memories from each view, in its order."""
    return options.model_dump(exclude={"memory", "preset"})


def _opponents_have_moved(turns: Turns, moves: Array) -> Array:
    """Mark the decisions of the laying at which an opponent has moved, or has called the looks."""
    has_moved = (moves[..., 0] > 0).any(1) | (turns.view["start_seat"] > 0)
    marked: Array = (turns.view["phase"] == LAYING) & has_moved
    return marked


def _weighted_worlds(
    turns: Turns, moves: Array, count: int, many: int, opponents: Player, options: Options
) -> tuple[Array, Array]:
    """Pick `count` of `many` candidates for each decision. Return them, and `Worlds.effective`."""
    seeds, script = seeds_from(turns.uniform), moves.repeat(many, 0)
    candidates = blind_worlds(turns.observation, many, seeds, options)
    me, shown = np.zeros(len(candidates), np.int64), records_of(candidates)["shown"]
    _hide_my_cards(candidates, script)
    weights = likelihoods(candidates, script, me, opponents, options, _DOUBT)
    weights = _tempered(weights.reshape(-1, many), min(_ENOUGH, count / 2))
    weights /= times_drawn(candidates, shown, me).reshape(-1, many)
    # A candidate is picked this often, rounded up or down at random.
    picks = count * weights / weights.sum(1, keepdims=True)
    squared_picks = picks**2 + picks % 1 * (1 - picks % 1)
    return resampled(candidates, weights, count, seeds), count**2 / squared_picks.sum(1)


def _tempered(weights: Array, enough: float) -> Array:
    """Raise each row to the highest power, up to 1, whose effective sample size is `enough`."""
    powers = (weights / weights.max(1, keepdims=True))[:, None] ** _POWERS[:, None]
    sizes = powers.sum(2) ** 2 / (powers**2).sum(2)
    tempered: Array = powers[np.arange(len(weights)), (sizes >= enough).argmax(1)]
    return tempered


def _loss_by_tells(opponents: Player, options: Options) -> Array:
    """Measure by how much the tells worsen the Brier score of `finds_a_die`. Negative is better."""
    batch, losses = Batch(_TEST_GAMES, options), [np.zeros(1)]
    batch.reset(0)
    for number in range(_TEST_STEPS):
        batch.step(opponents.act(Turns.from_batch(batch)))
        # The games take turns, since they all begin in step and so may be in the same phase.
        tested = np.arange(number % 10, _TEST_GAMES, 10)
        turns = Turns.from_batch(batch, tested)
        moves = round_moves(turns, options)
        if len(rows := np.flatnonzero(_opponents_have_moved(turns, moves))):
            turns, truth = turns.take(rows), finds_a_die(games_in(batch)[tested[rows]], options)
            games = blind_worlds(
                turns.observation, _TEST_WORLDS, seeds_from(turns.uniform), options
            )
            blind = _brier_scores(games, truth, options)
            heed_tells(games, turns.view, moves[rows])
            losses.append((_brier_scores(games, truth, options) - blind)[turns.view["hand"] > 0])
    return np.array(np.concatenate(losses).mean())


def _brier_scores(games: Array, truth: Array, options: Options) -> Array:
    """Score the worlds' forecasts of `truth`, less the part that is due to having few worlds."""
    forecast = finds_a_die(games, options).reshape(len(truth), _TEST_WORLDS, -1).mean(1)
    scores: Array = (forecast - truth) ** 2 - forecast * (1 - forecast) / (_TEST_WORLDS - 1)
    return scores


def _hide_my_cards(games: Array, moves: Array) -> None:
    """Turn face down the cards that seat 0 hid. A view only counts them, but `moves` names them."""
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
