"""Builds one seat's observation from a `Position`, in the same layout as the engine's."""

from collections.abc import Callable, Sequence

import numpy as np

from .._base.arrays import Array
from .._base.terms import FACE_DOWN, KINDS, MAX_SEATS, MAX_SNAKE, Phase
from .chance import tally
from .rules import LaidCard, Position, SeatState


def observe(table: Position, seat: int) -> Array:
    me, seats, options, snake = (
        table.players[seat],
        table.clockwise(seat),
        table.options,
        table.snake,
    )

    def by_seat(entries: Callable[[SeatState], Sequence[int]]) -> list[int]:
        values = [value for player in seats for value in entries(player)]
        return values + [0] * (len(values) // len(seats) * (MAX_SEATS - len(seats)))

    def by_card(entry: Callable[[LaidCard], int]) -> list[int]:
        return [entry(card) for card in snake] + [0] * (MAX_SNAKE - len(snake))

    def is_known(card: LaidCard) -> bool:
        return card.seat == seat or not card.face_down

    recall = me.recall
    if options.glimpse:
        recall = me.glimpse if table.phase == Phase.DICE_LOOK and table.turn == seat else ()
    entries = [
        *(table.phase, table.turn == seat, (table.start - seat) % len(seats), table.owed),
        *(len(seats), options.goal, options.max_look, options.glimpse),
        *(table.hand_ticks, table.dice_ticks, len(table.shuffled_specials + table.specials_below)),
        *tally(me.hand if table.phase == Phase.LAYING else ()),
        *tally(me.noticed),
        *tally(recall),
        *tally(me.specials, KINDS),
        *by_seat(lambda p: [len(table.cards_of(p))]),
        *by_seat(lambda p: [p.passed]),
        *by_seat(lambda p: [len(p.specials)]),
        *by_seat(lambda p: [sum(card.face_down for card in snake if card.seat == p.seat)]),
        *by_seat(lambda p: p.rates),
        *by_seat(lambda p: tally(table.cards_of(p))),
        *by_seat(lambda p: tally(c.animal for c in snake if c.seat == p.seat and is_known(c))),
        *by_seat(lambda p: tally(p.shown.elements())),
        *by_card(lambda card: card.animal + 1 if is_known(card) else FACE_DOWN),
        *by_card(lambda card: (card.seat - seat) % len(seats) + 1),
        *tally(table.settled_dice),
        *by_seat(lambda p: [p.bare]),
    ]
    return np.array(entries, np.int8)
