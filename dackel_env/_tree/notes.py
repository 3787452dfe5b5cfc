"""All that a seat has learned in a round. Its notes of every round are its information state."""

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

# In place of the action of another's face-down card, and of the kind of another's special card.
HIDDEN, UNKNOWN = ACTIONS, KINDS


class LookNote(NamedTuple):
    """What a seat had noticed by one of its turns in the looks, or by their end."""

    hand_ticks: int
    dice_ticks: int
    noticed: Cards
    recall: Cards  # In glimpse mode, the sum of the glimpses.


class Notes(NamedTuple):
    """Cards and dice are sorted, and are empty until the seat sees them."""

    start: int = NOBODY
    looks: tuple[LookNote, ...] = ()
    hand: Cards = ()
    moves: tuple[tuple[int, int], ...] = ()  # each with its seat
    dice: Cards = ()
    failed: tuple[int, ...] = ()
    specials: tuple[tuple[int, int], ...] = ()  # who drew which kind


@functools.lru_cache(maxsize=1024)
def notes_text(notes: Notes) -> str:
    """One line, which differs whenever the notes do."""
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
    """Notes as numbers in [0, 1], with just the room that the options call for."""

    def __init__(self, options: Options) -> None:
        self._options = options
        seats, animals = options.num_players, options.animals
        self.rounds = 1 if options.goal >= animals * COPIES else options.max_rounds
        has_specials = self.rounds > 1 and any(options.specials)
        calls = 0 if options.looks else 2 * (options.max_look - 1)
        glimpses = options.max_look * options.glimpse
        actions = [*range(animals), PASS]
        actions += [*range(HIDE, HIDE + animals), HIDDEN, EXTRA, JOKER] * has_specials
        actions += [LOOK, STOP] * bool(calls or glimpses)
        self._columns = {action: seats + place for place, action in enumerate(actions)}
        # The most moves in one round.
        self.moves = calls + seats * (glimpses + min(options.hand_size, animals * COPIES))
        self.moves += (options.specials[EXTRA_CARD] + seats) * has_specials
        self.shapes = {
            "start": (seats,),
            "looks": (calls + glimpses + 1, 2 + 2 * animals),
            "hand": (animals,),
            "moves": (self.moves, seats + len(actions)),
            "dice": (animals,),
            "failed": (seats,),
            "specials": (seats, KINDS + 1),
        }
        # Earlier rounds come up again at every decision.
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
