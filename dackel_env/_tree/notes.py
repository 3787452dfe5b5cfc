"""A seat's notes hold all that it learned in one round. Together they are its information state."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._base.arrays import Array
from .._base.terms import (
    ACTIONS,
    ANIMAL_NAMES,
    COPIES,
    EXTRA,
    EXTRA_CARD,
    HIDE,
    JOKER,
    KINDS,
    LOOK,
    NOBODY,
    PASS,
    SPECIAL_NAMES,
    STOP,
    Action,
)
from .._options import Options
from .chance import Cards, tally

# In notes, HIDDEN stands for another seat's face-down move, and UNKNOWN for its special card.
HIDDEN, UNKNOWN = ACTIONS, KINDS


class LookNote(NamedTuple):
    """What a seat had noticed after this many ticks, noted at its turns and when the looks end."""

    hand_ticks: int
    dice_ticks: int
    noticed: Cards
    recall: Cards  # In glimpse mode, this is the sum of the glimpses so far.


class Notes(NamedTuple):
    """One seat's notes of a round. Cards and dice are sorted, and empty until it sees them."""

    start: int = NOBODY
    looks: tuple[LookNote, ...] = ()
    hand: Cards = ()
    moves: tuple[tuple[int, int], ...] = ()  # Each is a pair of seat and action.
    dice: Cards = ()
    failed: tuple[int, ...] = ()
    specials: tuple[tuple[int, int], ...] = ()  # Each is a seat and the kind that it drew.


@functools.lru_cache(maxsize=1024)
def notes_text(notes: Notes) -> str:
    """Write the notes as one line of text. Different notes give different lines."""
    parts = {
        "start": "" if notes.start == NOBODY else str(notes.start),
        **{
            f"at tick {look.hand_ticks}+{look.dice_ticks}": (
                f"noticed [{names_of(look.noticed)}] recall [{names_of(look.recall)}]"
            )
            for look in notes.looks
        },
        "hand": names_of(notes.hand),
        "moves": " ".join(f"{seat}:{_MOVE_NAMES[action]}" for seat, action in notes.moves),
        "dice": names_of(notes.dice),
        "failed": " ".join(map(str, notes.failed)),
        "drew": " ".join(f"{seat}:{(*SPECIAL_NAMES, '?')[kind]}" for seat, kind in notes.specials),
    }
    return " | ".join(f"{name} {text}" for name, text in parts.items() if text)


_MOVE_NAMES = (*(action.name.lower() for action in Action), "hide_?")


def names_of(animals: Iterable[int]) -> str:
    return " ".join(ANIMAL_NAMES[animal] for animal in animals)


class NotesLayout:
    """Encodes notes as arrays of numbers in [0, 1], no larger than these options need."""

    def __init__(self, options: Options) -> None:
        self._options = options
        seats, animals = options.num_players, options.animals
        self.rounds = 1 if options.goal >= animals * COPIES else options.max_rounds
        has_specials = self.rounds > 1 and any(options.specials)
        calls = 0 if options.looks else 2 * (options.max_look - 1)
        glimpses = options.max_look if options.glimpse else 0
        actions = [*range(animals), PASS]
        if has_specials:
            actions += [*range(HIDE, HIDE + animals), HIDDEN, EXTRA, JOKER]
        if calls or glimpses:
            actions += [LOOK, STOP]
        self._columns = {action: seats + place for place, action in enumerate(actions)}
        # No round can have more moves than this.
        self.moves = calls + seats * (glimpses + min(options.hand_size, animals * COPIES))
        if has_specials:
            self.moves += options.specials[EXTRA_CARD] + seats
        self.shapes = {
            "start": (seats,),
            "looks": (calls + glimpses + 1, 2 + 2 * animals),
            "hand": (animals,),
            "moves": (self.moves, seats + len(actions)),
            "dice": (animals,),
            "failed": (seats,),
            "specials": (seats, KINDS + 1),
        }
        # The cache pays, since every decision encodes all earlier rounds again.
        self.numbers = functools.lru_cache(maxsize=512)(self._numbers)

    def _numbers(self, notes: Notes) -> dict[str, Array]:
        row = {name: np.zeros(shape, np.float32) for name, shape in self.shapes.items()}
        animals, dice, max_look = self._options.animals, self._options.dice, self._options.max_look
        if notes.start != NOBODY:
            row["start"][notes.start] = 1
        for place, look in enumerate(notes.looks):
            ticks = np.divide([look.hand_ticks, look.dice_ticks], max_look)
            noticed = np.divide(tally(look.noticed, animals), COPIES)
            row["looks"][place] = *ticks, *noticed, *np.divide(tally(look.recall, animals), dice)
        row["hand"][:] = np.divide(tally(notes.hand, animals), COPIES)
        for place, (seat, action) in enumerate(notes.moves):
            row["moves"][place, seat] = row["moves"][place, self._columns[action]] = 1
        row["dice"][:] = np.divide(tally(notes.dice, animals), dice)
        row["failed"][list(notes.failed)] = 1
        for seat, kind in notes.specials:
            row["specials"][seat, kind] = 1
        return row
