"""A recorded game, judged move by move."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dackel_env import GameRecord, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ACTIONS,
    ANIMALS,
    FOCUS_RATE,
    GLANCE_RATE,
    JOKERS,
    LAYING,
    MAX_OF_A_KIND,
    MAX_SEATS,
    MAX_SNAKE,
    NOBODY,
    SLIP_RATE,
)
from dackel_env._shared import batch_of, game_in, rates_by_seat, records_of, spread

from .._core.turns import Turns, turn_in
from .._solver.nash import Nash
from .._solver.tabular import draw
from .judge import Judge, without_glimpses
from .likelihood import face_down_cards
from .player import Player
from .rollouts import draw_futures
from .worlds import in_parts

# The most moves from a round's first card on: cards, extras and passes.
_LONGEST_LAYING = MAX_SNAKE + MAX_OF_A_KIND + MAX_SEATS


class JudgedGame(NamedTuple):
    """Arrays with a row for each move. All figures are shares of the win."""

    seats: Array
    """Who moved."""
    phases: Array
    values: Array
    """Moves × 23, from the mover's own view. NaN if illegal, or if the move was not judged."""
    best: Array
    """The best action, or -1 if the move was not judged."""
    raw_cost: Array
    """What the move lost against the one that looked best, measured again in fresh worlds.

    It may be negative. Unlike `cost`, its mean is not raised by noise.
    """
    error: Array
    """The standard error of `raw_cost`."""
    chances: Array
    """Each seat's chance, given the whole table: at the start, and after each move."""

    @property
    def cost(self) -> Array:
        """What the move lost against `best`: 0 or more, or NaN if it was not judged."""
        return self.raw_cost.clip(0)


def judge_game(
    record: GameRecord,
    judge: Judge,
    worlds: int,
    seats: Collection[int] | None = None,
    with_chances: bool = True,
) -> JudgedGame:
    """Forced moves are not judged, nor are a person's calls, which are made against the clock."""
    options, (tables, history) = without_glimpses(record.options), _tables_of(record)
    step, actions = batch_of(tables.copy(), options).current, np.array(record.actions, np.int64)
    movers, phases = step.seat[:-1], records_of(tables)["phase"][:-1].astype(np.int64)
    if any(record.people) and isinstance(nash := judge.player.agent, Nash):
        start_seat = int(records_of(tables)["start_seat"][0])
        judge = Judge(Player(_AsSolved(nash, options, start_seat), "the judge"))
    is_person = np.array([person is not None for person in record.people])[movers]
    is_judged = (step.action_mask[:-1].sum(1) > 1) & ~(is_person & (phases < LAYING))
    rows = np.flatnonzero(is_judged & np.isin(movers, [*(movers if seats is None else seats)]))

    values, best = np.full((len(actions), ACTIONS), np.nan), np.full(len(actions), NOBODY)
    raw_cost, error = np.full((2, len(actions)), np.nan)
    if len(rows):
        seen = step.observation[rows], step.action_mask[rows], step.uniform[rows]
        turns = Turns(*seen, options=options, history=history[rows])
        values[rows] = judge.values(turns, worlds)
        played = actions[rows]
        is_as_good = values[rows, played] >= np.nanmax(values[rows], 1)
        rivals = np.where(is_as_good, played, np.nanargmax(values[rows], 1))
        raw_cost[rows], error[rows] = _costs(judge, turns, played, rivals, 2 * worlds)
        best[rows] = np.where(raw_cost[rows] > 0, rivals, played)
    chances = _chances(judge, tables, options, record.seed, worlds) if with_chances else np.empty(0)
    return JudgedGame(movers, phases, values, best, raw_cost, error, chances)


def _tables_of(record: GameRecord) -> tuple[Array, Array]:
    """The table before each move and after the last, and the end of each mover's history."""
    tables, history = [], np.full((len(record.actions) + 1, _LONGEST_LAYING, 2), NOBODY, np.int8)
    for number, env in enumerate(record.replay()):
        tables.append(game_in(env))
        if (turns := turn_in(env)) and turns.history is not None:
            latest = turns.history[0, -_LONGEST_LAYING:]
            history[number, : len(latest)] = latest
    records = records_of(games := np.array(tables))
    records["glimpse"] = 0  # A seat is held to the sum of its glimpses.
    for seat, person in enumerate(record.people):
        if person:
            _show_the_truth(records, seat)
    return games, history


def _show_the_truth(records: Array, seat: int) -> None:
    """A person saw the true hand and dice, and nothing says what they kept of them."""
    rows = np.flatnonzero((records["phase"] >= LAYING) & (records["phase"] <= JOKERS))
    seen = records[rows]
    is_in_play = np.arange(seen["dice"].shape[1]) < seen["dice_count"][:, None]
    dice = (seen["dice"][..., None] == np.arange(ANIMALS)) & is_in_play[..., None]
    records["dice_recalled"][rows, seat] = dice.sum(1)
    hand = seen["hand"] + seen["laid"] + face_down_cards(seen)
    records["hand_recalled"][rows, seat] = hand[:, seat]
    # The rates must allow for such a recall. For later rounds they are left as they are.
    records["memory"][rows, seat, SLIP_RATE] = 0
    for rate in (FOCUS_RATE, GLANCE_RATE):
        records["memory"][rows, seat, rate] = seen["memory"][:, seat, rate].clip(1)


class _AsSolved:
    """`nash` at a table where a person's rates were changed. It knows only those of its game."""

    has_memory = False

    def __init__(self, nash: Nash, options: Options, start_seat: int) -> None:
        rates = np.roll(rates_by_seat(options), -start_seat, 0)
        # As the start player sees them, and as the other seat does.
        self._nash, self._rates = nash, np.array([rates, rates[::-1]])

    def act(self, turns: Turns) -> Array:
        return draw(self.probabilities(turns), turns.uniform)

    def probabilities(self, turns: Turns) -> Array:
        turns = turns.take(slice(None))
        turns.view["memory"][:, :2] = self._rates[turns.view["start_seat"]]
        return self._nash.probabilities(turns)


def _costs(
    judge: Judge, turns: Turns, played: Array, rivals: Array, worlds: int
) -> tuple[Array, Array]:
    """The best of many noisy values is too high, so the two moves meet again in other worlds."""
    turns.uniform = (turns.uniform + 0.5) % 1
    actions = np.arange(ACTIONS)
    wanted = (actions == played[:, None]) ^ (actions == rivals[:, None])
    cost, error = np.zeros((2, len(turns)))
    for rows, outcomes in judge.outcomes(turns, wanted, worlds):
        places = np.arange(len(rows))
        lost = outcomes[places, rivals[rows]] - outcomes[places, played[rows]]
        cost[rows], error[rows] = lost.mean(1), lost.std(1, ddof=1) / np.sqrt(worlds)
    return cost, error


def _chances(judge: Judge, tables: Array, options: Options, seed: int, worlds: int) -> Array:
    # All positions meet the same futures, so that noise does not look like a turn of the game.
    seeds, chances = spread(seed, worlds + 1)[1:], []
    for rows in in_parts(np.arange(len(tables)), worlds):
        games = tables[rows].repeat(worlds, 0)
        draw_futures(games, np.tile(seeds, len(rows)))
        shares = judge.shares(games, np.arange(len(games)), None, options)
        chances.append(shares.reshape(len(rows), worlds, -1).mean(1))
    return np.concatenate(chances)
