"""Finds the moves of the current round, from its first card on."""

import numpy as np

from dackel_env import Options
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ANIMALS, EXTRA, FACE_DOWN, HIDE, LAYING, NOBODY, PASS
from dackel_env._shared import SECRET

from .._core.turns import Turns


def round_moves(turns: Turns, options: Options) -> Array:
    """Return the end of `turns.history` that is this round's laying. It is empty in other phases.

    Where the history is not known or does not fit the view, the moves are read from the snake.
    """
    views, history = turns.view, turns.history
    if history is None or not history.size:
        history = np.full((len(turns), 1, 2), NOBODY, np.int8)
    laid = _cards_by_seat(views)
    # A seat that lays the last card of its hand is out of the round without a pass.
    passes = (views["passed"] & (laid < np.minimum(views["cards_left"], options.hand_size))).sum(1)
    extras = sum(options.specials) - views["specials_left"].astype(int)
    extras -= views["special_count"].sum(1) + views["hidden"].sum(1)
    count = (laid.sum(1) + passes + extras) * (views["phase"] == LAYING)

    number = np.arange(max(count.max(), 1))
    places = ((history[..., 0] != NOBODY).sum(1) - count)[:, None] + number
    moves = np.take_along_axis(history, places.clip(0, history.shape[1] - 1)[..., None], 1)
    moves[(number >= count[:, None]) | (places < 0)] = NOBODY
    fits = _match_the_snake(moves, views)
    for action, times in ((PASS, passes), (EXTRA, extras)):
        fits &= (moves[..., 1] == action).sum(1) == times
    for row in np.flatnonzero(~fits & (count > 0)):
        guess = _from_snake(views[row], options.hand_size, int(extras[row]))[: len(number)]
        moves[row] = NOBODY
        moves[row, : len(guess)] = np.reshape(guess, (-1, 2))
    return moves


def is_card(actions: Array) -> Array:
    cards: Array = ((actions >= 0) & (actions < PASS)) | (actions == SECRET)
    return cards


def is_hide(actions: Array) -> Array:
    hides: Array = is_card(actions) & (actions >= HIDE)
    return hides


def _cards_by_seat(views: Array) -> Array:
    seats = np.arange(views["passed"].shape[1]) + 1
    cards: Array = (views["snake_seat"][:, None] == seats[:, None]).sum(2)
    return cards


def _match_the_snake(moves: Array, views: Array) -> Array:
    """Mark the rows whose moves lay exactly the snake that their view shows."""
    rows, numbers = np.nonzero(cards := is_card(moves[..., 1]))
    places = (cards.cumsum(1) - 1)[rows, numbers].clip(max=views["snake_seat"].shape[1] - 1)
    seats, actions = moves[rows, numbers].T
    animals = np.where(actions == SECRET, FACE_DOWN, actions % ANIMALS + 1)
    differs = views["snake_seat"][rows, places] != seats + 1
    differs |= views["snake_animal"][rows, places] != animals
    fits: Array = cards.sum(1) == (views["snake_seat"] > 0).sum(1)
    fits &= is_hide(moves[..., 1]).sum(1) == views["hidden"].sum(1)
    fits[rows[differs]] = False
    return fits


def _from_snake(seen: Array, hand_size: int, extras: int) -> list[tuple[int, int]]:
    """Guess moves that lead to a view, which does not say when extras were played or what I hid."""
    seats, length = int(seen["num_players"]), int(np.count_nonzero(seen["snake_seat"]))
    owners = (seen["snake_seat"][:length] - 1).tolist()
    animals = (seen["snake_animal"][:length] - 1).tolist()
    in_hand = np.minimum(seen["cards_left"][:seats], hand_size).tolist()
    seat, to_hide, place = int(seen["start_seat"]), int(seen["hidden"][0]), 0
    moves: list[tuple[int, int]] = []
    while place < length or (seat and seen["passed"][seat]):
        run = next((n for n, owner in enumerate(owners[place:]) if owner != seat), length - place)
        others = {*owners[place + run :], *np.flatnonzero(seen["passed"][:seats] == 0).tolist()}
        # Several cards in a row needed extras, unless all other seats may have passed before them.
        run = min(run, 1 + extras) if others - {seat} else min(run, 1)
        if in_hand[seat] and not run:
            moves.append((seat, PASS))
            in_hand[seat] = 0
        if run:
            moves += [(seat, EXTRA)] * (run - 1)
            extras, in_hand[seat] = extras - (run - 1), in_hand[seat] - run
        for animal in animals[place : place + run]:
            hides = seat == 0 and to_hide > 0
            to_hide -= hides
            action = HIDE + animal if hides else animal
            moves.append((seat, SECRET if animal + 1 == FACE_DOWN else action))
        place, seat = place + run, (seat + 1) % seats
    return moves
