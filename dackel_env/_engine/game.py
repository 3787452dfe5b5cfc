"""The record that holds one whole game. Its seats are absolute, not counted from an observer."""

import math
from typing import Annotated, Protocol

import numpy as np

from .._base.arrays import Array
from .._base.terms import (
    ANIMALS,
    CARDS,
    COPIES,
    DICE,
    HAND_SIZE,
    KINDS,
    MAX_FACES,
    MAX_OF_A_KIND,
    MAX_SEATS,
    MAX_SNAKE,
    MAX_SPECIALS,
    MAX_TICKS,
    OVER,
    PERCENT,
    RATE_NAMES,
)
from .._jit.compiler import compiled
from .._jit.layout import Field, dtype_of, fields_of

BY_SEAT = (MAX_SEATS,)
BY_ANIMAL = (ANIMALS,)
BY_SEAT_AND_ANIMAL = (MAX_SEATS, ANIMALS)
BY_SEAT_AND_RATE = (MAX_SEATS, len(RATE_NAMES))
SNAKE = (MAX_SNAKE,)
# A byte of `settled_snake` encodes a card's seat, its animal, and whether it found a die.
SETTLED_CARD = (MAX_SEATS, ANIMALS, 2)
# Two faces of a die are packed into each byte, which keeps a game within a kilobyte.
FACE_BITS = 4
FACE_PAIRS = (MAX_FACES + 1) // 2

# `Game` and `View` both have these fields.
PHASE = Field((), OVER, "0 hand look, 1 dice look, 2 lay, 3 jokers, 4 over")
NUM_PLAYERS = Field((), MAX_SEATS, "seats at the table")
GOAL = Field((), CARDS - 1, "the game ends once a seat is down to this many cards")
MAX_LOOK = Field((), MAX_TICKS, "the most ticks that a look may last")
GLIMPSE = Field((), 1, "1 if each tick's dice are shown once, and no recall is kept")
SHOWN = Field(BY_SEAT_AND_ANIMAL, COPIES, "cards of this round's hand that failures showed")
SETTLED_DICE = Field(BY_ANIMAL, DICE, "true dice at the latest settlement")
SETTLED_BARE = Field(BY_SEAT, HAND_SIZE, "bare cards at the latest settlement; 0 after jokers")


class Game(Protocol):
    """The fields of a game. Those that every step reads come first, to share cache lines."""

    seed: Annotated[np.uint64, Field(dtype=np.uint64)]
    round: Annotated[int, Field(dtype=np.int32)]
    phase: Annotated[int, PHASE]
    turn: Annotated[int, Field((), MAX_SEATS - 1, "the seat to move")]
    start_seat: Annotated[int, Field((), MAX_SEATS - 1, "this round's start player")]
    owed: Annotated[int, Field((), HAND_SIZE, "cards that the turn still owes after an extra")]
    num_players: Annotated[int, NUM_PLAYERS]
    goal: Annotated[int, GOAL]
    max_look: Annotated[int, MAX_LOOK]
    glimpse: Annotated[int, GLIMPSE]
    hand_ticks: Annotated[int, Field((), MAX_TICKS, "length of the hand look so far")]
    dice_ticks: Annotated[int, Field((), MAX_TICKS, "length of the dice look so far")]
    specials_left: Annotated[int, Field((), MAX_SPECIALS, "size of the special pile")]
    specials_used: Annotated[int, Field((), MAX_SPECIALS)]
    snake_length: Annotated[int, Field((), MAX_SNAKE)]
    # These two are the option `looks`, or 0 if the start player decides when a look ends.
    fixed_hand_ticks: Annotated[int, Field((), MAX_TICKS)]
    fixed_dice_ticks: Annotated[int, Field((), MAX_TICKS)]
    # These three are the options `animals`, `hand_size` and `dice`.
    animals: Annotated[int, Field((), ANIMALS)]
    full_hand: Annotated[int, Field((), HAND_SIZE)]
    dice_count: Annotated[int, Field((), DICE)]
    shaped: Annotated[int, Field()]
    truncated: Annotated[int, Field()]
    cards_left: Annotated[Array, Field(BY_SEAT, CARDS, "cards not yet discarded")]
    passed: Annotated[Array, Field(BY_SEAT, 1, "who has passed")]
    special_count: Annotated[Array, Field(BY_SEAT, MAX_SPECIALS, "special cards held")]
    hidden: Annotated[Array, Field(BY_SEAT, HAND_SIZE, "face-down cards in the snake")]
    hand_size: Annotated[Array, Field(BY_SEAT, HAND_SIZE)]
    settled_bare: Annotated[Array, SETTLED_BARE]
    settled_dice: Annotated[Array, SETTLED_DICE]
    memory: Annotated[Array, Field(BY_SEAT_AND_RATE, PERCENT, "hand, focus, glance and slip rate")]
    specials: Annotated[Array, Field((MAX_SEATS, KINDS), MAX_OF_A_KIND, "special cards by kind")]
    hand: Annotated[
        Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "this round's cards that are not in the snake")
    ]
    owned: Annotated[Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "cards not yet discarded")]
    laid: Annotated[Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "face-up cards in the snake")]
    shown: Annotated[Array, SHOWN]
    hand_recalled: Annotated[Array, Field(BY_SEAT_AND_ANIMAL, COPIES, "hand cards noticed")]
    dice_recalled: Annotated[Array, Field(BY_SEAT_AND_ANIMAL, DICE, "recall, in glimpse mode too")]
    snake_animal: Annotated[Array, Field(SNAKE, ANIMALS, "0 for no card, else id + 1")]
    snake_seat: Annotated[Array, Field(SNAKE, MAX_SEATS, "0 for no card, else seat + 1")]
    snake_hidden: Annotated[Array, Field(SNAKE, 1, "which cards lie face down")]
    dice: Annotated[Array, Field((DICE,), ANIMALS - 1, "the animal on top of each die")]
    die_noticed: Annotated[Array, Field((MAX_SEATS, DICE), 1, "which dice each seat has stored")]
    # This counts the dice that each seat noticed in the latest tick alone.
    glimpsed: Annotated[Array, Field(BY_SEAT_AND_ANIMAL, DICE)]
    # This counts the cards that each seat got rid of at the latest settlement.
    discarded: Annotated[Array, Field(BY_SEAT, HAND_SIZE)]
    drawn: Annotated[Array, Field(BY_SEAT, CARDS, "cards of `pile` that have been drawn")]
    pile: Annotated[Array, Field((MAX_SEATS, CARDS), ANIMALS - 1, "the first piles, top first")]
    special_pile: Annotated[
        Array, Field((MAX_SPECIALS,), KINDS - 1, "top first, then this round's used cards")
    ]
    special_mix: Annotated[Array, Field((KINDS,), MAX_OF_A_KIND)]
    face_count: Annotated[Array, Field((DICE,), MAX_FACES)]
    face_pairs: Annotated[Array, Field((DICE, FACE_PAIRS), dtype=np.uint8)]
    max_rounds: Annotated[int, Field(dtype=np.int32)]
    # In the round `dealt_round`, the dice show `dealt_roll`, which a user's deal has fixed.
    dealt_round: Annotated[int, Field(dtype=np.int32)]
    dealt_roll: Annotated[Array, Field((DICE,), ANIMALS - 1)]
    # The snake of the latest settlement is kept, one byte per card, until the next settlement.
    settled_length: Annotated[int, Field((), MAX_SNAKE)]
    settled_snake: Annotated[Array, Field(SNAKE, math.prod(SETTLED_CARD) - 1)]
    # This counts the rounds of this game in which each seat had to take its cards back.
    failures: Annotated[Array, Field(BY_SEAT, dtype=np.int32)]


GAME_FIELDS = fields_of(Game)
GAME = dtype_of(GAME_FIELDS)


def offset_of(field: str) -> int:
    """Return the place of a field's first byte within a game."""
    return GAME.fields[field][1]  # type: ignore[index]


def records_of(games: Array) -> Array:
    """Return rows of bytes as an array of `GAME` records, which shares their memory."""
    return games.view(GAME)[:, 0]


@compiled
def settled_card(seat: int, animal: int, has_die: bool) -> int:
    """Encode a card of a settled snake as a flat index into the shape `SETTLED_CARD`."""
    return (seat * ANIMALS + animal) * 2 + has_die


@compiled
def animal_on(game: Game, die: int, face: int) -> int:
    """Return the animal on one face of a die, unpacked from `face_pairs`."""
    return game.face_pairs[die, face >> 1] >> (face & 1) * FACE_BITS & (1 << FACE_BITS) - 1


@compiled
def cards_in_play(game: Game) -> int:
    """Return how many cards each seat owns at the start of a game."""
    return game.animals * COPIES


@compiled
def left_of(game: Game, seat: int) -> int:
    return seat + 1 if seat + 1 < game.num_players else 0


@compiled
def seat_after(game: Game, seat: int, places: int) -> int:
    """Return the seat that is `places` further clockwise. `places` is at most one full circle."""
    seat += places
    return seat if seat < game.num_players else seat - game.num_players


@compiled
def places_between(game: Game, seat: int, other: int) -> int:
    """Return how many places clockwise from `seat` the seat `other` is."""
    places = other - seat
    return places if places >= 0 else places + game.num_players
