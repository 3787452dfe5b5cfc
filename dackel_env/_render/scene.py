"""What is to be shown, for text, pictures and pages alike.

A seat's scene is built from its observation alone, so it cannot show more.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._engine import terms
from .._engine.compiler import Array
from .._observation import view

SEAT_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b8860b")


@dataclass(frozen=True)
class Card:
    seat: int
    animal: int | None  # None: it lies face down, and is another seat's
    face_down: bool
    has_die: bool | None  # None: the lid is on


@dataclass(frozen=True)
class Seat:
    cards_left: int
    passed: bool
    hand: list[int | None]
    specials: list[int | None]
    recall: list[int] | None
    bare: int


@dataclass(frozen=True)
class Scene:
    """Seats count from seat 0. None stands for what the observer cannot see."""

    phase: int
    observer: int | None
    turn: int | None
    start_seat: int
    goal: int
    owed: int
    ticks: tuple[int, int]
    dice: list[int] | None  # in the box, by animal
    snake: list[Card]
    seats: list[Seat]

    @property
    def winners(self) -> list[int]:
        fewest = min(seat.cards_left for seat in self.seats)
        won = self.phase == terms.OVER and fewest <= self.goal
        return [at for at, seat in enumerate(self.seats) if won and seat.cards_left == fewest]


def scene_of(seen: Array, observer: int | None = None) -> Scene:
    """`seen` is a state, or the observation of the seat `observer`."""
    fields: Any = view(seen)
    count, phase = int(fields["num_players"]), int(fields["phase"])
    offset = observer or 0
    lid_off = phase == terms.JOKERS

    if observer is None:
        turn = None if phase == terms.OVER else int(fields["turn"])
        dice = np.bincount(fields["dice"], minlength=terms.ANIMALS).tolist()
    else:
        turn = observer if fields["my_turn"] else None
        dice = fields["settled_dice"].tolist() if lid_off or phase == terms.OVER else None

    snake = []
    for place in range(np.count_nonzero(fields["snake_seat"])):
        animal = int(fields["snake_animal"][place])
        unknown = animal == terms.FACE_DOWN
        face_down = bool(fields["snake_hidden"][place]) if observer is None else unknown
        seat = (int(fields["snake_seat"][place]) - 1 + offset) % count
        snake.append(Card(seat, None if unknown else animal - 1, face_down, None))
    seats = [_seat(fields, (seat - offset) % count, observer is None) for seat in range(count)]
    scene = Scene(
        phase=phase,
        observer=observer,
        turn=turn,
        start_seat=(int(fields["start_seat"]) + offset) % count,
        goal=int(fields["goal"]),
        owed=int(fields["owed"]),
        ticks=(int(fields["hand_ticks"]), int(fields["dice_ticks"])),
        dice=dice,
        snake=snake,
        seats=seats,
    )
    return with_dice_matched(scene) if lid_off else scene


def with_dice_matched(scene: Scene) -> Scene:
    """Move the dice from the box to their cards. Every card's animal must be known."""
    assert scene.dice is not None
    box, snake = list(scene.dice), []
    for card in scene.snake:
        assert card.animal is not None
        has_die = box[card.animal] > 0
        box[card.animal] -= has_die
        snake.append(Card(card.seat, card.animal, False, has_die))
    return replace(scene, dice=box, snake=snake)


def _seat(fields: Any, row: int, whole_table: bool) -> Seat:
    phase, passed = fields["phase"], bool(fields["passed"][row])
    in_snake = np.count_nonzero(fields["snake_seat"] == row + 1)
    size = (
        0
        if passed or phase == terms.OVER
        else min(fields["cards_left"][row], terms.HAND_SIZE) - in_snake
    )
    hand, specials, recall = [], [], None
    if whole_table:
        hand, specials = _listed(fields["hand"][row]), _listed(fields["specials"][row])
        recall = fields["dice_recalled"][row].tolist()
    elif row == 0:
        hand = _listed(fields["hand" if phase >= terms.LAYING else "hand_recalled"])
        specials, recall = _listed(fields["specials"]), fields["dice_recalled"].tolist()
    return Seat(
        cards_left=int(fields["cards_left"][row]),
        passed=passed,
        hand=_padded(hand, int(size)),
        specials=_padded(specials, int(fields["special_count"][row])),
        recall=recall,
        bare=int(fields["settled_bare"][row]) if phase == terms.JOKERS else 0,
    )


def _listed(counts: Array) -> list[int]:
    return [kind for kind, count in enumerate(counts.tolist()) for _ in range(count)]


def _padded(known: list[int], size: int) -> list[int | None]:
    return [*known, *[None] * size][:size]
