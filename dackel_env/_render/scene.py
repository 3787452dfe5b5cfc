"""What is to be shown, for text, pictures and pages alike.

A seat's scene is built from its observation and the public settlement, so it cannot show more.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base import terms
from .._base.arrays import Array
from .._observation import view
from .._settlement import Settlement

SEAT_COLOURS = ("#0072b2", "#d55e00", "#008763", "#b04a9a", "#8a6d00")


@dataclass(frozen=True)
class Card:
    seat: int
    animal: int | None
    face_down: bool = False
    has_die: bool | None = None  # None until the lid is off


@dataclass(frozen=True)
class Seat:
    name: str
    cards_left: int
    status: str
    hand: list[int | None]
    specials: list[int | None]
    recall: list[int] | None


@dataclass(frozen=True)
class Scene:
    """Seats count from seat 0. None stands for what the observer cannot see."""

    title: str
    phase: int
    observer: int | None
    turn: int | None
    start_seat: int
    goal: int
    dice: list[int] | None  # how many of each animal are in the box
    snake: list[Card]
    seats: list[Seat]
    snake_title: str = "The snake"

    def named(self, names: tuple[str, ...]) -> "Scene":
        seats = [replace(seat, name=name) for seat, name in zip(self.seats, names, strict=True)]
        return replace(self, seats=seats)


def scene_of(seen: Array, observer: int | None, settlement: Settlement) -> Scene:
    """`seen` is a state, or the observation of the seat `observer`."""
    fields: Any = view(seen)
    count, phase, offset = int(fields["num_players"]), int(fields["phase"]), observer or 0
    if observer is None:
        turn = None if phase == terms.OVER else int(fields["turn"])
        dice = np.bincount(fields["dice"], minlength=terms.ANIMALS).tolist()
    else:
        turn = observer if fields["my_turn"] else None
        dice = fields["settled_dice"].tolist() if phase >= terms.JOKERS else None
    snake = []
    for place in range(np.count_nonzero(fields["snake_seat"])):
        seat = (int(fields["snake_seat"][place]) - 1 + offset) % count
        code = int(fields["snake_animal"][place])
        if code == terms.FACE_DOWN:
            snake.append(Card(seat, None, True))
        else:
            snake.append(
                Card(seat, code - 1, observer is None and bool(fields["snake_hidden"][place]))
            )
    if phase == terms.JOKERS:
        dice, snake = settlement.spare_dice, settled_snake(settlement)
    return Scene(
        title=_title(fields),
        phase=phase,
        observer=observer,
        turn=turn,
        start_seat=(int(fields["start_seat"]) + offset) % count,
        goal=int(fields["goal"]),
        dice=dice,
        snake=snake,
        seats=[_seat(fields, seat, (seat - offset) % count, observer) for seat in range(count)],
    )


def settled_snake(settlement: Settlement) -> list[Card]:
    return [Card(seat, animal, False, has_die) for seat, animal, has_die in settlement.snake]


def settlement_scene(
    before: Array, after: Array, observer: int | None, settlement: Settlement
) -> Scene:
    """A settlement, with the states before and after the move that ended its round.

    The engine goes straight on to the next round, so no state shows this.
    """
    old, new = scene_of(before, None, settlement), scene_of(after, None, settlement)
    dice, snake = settlement.spare_dice, settled_snake(settlement)
    seats = []
    for at, (was, now) in enumerate(zip(old.seats, new.seats, strict=True)):
        laid = [card for card in snake if card.seat == at]
        status = f"discards {len(laid)}" if laid else "laid nothing"
        if view(after)["settled_bare"][at]:
            status = "fails"
        elif not all(card.has_die for card in laid):
            status += " by joker"
        known = observer in (None, at)
        specials = now.specials if known else _padded([], len(now.specials))
        recall = was.recall if known and (observer is None or not view(after)["glimpse"]) else None
        seats.append(Seat(now.name, now.cards_left, status, [], specials, recall))
    return Scene(
        "The lid is off", terms.JOKERS, observer, None, old.start_seat, old.goal, dice, snake, seats
    )


def _title(fields: Any) -> str:
    owed = f", {fields['owed']} to lay after an extra" if fields["owed"] else ""
    truncated = fields["cards_left"][: fields["num_players"]].min() > fields["goal"]
    return (
        f"Hand look, tick {fields['hand_ticks']}",
        f"Dice look, tick {fields['dice_ticks']}",
        f"Lay or pass{owed}",
        "The lid is off. Any jokers?",
        "Cut off without a winner" if truncated else "The game is over",
    )[int(fields["phase"])]


def _seat(fields: Any, seat: int, row: int, observer: int | None) -> Seat:
    phase, cards_left = fields["phase"], int(fields["cards_left"][row])
    size = min(cards_left, terms.HAND_SIZE) - np.count_nonzero(fields["snake_seat"] == row + 1)
    status = "passed" if fields["passed"][row] else ""
    if phase == terms.JOKERS:
        status = f"{bare} bare" if (bare := fields["settled_bare"][row]) else "safe"
    if phase == terms.OVER:
        fewest = fields["cards_left"][: fields["num_players"]].min()
        status = "wins" if cards_left == fewest <= fields["goal"] else ""
    hand, specials, recall = [], [], None
    if observer is None:
        hand, specials = listed(fields["hand"][row]), listed(fields["specials"][row])
        recall = fields["dice_recalled"][row].tolist()
    elif row == 0:
        hand = listed(fields["hand" if phase >= terms.LAYING else "hand_recalled"])
        specials, recall = listed(fields["specials"]), fields["dice_recalled"].tolist()
    return Seat(
        name=f"player_{seat}",
        cards_left=cards_left,
        status=status,
        hand=[] if fields["passed"][row] or phase == terms.OVER else _padded(hand, int(size)),
        specials=_padded(specials, int(fields["special_count"][row])),
        recall=recall,
    )


def listed(counts: Any) -> list[int]:
    """From how many there are of each kind to one entry for each."""
    return [kind for kind, count in enumerate(counts) for _ in range(count)]


def box_of(scene: Scene) -> tuple[str, list[int | None]]:
    """A heading for the box, and its dice: the true ones if they are known, or else the recall."""
    if scene.dice is not None:
        return "Left in the box" if scene.phase == terms.JOKERS else "The box", [
            *listed(scene.dice)
        ]
    recall = listed(scene.seats[scene.observer or 0].recall or [])
    return "The box, as recalled", _padded(recall, terms.DICE)


def _padded(known: list[int], size: int) -> list[int | None]:
    return [*known, *[None] * size][:size]
