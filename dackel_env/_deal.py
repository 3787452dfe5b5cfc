"""Fixed chance for one game."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ._base.arrays import Array
from ._base.settings import Listed, SettingError, Settings, Whole, read_as
from ._base.terms import ANIMALS, COPIES, DICE, KINDS, NOBODY
from ._engine.game import records_of
from ._options import AnimalId, Options, SpecialId

Roll = Annotated[tuple[AnimalId, ...], Field(min_length=DICE, max_length=DICE), Listed]


class Deal(Settings):
    """Whatever is left out stays random. Piles are given top first."""

    start: Whole | None = None
    piles: Annotated[tuple[Annotated[tuple[AnimalId, ...], Listed], ...] | None, Listed] = None
    specials: Annotated[tuple[SpecialId, ...] | None, Listed] = None
    rolls: Annotated[tuple[Roll, ...], Listed] = ()


def read_deal(given: object, options: Options) -> Deal:
    try:
        deal = read_as(Deal, given)
        _check(deal, options)
    except SettingError as error:
        raise SettingError(error.reason, ("deal", *error.path)) from None
    return deal


def _check(deal: Deal, options: Options) -> None:
    seats = options.num_players
    if deal.start is not None and not 0 <= deal.start < seats:
        raise SettingError(f"{deal.start} is not one of {seats} seats", ("start",))
    if deal.piles is not None and len(deal.piles) != seats:
        raise SettingError(f"{len(deal.piles)} piles for {seats} seats", ("piles",))
    for seat, pile in enumerate(deal.piles or ()):
        if any(pile.count(animal) != COPIES for animal in range(ANIMALS)):
            raise SettingError("a pile holds 18 cards, two of each animal", ("piles", seat))
    if deal.specials is not None:
        counts = tuple(deal.specials.count(kind) for kind in range(KINDS))
        if counts != options.specials:
            reason = f"it holds {counts} of the kinds, but the options say {options.specials}"
            raise SettingError(reason, ("specials",))


def stack_piles(games: Array, deal: Deal) -> None:
    """Replace the shuffles of games that have not begun."""
    records = records_of(games)
    if deal.start is not None:
        records["start_seat"] = deal.start
    if deal.piles is not None:
        records["pile"][:, : len(deal.piles)] = deal.piles
    if deal.specials is not None:
        records["special_pile"][:, : len(deal.specials)] = deal.specials
    if deal.rolls:
        records["dealt_round"], records["dealt_roll"] = 0, deal.rolls[0]


def load_next_roll(games: Array, deal: Deal) -> None:
    """A game has room for one dealt roll, so it is handed each one a round ahead."""
    records = records_of(games)
    following = records["round"] + 1
    due = (records["dealt_round"] != NOBODY) & (following < len(deal.rolls))
    if due.any():
        records["dealt_round"][due] = following[due]
        records["dealt_roll"][due] = np.array(deal.rolls)[following[due]]
