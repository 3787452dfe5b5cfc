"""Judges a recorded game move by move."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from dackel_env import GameRecord, Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    ACTIONS,
    ANIMALS,
    DICE_LOOK,
    FOCUS_RATE,
    GLANCE_RATE,
    HAND_LOOK,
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
from .costs import Costs, costs_of
from .judge import Judge
from .likelihood import face_down_cards
from .player import Player
from .rollouts import draw_futures
from .worlds import in_parts

# The laying of one round has at most this many moves: cards, extras and passes.
_LONGEST_LAYING = MAX_SNAKE + MAX_OF_A_KIND + MAX_SEATS


class JudgedGame(NamedTuple):
    """What a judge makes of a recorded game. All figures are shares of the win.

    Each array but `chances` has a row for each move. A move that was not judged has NaN.
    """

    seats: Array
    """The seat that moved."""
    phases: Array
    moments: list[str]
    """When the move was made, in words such as "round 3, after 4 cards of the snake"."""
    chances: Array
    """Each seat's chance to win, given the whole table: at the start, and after each move."""
    values: Array
    """Moves × 23: what each legal action was worth, by what the seat that moved could know."""
    best: Array
    """The best action that was found, or -1 if the move was not judged."""
    raw_cost: Array
    """What the move lost against its likeliest rival, measured in fresh worlds.

    It may be negative. Unlike that of `cost`, its mean is not raised by noise.
    """
    error: Array
    """The standard error of `raw_cost`."""
    is_mistake: Array
    """Whether the cost stood out from the noise in two independent measurements."""
    reasons: Array
    """For a mistake, a sentence that says why it was one. For other moves it is empty."""

    @property
    def cost(self) -> Array:
        """What each move lost against `best`, which is 0 or more."""
        return self.raw_cost.clip(0)


def judge_game(
    record: GameRecord,
    judge: Judge,
    worlds: int,
    seats: Collection[int] | None = None,
    with_chances: bool = True,
    progress: Callable[[float], None] | None = None,
) -> JudgedGame:
    """Judge the moves of `seats`, or of all seats. `progress` gets the share that is done.

    Forced moves are not judged, nor are a person's calls, which are made against the clock.
    """
    options, (tables, history) = judge.options, _tables_of(record)
    step, actions = batch_of(tables.copy(), options).current, np.array(record.actions, np.int64)
    before = records_of(tables)[:-1]
    movers, phases = step.seat[:-1], before["phase"].astype(np.int64)
    if any(record.people) and isinstance(nash := judge.player.agent, Nash):
        start_seat = int(records_of(tables)["start_seat"][0])
        judge = Judge(options, Player(_NashWithPerson(nash, options, start_seat), "the judge"))
    is_person = np.array([person is not None for person in record.people])[movers]
    is_judged = (step.action_mask[:-1].sum(1) > 1) & ~(is_person & (phases < LAYING))
    if seats is not None:
        is_judged &= np.isin(movers, list(seats))

    costs = _unjudged(len(actions))
    if len(rows := np.flatnonzero(is_judged)):
        seen = step.observation[rows], step.action_mask[rows], step.uniform[rows]
        turns = Turns(*seen, options=options, history=history[rows], round=before["round"][rows])
        found = costs_of(judge, turns, actions[rows], worlds, progress or (lambda _: None))
        for column, entries in zip(costs, found, strict=True):
            column[rows] = entries
    chances = _chances(judge, tables, record.seed, worlds) if with_chances else np.empty(0)
    return JudgedGame(movers, phases, [_moment(each) for each in before], chances, *costs)


def _unjudged(moves: int) -> Costs:
    return Costs(
        values=np.full((moves, ACTIONS), np.nan),
        best=np.full(moves, NOBODY),
        raw_cost=np.full(moves, np.nan),
        error=np.full(moves, np.nan),
        is_mistake=np.zeros(moves, bool),
        reasons=np.full(moves, "", object),
    )


def _moment(table: Array) -> str:
    """Say when a move was made at this table, so that two like moves can be told apart."""
    cards = int(table["snake_length"])
    if table["phase"] == HAND_LOOK:
        when = f"after tick {table['hand_ticks']} of the hand look"
    elif table["phase"] == DICE_LOOK:
        when = f"after tick {table['dice_ticks']} of the dice look"
    elif table["phase"] == JOKERS:
        when = "at the jokers"
    elif cards == 0:
        when = "before the first card"
    else:
        when = f"after {cards} {'card' if cards == 1 else 'cards'} of the snake"
    return f"round {table['round'] + 1}, {when}"


def _tables_of(record: GameRecord) -> tuple[Array, Array]:
    """Return the table before each move and after the last, and each mover's latest history."""
    tables, history = [], np.full((len(record.actions) + 1, _LONGEST_LAYING, 2), NOBODY, np.int8)
    for number, env in enumerate(record.replay()):
        tables.append(game_in(env))
        if (turns := turn_in(env)) and turns.history is not None:
            latest = turns.history[0, -_LONGEST_LAYING:]
            history[number, : len(latest)] = latest
    records = records_of(games := np.array(tables))
    records["glimpse"] = 0  # A seat is judged as if it had added up its glimpses.
    for seat, person in enumerate(record.people):
        if person:
            _show_the_truth(records, seat)
    return games, history


def _show_the_truth(records: Array, seat: int) -> None:
    """Let a person's seat recall its whole hand and all dice, since they were shown those."""
    rows = np.flatnonzero((records["phase"] >= LAYING) & (records["phase"] <= JOKERS))
    seen = records[rows]
    is_in_play = np.arange(seen["dice"].shape[1]) < seen["dice_count"][:, None]
    dice = (seen["dice"][..., None] == np.arange(ANIMALS)) & is_in_play[..., None]
    records["dice_recalled"][rows, seat] = dice.sum(1)
    hand = seen["hand"] + seen["laid"] + face_down_cards(seen)
    records["hand_recalled"][rows, seat] = hand[:, seat]
    # No world could be sampled unless the rates make such a recall possible.
    records["memory"][rows, seat, SLIP_RATE] = 0
    for rate in (FOCUS_RATE, GLANCE_RATE):
        records["memory"][rows, seat, rate] = seen["memory"][:, seat, rate].clip(1)


class _NashWithPerson:
    """Lets `nash` play after `_show_the_truth`, by restoring the rates that it was solved for."""

    has_memory = reads_history = has_own_randomness = False

    def __init__(self, nash: Nash, options: Options, start_seat: int) -> None:
        rates = np.roll(rates_by_seat(options), -start_seat, 0)
        # A view counts seats from itself, so the two seats see the rates in opposite orders.
        self._nash, self._rates = nash, np.array([rates, rates[::-1]])

    def act(self, turns: Turns) -> Array:
        return draw(self.probabilities(turns), turns.uniform)

    def probabilities(self, turns: Turns) -> Array:
        turns = turns.take(slice(None))
        turns.view["memory"][:, :2] = self._rates[turns.view["start_seat"]]
        return self._nash.probabilities(turns)


def _chances(judge: Judge, tables: Array, seed: int, worlds: int) -> Array:
    """Estimate each seat's share of the win at each of the true tables."""
    # All tables meet the same futures, so that noise does not look like a turn of the game.
    seeds, chances = spread(seed, worlds + 1)[1:], []
    for rows in in_parts(np.arange(len(tables)), worlds):
        games = tables[rows].repeat(worlds, 0)
        draw_futures(games, np.tile(seeds, len(rows)))
        shares = judge.shares_after(judge.finish_round(games))
        chances.append(shares.reshape(len(rows), worlds, -1).mean(1))
    return np.concatenate(chances)
