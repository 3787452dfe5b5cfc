"""Finds how likely a policy is to have made this round's moves, by playing the round again."""

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import (
    COPIES,
    EXTRA,
    EXTRA_CARD,
    HIDE,
    HIDE_CARD,
    LAYING,
    LOOK,
    MAX_SEATS,
    NOBODY,
    STOP,
)
from dackel_env._shared import SECRET, batch_of, games_in, records_of

from .player import Player, turns_at
from .round_moves import is_card

# An opponent who does not play as assumed is taken to make this share of its moves at random.
_STRAYING = 0.3
# The fields of a game that are zero when a round begins.
_CLEARED = (
    *("hand_ticks", "dice_ticks", "hand_recalled", "dice_recalled", "die_noticed"),
    *("snake_length", "snake_animal", "snake_seat", "snake_hidden", "laid", "hidden"),
    *("passed", "owed", "specials_used"),
)


def likelihoods(
    games: Array, moves: Array, me: Array, opponents: Player, options: Options, doubt: float = 0.0
) -> Array:
    """Return for each game in the laying the probability that the other seats make their `moves`.

    `moves` and `me` count seats as their game does. `doubt` is the probability that a seat strays
    from the policy of `opponents`.
    """
    hand_ticks, dice_ticks = (records_of(games)[f"{look}_ticks"] for look in ("hand", "dice"))
    batch = batch_of(_at_round_start(games, moves), options, begin=True)
    script = np.concatenate([_with_secrets(games, moves), np.full_like(moves[:, :1], NOBODY)], 1)
    rows, played = np.arange(len(games)), np.zeros(len(games), np.int64)
    as_assumed, straying = np.ones((2, len(games), MAX_SEATS))
    while True:
        step, now = batch.current, records_of(games_in(batch))
        seats, actions = script[rows, played].T
        looks_on = (now["hand_ticks"] < hand_ticks) & (now["dice_ticks"] == 0)
        looks_on |= (now["dice_ticks"] > 0) & (now["dice_ticks"] < dice_ticks)
        is_call = now["phase"] < LAYING
        actions = np.where(is_call, np.where(looks_on, LOOK, STOP), actions)
        # Moves that were guessed from the snake may prove illegal, and then the replay stops.
        goes_on = (is_call | (seats == step.seat)) & step.action_mask[rows, actions]
        goes_on &= (actions != NOBODY) & (now["round"] == records_of(games)["round"])
        if not goes_on.any():
            break
        if len(asked := np.flatnonzero(goes_on & (step.seat != me))):
            turns = turns_at(step, asked, options)
            at_random = 1 / turns.action_mask.sum(1)
            prob = opponents.probs(turns)[np.arange(len(asked)), actions[asked]]
            as_assumed[asked, step.seat[asked]] *= prob
            straying[asked, step.seat[asked]] *= prob + _STRAYING * (at_random - prob)
        batch.step(actions, where=goes_on)
        played += goes_on & ~is_call
    probabilities: Array = (as_assumed + doubt * (straying - as_assumed)).prod(1)
    return probabilities


def times_drawn(games: Array, shown: Array, me: Array) -> Array:
    """Count the ways in which `Batch.sample` arrives at the opponents' hands of each game.

    It fills up a hand around the cards that were laid, so it counts a pair twice if one of the two
    was laid: either could have been that card. `shown` is the cards that were known beforehand.
    """
    records = records_of(games)
    face_up, face_down = records["laid"], face_down_cards(records)
    is_pair = records["hand"] + face_up + face_down == COPIES
    twice = is_pair & np.where(face_up, (face_up == 1) & (shown == 0), face_down > 0)
    twice[np.arange(len(games)), me] = False
    ways: Array = 2.0 ** twice.sum((1, 2))
    return ways


def face_down_cards(records: Array) -> Array:
    """Count the face-down cards in the snake: games × seats × animals."""
    cards = np.zeros_like(records["laid"])
    rows, places = np.nonzero(records["snake_hidden"])
    seats, animals = (records[name][rows, places] - 1 for name in ("snake_seat", "snake_animal"))
    np.add.at(cards, (rows, seats, animals), 1)
    return cards


def _at_round_start(games: Array, moves: Array) -> Array:
    """Rewind copies of the games to the start of their round, with the same hands and dice.

    The games keep their seeds, so each seat will notice the same cards and dice again.
    """
    games = games.copy()
    records = records_of(games)
    laid = records["laid"] + face_down_cards(records)
    records["hand"] += laid
    records["hand_size"] += laid.sum(2, dtype=np.int8)
    extras = np.zeros_like(records["hidden"])
    rows, numbers = np.nonzero(moves[..., 1] == EXTRA)
    np.add.at(extras, (rows, moves[rows, numbers, 0]), 1)
    for kind, spent in ((HIDE_CARD, records["hidden"]), (EXTRA_CARD, extras)):
        records["specials"][..., kind] += spent
        records["special_count"] += spent
    for name in _CLEARED:
        records[name] = 0
    records["dealt_round"], records["dealt_roll"] = records["round"], records["dice"]
    return games


def _with_secrets(games: Array, moves: Array) -> Array:
    """Replace each face-down card in `moves` by the animal that it is in that game."""
    moves = moves.copy()
    rows, numbers = np.nonzero(moves[..., 1] == SECRET)
    places = is_card(moves[..., 1]).cumsum(1)[rows, numbers] - 1
    moves[rows, numbers, 1] = HIDE + records_of(games)["snake_animal"][rows, places] - 1
    return moves
