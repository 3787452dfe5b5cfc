"""A `Scene` says what to show of the table. Text, pictures and web pages are all made from it.

A seat's scene is built from its observation and from common knowledge, so it can leak nothing.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._base import terms
from .._base.arrays import Array
from .._engine.game import records_of
from .._observation import view
from .._options import Options, has_one_round
from .._settlement import Settlement, settlement_in
from .._text.position import counted

# These colours are dark enough both for small text on a light page and behind white text.
SEAT_COLOURS = ("#006ba8", "#b54a00", "#007a59", "#a63f90", "#806500")
_LEFT_OVER = "Left in the box"


class CommonKnowledge(NamedTuple):
    """What every seat knows although it is not in the observation."""

    options: Options
    turn: int | None
    face_down: list[int]  # This has a flag for each place in the snake.
    settlement: Settlement


@dataclass(frozen=True)
class Card:
    seat: int
    animal: int | None
    face_down: bool = False
    has_die: bool | None = None  # This is None until the box is opened.
    has_joker: bool = False


@dataclass(frozen=True)
class Seat:
    name: str
    cards_left: int
    status: str
    hand: list[int | None]
    specials: list[int | None]
    draws: str = ""  # After a failure, this names the special card earned, such as "a joker".

    @property
    def notes(self) -> list[str]:
        notes = [self.status] if self.status else []
        if self.draws:
            notes.append(f"then draws {self.draws}")
        return notes


@dataclass(frozen=True)
class Scene:
    """One view of the table. Seats are numbered from 0, and None is an unseen card or die."""

    title: str
    phase: int
    turn: int | None
    start_seat: int
    goal: str
    box_title: str
    box: list[int | None]
    snake: list[Card]
    seats: list[Seat]
    snake_title: str = "The snake"
    recalls: tuple[list[int], ...] = ()  # Only the full state shows every seat's recall.

    def named(self, names: tuple[str, ...]) -> "Scene":
        seats = [replace(seat, name=name) for seat, name in zip(self.seats, names, strict=True)]
        return replace(self, seats=seats)


def common_knowledge(game: Array, options: Options) -> CommonKnowledge:
    record = records_of(game[None])[0]
    turn = None if record["phase"] == terms.OVER else int(record["turn"])
    return CommonKnowledge(options, turn, record["snake_hidden"].tolist(), settlement_in(game))


def scene_of(seen: Array, observer: int | None, common: CommonKnowledge) -> Scene:
    """Build a scene from the observation of seat `observer`, or from the full state if None."""
    fields: Any = view(seen)
    count, phase, offset = int(fields["num_players"]), int(fields["phase"]), observer or 0
    if phase >= terms.JOKERS:
        bare = np.roll(fields["settled_bare"][:count], offset)
        snake = settled_snake(common.settlement, bare)
    else:
        snake = _open_snake(fields, offset, common)
    has_recalls = observer is None and not fields["glimpse"]
    return Scene(
        _title(fields),
        phase,
        common.turn,
        (int(fields["start_seat"]) + offset) % count,
        _goal(common.options),
        *_box(fields, observer, common),
        snake,
        [_seat(fields, seat, observer, common.options) for seat in range(count)],
        "The last settlement" if phase == terms.OVER else "The snake",
        tuple(map(listed, fields["dice_recalled"][:count])) if has_recalls else (),
    )


def settled_snake(settlement: Settlement, bare_by_seat: Array) -> list[Card]:
    """Return the settled snake. A card without a die got a joker if its seat did not fail."""
    return [
        Card(seat, animal, False, has_die, not (has_die or bare_by_seat[seat]))
        for seat, animal, has_die in settlement.snake
    ]


def settlement_scene(
    before: Scene, action: int, after: Scene, state: Array, settlement: Settlement
) -> Scene:
    """Build the scene of a round's settlement, which no state of the engine shows.

    `action` is the move that ended the round, `before` and `after` are the scenes around it, and
    `state` is the full state after it.
    """
    bare = view(state)["settled_bare"]
    snake, seats = settled_snake(settlement, bare), []
    for at, seat in enumerate(after.seats):
        laid = [card for card in snake if card.seat == at]
        status = f"discards {len(laid)}" if laid else "laid nothing"
        if bare[at]:
            hid_last = at == before.turn and terms.HIDE <= action < terms.PASS
            seat, status = _before_its_draw(seat, before.seats[at].specials, hid_last), "fails"
        elif any(card.has_joker for card in laid):
            status += " by joker"
        seats.append(replace(seat, status=status, hand=[]))
    return replace(
        before,
        title="The lid is off",
        phase=terms.JOKERS,
        turn=None,
        box_title=_LEFT_OVER,
        box=[*listed(settlement.spare_dice)],
        snake=snake,
        seats=seats,
    )


def _before_its_draw(seat: Seat, held: list[int | None], hid_last: bool) -> Seat:
    """Move the special card that a failure has just earned from `specials` to `draws`.

    Otherwise it would look as if the seat could have played it in this round.
    """
    kept = Counter(held) - Counter([terms.HIDE_CARD, None] if hid_last else [])
    for kind in Counter(seat.specials) - kept:
        name = "special card" if kind is None else terms.SPECIAL_NAMES[kind]
        article = "an" if kind == terms.EXTRA_CARD else "a"
        seat = replace(seat, specials=[*kept.elements()], draws=f"{article} {name}")
    return seat


def listed(counts: Any) -> list[int]:
    """Expand counts by kind into a list of kinds: [2, 0, 1] gives [0, 0, 2]."""
    return [kind for kind, count in enumerate(counts) for _ in range(count)]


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


def _goal(options: Options) -> str:
    if has_one_round(options):
        return "The fewest cards after one round win"
    return f"The goal is {counted(options.goal, 'card')}"


def _box(
    fields: Any, observer: int | None, common: CommonKnowledge
) -> tuple[str, list[int | None]]:
    """Return the box's heading and dice: the true ones if they are visible, else those recalled."""
    if fields["phase"] >= terms.JOKERS:
        return _LEFT_OVER, [*listed(common.settlement.spare_dice)]
    if observer is None:
        return "The box", sorted(fields["dice"][: common.options.dice].tolist())
    dice = _padded(listed(fields["dice_recalled"]), common.options.dice)
    if not fields["glimpse"]:
        return "The box, as recalled", dice
    if fields["phase"] == terms.DICE_LOOK and fields["my_turn"]:
        return "The box, in this glimpse", dice
    return "The box (glimpse mode keeps no recall)", dice


def _open_snake(fields: Any, offset: int, common: CommonKnowledge) -> list[Card]:
    columns = (fields["snake_seat"].tolist(), fields["snake_animal"].tolist(), common.face_down)
    return [
        Card(
            (seat - 1 + offset) % common.options.num_players,
            None if code == terms.FACE_DOWN else code - 1,
            bool(face_down),
        )
        for seat, code, face_down in zip(*columns, strict=True)
        if seat
    ]


def _seat(fields: Any, seat: int, observer: int | None, options: Options) -> Seat:
    row = (seat - (observer or 0)) % options.num_players
    phase, cards_left = fields["phase"], int(fields["cards_left"][row])
    size = min(cards_left, options.hand_size) - np.count_nonzero(fields["snake_seat"] == row + 1)
    status = "passed" if fields["passed"][row] else ""
    if phase == terms.JOKERS:
        status = f"{bare} bare" if (bare := fields["settled_bare"][row]) else "safe"
    if phase == terms.OVER:
        fewest = fields["cards_left"][: options.num_players].min()
        status = "wins" if cards_left == fewest <= fields["goal"] else ""
    hand, specials = [], []
    if observer is None:
        hand, specials = listed(fields["hand"][row]), listed(fields["specials"][row])
    elif row == 0:
        hand = listed(fields["hand" if phase >= terms.LAYING else "hand_recalled"])
        specials = listed(fields["specials"])
    return Seat(
        name=f"player_{seat}",
        cards_left=cards_left,
        status=status,
        hand=[] if fields["passed"][row] or phase == terms.OVER else _padded(hand, int(size)),
        specials=_padded(specials, int(fields["special_count"][row])),
    )


def _padded(known: list[int], size: int) -> list[int | None]:
    return [*known, *[None] * size][:size]
