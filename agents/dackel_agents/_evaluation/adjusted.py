"""Adjusted win shares, which estimate an agent's win share without most of the luck.

Among a field whose policy is known, an agent's win share is a judge's own in that seat, plus the
expected sum of its moves' advantages over the judge's. Each advantage is measured in worlds of
which the true table is one, by rollouts to the end of the game, so the sum has no bias.
"""

from typing import NamedTuple

import numpy as np

from dackel_env import Batch, DackelError, Options, view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import JOKERS, LAYING, NOBODY
from dackel_env._shared import SECRET, games_in, rates_by_seat, records_of, spread

from .._core.turns import Agent, Turns
from .._search.likelihood import likelihoods, times_drawn
from .._search.player import Player, turns_at
from .._search.rollouts import roll_out
from .._search.round_moves import is_hide
from .._search.worlds import blind_worlds, fractions, in_parts, resampled, seeds_from

# A move that the judge never makes has this many candidates weighted, and this many worlds played.
# Other moves get fewer, in proportion to how often the judge would have moved otherwise.
CANDIDATES, WORLDS = 2048, 256
# For each game that is adjusted, the judge's own share is estimated from this many others.
_JUDGES_GAMES = 512


class _Decision(NamedTuple):
    """A decision of a real game, at which the judge might have made another move."""

    game: int
    seed: np.uint64
    table: Array
    observation: Array
    kept: Array
    """Seats × animals: the cards in this round's hands that were kept from the last round."""
    moves: Array
    """The seat and the action of each move in this round's laying so far."""
    action: int
    instead: Array
    """The judge's answers that differ from `action`, out of WORLDS evenly spread tries."""


def players_of(options: Options, judge: Agent, field: Agent | None) -> tuple[Player, Player | None]:
    """Wrap the judge and the field, or raise an error if either cannot serve in this game."""
    if options.glimpse:
        raise DackelError(
            "adjusted win shares need agents that decide by the observation alone, which in "
            "glimpse mode does not hold the recall"
        )
    others = None if field is None else Player(field, "the field").tried_out(options)
    return Player(judge, "the judge").tried_out(options), others


def adjusted_shares(
    options: Options,
    seeds: Array,
    actions: Array,
    seats: Array,
    judge: Agent,
    field: Agent | None = None,
) -> Array:
    """Estimate one seat's win share from each game, without bias. It may lie outside 0 to 1.

    Args:
        options: The options of the games.
        seeds: Each game's seed.
        actions: The actions that were played, games × moves, padded with -1.
        seats: For each game, the seat whose share is wanted.
        judge: The agent that values the moves. The more it plays like that seat, the less noise.
        field: The agent that played all other seats, if that was not the judge.
    """
    player, others = players_of(options, judge, field)
    seats, shares = np.asarray(seats), np.empty(len(seeds))
    for rows in in_parts(np.arange(len(seeds)), WORLDS):
        shares[rows] = _judges_shares(options, seeds[rows], seats[rows], player, others)
        decisions = _decisions(options, seeds[rows], actions[rows], seats[rows], player)
        for part in in_parts(np.arange(len(decisions)), WORLDS):
            chosen = [decisions[number] for number in part]
            games = rows[[each.game for each in chosen]]
            np.add.at(shares, games, _advantages(options, chosen, seats[games], player, others))
    return shares


def _judges_shares(
    options: Options, seeds: Array, seats: Array, judge: Player, field: Player | None
) -> Array:
    """Estimate the share that the judge itself would win in each of these seats."""
    if field is None and len(set(rates_by_seat(options))) == 1:
        return np.full(len(seeds), 1 / options.num_players)
    batch = Batch(len(seeds) * _JUDGES_GAMES, options, autoreset=False)
    batch.reset(seeds=spread(seeds, _JUDGES_GAMES + 1).reshape(len(seeds), -1)[:, 1:].ravel())
    me = seats.repeat(_JUDGES_GAMES)
    shares = roll_out(games_in(batch), None, options, judge, field, me)[np.arange(len(me)), me]
    means: Array = shares.reshape(len(seeds), -1).mean(1)
    return means


def _decisions(
    options: Options, seeds: Array, actions: Array, seats: Array, judge: Player
) -> list[_Decision]:
    """Play the games again, and collect the decisions at which the judge might differ."""
    batch = Batch(len(seeds), options, autoreset=False)
    step, decisions = batch.reset(seeds=seeds), []
    kept = np.zeros_like(records_of(games_in(batch))["hand"])
    moves: list[list[tuple[int, int]]] = [[] for _ in seeds]
    for taken in actions.T.astype(np.int64):
        if not (is_running := (step.seat != NOBODY) & (taken != NOBODY)).any():
            break
        before = records_of(tables := games_in(batch).copy())
        rows = np.flatnonzero(is_running & (step.seat == seats) & (step.action_mask.sum(1) > 1))
        own_seeds = spread(seeds_from(step.uniform[rows]), 3).reshape(-1, 3)
        answers = _answers(judge, turns_at(step, rows.repeat(WORLDS), options), own_seeds[:, 1])
        for row, seed, answer in zip(rows, own_seeds[:, 2], answers, strict=True):
            if len(instead := answer[answer != taken[row]]):
                script = np.array(moves[row] or [(NOBODY, NOBODY)], np.int8)
                seen = tables[row], step.observation[row], kept[row].copy(), script
                decisions.append(_Decision(int(row), seed, *seen, taken[row], instead))
        for row in np.flatnonzero(is_running & (before["phase"] == LAYING)):
            moves[row].append((step.seat[row], taken[row]))
        step = batch.step(taken, where=is_running)
        after = records_of(games_in(batch))
        for row in np.flatnonzero(after["round"] != before["round"]):
            moves[row], kept[row] = [], _kept_cards(before[row], after[row])
    return decisions


def _answers(judge: Player, turns: Turns, seeds: Array) -> Array:
    """Ask the judge with fresh random numbers, and return its actions: decisions × WORLDS."""
    turns.uniform = ((np.arange(WORLDS) / WORLDS + fractions(seeds)[:, None]) % 1).ravel()
    return (judge.act(turns) if len(turns) else seeds).reshape(-1, WORLDS)


def _kept_cards(before: Array, after: Array) -> Array:
    """Return the hands of a new round, without the cards that were just drawn."""
    kept: Array = after["hand"].copy()
    for seat, pile in enumerate(after["pile"]):
        np.subtract.at(kept[seat], pile[before["drawn"][seat] : after["drawn"][seat]], 1)
    return kept


def _advantages(
    options: Options, decisions: list[_Decision], seats: Array, judge: Player, field: Player | None
) -> Array:
    """Measure by how much each move beats the judge's own choice, in share of the win."""
    pairs = zip(decisions, seats, strict=True)
    worlds, me = map(
        np.concatenate,
        zip(*(_worlds(options, each, seat, field or judge) for each, seat in pairs), strict=True),
    )
    counts = [len(each.instead) for each in decisions]
    taken = np.repeat([each.action for each in decisions], counts)
    instead = np.concatenate([each.instead for each in decisions])
    rows = np.arange(len(me))
    gains = roll_out(worlds.copy(), taken, options, judge, field, me)[rows, me]
    gains -= roll_out(worlds, instead, options, judge, field, me)[rows, me]
    return np.bincount(np.arange(len(decisions)).repeat(counts), gains) / WORLDS


def _worlds(options: Options, decision: _Decision, seat: int, field: Player) -> tuple[Array, Array]:
    """Return a world for each of the judge's other actions, and the seat that decides in each.

    The true table is a draw from the seat's posterior. If it joins the candidates and is weighted
    as they are, a candidate that is picked is such a draw too, however few there are.
    """
    count, true = len(decision.instead), decision.table[None]
    record, seats, seed = records_of(true)[0], options.num_players, np.array([decision.seed])
    if record["phase"] == JOKERS:
        return resampled(true, np.ones((1, 1)), count, seed), np.full(count, seat)
    has_told = (~np.isin(decision.moves[:, 0], (NOBODY, seat))).any()
    many = CANDIDATES * count // WORLDS if has_told else count
    from_me = (np.arange(seats) + seat) % seats
    # Earlier rounds' moves tell of the cards that were kept, so all worlds keep the true ones.
    known, observation = decision.kept.copy(), decision.observation.copy()
    known[seat] = record["hand"][seat] if record["phase"] < LAYING else known[seat]
    view(observation)["shown"][:seats] = known[from_me]
    drawn = blind_worlds(observation[None], many, seed, options)
    _copy_from(record, records_of(drawn), from_me)

    tables, me = np.concatenate([drawn, true]), np.r_[np.zeros(many, np.int64), seat]
    weights = np.ones(many + 1)
    if record["phase"] == LAYING:
        moves = np.repeat([_as_seen(decision.moves, seat, seats), decision.moves], [many, 1], 0)
        shown = np.repeat([view(observation)["shown"], known], [many, 1], 0)
        weights = likelihoods(tables, moves, me, field, options) / times_drawn(tables, shown, me)
        if not weights[-1] > 0:
            raise DackelError("the field would never have made the other seats' moves of a game")
    worlds = resampled(tables, weights[None], count, seed)
    return worlds, records_of(worlds)["turn"].astype(np.int64)


def _copy_from(true: Array, drawn: Array, from_me: Array) -> None:
    """Copy what is not sampled from the true table, with seats counted from the deciding one."""
    for name in ("shown", "specials"):
        drawn[name][:, : len(from_me)] = true[name][from_me]
    for name in ("special_pile", "snake_hidden"):
        drawn[name] = true[name]
    drawn["laid"][:, 0] = true["laid"][from_me[0]]
    drawn["max_rounds"] = true["max_rounds"] - true["round"]


def _as_seen(moves: Array, seat: int, seats: int) -> Array:
    """Rewrite moves as `seat` saw them: counted from itself, and with others' hides secret."""
    movers, actions = moves.T
    actions = np.where(is_hide(actions) & (movers != seat), SECRET, actions)
    return np.stack([np.where(movers == NOBODY, NOBODY, (movers - seat) % seats), actions], 1)
