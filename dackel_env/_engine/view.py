"""The observation: what one seat may know. Its seats are counted from the observer, who is 0."""

from typing import Annotated, Protocol

import numpy as np

from .._base.arrays import Array
from .._base.terms import (
    CARDS,
    COPIES,
    DICE,
    DICE_LOOK,
    FACE_DOWN,
    HAND_SIZE,
    KINDS,
    LAYING,
    MAX_OF_A_KIND,
    MAX_SEATS,
    MAX_SNAKE,
    MAX_SPECIALS,
    MAX_TICKS,
    OVER,
    PERCENT,
)
from .._jit.compiler import compiled
from .._jit.intrinsics import clear, copy
from .._jit.layout import Field, dtype_of, fields_of
from .game import (
    BY_ANIMAL,
    BY_SEAT,
    BY_SEAT_AND_ANIMAL,
    BY_SEAT_AND_RATE,
    GLIMPSE,
    GOAL,
    MAX_LOOK,
    NUM_PLAYERS,
    PHASE,
    SETTLED_BARE,
    SETTLED_DICE,
    SHOWN,
    SNAKE,
    Game,
    places_between,
    seat_after,
)


class View(Protocol):
    phase: Annotated[int, PHASE]
    my_turn: Annotated[int, Field((), 1, "whether I am to move")]
    start_seat: Annotated[int, Field((), MAX_SEATS - 1, "this round's start player")]
    owed: Annotated[int, Field((), HAND_SIZE, "cards that the turn still owes after an extra")]
    num_players: Annotated[int, NUM_PLAYERS]
    goal: Annotated[int, GOAL]
    max_look: Annotated[int, MAX_LOOK]
    glimpse: Annotated[int, GLIMPSE]
    hand_ticks: Annotated[int, Field((), MAX_TICKS, "length of this round's hand look so far")]
    dice_ticks: Annotated[int, Field((), MAX_TICKS, "length of this round's dice look so far")]
    specials_left: Annotated[int, Field((), MAX_SPECIALS, "size of the special pile")]
    hand: Annotated[
        Array, Field(BY_ANIMAL, COPIES, "my hand; zero during the looks and once I have passed")
    ]
    hand_recalled: Annotated[Array, Field(BY_ANIMAL, COPIES, "the hand cards that I noticed")]
    dice_recalled: Annotated[
        Array, Field(BY_ANIMAL, DICE, "my recall of the dice; in glimpse mode, this step's glimpse")
    ]
    specials: Annotated[Array, Field((KINDS,), MAX_OF_A_KIND, "my hides, extras and jokers")]
    cards_left: Annotated[Array, Field(BY_SEAT, CARDS, "cards not yet discarded")]
    passed: Annotated[Array, Field(BY_SEAT, 1, "who has passed")]
    special_count: Annotated[Array, Field(BY_SEAT, MAX_SPECIALS, "special cards held")]
    hidden: Annotated[Array, Field(BY_SEAT, HAND_SIZE, "face-down cards in the snake")]
    memory: Annotated[Array, Field(BY_SEAT_AND_RATE, PERCENT, "hand, focus, glance and slip rate")]
    owned: Annotated[
        Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "cards not yet discarded, the snake's included")
    ]
    laid: Annotated[
        Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "cards in the snake whose animal I know")
    ]
    shown: Annotated[Array, SHOWN]
    snake_animal: Annotated[
        Array, Field(SNAKE, FACE_DOWN, "0 for no card, id + 1, or 10 for another's face-down card")
    ]
    snake_seat: Annotated[Array, Field(SNAKE, MAX_SEATS, "0 for no card, else seat + 1")]
    settled_dice: Annotated[Array, SETTLED_DICE]
    settled_bare: Annotated[Array, SETTLED_BARE]


VIEW_FIELDS = fields_of(View)
VIEW = dtype_of(VIEW_FIELDS)

# This many places of the snake fill whole vectors of 16 bytes. The rest get a loop of their own,
# because a partial vector is very slow on some CPUs.
_VECTORS = MAX_SNAKE // 16 * 16


@compiled
def show_card(game: Game, place: int, me: np.int8, seats: np.int8, view: View) -> None:
    """Write one card of the snake as the seat `me` sees it.

    It computes in bytes and without branches, so that a loop over it can be vectorised.
    """
    seat, animal = game.snake_seat[place], game.snake_animal[place]
    turned = np.int8(seat - me) if seat > me else np.int8(seat - me + seats)
    secret = (game.snake_hidden[place] != 0) & (turned != 1)
    view.snake_seat[place] = turned if seat else np.int8(0)
    view.snake_animal[place] = np.int8(FACE_DOWN) if secret else animal


@compiled
def show_snake(game: Game, me: int, view: View) -> None:
    seats = np.int8(game.num_players)
    for place in range(_VECTORS):
        show_card(game, place, np.int8(me), seats, view)
    for place in range(_VECTORS, game.snake_length):
        show_card(game, place, np.int8(me), seats, view)
    if game.hidden[me]:
        for place in range(game.snake_length):
            is_mine = game.snake_seat[place] == me + 1
            view.laid[0, game.snake_animal[place] - 1] += is_mine & game.snake_hidden[place]


@compiled
def observe(game: Game, me: int, view: View) -> None:
    """Fill `view` with what the seat `me` may know of the game."""
    clear(view)
    view.phase = game.phase
    view.my_turn = (game.turn == me) & (game.phase != OVER)
    view.start_seat = places_between(game, me, game.start_seat)
    view.owed = game.owed
    view.num_players = game.num_players
    view.goal = game.goal
    view.max_look = game.max_look
    view.glimpse = game.glimpse
    view.hand_ticks = game.hand_ticks
    view.dice_ticks = game.dice_ticks
    view.specials_left = game.specials_left
    copy(view.settled_dice, game.settled_dice)

    copy(view.specials, game.specials[me])
    copy(view.hand_recalled, game.hand_recalled[me])
    if game.phase == LAYING and not game.passed[me]:
        copy(view.hand, game.hand[me])
    if not game.glimpse:
        copy(view.dice_recalled, game.dice_recalled[me])
    elif game.phase == DICE_LOOK and game.turn == me:
        copy(view.dice_recalled, game.glimpsed[me])

    for places in range(game.num_players):
        seat = seat_after(game, me, places)
        view.cards_left[places] = game.cards_left[seat]
        view.passed[places] = game.passed[seat]
        view.special_count[places] = game.special_count[seat]
        view.hidden[places] = game.hidden[seat]
        view.settled_bare[places] = game.settled_bare[seat]
        copy(view.memory[places], game.memory[seat])
        copy(view.owned[places], game.owned[seat])
        copy(view.laid[places], game.laid[seat])
        copy(view.shown[places], game.shown[seat])

    show_snake(game, me, view)
